"""What text files and worksheets share: a header to be found, and rows known by their lines."""

from bisect import bisect_right
from collections.abc import Sequence

from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.data.formats.layout import Record, find_layout, footer_length, skipped_wording
from kxray.data.formats.reader import Reader


class GridReader(Reader):
    unit = "line"

    def lay_out(self, head: Sequence[Record], options: Options) -> None:
        """Find the header and the first line of data among the first rows that are not empty."""
        if not head:
            after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
            raise InputError(f"'{self.name}' is empty{after}. Check how it was exported.")
        layout = find_layout(head, options, self.unit)
        self.first_line = layout.first_line
        self._offsets = {0: layout.first_line}  # from each position on: line minus position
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

    def mark(self, position: int, lines: Sequence[int]) -> None:
        """Remember the lines of the rows from `position` on, where they do not simply count up."""
        previous = None
        for at, line in enumerate(lines, position):
            if line - at != previous:
                previous = self._offsets[at] = line - at

    def place(self, position: int) -> str:
        starts = sorted(self._offsets)
        offset = self._offsets[starts[bisect_right(starts, position) - 1]]
        return f"{self.unit} {position + offset}"
