"""The ways of writing that a cell has no value."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools
from kxray.io.cells.labels import number_of
from kxray.io.names import named_outright

_WORDS = ("na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "(null)")
_SYMBOLS = ("", "?", "-", "--", "---", "–", "—", ".", "..", "...", "*", "**", "***", "****", "\\N")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")

# These are blanks among numbers and dates. Among labels they are labels: NA is also Namibia.
MARKERS = frozenset({
    *(spell(word) for word in _WORDS for spell in (str.lower, str.upper, str.title)),
    *("NaN", "NaT", "0000-00-00", "0000-00-00 00:00:00"),
    *_SYMBOLS,
    *(":", "…"),
    *_SPREADSHEET_ERRORS,
})  # fmt: skip
_MARKERS = pa.array(sorted(MARKERS))
PADDED_DASH = "-   "  # how Excel saves a zero in its accounting format


def flags(mask: Any) -> Bools:
    """An Arrow mask as a NumPy one, with null as false."""
    return np.asarray(pc.fill_null(mask, False), dtype=bool)


def is_marker(cells: Any) -> Any:
    return pc.is_in(cells, _MARKERS)


def has_padded_dash(cells: Any) -> bool:
    return bool(pc.any(pc.is_in(cells, pa.array([PADDED_DASH, f" {PADDED_DASH}"]))).as_py())


def blanked(cells: Any, where: Any) -> Any:
    return pc.if_else(where, None, cells)


def blank_words(declared: Sequence[str], name: str) -> list[str]:
    """The words of --na that apply to a column. COL=WORD is for that column alone."""
    scoped = (word.rpartition("=") for word in declared if "=" in word)
    return [*declared, *(word for col, _, word in scoped if named_outright([col], [name]))]


def without_declared(cells: Any, words: Sequence[str]) -> Any:
    """The cells, with those that --na names made blank."""
    if pa.types.is_string(cells.type):
        declared = pa.array([word.strip() for word in words])
        return blanked(cells, pc.is_in(pc.utf8_trim_whitespace(cells), declared))
    if pa.types.is_timestamp(cells.type):
        return cells
    declared = pa.array(declared_numbers(words), pa.float64())
    return blanked(cells, pc.is_in(cells.cast(pa.float64(), safe=False), declared))


def with_declared_blanks(values: Any, words: Sequence[str]) -> Any:
    """The same for numbers or moments, however the file spelled them."""
    if values.dtype.kind == "f":
        return np.where(np.isin(values, declared_numbers(words)), np.nan, values)
    for word in words:
        with suppress(pa.ArrowInvalid):
            day = np.asarray(pa.array([word.strip()]).cast(pa.date32()))[0]
            values = np.where(values.astype(day.dtype) == day, np.datetime64("NaT", "us"), values)
    return values


def declared_numbers(words: Sequence[str]) -> list[float]:
    """The numbers among the words of --na, so that -999 also finds -999.0."""
    return [number for number in map(number_of, words) if number is not None]


def blank_cells(cells: Any) -> tuple[Bools, Bools]:
    """Which cells are empty, and which hold a marker."""
    empty = flags(pc.is_null(cells, nan_is_null=True)).copy()
    marked = np.zeros(len(cells), dtype=bool)
    if pa.types.is_string(cells.type):
        # Nearly all markers are short, and most cells that are long need no closer look.
        words = cells.filter(pc.less_equal(pc.binary_length(cells), 10)).unique()
        bare = pc.ascii_trim_whitespace(words)
        for found, meant in ((empty, pc.equal(bare, "")), (marked, is_marker(bare))):
            if len(spellings := words.filter(meant)):
                found |= flags(pc.is_in(cells, spellings))
    return empty, marked & ~empty
