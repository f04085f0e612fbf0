"""Nearest neighbours under a learned distance, for detail that the kernel cannot resolve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.distance import learn_distance
from kxray.models.learners.kernel import squared_distances
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.plan import FEW_CLASSES, Tier
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_NEIGHBOURS = 12
_LEEWAY = 1.0  # a neighbour may be so much further than the true one, which speeds the search
_FEW_DIMENSIONS = 10  # for speed alone: in 60 a tree is 25 times slower than trying every row
_MOST_ROWS, _CELLS_AT_ONCE = 50_000, 2**21
_LOCAL_GAIN = 0.04  # nats a row
_FEWEST_FOR_A_DISTANCE = 1000  # with fewer rows, learning one overfits


def tune(tuning: Tuning) -> Tuned | None:
    if tuning.distance is None:
        return None
    data, train = tuning.data, tuning.split.train

    def under(distance: Projection) -> Tuned:
        model = Neighbours(distance)
        return Tuned(model, model.predictor(data, train))

    tried = [under(tuning.distance)]
    if data.plan.tier == Tier.FULL and (data.classes > FEW_CLASSES or _is_local(tuning, tried[0])):
        tried.append(under(learn_distance(data, train, tuning.distance)))
    if data.classes > FEW_CLASSES:
        # One column may all but name the class. Its codes then serve as numbers: equal, or not.
        best = np.array([data.agreement(train).argmax()])
        alone = Coordinates.of(data.features(train), 0 * data.levels, best, 0)
        tried.append(under(Projection(alone, np.eye(len(alone.owners), dtype=np.float32))))
    return tried[0] if len(tried) == 1 else min(tried, key=tuning.loss)


def _is_local(tuning: Tuning, neighbours: Tuned) -> bool:
    """Whether a sum of curves leaves much that others find, and loses to plain neighbours.

    If the kernel is far ahead of both them and the trees, the pattern is smooth instead.
    """
    if len(tuning.split.train) < _FEWEST_FOR_A_DISTANCE:
        return False
    additive, together = (tuning.blend(names).best_loss() for names in (["additive"], tuning.tuned))
    if additive - together <= _LOCAL_GAIN:
        return False
    plain, kernel, trees = map(
        tuning.loss, (neighbours, tuning.tuned["kernel"], tuning.tuned["trees"])
    )
    is_smooth = min(plain, trees) - kernel > _LOCAL_GAIN
    return plain < additive and not is_smooth


def _search(points: Floats, count: int) -> Callable[[Floats], Any]:
    """From points to the distances and positions of their nearest."""
    spreads = points.var(axis=0, dtype=float)
    if spreads.sum() ** 2 > _FEW_DIMENSIONS * np.square(spreads).sum():
        return partial(_nearest_of_all, points, count)
    tree = scipy.spatial.KDTree(points, leafsize=32, balanced_tree=False)
    return partial(tree.query, k=np.arange(count) + 1, eps=_LEEWAY)


def _nearest_of_all(points: Floats, count: int, queries: Floats) -> tuple[Floats, Ints]:
    parts = np.array_split(queries, len(queries) * len(points) // _CELLS_AT_ONCE + 1)
    ranked = (np.argpartition(squared_distances(part, points), count - 1) for part in parts)
    nearest = np.concatenate([each[:, :count].copy() for each in ranked])
    return np.linalg.norm(queries[:, None] - points[nearest], axis=2), nearest


@dataclass(frozen=True)
class Neighbours:
    projection: Projection

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return [self.predictor(data, fold.train)(fold.test) for fold in folds]

    def predictor(self, data: TrainingData, train: Ints) -> Predictor:
        train = data.capped(train, _MOST_ROWS)
        responses, weights = data.responses(train), data.weights[train]
        search = _search(self.projection(data.features(train)), min(_NEIGHBOURS, len(train)))

        def predict(features: Floats) -> Floats:
            distances, nearest = search(self.projection(features))
            squares = np.square(distances)
            # KNeighborsRegressor takes no row weights, and gives an exact match all the say.
            closeness = weights[nearest] / (squares + 0.05 * squares.mean(1)[:, None] + 1e-9) ** 2
            closeness /= closeness.sum(axis=1, keepdims=True)
            votes = np.einsum("rn,rno->ro", closeness, responses[nearest])
            if data.classes:
                votes = np.log(0.95 * votes / data.prior(train) + 0.05)
            return np.asarray(votes, np.float32)

        return data.in_chunks(predict)
