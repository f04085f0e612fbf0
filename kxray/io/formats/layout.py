"""Finds the table among the lines around it: titles and units above, notes and totals below."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from kxray.core import InputError, Options
from kxray.io.cells.blanks import MARKERS

# Both are judgements. The head must be long enough for rows of data to outnumber any titles, and
# the foot short enough that a run of sparse rows cannot be dropped wholesale as notes.
HEAD_ROWS = 60  # comments aside
FOOT_ROWS = 30

_VALUE = re.compile(r"[-+−($€£¥ ]*[.,]?\d[\d.,:/'\sT-]*([eE][-+]?\d+)?[%$€£)Z ]*")
_DATE = re.compile(r"\d+[-/]\d")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_NOTE = re.compile(
    r"(sources?|notes?|quelle)\s*:|(copyright|generated|exported|data from) |©|\(\d+ rows?\b",
    re.IGNORECASE,
)


class Record(NamedTuple):
    """A row of trimmed cells, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def quoted(self) -> str:
        text = ", ".join(self.filled[:8])
        return f"'{text[:40]}...'" if len(text) > 43 else f"'{text}'"


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" where the header has none
    header_line: int | None
    first_line: int  # of the data
    skipped: list[Record]


def find_layout(head: Sequence[Record], options: Options, unit: str) -> Layout:
    """Choose the header among the first rows, none of them empty. `unit` is "line" or "row"."""
    width = usual_width(head)
    start = 0 if options.skip_rows is not None else _past_titles(head, width, options.no_header)
    if options.no_header:
        names = [f"column_{number + 1}" for number in range(width)]
        return Layout(names, None, head[start].line, list(head[:start]))
    header = last = start
    if not options.header:
        header, last = _header_rows(head, start, options, unit)
    if last + 2 < len(head) and _is_rule(head[last + 1]):
        last += 1
    below = head[last + 1 :]
    return Layout(
        names=_names(head[header], below, width, unit),
        header_line=head[header].line,
        first_line=below[0].line if below else head[last].line + 1,
        skipped=[record for at, record in enumerate(head[: last + 1]) if at != header],
    )


def usual_width(records: Sequence[Record]) -> int:
    """The commonest number of cells; of two as common, the larger."""
    plain = [record for record in records if not record.is_comment] or records
    counts = Counter(len(record.cells) for record in plain)
    return max(counts, key=lambda width: (counts[width], width))


def footer_length(records: Sequence[Record], width: int) -> int:
    """How many of a table's last rows are notes or totals."""
    for length in range(min(FOOT_ROWS, len(records) - 1)):
        above = records[-length - 1 - FOOT_ROWS : -length - 1]
        record = records[-length - 1]
        if not (_is_total(record, above) or _is_note(record, above, width)):
            return length
    return max(min(FOOT_ROWS, len(records) - 1), 0)


def skipped_wording(records: Sequence[Record], unit: str, where: str) -> str:
    first, last = records[0], records[-1]
    if first is last:
        return f"Skipped {unit} {first.line} {where}: {first.quoted()}."
    return f"Skipped {unit}s {first.line} to {last.line} {where}, from {first.quoted()}."


def _is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def _is_rule(record: Record) -> bool:
    """Whether a row is only dashes, as under the header of a query's output."""
    return len(record.filled) > 1 and not "".join(record.filled).strip("-–—=:+ ")


def _past_titles(head: Sequence[Record], width: int, no_header: bool) -> int:
    fullest = max(len(record.filled) for record in head if len(record.cells) == width)
    for at, record in enumerate(head):
        filled = len(record.filled)
        is_title = filled == 1 < fullest and record.cells[0] and not _is_value(record.cells[0])
        is_sparse = filled * 2 < fullest and not no_header
        is_misfit = filled > width or len(record.cells) < width - 1
        # "#" alone, above a full row of names, is the name of a column of row numbers.
        is_comment = record.is_comment and not (record.cells[0] == "#" and filled == width > 1)
        if not (is_comment or is_title or is_sparse or is_misfit):
            return at
    return 0


def _header_rows(
    head: Sequence[Record], start: int, options: Options, unit: str
) -> tuple[int, int]:
    """The position of the header, and of the last row before the data."""
    columns = _Columns(head[start + 1 :], len(head[start].cells))
    if columns.resemble(head[start]):
        # What passed for a title may be a header that is sparse or starts with "#".
        above = head[start - 1]
        is_header = start and len(above.cells) == len(head[start].cells) and above.filled[1:]
        if not is_header:
            raise _no_header(head[start], unit)
        return start - 1, start - 1
    last = start
    while last + 2 < len(head) and columns.are_named_by(head[last + 1], head[last]):
        last += 1
    if options.skip_rows is not None:
        return start, last
    return max(range(start, last + 1), key=lambda at: _header_merit(head, at, last)), last


