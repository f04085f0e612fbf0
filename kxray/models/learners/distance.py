"""Learns the distance under which a row's neighbours predict it best.

This is neighbourhood components analysis (Goldberger et al., 2004) on squared error and small
batches. scikit-learn's takes no numeric target, and compares every pair of rows at each step.
"""

from dataclasses import replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.kernel import squared_distances
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_BATCH, _CANDIDATES = 128, 2048
_MOST_AXES = 32
_RATE = 0.045
_FIRST_GAP = 2.0  # to a typical row's nearest candidate, where closeness is exp(−distance)


def learn_distance(train: TrainingSet, start: Projection) -> Projection:
    """`start` has its most important axes first, and so has the result."""
    rng = np.random.default_rng(train.seed)
    train = train.capped()
    start = replace(start, axes=start.axes[:, :_MOST_AXES])
    points, responses = start(train.features), train.responses
    points -= points.mean(axis=0)
    weights, units = train.weights.astype(np.float32), train.units.astype("i4")
    size, steps = min(_CANDIDATES, len(train)), train.plan.distance_steps
    # Halfway to white: where columns go together, their small differences often count.
    _, spreads, directions = np.linalg.svd(points[:size], full_matrices=False)
    axes = directions.T / np.sqrt(spreads + 1e-3 * spreads[0] + 1e-9)
    nearest = _distances(points[:size] @ axes, units[:size]).min(axis=1)
    axes *= _FIRST_GAP / max(float(np.median(nearest)), 0.02)
    momentum, energy = np.zeros((axes.shape[1],) * 2, np.float32), 0.0
    for step in range(1, steps + 1):
        rows = rng.integers(len(train), size=size)
        gradient = _gradient(points[rows] @ axes, responses[rows], weights[rows], units[rows])
        momentum += 0.2 * (gradient - momentum)
        energy += max(0.05, 1 / step) * (float(np.square(gradient).mean()) + 1e-20 - energy)
        rate = _RATE * min(1, 2.05 - 2 * step / steps) * min(1, (9 / len(axes)) ** 0.5)
        # Each step is relative to the axes as they stand, so their first scale does not matter.
        axes -= axes @ (rate / energy**0.5 * momentum)
    directions = np.linalg.svd(points[:size] @ axes, full_matrices=False)[2].T
    return replace(start, axes=start.axes @ axes @ directions)


def _distances(points: Floats, units: Ints) -> Floats:
    """From a batch of the first rows to all. A row is no neighbour of its own group or copies."""
    squares = squared_distances(points[:_BATCH], points)
    squares += 1e-4
    squares.put(np.flatnonzero(units[:_BATCH, None] == units), 1e12)
    return np.asarray(np.sqrt(squares, out=squares))


def _gradient(points: Floats, responses: Floats, weights: Floats, units: Ints) -> Floats:
    """Of the batch's squared error, with respect to a linear map of the points."""
    distances, batch = _distances(points, units), points[:_BATCH]
    votes = distances.min(axis=1, keepdims=True) - distances
    np.exp(votes.clip(-30, 0, out=votes), out=votes)
    weighted = np.c_[weights, weights[:, None] * responses]
    totals, sums = np.split(votes @ weighted, [1], axis=1)
    said = sums / totals
    errors = (said - responses[:_BATCH]) * weights[:_BATCH, None] / totals
    pulls = np.c_[(errors * said).sum(axis=1), -errors] @ weighted.T
    pulls *= votes
    pulls /= distances
    across = batch.T @ (pulls @ points)
    own = (points.T * pulls.sum(axis=0)) @ points + (batch.T * pulls.sum(axis=1)) @ batch
    return np.asarray(own - across - across.T)
