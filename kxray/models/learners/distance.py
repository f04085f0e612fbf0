"""Learns the distance under which a row's neighbours predict it best.

This is neighbourhood components analysis (Goldberger et al., 2004) on squared error and small
batches. scikit-learn's takes no numeric target, and compares every pair of rows at each step.
"""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.kernel import squared_distances
from kxray.models.training import TrainingSet


@dataclass(frozen=True)
class DistanceConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    batch_rows: int = 128
    candidate_rows: int = 2048  # among which a batch finds its neighbours
    most_axes: int = 32
    learning_rate: float = 0.045
    initial_gap: float = 2.0  # the median distance to the nearest row; a weight is exp(−distance)


DISTANCE = DistanceConstants()


def learn_distance(train: TrainingSet, start: Projection) -> Projection:
    """A linear projection of the features, in which near rows have similar targets.

    It is found by gradient descent, within the leading axes of the projection `start`. Both `start`
    and the result have their most important axes first.
    """
    rng = np.random.default_rng(train.seed)
    train = train.capped()
    start = replace(start, axes=start.axes[:, : DISTANCE.most_axes])
    points, responses = start(train.features), train.responses
    points -= points.mean(axis=0)
    weights, units = train.weights.astype(np.float32), train.units.astype("i4")
    size, steps = min(DISTANCE.candidate_rows, len(train)), train.plan.distance_steps
    # Partial whitening, since the small differences of correlated columns often count.
    _, singular_values, directions = np.linalg.svd(points[:size], full_matrices=False)
    axes = directions.T / np.sqrt(singular_values + 1e-3 * singular_values[0] + 1e-9)
    nearest = _distances(points[:size] @ axes, units[:size]).min(axis=1)
    axes *= DISTANCE.initial_gap / max(float(np.median(nearest)), 0.02)
    momentum, second_moment = np.zeros((axes.shape[1],) * 2, np.float32), 0.0
    for step in range(1, steps + 1):
        rows = rng.integers(len(train), size=size)
        gradient = _gradient(points[rows] @ axes, responses[rows], weights[rows], units[rows])
        momentum += 0.2 * (gradient - momentum)
        mean_square = float(np.square(gradient).mean()) + 1e-20
        second_moment += max(0.05, 1 / step) * (mean_square - second_moment)
        decay = min(1, 2.05 - 2 * step / steps)
        rate = DISTANCE.learning_rate * decay * min(1, (9 / len(axes)) ** 0.5)
        # Each step is relative to the axes as they stand, so their first scale does not matter.
        axes -= axes @ (rate / second_moment**0.5 * momentum)
    directions = np.linalg.svd(points[:size] @ axes, full_matrices=False)[2].T
    return replace(start, axes=start.axes @ axes @ directions)


def _distances(points: Floats, units: Ints) -> Floats:
    """Distances from the batch (the first rows) to all rows, as [batch, rows].

    Distances within a group or a set of duplicates are made huge, so that such rows are never
    neighbours.
    """
    squares = squared_distances(points[: DISTANCE.batch_rows], points)
    squares += 1e-4
    squares.put(np.flatnonzero(units[: DISTANCE.batch_rows, None] == units), 1e12)
    return np.asarray(np.sqrt(squares, out=squares))


def _gradient(points: Floats, responses: Floats, weights: Floats, units: Ints) -> Floats:
    """The gradient of the batch's squared error, with respect to a linear map of the points."""
    distances, batch = _distances(points, units), points[: DISTANCE.batch_rows]
    votes = distances.min(axis=1, keepdims=True) - distances
    np.exp(votes.clip(-30, 0, out=votes), out=votes)
    weighted = np.c_[weights, weights[:, None] * responses]
    totals, sums = np.split(votes @ weighted, [1], axis=1)
    predictions = sums / totals
    errors = (predictions - responses[: len(batch)]) * weights[: len(batch), None] / totals
    pair_weights = np.c_[(errors * predictions).sum(axis=1), -errors] @ weighted.T
    pair_weights *= votes
    pair_weights /= distances
    across = batch.T @ (pair_weights @ points)
    within = (points.T * pair_weights.sum(axis=0)) @ points
    within = within + (batch.T * pair_weights.sum(axis=1)) @ batch
    return np.asarray(within - across - across.T)
