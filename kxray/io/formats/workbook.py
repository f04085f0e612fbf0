"""A sheet of an Excel or OpenDocument workbook. These are read whole."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from kxray.core import InputError, Options, did_you_mean, listed
from kxray.io.cells.labels import find_label
from kxray.io.formats.arrow import as_text
from kxray.io.formats.files import File
from kxray.io.formats.grid import GridReader
from kxray.io.formats.layout import HEAD_ROWS, Record


class WorkbookReader(GridReader):
    unit = "row"

    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, small=True)
        try:
            with file.open() as content:
                rows = self._sheet(CalamineWorkbook.from_filelike(content), options.sheet)
        except CalamineError as error:
            raise InputError(
                f"Cannot read '{file.name}' as a workbook ({error}). Save the sheet as CSV."
            ) from None
        every = (
            Record(number, [(as_text(cell) or "").strip() for cell in row])
            for number, row in enumerate(rows, 1)
        )
        records = [r for r in every if r.line > (options.skip_rows or 0) and any(r.cells)]
        self.lay_out(records[:HEAD_ROWS], options)
        self._records = self.without_footer([r for r in records if r.line >= self.first_line])
        self._rows = [rows[record.line - 1] for record in self._records]
        self.mark(0, 0, np.array([record.line for record in self._records]))

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = {name: at for at, name in enumerate(self.names)}
        yield pa.table({name: self._column(positions[name]) for name in names})

    def _column(self, at: int) -> pa.Array:
        cells = [None if row[at] == "" else row[at] for row in self._rows]
        # True numbers stay numbers, so that no decimal mark has to be guessed for them.
        if all(cell is None or type(cell) is float for cell in cells):
            return pa.array(cells, pa.float64())
        return pa.array([record.cells[at] or None for record in self._records], pa.string())

    def _sheet(self, book: CalamineWorkbook, wanted: str | None) -> list[list[Any]]:
        names = book.sheet_names
        if wanted is None:
            filled = [name for name in names if book.get_sheet_by_name(name).height] or names
            chosen = filled[0]
            if filled[1:]:
                self.warn(f"Read the sheet '{chosen}', not {listed(filled[1:])}. --sheet chooses.")
        elif (found := find_label(wanted, names)) is not None:
            chosen = names[found]
        else:
            raise InputError(
                f"'{self.name}' has no sheet '{wanted}'. {did_you_mean(wanted, names)}"
            )
        self.note(f"The sheet '{chosen}' of a workbook.")
        return book.get_sheet_by_name(chosen).to_python(skip_empty_area=False)
