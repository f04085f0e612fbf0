"""Tests of a difference, and corrections for making many of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import SupportsFloat

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.stats.binning import dense_codes
from kxray.stats.sampling import Sampling, Statistic, freedom_of
from kxray.stats.units import power_of_two

# Rows are planned so that a test would succeed this often, as is usual (Cohen, 1988).
POWER = 0.8
# No test proves anything outright. A p-value too small for a number to hold is given as this.
LEAST_P = 1e-300


def above_zero(p_value: SupportsFloat) -> float:
    return min(max(float(p_value), LEAST_P), 1.0)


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

    def as_tested(self, confidence: float, p_value: float, adjusted: float) -> Estimate:
        """An interval that holds zero exactly if the adjusted test leaves zero possible."""
        plain = self.interval(confidence)
        is_significant = adjusted < 1 - confidence
        if is_significant != (plain.low <= 0 <= plain.high):
            return plain
        if is_significant:  # Miettinen's interval takes its error from the test
            errors = -float(special.stdtrit(self.freedom, p_value / 2))
            return replace(self, error=abs(self.value) / errors).interval(confidence)
        wider = self.interval(1 - (1 - confidence) * p_value / adjusted)
        return Estimate(self.value, min(wider.low, 0), max(wider.high, 0))

    @property
    def p_value(self) -> float:
        """Two-sided, against zero. With no spread at all, that of every unit's sign agreeing."""
        if self.value == 0:
            return 1.0
        if self.error <= 1e-12 * abs(self.value):
            return above_zero(0.5**self.freedom)
        return above_zero(2 * special.stdtr(self.freedom, -abs(self.value) / self.error))

    @property
    def p_above(self) -> float:
        """One-sided, against zero or less."""
        return self.p_value / 2 if self.value > 0 else 1 - self.p_value / 2


def measure(statistic: Statistic, sampling: Sampling) -> Measurement:
    """The statistic with its error. On plain rows, a mean gives Student's t-test."""
    error = sampling.standard_error(statistic)
    return Measurement(statistic.value, error, sampling.freedom_for(statistic))


def measure_ranking(
    statistic: Statistic, sampling: Sampling, is_positive: Bools, periods: Ints | None = None
) -> Measurement:
    """As `measure`, with each unit's leverage taken within its class: DeLong's variance.

    With `periods`, a row is paired only with the other class's rows in the same period.
    """
    leverage = sampling.by_unit(_shares_of_pairs(is_positive, sampling, periods))
    other = sampling.by_unit(_shares_of_pairs(~is_positive, sampling, periods))
    unfitted = sampling.unfitted(leverage)
    np.minimum(unfitted, sampling.unfitted(other), out=unfitted)
    np.maximum(leverage, other, out=leverage)
    del other
    error = sampling.standard_error(statistic, unfitted)
    return Measurement(statistic.value, error, freedom_of(leverage))


def ranking_interval(
    statistic: Statistic, sampling: Sampling, is_positive: Bools, periods: Ints | None = None
) -> Estimate:
    """DeLong's interval in Wilson's form, which leans away from 0 and 1 and never collapses."""
    both = measure_ranking(statistic, sampling, is_positive, periods), measure(statistic, sampling)
    wanted, plain = (found.critical(sampling.confidence) * found.error for found in both)
    widened = statistic.influence * (wanted / plain if plain else 1.0)
    return sampling.proportion(replace(statistic, influence=widened))


def padded(measured: Measurement, step: float, sampling: Sampling) -> Measurement:
    """A difference of losses that move in steps, with one made-up disagreement each way.

    Models that seldom disagree would otherwise get an interval of almost no width (Bonett, Price).
    """
    row = step / min(sampling.weighted_rows, sampling.most_worth())
    return replace(measured, error=math.hypot(measured.error, row, row))


def resampled(values: Floats, test_over_train: float) -> Measurement:
    """The mean over overlapping splits, with Nadeau and Bengio's correction of its variance."""
    unit = power_of_two(values)
    variance = (1 / len(values) + test_over_train) * float((values / unit).var(ddof=1))
    return Measurement(float(values.mean()), unit * math.sqrt(variance), len(values) - 1)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided chance of so uneven a split of fair coin tosses."""
    if wins == losses:
        return 1.0
    return above_zero(2 * special.betainc(max(wins, losses), min(wins, losses) + 1, 0.5))


def holm(p_values: Sequence[float] | Floats) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    given = np.asarray(p_values, float)
    order = np.argsort(given)
    adjusted = np.empty_like(given)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return [above_zero(p) for p in adjusted]


def growth_needed(error: float, distance: float, confidence: float) -> float:
    """How many times the rows it takes to tell a figure from one `distance` away."""
    errors_apart = special.ndtri((1 + confidence) / 2) + special.ndtri(POWER)
    return float((errors_apart * error / distance) ** 2)


def _shares_of_pairs(in_class: Bools, sampling: Sampling, periods: Ints | None) -> Floats:
    """Each row's share of the pairs between this class and the other; 0 for the other's rows."""
    shares = np.where(in_class, sampling.shares, 0)
    if periods is not None:
        codes = dense_codes(periods)
        shares *= np.bincount(codes, sampling.shares * ~in_class)[codes]
    shares /= shares.sum()
    return shares
