"""A figure that each delivery has, read for the newest against the history."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Floats
from kxray.drift.feed.limits import Calendar, Usual
from kxray.drift.findings import Trace

_ERRORS = 4.5  # of sampling, which bound a small delivery's figure whatever the history
_BEYOND_RECORD = 1.5
_PERIODS_TRACED = 60


@dataclass(frozen=True)
class Scale:
    """On which a figure varies by about as much wherever it stands."""

    onto: Callable[[Floats], Floats]
    back: Callable[[float], float]


PLAIN = Scale(np.asarray, float)
LOG = Scale(np.log, lambda x: math.exp(min(x, 700)))
SHARE = Scale(
    lambda shares: np.arcsin(np.sqrt(shares.clip(0, 1))),
    lambda angle: math.sin(min(max(angle, 0), math.pi / 2)) ** 2,
)


@dataclass(frozen=True)
class Measure:
    """`course` ends with the newest delivery, and has NaN for one without the figure.

    `least` is the smallest change that matters: a difference, or on the log scale a factor's
    logarithm. `noise` is the newest figure's standard error on its scale.
    """

    label: str
    course: Floats
    scale: Scale
    least: float
    noise: float
    calendar: Calendar
    leeway: float = 1.0  # widens or narrows the limits
    heeds_records: bool = False
    gross: float = math.inf  # a change that counts unless the history often has such

    def unheard_of(self) -> "Measure":
        """For a change that is no known fault, and so is normal if the history has it twice."""
        return replace(self, heeds_records=True)

    @property
    def value(self) -> float:
        return float(self.course[-1])

    @cached_property
    def usual(self) -> Usual | None:
        return self.calendar.usual(self.scale.onto(self.course[:-1]))

    @property
    def centre(self) -> float:
        return self.scale.back(self.usual.centre) if self.usual else math.nan

    @cached_property
    def side(self) -> int:
        """-1 below the limits, 1 above, and 0 within them or if either is unknown."""
        if math.isnan(self.value) or not self.usual:
            return 0
        low, high = self.limits
        return (self.value > high) - (self.value < low)

    @cached_property
    def limits(self) -> tuple[float, float]:
        assert self.usual
        known = max(self.usual.reach, _BEYOND_RECORD * self.usual.record * self.heeds_records)
        known = min(known, max(self.gross, _BEYOND_RECORD * self.usual.error))
        reach = self.leeway * math.hypot(known, _ERRORS * self.noise)
        least, back = self.least, self.scale.back
        low, high = sorted((self.usual.centre, self.usual.latest))
        if self.scale is SHARE:
            ends = (
                min(back(low - reach), back(low) - least),
                max(back(high + reach), back(high) + least),
            )
            return max(ends[0], 0), min(ends[1], 1)
        return back(low - max(reach, least)), back(high + max(reach, least))

    @property
    def usual_range(self) -> tuple[float, float]:
        assert self.usual
        centre, error = self.usual.centre, self.usual.error
        return self.scale.back(centre - error), self.scale.back(centre + error)

    def trace(self, periods: Sequence[str]) -> Trace:
        shown = np.flatnonzero(~np.isnan(self.course[:-1]))[-_PERIODS_TRACED:]
        history = tuple(periods[at] for at in shown), tuple(self.course[shown].tolist())
        ends = *self.usual_range, self.limits
        return Trace(self.label, self.scale is SHARE, self.value, *ends, *history)

    def written(self, figure: float) -> str:
        if self.scale is SHARE:
            return (
                f"{figure:.0%}" if not 0.0005 < min(figure, 1 - figure) < 0.01 else f"{figure:.1%}"
            )
        low, high = self.usual_range
        size = min(high - low or abs(figure), abs(figure)) or 1.0
        decimals = max(1 - math.floor(math.log10(size)), 0)
        return (
            f"{figure:z,.{decimals}f}" if decimals < 7 and abs(figure) < 1e12 else f"{figure:.3g}"
        )

    @property
    def now(self) -> str:
        return self.written(self.value)

    @property
    def usually(self) -> str:
        return "usually " + " to ".join(dict.fromkeys(map(self.written, self.usual_range)))
