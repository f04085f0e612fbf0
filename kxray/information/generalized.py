"""The target's entropy and spread, and the generalized scores that follow from information."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats
from kxray.metrics.regression import rmse
from kxray.metrics.truth import Truth
from kxray.stats.information import accuracy_bound, generalized_r2
from kxray.stats.normal_scores import mid_ranks
from kxray.stats.sampling import Sampling

_MOST_UNIQUE_SHARE = 0.02  # a numeric target with so few unrepeated values is discrete


@dataclass(frozen=True, kw_only=True)
class Generalized:
    """Scores implied by the information. They equal the usual ones under joint normality."""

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
    def of(truth: Truth) -> "TargetScale":
        """The target's entropy in nats and, if it is numeric, its standard deviation.

        With a time split, both are measured within periods.
        """
        target, sampling = truth.target, truth.sampling
        counts = np.unique(target.outcomes, return_counts=True)[1]
        has_few_values = len(counts) <= min(12, sampling.rows / 3)
        values_recur = np.mean(counts == 1) * len(counts) < _MOST_UNIQUE_SHARE * sampling.rows
        discrete = bool(
            target.class_count or has_few_values or (values_recur and len(counts) <= 100)
        )
        log_losses = np.empty(sampling.rows)
        for rows, period in truth.each_period():
            log_losses[rows] = _negative_log_density(period, discrete)
        entropy = sampling.interval(sampling.mean(log_losses))
        if target.class_count:
            return TargetScale(entropy.clip(0), True, None, target.class_count)
        deviation = rmse(truth, target.prediction(truth.period_means)).value
        return TargetScale(entropy.clip(0) if discrete else entropy, discrete, deviation, None)

    @property
    def most_information(self) -> float:
        return self.entropy.value if self.discrete else math.inf

    def figures(self, information: Estimate) -> Generalized:
        return self.map_figures(information.map)

    def map_figures(self, estimate: Callable[[Callable[[float], float]], Estimate]) -> Generalized:
        """The R², log-likelihood, and RMSE or accuracy that the mutual information implies.

        Each is a function of the information in nats. `estimate` is given that function, and
        returns its value and interval at the estimated information.
        """
        entropy, deviation, classes = self.entropy.value, self.deviation, self.classes
        r2, log_likelihood = estimate(generalized_r2), estimate(lambda nats: nats - entropy)
        if classes is not None:
            accuracy = estimate(lambda nats: accuracy_bound(entropy - nats, classes))
            return Generalized(r2=r2, log_likelihood=log_likelihood, accuracy=accuracy)
        spread = estimate(lambda nats: (deviation or 0) * math.exp(-nats))
        return Generalized(r2=r2, log_likelihood=log_likelihood, rmse=spread)


def _negative_log_density(truth: Truth, discrete: bool) -> Floats:
    """For each row, minus the logarithm of its value's probability or density."""
    distinct, position = np.unique(truth.target.outcomes, return_inverse=True)
    mass = np.bincount(position, truth.sampling.shares).astype(float)
    if not discrete and len(distinct) > 1:
        mass = _density(distinct.astype(float), mass, truth.sampling)
    return np.asarray(-np.log(mass)[position])


def _density(distinct: Floats, mass: Floats, sampling: Sampling) -> Floats:
    """The density at each distinct value, from m-spacings (Vasicek's estimator)."""
    window = max(1, round(len(distinct) ** (1 / 3)))
    places = np.arange(len(distinct))
    lower, upper = np.maximum(places - window, 0), np.minimum(places + window, len(distinct) - 1)
    below = mid_ranks(mass)
    rows = (below[upper] - below[lower]) * sampling.rows
    # A spacing over k rows is too short, in the log, by about 1 / 2k.
    bias = np.exp(-0.5 / np.maximum(rows, 1))
    return np.asarray((below[upper] - below[lower]) / (distinct[upper] - distinct[lower]) * bias)
