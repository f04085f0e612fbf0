"""Regressions that are refitted at each forecast origin, on the rows observed by then.

Errors are correlated between forecasts less than a horizon apart, and between series. So a prior's
size is in effective observations, each equal to horizon × √(rows per step) rows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class RunningFitConstants:
    """Constants for these regressions, tuned on the series of benchmarks/series.py."""

    ridge_prior_size: float = 200
    ridge_refits: int = 30
    largest_error: float = 8  # scaled errors are winsorized at this size
    descent_sweeps: int = 40


RUNNING = RunningFitConstants()


@dataclass(frozen=True)
class WeightPrior:
    mean: float
    size: float  # in independent observations
    bounds: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Term:
    """A regressor of `running_blend`: its value in each row, and its coefficient's prior."""

    values: Floats
    prior: WeightPrior


def running_ridge(features: Floats, errors: Floats, steps: Ints, horizon: int) -> Floats:
    """Each row's predicted error, from a ridge regression on the rows known at its origin.

    There is no intercept, since a bias seldom lasts.
    """
    order, predicted = np.argsort(steps, kind="stable"), np.zeros(len(steps))
    ordered, width = steps[order], features.shape[1]
    cuts = np.unique(np.r_[ordered[:: len(steps) // RUNNING.ridge_refits + 1], ordered[-1] + 1])
    gram, learned = np.zeros((width + 1, width + 1)), 0

    def terms(rows: Ints) -> Floats:
        both: Floats = np.nan_to_num(np.c_[features[rows], errors[rows]])
        return both.clip(-RUNNING.largest_error, RUNNING.largest_error)

    for start, end in pairwise(cuts):
        known = int(ordered.searchsorted(start - horizon, "right"))
        new, learned = terms(order[learned:known]), known
        gram += new.T @ new
        if known:
            rows_a_step = known / (ordered[known - 1] - ordered[0] + 1)
            sizes = gram.diagonal()[:-1] / known + 1e-6
            penalty = np.diag(RUNNING.ridge_prior_size * horizon * rows_a_step**0.5 * sizes)
            rows = order[slice(*ordered.searchsorted([start, end]))]
            slopes = np.linalg.solve(gram[:-1, :-1] + penalty, gram[:-1, -1])
            predicted[rows] = terms(rows)[:, :-1] @ slopes
    return predicted


def running_blend(
    terms: list[Term], errors: Floats, weights: Floats, steps: Ints, horizon: int
) -> tuple[Floats, Floats]:
    """Each row's predicted error as a weighted sum of `terms`, and the last step's weights.

    The weights are refitted at each step by penalized least squares, on the errors known by then.
    Rows with a NaN are left out of the fit.
    """
    values = np.column_stack([*(term.values for term in terms), errors])
    distinct, steps = np.unique(steps, return_inverse=True)
    weights = weights * ~np.isnan(values).any(axis=1)
    counts = np.bincount(steps, weights > 0)
    weights = weights * (counts / (np.bincount(steps, weights) + 1e-300))[steps]
    values = np.nan_to_num(values)
    far = np.maximum(np.abs(values[:, -1]) / RUNNING.largest_error, 1)
    cut, known = values / far[:, None], distinct.searchsorted(distinct - horizon, "right")

    def so_far(of_rows: Floats) -> Floats:
        return np.asarray(np.r_[0, np.bincount(steps, weights * of_rows).cumsum()][known])

    gram = np.array([[so_far(one * other) for one in cut.T] for other in cut.T])
    observation, seen = horizon * np.sqrt(np.bincount(steps)), so_far(np.ones(len(steps)))
    priors, identity = [term.prior for term in terms], np.eye(len(terms))
    # The noise variance is the best single term's residual variance, so a clearly good term soon
    # outweighs its prior.
    alone = [(gram[i, -1] / (gram[i, i] + 1e-9)).clip(*p.bounds) for i, p in enumerate(priors)]
    saved = np.max([w * (2 * gram[i, -1] - w * gram[i, i]) for i, w in enumerate(alone)], axis=0)
    noise = (gram[-1, -1] - saved * seen / (seen + 2 * observation)) / np.maximum(seen, 1)
    penalty = np.outer(observation * (noise.clip(0) + 1e-9), [prior.size for prior in priors])
    curvature = gram[:-1, :-1].T * (1 + 1e-9 * identity) + penalty[:, None] * identity
    pull = gram[-1, :-1].T + penalty * [prior.mean for prior in priors]
    shares = _bounded_minimum(curvature, pull, priors)
    return np.asarray((shares[steps] * values[:, :-1]).sum(axis=1)), shares[-1]


def _bounded_minimum(curvature: Floats, pull: Floats, priors: list[WeightPrior]) -> Floats:
    """The coefficients w that minimize ½·wᵀ·curvature·w − pullᵀ·w within the priors' bounds.

    There is one problem for each time step: `curvature` is [steps, terms, terms], and `pull` and
    the result are [steps, terms]. Coordinate descent starts from the unconstrained minimum.
    """
    shares = np.linalg.solve(curvature, pull[..., None])[..., 0]
    for _ in range(RUNNING.descent_sweeps):
        for at, prior in enumerate(priors):
            slope = pull[:, at] - (curvature[:, at] * shares).sum(axis=1)
            shares[:, at] = (shares[:, at] + slope / curvature[:, at, at]).clip(*prior.bounds)
    return shares
