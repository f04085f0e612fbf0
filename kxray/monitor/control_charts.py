"""Control charts: what a rule measures in a table, and the limits that it is judged against."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from kxray.core import Floats
from kxray.monitor.findings import Finding, FindingCode, Trace
from kxray.monitor.power import POWER

_PERIODS_SHOWN = 60


@dataclass(frozen=True)
class Transform:
    """A variance-stabilizing transform and its inverse. `moved` adds a change to a raw value."""

    forward: Callable[[Floats], Floats]
    inverse: Callable[[float], float]
    moved: Callable[[float, float], float]


IDENTITY = Transform(np.asarray, float, operator.add)
LOG = Transform(
    np.log, lambda x: math.exp(min(x, 700)), lambda x, change: x * math.exp(min(change, 700))
)
SHARE = Transform(
    lambda shares: np.arcsin(np.sqrt(shares.clip(0, 1))),
    lambda angle: math.sin(min(max(angle, 0), math.pi / 2)) ** 2,
    lambda share, change: min(max(share + change, 0), 1),
)


@dataclass(frozen=True)
class Measure:
    """A statistic in the baseline, or in each past delivery, and last in the table to be judged.

    `series` has NaN where it is unknown. Changes are differences, or log ratios under LOG.
    """

    label: str
    series: Floats
    scale: Transform
    # A change that is large enough to count. A smaller one counts too if it is far beyond any that
    # a long history has shown.
    notable: float = 0
    least: float = 0  # a smaller change never counts
    # For a mean or a share: the effective rows behind each value, and one row's standard deviation
    # after the transform.
    rows: Floats | None = None
    deviation: float = 0.5

    # These are used only when the limits come from sampling error.
    drifts: bool = False  # whether a new mix of healthy rows moves it, so that it only warns
    is_defect: bool = (
        False  # whether a rise below `notable` counts if the baseline had next to none
    )

    # These are used only when the limits come from a history.
    widening: float = 1  # a factor on the limits' width
    lenient: bool = False  # whether the limits admit any change that the history has shown twice
    gross_change: float = math.inf  # a cap on the width, unless past errors are often this large
    never_falls: bool = False
    standard_error: float = 0  # of the newest value, if it has no `rows`


@dataclass(frozen=True)
class Limits:
    """The control limits `low` and `high`, around the usual value `centre`.

    `lowest` is the lowest plausible forecast. `error` is how far deliveries usually lie from the
    centre, after the transform. Limits from sampling error need a significant `p_value` too.
    """

    centre: float
    low: float
    high: float
    lowest: float
    error: float = 0
    p_value: float | None = None


class LimitSource(Protocol):
    @property
    def periods(self) -> Sequence[str]: ...

    def limits(self, measure: Measure) -> Limits | None: ...


@dataclass(frozen=True)
class ControlChart:
    """A measure with its limits, which are computed only if they are needed."""

    measure: Measure
    source: LimitSource

    @cached_property
    def limits(self) -> Limits | None:
        return self.source.limits(self.measure)

    @property
    def value(self) -> float:
        return float(self.measure.series[-1])

    @property
    def centre(self) -> float:
        return self.limits.centre if self.limits else math.nan

    @property
    def error(self) -> float:
        return self.limits.error if self.limits else math.nan

    @property
    def change(self) -> float:
        return self.value - self.centre

    @property
    def is_significant(self) -> bool:
        """Whether the change is beyond sampling error, where that has been tested."""
        return self.limits is not None and (self.limits.p_value or 0) <= POWER.alpha

    @cached_property
    def side(self) -> int:
        """-1 below the limits, 1 above, and 0 within them or if either is unknown."""
        has_changed = (np.abs(self.measure.series - self.value) > 0).any()
        if not (has_changed and self.limits and self.is_significant):
            return 0
        return (self.value > self.limits.high) - (self.value < self.limits.low)

    @property
    def usual_range(self) -> tuple[float, float]:
        scale = self.measure.scale
        centre = float(scale.forward(np.array(self.centre)))
        return scale.inverse(centre - self.error), scale.inverse(centre + self.error)

    def trace(self) -> Trace | None:
        """The chart's figures, or None without a history."""
        if not (self.source.periods and self.limits):
            return None
        past, is_share = self.measure.series[:-1], self.measure.scale is SHARE
        shown = np.flatnonzero(~np.isnan(past))[-_PERIODS_SHOWN:]
        names, history = tuple(self.source.periods[at] for at in shown), tuple(past[shown].tolist())
        (low, high), limits = self.usual_range, (self.limits.low, self.limits.high)
        return Trace(self.measure.label, is_share, self.value, low, high, limits, names, history)

    def finding(self, code: FindingCode, columns: Sequence[str], text: str, size: float) -> Finding:
        p_value = self.limits.p_value if self.limits else None
        return Finding(code, tuple(columns), text, min(float(size), 1.0), p_value, self.trace())

    def formatted(self, value: float) -> str:
        if self.measure.scale is SHARE:
            rarer = min(value, 1 - value)
            return f"{value:.{0 if rarer < 5e-5 or rarer >= 0.03 else 1 if rarer >= 1e-3 else 2}%}"
        low, high = self.usual_range
        size = min(high - low or abs(self.change) or abs(value), abs(value)) or 1.0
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
