"""Finds a second table in a text file or worksheet, under the first or beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.formats.records import BodyProfile, Record, is_time, is_value, names_years


@dataclass(frozen=True)
class TableRules:
    """What counts as a table of its own, and not as notes or settings. All are judgements."""

    # Rows of data. Below another table, one fewer is enough if there are three or more columns.
    min_rows: int = 3
    # Rows of only a word and a value, above another table. Fewer are taken to be its settings.
    min_rows_of_pairs: int = 5
    max_rows_between: int = 60  # of notes, titles and names, between the data of two tables


TABLE_RULES = TableRules()


class NextTable(NamedTuple):
    """Where one table ends and the next begins."""

    end: int  # the position after the last row of data of the table above
    header: Record  # the first row of its names


def later_tables(records: Sequence[Record], names: Sequence[str] = ()) -> Iterator[NextTable]:
    """Yields the position and the header of each further table below the first one in `records`.

    A new table starts after an empty line or a title, or where the number of cells changes, and has
    a row of names above numbers or dates. If the table above it holds only text, a new table is
    instead recognized by an empty line followed by a row that repeats one of `names`, the first
    table's column names.
    """
    known_names = {*names}
    for end in range(1, len(records)):
        record, previous = records[end], records[end - 1]
        if not _is_set_apart(record, previous):
            continue
        if not _is_data(previous):
            has_known_name = known_names.intersection(record.filled) and len(record.filled) > 1
            is_below_words = len(previous.filled) > 1 and not records[0].has_value
            if has_known_name and is_below_words and record.is_separated_from(previous):
                yield NextTable(end, record)
            continue
        following = records[end : end + TABLE_RULES.max_rows_between]
        between = list(takewhile(lambda row: not _is_data(row), following))
        rows = list(takewhile(_is_data, following[len(between) :][: TABLE_RULES.min_rows]))
        if header := _header_among(between, rows):
            yield NextTable(end, header)


def header_of_table_above(records: Sequence[Record], following: Record) -> Record | None:
    """The header row of a table whose last rows are at the end of `records`, or None if none is.

    `following` is the row after `records`. A few lines of settings, such as "Latitude, 51.5", do
    not count as a table.
    """
    rows = list(takewhile(_is_data, reversed(records)))[::-1]
    above = records[: len(records) - len(rows)]
    are_pairs = all(len(row.filled) == 2 and not is_time(row.filled[0]) for row in rows)
    fewest = TABLE_RULES.min_rows_of_pairs if are_pairs else TABLE_RULES.min_rows
    is_apart = following.is_separated_from(records[-1]) or len(following.filled) == 1
    if len(rows) < fewest or (are_pairs and not is_apart):
        return None
    names = list(takewhile(lambda row: not _is_data(row), reversed(above)))[::-1]
    return _header_among(names, rows[: TABLE_RULES.min_rows])


def column_blocks(names: Sequence[str], body: BodyProfile) -> list[range]:
    """The ranges of two or more adjacent columns that are separated by empty, unnamed columns.

    The list is empty unless there are at least two such ranges.
    """
    is_used = [bool(name or cells) for name, cells in zip(names, body.cells, strict=False)]
    runs = ([*run] for used, run in groupby(range(len(is_used)), is_used.__getitem__) if used)
    blocks = [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]
    return blocks if len(blocks) > 1 else []


def starts_with_key(block: range, body: BodyProfile) -> bool:
    """Whether the block's first column holds labels or times, as that of a table usually does."""
    return not body.is_value_column[block[0]] or all(map(is_time, body.cells[block[0]]))


def _is_set_apart(record: Record, previous: Record) -> bool:
    """Whether a row may mark the end of the table that the `previous` row belongs to.

    It may if it has a different number of cells, has only one filled cell, is a line of dashes or
    the like, or follows an empty line.
    """
    return (
        len(record.cells) != len(previous.cells)
        or len(record.cells) - record.cells.count("") == 1
        or (record.cells[0][:1] in "-_=" and record.is_ruled_line)
        or (record.line > previous.line + 1 and record.is_separated_from(previous))
    )


def _is_data(record: Record) -> bool:
    """Whether a row has values, other than the years that may head the columns of a table."""
    if len(record.filled) < 2 or record.is_comment or record.cells[0].endswith(":"):
        return False
    return record.has_value and not names_years(record)


def _header_among(candidates: Sequence[Record], rows: Sequence[Record]) -> Record | None:
    """The first of the `candidates` that could be the header of the data `rows`, or None.

    It must have a different name for each column of numbers or dates, the first column aside. The
    result is also None if the `rows` are too few for a table.
    """
    if not rows or len(rows) < TABLE_RULES.min_rows - (len(rows[0].filled) > 2):
        return None
    columns = enumerate(zip(*(row.cells for row in rows), strict=False))
    with_values = [at for at, cells in columns if at and all(map(is_value, cells))]

    def names_them(record: Record) -> bool:
        if (
            record.is_comment
            or record.is_ruled_line
            or abs(len(record.cells) - len(rows[0].cells)) > 1
        ):
            return False
        if record.cells[0] and any(row.cells[0] == record.cells[0] for row in rows):
            return False  # a row of data, with words in place of its numbers
        names = [name for at in with_values for name in record.cells[at : at + 1]]
        return len({*names} - MISSING_MARKERS) == len(with_values) > 0 and not any(
            name[0] in "<>" for name in names
        )

    return next(filter(names_them, candidates), None)
