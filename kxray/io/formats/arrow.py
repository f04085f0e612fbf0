"""Reads DataFrames, and converts any Arrow type to strings, numbers or timestamps."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from kxray.core import InputError
from kxray.io.formats.reader import SMALL_BYTES, Reader, batch_rows

NESTED = "(nested)"  # replaces the content of a cell that holds a list or a record
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_UTC = re.compile(r"(?i)(Etc/)?(UTC|UCT|GMT([-+]?0)?|Universal|Zulu)|Z|[-+]00:?00")
# A frame is in memory already, so its batches can be larger than a file's. One that fits in a
# single batch is read without copying its numbers.
_FRAME_BATCH_FACTOR = 8
_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

# pandas registers its period and interval types with Arrow when it first converts one. Until then,
# such a column in a file is read as the integers or records that store it.
pa.array(pd.period_range("2000", periods=0, freq="D").array)


class TypedReader(Reader):
    """A reader of a format that declares its columns' types."""

    def set_schema(self, schema: pa.Schema) -> None:
        """Take the columns' names from a schema, and note which are categories or nested."""
        self.name_columns(schema.names)
        self._fields = dict(zip(self.names, schema, strict=True))
        # Parquet stores categories that are not strings as plain values.
        described = pandas_metadata(schema).get("columns", ())
        categories = {c.get("field_name") for c in described if c["pandas_type"] == "categorical"}
        for name, field in self._fields.items():
            is_categorical = field.name in categories and not types.is_temporal(field.type)
            if is_categorical or types.is_dictionary(field.type):
                self.categorical.add(name)
            elif types.is_nested(field.type):
                self.nested.add(name)
            elif getattr(field.type, "tz", None):
                self.zoned.add(name)

    def type_of(self, name: str) -> pa.DataType:
        stored = self._fields[name].type
        return stored if types.is_null(stored) else to_basic_type(pa.nulls(0, stored)).type

    def stored_names(self, names: Sequence[str]) -> list[str]:
        """The file's own names for these columns, before they were trimmed or given a default."""
        return [self._fields[name].name for name in names]

    def conformed(self, batch: pa.RecordBatch | pa.Table, names: Sequence[str]) -> pa.Table:
        """The columns `names` of a batch, cast to the schema's types and then by `to_basic_type`.

        A column that the batch lacks is filled with nulls.
        """
        stored = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns = {}
        for name in names:
            field = self._fields[name]
            if (cells := stored.get(field.name)) is None or cells.null_count == len(batch):
                cells = pa.nulls(len(batch), field.type)
            if cells.type != field.type and name not in self.nested:
                cells = cells.cast(field.type, safe=False)
            columns[name] = to_basic_type(cells)
        return pa.table(columns)


def pandas_metadata(schema: pa.Schema) -> dict[str, Any]:
    """The description of the frame that pandas stored in the file, or {} if there is none."""
    try:
        metadata = json.loads((schema.metadata or {})[b"pandas"])
        return metadata if all("pandas_type" in column for column in metadata["columns"]) else {}
    except (LookupError, TypeError, ValueError):
        return {}


