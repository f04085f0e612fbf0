"""What a learning curve says of one score: with more rows, with unlimited rows, and of a goal."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from kxray.core import Estimate, Floats
from kxray.information.curve import CurvePosterior

MoreRows = Literal["would_help", "little_help", "unclear"]
GoalVerdict = Literal["reached", "more_rows", "new_columns", "unclear"]

MORE = 10  # times the rows, that a verdict on more rows is about
FURTHEST = 1000  # times the rows, beyond which no goal is sought
# Judgements, which benchmarks/backtest.py checks. Gains are in units like those of R² or AUC.
_WORTH_HAVING, _OF_WHAT_IS_LEFT, _TRIFLE = 0.015, 0.25, 0.001
_SURELY_MET, _LIKELY_MET = 0.9, 0.75
_STEEPER = 2  # times the most that is otherwise expected


@dataclass(frozen=True)
class Outlook:
    """Scores are signed so that more is better."""

    curve: CurvePosterior
    points: Sequence[tuple[float, Estimate]]  # by their share of today's rows; the last is today's
    floor: float  # the score with no inputs
    after: Callable[[Floats], Floats]  # today's score, once its shortfall's logarithm falls so far
    hidden: float  # what so few rows could hide
    confidence: float
    may_steepen: bool = False  # as where more rows make each entity, or each word, better known

    @property
    def reached(self) -> Estimate:
        return self.points[-1][1]

    @property
    def ceiling(self) -> Estimate:
        found = self._extended(math.inf)
        return Estimate(found.value, self.reached.low, max(found.high, found.value + self.hidden))

    def forecast(self, growth: float) -> Estimate:
        """What a table with `growth` times the rows would reach, given its own sampling error."""
        if growth > 1:
            return self._extended(growth)
        shares, scores = zip(*((share, score.value) for share, score in self.points), strict=True)
        if growth < shares[0]:  # below the first point, the score falls to that of no inputs
            value = self.floor + (scores[0] - self.floor) * math.sqrt(growth / shares[0])
        else:
            value = float(np.interp(math.log(growth), np.log(shares), scores))
        down, up = self._margins(math.sqrt(1 / growth))
        # The lower points borrowed their tuning from more rows, so a whole run may do worse.
        return Estimate(value, value - math.hypot(down, self.reached.value - value), value + up)

    def gain(self, growth: float) -> Estimate:
        falls = self.curve.fall(growth, (0.5, 1 - self.confidence, self.confidence))
        falls[-1] *= _STEEPER if self.may_steepen else 1
        value, *ends = self.after(falls) - self.after(np.zeros(1))
        return Estimate(value, min(value, *ends), max(value, *ends))

    def more_rows(self, unit: float, is_thin: bool) -> MoreRows:
        """`unit` is a change in the score that is as large as a whole point of R²."""
        gain, worth = self.gain(MORE), self._worth_having(unit)
        if self.curve.has_risen and gain.value >= worth and gain.low >= worth / 3:
            return "would_help"
        return "unclear" if is_thin or gain.high >= 4 / 3 * worth else "little_help"

    def _worth_having(self, unit: float) -> float:
        left = float(np.diff(self.after(np.array([0, math.inf])))[0])
        return max(min(_WORTH_HAVING * unit, _OF_WHAT_IS_LEFT * left), _TRIFLE * unit)

    def toward(self, goal: float, is_open: bool) -> tuple[GoalVerdict, Estimate | None]:
        """The verdict and, if it is more rows, how many times today's."""
        if goal <= self.floor or (today := self._chance(goal, 1)) >= _SURELY_MET:
            return "reached", None
        top = self.ceiling.high
        if goal > top + is_open * (top - self.reached.value):
            return "new_columns", None
        # From here on, supposing that today's rows fall short.
        growths = np.geomspace(1, FURTHEST, 60)
        chances = (np.array([self._chance(goal, each) for each in growths]) - today) / (1 - today)
        if (ever := chances[-1]) < _LIKELY_MET or not self.curve.has_risen:
            return "unclear", None
        shares = np.array([0.5, (1 - self.confidence) / 2 * ever, (1 + self.confidence) / 2 * ever])
        value, *ends = np.exp(np.interp(shares, chances, np.log(growths)))
        return "more_rows", Estimate(value, min(value, *ends), max(value, *ends))

    def _extended(self, growth: float) -> Estimate:
        gain, (down, up) = self.gain(growth), self._margins(math.sqrt(1 + 1 / growth))
        value = max(self.reached.value, self.floor) + gain.value
        low = value - math.hypot(down, gain.value - gain.low)
        return Estimate(value, low, value + math.hypot(up, gain.high - gain.value))

    def _margins(self, scale: float) -> tuple[float, float]:
        reached = self.reached
        return scale * (reached.value - reached.low), scale * (reached.high - reached.value)

    def _chance(self, goal: float, growth: float) -> float:
        down, up = self._margins(1 / special.ndtri((1 + self.confidence) / 2))
        ahead = self.after(self.curve.falls(growth)) - goal
        standardized = ahead / (np.where(ahead > 0, down, up) + 1e-12 * abs(goal) + 1e-300)
        return float((self.curve.weights * special.ndtr(standardized)).sum())
