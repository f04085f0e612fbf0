"""Rows of cells before the header is known, and what the rows of the table look like."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from kxray.io.cells.blanks import MARKERS
from kxray.io.cells.marks import FLAG

HEAD_ROWS = 500  # comments aside. The table must begin among these
ROWS_JUDGED = 60

_VALUE = re.compile(
    rf"[-+−($€£¥ ]*[.,]?\d[\d.,:/'\sT-]*([eE][-+]?\d+)?[%$€£)Z ]*(?:{FLAG})?|[$€£¥] *-"
)
_COLUMNS_JUDGED = 200  # the first ones
_CELLS_JUDGED = 8  # of a column, spread over its rows
# Judgements: so many lines in a row, cut alike, are no accident of the commas in some notes.
_RUN_OF_FIGURES, _RUN_OF_WORDS = 3, 10


class Record(NamedTuple):
    """A row of trimmed cells, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def has_value(self) -> bool:
        return any(map(is_value, self.cells))

    def is_set_off_from(self, previous: "Record") -> bool:
        """Whether an empty line lies between them."""
        return self.line > previous.line + 1 + sum(cell.count("\n") for cell in previous.cells)

    def quoted(self) -> str:
        text = ", ".join(self.filled[:8])
        return f"'{text[:40]}...'" if len(text) > 43 else f"'{text}'"


class Body:
    """What the cells under a header look like. Notes among the records have little say."""

    def __init__(self, records: Sequence[Record], width: int) -> None:
        least = min(width, 2)
        rows = [
            r for r in records if least <= len(r.cells) - r.cells.count("") <= len(r.cells) <= width
        ]
        whole = [row for row in rows if len(row.cells) == width]
        rows = whole if len(whole) >= 8 else rows
        valued = [row for row in rows if row.has_value]
        rows = valued if 4 * len(valued) >= len(rows) else rows
        self.rows = rows[:: len(rows) // ROWS_JUDGED or 1]
        padded = ((row.cells + [""] * width)[: min(width, _COLUMNS_JUDGED)] for row in self.rows)
        columns = list(zip(*padded, strict=True)) or [()] * min(width, _COLUMNS_JUDGED)
        self.width, self.are_full = width, [all(column) for column in columns]
        self.cells = [[cell for cell in column if cell not in MARKERS] for column in columns]
        self.hold_values = [_are_mostly_values(cells) for cells in self.cells]

    def above_values(self, record: Record) -> list[str]:
        """A row's cells in the columns of numbers and dates."""
        pairs = zip(record.cells, self.hold_values, strict=False)
        return [cell for cell, values in pairs if values and cell not in MARKERS]

    def recurrences(self, record: Record) -> list[bool]:
        """For each column of a few labels, whether the row's cell is one of them."""
        return [
            cell in cells
            for cell, cells, values in zip(record.cells, self.cells, self.hold_values, strict=False)
            if cell and cells and not values and 4 * len(set(cells)) <= len(cells)
        ]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def usual_width(records: Sequence[Record]) -> int:
    """The number of cells in the table's rows, which the notes around it may outnumber."""
    plain = [record for record in records if not record.is_comment] or records
    counts = Counter(len(record.cells) for record in plain)
    commonest = max(counts, key=lambda width: (counts[width], width))
    usual = [record for record in plain if len(record.cells) == commonest]
    if len(counts) == 1 or (commonest == 1 and 2 * sum(r.has_value for r in usual) > len(usual)):
        return commonest
    runs = (list(run) for _, run in groupby(plain, lambda record: len(record.cells)))
    tables = [run for run in runs if len(run[0].cells) not in (1, commonest) and _is_table(run)]
    # Lines of one cell weigh nothing, so any table beats them.
    return len(max([usual, *tables], key=substance)[0].cells)


def substance(records: Sequence[Record]) -> int:
    """How much table these rows hold. Width counts for more than length, figures than words."""
    return sum((len(record.filled) - 1) ** 2 * (1 + 3 * record.has_value) for record in records)


def skipped_wording(records: Sequence[Record], unit: str, where: str) -> str:
    first, last = records[0], records[-1]
    if first is last:
        return f"Skipped {unit} {first.line} {where}: {first.quoted()}."
    return f"Skipped {unit}s {first.line} to {last.line} {where}, from {first.quoted()}."


def _are_mostly_values(cells: Sequence[str]) -> bool:
    some = cells[:: -(len(cells) // _CELLS_JUDGED or 1)]
    return 2 * sum(map(is_value, some)) > len(some)


def _is_table(run: Sequence[Record]) -> bool:
    return len(run) >= _RUN_OF_WORDS or sum(row.has_value for row in run) >= _RUN_OF_FIGURES
