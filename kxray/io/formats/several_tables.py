"""Finds a second table in a text file or worksheet, under the first or beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.formats.records import BodyProfile, Record, are_counter_or_years, is_time, is_value


@dataclass(frozen=True)
class TableRules:
    """What counts as a table of its own, and not as notes or settings. All are judgements."""

    min_rows: int = 3  # of data; one fewer is enough under another table, with three columns
    min_rows_of_pairs: int = 8  # above another table, if it has only a word and a value in a row
    max_rows_between: int = 60  # of notes, titles and names, between the data of two tables


TABLE_RULES = TableRules()


class NextTable(NamedTuple):
    end: int  # the position after the last row of data of the table above
    header: Record  # the first row of its names


def later_tables(records: Sequence[Record]) -> Iterator[NextTable]:
    """Each table that follows rows of data.

    It is set apart by an empty line, a title or another width, and has names above its values.
    """
    for end in range(1, len(records)):
        if not _is_set_apart(records[end], records[end - 1]) or not _is_data(records[end - 1]):
            continue
        following = records[end : end + TABLE_RULES.max_rows_between]
        between = list(takewhile(lambda row: not _is_data(row), following))
        rows = list(takewhile(_is_data, following[len(between) :][: TABLE_RULES.min_rows]))
        if header := _header_among(between, rows):
            yield NextTable(end, header)


def header_of_table_above(records: Sequence[Record], following: Record) -> Record | None:
    """The header of the table with which the records end, or None if they end in settings."""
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
    """The runs of two or more columns that empty ones divide, if there are several such runs."""
    is_used = [bool(name or cells) for name, cells in zip(names, body.cells, strict=False)]
    runs = ([*run] for used, run in groupby(range(len(is_used)), is_used.__getitem__) if used)
    blocks = [range(run[0], run[-1] + 1) for run in runs if len(run) > 1]
    return blocks if len(blocks) > 1 else []


def starts_with_key(block: range, body: BodyProfile) -> bool:
    """Whether the block's first column holds labels or times, as that of a table usually does."""
    return not body.is_value_column[block[0]] or all(map(is_time, body.cells[block[0]]))


def _is_set_apart(record: Record, previous: Record) -> bool:
    return (
        len(record.cells) != len(previous.cells)
        or len(record.cells) - record.cells.count("") == 1
        or (record.line > previous.line + 1 and record.is_separated_from(previous))
    )


def _is_data(record: Record) -> bool:
    """Whether a row has values, other than the years that may head the columns of a table."""
    first, *others = record.cells
    if len(record.filled) < 2 or record.is_comment or first.endswith(":") or not record.has_value:
        return False
    years = list(filter(None, others))
    return is_value(first) or not (are_counter_or_years(years) and all(map(is_time, years)))


def _header_among(candidates: Sequence[Record], rows: Sequence[Record]) -> Record | None:
    """The first row of names among those above some `rows` of data, or None if there is none."""
    if not rows or len(rows) < TABLE_RULES.min_rows - (len(rows[0].filled) > 2):
        return None
    columns = enumerate(zip(*(row.cells for row in rows), strict=False))
    with_values = [at for at, cells in columns if at and all(map(is_value, cells))]

    def names_them(record: Record) -> bool:
        if record.is_comment or abs(len(record.cells) - len(rows[0].cells)) > 1:
            return False
        names = [name for at in with_values for name in record.cells[at : at + 1]]
        return len({*names} - MISSING_MARKERS) == len(with_values) > 0 and not any(
            name[0] in "<>" for name in names
        )

    return next(filter(names_them, candidates), None)
