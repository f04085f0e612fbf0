"""Tests of a difference, and Holm's correction for multiple tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import SupportsFloat

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.stats.binning import dense_codes
from kxray.stats.sampling import Sampling, Statistic, effective_degrees_of_freedom
from kxray.stats.units import power_of_two

# The power that sample sizes are planned for, by convention (Cohen, 1988).
POWER = 0.8
# A p-value that would underflow is reported as this, so that none is ever zero.
MIN_P_VALUE = 1e-300


def clip_p_value(p_value: SupportsFloat) -> float:
    return min(max(float(p_value), MIN_P_VALUE), 1.0)


@dataclass(frozen=True)
class Measurement:
    """An estimate with its standard error, whose ratio follows Student's t."""

    value: float
    error: float
    degrees_of_freedom: float

    def critical(self, confidence: float) -> float:
        return float(special.stdtrit(self.degrees_of_freedom, (1 + confidence) / 2))

    def interval(self, confidence: float) -> Estimate:
        margin = self.critical(confidence) * self.error
        return Estimate(self.value, self.value - margin, self.value + margin)

    def interval_matching_test(
        self, confidence: float, p_value: float, adjusted: float
    ) -> Estimate:
        """An interval that contains zero exactly when the `adjusted` p-value is not significant.

        `p_value` is that of the test before its adjustment for multiple comparisons.
        """
        plain = self.interval(confidence)
        is_significant = adjusted < 1 - confidence
        if is_significant != (plain.low <= 0 <= plain.high):
            return plain
        if is_significant:  # Miettinen's interval takes its error from the test
            errors = -float(special.stdtrit(self.degrees_of_freedom, p_value / 2))
            return replace(self, error=abs(self.value) / errors).interval(confidence)
        wider = self.interval(1 - (1 - confidence) * p_value / adjusted)
        return Estimate(self.value, min(wider.low, 0), max(wider.high, 0))

    @property
    def p_value(self) -> float:
        """The p-value of the two-sided t-test that the true value is zero.

        If the standard error is zero, it is that of a sign test in which all units agree.
        """
        if self.value == 0:
            return 1.0
        if self.error <= 1e-12 * abs(self.value):
            return clip_p_value(0.5**self.degrees_of_freedom)
        return clip_p_value(
            2 * special.stdtr(self.degrees_of_freedom, -abs(self.value) / self.error)
        )

    @property
    def one_sided_p_value(self) -> float:
        """The p-value against a true value of zero or less."""
        return self.p_value / 2 if self.value > 0 else 1 - self.p_value / 2


def measure(statistic: Statistic, sampling: Sampling) -> Measurement:
    """The statistic's value, cluster-robust standard error and degrees of freedom, for a t-test."""
    error = sampling.standard_error(statistic)
    return Measurement(statistic.value, error, sampling.degrees_of_freedom_for(statistic))


def measure_ranking(
    statistic: Statistic, sampling: Sampling, is_positive: Bools, periods: Ints | None = None
) -> Measurement:
    """A ranking score, such as AUC, with DeLong's standard error.

    The correction for leverage is made within each class. With `periods`, a row is paired only with
    the other class's rows in the same period.
    """
    leverage = sampling.by_unit(_shares_of_pairs(is_positive, sampling, periods))
    other = sampling.by_unit(_shares_of_pairs(~is_positive, sampling, periods))
    factors = sampling.residual_variance_factors(leverage)
    np.minimum(factors, sampling.residual_variance_factors(other), out=factors)
    np.maximum(leverage, other, out=leverage)
    del other
    error = sampling.standard_error(statistic, factors)
    return Measurement(statistic.value, error, effective_degrees_of_freedom(leverage))


def ranking_interval(
    statistic: Statistic, sampling: Sampling, is_positive: Bools, periods: Ints | None = None
) -> Estimate:
    """The confidence interval of a ranking score such as AUC: Wilson's, with DeLong's variance.

    It keeps some width at a score of 0 or 1.
    """
    both = measure_ranking(statistic, sampling, is_positive, periods), measure(statistic, sampling)
    delong_margin, plain_margin = (m.critical(sampling.confidence) * m.error for m in both)
    widened = statistic.influence * (delong_margin / plain_margin if plain_margin else 1.0)
    return sampling.proportion(replace(statistic, influence=widened))


def with_pseudo_disagreements(
    measured: Measurement, step: float, sampling: Sampling
) -> Measurement:
    """A paired difference with a larger standard error, by Bonett and Price's adjustment.

    One disagreement is added in each direction, since models that seldom disagree would otherwise
    get an interval of almost no width. `step` is the change in a row's loss from one disagreement.
    """
    one_row = step / min(sampling.weighted_rows, sampling.max_equivalent_rows())
    return replace(measured, error=math.hypot(measured.error, one_row, one_row))


def corrected_resampled_mean(values: Floats, test_over_train: float) -> Measurement:
    """The mean over overlapping splits, with Nadeau and Bengio's correction of its variance."""
    unit = power_of_two(values)
    variance = (1 / len(values) + test_over_train) * float((values / unit).var(ddof=1))
    return Measurement(float(values.mean()), unit * math.sqrt(variance), len(values) - 1)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided binomial p-value that wins and losses are equally likely."""
    if wins == losses:
        return 1.0
    return clip_p_value(2 * special.betainc(max(wins, losses), min(wins, losses) + 1, 0.5))


def holm(p_values: Sequence[float] | Floats) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    given = np.asarray(p_values, float)
    order = np.argsort(given)
    adjusted = np.empty_like(given)
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return [clip_p_value(p) for p in adjusted]


def growth_needed(error: float, distance: float, confidence: float) -> float:
    """The factor by which the sample size must grow to detect a true difference of `distance`.

    `error` is the present standard error. The test is a two-sided z-test at the level 1 −
    `confidence`, with the power `POWER`.
    """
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
