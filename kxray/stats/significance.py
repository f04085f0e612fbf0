"""Tests of a difference, and corrections for making many of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kxray.core.arrays import Bools, Floats
from kxray.core.estimate import Estimate
from kxray.stats.sampling import Sampling, Statistic

# Rows are planned so that a test would succeed this often.
POWER = 0.8


@dataclass(frozen=True)
class Measurement:
    """A figure whose error follows Student's t."""

    value: float
    error: float
    freedom: float

    def critical(self, confidence: float) -> float:
        return float(special.stdtrit(self.freedom, (1 + confidence) / 2))

    def interval(self, confidence: float) -> Estimate:
        margin = self.critical(confidence) * self.error
        return Estimate(self.value, self.value - margin, self.value + margin)

    def proportion(self, confidence: float) -> Estimate:
        """Wilson's interval, for a figure between 0 and 1."""
        units = round(self.freedom) + 1
        alone = Statistic(self.value, np.array([self.error * math.sqrt(1 - 1 / units)]))
        return Sampling(units, confidence=confidence).proportion(alone)

    @property
    def p_value(self) -> float:
        """Two-sided, against zero. With no spread at all, that of every unit's sign agreeing."""
        if self.value == 0:
            return 1.0
        if self.error <= 1e-12 * abs(self.value):
            return float(0.5**self.freedom)
        return float(2 * special.stdtr(self.freedom, -abs(self.value) / self.error))

    @property
    def p_above(self) -> float:
        """One-sided, against zero or less."""
        return self.p_value / 2 if self.value > 0 else 1 - self.p_value / 2


def measure(
    statistic: Statistic, sampling: Sampling, is_positive: Bools | None = None
) -> Measurement:
    """The statistic's error, in a form that holds for few or unequal units. Needs two of them.

    Each unit's influence is corrected for its leverage (Bell and McCaffrey's CR2), and the
    freedom is the effective number of units less one (Carter, Schnepel and Steigerwald). For plain
    rows that is Student's t; with `is_positive`, for a score of ranking, DeLong's variance.
    """
    if is_positive is None:
        leverage = by_unit(sampling.shares, sampling)
    else:
        leverage = by_unit(_shares_among(is_positive, sampling), sampling)
        leverage = np.maximum(leverage, by_unit(_shares_among(~is_positive, sampling), sampling))
    squares = np.square(by_unit(statistic.influence, sampling))
    squares /= np.maximum(1 - leverage, 1e-12)
    leverage = np.square(leverage)
    freedom = max(float(leverage.sum() ** 2 / (leverage @ leverage)) - 1, 1)
    return Measurement(statistic.value, math.sqrt(squares.sum()), freedom)


def by_unit(values: Floats, sampling: Sampling) -> Floats:
    if sampling.clusters is None:
        return values
    return np.asarray(np.bincount(sampling.clusters, values), float)


def padded(measured: Measurement, step: float, sampling: Sampling) -> Measurement:
    """A difference of losses that move in steps, with one made-up disagreement each way.

    Models that seldom disagree would otherwise get an interval of almost no width (Bonett, Price).
    """
    row = step * float(np.square(sampling.shares).sum())
    return replace(measured, error=math.sqrt(measured.error**2 + 2 * row**2))


def resampled(values: Floats, test_over_train: float) -> Measurement:
    """The mean over overlapping splits, with Nadeau and Bengio's correction of its variance."""
    variance = (1 / len(values) + test_over_train) * float(values.var(ddof=1))
    return Measurement(float(values.mean()), math.sqrt(variance), len(values) - 1)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided chance of so uneven a split of fair coin tosses."""
    if wins == losses:
        return 1.0
    return min(2 * float(special.betainc(max(wins, losses), min(wins, losses) + 1, 0.5)), 1.0)


def holm(p_values: Sequence[float] | Floats) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    given = np.asarray(p_values, float)
    order = np.argsort(given)
    adjusted = np.empty_like(given)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def growth_needed(error: float, distance: float, confidence: float) -> float:
    """How many times the rows it takes to tell a figure from one `distance` away."""
    errors_apart = special.ndtri((1 + confidence) / 2) + special.ndtri(POWER)
    return float((errors_apart * error / distance) ** 2)


def _shares_among(rows: Bools, sampling: Sampling) -> Floats:
    shares = np.where(rows, sampling.shares, 0)
    shares /= shares.sum()
    return shares
