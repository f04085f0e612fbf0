"""The notes, footnotes and totals below a table."""

import re
from collections.abc import Sequence

from kxray.io.formats.records import Body, Record, is_value

_ROWS_ABOVE = 30  # a total or a note, in which its first cell must not occur

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_NOTE = re.compile(
    r"(sources?|(foot ?)?notes?|quelle)\s*:|(copyright|generated|exported|data from) "
    r"|©|\(\d+ rows?\b",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(?i)(sources?|(foot ?)?notes?|key|legend|.*:|\W{3,})$")
_SENTENCE = re.compile(r"(\S+ ){3,}\S+\.$")
_MARK = r"[*†‡¹²³⁴-⁹]+|\(\w\w?\)|\[[\w ]{1,8}\]|\w\w?[)/]"
_FOOTNOTE = re.compile(
    rf"(?:{_MARK})\s*[^\W\d]{{2}}|(?:\d\d?\.?|[a-z]\.?|\.\.\.?|[:-]) \W*[^\W\d]{{2}}"
)


def footer_length(records: Sequence[Record], body: Body) -> int:
    """How many of the last rows are notes or totals, however many those are.

    They begin with a row that is clearly one, and none of them looks like data.
    """
    opening = len(records)
    for at in range(len(records) - 1, 0, -1):
        record, above = records[at], records[max(at - _ROWS_ABOVE, 0) : at]
        if _is_total(record, above) or _is_note(record, above, body):
            opening = at
        elif _is_data(record, body):
            break
    return len(records) - opening


def ends_with_data(last: Sequence[Record], body: Body) -> bool:
    """Whether these few rows show that there is no footer."""
    return bool(last) and _is_data(last[-1], body) and not footer_length(last, body)


def opens_like_note(record: Record) -> bool:
    return any(pattern.match(record.cells[0]) for pattern in (_NOTE, _FOOTNOTE))


def _is_total(record: Record, above: Sequence[Record]) -> bool:
    label, *figures = record.filled
    column = record.cells.index(label)
    return (
        _TOTAL.fullmatch(label) is not None
        and any(map(is_value, figures))
        and not any(other.cells[column : column + 1] == [label] for other in above)
    )


def _is_data(record: Record, body: Body) -> bool:
    width, figures = body.width, body.above_values(record)
    if width == 1 or not body.rows:
        return True
    if figures:
        is_whole = len(record.cells) == width or not _has_prose(record, body)
        return is_whole and 2 * sum(map(is_value, figures)) > len(figures)
    is_full = 2 * len(record.filled) > width or any(body.recurrences(record))
    return len(record.cells) == width and is_full


def _is_note(record: Record, above: Sequence[Record], body: Body) -> bool:
    width, (first, *rest) = body.width, record.filled
    if width == 1 or not body.rows or (column := record.cells.index(first)) >= len(body.cells):
        return False
    if is_value(first) and len(rest) != 1:
        return False
    usual, has_prose = body.cells[column], _has_prose(record, body)

    def is_unusual(pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(first)) and not any(map(pattern.match, usual))

    if is_unusual(_NOTE):
        return True
    recurs = first in usual or any(first in row.cells and _is_data(row, body) for row in above)
    if recurs and not body.hold_values[column]:
        return False
    is_set_off = record.is_set_off_from(above[-1])
    # A footnote's mark may have a cell of its own.
    if len(rest) == 1 and len(first) <= 8 and _FOOTNOTE.match(f"{first} {rest[0]}"):
        is_misplaced = is_set_off and rest[0] in body.above_values(record)
        if is_misplaced or (has_prose and (width > 2 or is_set_off)):
            return True
    if is_value(first):
        return False
    if not rest:
        is_line = len(record.cells) == 1 and " " in first
        is_worded = any(map(is_unusual, (_FOOTNOTE, _HEADING, _SENTENCE)))
        # Sorting may put last the rows that have only a name, and some names are long.
        lower_case = [word.islower() for word in first.split() if word[0].isalpha()]
        is_sentence = len(lower_case) > 2 and 2 * sum(lower_case) >= len(lower_case)
        is_prose = has_prose and (is_sentence or body.hold_values[column])
        return is_set_off or is_line or is_worded or is_prose
    # A short row of data is a file that was cut off, which must not pass for a note.
    return len(record.cells) != width and not _is_data(record, body) and (is_set_off or has_prose)


def _has_prose(record: Record, body: Body) -> bool:
    """Whether some cell has far more words than any other in its column."""
    return any(
        " " in cell
        and len(cell.split()) > 1.5 * max((len(other.split()) for other in usual), default=3)
        and not is_value(cell)
        for cell, usual in zip(record.cells, body.cells, strict=False)
    )
