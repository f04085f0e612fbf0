"""What is learned about a table's columns when it is read, and can be applied to another table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.core import Kind
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.days import CENTURY_RULE, ORDERS
from kxray.io.cells.numbers import DECIMAL_MARKS
from kxray.io.formats.reader import Reader
from kxray.io.table_format import ColumnFormat, TableFormat


@dataclass(frozen=True)
class Schema(TableFormat):
    """Each column's kind, with its format: the type, decimal mark, date order, labels and codes.

    The loader uses it to parse a second table as it did the first, whatever rows the second has.
    The user's options, such as --na, are not part of it.
    """

    kinds: Mapping[str, Kind] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        reader: Reader,
        columns: Collection[ParsedColumn],
        kinds: Mapping[str, Kind],
        in_use: Collection[str],
    ) -> "Schema":
        """The schema of columns that have been read. Only those `in_use` keep their labels."""
        shown = {convention for column in columns for convention in column.conventions}
        table_wide = ColumnFormat(
            decimal_mark=only_one(DECIMAL_MARKS, shown), date_order=only_one(ORDERS, shown)
        )
        formats = {c.name: _format_of(c, table_wide, reader, c.name in in_use) for c in columns}
        return cls(sheet=reader.sheet, header=reader.header, columns=formats, kinds=kinds)

    def with_classes(self, name: str, labels: Collection[str]) -> "Schema":
        """A copy of the schema in which the column `name` is categorical, with these labels."""
        numbers = self.columns.get(name, ColumnFormat()).number_range
        in_order = pa.array(sorted(labels), pa.string())
        classes = ColumnFormat("labels", labels=in_order, number_range=numbers)
        return replace(
            self, columns={**self.columns, name: classes}, kinds={**self.kinds, name: "categorical"}
        )


def _format_of(
    column: ParsedColumn, table_wide: ColumnFormat, reader: Reader, keeps_labels: bool
) -> ColumnFormat:
    """The `ColumnFormat` that records how a column was parsed, to parse another table alike.

    If the column's own cells do not show a decimal mark or date order, that of `table_wide` is
    used. Category labels are recorded only if `keeps_labels` is set.
    """
    shown = column.conventions
    shared = ColumnFormat(conventions=shown, number_range=column.number_range)
    if column.is_labels:
        labels = column.values.categories if keeps_labels else []
        return replace(shared, type="labels", labels=_as_array(labels))
    if not column.is_numbers:
        if column.as_stored:  # serial dates, whose fractions have a decimal mark
            shared = _format_of(column.as_stored, table_wide, reader, keeps_labels)
            shared = replace(shared, conventions=shown, number_range=column.number_range)
        order = only_one(ORDERS, shown) or table_wide.date_order
        return replace(shared, type="dates", date_order=order, century_pivot=_century_pivot(column))
    # Decimal commas would have been recorded in `conventions`. So if there is no such record,
    # non-integers in a text file were written with decimal points.
    has_points = reader.writes_numbers_as_text and not column.is_whole
    mark = only_one(DECIMAL_MARKS, shown) or ("." if has_points else table_wide.decimal_mark)
    return replace(shared, type="numbers", decimal_mark=mark)


def _as_array(labels: Any) -> pa.Array:
    array = pa.array(labels, pa.string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def only_one(choices: Collection[str], shown: Collection[str]) -> str | None:
    """The only one of `choices` that is in `shown`, or None if there are none or several."""
    found = [choice for choice in choices if choice in shown]
    return found[0] if len(found) == 1 else None


def _century_pivot(column: ParsedColumn) -> int:
    """The latest year that a two-digit year in this column may stand for in another table.

    It is the end of a 100-year window centred on the column's years, and never before the current
    year. Dates in the distant past or future are ignored.
    """
    now = date.today().year
    start, end = (
        np.datetime64(f"{year}", "us")
        for year in (now - 99, now + CENTURY_RULE.max_years_ahead + 1)
    )
    moments = column.values[(column.values >= start) & (column.values < end)]
    if not len(moments):
        return now
    first, last = moments.min().item().year, moments.max().item().year
    return max(now, (first + last + 99) // 2) if last - first < 100 else now
