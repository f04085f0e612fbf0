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


@dataclass(frozen=True)
class NeighbourConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    count: int = 12
    tolerance: float = 1.0  # a neighbour may be (1 + this) times as far as the true one
    most_tree_dimensions: int = 10  # in 60, a k-d tree is 25 times slower than trying every row
    most_rows: int = 50_000
    local_gain: float = 0.04  # the least meaningful difference in log loss, in nats per row
    fewest_rows_for_distance: int = 1000  # with fewer, learning a distance overfits


NEIGHBOURS = NeighbourConstants()


def tune(tuning: Tuning) -> Tuned | None:
    if tuning.distance is None:
        return None
    train = tuning.train

    def with_distance(distance: Projection) -> Tuned:
        return tuning.result(Neighbours(distance))

    candidates = [with_distance(tuning.distance)]
    if train.plan.tier == Tier.FULL and (
        train.classes > FEW_CLASSES or _is_local(tuning, candidates[0])
    ):
        candidates.append(with_distance(learn_distance(train, tuning.distance)))
    if train.classes > FEW_CLASSES:
        # One column may nearly determine the class, so try a distance on that column alone. Its
        # category codes are treated as numbers, since what matters is whether they are equal.
        best = np.array([train.class_agreement().argmax()])
        alone = Coordinates.fit(train.features, 0 * train.levels, best, 0)
        identity = np.eye(len(alone.source_columns), dtype=np.float32)
        candidates.append(with_distance(Projection(alone, identity)))
    return candidates[0] if len(candidates) == 1 else min(candidates, key=tuning.loss)


def _is_local(tuning: Tuning, neighbours: Tuned) -> bool:
    """Whether the target has local structure, for which a distance is worth learning.

    This holds if both the blend and nearest neighbours beat the additive model, and kernel ridge
    regression does not clearly beat both nearest neighbours and the trees.
    """
    if len(tuning.train) < NEIGHBOURS.fewest_rows_for_distance:
        return False
    additive, together = (
        tuning.weight_problem(names).best_loss() for names in (["additive"], tuning.tuned)
    )
    if additive - together <= NEIGHBOURS.local_gain:
        return False
    plain, kernel, trees = map(
        tuning.loss, (neighbours, tuning.tuned["kernel"], tuning.tuned["trees"])
    )
    is_smooth = min(plain, trees) - kernel > NEIGHBOURS.local_gain
    return plain < additive and not is_smooth


@dataclass(frozen=True)
class Neighbours:
    projection: Projection

    def fit(self, train: TrainingSet) -> "NeighbourModel":
        train = train.capped(NEIGHBOURS.most_rows)
        index = _index_of(self.projection(train.features))
        target, weights = train.target.copy(), train.weights.copy()
        prior = train.prior if train.classes else None
        return NeighbourModel(self.projection, index, target, weights, prior)


@dataclass(frozen=True)
class NeighbourModel:
    """The neighbours' mean, weighted by inverse distance. scikit-learn's has no row weights."""

    projection: Projection
    index: Any
    target: Floats | Ints
    weights: Floats
    prior: Floats | None  # for classes

    def predict(self, features: Floats) -> Floats:
        points, count = self.projection(features), min(NEIGHBOURS.count, len(self.target))
        if isinstance(self.index, spatial.KDTree):
            distances, nearest = self.index.query(
                points, np.arange(count) + 1, eps=NEIGHBOURS.tolerance
            )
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
    variances = points.var(axis=0, dtype=float)
    if variances.sum() ** 2 > NEIGHBOURS.most_tree_dimensions * np.square(variances).sum():
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(algorithm="brute").fit(points)
    return spatial.KDTree(points, leafsize=32, balanced_tree=False)
