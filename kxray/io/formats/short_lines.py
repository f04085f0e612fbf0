"""Tells lines whose last, blank cells were left off from lines that are damaged."""

from collections.abc import Sequence
from itertools import groupby

from kxray.io.formats.records import Body, Record, is_value

_LINES_JUDGED = 200


def leave_off_blanks(short: Sequence[Record], records: Sequence[Record], body: Body) -> bool:
    """Some programs do so on every line that they can. One short line shows no such habit."""
    is_common = len(short) > 4 and 10 * len(short) > len(records)
    short = short[:_LINES_JUDGED]
    if not is_common and sum(len(row.cells) > 1 for row in short) < 2:
        return False
    figures = [body.above_values(row) for row in short]
    are_in_place = all(is_value(cell) for cells in figures for cell in cells)
    if _make_whole_rows(short, body.width) and not (are_in_place and all(figures)):
        return False
    return is_common or (are_in_place and all(row.cells[-1] for row in records))


def _make_whole_rows(short: Sequence[Record], width: int) -> bool:
    """As the pieces do that a line break leaves in a cell without quotes."""
    runs = groupby(enumerate(short), lambda placed: placed[1].line - placed[0])
    whole = [sum(len(row.cells) - 1 for _, row in run) == width - 1 for _, run in runs]
    return 2 * sum(whole) > len(whole)
