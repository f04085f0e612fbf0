"""Splits free text into words, and limits how many characters of each text are read."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats, Notice, Options

LONGEST_TEXT = 5_000  # characters that are read of one cell; a judgement
_MOST_WORDS = 13_000_000  # in a column; a judgement, which bounds the memory
# Scripts that leave no space between words. Each of their letters counts as a word.
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD_OR_MARK = rf"([{UNSPACED_SCRIPTS}]|[^\pL\pM\pN\s])"
_TEXT_NAME = re.compile(
    r"(?i:title|subject|headline|summary|descr|comment|remark|review|message|note|text|query)"
)


def split_words(texts: Any) -> Any:
    """For each text, a list of its words and punctuation marks, in lower case."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), _WORD_OR_MARK, r" \1 ")
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))


def mean_word_count(labels: pd.Index) -> float:
    """The mean number of words in a label, counting two letters of an unspaced script as one."""
    sample = _sample(labels)
    spaced = pc.count_substring_regex(sample, r"\S*\pL\S*")
    unspaced = pc.count_substring_regex(sample, f"[{UNSPACED_SCRIPTS}]")
    return float(np.maximum(np.asarray(spaced), np.asarray(unspaced) / 2).mean())


def with_observed_categories(column: pd.Series) -> pd.Series:
    """The column as categorical, with only the categories that occur in it."""
    return column.astype("category").cat.remove_unused_categories()


def text_lengths(column: pd.Series) -> Floats:
    """The length of each cell of a categorical column in characters, and NaN for a blank."""
    lengths = column.cat.categories.astype("str").str.len().to_numpy(float)
    return np.append(lengths, np.nan)[column.cat.codes]


def has_text_name(name: str) -> bool:
    return _TEXT_NAME.search(name) is not None


def characters_to_read(labels: pd.Index) -> int:
    """The number of characters to read of each text, so that the column's words fit in memory."""
    lengths = np.minimum(labels.str.len().to_numpy(), LONGEST_TEXT)
    if lengths.sum() <= _MOST_WORDS:
        return LONGEST_TEXT
    sample = _sample(labels)
    words_per_letter = len(split_words(sample).flatten()) / pc.sum(pc.utf8_length(sample)).as_py()
    cuts = range(LONGEST_TEXT, 0, -50)
    fitting = (n for n in cuts if np.minimum(lengths, n).sum() * words_per_letter <= _MOST_WORDS)
    return next(fitting, 50)


def text_warnings(texts: pd.DataFrame, options: Options) -> Iterator[Notice]:
    if options.embedding is not None and texts.columns.empty:
        message = "--embedding was not used, since no input is free text. Name one with --text."
        yield Notice("text", (), message)
    for name in texts.columns:
        yield from _truncation_warnings(texts[name])


def _truncation_warnings(column: pd.Series) -> Iterator[Notice]:
    labels, name = column.cat.categories, str(column.name)
    length = characters_to_read(labels)
    if count := int(column.isin(labels[labels.str.len() > length]).sum()):
        remedy = " With a lower --max-rows, more of each is read." * (length < LONGEST_TEXT)
        message = (
            f"Cut '{name}' at {length:,} characters in {count:,} of the rows: the words after "
            f"that are not read.{remedy}"
        )
        yield Notice("text", (name,), message)


def _sample(labels: pd.Index, size: int = 200) -> Any:
    """About `size` evenly spaced labels, as an Arrow array."""
    sample = labels[:: max(len(labels) // size, 1)]
    return pa.array([label[:LONGEST_TEXT] for label in sample], pa.string())
