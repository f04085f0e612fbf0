"""Finds the notes, footnotes and totals below a table."""

import re
from collections.abc import Sequence

from kxray.io.formats.metadata_rows import is_metadata_row
from kxray.io.formats.records import BodyProfile, Record, is_value

# How many rows above a suspected total or note are searched for its first cell. A cell that recurs
# there suggests an ordinary data row. A judgement.
_ROWS_ABOVE = 30

_TOTAL = re.compile(r"(grand |sub)?totals?(:.*)?|sum(me)?:?|gesamt:?", re.IGNORECASE)
_NOTE = re.compile(
    r"(sources?|(foot ?)?notes?|quelle)\s*:|(copyright|generated|exported|data from) "
    r"|©|\(\d+ rows?\b",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(?i)(sources?|(foot ?)?notes?|key|legend|.*:|[\W_]{3,})$")
_SENTENCE = re.compile(r"(\S+ ){3,}\S+\.$")
_FOOTNOTE_MARK = r"[*†‡¹²³⁴-⁹]+|\(\w\w?\)|\[[\w ]{1,8}\]|\w\w?[)/]"
_FOOTNOTE = re.compile(
    rf"(?:{_FOOTNOTE_MARK})\s*[^\W\d]{{2}}|(?:\d\d?\.?|[a-z]\.?|\.\.\.?|[:-]) \W*[^\W\d]{{2}}"
)


def footer_length(records: Sequence[Record], body: BodyProfile) -> int:
    """The number of rows at the end of `records` that are a footer, or 0 if there is none.

    The footer starts at the first clear note or row of totals below the last row of data.
    """
    footer_start = len(records)
    for at in range(len(records) - 1, 0, -1):
        record, above = records[at], records[max(at - _ROWS_ABOVE, 0) : at]
        if _is_total(record, above) or _is_note(record, above, body):
            footer_start = at
        elif _is_data(record, body):
            break
    return len(records) - footer_start


def ends_with_data(last: Sequence[Record], body: BodyProfile) -> bool:
    """Whether these last few rows of a file show that it has no footer."""
    return bool(last) and _is_data(last[-1], body) and not footer_length(last, body)


def opens_like_note(record: Record) -> bool:
    """Whether the first cell begins as a note or footnote does, such as "Source:" or "* See"."""
    return any(pattern.match(record.cells[0]) for pattern in (_NOTE, _FOOTNOTE))


def _is_total(record: Record, above: Sequence[Record]) -> bool:
    """Whether this is a row of totals: a label such as "Total", followed by a number or a date.

    It is False if a row in `above` has the same label in the same column.
    """
    label, *other_cells = record.filled
    column = record.cells.index(label)
    return (
        _TOTAL.fullmatch(label) is not None
        and any(map(is_value, other_cells))
        and not any(other.cells[column : column + 1] == [label] for other in above)
    )


def _is_data(record: Record, body: BodyProfile) -> bool:
    """Whether a row looks like data.

    In the table's columns of numbers and dates, most of the row's non-missing cells must be numbers
    or dates. If the row has no such cells, it must have the table's width, and either be mostly
    filled or hold a label that occurs in the data.
    """
    width, value_cells = body.width, body.cells_in_value_columns(record)
    if width == 1 or not body.rows:
        return True
    if value_cells:
        is_whole = len(record.cells) == width or not _has_prose(record, body)
        return is_whole and 2 * sum(map(is_value, value_cells)) > len(value_cells)
    is_full = 2 * len(record.filled) > width or any(body.label_matches(record))
    return len(record.cells) == width and is_full


def _is_note(record: Record, above: Sequence[Record], body: BodyProfile) -> bool:
    """Whether a row is clearly a note, by its wording, its shape or an empty line above it."""
    width, (first, *rest) = body.width, record.filled
    if width == 1 or not body.rows or (column := record.cells.index(first)) >= len(body.cells):
        return False
    if record.is_ruled_line or (rest and is_metadata_row(record, body)):
        return True
    if is_value(first) and len(rest) != 1:
        return False
    column_cells, has_prose = body.cells[column], _has_prose(record, body)

    def is_unusual(pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(first)) and not any(map(pattern.match, column_cells))

    if is_unusual(_NOTE):
        return True
    recurs = first in column_cells or any(
        first in row.cells and _is_data(row, body) for row in above
    )
    if recurs and not body.is_value_column[column]:
        return False
    is_separated = record.is_separated_from(above[-1])
    # A footnote's mark may have a cell of its own.
    if len(rest) == 1 and len(first) <= 8 and _FOOTNOTE.match(f"{first} {rest[0]}"):
        is_misplaced = is_separated and rest[0] in body.cells_in_value_columns(record)
        if is_misplaced or (has_prose and (width > 2 or is_separated)):
            return True
    if is_value(first):
        return False
    if not rest:
        is_one_phrase = len(record.cells) == 1 and " " in first
        has_note_wording = any(map(is_unusual, (_FOOTNOTE, _HEADING, _SENTENCE)))
        # Sorting may put last the rows that have only a name, and some names are long.
        lower_case = [word.islower() for word in first.split() if word[0].isalpha()]
        is_sentence = len(lower_case) > 2 and 2 * sum(lower_case) >= len(lower_case)
        is_prose = has_prose and (is_sentence or body.is_value_column[column])
        return is_separated or is_one_phrase or has_note_wording or is_prose
    # A short row that looks like data suggests a truncated file, and must not be skipped as a note.
    return len(record.cells) != width and not _is_data(record, body) and (is_separated or has_prose)


def _has_prose(record: Record, body: BodyProfile) -> bool:
    """Whether some cell has over 1.5 times the words of the longest cell in its column."""
    return any(
        " " in cell
        and len(cell.split()) > 1.5 * max((len(other.split()) for other in column_cells), default=3)
        and not is_value(cell)
        for cell, column_cells in zip(record.cells, body.cells, strict=False)
    )
