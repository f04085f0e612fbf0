"""The target's entropy and spread, and the generalized figures that information gives on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats
from kxray.data.outcomes import Classes, Prediction
from kxray.information.baselines import on_naive_errors
from kxray.metrics.regression import rmse
from kxray.models.problem import Problem
from kxray.stats.information import accuracy_bound, generalized_r2
from kxray.stats.normal_scores import mid_ranks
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
        if problem.past and problem.past.footing:
            return _of_naive_errors(problem, problem.past.footing.scale[problem.scored])
        values = problem.truth.target.outcomes
        distinct, level, counts = np.unique(values, return_inverse=True, return_counts=True)
        mass = np.bincount(level, sampling.shares).astype(float)
        shannon = sampling.interval(sampling.mean(-np.log(mass)[level])).clip(0)
        if isinstance(target, Classes):
            return TargetScale(shannon, True, None, len(target.labels))
        numbers = values.astype(float)
        mean = np.full(len(numbers), sampling.mean(numbers).value)
        deviation = rmse(problem.truth, Prediction.of(target, mean)).value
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
        return self.each(information.map)

    def each(self, estimate: Callable[[Callable[[float], float]], Estimate]) -> Generalized:
        """`estimate` is given each figure that applies, as a function of the information."""
        entropy, deviation, classes = self.entropy.value, self.deviation, self.classes
        r2, log_likelihood = estimate(generalized_r2), estimate(lambda nats: nats - entropy)
        if classes is not None:
            accuracy = estimate(lambda nats: accuracy_bound(entropy - nats, classes))
            return Generalized(r2=r2, log_likelihood=log_likelihood, accuracy=accuracy)
        spread = estimate(lambda nats: (deviation or 0) * math.exp(-nats))
        return Generalized(r2=r2, log_likelihood=log_likelihood, rmse=spread)


def _of_naive_errors(problem: Problem, sizes: Floats) -> TargetScale:
    """In the target's own unit, from the errors in their usual `sizes`."""
    on_errors, naive = on_naive_errors(problem)
    found, said = TargetScale.of(on_errors), Prediction.of(problem.target, naive[problem.scored])
    shift = (
        0 if found.discrete else problem.sampling.mean(np.log(np.where(sizes > 0, sizes, 1))).value
    )
    entropy = found.entropy.map(lambda nats: nats + shift)
    return TargetScale(entropy, found.discrete, rmse(problem.truth, said).value, None)


def _density(distinct: Floats, mass: Floats, sampling: Sampling) -> Floats:
    """At each distinct value, from the spacing of its neighbours (Vasicek's estimator)."""
    reach = max(1, round(len(distinct) ** (1 / 3)))
    places = np.arange(len(distinct))
    left, right = np.maximum(places - reach, 0), np.minimum(places + reach, len(distinct) - 1)
    below = mid_ranks(mass)
    rows = (below[right] - below[left]) * sampling.rows
    # A spacing over k rows is too short, in the log, by about 1 / 2k.
    bias = np.exp(-0.5 / np.maximum(rows, 1))
    return np.asarray((below[right] - below[left]) / (distinct[right] - distinct[left]) * bias)
