"""Finds the header among the lines above the data: titles, notes, more rows of names, units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kxray.core import InputError, Options
from kxray.io.formats.header import fullest_names, joined_names, naming_rows, own_names
from kxray.io.formats.records import Body, Record, is_value, usual_width
from kxray.io.precedent import Precedent

_DATE = re.compile(r"\d+[-/]\d")
_YEAR = re.compile(r"(19|20)\d\d")
# What survey tools and loggers write under the names.
_UNDER_NAMES = re.compile(r"(Open-Ended )?Response|\[.{1,12}\]|\(\D{1,12}\)")
_QUALTRICS = '{"ImportId"'  # its third row, under the questions
_MOST_ROWS = 8  # under the names
_ROWS_TO_COMPARE = 8  # with fewer, any row may be unlike the others


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" where the header has none
    header: list[Record]  # the rows that gave the names
    first_line: int  # of the data
    skipped: list[Record]
    stack: Sequence[Record] = ()  # the header with the rows of units and the like under it


def find_layout(
    head: Sequence[Record], options: Options, unit: str, precedent: Precedent
) -> Layout:
    """Choose the header among the first rows, none of them empty. `unit` is "line" or "row"."""
    width = usual_width(head)
    start = 0 if options.skip_rows is not None else _past_titles(head, width, options.no_header)
    if options.no_header:
        names = [f"column_{number + 1}" for number in range(width)]
        return Layout(names, [], head[start].line, list(head[:start]))
    first = last = start
    if not options.header:
        first, last = _as_before(head, precedent) or _stack(head, start, width, unit)
    stack = head[first : last + 1]
    if last + 2 < len(head) and _is_rule(head[last + 1]):
        last += 1
    below = head[last + 1 :]
    best = stack[0] if options.skip_rows is not None else fullest_names(stack)
    header = naming_rows(stack, best)
    return Layout(
        names=joined_names(header) if header[1:] else own_names(best, below, width, unit),
        header=header,
        first_line=below[0].line if below else head[last].line + 1,
        skipped=[record for record in head[: last + 1] if record not in header],
        stack=stack,
    )


def _as_before(head: Sequence[Record], precedent: Precedent) -> tuple[int, int] | None:
    """A few rows may not show that a header has several, as a longer table did."""
    rows, count = [tuple(record.cells) for record in head], len(precedent.header)
    places = (at for at in range(len(rows)) if tuple(rows[at : at + count]) == precedent.header)
    return next(((at, at + count - 1) for at in places), None) if count else None


def _is_rule(record: Record) -> bool:
    """Whether a row is only dashes, as under the header of a query's output."""
    return len(record.filled) > 1 and not "".join(record.filled).strip("-–—=:+ ")


def _past_titles(head: Sequence[Record], width: int, no_header: bool) -> int:
    fullest = max(len(record.filled) for record in head if len(record.cells) == width)
    # Rows may stop short of the header's last columns, if those are blank.
    valued = [record for record in head if record.has_value]
    is_of_figures = 4 * len(valued) >= len(head) or len(valued) >= _ROWS_TO_COMPARE
    widths = Counter(len(record.cells) for record in (valued if is_of_figures else head))

    def is_aside(record: Record) -> bool:
        filled = len(record.filled)
        is_title = filled == 1 < fullest and record.cells[0] and not is_value(record.cells[0])
        is_sparse = filled * 2 < fullest and not no_header
        is_wide = filled > width and widths[len(record.cells)] <= (
            record.has_value or not is_of_figures
        )
        # "#" alone, above a full row of names, is the name of a column of row numbers.
        is_comment = record.is_comment and not (record.cells[0] == "#" and filled == width > 1)
        return bool(is_comment or is_title or is_sparse or is_wide or len(record.cells) < width - 1)

    rows = [at for at, record in enumerate(head) if not is_aside(record)]
    if not rows or no_header:
        return rows[0] if rows else 0
    start, body = rows[0], Body(head[rows[0] + 1 :], width)
    # A note can have as many commas as a row. It shows by the better names that come later.
    for previous, at in pairwise(rows):
        record, gain = head[at], len(head[at].filled) - len(head[start].filled)
        stands_apart = at > previous + 1 or len(record.cells) != len(head[previous].cells)
        if _has_words_for_values(record, body) and not any(body.recurrences(record)):
            is_better = gain > 0 or (gain == 0 and stands_apart)
            start = at if is_better and at > start + 1 else start
        elif gain > 0 or len(record.filled) == fullest:
            break
    return start


def _stack(head: Sequence[Record], start: int, width: int, unit: str) -> tuple[int, int]:
    """The positions of the first and the last row of names."""
    body = Body(head[start + 1 :], max(width, len(head[start].cells)))
    first = last = start
    while first and _is_level(head[first - 1], head[first]):
        first -= 1
    seams = (at for at in (start, start + 1) if first < at < len(head))
    if _resembles(head[start], body) and not any(_completes(head, at, body) for at in seams):
        # What passed for a title may be a header that is sparse, wide or starts with "#".
        above = head[start - 1]
        if not (start and len(above.cells) >= len(head[start].cells) and above.filled[1:]):
            raise _no_header(head[start], unit)
        return start - 1, start - 1
    while (
        last + 2 < len(head)
        and last - start < _MOST_ROWS
        and (
            _is_more_header(head, last + 1, body) or (last > first and _names_index(head, last + 1))
        )
    ):
        last += 1
    return first, last


