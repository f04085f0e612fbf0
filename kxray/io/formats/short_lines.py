"""Tells lines that omit their trailing blank cells from lines that are damaged."""

from collections.abc import Sequence
from itertools import groupby

from kxray.io.formats.records import BodyProfile, Record, is_value

_SHORT_LINES_EXAMINED = 200  # a judgement, to bound the time


def omit_trailing_blanks(
    short: Sequence[Record], records: Sequence[Record], body: BodyProfile
) -> bool:
    """Whether the `short` rows among `records` only lack blank cells at their ends.

    Some programs never write such cells. That is assumed if at least five rows, and over 10% of
    all, are short. It is also assumed if two or more are short, their numbers and dates are in the
    right columns, and no row of `records` ends in an empty cell. Lines that seem to be parts of one
    broken row make it False.
    """
    is_common = len(short) > 4 and 10 * len(short) > len(records)
    short = short[:_SHORT_LINES_EXAMINED]
    if not is_common and sum(len(row.cells) > 1 for row in short) < 2:
        return False
    value_cells = [body.cells_in_value_columns(row) for row in short]
    are_in_place = all(is_value(cell) for cells in value_cells for cell in cells)
    if _are_split_rows(short, body.width) and not (are_in_place and all(value_cells)):
        return False
    return is_common or (are_in_place and all(row.cells[-1] for row in records))


def _are_split_rows(short: Sequence[Record], width: int) -> bool:
    """Whether most runs of short lines add up to one row, split by an unquoted line break."""
    runs = groupby(enumerate(short), lambda numbered: numbered[1].line - numbered[0])
    add_up = [sum(len(row.cells) - 1 for _, row in run) == width - 1 for _, run in runs]
    return 2 * sum(add_up) > len(add_up)
