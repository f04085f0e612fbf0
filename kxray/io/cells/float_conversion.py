"""Converts columns of plain numbers to floats batch by batch, so that their text is not kept."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.core import Floats
from kxray.io.cells.blanks import (
    empty_and_marker_masks,
    has_padded_dash,
    na_values_for,
    without_declared,
)
from kxray.io.cells.dotted_codes import may_be_dotted_codes
from kxray.io.cells.numbers import cast_numbers, plain_numbers


class TextNeeded(Exception):
    """A column of floats has turned out to hold other text, so the source must be read again."""


class FloatConverter:
    """Converts the columns among `names` whose first batch holds only plain numbers."""

    def __init__(self, names: Collection[str], na_values: Sequence[str]) -> None:
        self._candidates, self._na_values = set(names), na_values
        self._numeric: set[str] = set()
        self._fractional: set[str] = set()  # columns that have shown a decimal fraction

    def convert(self, batch: pa.Table) -> pa.Table:
        """The batch with its numeric columns as float64, and the others as they were."""
        if not self._candidates:
            return batch
        columns = list(map(self._converted, batch.column_names, batch.columns))
        return pa.table(columns, names=batch.column_names)

    def _converted(self, name: str, cells: Any) -> Any:
        if name not in self._candidates:
            return cells
        values = self._floats(name, cells) if pa.types.is_string(cells.type) else None
        if values is None:
            self._candidates.remove(name)
            return cells
        self._numeric.add(name)
        if name not in self._fractional and (np.floor(values) < values).any():
            self._fractional.add(name)
        floats = pa.array(values)
        declared = na_values_for(self._na_values, name)
        return without_declared(floats, declared) if declared else floats

    def _floats(self, name: str, cells: Any) -> Floats | None:
        """One batch of a column as floats, or None if the column's first batch is not numeric."""
        # Once a column has had a non-integer, 007 cannot be a code and 1.234 cannot mean 1234.
        values = cast_numbers(cells) if name in self._fractional else plain_numbers(cells)
        if values is not None and may_be_dotted_codes(name, cells, values):
            values = None
        if values is not None or name not in self._numeric:
            return values
        if np.logical_or(*empty_and_marker_masks(cells)).all() and not has_padded_dash(cells):
            return np.full(len(cells), np.nan)
        raise TextNeeded
