"""How a text file separates its cells and rows."""

import csv
import io
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from kxray.core import InputError, Ints
from kxray.io.formats.records import HEAD_ROWS, ROWS_JUDGED, Record, substance, usual_width
from kxray.io.limits import LONGEST_CELL

DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_CANDIDATES = "\t;|,"  # on a tie the earlier wins: commas also occur inside numbers
_LINE_FEED = ord("\n")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'

    def parse(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """A reader of the csv module."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL + 1))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )

    def head(self, text: str, first_line: int) -> list[Record]:
        """The first rows that are not empty, as far as they can be parsed."""
        rows, records = self.parse(io.StringIO(text)), list[Record]()
        line, plain, alike = first_line, 0, 0
        with suppress(csv.Error):
            for cells in rows:
                record = Record(line, [cell.strip() for cell in cells])
                line = first_line + rows.line_num
                if any(record.cells):
                    is_row = len(cells) > 2 and not record.is_comment and record.has_value
                    is_row = is_row and 2 * len(record.filled) > len(cells)
                    alike = (
                        alike + 1
                        if is_row and records and len(cells) == len(records[-1].cells)
                        else 0
                    )
                    records.append(record)
                    plain += not record.is_comment
                # So many rows of figures are the table, and the rest need no look.
                if alike == ROWS_JUDGED or plain == HEAD_ROWS or len(records) == 6 * HEAD_ROWS:
                    break
        return records


def find_dialect(text: str, delimiter: str | None) -> Dialect:
    """The delimiter that cuts the most rows into the same number of cells, unless one is given."""
    start = "".join(islice(io.StringIO(text), 5))
    is_single_quoted = '"' not in start and len(re.findall(r"'[,;\t|] ?'", start)) >= 3
    quote = "'" if is_single_quoted else '"'
    if delimiter is not None:
        return Dialect(_given_delimiter(delimiter), quote)
    candidates = [Dialect(mark, quote) for mark in _CANDIDATES if mark in text]
    heads = {dialect: dialect.head(text, 1) for dialect in candidates}
    # One head may stop before another, and they must be judged on the same lines.
    end = min((head[-1].line for head in heads.values() if head[ROWS_JUDGED:]), default=math.inf)
    fits = {d: _rows_that_fit([r for r in head if r.line <= end]) for d, head in heads.items()}
    best = max(fits, key=lambda dialect: len(fits[dialect]), default=None)
    if best is None or not fits[best]:
        return Dialect(",", quote)
    # The lines that it cuts may be notes, around a table that another delimiter cuts.
    lines = {record.line for record in fits[best]}
    rivals = [d for d, rows in fits.items() if rows[2:] and lines.isdisjoint(r.line for r in rows)]
    return max([best, *rivals], key=lambda dialect: substance(fits[dialect])) if rivals else best


def _rows_that_fit(records: list[Record]) -> list[Record]:
    if not records or (width := usual_width(records)) == 1:
        return []
    fitting = [record for record in records if len(record.cells) == width]
    return [record for record in fitting if not record.is_comment] or fitting[:1]


def _given_delimiter(given: str) -> str:
    by_name = {name: mark for mark, name in DELIMITER_NAMES.items()} | {"\\t": "\t"}
    mark = by_name.get(given.casefold(), given)
    if len(mark) != 1 or not mark.isascii() or mark in "\"'\r\n\0":
        raise InputError(
            f"--delimiter must be one ASCII character, such as ';', or 'tab', not {given!r}."
        )
    return mark


class RowEnds(NamedTuple):
    """For each whole row, how many bytes and how many lines have gone by at its end."""

    offsets: Ints
    lines: Ints


def row_ends(content: bytes, dialect: Dialect) -> RowEnds | None:
    """None if there is no whole row, or if some quote is not at the edge of a cell.

    `content` ends with a line feed.
    """
    codes = np.frombuffer(content, np.uint8)
    feeds = np.flatnonzero(codes == _LINE_FEED)
    quotes = np.flatnonzero(codes == ord(dialect.quote))
    # A doubled quote closes and opens again. Position -1 wraps round to the last line feed.
    neighbours = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
    if not np.isin(neighbours, [_LINE_FEED, ord(dialect.delimiter), ord(dialect.quote)]).all():
        return None
    outside = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
    return RowEnds(feeds[outside] + 1, outside + 1) if len(outside) else None
