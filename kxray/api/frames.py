"""Converts arrays, and the frames and columns of other libraries, to pandas."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import InputError


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame. An array's columns are called x0, x1, ..., as in scikit-learn."""
    if isinstance(table, pd.DataFrame):
        return table
    for step in (step for step in ("collect", "toarray", "compute") if hasattr(type(table), step)):
        raise InputError(
            f"kxray does not take a lazy or sparse {type(table).__name__}. Call its {step}() first."
        )
    if isinstance(table, pd.Series):
        return table.to_frame("x0" if table.name is None else table.name)
    if type(table).__module__.startswith("polars."):
        columns = table.get_columns() if hasattr(table, "columns") else [table]
        return pd.DataFrame({column.name or "x0": _from_polars(column) for column in columns})
    if isinstance(table, pa.Array | pa.ChunkedArray):
        table = pa.table({"x0": table})
    if _is_arrow_table(table):
        return _from_arrow(table)
    return pd.DataFrame(list(table)) if _are_dicts(table) else _from_array(table)


def has_column_names(values: Any) -> bool:
    """Whether the values are a table that names its columns: a frame, or records or dicts."""
    fields = getattr(getattr(values, "dtype", None), "names", None)
    is_frame = hasattr(type(values), "columns") or _is_arrow_table(values)
    return is_frame or bool(fields) or _are_dicts(values)


def _are_dicts(rows: Any) -> bool:
    is_sequence = isinstance(rows, list | tuple)
    return is_sequence and bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _is_arrow_table(table: Any) -> bool:
    return hasattr(table, "__arrow_c_stream__") and (
        hasattr(table, "schema") or hasattr(table, "columns")
    )


def _from_arrow(table: Any) -> pd.DataFrame:
    try:
        frame: pd.DataFrame = pa.table(table).to_pandas(
            types_mapper=pd.ArrowDtype, ignore_metadata=True
        )
    except pa.ArrowException as error:
        raise InputError(
            f"This {type(table).__name__} cannot be converted to pandas ({error}). Cast the "
            "columns of that type to numbers or strings, or leave them out."
        ) from None
    return frame


def _from_polars(column: Any) -> Any:
    """The values of a Polars column, as a pandas array.

    Arrow has no 128-bit integers, and Polars would export an object as its address in memory, so
    columns that hold either are converted to Python values.
    """
    if column.dtype.is_object() or "Int128" in str(column.dtype):
        return pd.Series(column.to_list(), dtype=object).array
    return pd.arrays.ArrowExtensionArray(pa.chunked_array(column))


def _from_array(table: Any) -> pd.DataFrame:
    """An array or a list of rows as a DataFrame, in which masked cells are blank."""
    is_list = isinstance(table, list)
    is_masked = any(map(np.ma.isMaskedArray, table if is_list else [table]))
    values = (np.ma.asarray if is_masked else np.asarray)(table, object if is_list else None)
    if values.dtype.names:
        return pd.DataFrame({name: pd.Series(values[name]) for name in values.dtype.names})
    if values.ndim not in (1, 2):
        dimensions = f" of {values.ndim} dimensions" if values.ndim else ""
        raise InputError(
            "The table must be a path, a pandas, Polars or Arrow table, or an array of rows by "
            f"columns, not a {type(table).__name__}{dimensions}."
        )
    frame = pd.DataFrame(values).infer_objects()
    return frame.set_axis([f"x{at}" for at in frame.columns], axis=1)
