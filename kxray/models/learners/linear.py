"""Ridge or logistic regression with one penalty, which suits many columns of small effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection, Standardized
from kxray.models.learners.learner import Model, Tuned, Tuning
from kxray.models.learners.ridge import Basis, Moments, Ridge, learn_penalties
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
MOST_TERMS = 300  # the time to learn the penalties is cubic in the number of terms
_ROWS_FOR_PENALTIES = 20_000  # on which the penalties are learned


def tune(tuning: Tuning) -> Tuned:
    return tuning.result(Linear())


@dataclass(frozen=True)
class Linear:
    def fit(self, train: TrainingSet) -> Model:
        return self.ridge(train.head(_ROWS_FOR_PENALTIES)).fit(train)

    def fit_subsets(self, rows: TrainingSet, subsets: Sequence[Ints]) -> list[Model]:
        """A fitted model for each subset of the rows.

        The models share a basis and penalties, which are learned from the rows common to all
        subsets.
        """
        common = reduce(np.intersect1d, subsets)
        return self.ridge(rows.take(common[:_ROWS_FOR_PENALTIES])).fit_subsets(rows, subsets)

    def ridge(self, rows: TrainingSet) -> Ridge:
        """An unfitted ridge regression, whose basis and penalty are estimated from these rows."""
        features, columns = rows.features, np.arange(rows.input_count)
        numeric = columns[rows.input_levels <= 2]
        basis: Basis
        if len(numeric) > MOST_TERMS:
            basis = Standardized.fit(features, numeric)
        else:
            basis = Coordinates.fit(features, rows.levels, columns, 24)
        if (sample := basis(features[:4000])).shape[1] > MOST_TERMS:
            basis = Projection(basis, _leading_axes(sample))
        terms = basis(features)
        moments = Moments.of(terms, rows.responses, rows.weights)
        penalty, noise = learn_penalties(moments, np.zeros(terms.shape[1], int), sparsity=0)
        return Ridge(basis, np.minimum(penalty, 1e3 * len(rows)), noise)


def _leading_axes(points: Floats) -> Floats:
    """Approximate principal axes, from one step of subspace iteration."""
    centred = points - points.mean(axis=0)
    start = centred[:MOST_TERMS].T
    return np.asarray(np.linalg.qr(centred.T @ (centred @ start))[0], np.float32)