def _header_merit(head: Sequence[Record], at: int, last: int) -> tuple[int, bool, bool]:
    record = head[at]
    stands_apart = at < last and head[at + 1].line > record.line + 1
    return len(set(record.filled)), not any(map(_is_value, record.filled)), not stands_apart


class _Columns:
    """What the cells under a candidate header look like."""

    def __init__(self, records: Sequence[Record], width: int) -> None:
        rows = [record.cells for record in records if len(record.cells) == width]
        self.cells = [
            [cell for cell in column if cell not in MARKERS] for column in zip(*rows, strict=True)
        ]
        self.hold_values = [
            2 * sum(map(_is_value, cells[-8:])) > len(cells[-8:]) for cells in self.cells
        ]

    def resemble(self, record: Record) -> bool:
        """Whether a row looks like one more row of data."""
        above_values = self._above_values(record)
        if not all(map(_is_value, above_values)) or _is_series(above_values):
            return False
        if self._has_date_above_numbers(record):
            return False
        recurring = [
            cell in cells
            for cell, cells, values in zip(record.cells, self.cells, self.hold_values, strict=False)
            if cell and cells and not values and 4 * len(set(cells)) <= len(cells)
        ]
        if recurring and 2 * sum(recurring) >= len(recurring):
            return True
        # Beside a word that does not recur, one year or some rising numbers can be names.
        return bool(above_values) and not (recurring and _could_be_names(above_values))

    def are_named_by(self, record: Record, previous: Record) -> bool:
        """Whether a row has only words above the columns of numbers, as names and units do."""
        words = self._above_values(record)
        is_set_off = record.line > previous.line + 1 or any(map(_is_value, previous.filled))
        return len(words) >= (1 if is_set_off else 2) and not any(map(_is_value, words))

    def _has_date_above_numbers(self, record: Record) -> bool:
        columns = zip(record.cells, self.cells, self.hold_values, strict=False)
        return any(
            values and _DATE.match(cell) and not any(map(_DATE.match, cells))
            for cell, cells, values in columns
        )

    def _above_values(self, record: Record) -> list[str]:
        pairs = zip(record.cells, self.hold_values, strict=False)
        return [cell for cell, values in pairs if values and cell not in MARKERS]


def _is_series(cells: Sequence[str]) -> bool:
    """Whether numbers are the kind that name columns: 0, 1, 2 or 1990, 2000."""
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    steps = {float(later) - float(earlier) for earlier, later in pairwise(cells)}
    return steps == {1} or (min(steps) > 0 and all(1800 <= float(c) <= 2200 for c in cells))


def _could_be_names(cells: Sequence[str]) -> bool:
    if len(cells) == 1:
        return re.fullmatch(r"(19|20)\d\d", cells[0]) is not None
    numbers = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def _no_header(record: Record, unit: str) -> InputError:
    return InputError(
        f"The table seems to have no header: {unit} {record.line} looks like data "
        f"({record.quoted()}). Pass --no-header to have the columns named column_1, column_2, "
        "..., or --header if these are the names."
    )


def _names(header: Record, below: Sequence[Record], width: int, unit: str) -> list[str]:
    names = list(header.cells)
    if header.is_comment and len(names[0]) > 2 and not names[0].startswith("# of"):
        names[0] = names[0].lstrip("# ")
    full = [record for record in below if len(record.cells) == width]
    if len(names) != width - 1 or not any(record.cells[-1] for record in full):
        return names
    # R writes row numbers with no cell above them.
    counts = all(record.cells[0] == str(number) for number, record in enumerate(full, 1))
    if counts and len(full) > 2 and not re.search(r"id$|^(row|index|no)", names[0].casefold()):
        return ["", *names]
    raise InputError(
        f"The header on {unit} {header.line} has {len(names)} cells, but {unit} {full[0].line} "
        f"and most others have {width}. Add the missing name, or pass "
        f"--skip-rows {header.line} --no-header."
    )


def _is_total(record: Record, above: Sequence[Record]) -> bool:
    label, *figures = record.filled
    column = record.cells.index(label)
    return (
        _TOTAL.fullmatch(label) is not None
        and any(map(_is_value, figures))
        and not any(other.cells[column : column + 1] == [label] for other in above)
    )


def _is_note(record: Record, above: Sequence[Record], width: int) -> bool:
    first, full_rows = record.cells[0], [other for other in above if len(other.filled) > 1]
    if not full_rows or _is_value(first):
        return False
    if _NOTE.match(first) and not any(_NOTE.match(other.cells[0]) for other in full_rows):
        return True
    is_set_off = record.line > above[-1].line + 1
    is_prose = " " in first and not any(" " in other.cells[0] for other in full_rows)
    if len(record.cells) == width:
        return record.filled == [first] and (is_set_off or is_prose)
    # A short row of data is a file that was cut off, which must not pass for a note.
    is_symbols = bool(first) and not any(map(str.isalnum, first))
    return is_set_off or is_prose or is_symbols or (len(record.cells) == 1 and " " in first)
