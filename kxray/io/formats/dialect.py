"""Infers a text file's delimiter and quote character, and finds where its rows end."""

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
from kxray.io.cells.dates import may_be_date
from kxray.io.formats.records import LAYOUT_SAMPLING, Record, is_value, table_score, table_width
from kxray.io.limits import LONGEST_CELL

DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_CANDIDATES = "\t;|,"  # on a tie the earlier wins: commas also occur inside numbers
_LINE_FEED = ord("\n")
_LEAST_ALIGNED_SHARE = 0.75  # of the lines, since the rest may be titles and notes; a judgement
_SPACED_THOUSANDS = re.compile(r"-?\d{1,3}( \d{3})+([.,]\d+)?")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    is_aligned: bool = False  # whether the cells were found to be separated by runs of spaces

    def parse(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """A `csv.reader` over the lines."""
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL + 1))
        return csv.reader(
            map(_without_margins, lines) if self.is_aligned else lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=True,
            strict=strict,
        )

    def head(self, text: str, first_line: int) -> list[Record]:
        """The first rows that are not empty, as far as they can be parsed."""
        rows, records = self.parse(io.StringIO(text)), list[Record]()
        line, uncommented, run_length = first_line, 0, 0
        with suppress(csv.Error):
            for cells in rows:
                record = Record(line, [cell.strip() for cell in cells])
                line = first_line + rows.line_num
                if any(record.cells):
                    is_data = len(cells) > 2 and not record.is_comment and record.has_value
                    is_data = is_data and 2 * len(record.filled) > len(cells)
                    continues_run = is_data and records and len(cells) == len(records[-1].cells)
                    run_length = run_length + 1 if continues_run else 0
                    records.append(record)
                    uncommented += not record.is_comment
                # A long run of rows with values, all of one width, is certainly the table.
                if (
                    run_length == LAYOUT_SAMPLING.rows
                    or uncommented == LAYOUT_SAMPLING.head_rows
                    or len(records) == LAYOUT_SAMPLING.head_rows_with_comments
                ):
                    break
        return records


def find_dialect(text: str, delimiter: str | None, *, may_be_aligned: bool) -> Dialect:
    """The delimiter and quote character of the text.

    Unless `delimiter` is given, it is the one that gives the most rows an equal number of cells.
    """
    start = "".join(islice(io.StringIO(text), 5))
    is_single_quoted = '"' not in start and len(re.findall(r"'[,;\t|] ?'", start)) >= 3
    quote = "'" if is_single_quoted else '"'
    if delimiter is not None:
        return Dialect(_given_delimiter(delimiter), quote)
    candidates = [Dialect(candidate, quote) for candidate in _CANDIDATES if candidate in text]
    heads = {dialect: dialect.head(text, 1) for dialect in candidates}
    # Parsing may stop earlier under one delimiter than another, so compare the same lines.
    long_heads = (head for head in heads.values() if len(head) > LAYOUT_SAMPLING.rows)
    end = min((head[-1].line for head in long_heads), default=math.inf)
    fits = {d: _rows_that_fit([r for r in head if r.line <= end]) for d, head in heads.items()}
    best = max(fits, key=lambda dialect: len(fits[dialect]), default=None)
    # In aligned columns, a comma may split numbers such as 1,5 but not the names above them.
    splits_names = best is not None and not all(record.has_value for record in fits[best])
    if may_be_aligned and not splits_names and _is_aligned(text, best.delimiter if best else ","):
        return Dialect(" ", quote, is_aligned=True)
    if best is None or not fits[best]:
        return Dialect(",", quote)
    # The lines that it splits may be notes, around a table that has another delimiter.
    lines = {record.line for record in fits[best]}
    rivals = [d for d, rows in fits.items() if rows[2:] and lines.isdisjoint(r.line for r in rows)]
    return max([best, *rivals], key=lambda dialect: table_score(fits[dialect])) if rivals else best


def _is_aligned(text: str, rival: str) -> bool:
    """Whether the text is a table whose columns are separated by spaces.

    It is if most lines have runs of spaces, or else equally many cells of which several are
    numbers. A single column of phrases or dates does not count. Nor does a line that contains
    `rival`, the delimiter that would otherwise be chosen.
    """
    rows = [row for row in Dialect(" ", is_aligned=True).head(text, 1) if not row.is_comment]
    if len(rows) < 3 or (width := table_width(rows)) == 1:
        return False
    lines = text.split("\n", rows[-1].line)
    has_one_name = len(rows[0].cells) == 1 and rows[1].has_value

    def is_row(record: Record) -> bool:
        line, values = lines[record.line - 1].strip(), sum(map(is_value, record.cells))
        if rival in re.sub(r"\d,\d", "", line):
            return False
        if "  " in line:
            return values > 0 or len(record.cells) == width
        if has_one_name or may_be_date(line) or _SPACED_THOUSANDS.fullmatch(line):
            return False
        return len(record.cells) == width and values > 1

    last_rows = rows[1:][-LAYOUT_SAMPLING.rows :]
    return sum(map(is_row, last_rows)) >= _LEAST_ALIGNED_SHARE * len(last_rows)


def _without_margins(line: str) -> str:
    """A line without outer spaces, and with any opening # joined to the cell that follows it."""
    return re.sub(r"^#+ +", "#\xa0", line.replace("\t", " ").strip(" \n")) + "\n"


def _rows_that_fit(records: list[Record]) -> list[Record]:
    """The rows whose number of cells is the table's width, or [] if that width is 1."""
    if not records or (width := table_width(records)) == 1:
        return []
    fitting = [record for record in records if len(record.cells) == width]
    return [record for record in fitting if not record.is_comment] or fitting[:1]


def _given_delimiter(given: str) -> str:
    """The character that --delimiter gives, either itself or by a name such as "tab"."""
    by_name = {name: character for character, name in DELIMITER_NAMES.items()} | {"\\t": "\t"}
    character = by_name.get(given.casefold(), given)
    if len(character) != 1 or not character.isascii() or character in "\"'\r\n\0":
        raise InputError(
            f"--delimiter must be one ASCII character, such as ';', or 'tab', not {given!r}."
        )
    return character


class RowEnds(NamedTuple):
    """For each complete row, the number of bytes and of lines up to its end."""

    offsets: Ints
    lines: Ints


def row_ends(content: bytes, dialect: Dialect) -> RowEnds | None:
    """The byte offset and line count at the end of each row, ignoring line feeds inside quotes.

    None if there is no complete row, or if some quote is not at the edge of a cell. `content` must
    end with a line feed.
    """
    codes = np.frombuffer(content, np.uint8)
    line_feeds = np.flatnonzero(codes == _LINE_FEED)
    quotes = np.flatnonzero(codes == ord(dialect.quote))
    # A doubled quote closes and opens again. Position -1 wraps round to the last line feed.
    neighbours = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
    if not np.isin(neighbours, [_LINE_FEED, ord(dialect.delimiter), ord(dialect.quote)]).all():
        return None
    unquoted = np.flatnonzero(np.searchsorted(quotes, line_feeds) % 2 == 0)
    return RowEnds(line_feeds[unquoted] + 1, unquoted + 1) if len(unquoted) else None
