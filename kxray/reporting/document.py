"""A report for people, free of any format. Every string in it is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kxray.core import Estimate, Notice

Tone = Literal["plain", "good", "bad", "faint"]
Style = Literal["line", "marked", "dashed", "points"]


def _clip_to_unit(figure: float) -> float:
    return min(figure, 1.0) if figure > 0 else 0.0


@dataclass(frozen=True)
class Cell:
    """A table cell: its text, and a `tone` such as "good" or "bad" that sets how it is styled.

    `heat`, from 0 to 1, is the strength of its shading. In the report of a batch of jobs, `part` is
    the index of the job whose report the cell links to.
    """

    text: str
    tone: Tone = "plain"
    heat: float | None = None
    part: int | None = None

    @property
    def shade(self) -> float:
        return _clip_to_unit(self.heat or 0.0)


@dataclass(frozen=True)
class Bar:
    """A horizontal bar in a table cell, solid up to `filled` and hatched from there to `reach`.

    Both are fractions of the full width, from 0 to 1.
    """

    filled: float
    reach: float = 0.0

    def lengths(self, width: int) -> tuple[int, int]:
        """How much of `width` is solid, and how much hatched."""
        solid, end = (round(_clip_to_unit(share) * width) for share in (self.filled, self.reach))
        return solid, max(end - solid, 0)


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class WarningList:
    """A list of warnings."""

    notices: Sequence[Notice]

    @property
    def texts(self) -> list[str]:
        return [f"{notice.message} ({notice.code})" for notice in self.notices]


@dataclass(frozen=True)
class ReportTable:
    """A table. `align` has an l or r for each column; by default only the first is set left."""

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
        """For each column, whether it is right-aligned. A column of bars never is."""
        letters = (self.align or "l").ljust(len(self.header), "r")
        return [letters[index] == "r" and not bars for index, bars in enumerate(self.has_bars)]


@dataclass(frozen=True)
class IntervalChart:
    """A dot with whiskers for each labelled estimate, drawn only in HTML."""

    title: str
    axis: str
    points: Sequence[tuple[str, Estimate]]
    reference: float | None = None


@dataclass(frozen=True)
class Series:
    """One line of a chart. `band` holds the lower and upper ends of an interval at each x."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float], Sequence[float]] | None = None
    style: Style = "line"

    @classmethod
    def banded(
        cls, label: str, x: Sequence[float], y: Sequence[Estimate], style: Style = "marked"
    ) -> "Series":
        band = [estimate.low for estimate in y], [estimate.high for estimate in y]
        return cls(label, x, [estimate.value for estimate in y], band, style)


@dataclass(frozen=True)
class LineChart:
    """Lines on two axes, drawn only in HTML. `x_labels` names the x positions 1, 2, ..."""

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
Block = Heading | Paragraph | WarningList | ReportTable | Chart


@dataclass(frozen=True)
class Document:
    """A command's report: a title, a `headline` that states the main result, and the body.

    The body, `blocks`, consists of headings, paragraphs, warnings, tables and charts. The outcomes
    of --require and --fail-on are not part of it, and are added by `Page`.
    """

    title: str
    headline: str
    blocks: Sequence[Block]
    brief: Sequence[Block] | None = None  # what a terminal shows in their place, without --details

    @property
    def has_sections(self) -> bool:
        """Whether the document has headings.

        If so, renderers keep its blocks in the order given, and do not append the run's warnings.
        """
        return any(isinstance(block, Heading) for block in self.blocks)
