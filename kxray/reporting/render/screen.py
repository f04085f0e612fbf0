"""Chooses the part of a report that a terminal shows without --details."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kxray.reporting.document import Block, Document, Paragraph, RankDiagram, ReportTable
from kxray.reporting.wording import counted

SCREEN_LINES = 48
_FEWEST_ROWS_SHOWN = 6  # of the first table, however many lines the sentences and warnings take
_CLOSING_LINES = 2  # for the sentence that points to --details

Height = Callable[[Block], int]


def one_screen(document: Document, height: Height, lines: int) -> list[Block]:
    """The blocks that fit in this many lines, and a last sentence that says what is left out.

    Sentences and warnings are always shown. Tables are shown in order until one does not fit, and
    that one is cut short if enough of its rows do fit.
    """
    wanted = document.blocks if document.brief is None else document.brief
    room = lines - sum(height(block) for block in wanted if not _is_table(block))
    if document.brief is None and sum(map(height, filter(_is_table, wanted))) <= room:
        return list(wanted)
    room -= _CLOSING_LINES
    shown: list[Block] = []
    is_full = False
    for block in wanted:
        if not _is_table(block):
            shown.append(block)
        elif not is_full and height(block) <= room:
            shown.append(block)
            room -= height(block)
        elif not is_full:
            is_first, is_full = not any(map(_is_table, shown)), True
            shown += _first_rows(block, height, room, is_first)
    return [*shown, *_pointer_to_details(document.blocks, shown)]


def _is_table(block: Block) -> bool:
    return isinstance(block, ReportTable | RankDiagram)


def _first_rows(table: Block, height: Height, room: int, is_needed: bool) -> list[Block]:
    """A list of the table cut to fit in `room` lines, or an empty list if too few rows fit.

    With `is_needed`, the table is kept even if it overflows, with up to `_FEWEST_ROWS_SHOWN` rows.
    """
    if not isinstance(table, ReportTable) or len(table.rows) <= _FEWEST_ROWS_SHOWN:
        return [table] * is_needed
    most = max(min(room, len(table.rows) - 1), _FEWEST_ROWS_SHOWN)
    for count in range(most, _FEWEST_ROWS_SHOWN - 1, -1):
        note = f"And {counted(len(table.rows) - count, 'more row')}. {table.note}"
        shorter = replace(table, rows=table.rows[:count], note=note.strip())
        if height(shorter) <= room or (count == _FEWEST_ROWS_SHOWN and is_needed):
            return [shorter]
    return []


def _pointer_to_details(every: Sequence[Block], shown: Sequence[Block]) -> list[Block]:
    if all(table in shown for table in filter(_is_table, every)):
        return []
    return [Paragraph("--details shows every table in full.", "faint")]
