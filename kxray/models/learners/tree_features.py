"""Features that trees cannot build from splits, and a screen for those that would help.

Each candidate feature partitions the rows into cells. It is accepted if the mean residual of a
cell's training rows predicts the residuals of its validation rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.models.encoders.target_means import MOST_OUTPUTS, TargetEncoder
from kxray.models.learners.learner import Model, Tuning
from kxray.models.training import TrainingSet
from kxray.models.weights import probabilities
from kxray.stats.binning import rank_bins, rank_edges


@dataclass(frozen=True)
class TreeFeatureConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    training_rows: int = 16_000
    validation_rows: int = 6000
    screened_columns: int = 60
    crossed_columns: int = 9
    most_contrasts: int = 60
    least_correlation: float = 0.75  # of ranks, for two columns to be contrasted
    contrast_bins: int = 24
    few_cells: int = 32  # trees can separate this many cells without an added feature
    rows_per_cell: int = 6  # when two numbers, such as latitude and longitude, form a grid
    least_gain: float = 0.0015  # nats per row, that the best candidate must show
    least_z: float = 2.0  # of the other candidates, once the best has passed
    most_features: int = 14


TREE_FEATURES = TreeFeatureConstants()


@dataclass(frozen=True)
class Contrast:
    """The difference or the ratio of two correlated columns."""

    columns: tuple[int, int]
    is_ratio: bool

    def values(self, matrix: Floats) -> Floats:
        one, other = matrix[:, self.columns].T
        with np.errstate(all="ignore"):
            values = one / other if self.is_ratio else one - other
        return np.where(np.isfinite(values), values, np.nan)

    def codes(self, matrix: Floats) -> Ints:
        return rank_bins(self.values(matrix), TREE_FEATURES.contrast_bins).codes


@dataclass(frozen=True)
class Cells:
    """A grouping of rows by the values of one or two columns, first binned by any `edges`."""

    columns: tuple[int, ...]
    edges: tuple[Floats | None, ...]

    def keys(self, matrix: Floats) -> Ints:
        """For each row, the bits of its one or two single-precision values, as one integer."""
        pair = np.zeros((len(matrix), 2), np.float32)
        for side, (column, edges) in enumerate(zip(self.columns, self.edges, strict=True)):
            values = matrix[:, column]
            pair[:, side] += values if edges is None else edges.searchsorted(values, "right")
        pair[np.isnan(pair)] = np.inf  # NaN has many bit patterns
        return pair.view(np.int64)[:, 0]

    def codes(self, matrix: Floats) -> Ints:
        return pd.factorize(self.keys(matrix))[0]


TreeFeature = Contrast | Cells


@dataclass(frozen=True)
class TreeFeatureEncoder:
    """Computes extra features for trees: differences or ratios of columns, and target encodings.

    Each target encoding is a mean over the training rows in the same cell of a `Cells` grouping.
    """

    contrasts: tuple[Contrast, ...]
    means: tuple[tuple[Cells, pd.Index, TargetEncoder], ...]  # with the keys of the training cells

    @classmethod
    def fit_transform(
        cls, features: Sequence[TreeFeature], train: TrainingSet
    ) -> tuple["TreeFeatureEncoder", list[Floats]]:
        contrasts = tuple(each for each in features if isinstance(each, Contrast))
        columns, means = cls(contrasts, ()).transform(train.features), []
        if kinds := [each for each in features if isinstance(each, Cells)]:
            responses = train.for_encoders()
            for cells in kinds:
                codes, keys = pd.factorize(cells.keys(train.features))
                encoder, cross_fitted = TargetEncoder.fit_transform(codes, responses)
                means.append((cells, pd.Index(keys), encoder))
                columns.append(cross_fitted)
        return cls(contrasts, tuple(means)), columns

    def transform(self, features: Floats) -> list[Floats]:
        return [contrast.values(features)[:, None] for contrast in self.contrasts] + [
            encoder.transform(keys.get_indexer(pd.Index(cells.keys(features))))
            for cells, keys, encoder in self.means
        ]


def find_features(tuning: Tuning, model: Model) -> tuple[TreeFeature, ...]:
    """The extra features for trees that predict the residuals of `model`, strongest first.

    The candidates are differences and ratios of columns, and groupings by one or two columns. The
    result is empty unless the best does better than chance would among so many.
    """
    train, validation = (
        tuning.train.head(TREE_FEATURES.training_rows),
        tuning.validation.head(TREE_FEATURES.validation_rows),
    )
    features, levels = np.vstack([train.features, validation.features]), train.input_levels
    matrix, importance = np.asfortranarray(features[:, : len(levels)]), tuning.importance
    ranked = np.argsort(-importance[: matrix.shape[1]], kind="stable")[
        : TREE_FEATURES.screened_columns
    ]
    candidates: list[TreeFeature] = [
        *_cells(matrix[: len(train)], levels, ranked),
        *_contrasts(matrix[: len(train)], ranked[levels[ranked] == 0]),
    ]
    if not candidates:
        return ()
    predicted = model.predict(features)
    predicted = probabilities(predicted, tuning.train.prior) if train.classes else predicted
    residuals = np.vstack([train.responses, validation.responses]) - predicted
    residuals = residuals[:, int(train.classes == 2) : MOST_OUTPUTS]
    residuals = residuals * np.r_[train.weights, validation.weights][:, None]
    for side in np.split(residuals, [len(train)]):
        side -= side.mean(axis=0)
    z = np.array([_z_statistic(c.codes(matrix), residuals, len(train)) for c in candidates])
    by_chance = math.sqrt(2 * math.log(len(candidates))) + 0.3
    if z.max() < max(by_chance, 2.5, math.sqrt(2 * TREE_FEATURES.least_gain * len(validation))):
        return ()
    best = np.argsort(-z, kind="stable")[: TREE_FEATURES.most_features // residuals.shape[1]]
    return tuple(candidates[at] for at in best if z[at] > TREE_FEATURES.least_z)


def _z_statistic(codes: Ints, residuals: Floats, training_rows: int) -> float:
    """The z statistic for the covariance of validation residuals with their cells' training means.

    `codes` gives each row's cell, and a cell's training mean is the shrunken mean of its residuals
    in the first `training_rows` rows. The other rows validate. A high z shows that the cells help.
    """
    size = int(codes.max()) + 1
    sums = np.column_stack(
        [np.bincount(codes[:training_rows], each, size) for each in residuals[:training_rows].T]
    )
    means = sums / (np.bincount(codes[:training_rows], minlength=size)[:, None] + 5)
    agreement = (means[codes[training_rows:]] * residuals[training_rows:]).sum(axis=1)
    return float(agreement.sum() / (np.linalg.norm(agreement) + 1e-30))


def _cells(matrix: Floats, levels: Ints, ranked: Ints) -> Iterator[Cells]:
    distinct = {int(at): len(pd.unique(matrix[:, at])) for at in ranked}
    for at, count in distinct.items():
        if not levels[at] and TREE_FEATURES.few_cells < count < 0.8 * len(matrix):
            yield Cells((at,), (None,))
    bands = max(round(math.sqrt(len(matrix) / TREE_FEATURES.rows_per_cell)), 2)
    edges = {
        at: None if levels[at] or distinct[at] <= bands else rank_edges(matrix[:, at], bands)
        for at in list(distinct)[: TREE_FEATURES.crossed_columns]
    }
    for one, other in combinations(edges, 2):
        if (
            distinct[one] * distinct[other] > TREE_FEATURES.few_cells
            and min(distinct[one], distinct[other]) > 1
        ):
            yield Cells((one, other), (edges[one], edges[other]))


def _contrasts(matrix: Floats, numbers: Ints) -> Iterator[Contrast]:
    ranks = pd.DataFrame(matrix[:1000, numbers]).rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    ranks /= np.linalg.norm(ranks, axis=0) + 1e-9
    correlations = np.triu(ranks.T @ ranks, 1)
    for flat in np.argsort(-correlations, axis=None, kind="stable")[: TREE_FEATURES.most_contrasts]:
        one, other = divmod(int(flat), len(numbers))
        if correlations[one, other] >= TREE_FEATURES.least_correlation:
            pair = int(numbers[one]), int(numbers[other])
            yield from (Contrast(pair, is_ratio) for is_ratio in (False, True))
