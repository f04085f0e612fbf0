"""Stores a table's schema in its baseline, and restores it for reading a later table."""

from typing import get_args

import pyarrow as pa

from kxray.core import Kind
from kxray.data.dataset import RawTable
from kxray.data.schema import Schema, only_one
from kxray.drift.record import Baseline, StoredConvention, StoredSchema
from kxray.io.cells.dates import may_be_dates
from kxray.io.cells.days import ORDERS
from kxray.io.cells.numbers import DECIMAL_MARKS, may_be_numbers
from kxray.io.table_format import CellType, ColumnFormat

_CELL_TYPES: dict[Kind | None, CellType] = {"numeric": "numbers", "datetime": "dates"}


def stored_schema(table: RawTable) -> StoredSchema:
    """The part of the table's schema that a baseline keeps. Rare labels must not be stored."""
    columns = {name: used for name in table.schema.columns if (used := _conventions(table, name))}
    return StoredSchema(sheet=table.schema.sheet, header=table.schema.header, columns=columns)


def restored_schema(baseline: Baseline) -> Schema:
    """The schema to read a later table with.

    It is not binding, since a column that has changed its type or name is a finding and not an
    error. For the same reason labels are not matched to the baseline's: one that is now spelled
    in another way is new to the user's model.
    """
    stored = baseline.reading
    kinds = {name: profile.kind for name, profile in baseline.profiles.items()}
    formats = {}
    for name in {**kinds, **stored.columns}:
        conventions = stored.columns.get(name, ())
        formats[name] = ColumnFormat(
            type=_CELL_TYPES.get(kinds.get(name)),
            conventions=conventions,
            decimal_mark=only_one(DECIMAL_MARKS, conventions),
            date_order=only_one(ORDERS, conventions),
        )
    return Schema(
        sheet=stored.sheet, header=stored.header, columns=formats, kinds=kinds, binding=False
    )


def _conventions(table: RawTable, name: str) -> tuple[StoredConvention, ...]:
    """A column's conventions. Labels are noted if a few alone would pass for numbers or dates."""
    known = table.schema.columns[name]
    if known.type == "labels":
        labels = pa.array(table.frame[name].cat.categories, pa.string())
        return ("labels",) if may_be_numbers(labels) or may_be_dates(labels) else ()
    storable = {convention: convention for convention in get_args(StoredConvention)}
    return tuple(storable[convention] for convention in known.conventions if convention in storable)
