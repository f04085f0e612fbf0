"""The base class of the readers of text files and worksheets."""

from collections.abc import Sequence

import numpy as np

from kxray.core import Ints, Options
from kxray.io.formats.footer import footer_length
from kxray.io.formats.layout import HeaderLayout, find_layout
from kxray.io.formats.reader import NoRowsError, Reader
from kxray.io.formats.records import BodyProfile, Record, skipped_rows_message
from kxray.io.table_format import TableFormat


class GridReader(Reader):
    """A reader of a format whose header must be found, and whose rows have line numbers."""

    unit = "line"  # what messages call a line of the source

    def read_layout(self, head: Sequence[Record], options: Options, known: TableFormat) -> None:
        """Find the header and the first line of data among the first rows that are not empty."""
        if not head:
            after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
            raise NoRowsError(self.name, f"is empty{after}. Check how it was exported.")
        layout = find_layout(head, options, self.unit, known)
        self.first_line = layout.first_line
        self._batch_lines: dict[int, tuple[int, Ints | None]] = {}
        remedy = f"Rename one of them, or pass --skip-rows {layout.first_line - 1} --no-header."
        self.name_columns(layout.names, remedy)
        self.header = tuple(tuple(row.cells) for row in layout.stack) if layout.stack[1:] else ()
        rows = [row for row in head if row.line >= self.first_line]
        self.body = BodyProfile(rows, len(self.names))
        self._report_layout(layout)

    def without_footer(self, records: list[Record]) -> list[Record]:
        """The last rows of the source without the notes and totals, which a warning names."""
        if not (length := footer_length(records, self.body)):
            return records
        self.warn(skipped_rows_message(records[-length:], self.unit, "below the data"))
        return records[:-length]

    def record_lines(self, position: int, line: int, starts: Ints) -> None:
        """Record that row `position + i` starts on line `line + starts[i]`, for messages."""
        are_consecutive = not len(starts) or starts[-1] == len(starts) - 1
        self._batch_lines[position] = line, None if are_consecutive else starts.astype(np.int32)

    def place(self, position: int) -> str:
        first = max(start for start in self._batch_lines if start <= position)
        line, starts = self._batch_lines[first]
        offset = position - first if starts is None else starts[position - first]
        return f"{self.unit} {line + offset}"

    def _report_layout(self, layout: HeaderLayout) -> None:
        if not (header := layout.header):
            self.note("No header: the columns are numbered.")
        elif len(header) == 1:
            self.note(f"The header is on {self.unit} {header[0].line}.")
        else:
            self.warn(
                f"The names are put together from {self.unit}s {header[0].line} to "
                f"{header[-1].line}. --skip-rows N with --header takes them from one."
            )
        if not layout.skipped:
            return
        skipped = skipped_rows_message(layout.skipped, self.unit, "above the data")
        next_step = "--skip-rows N says how many precede the header"
        skips_under_header = header and layout.skipped[-1].line > header[-1].line
        if skips_under_header:
            next_step += ", and --header that it has one row"
        self.warn(f"{skipped} {next_step}.")
