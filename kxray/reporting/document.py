"""A report for people, free of any format. Every string in it is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kxray.core import Estimate, Notice

Tone = Literal["plain", "good", "bad", "faint"]
Style = Literal["line", "marked", "dashed", "points"]


def _share(figure: float) -> float:
    return min(figure, 1.0) if figure > 0 else 0.0


@dataclass(frozen=True)
class Cell:
    """Text with a tone. `heat`, from 0 to 1, shades the cell.

    `part` is the position of the job in a batch that the cell links to.
    """

    text: str
    tone: Tone = "plain"
    heat: float | None = None
    part: int | None = None

    @property
    def shade(self) -> float:
        return _share(self.heat or 0.0)


@dataclass(frozen=True)
class Bar:
    """Solid up to `filled` and hatched from there to `reach`, both as shares of the width."""

    filled: float
    reach: float = 0.0

    def lengths(self, width: int) -> tuple[int, int]:
        """How much of `width` is solid, and how much hatched."""
        solid, end = (round(_share(share) * width) for share in (self.filled, self.reach))
        return solid, max(end - solid, 0)


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Cautions:
    notices: Sequence[Notice]

    @property
    def texts(self) -> list[str]:
        return [f"{notice.message} ({notice.code})" for notice in self.notices]


@dataclass(frozen=True)
class ReportTable:
    """`align` has an l or r for each column; without it only the first is set left."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell | Bar]]
    title: str = ""
    note: str = ""
    align: str = ""

    @property
    def has_bars(self) -> list[bool]:
        columns = range(len(self.header))
        return [any(isinstance(row[index], Bar) for row in self.rows) for index in columns]

    @property
    def set_right(self) -> list[bool]:
        """For each column, whether it is set right. Bars never are."""
        letters = (self.align or "l").ljust(len(self.header), "r")
        return [letters[index] == "r" and not bars for index, bars in enumerate(self.has_bars)]


@dataclass(frozen=True)
class IntervalChart:
    """A dot with whiskers for each label. Drawn on pages only."""

    title: str
    axis: str
    points: Sequence[tuple[str, Estimate]]
    reference: float | None = None


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None
    style: Style = "line"

    @classmethod
    def banded(
        cls, label: str, x: Sequence[float], y: Sequence[Estimate], style: Style = "marked"
    ) -> "Series":
        band = [each.low for each in y], [each.high for each in y]
        return cls(label, x, [each.value for each in y], band, style)


@dataclass(frozen=True)
class LineChart:
    """Drawn on pages only. `x_labels` names the positions 1, 2, ... of the x axis."""

    title: str
    x_axis: str
    y_axis: str
    series: Sequence[Series]
    x_labels: Sequence[str] = ()
    unit_square: bool = False
    log_x: bool = False


@dataclass(frozen=True)
class RankDiagram:
    """Demšar's diagram: models by average rank, joined where they cannot be told apart."""

    ranks: Sequence[tuple[str, float]]
    critical_difference: float
    cliques: Sequence[tuple[int, int]]  # first and last position in `ranks`, which is best first


Chart = IntervalChart | LineChart | RankDiagram
Block = Heading | Paragraph | Cautions | ReportTable | Chart


@dataclass(frozen=True)
class Document:
    """`headline` is the finding, in sentences. Formats add the warnings and requirements."""

    title: str
    headline: str
    blocks: Sequence[Block]
    brief: Sequence[Block] | None = None  # what a terminal shows in their place

    @property
    def has_sections(self) -> bool:
        """Such a document orders its blocks, and places the warnings, by itself."""
        return any(isinstance(block, Heading) for block in self.blocks)
