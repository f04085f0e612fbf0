"""Nearest neighbours under the kernel's distance, for detail finer than its centres resolve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_NEIGHBOURS = 12
_MOST_ROWS = 30_000


def tune(tuning: Tuning) -> Tuned | None:
    if tuning.distance is None:
        return None
    model = Neighbours(tuning.distance)
    return Tuned(model, model.predictor(tuning.data, tuning.split.train))


@dataclass(frozen=True)
class Neighbours:
    projection: Projection

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return [self.predictor(data, fold.train)(fold.test) for fold in folds]

    def predictor(self, data: TrainingData, train: Ints) -> Predictor:
        train = data.capped(train, _MOST_ROWS)
        responses, weights = data.responses(train), data.weights[train]
        index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(train)))
        index.fit(self.projection(data.features(train)))

        def predict(features: Floats) -> Floats:
            distances, nearest = index.kneighbors(self.projection(features))
            squares = np.square(distances)
            # KNeighborsRegressor takes no row weights, and gives an exact match all the say.
            closeness = weights[nearest] / (squares + 0.05 * squares.mean(1)[:, None] + 1e-9) ** 2
            closeness /= closeness.sum(axis=1, keepdims=True)
            votes = np.einsum("rn,rno->ro", closeness, responses[nearest])
            if data.classes:
                votes = np.log(0.95 * votes / data.prior(train) + 0.05)
            return np.asarray(votes, np.float32)

        return data.in_chunks(predict)
