"""Reads a column of strings as labels, merging different spellings of the same label."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from kxray.core import Floats, Ints, listed
from kxray.io.cells.blanks import any_contains, any_true
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import FALSE_WORDS, TRUE_WORDS
from kxray.io.cells.strings import DistinctStrings, dictionary_encoded

_BOOLEAN_CODES = dict.fromkeys((*TRUE_WORDS, "1"), 1) | dict.fromkeys((*FALSE_WORDS, "0"), 0)


def normalized(text: Any) -> Any:
    """Arrow strings without differences of case, spacing, Unicode form or a final full stop."""
    # Each rewrite copies the whole column, which may be free text, so it runs only if needed.
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKD")
    if any_contains(text, "  "):
        text = pc.replace_substring_regex(text, " +", " ")
    if any_true(pc.ends_with(text, ".")):
        text = pc.replace_substring_regex(text, r"(\pL)\.$", r"\1")
    return pc.utf8_lower(text)


def verbatim_labels(name: str, strings: DistinctStrings) -> ParsedColumn:
    """A column with one label for each distinct string."""
    return ParsedColumn(name, strings.categories(np.arange(len(strings.text))))


def number_labels(name: str, strings: DistinctStrings, numbers: Floats) -> ParsedColumn:
    """One label for each of the strings' distinct `numbers`, so 1 is 1.0. NaN becomes missing."""
    groups = np.unique(numbers, return_inverse=True)[1]
    return ParsedColumn(name, strings.categories(np.where(np.isnan(numbers), -1, groups)))


def merged_labels(name: str, strings: DistinctStrings) -> ParsedColumn:
    """Labels in which spellings that are equal once normalized, or as truth values, are merged."""
    keys, groups = dictionary_encoded(normalized(strings.text))
    if len(keys) <= 2 * len(_BOOLEAN_CODES) and (booleans := _boolean_codes(strings)) is not None:
        groups = booleans
    labels = strings.categories(groups)
    merged = np.flatnonzero(np.bincount(groups[groups >= 0]) > 1)
    if not len(merged):
        return ParsedColumn(name, labels)
    spellings = sorted(strings.text.filter(groups == merged[0]).to_pylist())
    others = f", and the spellings of {len(merged) - 1:,} more" if len(merged) > 1 else ""
    message = (
        f"In '{name}', merged {listed(spellings)} into one label{others}. "
        "--categorical keeps a column's spellings apart."
    )
    return ParsedColumn(name, labels).with_warning("merged_labels", message)


def _boolean_codes(strings: DistinctStrings) -> Ints | None:
    """For each string 1 (true), 0 (false) or -1 (missing). None unless the column is boolean."""
    lowered = [word.casefold() for word in strings.text.filter(~strings.markers).to_pylist()]
    # Single letters such as T and F could be any code, so a full word is required. In a yes/no
    # column, a marker such as "None" could be a third answer and not a missing value.
    spelled_out = {"true", "false"} if strings.markers.any() else {"true", "false", "yes", "no"}
    if not spelled_out.intersection(lowered) or not _BOOLEAN_CODES.keys() >= set(lowered):
        return None
    codes = np.full(len(strings.text), -1)
    codes[~strings.markers] = [_BOOLEAN_CODES[word] for word in lowered]
    return codes
