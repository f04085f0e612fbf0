"""Turns columns of plain numbers into floats batch by batch, so that their text is never held."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.core import Floats
from kxray.io.cells.blanks import blank_cells, blank_words, has_padded_dash, without_declared
from kxray.io.cells.numbers import cast_numbers, plain_numbers


class TextNeeded(Exception):
    """A column that began as plain numbers goes on otherwise, and can only be judged as text."""


class Compactor:
    """The first batch decides which of `names` are numbers, and the others must bear that out."""

    def __init__(self, names: Collection[str], declared_blanks: Sequence[str]) -> None:
        self._candidates, self._declared_blanks = set(names), declared_blanks
        self._numeric: set[str] = set()
        self.fractional: set[str] = set()  # these can no longer be codes or grouped thousands

    def compacted(self, batch: pa.Table) -> pa.Table:
        if not self._candidates:
            return batch
        columns = list(map(self._compacted, batch.column_names, batch.columns))
        return pa.table(columns, names=batch.column_names)

    def _compacted(self, name: str, cells: Any) -> Any:
        if name not in self._candidates:
            return cells
        values = self._numbers(name, cells) if pa.types.is_string(cells.type) else None
        if values is None:
            self._candidates.remove(name)
            return cells
        self._numeric.add(name)
        if name not in self.fractional and (np.floor(values) < values).any():
            self.fractional.add(name)
        floats = pa.array(values)
        declared = blank_words(self._declared_blanks, name)
        return without_declared(floats, declared) if declared else floats

    def _numbers(self, name: str, cells: Any) -> Floats | None:
        values = cast_numbers(cells) if name in self.fractional else plain_numbers(cells)
        if values is not None or name not in self._numeric:
            return values
        if np.logical_or(*blank_cells(cells)).all() and not has_padded_dash(cells):
            return np.full(len(cells), np.nan)
        raise TextNeeded
