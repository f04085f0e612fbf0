"""Fits a table's columns to a terminal without ever cutting a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.cells import cell_len
from rich.text import Text

from kxray.views.document import Bar

_GAP = 2
_BAR_WIDTHS = (6, 20)
_NARROWEST_TEXT = 16
_WIDEST_FIGURE = 40


@dataclass(frozen=True)
class Column:
    header: Text
    cells: Sequence[Text | Bar]
    right: bool

    @cached_property
    def has_bars(self) -> bool:
        return any(isinstance(cell, Bar) for cell in self.cells)

    @cached_property
    def widths(self) -> tuple[int, int, int]:
        """The least it can take, what its cells want, and what its header wants too."""
        cells = max((cell.cell_len for cell in self.cells if isinstance(cell, Text)), default=1)
        word = min(max(map(cell_len, self.header.plain.split()), default=1), _NARROWEST_TEXT)
        if self.has_bars:
            least = content = max(_BAR_WIDTHS[0], word)
            return least, content, max(_BAR_WIDTHS[1], word)
        least = max(word, min(cells, _WIDEST_FIGURE if self.right else _NARROWEST_TEXT))
        return least, max(least, cells), max(least, cells, self.header.cell_len)


def fit(columns: Sequence[Column], room: int) -> list[list[tuple[Column, int]]]:
    """Columns with their widths. Bars give way first; then the table goes on below, in parts."""
    if _least(columns) > room:
        columns = [column for column in columns if not column.has_bars]
    parts = [list(columns[:2])]
    for column in columns[2:]:
        if _least([*parts[-1], column]) > room:
            parts.append([columns[0]])
        parts[-1].append(column)
    return [list(zip(part, _share(part, room), strict=True)) for part in parts]


def _least(columns: Sequence[Column]) -> int:
    return sum(column.widths[0] + _GAP for column in columns) - _GAP


def _share(columns: Sequence[Column], room: int) -> list[int]:
    """Hand out the spare room: to cells first, then to headers and bars."""
    widths = [column.widths[0] for column in columns]
    spare = room - _least(columns)
    for wish in (1, 2):
        while spare > 0:
            wanting = [i for i, column in enumerate(columns) if widths[i] < column.widths[wish]]
            if not wanting:
                break
            # The one that is nearest to its wish goes first, so that fewer columns wrap.
            index = min(wanting, key=lambda i: columns[i].widths[wish] - widths[i])
            widths[index] += 1
            spare -= 1
    return widths
