"""The base class of the readers of text files and worksheets."""

from collections.abc import Sequence

import numpy as np

from kxray.core import InputError, Ints, Options
from kxray.io.formats.footer import footer_length
from kxray.io.formats.layout import HeaderLayout, find_layout
from kxray.io.formats.reader import NoRowsError, Reader
from kxray.io.formats.records import BodyProfile, Record, skipped_rows_message
from kxray.io.formats.several_tables import (
    column_blocks,
    header_of_table_above,
    later_tables,
    starts_with_key,
)
from kxray.io.table_format import TableFormat


class GridReader(Reader):
    """A reader of a format whose header must be found, and whose rows have line numbers."""

    unit = "line"  # what messages call a line of the source

    def read_layout(self, head: Sequence[Record], options: Options, known: TableFormat) -> None:
        """Find the header and the first line of data among the first rows that are not empty."""
        if not head:
            after = f" after --skip-rows {options.skip_rows}" if options.skip_rows else ""
            raise NoRowsError(self.name, f"is empty{after}. Check how it was exported.")
        self._has_chosen_table = options.skip_rows is not None
        for end, header in later_tables(head):
            if self._has_chosen_table:
                head = head[:end]
                break
            # With an earlier table, a wrong choice shows later, as columns that are absent.
            if not known.columns and (above := header_of_table_above(head[:end], head[end])):
                raise self._stacked_tables_error(above.line, header.line)
        layout = find_layout(head, options, self.unit, known)
        self.first_line = layout.first_line
        self._header_line = (layout.header or head)[0].line
        rows = [row for row in head if row.line >= self.first_line]
        self.body = BodyProfile(rows, len(layout.names))
        is_one_table = options.header or known.columns
        self.blocks = [] if is_one_table else self._blocks_side_by_side(layout.names)
        self._batch_lines: dict[int, tuple[int, Ints | None]] = {}
        remedy = f"Rename one of them, or pass --skip-rows {layout.first_line - 1} --no-header."
        self.name_columns(layout.names, remedy)
        self.header = tuple(tuple(row.cells) for row in layout.stack) if layout.stack[1:] else ()
        self._report_layout(layout)

    def without_footer(self, records: list[Record]) -> list[Record]:
        """The rows without the notes and totals at their end. A warning names what was removed."""
        if length := footer_length(records, self.body):
            self.warn(skipped_rows_message(records[-length:], self.unit, "below the data"))
        rows = records[: len(records) - length]
        if self.blocks:
            self._check_blocks_end_together(rows)
        return rows

    def before_next_table(self, records: list[Record]) -> list[Record]:
        """The rows above the start of a second table, or all the rows if there is no second table.

        A second table raises an InputError, unless --skip-rows was given. It then gives a warning.
        """
        for end, header in later_tables(records, self.names):
            if not self._has_chosen_table:
                raise self._stacked_tables_error(self._header_line, header.line)
            self.warn(
                f"Left out {self.unit} {records[end].line} and all below it, since another table "
                f"has its header on {self.unit} {header.line}. --skip-rows {header.line - 1} "
                "reads that one."
            )
            return records[:end]
        return records

    def record_lines(self, position: int, line: int, starts: Ints) -> None:
        """Record that row `position + i` starts on line `line + starts[i]`, for messages."""
        are_consecutive = not len(starts) or starts[-1] == len(starts) - 1
        self._batch_lines[position] = line, None if are_consecutive else starts.astype(np.int32)

    def place(self, position: int) -> str:
        first = max(start for start in self._batch_lines if start <= position)
        line, starts = self._batch_lines[first]
        offset = position - first if starts is None else starts[position - first]
        return f"{self.unit} {line + offset}"

    def _stacked_tables_error(self, first: int, second: int) -> InputError:
        return InputError(
            f"'{self.name}' holds several tables: one has its header on {self.unit} {first}, and "
            f"another on {self.unit} {second}. Pass --skip-rows {first - 1} to read the first, or "
            f"--skip-rows {second - 1} for the second, or save each in a file of its own."
        )

    def _blocks_side_by_side(self, names: Sequence[str]) -> list[range]:
        """The ranges of columns, separated by empty columns, that may be tables side by side.

        The list is empty for an ordinary table. An InputError is raised if a later range repeats a
        column name of the first range.
        """
        if not (blocks := column_blocks(names, self.body)):
            return []
        first, *others = ({names[at] for at in block} - {""} for block in blocks)
        for block, block_names in zip(blocks[1:], others, strict=True):
            if shared := first & block_names:
                raise self._side_by_side_error(block, f"has a '{min(shared)}' of its own", "")
        with_keys = [block for block in blocks if starts_with_key(block, self.body)]
        if with_keys == blocks[:1]:
            return []  # groups of figures about the same rows, with a gap between them
        self.warn(
            f"Column {blocks[1][0] + 1} follows an empty column, and may start another table. All "
            "the columns are read as one table. If they are not one, save each part on its own."
        )
        return [block for block in blocks if names[block[-1]]]

    def _check_blocks_end_together(self, rows: Sequence[Record]) -> None:
        """Raise an InputError if side-by-side groups of columns seem to end on different rows.

        They do if some of the groups are empty in the last two `rows` and others are not.
        """
        are_filled = [
            any(any(row.cells[b.start : b.stop]) for row in rows[-2:]) for b in self.blocks
        ]
        if len({*are_filled}) > 1:
            block = self.blocks[are_filled.index(not are_filled[0])]
            remedy = ", or pass --header to read them as one"
            raise self._side_by_side_error(block, f"ends on another {self.unit}", remedy)

    def _side_by_side_error(self, block: range, sign: str, remedy: str) -> InputError:
        return InputError(
            f"'{self.name}' holds several tables side by side: another starts in column "
            f"{block[0] + 1}, and {sign}. Save each in a sheet or file of its own{remedy}."
        )

    def _report_layout(self, layout: HeaderLayout) -> None:
        if not (header := layout.header):
            self.note("No header: the columns are numbered.")
        elif len(header) == 1:
            self.note(f"The header is on {self.unit} {header[0].line}.")
        else:
            self.warn(
                f"The names are put together from {self.unit}s {header[0].line} to "
                f"{header[-1].line}. To use one of them alone, pass --skip-rows N and --header."
            )
        if not layout.skipped:
            return
        skipped = skipped_rows_message(layout.skipped, self.unit, "above the data")
        next_step = f"If that is wrong, --skip-rows N says how many {self.unit}s precede the header"
        skips_under_header = header and layout.skipped[-1].line > header[-1].line
        if skips_under_header:
            next_step += ", and --header that it has one row"
        self.warn(f"{skipped} {next_step}.")
