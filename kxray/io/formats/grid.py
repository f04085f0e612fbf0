"""What text files and worksheets share: a header to be found, and rows known by their lines."""

from collections.abc import Sequence

import numpy as np

from kxray.core import InputError, Ints, Options
from kxray.io.formats.footer import footer_length
from kxray.io.formats.layout import Layout, find_layout
from kxray.io.formats.reader import Reader
from kxray.io.formats.records import Body, Record, skipped_wording
from kxray.io.precedent import Precedent


class GridReader(Reader):
    unit = "line"

    def lay_out(self, head: Sequence[Record], options: Options, precedent: Precedent) -> None:
        """Find the header and the first line of data among the first rows that are not empty."""
        if not head:
            after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
            raise InputError(f"'{self.name}' is empty{after}. Check how it was exported.")
        layout = find_layout(head, options, self.unit, precedent)
        self.first_line = layout.first_line
        self._marks: dict[int, tuple[int, Ints | None]] = {}
        remedy = f"Rename one of them, or pass --skip-rows {layout.first_line - 1} --no-header."
        self.name_columns(layout.names, remedy)
        self.header = tuple(tuple(row.cells) for row in layout.stack) if layout.stack[1:] else ()
        self.body = Body([row for row in head if row.line >= self.first_line], len(self.names))
        self._describe(layout)

    def without_footer(self, records: list[Record]) -> list[Record]:
        if not (length := footer_length(records, self.body)):
            return records
        self.warn(skipped_wording(records[-length:], self.unit, "below the data"))
        return records[:-length]

    def mark(self, position: int, line: int, starts: Ints) -> None:
        """Remember that the rows from `position` on lie `starts` lines below `line`."""
        counts_up = not len(starts) or starts[-1] == len(starts) - 1
        self._marks[position] = line, None if counts_up else starts.astype(np.int32)

    def place(self, position: int) -> str:
        first = max(marked for marked in self._marks if marked <= position)
        line, starts = self._marks[first]
        below = position - first if starts is None else starts[position - first]
        return f"{self.unit} {line + below}"

    def _describe(self, layout: Layout) -> None:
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
        wording = skipped_wording(layout.skipped, self.unit, "above the data")
        step = "--skip-rows N says how many precede the header"
        is_under = header and layout.skipped[-1].line > header[-1].line
        self.warn(f"{wording} {step}{', and --header that it has one row' * bool(is_under)}.")
