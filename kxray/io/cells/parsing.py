"""Decides whether a column holds numbers, dates or labels, and parses it accordingly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.io.cells.as_dates import as_dates, as_times
from kxray.io.cells.as_numbers import as_numbers
from kxray.io.cells.blanks import na_values_for, with_declared_blanks
from kxray.io.cells.by_format import dates_by_format, labels_by_format, numbers_by_format
from kxray.io.cells.categories import merged_labels, number_labels, verbatim_labels
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import Conventions, UnparsedColumn
from kxray.io.cells.labels import to_labels
from kxray.io.cells.numbers import (
    EXACT_INTEGER_LIMIT,
    are_codes,
    may_be_numbers,
    number_readings,
    plain_numbers,
)
from kxray.io.cells.strings import DistinctStrings, as_written, full_matches
from kxray.io.table_format import ColumnFormat

# The type to read a column as. "any" infers it, "labels" merges the spellings of one value, and
# "verbatim" gives labels with every spelling kept apart.
RequestedType = Literal["any", "numbers", "labels", "verbatim"]


@dataclass(frozen=True)
class ColumnParser:
    """Parses the columns of a set of rows."""

    conventions: Conventions
    place: Callable[[int], str]  # a row's location in the source, such as "line 12"

    def column(
        self, name: str, cells: Any, wanted: RequestedType, known: ColumnFormat | None
    ) -> ParsedColumn:
        """An Arrow array as a typed column, with the values of --na as missing.

        It is read in the `known` format of an earlier table, if there is one.
        """
        column = self._as_known(name, cells, wanted, known) or self._parsed(name, cells, wanted)
        na_values = self.conventions.options.na
        if not na_values or column.is_labels:
            return column
        values = with_declared_blanks(column.values, na_values_for(na_values, name))
        return replace(column, values=values)

    def _as_known(
        self, name: str, stored: Any, wanted: RequestedType, known: ColumnFormat | None
    ) -> ParsedColumn | None:
        """The column in its known format. None without one, or if it breaks a non-binding one."""
        if known is None or known.type is None:
            return None
        if self.conventions.are_binding:
            return self._by_format(name, stored, wanted, known)
        if wanted != "any":
            return None
        column = self._by_format(name, stored, wanted, known)
        return (
            None
            if column.unusable_reason or {*column.conventions} - {*known.conventions}
            else column
        )

    def _by_format(
        self, name: str, stored: Any, wanted: RequestedType, known: ColumnFormat
    ) -> ParsedColumn:
        is_text, has_dates = pa.types.is_string(stored.type), pa.types.is_timestamp(stored.type)
        if not is_text and known.type == ("dates" if has_dates else "numbers"):
            return _from_typed_array(name, stored, "numbers")
        has_points = known.type == "numbers" and self.conventions.expected_mark(known) == "."
        may_be_plain = is_text and has_points and "dashes" not in known.conventions
        if may_be_plain and (values := plain_numbers(stored)) is not None:
            return ParsedColumn(name, values)
        strings = DistinctStrings.of(stored) if is_text else _strings_of_typed(stored)
        if known.type == "labels":
            na_values = na_values_for(self.conventions.options.na, name)
            return labels_by_format(
                name, strings, known.labels, na_values, were_numbers=not is_text
            )
        cells = UnparsedColumn(name, strings, self.conventions, self.place)
        if known.type == "dates":
            return dates_by_format(cells, known)
        return numbers_by_format(cells, known, words_are_blank=wanted == "numbers")

    def _parsed(self, name: str, stored: Any, wanted: RequestedType) -> ParsedColumn:
        """The column as the first type that fits: numbers, dates, times or else labels."""
        if not pa.types.is_string(stored.type):
            return _from_typed_array(name, stored, wanted)
        were_labels = wanted == "any" and "labels" in self.conventions.earlier_conventions(name)
        may_be_numeric = wanted in ("any", "numbers") and not were_labels
        may_be_plain = may_be_numeric and "dashes" not in self.conventions.earlier_conventions(name)
        if may_be_plain and (values := plain_numbers(stored)) is not None:
            column = ParsedColumn(name, values)
            shows_point = not self.conventions.decimal_point_is_usual and not column.is_whole
            return column.with_conventions(".") if shows_point else column
        strings = DistinctStrings.of(stored)
        cells = UnparsedColumn(name, strings, self.conventions, self.place)
        if wanted == "verbatim":
            return verbatim_labels(name, strings)
        if not may_be_numeric:
            return merged_labels(name, strings) if were_labels else self._labels(cells)
        # A column of nothing but missing-value markers, or Eurostat's colons, counts as numeric.
        is_blank = strings.markers.all() and (len(strings.text) < 2 or wanted == "numbers")
        if is_blank or (
            len(strings.text) < 10 and full_matches(strings.text, ":( ?[a-z]{1,3})?").all()
        ):
            dash_is_zero = strings.has_padded_dash or "dashes" in cells.earlier_conventions
            numbers = np.where(pc.equal(strings.text, "-"), 0 if dash_is_zero else np.nan, np.nan)
            return ParsedColumn(name, strings.per_row(numbers, np.nan))
        return (
            as_numbers(cells, forced=wanted == "numbers")
            or as_dates(cells)
            or as_times(cells)
            or merged_labels(name, strings)
        )

    def _labels(self, cells: UnparsedColumn) -> ParsedColumn:
        """The column as labels. If all are numbers, equal numbers become one label."""
        name, strings = cells.name, cells.strings
        if may_be_numbers(strings.text):
            na_values = na_values_for(self.conventions.options.na, name)
            for numbers in number_readings(strings.text).values():
                if not cells.unparsed(numbers).any() and not are_codes(strings.text, numbers):
                    return number_labels(name, strings, with_declared_blanks(numbers, na_values))
        return merged_labels(name, strings)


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
        utc_offsets = np.where(
            np.isnat(in_utc), np.timedelta64(0, "us"), np.asarray(cells) - in_utc
        )
    values = np.asarray(cells)
    if wanted in ("labels", "verbatim"):
        return ParsedColumn(name, to_labels(pd.Series(values)).array)
    return ParsedColumn(name, values, utc_offsets=utc_offsets)


def _strings_of_typed(cells: Any) -> DistinctStrings:
    """Numbers or timestamps as text, each spelled without regard to the others."""
    if pa.types.is_floating(cells.type):
        labels = to_labels(pd.Series(np.asarray(cells.cast(pa.float64())))).array
        return DistinctStrings.of(
            pa.array(np.asarray(labels, object), pa.string(), from_pandas=True)
        )
    return DistinctStrings.of(as_written(cells))
