"""Parses a column in the format learned from an earlier table, each cell independently.

A cell in another format is accepted if it is unambiguous. One that contradicts the format gives the
column an `unusable_reason`. So other rows can make a column unusable, but they never change a
cell's value. A column's `conventions` are the format's, plus any others that it needed.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.as_dates import date_column
from kxray.io.cells.blanks import MISSING_MARKERS, declared_numbers, is_marker, nulled
from kxray.io.cells.categories import normalized, verbatim_labels
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import (
    CONVENTION_WORDING,
    Readings,
    UnparsedColumn,
    ambiguous_strings,
)
from kxray.io.cells.date_names import is_birth_date
from kxray.io.cells.dates import read_dates, read_times
from kxray.io.cells.days import ORDERS
from kxray.io.cells.dotted_codes import are_dotted_codes, differ_only_in_final_zeros
from kxray.io.cells.labels import truth_of
from kxray.io.cells.marks import are_withheld, without_bounds, without_flags
from kxray.io.cells.numbers import (
    DECIMAL_MARKS,
    EXACT_INTEGER_LIMIT,
    LEADING_ZERO,
    may_be_numbers,
    number_readings,
    read_numbers,
)
from kxray.io.cells.periods import read_periods
from kxray.io.cells.scales import with_exponents
from kxray.io.cells.strings import DistinctStrings, dictionary_encoded, full_matches
from kxray.io.cells.units import unit_among, without_unit
from kxray.io.table_format import ColumnFormat, Convention


def numbers_by_format(
    cells: UnparsedColumn, known: ColumnFormat, *, words_are_blank: bool
) -> ParsedColumn:
    """The column parsed as numbers in the `known` format of an earlier table.

    Other text makes the column unusable or, with `words_are_blank` (--numeric), becomes NaN.
    """
    strings, mark = cells.strings, cells.conventions.expected_mark(known)
    if "scaled" in known.conventions:
        strings = DistinctStrings(with_exponents(strings.text), strings.codes)
    if unit := unit_among(known.conventions):
        strings = DistinctStrings(without_unit(strings.text, unit), strings.codes)
    if "marked" in known.conventions:
        bare = without_bounds(without_flags(strings.text))
        strings = DistinctStrings(pc.if_else(are_withheld(strings.text), ":", bare), strings.codes)
    readings = number_readings(strings.text)
    if "clock" in known.conventions:
        seconds = read_times(strings.text, minutes_first="minutes" in known.conventions)
        readings = {m: np.where(np.isnan(seconds), x, seconds) for m, x in readings.items()}
    numbers, by_other_mark = _preferring(mark or ".", readings)
    if words_are_blank and known.decimal_mark:  # as they were in the first table
        numbers, by_other_mark = readings[known.decimal_mark], np.zeros_like(by_other_mark)
    if "dashes" in known.conventions:
        numbers = np.where(full_matches(strings.text, "[-–—]"), 0, numbers)
    used: list[Convention] = [m for m in (".", ",") if _needs(m, numbers, readings)]
    column = ParsedColumn(cells.name, strings.per_row(numbers, np.nan))
    column = column.with_conventions(*known.conventions, *used)
    if (strays := np.isnan(numbers) & ~strings.markers).any():
        if not words_are_blank:
            return _with_strays(cells, column, strays, "numbers")
        message = f"{cells.example(strays)} is not a number. As --numeric asks, it is left blank."
        column = column.with_warning("not_a_number", message)
    if not (ambiguous := ambiguous_strings(readings)).any():
        return column
    doubt = f"{cells.example(ambiguous)} could have decimals or thousands"
    if known.decimal_mark and by_other_mark.any():
        usual = CONVENTION_WORDING[known.decimal_mark]
        _, other = strings.first_occurrence(by_other_mark)
        return column.as_unusable(
            f"{doubt}: {cells.conventions.earlier_table} has {usual}, and '{other}' here "
            f"does not. Write the column with {usual}, or save the table as Parquet."
        )
    if not mark or by_other_mark.any():
        return column.as_unusable(f"{doubt}. Pass the decimal mark: --decimal . or --decimal ,")
    is_assumed = not (known.decimal_mark or cells.conventions.options.decimal)
    if is_assumed and (with_comma := ambiguous & full_matches(strings.text, ".*,.*")).any():
        return cells.with_thousands_warning(column, with_comma)
    return column


def dates_by_format(cells: UnparsedColumn, known: ColumnFormat) -> ParsedColumn:
    text = cells.strings.text
    dates = read_dates(text, known.conventions, is_birth_date(cells.name), known.century_pivot)
    order = cells.conventions.options.date_order or known.date_order
    timestamps, by_other_order = _preferring(order or "dmy", dates.readings)
    used: list[Convention] = [o for o in ORDERS if _needs(o, timestamps, dates.readings)]
    used += dates.days.conventions if dates.days else ()
    if "periods" in known.conventions:
        starts = read_periods(text.to_pylist(), known.conventions).starts
        timestamps = np.where(np.isnat(starts), timestamps, starts)
    column = date_column(cells, dates, timestamps).with_conventions(*known.conventions, *used)
    if (strays := cells.unparsed(timestamps)).any():
        return _with_strays(cells, column, strays, "dates")
    if order and by_other_order.any():
        doubt = (
            f"{cells.example(by_other_order)} cannot have {CONVENTION_WORDING[order]}, as "
            f"the dates of {cells.conventions.earlier_table} do. Write the dates in that "
            "order, or as 2024-01-31."
        )
    elif not order and (ambiguous := ambiguous_strings(dates.readings)).any():
        doubt = (
            f"{cells.example(ambiguous)} could have the day or the month first, and "
            f"{cells.conventions.earlier_table} does not show which. Pass --date-order dmy or mdy."
        )
    elif "months" in used and "months" not in known.conventions:
        month = full_matches(text, r"\D+\d\d")
        doubt = f"{cells.example(month)} could name a year or a day. Write the year in full."
    else:
        return column
    return column.as_unusable(doubt)


def labels_by_format(
    name: str, strings: DistinctStrings, known: pa.Array, na: list[str], *, were_numbers: bool
) -> ParsedColumn:
    """The column with each string mapped to its label in `known`, or else left as written.

    The first of these rules to match exactly one known label is used: the same spelling; the same
    apart from case and spacing; the same apart from a final ".0"; the same number, if all known
    labels are numbers; the same truth value, if all are truth values. The text 007 does not match
    7. But if the cells `were_numbers`, leading zeros may have been lost, so 7 matches 007.
    Among codes such as 250.0 and 250.00, only the same spelling matches.
    """
    text = strings.text
    label_of = _find(text, known)
    if (label_of >= 0).all():
        return _labelled(name, strings, text)
    if not were_numbers and (are_dotted_codes(name, known) or differ_only_in_final_zeros(known)):
        return _labelled(name, strings, nulled(text, pa.array(strings.markers & (label_of < 0))))
    for spelling in (normalized, _without_zero_fraction):
        label_of = np.where(label_of < 0, _find(spelling(text), spelling(known)), label_of)
    is_blank = np.zeros(len(text), bool)
    if mark := _mark_of_numbers(known):
        numbers, _ = _preferring(mark, number_readings(text))
        known_numbers = read_numbers(known, mark)
        by_number = _find(_as_keys(text, numbers), _as_keys(known, known_numbers, were_numbers))
        label_of = np.where(label_of < 0, by_number, label_of)
        is_blank = strings.markers | np.isin(numbers, declared_numbers(na))
    are_truths = (truth_of(x.as_py()) is not None or x.as_py() in MISSING_MARKERS for x in known)
    if len(known) and all(are_truths):
        label_of = np.where(label_of < 0, _find(_truths(text), _truths(known)), label_of)
        is_blank = is_blank | strings.markers
    as_known = known.take(pa.array(label_of, mask=label_of < 0))
    return _labelled(name, strings, pc.coalesce(as_known, nulled(text, pa.array(is_blank))))


def _preferring(convention: str, readings: Readings) -> tuple[Any, Bools]:
    """The parsed values, and a mask of the strings for which the other convention was needed.

    Each string is parsed by `convention` (a decimal mark or date order) if possible.
    """
    preferred = readings[convention]
    (other,) = (values for name, values in readings.items() if name != convention)
    needs_other = pd.isna(preferred) & ~pd.isna(other)
    return np.where(needs_other, other, preferred), needs_other


def _needs(convention: str, values: Any, readings: Readings) -> bool:
    """Whether any value was parsed by this convention and would differ under the other."""
    (other,) = (other for name, other in readings.items() if name != convention)
    return bool(((values == readings[convention]) & (values != other)).any())


def _with_strays(
    cells: UnparsedColumn, column: ParsedColumn, strays: Bools, held: str
) -> ParsedColumn:
    """The column marked as unusable, because the strings in the mask `strays` do not fit its type.

    The message quotes the first of them, and says what the column `held` in the earlier table.
    """
    row, word = cells.strings.first_occurrence(strays)
    return column.as_unusable(
        f"'{cells.name}' holds {held} in {cells.conventions.earlier_table}, but "
        f"{cells.place(row)} has '{word[:40]}'. {cells.remedy_for(word[:40])}"
    )


def _labelled(name: str, strings: DistinctStrings, label_of_word: pa.Array) -> ParsedColumn:
    labels, codes = dictionary_encoded(label_of_word)
    return verbatim_labels(name, DistinctStrings(labels, strings.per_row(codes, -1)))


def _find(keys: pa.Array, known_keys: pa.Array) -> Ints:
    """For each key, its position in `known_keys`, or -1 if it is absent or repeated there."""
    distinct, codes = dictionary_encoded(known_keys)
    unique = np.flatnonzero(codes >= 0)
    unique = unique[np.bincount(codes[unique])[codes[unique]] == 1]
    positions = np.full(len(distinct) + 1, -1)
    positions[codes[unique]] = unique
    return positions.take(np.asarray(pc.fill_null(pc.index_in(keys, distinct), -1), np.int64))


def _without_zero_fraction(text: pa.Array) -> Any:
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0+$|^([\d-]{10})[ T]00:00:00$", r"\1\2")


def _mark_of_numbers(labels: pa.Array) -> str | None:
    """The decimal mark with which all the labels are numbers, if there is one."""
    if not may_be_numbers(labels):
        return None
    unmarked = labels.filter(pc.invert(is_marker(labels)))
    return next((m for m in DECIMAL_MARKS if not np.isnan(read_numbers(unmarked, m)).any()), None)


def _as_keys(text: pa.Array, numbers: Floats, with_padded: bool = False) -> pa.Array:
    """`numbers`, parsed from `text`, as an Arrow array for matching labels by numeric value.

    An entry is null if it is NaN, too large for a float to hold exactly or, unless `with_padded` is
    set, written with leading zeros, as 007 is.
    """
    is_code = np.abs(numbers) >= EXACT_INTEGER_LIMIT
    if not with_padded:
        is_code |= full_matches(text, LEADING_ZERO)
    return pa.array(numbers, mask=is_code | np.isnan(numbers))


def _truths(text: pa.Array) -> pa.Array:
    return pa.array(map(truth_of, text.to_pylist()), pa.bool_())
