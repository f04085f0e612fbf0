"""What text files and worksheets share: a header to be found, and rows known by their lines."""

from collections.abc import Sequence

import numpy as np

from kxray.core import InputError, Ints, Options
from kxray.io.formats.layout import Record, find_layout, footer_length, skipped_wording
from kxray.io.formats.reader import Reader


class GridReader(Reader):
    unit = "line"

    def lay_out(self, head: Sequence[Record], options: Options) -> None:
        """Find the header and the first line of data among the first rows that are not empty."""
        if not head:
            after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
            raise InputError(f"'{self.name}' is empty{after}. Check how it was exported.")
        layout = find_layout(head, options, self.unit)
        self.first_line = layout.first_line
        self._marks: dict[int, tuple[int, Ints | None]] = {}
        remedy = f"Rename one of them, or pass --skip-rows {layout.header_line} --no-header."
        self.name_columns(layout.names, remedy)
        if layout.header_line is None:
            self.note("No header: the columns are numbered.")
        else:
            self.note(f"The header is on {self.unit} {layout.header_line}.")
        if layout.skipped:
            wording = skipped_wording(layout.skipped, self.unit, "above the data")
            self.warn(f"{wording} --skip-rows N says how many precede the header.")

    def without_footer(self, records: list[Record]) -> list[Record]:
        if not (length := footer_length(records, len(self.names))):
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
