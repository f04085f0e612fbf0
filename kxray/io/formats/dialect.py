"""How a text file encodes its characters, and separates its cells and rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from kxray.core import InputError, Ints
from kxray.io.formats.files import File
from kxray.io.formats.layout import HEAD_ROWS, Record, usual_width
from kxray.io.limits import LONGEST_CELL

DELIMITER_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_CANDIDATES = "\t;|,"  # on a tie the earlier wins: commas also occur inside numbers
_ENCODING_SAMPLE = 8_000_000  # bytes; a later one that does not fit is refused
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
        rows, records = self.parse(io.StringIO(text)), []
        line, plain = first_line, 0
        with suppress(csv.Error):
            for cells in rows:
                record = Record(line, [cell.strip() for cell in cells])
                line = first_line + rows.line_num
                if any(record.cells):
                    records.append(record)
                    plain += not record.is_comment
                if plain == HEAD_ROWS or len(records) == 50 * HEAD_ROWS:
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
    fits = {dialect: _rows_that_fit(dialect.head(text, 1)) for dialect in candidates}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] else Dialect(",", quote)


def find_encoding(file: File, given: str | None) -> str:
    if given is not None:
        return given
    # Left to choose among all its encodings, the library reads São Tomé in cp1252 as mac_latin2.
    # Tables are not prose, so its scoring of how readable the text is stays off.
    match = from_bytes(
        file.first_lines(_ENCODING_SAMPLE),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"'{file.name}' is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet, Feather "
            "or Excel. If it is text, name its encoding with --encoding."
        )
    return match.encoding.replace("_", "-")


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    """The file as text, with every kind of line end as a line feed."""
    with file.open() as content:
        try:
            text = io.TextIOWrapper(content, encoding)
        except LookupError:
            raise InputError(
                f"--encoding '{encoding}' is unknown. Try utf-8, utf-16 or cp1252."
            ) from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"Not all of '{file.name}' is {encoding} text. Name its encoding with --encoding, "
                "such as cp1252 or utf-8."
            ) from error


def _rows_that_fit(records: list[Record]) -> int:
    if not records or (width := usual_width(records)) == 1:
        return 0
    return sum(len(record.cells) == width for record in records if not record.is_comment) or 1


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
    outside = np.arange(len(feeds))
    if dialect.quote.encode() in content:
        quotes = np.flatnonzero(codes == ord(dialect.quote))
        # A doubled quote closes and opens again. Position -1 wraps round to the last line feed.
        neighbours = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
        if not np.isin(neighbours, [_LINE_FEED, ord(dialect.delimiter), ord(dialect.quote)]).all():
            return None
        outside = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
    return RowEnds(feeds[outside] + 1, outside + 1) if len(outside) else None
