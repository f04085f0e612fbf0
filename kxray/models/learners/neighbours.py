"""Nearest neighbours under a learned distance, for detail that the kernel cannot resolve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import spatial

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.distance import learn_distance
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.plan import FEW_CLASSES, Tier
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_NEIGHBOURS = 12
_LEEWAY = 1.0  # a neighbour may be so much further than the true one, which speeds the search
_FEW_DIMENSIONS = 10  # for speed alone: in 60 a tree is 25 times slower than trying every row
_MOST_ROWS = 50_000
_LOCAL_GAIN = 0.04  # nats a row
_FEWEST_FOR_A_DISTANCE = 1000  # with fewer rows, learning one overfits


def tune(tuning: Tuning) -> Tuned | None:
    if tuning.distance is None:
        return None
    train = tuning.train

    def under(distance: Projection) -> Tuned:
        return tuning.result(Neighbours(distance))

    tried = [under(tuning.distance)]
    if train.plan.tier == Tier.FULL and (
        train.classes > FEW_CLASSES or _is_local(tuning, tried[0])
    ):
        tried.append(under(learn_distance(train, tuning.distance)))
    if train.classes > FEW_CLASSES:
        # One column may all but name the class. Its codes then serve as numbers: equal, or not.
        best = np.array([train.class_agreement().argmax()])
        alone = Coordinates.fit(train.features, 0 * train.levels, best, 0)
        tried.append(under(Projection(alone, np.eye(len(alone.owners), dtype=np.float32))))
    return tried[0] if len(tried) == 1 else min(tried, key=tuning.loss)


def _is_local(tuning: Tuning, neighbours: Tuned) -> bool:
    """Whether a sum of curves leaves much that others find, and loses to plain neighbours.

    If the kernel is far ahead of both them and the trees, the pattern is smooth instead.
    """
    if len(tuning.train) < _FEWEST_FOR_A_DISTANCE:
        return False
    additive, together = (
        tuning.weight_problem(names).best_loss() for names in (["additive"], tuning.tuned)
    )
    if additive - together <= _LOCAL_GAIN:
        return False
    plain, kernel, trees = map(
        tuning.loss, (neighbours, tuning.tuned["kernel"], tuning.tuned["trees"])
    )
    is_smooth = min(plain, trees) - kernel > _LOCAL_GAIN
    return plain < additive and not is_smooth


@dataclass(frozen=True)
class Neighbours:
    projection: Projection

    def fit(self, train: TrainingSet) -> "NeighbourModel":
        train = train.capped(_MOST_ROWS)
        index = _index_of(self.projection(train.features))
        target, weights = train.target.copy(), train.weights.copy()
        prior = train.prior if train.classes else None
        return NeighbourModel(self.projection, index, target, weights, prior)


@dataclass(frozen=True)
class NeighbourModel:
    """KNeighborsRegressor takes no row weights, and lets an exact match decide alone."""

    projection: Projection
    index: Any
    target: Floats | Ints
    weights: Floats
    prior: Floats | None  # for classes

    def predict(self, features: Floats) -> Floats:
        points, count = self.projection(features), min(_NEIGHBOURS, len(self.target))
        if isinstance(self.index, spatial.KDTree):
            distances, nearest = self.index.query(points, np.arange(count) + 1, eps=_LEEWAY)
        else:
            distances, nearest = self.index.kneighbors(points, count)
        squares = np.square(distances)
        votes = self.weights[nearest] / (squares + 0.05 * squares.mean(1)[:, None] + 1e-9) ** 2
        votes /= votes.sum(axis=1, keepdims=True)
        if self.prior is None:
            return np.asarray((votes * self.target[nearest]).sum(axis=1, keepdims=True))
        rows, classes = len(points), len(self.prior)
        cells = np.arange(rows)[:, None] * classes + self.target[nearest].astype(int)
        shares = np.bincount(cells.ravel(), votes.ravel(), rows * classes).reshape(rows, classes)
        return np.asarray(np.log(0.95 * shares / self.prior + 0.05))


def _index_of(points: Floats) -> Any:
    """A k-d tree or, if the points spread over many dimensions, an exhaustive search."""
    from sklearn.neighbors import NearestNeighbors

    variances = points.var(axis=0, dtype=float)
    if variances.sum() ** 2 > _FEW_DIMENSIONS * np.square(variances).sum():
        return NearestNeighbors(algorithm="brute").fit(points)
    return spatial.KDTree(points, leafsize=32, balanced_tree=False)
