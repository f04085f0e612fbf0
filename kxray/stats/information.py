"""Mutual information in nats: from tables of counts, and the figures that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from kxray.core import Estimate, Floats

# Sums of the same cells in another order differ by this much, and must count as ties.
_TIE_TOLERANCE = 1e-12


def generalized_r2(information: float) -> float:
    """The R² that corresponds to a mutual information of I nats: 1 − exp(−2I).

    It is the squared correlation if the two variables are jointly normal.
    """
    return -math.expm1(-2 * information)


def accuracy_bound(conditional_entropy: float, classes: int) -> float:
    """Fano's upper bound on accuracy, given the conditional entropy h(y) − I in nats."""

    def excess_entropy(accuracy: float) -> float:
        error_rate = 1 - accuracy
        binary_entropy = float(special.entr(accuracy) + special.entr(error_rate))
        return binary_entropy + error_rate * math.log(classes - 1) - conditional_entropy

    if conditional_entropy <= 0:
        return 1.0
    if excess_entropy(1 / classes) <= 0:
        return 1 / classes
    return float(optimize.brentq(excess_entropy, 1 / classes, 1, xtol=1e-14))


def information(tables: Floats) -> Floats:
    """Each table's plug-in mutual information in nats, multiplied by the table's total.

    The tables are the last two axes. So for shares that sum to 1 over [strata, a, b], the results
    sum to I(a; b | stratum).
    """
    cells = special.entr(tables).sum(axis=(-2, -1))
    margins = sum(special.entr(tables.sum(axis=axis)).sum(axis=-1) for axis in (-2, -1))
    whole = special.entr(tables.sum(axis=(-2, -1)))
    return np.asarray(np.maximum(margins - cells - whole, 0))


def pointwise_information(tables: Floats) -> Floats:
    """The pointwise information log(p(a, b) / (p(a)·p(b))) in the last two axes; 0 if empty."""
    row_totals = tables.sum(axis=-1, keepdims=True)
    expected = row_totals * tables.sum(axis=-2, keepdims=True)
    observed = tables * row_totals.sum(axis=-2, keepdims=True)
    ratios = np.divide(observed, expected, out=np.ones(tables.shape), where=tables > 0)
    return np.asarray(np.log(ratios))


@dataclass(frozen=True)
class Dependence:
    """A plug-in mutual information, its standard error, and its values under permutation."""

    plug_in: float
    standard_error: float
    permuted: Floats
    min_p_value: float = 0.0  # a floor, where few independent units drive the information

    @property
    def value(self) -> float:
        """The bias-corrected mutual information: the plug-in less its mean under permutation.

        Under independence it may be negative.
        """
        return self.plug_in - float(self.permuted.mean())

    @property
    def p_value(self) -> float:
        """The permutation p-value, which is exact because it counts the observed table too."""
        as_large = np.count_nonzero(self.permuted >= self.plug_in - _TIE_TOLERANCE)
        return max((int(as_large) + 1) / (len(self.permuted) + 1), self.min_p_value)

    @property
    def extrapolated_p_value(self) -> float:
        """The p-value, extrapolated beyond the largest permuted value by a moment-matched gamma."""
        if self.plug_in - _TIE_TOLERANCE <= self.permuted.max() or not self._null_scale:
            return self.p_value
        scale = 2 * self._null_scale
        tail = special.gammaincc(self.permuted.mean() / scale, self.plug_in / scale)
        return min(max(float(tail), self.min_p_value), self.p_value)

    def estimate(self, critical: float, confidence: float) -> Estimate:
        """The bias-corrected mutual information, with a score confidence interval.

        A score interval is needed since the variance grows with the information itself. The plug-in
        is close to s·χ²(λ) with I = s·λ, whose variance is the null's plus 4·s·I.
        """
        value, bias = max(self.value, 0.0), float(self.permuted.mean())
        # s is the mean of its estimates from the sample and from the permutations, weighted by
        # the plug-in and by the bias.
        weighted_scales = self.standard_error**2 / 4 + self._null_scale * bias
        scale = weighted_scales / max(self.plug_in + bias, _TIE_TOLERANCE)
        shift = 2 * critical**2 * scale
        margin = math.sqrt(critical**2 * (self.permuted.var() + 4 * scale * value) + shift**2)
        low = value + shift - margin if self.p_value <= 1 - confidence else 0.0
        return Estimate(value, low, value + shift + margin).clip(0)

    @property
    def _null_scale(self) -> float:
        """The scale s at which s·χ² has the mean and variance of the permuted values."""
        mean, variance = float(self.permuted.mean()), float(self.permuted.var())
        return variance / (2 * mean) if variance > _TIE_TOLERANCE**2 else 0.0
