"""Rows of a text file or worksheet before its header is known, and a profile of its data rows.

Here and in the modules that find the header and footer, a "value" is a cell that looks like a
number or a date.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.dates import may_be_date
from kxray.io.cells.marks import FLAG
from kxray.io.cells.periods import is_period
from kxray.io.cells.unread_dates import is_like_a_date
from kxray.io.personal.record import current_record

_VALUE = re.compile(
    rf"'?[-+−($€£¥ ]*[.,]?\d[\d.,:/'\sT-]*([eE][-+]?\d+)?[%$€£)Z ]*(?:{FLAG})?|[$€£¥] *-"
    r"|[-+$€£¥]*\d+[.,]\d+[KMB]"
)
_RULED_LINE = re.compile(r"[-_=─━—~+]{5,}")
_STARTS_WITH_YEAR = re.compile(r"(1[7-9]|20)\d\d(\.\d+|(\d\d){1,5})?")


@dataclass(frozen=True)
class LayoutSampling:
    """How much of a file is examined to find its table. All are judgements."""

    head_rows: int = 500  # the table must begin within this many rows, not counting comments
    head_rows_with_comments: int = 3_000
    rows: int = 60  # data rows that are profiled
    columns: int = 200  # the leftmost columns that are profiled
    cells_per_column: int = 8  # cells sampled to decide whether a column holds numbers or dates
    min_full_width_rows: int = 8  # with fewer, shorter rows are profiled too
    # This many consecutive lines of equal width are taken as a table, and not as notes with commas.
    min_run_with_values: int = 3
    min_run_of_words: int = 10


LAYOUT_SAMPLING = LayoutSampling()


class Record(NamedTuple):
    """A row of trimmed cells, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return list(filter(None, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    @property
    def is_ruled_line(self) -> bool:
        return all(map(_RULED_LINE.fullmatch, self.filled))

    @property
    def has_value(self) -> bool:
        """Whether any cell looks like a number or a date."""
        return any(map(is_value, self.cells))

    def is_separated_from(self, previous: "Record") -> bool:
        """Whether an empty line lies between the previous row and this one."""
        return self.line > previous.line + 1 + sum(cell.count("\n") for cell in previous.cells)

    def quoted(self) -> str:
        """The start of the row in quotes, for a message."""
        text = ", ".join(self.filled[:8])
        text = f"{text[:40]}..." if len(text) > 43 else text
        current_record().note_line(text, self.filled)
        return f"'{text}'"


class BodyProfile:
    """A sample of a table's data rows, with which other rows are compared to tell data from notes.

    The sample prefers rows that have the table's full width and hold a number or a date, so that
    any notes among `records` have little effect.
    """

    def __init__(self, records: Sequence[Record], width: int) -> None:
        min_filled = min(width, 2)
        rows = [r for r in records if len(r.filled) >= min_filled and len(r.cells) <= width]
        full_width = [row for row in rows if len(row.cells) == width]
        rows = full_width if len(full_width) >= LAYOUT_SAMPLING.min_full_width_rows else rows
        with_values = [row for row in rows if row.has_value]
        rows = with_values if 4 * len(with_values) >= len(rows) else rows
        self.rows = rows[:: len(rows) // LAYOUT_SAMPLING.rows or 1]
        self.width, profiled = width, min(width, LAYOUT_SAMPLING.columns)
        padded = ((row.cells + [""] * width)[:profiled] for row in self.rows)
        columns = list(zip(*padded, strict=True)) or [()] * profiled
        # Each of these has one entry for each profiled column.
        self.is_always_filled = [all(column) for column in columns]
        self.cells = [[c for c in column if c not in MISSING_MARKERS] for column in columns]
        self.is_value_column = [_are_mostly_values(cells) for cells in self.cells]

    @cached_property
    def starts_with_times(self) -> bool:
        """Whether at least 80% of the first column is dates or periods."""
        cells = self.cells[0]
        return len(cells) > 1 and 5 * sum(map(is_time, cells)) >= 4 * len(cells)

    def cells_in_value_columns(self, record: Record) -> list[str]:
        """The row's cells in the columns that hold numbers or dates, except missing ones."""
        pairs = zip(record.cells, self.is_value_column, strict=False)
        return [cell for cell, has_values in pairs if has_values and cell not in MISSING_MARKERS]

    def label_matches(self, record: Record) -> list[bool]:
        """For each categorical column that the row fills, whether its label occurs in the data."""
        columns = zip(record.cells, self.cells, self.is_value_column, strict=False)
        return [
            cell in cells
            for cell, cells, has_values in columns
            if cell and cells and not has_values and 4 * len(set(cells)) <= len(cells)
        ]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def is_time(cell: str) -> bool:
    """Whether a cell looks like a time: a date, 2020, 2020.5, 202001, 2020 Q1 or Juni 2020."""
    if _STARTS_WITH_YEAR.fullmatch(cell) or may_be_date(cell):
        return True
    # Without a year, "Market 12" would pass for a day in March. Longer text may be a title.
    may_be_unread_date = re.search(r"\d{4}|FY", cell) and len(cell.split()) <= 3
    return is_like_a_date(cell) if may_be_unread_date else is_period(cell)


def are_counter_or_years(cells: Sequence[str]) -> bool:
    """Whether the cells are consecutive integers or ordered years, as column names may be."""
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    steps = {float(later) - float(earlier) for earlier, later in pairwise(cells)}
    are_years = all(1800 <= float(cell) <= 2200 for cell in cells)
    return steps == {1} or (are_years and (min(steps) > 0 or steps == {-1}))


def names_years(record: Record) -> bool:
    """Whether the row has years as the names of its columns, as in "Region, 2020, 2021"."""
    first, *others = record.cells
    years = list(filter(None, others))
    return not is_value(first) and are_counter_or_years(years) and all(map(is_time, years))


def table_width(records: Sequence[Record]) -> int:
    """The number of columns of the table among these rows, which may include titles and notes.

    It is the commonest number of cells in a row, unless a run of rows of another width looks more
    like a table by `table_score`.
    """
    uncommented = [record for record in records if not record.is_comment] or records
    counts = Counter(len(record.cells) for record in uncommented)
    commonest = max(counts, key=lambda width: (counts[width], width))
    typical = [record for record in uncommented if len(record.cells) == commonest]
    is_one_column = commonest == 1 and 2 * sum(r.has_value for r in typical) > len(typical)
    if len(counts) == 1 or is_one_column:
        return commonest
    runs = (list(run) for _, run in groupby(uncommented, lambda record: len(record.cells)))
    tables = [run for run in runs if len(run[0].cells) not in (1, commonest) and _is_table(run)]
    # Lines of one cell score 0, so any table beats them.
    return len(max([typical, *tables], key=table_score)[0].cells)


def table_score(records: Sequence[Record]) -> int:
    """A score that is higher the more these rows look like a table rather than notes.

    It is the sum over rows of (filled cells - 1)². A row with a number or date counts 4 times.
    """
    return sum((len(record.filled) - 1) ** 2 * (1 + 3 * record.has_value) for record in records)


def skipped_rows_message(records: Sequence[Record], unit: str, where: str) -> str:
    """A warning that names skipped rows. `unit` is "line" or "row"."""
    first, last = records[0], records[-1]
    if first is last:
        return f"Skipped {unit} {first.line} {where}: {first.quoted()}."
    return f"Skipped {unit}s {first.line} to {last.line} {where}, from {first.quoted()}."


def _are_mostly_values(cells: Sequence[str]) -> bool:
    sample = cells[:: -(len(cells) // LAYOUT_SAMPLING.cells_per_column or 1)]
    return 2 * sum(map(is_value, sample)) > len(sample)


def _is_table(run: Sequence[Record]) -> bool:
    """Whether a run of consecutive rows of one width is long enough to be a table."""
    return (
        len(run) >= LAYOUT_SAMPLING.min_run_of_words
        or sum(row.has_value for row in run) >= LAYOUT_SAMPLING.min_run_with_values
    )
