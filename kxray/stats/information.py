"""Mutual information in nats: from tables of counts, and the figures that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Estimate, Floats

# Sums of the same cells in another order differ by this much, and must count as ties.
_ROUNDING = 1e-12


def generalized_r2(information: float) -> float:
    return -math.expm1(-2 * information)


def accuracy_bound(entropy_left: float, classes: int) -> float:
    """Fano's bound: the accuracy at which `entropy_left`, h(y) − I, could remain."""
    if entropy_left <= 0:
        return 1.0
    low, high = 1 / classes, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        allowed = special.entr(middle) + special.entr(1 - middle)
        if allowed + (1 - middle) * math.log(classes - 1) > entropy_left:
            low = middle
        else:
            high = middle
    return low


def information(tables: Floats) -> Floats:
    """The plug-in information between the last two axes, times each table's total.

    So for shares that sum to 1 over [strata, a, b], the sum is I(a; b | stratum).
    """
    cells = special.entr(tables).sum(axis=(-2, -1))
    margins = sum(special.entr(tables.sum(axis=axis)).sum(axis=-1) for axis in (-2, -1))
    whole = special.entr(tables.sum(axis=(-2, -1)))
    return np.asarray(np.maximum(margins - cells - whole, 0))


def pointwise(tables: Floats) -> Floats:
    """log p(a, b) / p(a) p(b) for each cell of the last two axes; 0 for an empty one."""
    across, down = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    observed = tables * across.sum(axis=-2, keepdims=True)
    ratios = np.divide(observed, across * down, out=np.ones(tables.shape), where=tables > 0)
    return np.asarray(np.log(ratios))


@dataclass(frozen=True)
class Dependence:
    """A plug-in information, its first-order standard error, and its values under shuffling."""

    plug_in: float
    standard_error: float
    shuffled: Floats
    least_p_value: float = 0.0  # that so few independent units can show

    @property
    def value(self) -> float:
        """Less what chance alone gives, so below 0 about half the time when there is none."""
        return self.plug_in - float(self.shuffled.mean())

    @property
    def p_value(self) -> float:
        """Counts the table itself among the shuffles, which keeps the test exact."""
        as_large = np.count_nonzero(self.shuffled >= self.plug_in - _ROUNDING)
        return max((int(as_large) + 1) / (len(self.shuffled) + 1), self.least_p_value)

    @property
    def far_p_value(self) -> float:
        """The p-value, carried past the last shuffle by a gamma law with the shuffles' moments."""
        if self.plug_in - _ROUNDING <= self.shuffled.max() or not self._null_scale:
            return self.p_value
        scale = 2 * self._null_scale
        tail = special.gammaincc(self.shuffled.mean() / scale, self.plug_in / scale)
        return min(max(float(tail), self.least_p_value), self.p_value)

    def estimate(self, critical: float, confidence: float) -> Estimate:
        """A score interval, since the variance grows with the information itself.

        The plug-in is close to s·χ²(λ) with I = s·λ, whose variance is the null's plus 4·s·I.
        """
        value, chance = max(self.value, 0.0), float(self.shuffled.mean())
        seen = self.standard_error**2 / 4 + self._null_scale * chance
        scale = seen / max(self.plug_in + chance, _ROUNDING)
        pull = 2 * critical**2 * scale
        margin = math.sqrt(critical**2 * (self.shuffled.var() + 4 * scale * value) + pull**2)
        low = value + pull - margin if self.p_value <= 1 - confidence else 0.0
        return Estimate(value, low, value + pull + margin).clip(0)

    @property
    def _null_scale(self) -> float:
        """The s of s·χ² that has the shuffles' mean and variance."""
        mean, variance = float(self.shuffled.mean()), float(self.shuffled.var())
        return variance / (2 * mean) if variance > _ROUNDING**2 else 0.0
