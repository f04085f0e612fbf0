"""Decides whether a column holds numbers, dates or labels, and parses it accordingly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.io.cells.as_dates import as_dates, as_periods, as_times
from kxray.io.cells.as_numbers import as_numbers
from kxray.io.cells.blanks import na_values_for, with_declared_blanks
from kxray.io.cells.by_format import dates_by_format, labels_by_format, numbers_by_format
from kxray.io.cells.categories import number_labels, verbatim_labels
from kxray.io.cells.code_values import (
    codes_among_labels,
    with_codes_blank,
    with_known_codes_blank,
    without_codes,
)
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import Conventions, UnparsedColumn
from kxray.io.cells.digit_dates import (
    DIGIT_LAYOUTS,
    as_digit_dates,
    digit_layout,
    has_long_numbers,
    holds_digits,
)
from kxray.io.cells.dotted_codes import may_be_dotted_codes
from kxray.io.cells.labels import to_labels
from kxray.io.cells.numbers import (
    EXACT_INTEGER_LIMIT,
    may_be_numbers,
    number_readings,
    plain_numbers,
)
from kxray.io.cells.serial_dates import are_serial_dates, as_serial_dates
from kxray.io.cells.strings import DistinctStrings, as_written, full_matches
from kxray.io.table_format import ColumnFormat, Convention, NumberRange

# The ways in which numbers can encode dates.
_DATE_NUMBERINGS: tuple[Convention, ...] = ("serial", *DIGIT_LAYOUTS)

# The type to read a column as. "any" infers it, "labels" merges the spellings of one value, and
# "verbatim" gives labels with every spelling kept apart.
RequestedType = Literal["any", "numbers", "labels", "verbatim"]


@dataclass(frozen=True)
class ColumnParser:
    """Parses one column, whose cells are `stored` in an Arrow array."""

    name: str
    stored: Any
    wanted: RequestedType
    conventions: Conventions
    place: Callable[[int], str]  # a row's location in the source, such as "line 12"

    def column(self, known: ColumnFormat | None) -> ParsedColumn:
        """The parsed column, with --na and missing-value codes applied.

        It is parsed in an earlier table's `known` format if there is one, and otherwise its type is
        inferred.
        """
        column = (self._as_known(known) if known and known.type else None) or self._inferred()
        column = self._without_declared(column)
        if self.stored.type == pa.float32():
            column = replace(column, is_single_precision=True)
        if self.wanted == "verbatim":
            return column.with_conventions("verbatim")
        if self.conventions.keeps_numbers(self.name):
            return column
        column = self._without_codes(column)
        if not (column.is_numbers or (column.is_labels and self.wanted == "any")):
            return column
        numbering = self._date_numbering(column)
        if numbering == "serial" and column.is_numbers:
            return self._without_declared(as_serial_dates(column))
        if numbering in DIGIT_LAYOUTS and self.wanted == "any" and holds_digits(column):
            return self._without_declared(as_digit_dates(column, numbering))
        return column

    def _without_declared(self, column: ParsedColumn) -> ParsedColumn:
        if not self._na_values or column.is_labels:
            return column
        return replace(column, values=with_declared_blanks(column.values, self._na_values))

    def _without_codes(self, column: ParsedColumn) -> ParsedColumn:
        """The column with clear missing-value codes, such as -999, replaced by missing values.

        When checking against a baseline, only the codes that the baseline had are replaced, so that
        a new code is reported as a change.
        """
        conventions, name = self.conventions, self.name
        if not (column.is_numbers or column.is_labels):
            return column
        first = conventions.earlier_format(name)
        earlier = (
            first.number_range if first else conventions.number_ranges.get(name, NumberRange())
        )
        if not conventions.are_binding:
            return replace(without_codes(column, earlier.codes), number_range=earlier)
        if column.is_labels:
            column = without_codes(column, (*earlier.codes, *codes_among_labels(column)))
            codes = tuple(sorted({*earlier.codes, *column.blanked_codes}))
            return replace(column, number_range=replace(earlier, codes=codes))
        if first:
            return with_known_codes_blank(column, earlier)
        column = with_codes_blank(column, earlier)
        conventions.number_ranges[name] = column.number_range
        return column

    def _date_numbering(self, column: ParsedColumn) -> Convention | None:
        """How the column's numbers encode dates, or None if they are not dates.

        The result is "serial" for a spreadsheet's day numbers, or a layout such as "DDMMYYYY". It
        is taken from an earlier table if there is one. Otherwise it is inferred from the first
        batch of this column that has values, and reused for later batches.
        """
        conventions, name = self.conventions, self.name
        if conventions.earlier_format(name) or not conventions.are_binding:
            earlier = conventions.earlier_conventions(name)
            return next((c for c in earlier if c in _DATE_NUMBERINGS), None)
        if name not in conventions.date_numberings and column.missing < len(column.values):
            conventions.date_numberings[name] = self._inferred_numbering(column)
        return conventions.date_numberings.get(name)

    def _inferred_numbering(self, column: ParsedColumn) -> Convention | None:
        conventions, name = self.conventions, self.name
        may_be_dates = has_long_numbers(column) and "clock" not in column.conventions
        if not may_be_dates or conventions.is_scored(name):
            return None
        if column.is_numbers and are_serial_dates(column):
            return "serial"
        layout = digit_layout(column, conventions.options.date_order)
        return layout if conventions.may_become_dates(name) else None

    @property
    def _na_values(self) -> list[str]:
        return na_values_for(self.conventions.options.na, self.name)

    def _as_known(self, known: ColumnFormat) -> ParsedColumn | None:
        """The column parsed in an earlier table's `known` format, or None to infer its type.

        None is returned only when checking against a baseline, if the cells do not fit the format
        or a particular type has been requested.
        """
        if self.conventions.are_binding:
            return self._by_format(known)
        if self.wanted != "any":
            return None
        column = self._by_format(known)
        fits = not column.unusable_reason and {*column.conventions} <= {*known.conventions}
        return column if fits else None

    def _by_format(self, known: ColumnFormat) -> ParsedColumn:
        name, stored = self.name, self.stored
        is_text, has_dates = pa.types.is_string(stored.type), pa.types.is_timestamp(stored.type)
        may_be_numbered = {*_DATE_NUMBERINGS} & {*known.conventions} and not has_dates
        if may_be_numbered and not (days := self._by_format(_as_numbers(known))).unusable_reason:
            return days
        if not is_text and known.type == ("dates" if has_dates else "numbers"):
            return _from_typed_array(name, stored, "numbers")
        may_be_plain = is_text and self.conventions.allows_plain_numbers(known)
        if may_be_plain and (values := plain_numbers(stored)) is not None:
            return ParsedColumn(name, values)
        strings = DistinctStrings.of(stored if is_text else _typed_as_text(stored))
        if known.type == "labels":
            na_values = self._na_values
            return labels_by_format(
                name, strings, known.labels, na_values, were_numbers=not is_text
            )
        cells = self._unparsed(strings)
        if known.type == "dates":
            return dates_by_format(cells, known)
        return numbers_by_format(cells, known, words_are_blank=self.wanted == "numbers")

    def _inferred(self) -> ParsedColumn:
        """The column as the first type that fits: numbers, dates, times or else labels."""
        name, stored, wanted = self.name, self.stored, self.wanted
        if not pa.types.is_string(stored.type):
            return _from_typed_array(name, stored, wanted)
        if wanted == "verbatim":
            return verbatim_labels(name, DistinctStrings.of(stored))
        earlier = self.conventions.earlier_conventions(name)
        if wanted == "any" and "labels" in earlier:
            return self._unparsed(DistinctStrings.of(stored)).as_labels()
        may_be_plain = wanted != "labels" and "dashes" not in earlier
        values = plain_numbers(stored) if may_be_plain else None
        may_be_codes = wanted == "any" and self.conventions.are_binding
        if values is not None and not (may_be_codes and may_be_dotted_codes(name, stored, values)):
            column = ParsedColumn(name, values)
            shows_point = not self.conventions.decimal_point_is_usual and not column.is_whole
            return column.with_conventions(".") if shows_point else column
        strings = DistinctStrings.of(stored)
        cells, text = self._unparsed(strings), strings.text
        if wanted == "labels":
            return self._labels(cells)
        # A column of nothing but missing-value markers, or Eurostat's colons, counts as numeric.
        is_blank = strings.markers.all() and (len(text) < 2 or wanted == "numbers")
        if is_blank or (len(text) < 10 and full_matches(text, ":( ?[a-z]{1,3})?").all()):
            numbers = np.where(pc.equal(text, "-"), 0 if cells.dash_is_zero else np.nan, np.nan)
            return ParsedColumn(name, strings.per_row(numbers, np.nan))
        may_be_periods = wanted == "any" and self.conventions.may_infer(name, "periods")
        may_be_periods = may_be_periods and self.conventions.may_become_dates(name)
        return (
            (as_periods(cells) if may_be_periods else None)
            or as_numbers(cells, forced=wanted == "numbers")
            or as_dates(cells)
            or as_times(cells)
            or cells.as_labels()
        )

    def _labels(self, cells: UnparsedColumn) -> ParsedColumn:
        """The column as labels. If all are numbers, equal numbers become one label."""
        name, strings, na_values = cells.name, cells.strings, self._na_values
        if may_be_numbers(strings.text):
            for numbers in number_readings(strings.text).values():
                if not cells.unparsed(numbers).any() and not cells.are_codes(numbers):
                    return number_labels(name, strings, with_declared_blanks(numbers, na_values))
        return cells.as_labels()

    def _unparsed(self, strings: DistinctStrings) -> UnparsedColumn:
        return UnparsedColumn(self.name, strings, self.conventions, self.place)


def _as_numbers(dates: ColumnFormat) -> ColumnFormat:
    """The format of a column of dates stored as numbers, such as 45000, changed to read numbers."""
    conventions = tuple(c for c in dates.conventions if c not in _DATE_NUMBERINGS)
    return replace(dates, type="numbers", conventions=conventions)


def _from_typed_array(name: str, cells: Any, wanted: RequestedType) -> ParsedColumn:
    """A column from Arrow numbers or timestamps. Integers too large for a float become labels."""
    utc_offsets = None
    if pa.types.is_integer(cells.type):
        extremes = pc.min_max(cells).as_py().values()
        exceeds_float = any(abs(extreme or 0) >= EXACT_INTEGER_LIMIT for extreme in extremes)
        if exceeds_float and wanted != "numbers":
            return verbatim_labels(name, DistinctStrings.of(cells.cast(pa.string())))
    if not pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.float64(), safe=False)
    elif cells.type.tz:
        in_utc, cells = np.asarray(cells.cast(pa.timestamp("us"))), pc.local_timestamp(cells)
        utc_offsets = np.asarray(cells) - in_utc
        utc_offsets[np.isnat(in_utc)] = 0
    values = np.asarray(cells)
    if wanted in ("labels", "verbatim"):
        return ParsedColumn(name, to_labels(pd.Series(values)).array)
    return ParsedColumn(name, values, utc_offsets=utc_offsets)


def _typed_as_text(cells: Any) -> Any:
    """Arrow numbers or timestamps as strings. The float 1.0 is "1" even if others have decimals."""
    if not pa.types.is_floating(cells.type):
        return as_written(cells)
    labels = to_labels(pd.Series(np.asarray(cells.cast(pa.float64())))).array
    return pa.array(np.asarray(labels, object), pa.string(), from_pandas=True)
