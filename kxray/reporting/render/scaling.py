"""Brings a chart's figures into the range in which matplotlib can lay out an axis."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from kxray.reporting.document import IntervalChart, LineChart

# Margins and ticks overflow near 1e308, and an axis below 1e-287 is taken for a point.
_MOST_DIGITS = 100


@dataclass(frozen=True)
class _AxisScale:
    """The power of ten in which an axis is drawn."""

    power: int

    @classmethod
    def of(cls, figures: Iterable[float]) -> "_AxisScale":
        largest = max((abs(figure) for figure in figures if math.isfinite(figure)), default=0)
        power = math.floor(math.log10(largest or 1))
        return cls(power if abs(power) > _MOST_DIGITS else 0)

    def scaled(self, figure: float) -> float:
        # By Decimal, since the power itself may be no float.
        return float(Decimal(float(figure)).scaleb(-self.power)) if self.power else figure

    def all_scaled(self, figures: Sequence[float]) -> list[float]:
        return [self.scaled(figure) for figure in figures]

    def label(self, axis: str) -> str:
        return f"{axis} (×1e{self.power})" if self.power else axis


def scaled_intervals(chart: IntervalChart) -> IntervalChart:
    ends = (end for _, estimate in chart.points for end in (estimate.low, estimate.high))
    scale = _AxisScale.of([*ends, chart.reference or 0])
    return replace(
        chart,
        axis=scale.label(chart.axis),
        points=[(label, estimate.map(scale.scaled)) for label, estimate in chart.points],
        reference=chart.reference and scale.scaled(chart.reference),
    )


def scaled_lines(chart: LineChart) -> LineChart:
    x_scale = _AxisScale.of(x for series in chart.series for x in series.x)
    y_scale = _AxisScale.of(
        y for series in chart.series for ys in (series.y, *(series.band or ())) for y in ys
    )
    series = [
        replace(
            series,
            x=x_scale.all_scaled(series.x),
            y=y_scale.all_scaled(series.y),
            band=series.band
            and (y_scale.all_scaled(series.band[0]), y_scale.all_scaled(series.band[1])),
        )
        for series in chart.series
    ]
    return replace(
        chart, x_axis=x_scale.label(chart.x_axis), y_axis=y_scale.label(chart.y_axis), series=series
    )
