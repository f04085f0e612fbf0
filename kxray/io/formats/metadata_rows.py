"""Finds rows of metadata about a time series, such as its number or date of release.

Statistical offices put such rows between the column names and the data. They are as wide as the
table, and have a key such as "Series ID" in the first column, where the data has its dates.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.date_names import has_date_or_time_name
from kxray.io.formats.records import BodyProfile, Record, is_time, is_value

# Judgements: the most metadata rows, and the fewest cells that show how a column is formatted.
_MOST_METADATA_ROWS, _FEWEST_CELLS = 40, 8


def last_metadata_row(head: Sequence[Record], last_of_header: int) -> int:
    """The position of the last metadata row under the header, or else `last_of_header`."""
    below = head[last_of_header + 1 :]
    count = next(
        (at for at, row in enumerate(below[:_MOST_METADATA_ROWS]) if is_time(row.cells[0])), 0
    )
    while count and not _has_key(below[count - 1]):
        count -= 1
    if not count:
        return last_of_header
    metadata, data = below[:count], below[count:]
    body = BodyProfile(data, max(len(row.cells) for row in data[:3]))
    keys = [row.cells[0] for row in metadata if row.cells[0]]
    if not body.starts_with_times or len({*keys} - {*body.cells[0]}) < len(keys):
        return last_of_header
    return last_of_header + count * any(is_metadata_row(row, body) for row in metadata)


def are_all_metadata(head: Sequence[Record], end: int) -> bool:
    """Whether the rows up to `end` are consecutive metadata rows, and a time series follows."""
    rows, data = head[: end + 1], head[end + 1 :]
    return (
        all(_has_key(row) and len(row.cells) == len(rows[0].cells) for row in rows)
        and not any(lower.is_separated_from(upper) for upper, lower in pairwise(rows))
        and BodyProfile(data, len(rows[0].cells)).starts_with_times
    )


def is_metadata_row(record: Record, body: BodyProfile) -> bool:
    """Whether a row is metadata about a time series, and not one of its observations.

    It is if its first cell is a key such as "Series ID" where the data has dates, and none of its
    other cells could be data of its column.
    """
    key = record.cells[0]
    if not _has_key(record) or not body.starts_with_times or body.cells[0].count(key) > 1:
        return False
    data = BodyProfile([row for row in body.rows if is_time(row.cells[0])], body.width)
    columns = list(zip(record.cells, data.cells, data.is_value_column, strict=False))[1:]
    return not any(
        _could_be_among(cell, cells) if has_values else cell in cells
        for cell, cells, has_values in columns
    )


def row_of_names(rows: Sequence[Record]) -> Record | None:
    """The metadata row to use as the header, or None if no row names each column differently.

    The first column, which holds the keys, is ignored in that test. If several rows qualify, one
    that starts with a word such as "Date" is preferred, and otherwise the first.
    """
    rows = [row for row in rows if len(row.cells) == len(rows[-1].cells)]
    series = sum(map(any, zip(*(row.cells[1:] for row in rows), strict=True)))
    complete = [row for row in rows if len({*row.cells[1:]} - {""}) == series]
    with_time_name = (r for r in complete if names_times(r) and not any(map(is_time, r.cells)))
    return next(with_time_name, complete[0] if complete else None)


def names_times(record: Record) -> bool:
    """Whether the first cell is a name for a column of times, such as "Date" or "Time Period"."""
    return bool(record.cells[0]) and all(map(has_date_or_time_name, record.cells[0].split()))


def _has_key(record: Record) -> bool:
    """Whether the first cell is a key such as "Series ID", and not a time like "Before 1990"."""
    key = record.cells[0]
    return key[:1].isalpha() and key not in MISSING_MARKERS and not re.search(r"\d\d$", key)


def _could_be_among(cell: str, column: Sequence[str]) -> bool:
    """Whether a cell is a number or a date that resembles the cells in `column`.

    It is False if the cell has a leading zero, if its first run of digits is at least three longer
    than that of every cell in `column`, if it is a date among numbers or the reverse, or if it is a
    whole number where all the others have decimals.
    """
    if not is_value(cell) or re.match(r"0\d", cell):
        return False
    have_decimals = all(re.search(r"\d[.,]\d", other) for other in column)
    if cell.isdigit() and have_decimals and len(column) >= _FEWEST_CELLS:
        return False
    return any(
        _has_separators(cell) == _has_separators(other) and _digits(cell) <= _digits(other) + 2
        for other in column
    )


def _has_separators(cell: str) -> bool:
    """Whether the digits are separated as those of a date or a time of day are."""
    return re.search(r"\d[-/:]\d|\d\.\d+\.\d{4}", cell) is not None


def _digits(cell: str) -> int:
    """The length of the first run of digits."""
    return len(match[0]) if (match := re.search(r"\d+", cell)) else 0
