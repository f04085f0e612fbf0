"""Words as labels. Spellings of one label are merged; labels that only look blank are kept."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from kxray.core import Floats, Ints, Notice, listed
from kxray.io.cells.column import Column
from kxray.io.cells.labels import FALSE_WORDS, TRUE_WORDS
from kxray.io.cells.words import Words, encoded

_TRUTHS = dict.fromkeys((*TRUE_WORDS, "1"), 1) | dict.fromkeys((*FALSE_WORDS, "0"), 0)


def comparable(text: Any) -> Any:
    """Words without their differences of case, spacing, Unicode form and a final full stop."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKD")
    if pc.any(pc.match_substring(text, "  ")).as_py():
        text = pc.replace_substring_regex(text, " +", " ")
    if pc.any(pc.ends_with(text, ".")).as_py():
        text = pc.replace_substring_regex(text, r"(\pL)\.$", r"\1")
    return pc.utf8_lower(text)


def verbatim_labels(name: str, words: Words) -> Column:
    return Column(name, words.categories(np.arange(len(words.text))))


def number_labels(name: str, words: Words, numbers: Floats) -> Column:
    """Numbers as labels, so that 1 and 1.0 are one. A word that is no number is blank."""
    meanings = np.unique(numbers, return_inverse=True)[1]
    return Column(name, words.categories(np.where(np.isnan(numbers), -1, meanings)))


def merged_labels(name: str, words: Words) -> Column:
    keys, meanings = encoded(comparable(words.text))
    if len(keys) <= 2 * len(_TRUTHS) and (truths := _truths(words)) is not None:
        meanings = truths
    labels = words.categories(meanings)
    shared = np.flatnonzero(np.bincount(meanings[meanings >= 0]) > 1)
    if not len(shared):
        return Column(name, labels)
    spellings = sorted(words.text.filter(meanings == shared[0]).to_pylist())
    others = f", and the spellings of {len(shared) - 1:,} more" if len(shared) > 1 else ""
    message = (
        f"In '{name}', merged {listed(spellings)} into one label{others}. "
        "--categorical keeps a column's spellings apart."
    )
    return Column(name, labels, warnings=(Notice("merged_labels", (name,), message),))


def _truths(words: Words) -> Ints | None:
    """1 for true and 0 for false, if the words are spellings of those."""
    said = [word.casefold() for word in words.text.filter(~words.markers).to_pylist()]
    # Letters alone could be any code, and beside yes and no, "None" could be a third answer.
    spelled_out = {"true", "false"} if words.markers.any() else {"true", "false", "yes", "no"}
    if not spelled_out.intersection(said) or not _TRUTHS.keys() >= set(said):
        return None
    truths = np.full(len(words.text), -1)
    truths[~words.markers] = [_TRUTHS[word] for word in said]
    return truths
