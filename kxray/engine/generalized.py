"""The target's entropy and spread, and the generalized figures that information gives on them."""

import math
from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats
from kxray.core.estimate import Estimate
from kxray.data.dataset import Classes
from kxray.engine.problem import Problem
from kxray.stats.information import accuracy_bound, generalized_r2
from kxray.stats.metrics import of_numbers
from kxray.stats.sampling import Sampling

_RARELY_ALONE = 0.02  # a numeric target with so few unrepeated values is discrete


@dataclass(frozen=True, kw_only=True)
class Generalized:
    """These equal the ordinary scores only where target and prediction are jointly normal."""

    r2: Estimate
    log_likelihood: Estimate
    rmse: Estimate | None = None
    accuracy: Estimate | None = None


@dataclass(frozen=True)
class TargetScale:
    entropy: Estimate  # Shannon's if `discrete`, otherwise differential
    discrete: bool
    deviation: float | None  # for numbers
    classes: int | None

    @staticmethod
    def of(problem: Problem) -> "TargetScale":
        target, sampling = problem.target, problem.sampling
        values = (target.codes if isinstance(target, Classes) else target.values)[problem.scored]
        distinct, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        mass = np.bincount(level, sampling.shares).astype(float)
        shannon = sampling.interval(sampling.mean(-np.log(mass)[level])).clip(0)
        if isinstance(target, Classes):
            return TargetScale(shannon, True, None, len(target.labels))
        numbers = values.astype(float)
        mean = np.full(len(numbers), sampling.mean(numbers).value)
        deviation = of_numbers(numbers, mean, sampling)["rmse"].value
        alone = np.count_nonzero(counts == 1) / len(values)
        if len(distinct) <= min(12, len(values) / 3) or (
            alone < _RARELY_ALONE and len(distinct) <= 100
        ):
            return TargetScale(shannon, True, deviation, None)
        surprise = -np.log(_density(distinct.astype(float), mass, sampling))[level]
        return TargetScale(sampling.interval(sampling.mean(surprise)), False, deviation, None)

    @property
    def most_information(self) -> float:
        return self.entropy.value if self.discrete else math.inf

    def figures(self, information: Estimate) -> Generalized:
        entropy, deviation, classes = self.entropy.value, self.deviation, self.classes
        return Generalized(
            r2=information.map(generalized_r2),
            log_likelihood=information.map(lambda nats: nats - entropy),
            rmse=None
            if deviation is None
            else information.map(lambda nats: deviation * math.exp(-nats)),
            accuracy=None
            if classes is None
            else information.map(lambda nats: accuracy_bound(entropy - nats, classes)),
        )


def _density(distinct: Floats, mass: Floats, sampling: Sampling) -> Floats:
    """At each distinct value, from the spacing of its neighbours (Vasicek's estimator)."""
    reach = max(1, round(len(distinct) ** (1 / 3)))
    places = np.arange(len(distinct))
    left, right = np.maximum(places - reach, 0), np.minimum(places + reach, len(distinct) - 1)
    below = mass.cumsum() - mass / 2
    rows = (below[right] - below[left]) * sampling.rows
    # A spacing over k rows is too short, in the log, by about 1 / 2k.
    bias = np.exp(-0.5 / np.maximum(rows, 1))
    return np.asarray((below[right] - below[left]) / (distinct[right] - distinct[left]) * bias)
