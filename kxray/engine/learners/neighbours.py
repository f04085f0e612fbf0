"""Nearest neighbours under the kernel's distance, for detail finer than its centres resolve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.learners.coordinates import Projection
from kxray.engine.learners.lesson import Lesson, Predictor, Tuned
from kxray.engine.splits import Block, Fold

_NEIGHBOURS = 12
_MOST_ROWS = 30_000
_BUNDLE = 16


@dataclass(frozen=True)
class Neighbours:
    projection: Projection
    shares_work = False

    def tune(self, lesson: Lesson, pilot: Fold) -> Tuned:
        return Tuned(self, self._predictor(lesson, pilot.train))

    def refit(self, lesson: Lesson, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return [self._predictor(lesson, fold.train)(fold.test) for fold in folds]

    def _predictor(self, lesson: Lesson, train: Ints) -> Predictor:
        train = train[:_MOST_ROWS]
        train = train[: len(train) // _BUNDLE * _BUNDLE] if len(train) > 1000 else train
        known = self.projection(lesson.features(train))
        wanted, weights = lesson.wanted(train), lesson.weights[train]
        count = min(_NEIGHBOURS, len(train))
        # One product then gives the squared distances, less each query's own constant.
        augmented = np.vstack([-2 * known.T, np.square(known).sum(axis=1)])

        def vote(points: Floats) -> Floats:
            offsets = np.column_stack([points, np.ones(len(points), np.float32)]) @ augmented
            nearest = smallest(offsets, count)
            squares = np.square(known[nearest] - points[:, None]).sum(axis=2)
            closeness = weights[nearest] / (squares + 0.05 * squares.mean(1)[:, None] + 1e-9) ** 2
            closeness /= closeness.sum(axis=1, keepdims=True)
            return np.asarray(np.einsum("rn,rno->ro", closeness, wanted[nearest]))

        def predict(features: Floats) -> Floats:
            points = self.projection(features)
            votes = np.vstack(
                [vote(part) for part in np.array_split(points, len(points) // 64 + 1)]
            )
            if lesson.classes:
                votes = np.log(0.95 * votes / lesson.prior(train) + 0.05)
            return votes.astype(np.float32)

        return lesson.in_chunks(predict)


def smallest(values: Floats, count: int) -> Ints:
    """Where each row's `count` smallest are. They lie in the bundles with the smallest minima."""
    rows, width = values.shape
    if width % _BUNDLE or width < 4 * count * _BUNDLE:
        return np.argpartition(values, count - 1, axis=1)[:, :count]
    bundles = smallest(values.reshape(rows, _BUNDLE, -1).min(axis=1), count)
    places = (bundles[:, :, None] + np.arange(_BUNDLE) * (width // _BUNDLE)).reshape(rows, -1)
    return np.take_along_axis(places, smallest(np.take_along_axis(values, places, 1), count), 1)
