"""The report as a terminal shows it. A table is fitted to the width without cutting a figure."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from kxray.core.safe_text import printable
from kxray.reporting.document import (
    Bar,
    Block,
    Cell,
    Heading,
    Paragraph,
    RankDiagram,
    ReportTable,
    WarningList,
)
from kxray.reporting.page import Page
from kxray.reporting.render.screen import SCREEN_LINES, one_screen
from kxray.reporting.render.text import Terminal, shorten_middle, to_encodable

_GAP = 2
_BAR_WIDTHS = (6, 20)
_NARROWEST_TEXT = 16
_WIDEST_FIGURE = 40
_STYLES = {"plain": "", "good": "green", "bad": "red", "faint": "dim"}
_MARKS = {"pass": "green", "fail": "bold red", "undefined": "bold yellow"}
_SHADES = " ░▒▓█"
_LONGEST_WORD = 120


@dataclass(frozen=True)
class TerminalColumn:
    header: Text
    cells: Sequence[Text | Bar]
    right: bool

    @cached_property
    def has_bars(self) -> bool:
        return any(isinstance(cell, Bar) for cell in self.cells)

    @cached_property
    def widths(self) -> tuple[int, int, int]:
        """The minimum width, the width that fits every cell, and that which fits the header too."""
        cells = max((cell.cell_len for cell in self.cells if isinstance(cell, Text)), default=1)
        word = min(max(map(cell_len, self.header.plain.split()), default=1), _NARROWEST_TEXT)
        if self.has_bars:
            minimum = content = max(_BAR_WIDTHS[0], word)
            return minimum, content, max(_BAR_WIDTHS[1], word)
        minimum = max(word, min(cells, _WIDEST_FIGURE if self.right else _NARROWEST_TEXT))
        return minimum, max(minimum, cells), max(minimum, cells, self.header.cell_len)


def fit_to_width(
    columns: Sequence[TerminalColumn], available: int
) -> list[list[tuple[TerminalColumn, int]]]:
    """The parts of a table, each a list of columns with their widths in characters.

    If the table is too wide, its bars are dropped. If it is still too wide, it is split into parts
    that each repeat the first column.
    """
    if _minimum_width(columns) > available:
        columns = [column for column in columns if not column.has_bars]
    parts = [list(columns[:2])]
    for column in columns[2:]:
        if _minimum_width([*parts[-1], column]) > available:
            parts.append([columns[0]])
        parts[-1].append(column)
    return [list(zip(part, _allocate_widths(part, available), strict=True)) for part in parts]


def _minimum_width(columns: Sequence[TerminalColumn]) -> int:
    return sum(column.widths[0] + _GAP for column in columns) - _GAP


def _allocate_widths(columns: Sequence[TerminalColumn], available: int) -> list[int]:
    """Each column's width in characters, for a table that may be `available` characters wide.

    Columns start at their minimum widths. Spare room goes first to unwrapping cells, and then to
    unwrapping headers and lengthening bars.
    """
    widths = [column.widths[0] for column in columns]
    spare = available - _minimum_width(columns)
    for preference in (1, 2):
        while spare > 0:
            too_narrow = [
                i for i, column in enumerate(columns) if widths[i] < column.widths[preference]
            ]
            if not too_narrow:
                break
            # The one nearest to its preferred width goes first, so that fewer columns wrap.
            index = min(too_narrow, key=lambda i: columns[i].widths[preference] - widths[i])
            widths[index] += 1
            spare -= 1
    return widths


def render(page: Page, terminal: Terminal) -> str:
    return _TerminalRenderer(terminal).page(page)


class _TerminalRenderer:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.console = Console(
            file=io.StringIO(),
            width=terminal.width,
            force_terminal=terminal.colour,
            color_system="standard" if terminal.colour else None,
            force_jupyter=False,
        )

    def page(self, page: Page) -> str:
        headline = self.wrapped(page.document.headline, "bold")
        warnings = list(self.block(page.warnings))
        judgements = [
            line
            for each in page.judgements
            for line in self.marked(each.status.upper(), _MARKS[each.status], each.text)
        ]
        blocks = page.document.blocks
        if self.terminal.one_screen:
            taken = sum(len(group) + 1 for group in (headline, warnings, judgements) if group)
            blocks = one_screen(page.document, self.height, SCREEN_LINES - taken)
        groups = [headline, *(list(self.block(block)) for block in blocks), warnings, judgements]
        with self.console.capture() as captured:
            for line in [line for group in groups if group for line in (*group, Text())][:-1]:
                line.rstrip()
                self.console.print(line, soft_wrap=True)
        return captured.get()

    def height(self, block: Block) -> int:
        """The lines that a block takes, with the empty one after it."""
        if isinstance(block, ReportTable) and len(block.rows) > SCREEN_LINES:
            return len(block.rows)  # too long in any case, so it need not be laid out
        lines = len(list(self.block(block)))
        return lines and lines + 1

    def text(self, words: str, style: str = "") -> Text:
        short = " ".join(
            shorten_middle(word, _LONGEST_WORD) for word in printable(words).split(" ")
        )
        return Text(to_encodable(short, self.terminal.encoding), style)

    def wrapped(self, words: str, style: str = "") -> list[Text]:
        return self.fold(self.text(words, style), self.terminal.width) if words else []

    def fold(self, text: Text, width: int) -> list[Text]:
        if text.cell_len <= width:
            return [text]
        lines = list(text.wrap(self.console, width, overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines

    def marked(self, mark: str, style: str, words: str) -> list[Text]:
        first, *rest = self.fold(
            Text.assemble((mark, style), " ", self.text(words)), self.terminal.width - 2
        )
        return [first, *(Text("  ") + line for line in rest)]

    def block(self, block: Block) -> Iterator[Text]:
        if isinstance(block, Paragraph):
            yield from self.wrapped(block.text, _STYLES[block.tone])
        elif isinstance(block, Heading):
            yield from self.wrapped(block.text, "bold underline")
        elif isinstance(block, WarningList):
            yield from (
                line for text in block.texts for line in self.marked("Warning:", "yellow", text)
            )
        elif isinstance(block, ReportTable):
            yield from self.wrapped(block.title, "bold")
            yield from self.table(block)
            yield from self.wrapped(block.note, "dim")
        elif isinstance(block, RankDiagram):
            yield from self.rank_diagram(block)

    def table(self, table: ReportTable) -> Iterator[Text]:
        columns = [
            self.column(name, [row[index] for row in table.rows], right)
            for index, (name, right) in enumerate(zip(table.header, table.set_right, strict=True))
        ]
        for number, part in enumerate(fit_to_width(columns, self.terminal.width)):
            if number:
                yield Text()
            if any(table.header):
                yield from self.row(part, [column.header for column, _ in part], is_header=True)
                span = sum(width + 2 for _, width in part) - 2
                yield Text(to_encodable("─" * span, self.terminal.encoding), "dim")
            for index in range(len(table.rows)):
                yield from self.row(part, [column.cells[index] for column, _ in part])

    def row(
        self,
        part: list[tuple[TerminalColumn, int]],
        cells: list[Text | Bar],
        is_header: bool = False,
    ) -> Iterator[Text]:
        cell_lines = [
            [self.bar(cell, width)] if isinstance(cell, Bar) else self.fold(cell, width)
            for cell, (_, width) in zip(cells, part, strict=True)
        ]
        height = max(map(len, cell_lines))
        for lines, (column, width) in zip(cell_lines, part, strict=True):
            filler = [Text()] * (height - len(lines))
            lines[:] = [line.copy() for line in (filler + lines if is_header else lines + filler)]
            for line in lines:
                (line.pad_left if column.right else line.pad_right)(width - line.cell_len)
        return map(Text("  ").join, zip(*cell_lines, strict=True))

    def column(self, name: str, cells: list[str | Cell | Bar], right: bool) -> TerminalColumn:
        is_shaded = any(isinstance(cell, Cell) and cell.shade for cell in cells)
        drawn = [cell if isinstance(cell, Bar) else self.cell(cell, is_shaded) for cell in cells]
        return TerminalColumn(self.text(name), drawn, right)

    def cell(self, content: str | Cell, is_shaded: bool) -> Text:
        cell = Cell(content) if isinstance(content, str) else content
        text = self.text(cell.text, _STYLES[cell.tone])
        if is_shaded:
            text.append(self.text(" " + _SHADES[round(cell.shade * (len(_SHADES) - 1))], "red"))
        return text

    def bar(self, bar: Bar, width: int) -> Text:
        solid, hatched = bar.lengths(width)
        return self.text("█" * solid + "░" * hatched, "cyan")

    def rank_diagram(self, diagram: RankDiagram) -> Iterator[Text]:
        """Yields the text lines of a critical-difference diagram, with a row for each model.

        A dot marks the model's average rank. Vertical strokes join the models whose ranks do not
        differ significantly.
        """
        count = len(diagram.ranks)
        width = max(8, min(36, self.terminal.width - 44))
        rows = []
        for position, (name, rank) in enumerate(diagram.ranks):
            dot = round((rank - 1) / max(count - 1, 1) * (width - 1))
            strokes = ("|" if low <= position <= high else "·" for low, high in diagram.cliques)
            scale = "·" * dot + "●" + "·" * (width - 1 - dot)
            rows.append([name, f"{rank:.2f}", scale, "".join(strokes)])
        ends = "1".ljust(width - len(str(count)), "─") + str(count)
        note = (
            "Models that share a stroke | cannot be told apart: their ranks differ by less than "
            f"{diagram.critical_difference:.2f}."
        )
        header = ["model", "rank", ends, "alike" if diagram.cliques else ""]
        yield from self.block(
            ReportTable(header, rows, "Critical-difference diagram", note, "lrll")
        )
