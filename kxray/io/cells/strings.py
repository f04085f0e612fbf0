"""A column of text as its distinct strings, so that each string is parsed only once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, Ints
from kxray.io.cells.blanks import any_true, has_padded_dash, is_marker, nulled, numpy_mask


@dataclass(frozen=True)
class DistinctStrings:
    """A dictionary-encoded column of text."""

    text: pa.Array  # the distinct strings, trimmed and not empty
    codes: Ints  # for each row, the position of its string in `text`, or -1 if it is empty
    has_padded_dash: bool = False  # whether a cell, before trimming, was Excel's accounting zero

    @classmethod
    def of(cls, cells: Any) -> "DistinctStrings":
        """The dictionary encoding of an Arrow array of strings, after trimming each string."""
        untrimmed, codes = dictionary_encoded(cells)
        trimmed = pc.utf8_trim(untrimmed, " \t\n\r\0\xa0\u200b\u202f\u3000\ufeff")
        if trimmed.equals(untrimmed) and not any_true(pc.equal(untrimmed, "")):
            return cls(untrimmed, codes)  # spares a column of free text a second copy
        text, merged = dictionary_encoded(nulled(trimmed, pc.equal(trimmed, "")))
        return cls(text, np.append(merged, [-1])[codes], has_padded_dash(untrimmed))

    @cached_property
    def counts(self) -> Ints:
        """The number of rows that hold each distinct string."""
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    @cached_property
    def markers(self) -> Bools:
        """Which distinct strings are missing-value markers, such as NA."""
        return numpy_mask(is_marker(self.text))

    def per_row(self, per_string: Any, blank: Any) -> Any:
        """One value for each row, given one for each distinct string. Empty rows get `blank`."""
        return np.append(per_string, np.array([blank], dtype=per_string.dtype)).take(self.codes)

    def first_occurrence(self, chosen: Bools) -> tuple[int, str]:
        """The position and the string of the first row that holds one of the chosen strings."""
        row = int(np.argmax(self.per_row(chosen, False)))
        return row, self.text[self.codes[row]].as_py()

    def categories(self, groups: Ints) -> pd.Categorical:
        """Each row's label, given a group number for each distinct string (-1 for missing).

        Each group is labelled by its most frequent string, and the labels are sorted.
        """
        alphabetical = np.asarray(pc.sort_indices(self.text)).astype(np.int64)
        by_frequency = alphabetical[groups[alphabetical] >= 0]
        by_frequency = by_frequency[np.argsort(-self.counts[by_frequency], kind="stable")]
        is_label = np.zeros(len(self.text), dtype=bool)
        is_label[by_frequency[np.unique(groups[by_frequency], return_index=True)[1]]] = True
        label_positions = alphabetical[is_label[alphabetical]]
        code_of_group = np.full(len(self.text) + 1, -1, dtype=np.int32)
        code_of_group[groups[label_positions]] = np.arange(len(label_positions))
        labels = pd.Index(self.text.take(label_positions).to_pandas())
        # Empty rows have the code -1, and so pick the -1 that is appended here.
        codes = np.append(code_of_group[groups], [-1]).astype(np.min_scalar_type(-len(labels) - 1))
        return pd.Categorical.from_codes(codes.take(self.codes), labels, validate=False)


def dictionary_encoded(cells: Any) -> tuple[pa.Array, Ints]:
    """The distinct values of an Arrow array, and each row's position among them (-1 if null)."""
    coded = pc.dictionary_encode(cells)
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    return coded.dictionary, np.asarray(pc.fill_null(coded.indices, -1))


def as_written(cells: Any) -> Any:
    """The cells of an Arrow array of any type as trimmed strings.

    A column of whole numbers is written without ".0", and midnight without 00:00:00.
    """
    if pa.types.is_floating(cells.type):
        cells = nulled(cells, pc.is_nan(cells))
        values = np.asarray(cells.drop_null())
        if (np.abs(values) < 2**63).all() and (values == np.rint(values)).all():
            cells = cells.cast(pa.int64(), safe=False)
    text = cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$|\.0+([-+])", r"\2")
    text = pc.utf8_trim_whitespace(text)
    return nulled(text, pc.equal(text, ""))


def full_matches(text: Any, pattern: str) -> Bools:
    """A mask of the Arrow strings that the regular expression matches in full."""
    return numpy_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def evenly_spaced(text: pa.Array, size: int) -> list[str]:
    """A sample of about `size` strings, evenly spaced along the array."""
    return list(text[:: max(len(text) // size, 1)].to_pylist())