def to_basic_type(cells: Any) -> Any:
    """An Arrow array as strings, integers, floats or timestamps in microseconds.

    Booleans become "True" and "False", UUIDs their usual text, times and durations seconds, and
    lists and records the placeholder `NESTED`.
    """
    arrow_type = cells.type
    if arrow_type in (pa.float64(), pa.float32(), pa.string()) or types.is_integer(arrow_type):
        return cells
    if isinstance(arrow_type, pa.BaseExtensionType):
        if arrow_type.extension_name in ("pandas.period", "pandas.interval"):
            in_pandas = arrow_type.to_pandas_dtype().__from_arrow__(cells)
            return to_basic_type(_to_arrow(pd.Series(in_pandas)))
        return to_basic_type(cells.cast(arrow_type.storage_type))
    if arrow_type == pa.binary(16):  # how Arrow and Parquet store a UUID
        return pa.array([cell and str(UUID(bytes=cell)) for cell in cells.to_pylist()], pa.string())
    if types.is_dictionary(arrow_type):
        if types.is_string_view(value_type := arrow_type.value_type):
            value_type = pa.string()  # Arrow cannot look up string views, which Polars writes
        encoded = cells.cast(pa.dictionary(arrow_type.index_type, value_type))
        return to_basic_type(encoded.cast(value_type))
    if types.is_nested(arrow_type):
        return pc.if_else(cells.is_valid(), NESTED, None)
    if types.is_boolean(arrow_type):
        return pc.if_else(cells, "True", "False")
    if types.is_floating(arrow_type):
        return cells.cast(pa.float64())
    if types.is_timestamp(arrow_type) or types.is_date(arrow_type):
        zone = _checked_time_zone(getattr(arrow_type, "tz", None))
        return cells.cast(pa.timestamp("us", zone), safe=False)
    if types.is_duration(arrow_type) or types.is_time(arrow_type):
        ticks = cells.cast(pa.int32() if arrow_type.bit_width == 32 else pa.int64())
        return pc.divide(ticks.cast(pa.float64(), safe=False), _TICKS_PER_SECOND[arrow_type.unit])
    if types.is_decimal(arrow_type) and arrow_type.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # by way of text, to round as a CSV does
    try:
        # Whole decimals too, so that long keys keep every digit.
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([as_text(cell) for cell in cells.to_pylist()], pa.string())


def is_utc(zone: str | None) -> bool:
    """Whether this is one of the names of UTC."""
    return _UTC.fullmatch(zone or "") is not None


@cache
def _checked_time_zone(name: str | None) -> str | None:
    """The zone's name, or None for UTC. A zone that this machine does not know is refused."""
    if name is None or is_utc(name):
        return None
    try:
        pc.local_timestamp(pa.scalar(0, pa.timestamp("us", name)))
    except pa.ArrowInvalid:
        raise InputError(
            f"This machine does not know the time zone '{name}'. Install the system's tzdata, or "
            "convert the column to UTC."
        ) from None
    return name


def as_text(cell: Any) -> str | None:
    """A Python value as the string that a CSV would hold."""
    if cell is None:
        return None
    if isinstance(cell, list | tuple | dict | set | np.ndarray):
        return NESTED
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(str(cell)):
        return f"{cell}0"  # a true number must not be taken for 1.234 with a thousands mark
    return cell.hex() if isinstance(cell, bytes) else str(cell)


class FrameReader(TypedReader):
    """A reader of a pandas DataFrame. Named levels of its index are read as columns."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__("DataFrame", small=8 * frame.size <= SMALL_BYTES)
        # An index with a name is a column that was moved there; one without is only row numbers.
        columns = [
            (name, frame.index.get_level_values(level))
            for level, name in enumerate(frame.index.names)
            if name is not None and name not in frame
        ]
        arrays = [_to_arrow(pd.Series(cells)) for _, cells in (*columns, *frame.items())]
        self.name_columns([_column_name(name) for name, _ in (*columns, *frame.items())])
        self._cells = pa.table(arrays, names=self.names)
        self.set_schema(self._cells.schema)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        cells, rows = self._cells.select(names), _FRAME_BATCH_FACTOR * batch_rows(len(names))
        for start in range(0, len(cells), rows):
            yield self.conformed(cells.slice(start, rows), names)

    def rows_at_least(self, enough: int) -> int:
        return len(self._cells)


def _column_name(name: Hashable) -> str:
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _to_arrow(column: pd.Series) -> Any:
    """A pandas column as an Arrow array. Python objects of mixed types become strings."""
    if isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("category")
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        labels = pa.array(map(as_text, column.cat.categories), pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        cells = [None if na else as_text(c) for c, na in zip(column, column.isna(), strict=True)]
        if NESTED in cells:
            return pa.array([cell and [cell] for cell in cells])
        return pa.array(cells, pa.string())
