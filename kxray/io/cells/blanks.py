"""Recognizes missing values: empty cells, markers such as NA, and the values given to --na."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools
from kxray.io.cells.labels import number_of
from kxray.io.names import named_without_glob

_WORDS = ("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "(null)")
_SYMBOLS = ("", "?", "-", "--", "---", "–", "—", ".", "..", "...", "*", "**", "***", "****", "\\N")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")

# Missing-value markers. They count as missing in a column of numbers or dates, but stay labels in
# a column of labels, where NA may be Namibia.
MISSING_MARKERS = frozenset({
    *(spell(word) for word in _WORDS for spell in (str.lower, str.upper, str.title)),
    *("NaN", "NaT", "0000-00-00", "0000-00-00 00:00:00"),
    *_SYMBOLS,
    *(":", "…"),
    *_SPREADSHEET_ERRORS,
})  # fmt: skip
_MARKER_ARRAY = pa.array(sorted(MISSING_MARKERS))
PADDED_DASH = "-   "  # how Excel saves a zero in its accounting format


def numpy_mask(mask: Any) -> Bools:
    """A boolean Arrow array as a NumPy array, with null as False."""
    return np.asarray(pc.fill_null(mask, False), dtype=bool)


def any_true(mask: Any) -> bool:
    return bool(pc.any(mask).as_py())


def any_contains(text: Any, part: str) -> bool:
    return any_true(pc.match_substring(text, part))


def is_marker(cells: Any) -> Any:
    return pc.is_in(cells, _MARKER_ARRAY)


def has_padded_dash(cells: Any) -> bool:
    """Whether any cell is a zero as Excel's accounting format writes it."""
    return any_true(pc.is_in(cells, pa.array([PADDED_DASH, f" {PADDED_DASH}"])))


def nulled(cells: Any, where: Any) -> Any:
    """The Arrow array `cells`, with null wherever the mask `where` is true."""
    return pc.if_else(where, None, cells)


def na_values_for(declared: Sequence[str], name: str) -> list[str]:
    """The values of --na that apply to the named column. COL=WORD applies to COL alone."""
    scoped = (word.rpartition("=") for word in declared if "=" in word)
    return [*declared, *(word for col, _, word in scoped if named_without_glob([col], [name]))]


def without_declared(cells: Any, na_values: Sequence[str]) -> Any:
    """The Arrow array, with null in place of the strings or numbers that --na names."""
    if pa.types.is_string(cells.type):
        declared = pa.array([word.strip() for word in na_values])
        return nulled(cells, pc.is_in(pc.utf8_trim_whitespace(cells), declared))
    if pa.types.is_timestamp(cells.type):
        return cells
    declared = pa.array(declared_numbers(na_values), pa.float64())
    return nulled(cells, pc.is_in(cells.cast(pa.float64(), safe=False), declared))


def with_declared_blanks(values: Any, na_values: Sequence[str]) -> Any:
    """Parsed floats or timestamps, with NaN or NaT for the numbers or days that --na names."""
    if values.dtype.kind == "f":
        return np.where(np.isin(values, declared_numbers(na_values)), np.nan, values)
    for na_value in na_values:
        with suppress(pa.ArrowInvalid):
            day = np.asarray(pa.array([na_value.strip()]).cast(pa.date32()))[0]
            values = np.where(values.astype(day.dtype) == day, np.datetime64("NaT", "us"), values)
    return values


def declared_numbers(na_values: Sequence[str]) -> list[float]:
    """The values of --na that are numbers, as floats, so that -999 also matches -999.0."""
    return [number for number in map(number_of, na_values) if number is not None]


def empty_and_marker_masks(cells: Any) -> tuple[Bools, Bools]:
    """Two disjoint masks: the cells that are empty, and those that hold a missing-value marker."""
    empty = numpy_mask(pc.is_null(cells, nan_is_null=True)).copy()
    marked = np.zeros(len(cells), dtype=bool)
    if pa.types.is_string(cells.type):
        # Only cells of up to 10 bytes are compared, which covers nearly every marker.
        short_strings = cells.filter(pc.less_equal(pc.binary_length(cells), 10)).unique()
        trimmed = pc.ascii_trim_whitespace(short_strings)
        for mask, is_match in ((empty, pc.equal(trimmed, "")), (marked, is_marker(trimmed))):
            if len(spellings := short_strings.filter(is_match)):
                mask |= numpy_mask(pc.is_in(cells, spellings))
    return empty, marked & ~empty
