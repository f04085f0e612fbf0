"""A pandas DataFrame, read as the file that it would be saved as."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from kxray.data.formats.arrow import NESTED, TypedReader, as_text
from kxray.data.formats.reader import SMALL_BYTES, batch_rows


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
        cells = [
            None if blank else as_text(c) for c, blank in zip(column, column.isna(), strict=True)
        ]
        if NESTED in cells:
            return pa.array([cell and [cell] for cell in cells])
        return pa.array(cells, pa.string())
