"""CSV and its relatives, streamed in blocks of whole lines with every cell as text.

Arrow parses a block of full, well-quoted rows, and the csv module any other. Neither will do alone:
the csv module takes 27 times as long (200,000 rows by 20), while Arrow silently takes the rows
after an unclosed quote for one cell, splits a quoted cell that follows a space, and counts rows
where a message needs lines.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from kxray.core import InputError, Ints, Options
from kxray.io.cells.blanks import PADDED_DASH, any_true
from kxray.io.formats.dialect import DELIMITER_NAMES, RowEnds, find_dialect, row_ends
from kxray.io.formats.encoding import find_encoding, open_text
from kxray.io.formats.files import File
from kxray.io.formats.footer import ends_with_data
from kxray.io.formats.grid import GridReader
from kxray.io.formats.reader import SMALL_BYTES, NoRowsError
from kxray.io.formats.records import Record
from kxray.io.formats.short_lines import omit_trailing_blanks
from kxray.io.limits import LONGEST_CELL, LONGEST_LINE
from kxray.io.table_format import TableFormat

# A line appended to a block. If it does not come back as a row of its own, a quote is still open.
_SENTINEL = "\x1e"
_ALIGNED = (
    "The columns are separated by spaces, so no cell may be empty or hold a space. If some do, "
    "save the table as CSV."
)


@dataclass(frozen=True)
class BlockSizes:
    """How much text is parsed at a time. All are judgements."""

    characters: int = 4_000_000
    min_rows: int = 1_000  # each batch has a cost per column, so wide tables get larger blocks
    max_characters: int = 16_000_000  # however wide the table
    head_characters: int = 500_000  # examined for the delimiter and the header
    min_head_lines: int = 12


BLOCK_SIZES = BlockSizes()


class _ParsedBlock(NamedTuple):
    cells: pa.Table
    starts: Ints  # the line of each row, counted from the block's first
    lines: int  # the number of lines that these rows take up
    unfinished: str  # the start of a row that the next block finishes
    ends_table: bool = False  # whether another table follows these rows


class DelimitedReader(GridReader):
    """A reader of delimited text, whose encoding, delimiter, header and footer are inferred."""

    def __init__(self, file: File, options: Options, known: TableFormat) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file, self._threaded = file, options.jobs != 1 and not self.small
        self._encoding, self.warnings = find_encoding(file, options.encoding)
        text, first_line = self._head(options.skip_rows or 0)
        delimiter = options.delimiter
        if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):
            delimiter = delimiter or declared[1]
            text, first_line = text[declared.end() :], first_line + 1
        had_one_column = len(known.columns) == 1
        self._dialect = find_dialect(text, delimiter, may_be_aligned=not had_one_column)
        separator = self._dialect.delimiter
        self.writes_numbers_as_text = True
        self.decimal_point_is_usual = separator == "," or self._dialect.is_aligned
        separator_name = DELIMITER_NAMES.get(separator, separator)
        self.note(f"Text in {self._encoding}, separated by {separator_name}.")
        try:
            self.read_layout(self._dialect.head(text, first_line), options, known)
        except InputError as error:
            if not self._dialect.is_aligned or isinstance(error, NoRowsError):
                raise
            raise InputError(f"{error} {_ALIGNED}") from None
        self._has_short_lines = False
        mean_line_length = len(text) // max(text.count("\n"), 1)
        if_wide = min(BLOCK_SIZES.min_rows * mean_line_length, BLOCK_SIZES.max_characters)
        self._block_size = max(BLOCK_SIZES.characters, if_wide)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        position, line, unfinished = 0, self.first_line, ""
        for following, is_last in self._blocks():
            block = unfinished + following
            batch = self._parse_with_arrow(block, names, is_last)
            batch = batch or self._parse_with_csv(block, line, names, is_last)
            self.record_lines(position, line, batch.starts)
            position, line = position + len(batch.cells), line + batch.lines
            unfinished = batch.unfinished
            yield batch.cells
            if batch.ends_table:
                return

    def rows_at_least(self, enough: int) -> int:
        """A lower bound on the number of rows, counted only until it reaches `enough`.

        It is the number of line ends outside quotes, less two for each blank line.
        """
        rows, quotes = 0, 0
        for block, _ in self._blocks():
            pieces = block.split('"')
            unquoted = '"'.join(pieces[quotes % 2 :: 2])
            rows += unquoted.count("\n") - 2 * unquoted.count("\n\n")
            quotes += len(pieces) - 1
            if rows >= enough:
                break
        return max(rows, 0)

    def most_cells(self) -> float:
        return self._file.size  # a cell takes a byte or more, unless the file is compressed

    def _head(self, skipped: int) -> tuple[str, int]:
        """The start of the text after `skipped` lines, and the number of its first line."""
        with open_text(self._file, self._encoding) as text:
            self._skip(text, skipped)
            head = self._read_lines(text, BLOCK_SIZES.head_characters)
            lacking = BLOCK_SIZES.min_head_lines - head.count("\n")
            head += "".join(self._read_lines(text, 0) for _ in range(lacking))
        if head.count("\0") > len(head) // 4:
            raise InputError(
                f"'{self.name}' is not a table in any format that kxray reads. If it is UTF-16 "
                "text without a byte-order mark, pass --encoding utf-16-le."
            )
        return head.removeprefix("\ufeff"), skipped + 1

    def _blocks(self) -> Iterator[tuple[str, bool]]:
        """Blocks of whole lines under the header, each with whether it is the last.

        A short remainder is joined to the block before it, so that a footer stays in one block.
        """
        with open_text(self._file, self._encoding) as text:
            self._skip(text, self.first_line - 1)
            block = self._read_lines(text, self._block_size).removeprefix("\ufeff")
            while len(following := self._read_lines(text, self._block_size)) >= self._block_size:
                yield block, False
                block = following
        if block := (block + following).rstrip("\n\x1a"):
            yield block + "\n", True

    def _skip(self, text: IO[str], lines: int) -> None:
        for _ in range(lines):
            if not self._read_lines(text, 0):
                return

    def _read_lines(self, text: IO[str], characters: int) -> str:
        """The next `characters` of the text, and the rest of the line in which they end."""
        start, rest = text.read(characters), text.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise InputError(
                f"'{self.name}' has a line of over {LONGEST_LINE:,} characters, which is more "
                "than kxray reads. Check that it is a table."
            )
        return start + rest

    def _parse_with_arrow(
        self, block: str, names: Sequence[str], is_last: bool
    ) -> _ParsedBlock | None:
        """The parsed block, or None if it has stray quotes, ragged or empty rows, or a footer."""
        content = block.encode()
        ends = None if self._dialect.delimiter == " " else row_ends(content, self._dialect)
        if ends is None or np.diff(ends.offsets, prepend=0).max() > LONGEST_CELL:
            return None
        unfinished = content[ends.offsets[-1] :].decode()
        if is_last and (unfinished or self.blocks or not self._ends_with_data(content, ends)):
            return None
        mark = re.escape(self._dialect.delimiter)
        title_or_rule = rf"\n(?:[^\n{mark}]+{mark}+\n|[-_=]{{5}})"
        if len(block) <= BLOCK_SIZES.head_characters and re.search(title_or_rule, block):
            return None  # another table may start there
        try:
            cells = self._read_csv(memoryview(content)[: ends.offsets[-1]], ends, names)
        except pa.ArrowInvalid:
            return None
        empty_row = rf'\n(?:[ "{mark}]*\n)'
        has_blanks = all(c.null_count or any_true(pc.ascii_is_space(c)) for c in cells.columns)
        if len(cells) != len(ends.lines) or (has_blanks and re.search(empty_row, "\n" + block)):
            return None
        starts = np.r_[0, ends.lines[:-1]]
        return _ParsedBlock(cells, starts, lines=int(ends.lines[-1]), unfinished=unfinished)

    def _read_csv(self, content: memoryview, ends: RowEnds, names: Sequence[str]) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(
                column_names=self.names,
                use_threads=self._threaded,
                block_size=self._block_size // 2,
            ),
            arrow_csv.ParseOptions(
                delimiter=self._dialect.delimiter,
                quote_char=self._dialect.quote,
                newlines_in_values=bool(ends.lines[-1] > len(ends.lines)),
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=list(dict.fromkeys(names)),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    def _ends_with_data(self, content: bytes, ends: RowEnds) -> bool:
        """Whether the block's last two rows rule out a footer. If not, it is parsed row by row."""
        start = ends.offsets[-3] if len(ends.offsets) > 2 else 0
        return ends_with_data(self._dialect.head(content[start:].decode(), 1), self.body)

    def _parse_with_csv(
        self, block: str, line: int, names: Sequence[str], is_last: bool
    ) -> _ParsedBlock:
        """The block parsed row by row, without any footer. `line` is its first line's number."""
        all_records, unfinished = self._records(block, line, is_last)
        records = self.before_next_table(all_records)
        ends_table = is_last or len(records) < len(all_records)
        records = self._to_header_width(self.without_footer(records) if ends_table else records)
        starts = np.array([record.line - line for record in records], dtype=int)
        lines = block.count("\n") - unfinished.count("\n")
        return _ParsedBlock(self._table(records, names), starts, lines, unfinished, ends_table)

    def _records(self, block: str, first_line: int, is_last: bool) -> tuple[list[Record], str]:
        """A pair of the block's complete, non-empty rows and the text that is left over.

        Text is left over if the block ends inside a quoted cell, which the next block continues.
        """
        lines = io.StringIO(block).readlines()
        rows, records, start = self._dialect.parse([*lines, _SENTINEL]), [], 0
        try:
            for cells in rows:
                if rows.line_num > len(lines):
                    break
                if rows.line_num > start + 1:
                    # A quote left open is closed by the next one, in the middle of a cell.
                    list(self._dialect.parse(lines[start : rows.line_num], strict=True))
                if len(lines[start]) > LONGEST_CELL and max(map(len, cells)) > LONGEST_CELL:
                    raise csv.Error("field larger than the limit")
                if any(trimmed := [c if c == PADDED_DASH else c.strip() for c in cells]):
                    records.append(Record(first_line + start, trimmed))
                elif cells:
                    self.note("Skipped empty rows.")
                start = rows.line_num
        except csv.Error as error:
            too_long = "larger" in str(error)
            raise self._unclosed_quote_error(first_line + start, too_long=too_long) from None
        if is_last and start < len(lines):
            raise self._unclosed_quote_error(first_line + start, too_long=False)
        return records, "".join(lines[start:])

    def _to_header_width(self, records: list[Record]) -> list[Record]:
        """The rows fitted to the header's width, by adding or removing empty cells at the end.

        A row that cannot safely be fitted in this way is skipped if it is a # comment, and
        otherwise raises an InputError.
        """
        width, fitted = len(self.names), []
        named = (at for at, name in enumerate(self.names, 1) if name not in self.unnamed)
        last_named = max(named, default=0)
        short = [row for row in records if len(row.cells) < last_named and not row.is_comment]
        if self._dialect.is_aligned:
            self._check_aligned(records)
        elif not self._has_short_lines and omit_trailing_blanks(short, records, self.body):
            self._has_short_lines = True
            self.warn(
                f"Some lines, the first being {short[0].line}, have fewer cells than the header. "
                "The cells that they lack are taken to be blanks at the end."
            )
        for record in records:
            line, cells = record
            if len(cells) == width:
                fitted.append(record)
            elif len(cells) >= last_named and not any(cells[width:]):
                fitted.append(Record(line, (cells + [""] * width)[:width]))
            elif record.is_comment:
                self.note("Skipped lines that start with # among the rows.")
            elif self._has_short_lines and len(cells) < width:
                fitted.append(Record(line, (cells + [""] * width)[:width]))
            else:
                raise InputError(
                    f"Line {line} of '{self.name}' has {len(cells)} cell{'s' * (len(cells) > 1)} "
                    f"where the table has {width}: {record.quoted()}. Fix or remove that line; "
                    "if the layout was misread, pass --delimiter or --skip-rows."
                )
        return fitted

    def _check_aligned(self, records: Sequence[Record]) -> None:
        """Raise an InputError if a row of a space-aligned file differs in width from the header.

        Such a row cannot be padded, since spaces do not show which of its cells is missing.
        """
        for record in records:
            if len(record.cells) != len(self.names) and not record.is_comment:
                raise InputError(
                    f"Line {record.line} of '{self.name}' has {len(record.cells)} cells where the "
                    f"header has {len(self.names)}: {record.quoted()}. {_ALIGNED}"
                )

    def _table(self, records: list[Record], names: Sequence[str]) -> pa.Table:
        positions = {name: at for at, name in enumerate(self.names)}
        return pa.table({
            name: pa.array([cells[positions[name]] or None for _, cells in records], pa.string())
            for name in names
        })  # fmt: skip

    def _unclosed_quote_error(self, line: int, *, too_long: bool) -> InputError:
        if too_long:
            return InputError(
                f"Line {line} of '{self.name}' has an unclosed quote, or a cell of over "
                f"{LONGEST_CELL:,} characters. Close the quote, or shorten the cell."
            )
        return InputError(
            f"Line {line} of '{self.name}' has an unclosed quote. Close it, and write a quote "
            "inside a cell twice."
        )
