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
    """A variance-stabilizing transform and its inverse.

    `moved(value, change)` is the untransformed value after a change, which is a difference or, for
    LOG, a log ratio.
    """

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
    """A statistic's values over time, with the settings that decide its control limits.

    `series` has the value in the baseline, or in each past delivery, and last the value in the
    table that is being checked. It has NaN where a value is unknown. Changes are differences, or
    log ratios if `scale` is LOG.
    """

    label: str
    series: Floats
    scale: Transform
    # The size from which a change matters in practice. A smaller change can still be a finding if
    # it is far larger than any in a long history.
    notable: float = 0
    least: float = 0  # a smaller change is never a finding
    # For a mean or a share: the effective rows behind each value, and one row's standard deviation
    # after the transform.
    rows: Floats | None = None
    deviation: float = 0.5

    # These are used only when the limits come from sampling error.
    drifts: bool = False  # if so, a change only warns, since a new mix of healthy rows can cause it
    is_defect: bool = False  # if so, a rise below `notable` counts when the baseline's is near 0

    # These are used only when the limits come from a history.
    widening: float = 1  # a factor on the limits' width
    lenient: bool = False  # whether the limits admit any change that the history has shown twice
    gross_change: float = math.inf  # a cap on the width, unless past errors are often this large
    never_falls: bool = False
    standard_error: float = 0  # of the newest value, if it has no `rows`


@dataclass(frozen=True)
class Limits:
    """The lower and upper control limits `low` and `high`, around the usual value `centre`.

    `lowest` is the lowest of the plausible point forecasts of the statistic. `error` is its largest
    past forecast error after trimming, on the variance-stabilized scale. If there is a `p_value`, a
    value outside the limits counts as a change only if the p-value is significant too.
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
    """A statistic's newest value, compared with control limits that are computed on demand."""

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
        """Whether the change from the usual value is statistically significant.

        It is True if the limits come without a p-value, and False if there are no limits.
        """
        return self.limits is not None and (self.limits.p_value or 0) <= POWER.alpha

    @cached_property
    def side(self) -> int:
        """-1 if the newest value is below the limits, 1 if above, and 0 if within or unknown."""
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
        """The values and limits that a report draws, or None if there is no history."""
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
    def usual_range_text(self) -> str:
        return " to ".join(dict.fromkeys(map(self.formatted, self.usual_range)))

    @property
    def usual_text(self) -> str:
        return f"usually {self.usual_range_text}"
