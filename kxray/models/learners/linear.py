"""Ridge or logistic regression with one penalty: the best guess when many columns count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection, Standardized
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.learners.ridge import Basis, Moments, Ridge, learn_penalties
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
MOST_TERMS = 300  # learning the penalties takes the cube of this
TUNING_ROWS = 20_000


def tune(tuning: Tuning) -> Tuned:
    return Linear().tuned(tuning.data, tuning.split)


@dataclass(frozen=True)
class Linear:
    def tuned(self, data: TrainingData, split: Fold) -> Tuned:
        return Tuned(self, self.ridge(data, split.train).fit(data, [split.train])[0])

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return self.ridge(data, block.pool).refit(data, block, folds)

    def ridge(self, data: TrainingData, rows: Ints) -> Ridge:
        rows = rows[:TUNING_ROWS]
        features = data.features(rows)
        columns, numeric = np.arange(data.matrix.shape[1]), data.column_levels <= 2
        basis: Basis
        if numeric.sum() > MOST_TERMS:
            basis = Standardized.of(features, columns[numeric])
        else:
            basis = Coordinates.of(features, data.levels, columns, 24)
        if (sample := basis(features[:4000])).shape[1] > MOST_TERMS:
            basis = Projection(basis, _leading_axes(sample))
        terms = basis(features)
        moments = Moments.of(terms, data.responses(rows), data.weights[rows])
        penalty, noise = learn_penalties(moments, np.zeros(terms.shape[1], int), sparsity=0)
        return Ridge(basis, np.minimum(penalty, 1e3 * len(rows)), noise)


def _leading_axes(points: Floats) -> Floats:
    """Nearly the first principal axes, by one step of subspace iteration."""
    centred = points - points.mean(axis=0)
    start = centred[:MOST_TERMS].T
    return np.asarray(np.linalg.qr(centred.T @ (centred @ start))[0], np.float32)
