"""Extrapolates one score's learning curve to more rows, to unlimited rows, and to a goal."""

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

GROWTH_FACTOR = 10  # the verdict on more rows is about this multiple of the current rows


@dataclass(frozen=True)
class VerdictConstants:
    """Thresholds for verdicts, checked by benchmarks/backtest.py. Gains are on the scale of R²."""

    worthwhile_gain: float = 0.015
    # A gain of this share of the shortfall is worthwhile too, if that is less.
    worthwhile_share: float = 0.25
    least_gain: float = 0.001  # that can be worthwhile
    sure: float = 0.9  # the probability from which a goal counts as met with the current rows
    # The probability from which more rows are said to meet it. At two in three, twice as many
    # impossible goals were promised on small simulated tables.
    likely: float = 0.75
    # A goal takes new columns if it passes the ceiling's upper bound by this share of that bound's
    # distance from the score, or by the whole distance if `top_is_open`.
    closed_margin: float = 0.5
    most_growth: int = 1000  # times the rows, beyond which no goal is sought
    steepening_factor: int = 2  # on the upper bound, for a curve that may steepen
    open_rows: int = 1000  # the ceiling may be too low with fewer effective rows than this,
    open_gain: float = 0.08  # or if the curve still promises this much
    most_undetectable: float = 0.02  # beyond which the rows are too few to rule out a gain


VERDICTS = VerdictConstants()


@dataclass(frozen=True)
class ScoreCurve:
    """One metric's score as a function of the number of training rows, with its extrapolation.

    Losses are negated, so that higher is always better.
    """

    posterior: CurvePosterior
    # (share of the current rows, score); the last uses all the rows.
    points: Sequence[tuple[float, Estimate]]
    floor: float  # the score with no inputs
    score_after: Callable[[Floats], Floats]  # given a fall in the log shortfall
    undetectable: float  # the largest gain that so few rows could fail to show
    confidence: float
    may_steepen: bool = False  # as where more rows make each entity, or each word, better known

    @property
    def reached(self) -> Estimate:
        return self.points[-1][1]

    @property
    def ceiling(self) -> Estimate:
        """The score with unlimited rows. Its upper end is a one-sided bound at `confidence`."""
        gain, (_, error) = self.gain(math.inf), self._standard_errors()
        value = max(self.reached.value, self.floor) + gain.value
        margin = math.hypot(special.ndtri(self.confidence) * error, gain.high - gain.value)
        return Estimate(value, self.reached.low, value + max(margin, self.undetectable))

    def forecast(self, growth: float) -> Estimate:
        """The predicted score with `growth` times the rows, allowing for its sampling error."""
        if growth > 1:
            return self._extrapolated(growth)
        shares, scores = zip(*((share, score.value) for share, score in self.points), strict=True)
        if growth < shares[0]:  # below the first point, the score falls to that of no inputs
            value = self.floor + (scores[0] - self.floor) * math.sqrt(growth / shares[0])
        else:
            value = float(np.interp(math.log(growth), np.log(shares), scores))
        down, up = self._margins(math.sqrt(1 / growth))
        # The smaller fits were tuned on more rows than they used, so a real run may do worse.
        return Estimate(value, value - math.hypot(down, self.reached.value - value), value + up)

    def gain(self, growth: float) -> Estimate:
        """The posterior median gain from `growth` times the rows, with one-sided bounds."""
        levels = 0.5, 1 - self.confidence, self.confidence
        reductions = self.posterior.reduction_quantiles(growth, levels)
        reductions[-1] *= VERDICTS.steepening_factor if self.may_steepen else 1
        value, *ends = self.score_after(reductions) - self.score_after(np.zeros(1))
        return Estimate(value, min(value, *ends), max(value, *ends))

    def more_rows(self, unit: float, is_underpowered: bool) -> MoreRows:
        """The verdict on whether ten times the rows would improve the score.

        `unit` is the change in this metric that is comparable to a change of 1 in R².
        """
        shortfall = float(np.diff(self.score_after(np.array([0, math.inf])))[0])
        worthwhile = min(VERDICTS.worthwhile_gain * unit, VERDICTS.worthwhile_share * shortfall)
        gain, worthwhile = self.gain(GROWTH_FACTOR), max(worthwhile, VERDICTS.least_gain * unit)
        if self.posterior.has_risen and gain.value >= worthwhile and gain.low >= worthwhile / 3:
            return "would_help"
        return "unclear" if is_underpowered or gain.high >= 4 / 3 * worthwhile else "little_help"

    def chance_of(self, goal: float) -> float:
        """The probability of meeting the goal with up to `most_growth` times the current rows."""
        return 1.0 if goal <= self.floor else self._probability(goal, VERDICTS.most_growth)

    def goal_verdict(self, goal: float, is_open: bool) -> tuple[GoalVerdict, Estimate | None]:
        """Whether the score `goal` is "reached", "unclear", or needs "more_rows" or "new_columns".

        The verdict is returned with the factor by which the rows must grow, which is None unless it
        is "more_rows". `is_open` says that the best achievable score may exceed the ceiling's
        interval, so the goal must lie further above that for "new_columns".
        """
        if goal <= self.floor or (today := self._probability(goal, 1)) >= VERDICTS.sure:
            return "reached", None
        if goal <= self.reached.value:  # probably met, so nothing calls for more rows
            return "unclear", None
        top = self.ceiling.high
        margin = (top - self.reached.value) * (1 if is_open else VERDICTS.closed_margin)
        if goal > top + margin:
            return "new_columns", None
        if (ever := self.chance_of(goal)) < VERDICTS.likely or not self.posterior.has_risen:
            return "unclear", None
        growths = np.geomspace(1, VERDICTS.most_growth, 60)
        probabilities = np.array([self._probability(goal, growth) for growth in growths])
        # The interval supposes that the current rows do not meet the goal, and that more rows do.
        tail = (1 - self.confidence) / 2 * (ever - today)
        shares = np.array([0.5, today + tail, ever - tail])
        value, *ends = np.exp(np.interp(shares, probabilities, np.log(growths)))
        return "more_rows", Estimate(value, min(value, *ends), max(value, *ends))

    def _extrapolated(self, growth: float) -> Estimate:
        gain, (down, up) = self.gain(growth), self._margins(math.sqrt(1 + 1 / growth))
        value = max(self.reached.value, self.floor) + gain.value
        low = value - math.hypot(down, gain.value - gain.low)
        return Estimate(value, low, value + math.hypot(up, gain.high - gain.value))

    def _margins(self, scale: float) -> tuple[float, float]:
        reached = self.reached
        return scale * (reached.value - reached.low), scale * (reached.high - reached.value)

    def _standard_errors(self) -> tuple[float, float]:
        """The standard errors that the interval of `reached` implies, downwards and upwards."""
        return self._margins(1 / special.ndtri((1 + self.confidence) / 2))

    def _probability(self, goal: float, growth: float) -> float:
        """The posterior probability that the score with `growth` times the rows meets the goal."""
        down, up = self._standard_errors()
        excess = self.score_after(self.posterior.log_reductions(growth)) - goal
        standardized = excess / (np.where(excess > 0, down, up) + 1e-12 * abs(goal) + 1e-300)
        return float((self.posterior.weights * special.ndtr(standardized)).sum())
