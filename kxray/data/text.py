"""What counts as a word, whether labels are prose, and how much of each text is read."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats, Notice, Options

LONGEST_TEXT = 5_000  # characters
_MOST_WORDS = 13_000_000  # in a column, which bounds the memory
_SAMPLED = 200
# Scripts that leave no space between words. Each of their letters stands for one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD_OR_MARK = rf"([{UNSPACED}]|[^\pL\pM\pN\s])"
_TEXT_NAME = re.compile(
    r"(?i:title|subject|headline|summary|descr|comment|remark|review|message|note|text|query)"
)


def split_words(texts: Any) -> Any:
    """For each text, a list of its words and punctuation marks, in lower case."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), _WORD_OR_MARK, r" \1 ")
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))


def usual_words(labels: pd.Index) -> float:
    """The mean number of words in a label, counting two letters of an unspaced script as one."""
    some = _sample(labels)
    spaced = pc.count_substring_regex(some, r"\S*\pL\S*")
    unspaced = pc.count_substring_regex(some, f"[{UNSPACED}]")
    return float(np.maximum(np.asarray(spaced), np.asarray(unspaced) / 2).mean())


def in_use(column: pd.Series) -> pd.Series:
    """As categories, of which each occurs."""
    return column.astype("category").cat.remove_unused_categories()


def lengths_of(column: pd.Series) -> Floats:
    """In characters, and NaN for a blank."""
    lengths = column.cat.categories.astype("str").str.len().to_numpy(float)
    return np.append(lengths, np.nan)[column.cat.codes]


def has_text_name(name: str) -> bool:
    return _TEXT_NAME.search(name) is not None


def read_length(labels: pd.Index) -> int:
    """How many characters of each text are read."""
    lengths = np.minimum(labels.str.len().to_numpy(), LONGEST_TEXT)
    if lengths.sum() <= _MOST_WORDS:
        return LONGEST_TEXT
    some = _sample(labels)
    density = len(split_words(some).flatten()) / pc.sum(pc.utf8_length(some)).as_py()
    cuts = range(LONGEST_TEXT, 0, -50)
    return next((n for n in cuts if np.minimum(lengths, n).sum() * density <= _MOST_WORDS), 50)


def text_notices(texts: pd.DataFrame, options: Options) -> Iterator[Notice]:
    if options.embedding is not None and texts.columns.empty:
        message = "--embedding was not used, since no input is free text. --text makes one so."
        yield Notice("text", (), message)
    for name in texts.columns:
        yield from _cut_notice(texts[name])


def _cut_notice(column: pd.Series) -> Iterator[Notice]:
    labels, name = column.cat.categories, str(column.name)
    length = read_length(labels)
    if count := int(column.isin(labels[labels.str.len() > length]).sum()):
        remedy = " With a lower --max-rows, more of each is read." * (length < LONGEST_TEXT)
        message = (
            f"Cut '{name}' at {length:,} characters in {count:,} of the rows: the words after "
            f"that are not read.{remedy}"
        )
        yield Notice("text", (name,), message)


def _sample(labels: pd.Index) -> Any:
    some = labels[:: max(len(labels) // _SAMPLED, 1)]
    return pa.array([label[:LONGEST_TEXT] for label in some], pa.string())
