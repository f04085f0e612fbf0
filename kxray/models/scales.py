"""The two scales on which a numeric target is modelled, estimated from a sample of it.

Its own scale suits additive noise and ordinary R². Its normal scores suit skew and outliers.
"""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats
from kxray.stats.normal_scores import NormalScores


@dataclass(frozen=True)
class ScaleConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    atom_share: float = 0.2  # one value with so many rows, such as zero, is predicted as a class
    fewest_amounts: int = 20
    most_ratings: int = 12  # a target with at most this many distinct values has no point mass
    normality_for_one_scale: float = 0.94  # exponential is 0.90, lognormal 0.76 and uniform 0.98
    normality_to_lead: float = 0.8  # below this, normal scores are the primary scale


SCALES = ScaleConstants()


def find_atom(sample: Floats) -> float | None:
    """Finds a point mass (atom): a value that is far more frequent than any other."""
    distinct, counts = np.unique(sample, return_counts=True)
    if len(distinct) <= SCALES.most_ratings or len(sample) - counts.max() < SCALES.fewest_amounts:
        return None
    stands_out = counts.max() >= max(SCALES.atom_share * len(sample), 3 * np.sort(counts)[-2])
    return float(distinct[counts.argmax()]) if stands_out else None


def are_amounts(values: Floats, atom: float | None) -> Bools:
    return np.ones(len(values), bool) if atom is None else values != atom


@dataclass(frozen=True)
class Standard:
    """The target's own scale, winsorized far beyond its tails and standardized."""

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
    """A numeric target's two transforms: standardized values, and normal scores.

    `normality` is the target's correlation with its normal scores.
    """

    standard: Standard
    normal: NormalScores
    normality: float
    limits: Floats  # the lowest and the highest prediction that is plausible

    @classmethod
    def fit(cls, sample: Floats, weights: Floats) -> "Scales":
        standard, normal = Standard.fit(sample, weights), NormalScores.of(sample)
        normality = normal.normality(sample.clip(standard.low, standard.high))
        low, high = sample.min(), sample.max()
        # An extreme shared by three or more rows is treated as a bound. Otherwise predictions may
        # extrapolate beyond it, by up to the sample's range.
        below, above = (np.ptp(sample) * (np.sum(sample == end) < 3) for end in (low, high))
        limits = np.array([max(low - below, 0) if low >= 0 else low - below, high + above])
        return cls(standard, normal, normality, limits)

    @property
    def needs_both(self) -> bool:
        return self.normality < SCALES.normality_for_one_scale

    @property
    def in_order(self) -> tuple[Scale, Scale]:
        """The primary scale, which gets the full fitting budget, then the secondary one."""
        pair = self.standard, self.normal
        return pair if self.normality >= SCALES.normality_to_lead else pair[::-1]
