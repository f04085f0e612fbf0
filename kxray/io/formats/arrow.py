"""Tables with a schema, and DataFrames, brought down to strings, numbers and timestamps."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from kxray.core import InputError
from kxray.io.formats.reader import SMALL_BYTES, Reader, batch_rows

NESTED = "(nested)"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

# Arrow knows pandas's periods and intervals in a file only once it has met one in a frame.
pa.array(pd.period_range("2000", periods=0, freq="D").array)


class TypedReader(Reader):
    """A format with a schema."""

    def take_schema(self, schema: pa.Schema) -> None:
        self.name_columns(schema.names)
        self._fields = dict(zip(self.names, schema, strict=True))
        # Parquet stores categories that are not strings as plain values.
        described = pandas_metadata(schema).get("columns", ())
        categories = {c.get("field_name") for c in described if c["pandas_type"] == "categorical"}
        for name, field in self._fields.items():
            is_coded = field.name in categories and not types.is_temporal(field.type)
            if is_coded or types.is_dictionary(field.type):
                self.labelled.add(name)
            elif types.is_nested(field.type):
                self.nested.add(name)

    def stored_names(self, names: Sequence[str]) -> list[str]:
        return [self._fields[name].name for name in names]

    def conformed(self, batch: pa.RecordBatch | pa.Table, names: Sequence[str]) -> pa.Table:
        """A stored batch under the table's names and types. A column that it lacks is blank."""
        stored = dict(zip(batch.schema.names, batch.columns, strict=True))
        return pa.table(dict(self._conformed(stored, len(batch), names)))

    def _conformed(
        self, stored: dict[str, Any], rows: int, names: Sequence[str]
    ) -> Iterator[tuple[str, Any]]:
        for name in names:
            field = self._fields[name]
            if (cells := stored.get(field.name)) is None or cells.null_count == rows:
                cells = pa.nulls(rows, field.type)
            if cells.type != field.type and name not in self.nested:
                cells = cells.cast(field.type, safe=False)
            yield name, simplified(cells)


def pandas_metadata(schema: pa.Schema) -> dict[str, Any]:
    """What pandas noted about the frame that it saved, if it wrote the file."""
    try:
        noted = json.loads((schema.metadata or {})[b"pandas"])
        return noted if all("pandas_type" in column for column in noted["columns"]) else {}
    except (LookupError, TypeError, ValueError):
        return {}


def simplified(cells: Any) -> Any:
    kind = cells.type
    if kind in (pa.float64(), pa.float32(), pa.string()) or types.is_integer(kind):
        return cells
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name in ("pandas.period", "pandas.interval"):
            return simplified(_array(pd.Series(kind.to_pandas_dtype().__from_arrow__(cells))))
        return simplified(cells.cast(kind.storage_type))
    if types.is_dictionary(kind):
        # Arrow cannot look up string views, which Polars writes.
        words = pa.string() if types.is_string_view(kind.value_type) else kind.value_type
        return simplified(cells.cast(pa.dictionary(kind.index_type, words)).cast(words))
    if types.is_nested(kind):
        return pc.if_else(cells.is_valid(), NESTED, None)
    if types.is_boolean(kind):
        return pc.if_else(cells, "True", "False")
    if types.is_floating(kind):
        return cells.cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return cells.cast(pa.timestamp("us", _zone(getattr(kind, "tz", None))), safe=False)
    if types.is_duration(kind) or types.is_time(kind):
        ticks = cells.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        return pc.divide(ticks.cast(pa.float64(), safe=False), _PER_SECOND[kind.unit])
    if types.is_decimal(kind) and kind.scale > 0:
        return cells.cast(pa.string()).cast(pa.float64())  # by way of text, to round as a CSV does
    try:
        # Whole decimals too, so that long keys keep every digit.
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([as_text(cell) for cell in cells.to_pylist()], pa.string())


@cache
def _zone(name: str | None) -> str | None:
    if name in (None, "UTC", "Etc/UTC", "+00:00"):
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
    """A Python value as a CSV would spell it."""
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
    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__("DataFrame", small=8 * frame.size <= SMALL_BYTES)
        # An index with a name is a column that was moved there; one without is only row numbers.
        columns = [
            (name, frame.index.get_level_values(level))
            for level, name in enumerate(frame.index.names)
            if name is not None and name not in frame
        ]
        names = [_name(name) for name, _ in (*columns, *frame.items())]
        arrays = [_array(pd.Series(cells)) for _, cells in (*columns, *frame.items())]
        self.name_columns(names)
        self._cells = pa.table(arrays, names=self.names)
        self.take_schema(self._cells.schema)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        cells, rows = self._cells.select(names), batch_rows(len(names))
        for start in range(0, len(cells), rows):
            yield self.conformed(cells.slice(start, rows), names)


def _name(name: Hashable) -> str:
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _array(column: pd.Series) -> Any:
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
