"""Reads one sheet of an Excel or OpenDocument workbook, whole and into memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kxray.core import InputError, Options, did_you_mean, listed
from kxray.core.errors import NotFoundError
from kxray.io.cells.labels import find_label
from kxray.io.cells.strings import DistinctStrings
from kxray.io.cells.swapped_dates import find_swapped_dates, with_day_and_month_swapped
from kxray.io.formats.arrow import as_text
from kxray.io.formats.files import File
from kxray.io.formats.formulas import uncalculated_cells
from kxray.io.formats.grid import GridReader
from kxray.io.formats.records import LAYOUT_SAMPLING, Record
from kxray.io.table_format import TableFormat

_CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0


class WorkbookReader(GridReader):
    unit = "row"

    def __init__(self, file: File, options: Options, known: TableFormat) -> None:
        super().__init__(file.name, small=True)
        with _reading_workbook(file.name), file.open() as content:
            book = CalamineWorkbook.from_filelike(content)
            self.sheet = self._sheet_name(book, options.sheet, known.sheet)
            sheet, merged = _sheet_and_merged_ranges(book, self.sheet)
            uncalculated = uncalculated_cells(content, sheet.name)
            self._rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        all_rows = (Record(line, list(map(_text, row))) for line, row in enumerate(self._rows, 1))
        records = [r for r in all_rows if r.line > (options.skip_rows or 0) and any(r.cells)]
        self.read_layout(records[: LAYOUT_SAMPLING.head_rows], options, known)
        records = self.before_next_table([r for r in records if r.line >= self.first_line])
        records = self.without_footer(records)
        self._lines = [record.line for record in records]
        self.record_lines(position=0, line=0, starts=np.array(self._lines))
        self._fill_merged(merged)
        self._flag_uncalculated(uncalculated, max((r.line for r in records), default=0))

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = {name: at for at, name in enumerate(self.names)}
        yield pa.table({name: self._column(positions[name]) for name in names})

    def _column(self, at: int) -> pa.Array:
        cells = [self._rows[line - 1][at] for line in self._lines]
        if any(type(cell) is timedelta for cell in cells):
            cells = list(map(_seconds, cells))
            self.note("Durations as seconds.")
        # True numbers stay numbers, so that no decimal mark has to be guessed for them.
        if all(cell == "" or type(cell) is float for cell in cells):
            return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
        text = pa.array([_text(cell) or None for cell in cells], pa.string())
        has_dates = any(isinstance(cell, date) for cell in cells)
        return self._with_swap_undone(self.names[at], text) if has_dates else text

    def _with_swap_undone(self, name: str, text: pa.Array) -> Any:
        """The column's strings, with day and month restored if they were clearly swapped.

        Otherwise they are returned unchanged. If a swap is suspected but not confirmed, the column
        is also marked as unusable.
        """
        swapped = find_swapped_dates(name, DistinctStrings.of(text))
        if swapped and swapped.is_confirmed:
            outcome = "They are swapped back, which brings successive rows closer in time."
            self.warn(f"{swapped.finding} {outcome}", [name])
            return with_day_and_month_swapped(text)
        if swapped:
            self.unusable_reasons[name] = swapped.refusal
        return text

    def _sheet_name(self, book: CalamineWorkbook, wanted: str | None, usual: str | None) -> str:
        """The name of the sheet to read: `wanted` if given, and otherwise one that has cells.

        An earlier table's sheet `usual` is preferred, and then the first visible one.
        """
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if not (names := [sheet.name for sheet in sheets]):
            raise InputError(f"'{self.name}' has no worksheet. Check how it was exported.")
        if wanted is None:
            hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}
            loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            filled = [sheet.name for sheet in loaded if sheet.height] or names[:1]
            chosen, *others = sorted(filled, key=lambda name: (name != usual, name in hidden))
            if others:
                step = "Pass --sheet to read another."
                self.warn(f"Read the sheet '{chosen}', not {listed(others)}. {step}")
        elif (position := find_label(wanted, names)) is not None:
            chosen = names[position]
        else:
            hint = did_you_mean(wanted, names)
            raise NotFoundError(f"'{self.name}' has no sheet '{wanted}'. {hint}")
        self.note(f"The sheet '{chosen}' of a workbook.")
        return chosen

    def _fill_merged(self, merged: Sequence[_CellRange]) -> None:
        """Copy each merged cell's value into all the cells that it spans, except in headings."""
        columns = len(self.names) - len(self.unnamed)
        for (top, left), (bottom, right) in merged:
            is_heading = right - left + 1 >= columns > 1
            if top + 1 < self.first_line or is_heading:
                continue
            self.note("Merged cells give their value to every cell that they span.")
            for row in self._rows[top : bottom + 1]:
                spanned = row[left : right + 1]
                row[left : right + 1] = self._rows[top][left : left + 1] * len(spanned)

    def _flag_uncalculated(self, cells: list[tuple[int, int]], last_line: int) -> None:
        """Mark as unusable the columns that have uncalculated formulas among their data."""
        columns = {at for line, at in cells if self.first_line <= line <= last_line}
        if names := [name for at, name in enumerate(self.names) if at in columns]:
            fault = "formulas whose values the file does not store"
            step = "Open the workbook in a spreadsheet and save it"
            self.warn(f"Found {fault} in {listed(names)}. {step}.", names)
            self.unusable_reasons = {
                name: f"'{name}' has {fault}. {step}, or --drop it." for name in names
            }


@contextmanager
def _reading_workbook(name: str) -> Iterator[None]:
    """A context that turns calamine's errors, and the panics of its Rust code, into InputError."""
    try:
        yield
    except BaseException as error:
        # The class of a panic cannot be imported, and is no subclass of Exception.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        is_time = "TimeDelta" in str(error)
        cause = "a cell has the format of a date, and a number too large for one"
        raise InputError(
            f"Cannot read '{name}' as a workbook ({cause if is_time else error}). Save the sheet "
            "as CSV."
        ) from None


def _sheet_and_merged_ranges(
    book: CalamineWorkbook, name: str
) -> tuple[CalamineSheet, list[_CellRange]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _text(cell: Any) -> str:
    return (as_text(cell) or "").strip()


def _seconds(cell: Any) -> Any:
    """A duration or a time of day in seconds. Any other cell is returned as it is.

    The two are treated alike, since Excel formats a duration of under a day as a time.
    """
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
