"""The two scales on which a numeric target is learned, as one sample of it suggests them.

Its own scale suits additive noise and ordinary R². Its normal scores suit skew and outliers.
"""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats
from kxray.stats.normal_scores import NormalScores

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_ATOM_SHARE = 0.2  # one value with so many rows, such as zero, is predicted as a class
_FEWEST_AMOUNTS = 20
_FEW_VALUES = 12  # a target with no more is a rating, whose commonest value is nothing special
# By the target's correlation with its normal scores. It is 0.90 for an exponential law, 0.76 for
# a lognormal one and 0.98 for a uniform one.
_ONE_SCALE_SUFFICES, _NORMAL_SCORES_LEAD = 0.94, 0.8


def find_atom(sample: Floats) -> float | None:
    """A value that is far commoner than any other."""
    distinct, counts = np.unique(sample, return_counts=True)
    if len(distinct) <= _FEW_VALUES or len(sample) - counts.max() < _FEWEST_AMOUNTS:
        return None
    stands_out = counts.max() >= max(_ATOM_SHARE * len(sample), 3 * np.sort(counts)[-2])
    return float(distinct[counts.argmax()]) if stands_out else None


def are_amounts(values: Floats, atom: float | None) -> Bools:
    return np.ones(len(values), bool) if atom is None else values != atom


@dataclass(frozen=True)
class Standard:
    """The target's own scale, standardized, and bounded so that no fit bends to wild values."""

    low: float
    high: float
    mean: float
    unit: float

    @classmethod
    def fit(cls, sample: Floats, weights: Floats) -> "Standard":
        tail = max(0.002, min(3 / len(sample), 0.05))
        low, high = np.quantile(sample, [tail, 1 - tail])
        reach = 3 * (high - low) or np.ptp(sample) or np.abs(high) or 1.0
        bounded = sample.clip(low - reach, high + reach)
        mean = np.average(bounded, weights=weights)
        unit = np.abs(bounded - mean).max() or reach  # first, so that squares cannot overflow
        unit *= np.sqrt(np.average(((bounded - mean) / unit) ** 2, weights=weights)) or 1.0
        return cls(low - reach, high + reach, mean, float(unit))

    def __call__(self, values: Floats) -> Floats:
        return np.asarray((values.clip(self.low, self.high) - self.mean) / self.unit)

    def inverse(self, values: Floats) -> Floats:
        return self.mean + self.unit * values


Scale = Standard | NormalScores


@dataclass(frozen=True)
class Scales:
    standard: Standard
    normal: NormalScores
    normality: float
    limits: Floats  # the lowest and the highest prediction that is plausible

    @classmethod
    def fit(cls, sample: Floats, weights: Floats) -> "Scales":
        standard, normal = Standard.fit(sample, weights), NormalScores.of(sample)
        normality = normal.normality(sample.clip(standard.low, standard.high))
        low, high = sample.min(), sample.max()
        # An end that several rows reach is a floor or a cap. Past any other, a trend may go on.
        below, above = (np.ptp(sample) * (np.sum(sample == end) < 3) for end in (low, high))
        limits = np.array([max(low - below, 0) if low >= 0 else low - below, high + above])
        return cls(standard, normal, normality, limits)

    @property
    def needs_both(self) -> bool:
        return self.normality < _ONE_SCALE_SUFFICES

    @property
    def in_order(self) -> tuple[Scale, Scale]:
        """The scale that gets the most work, then the other."""
        pair = self.standard, self.normal
        return pair if self.normality >= _NORMAL_SCORES_LEAD else pair[::-1]
