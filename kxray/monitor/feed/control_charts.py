"""Control charts: a statistic's value in the newest delivery, against limits from the history."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.core import Floats
from kxray.monitor.feed.limits import MedianForecast, MedianForecaster
from kxray.monitor.findings import Finding, FindingCode, Trace


@dataclass(frozen=True)
class ControlChartConstants:
    """Judgements."""

    sampling_errors: float = 4.5  # standard errors added to the limits, for a small delivery
    # The multiple of a large past forecast error that sets the limits under `lenient` or
    # `gross_change`.
    precedent_factor: float = 1.5
    periods_shown: int = 60


CHARTS = ControlChartConstants()


@dataclass(frozen=True)
class Transform:
    """A variance-stabilizing transform and its inverse."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[float], float]


IDENTITY = Transform(np.asarray, float)
LOG = Transform(np.log, lambda x: math.exp(min(x, 700)))
SHARE = Transform(
    lambda shares: np.arcsin(np.sqrt(shares.clip(0, 1))),
    lambda angle: math.sin(min(max(angle, 0), math.pi / 2)) ** 2,
)


@dataclass(frozen=True)
class ControlChart:
    """A statistic by delivery. `series` ends with the newest, and has NaN where it is unknown."""

    label: str
    series: Floats
    scale: Transform
    least: float  # the smallest change that counts: a difference, or a log ratio under LOG
    periods: Sequence[str]
    forecaster: MedianForecaster
    widening: float  # a factor on the width of the limits
    standard_error: float = 0  # of the newest value, after the transform
    lenient: bool = False  # whether the limits admit any change that the history has shown twice
    # A cap on the limits' historical half-width, unless past errors are often this large.
    gross_change: float = math.inf

    @property
    def value(self) -> float:
        return float(self.series[-1])

    @cached_property
    def forecast(self) -> MedianForecast | None:
        return self.forecaster.forecast(self.scale.forward(self.series[:-1]))

    @property
    def centre(self) -> float:
        return self.scale.inverse(self.forecast.centre) if self.forecast else math.nan

    @property
    def change(self) -> float:
        return self.value - self.centre

    @cached_property
    def side(self) -> int:
        """-1 below the limits, 1 above, and 0 within them or if either is unknown."""
        if math.isnan(self.value) or not self.forecast:
            return 0
        low, high = self.limits
        return (self.value > high) - (self.value < low)

    @cached_property
    def limits(self) -> tuple[float, float]:
        forecast, least, inverse = self.forecast, self.least, self.scale.inverse
        assert forecast
        precedent = CHARTS.precedent_factor * forecast.second_largest_error * self.lenient
        cap = max(self.gross_change, CHARTS.precedent_factor * forecast.error)
        historical = min(max(forecast.half_width, precedent), cap)
        width = self.widening * math.hypot(historical, CHARTS.sampling_errors * self.standard_error)
        low, high = sorted((forecast.centre, forecast.latest))
        if self.scale is SHARE:
            lower = min(inverse(low - width), inverse(low) - least)
            upper = max(inverse(high + width), inverse(high) + least)
            return max(lower, 0), min(upper, 1)
        return inverse(low - max(width, least)), inverse(high + max(width, least))

    @property
    def usual_range(self) -> tuple[float, float]:
        assert self.forecast
        centre, error = self.forecast.centre, self.forecast.error
        return self.scale.inverse(centre - error), self.scale.inverse(centre + error)

    def trace(self) -> Trace:
        shown = np.flatnonzero(~np.isnan(self.series[:-1]))[-CHARTS.periods_shown :]
        names, history = tuple(self.periods[at] for at in shown), tuple(self.series[shown].tolist())
        (low, high), is_share = self.usual_range, self.scale is SHARE
        return Trace(self.label, is_share, self.value, low, high, self.limits, names, history)

    def finding(self, code: FindingCode, columns: Sequence[str], text: str, size: float) -> Finding:
        return Finding(code, tuple(columns), text, min(float(size), 1.0), None, self.trace())

    def formatted(self, value: float) -> str:
        if self.scale is SHARE:
            return f"{value:.1%}" if 0.0005 < min(value, 1 - value) < 0.01 else f"{value:.0%}"
        low, high = self.usual_range
        size = min(high - low or abs(value), abs(value)) or 1.0
        decimals = max(1 - math.floor(math.log10(size)), 0)
        return f"{value:z,.{decimals}f}" if decimals < 7 and abs(value) < 1e12 else f"{value:.3g}"

    @property
    def share_text(self) -> str:
        """The newest share beside the usual ones, as in "40% of rows (usually 1% to 3%)"."""
        return f"{self.value_text} of rows ({self.usual_text})"

    @property
    def value_text(self) -> str:
        return self.formatted(self.value)

    @property
    def usual_text(self) -> str:
        return "usually " + " to ".join(dict.fromkeys(map(self.formatted, self.usual_range)))
