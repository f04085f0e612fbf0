"""Reads a column of strings as labels, merging different spellings of the same label."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats, Ints, listed
from kxray.io.cells.blanks import any_contains, any_true
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import FALSE_WORDS, TRUE_WORDS
from kxray.io.cells.letter_case import case_may_matter
from kxray.io.cells.strings import DistinctStrings, dictionary_encoded

_BOOLEAN_CODES = dict.fromkeys((*TRUE_WORDS, "1"), 1) | dict.fromkeys((*FALSE_WORDS, "0"), 0)


def normalized(text: Any) -> Any:
    """The Arrow strings in a canonical form, for comparing labels.

    That is lower case and Unicode NFKD, with single spaces and no full stop after a final letter.
    """
    return pc.utf8_lower(_tidied(text))


def _tidied(text: Any) -> Any:
    """The Arrow strings in Unicode NFKD, with single spaces and without a final full stop."""
    # Each rewrite copies the whole column, which may be free text, so it runs only if needed.
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKD")
    if any_contains(text, "  "):
        text = pc.replace_substring_regex(text, " +", " ")
    if any_true(pc.ends_with(text, ".")):
        text = pc.replace_substring_regex(text, r"(\pL)\.$", r"\1")
    return text


def verbatim_labels(name: str, strings: DistinctStrings) -> ParsedColumn:
    """A column with one label for each distinct string."""
    return ParsedColumn(name, strings.categories(np.arange(len(strings.text))))


def number_labels(name: str, strings: DistinctStrings, numbers: Floats) -> ParsedColumn:
    """A categorical column in which strings of equal value, such as 1 and 1.0, share a label.

    `numbers` has the value of each distinct string. NaN becomes a missing value.
    """
    groups = np.unique(numbers, return_inverse=True)[1]
    return ParsedColumn(name, strings.categories(np.where(np.isnan(numbers), -1, groups)))


def merged_labels(name: str, strings: DistinctStrings, *, any_case: bool) -> ParsedColumn:
    """A categorical column in which spellings such as "London" and "london " share a label.

    In a boolean column, all spellings of true share one label, and likewise those of false.
    Spellings whose letter case may matter, such as AA and Aa, stay apart unless `any_case` is set.
    """
    keys, groups = dictionary_encoded(normalized(strings.text))
    kept_apart: list[list[str]] = []
    if len(keys) <= 2 * len(_BOOLEAN_CODES) and (booleans := _boolean_codes(strings)) is not None:
        groups = booleans
    elif len(keys) < len(groups) and not any_case:
        groups, kept_apart = _split_by_case(strings.text, keys, groups)
    column = ParsedColumn(name, strings.categories(groups))
    if kept_apart:
        message = (
            f"In '{name}', kept {listed(kept_apart[0])} apart{_and_more(len(kept_apart))}, since "
            "the case of a short code may matter. If they are one label, spell them alike."
        )
        column = column.with_conventions("cased").with_warning("merged_labels", message)
    if not len(merged := np.flatnonzero(np.bincount(groups[groups >= 0]) > 1)):
        return column
    spellings = sorted(strings.text.filter(groups == merged[0]).to_pylist())
    message = (
        f"In '{name}', merged {listed(spellings)} into one label{_and_more(len(merged))}. "
        "--categorical keeps a column's spellings apart."
    )
    return column.with_warning("merged_labels", message)


def single_letters(keys: pa.Array) -> list[str]:
    """Those of the normalized labels `keys` that consist of one letter."""
    return list(filter(str.isalpha, keys.filter(pc.equal(pc.utf8_length(keys), 1)).to_pylist()))


def _split_by_case(text: pa.Array, keys: pa.Array, groups: Ints) -> tuple[Ints, list[list[str]]]:
    """A group number for each string, after splitting groups in which letter case may matter.

    `groups` has each string's position among the normalized labels `keys`, so that mW and MW start
    in one group. The second result lists the spellings of each group that was split, as in [["MW",
    "mW"]].
    """
    shared = np.flatnonzero(np.bincount(groups)[groups] > 1)
    by_group: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, spelling in zip(shared.tolist(), _tidied(text.take(shared)).to_pylist(), strict=True):
        by_group[groups[at]][spelling].append(at)
    groups, letters, kept_apart = groups.copy(), single_letters(keys), []
    for positions in by_group.values():
        if len(positions) > 1 and case_may_matter(positions, letters):
            kept_apart.append(sorted(positions))
            for alike in positions.values():
                groups[alike] = len(keys) + alike[0]
    return np.unique(groups, return_inverse=True)[1], sorted(kept_apart)


def _and_more(labels: int) -> str:
    return f", and the spellings of {labels - 1:,} more" if labels > 1 else ""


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