def _is_level(upper: Record, lower: Record) -> bool:
    """Whether a sparse row names groups of the columns in the next, and is not a title."""
    is_alike = upper.line + 1 == lower.line and len(upper.cells) == len(lower.cells)
    return (
        is_alike
        and any(upper.cells[1:])
        and not upper.cells[0].endswith(":")
        and not upper.is_comment
    )


def _resembles(record: Record, body: Body) -> bool:
    """Whether a row looks like one more row of data."""
    above_values = body.above_values(record)
    if not all(map(is_value, above_values)) or _is_series(above_values):
        return False
    columns = zip(record.cells, body.cells, body.hold_values, strict=False)
    if any(v and _DATE.match(c) and not any(map(_DATE.match, cells)) for c, cells, v in columns):
        return False
    recurring = body.recurrences(record)
    if recurring and 2 * sum(recurring) >= len(recurring):
        return True
    # Beside a word that does not recur, one year or some rising numbers can be names.
    return bool(above_values) and not (recurring and _could_be_names(above_values))


def _has_words_for_values(record: Record, body: Body) -> bool:
    words = body.above_values(record)
    return bool(words) and not any(map(is_value, words))


def _is_more_header(head: Sequence[Record], at: int, body: Body) -> bool:
    """Whether a row under some names holds more names, questions or units."""
    record, previous, words = head[at], head[at - 1], body.above_values(head[at])
    if _completes(head, at, body):
        return True
    # Words that recur, such as <6 among 6-8, are labels.
    if any(map(is_value, words)) or any(row.cells == record.cells for row in head[at + 1 :]):
        return False
    is_set_off = record.is_set_off_from(previous) or previous.has_value
    if len(words) >= (1 if is_set_off else 2):
        return True
    if any(cell.startswith(_QUALTRICS) for row in head[at : at + 2] for cell in row.cells):
        return True
    later = Body(head[at + 1 :], body.width)
    is_typical = any(
        _UNDER_NAMES.fullmatch(cell) and not any(map(_UNDER_NAMES.fullmatch, others))
        for cell, others in zip(record.cells, later.cells, strict=False)
    )
    if is_typical and (words or all(map(_UNDER_NAMES.fullmatch, record.filled))):
        return True
    if len(later.rows) < _ROWS_TO_COMPARE:
        return False
    recurring = later.recurrences(record)
    strangers = 0 if any(recurring) else len(recurring)  # in the columns of a few labels
    if words:
        return bool(strangers) or (_lacks_usual(record, later) and not recurring)
    # The first rows of a sorted table may be strangers too, so it takes three signs.
    is_worded = is_typical or any(cell.endswith("?") for cell in record.cells)
    return (is_worded or not any(later.hold_values)) and strangers + is_worded >= 3


def _completes(head: Sequence[Record], at: int, body: Body) -> bool:
    """Whether a row names the columns that a name above it spans."""
    upper, lower = head[at - 1], head[at]
    if all(map(_UNDER_NAMES.fullmatch, upper.filled)):
        return False
    if not all(_YEAR.fullmatch(c) or not is_value(c) for c in lower.filled):
        return False
    pairs = enumerate(zip(upper.cells, lower.cells, strict=False))
    is_spanned = any(
        cell and at and (not name or name == upper.cells[at - 1]) and any(upper.cells[:at])
        for at, (name, cell) in pairs
    )
    return is_spanned and (
        _has_words_for_values(lower, body) or _lacks_usual(lower, Body(head[at + 1 :], body.width))
    )


def _lacks_usual(record: Record, body: Body) -> bool:
    """Whether a row is blank in a column that is always filled."""
    blanks = (full and not cell for cell, full in zip(record.cells, body.are_full, strict=False))
    return len(body.rows) >= 3 and any(blanks)


def _names_index(head: Sequence[Record], at: int) -> bool:
    """Under several rows of names, pandas gives those of the index a row of their own."""
    cells, count = head[at].cells, len(head[at].filled)
    return not any(cells[count:]) and not any(head[at - 1].cells[:count]) and not head[at].has_value


def _is_series(cells: Sequence[str]) -> bool:
    """Whether numbers are the kind that name columns: 0, 1, 2 or 1990, 2000, or 2020, 2019."""
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    steps = {float(later) - float(earlier) for earlier, later in pairwise(cells)}
    are_years = all(1800 <= float(cell) <= 2200 for cell in cells)
    return steps == {1} or (are_years and (min(steps) > 0 or steps == {-1}))


def _could_be_names(cells: Sequence[str]) -> bool:
    if len(cells) == 1:
        return _YEAR.fullmatch(cells[0]) is not None
    numbers = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def _no_header(record: Record, unit: str) -> InputError:
    return InputError(
        f"The table seems to have no header: {unit} {record.line} looks like data "
        f"({record.quoted()}). Pass --no-header to have the columns named column_1, column_2, "
        "..., or --header if these are the names."
    )
