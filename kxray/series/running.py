"""Regressions that are refitted as the steps go by, each time on what a horizon earlier knew.

Forecasts under a horizon apart share their errors, and series their shocks. So priors are worth
more rows the longer the horizon is, and the more series there are.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kxray.core import Floats, Ints

# Chosen on the calibration series of benchmarks/series.py.
_RIDGE_DRAWS, _REFITS = 200, 30
_FURTHEST = 8  # usual errors; a row further out counts as if it lay there
_SWEEPS = 40


@dataclass(frozen=True)
class Term:
    """What a blend may add, its weight before any evidence, and how many draws that is worth."""

    values: Floats
    prior: float
    draws: float
    bounds: tuple[float, float] = (0, 1)


def running_ridge(features: Floats, errors: Floats, steps: Ints, horizon: int) -> Floats:
    """It has no intercept: the bias of one period seldom lasts into the next."""
    order, said = np.argsort(steps, kind="stable"), np.zeros(len(steps))
    ordered, width = steps[order], features.shape[1]
    cuts = np.unique(np.r_[ordered[:: len(steps) // _REFITS + 1], ordered[-1] + 1])
    gram, learned = np.zeros((width + 1, width + 1)), 0

    def terms(rows: Ints) -> Floats:
        both: Floats = np.nan_to_num(np.c_[features[rows], errors[rows]])
        return both.clip(-_FURTHEST, _FURTHEST)

    for start, end in pairwise(cuts):
        known = int(ordered.searchsorted(start - horizon, "right"))
        new, learned = terms(order[learned:known]), known
        gram += new.T @ new
        if known:
            rows_a_step = known / (ordered[known - 1] - ordered[0] + 1)
            sizes = gram.diagonal()[:-1] / known + 1e-6
            penalty = np.diag(_RIDGE_DRAWS * horizon * rows_a_step**0.5 * sizes)
            rows = order[slice(*ordered.searchsorted([start, end]))]
            said[rows] = terms(rows)[:, :-1] @ np.linalg.solve(
                gram[:-1, :-1] + penalty, gram[:-1, -1]
            )
    return said


def running_blend(
    terms: list[Term], errors: Floats, weights: Floats, steps: Ints, horizon: int
) -> tuple[Floats, Floats]:
    """The terms, with the weights that have so far fitted the errors best, and the latest weights.

    A row with a NaN is not learned from.
    """
    values = np.column_stack([*(term.values for term in terms), errors])
    distinct, steps = np.unique(steps, return_inverse=True)
    weights = weights * ~np.isnan(values).any(axis=1)
    counts = np.bincount(steps, weights > 0)
    weights = weights * (counts / (np.bincount(steps, weights) + 1e-300))[steps]
    values = np.nan_to_num(values)
    far = np.maximum(np.abs(values[:, -1]) / _FURTHEST, 1)
    cut, known = values / far[:, None], distinct.searchsorted(distinct - horizon, "right")

    def so_far(of_rows: Floats) -> Floats:
        return np.asarray(np.r_[0, np.bincount(steps, weights * of_rows).cumsum()][known])

    gram = np.array([[so_far(one * other) for one in cut.T] for other in cut.T])
    draw, seen, total = (
        horizon * np.sqrt(np.bincount(steps)),
        so_far(np.ones(len(steps))),
        gram[-1, -1],
    )
    # The noise is what the best term leaves, so that a plainly good one is soon trusted.
    alone = [(gram[at, -1] / (gram[at, at] + 1e-9)).clip(*t.bounds) for at, t in enumerate(terms)]
    saved = np.max(
        [w * (2 * gram[at, -1] - w * gram[at, at]) for at, w in enumerate(alone)], axis=0
    )
    noise = (total - saved * seen / (seen + 2 * draw)) / np.maximum(seen, 1)
    draw = draw * (noise.clip(0) + 1e-9)
    firmness = np.outer(draw, [term.draws for term in terms])
    curvature = gram[:-1, :-1].T * (1 + 1e-9 * np.eye(len(terms))) + firmness[:, None] * np.eye(
        len(terms)
    )
    shares = _bounded_minimum(
        curvature, gram[-1, :-1].T + firmness * [t.prior for t in terms], terms
    )
    return np.asarray((shares[steps] * values[:, :-1]).sum(axis=1)), shares[-1]


def _bounded_minimum(curvature: Floats, pull: Floats, terms: list[Term]) -> Floats:
    """[steps, terms], by coordinate descent from the free minimum."""
    shares = np.linalg.solve(curvature, pull[..., None])[..., 0]
    for _ in range(_SWEEPS):
        for at, term in enumerate(terms):
            slope = pull[:, at] - (curvature[:, at] * shares).sum(axis=1)
            shares[:, at] = (shares[:, at] + slope / curvature[:, at, at]).clip(*term.bounds)
    return shares
