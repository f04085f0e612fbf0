"""Features that trees cannot build from splits, and a quick trial of which would pay.

A candidate puts rows into cells. It passes if what the trees leave in a cell's training rows
predicts what they leave in its held-out rows.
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

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_TRIAL_ROWS, _JUDGED_ROWS = 16_000, 6000
_SCREENED_COLUMNS, _CROSSED_COLUMNS, _MOST_CONTRASTS = 60, 9, 60
_RELATED = 0.75  # the rank correlation from which two columns are contrasted
_CONTRAST_BINS = 24
_FEW_CELLS = 32  # trees tell so many apart by themselves
_ROWS_A_SQUARE = 6  # where two measurements are crossed, as a map's coordinates are
_LEAST_GAIN = 0.0015  # nats a row, that the best candidate must show
_ALSO_RAN, _MOST_FEATURES = 2.0, 14  # in standard errors, once one candidate has passed


@dataclass(frozen=True)
class Contrast:
    """The difference or the ratio of two columns that go together."""

    columns: tuple[int, int]
    is_ratio: bool

    def values(self, matrix: Floats) -> Floats:
        one, other = matrix[:, self.columns].T
        with np.errstate(all="ignore"):
            values = one / other if self.is_ratio else one - other
        return np.where(np.isfinite(values), values, np.nan)

    def codes(self, matrix: Floats) -> Ints:
        values = self.values(matrix)
        return rank_bins(values, _CONTRAST_BINS).codes


@dataclass(frozen=True)
class Cells:
    """The exact values of a column, or of two together. `edges` put a column into bands first."""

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
    """Gives each contrast's value, and the target's mean in each kind of cell."""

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
    """Those that predict the model's residuals, strongest first."""
    train, judged = tuning.train.head(_TRIAL_ROWS), tuning.validation.head(_JUDGED_ROWS)
    features, levels = np.vstack([train.features, judged.features]), train.input_levels
    matrix, importance = np.asfortranarray(features[:, : len(levels)]), tuning.importance
    ranked = np.argsort(-importance[: matrix.shape[1]], kind="stable")[:_SCREENED_COLUMNS]
    candidates: list[TreeFeature] = [
        *_cells(matrix[: len(train)], levels, ranked),
        *_contrasts(matrix[: len(train)], ranked[levels[ranked] == 0]),
    ]
    if not candidates:
        return ()
    predicted = model.predict(features)
    predicted = probabilities(predicted, tuning.train.prior) if train.classes else predicted
    residuals = np.vstack([train.responses, judged.responses]) - predicted
    residuals = residuals[:, int(train.classes == 2) : MOST_OUTPUTS]
    residuals = residuals * np.r_[train.weights, judged.weights][:, None]
    for side in np.split(residuals, [len(train)]):
        side -= side.mean(axis=0)
    strengths = np.array([_strength(c.codes(matrix), residuals, len(train)) for c in candidates])
    by_chance = math.sqrt(2 * math.log(len(candidates))) + 0.3
    if strengths.max() < max(by_chance, 2.5, math.sqrt(2 * _LEAST_GAIN * len(judged))):
        return ()
    best = np.argsort(-strengths, kind="stable")[: _MOST_FEATURES // residuals.shape[1]]
    return tuple(candidates[at] for at in best if strengths[at] > _ALSO_RAN)


def _strength(codes: Ints, left: Floats, trained: int) -> float:
    """In standard errors. The first `trained` rows are the training side."""
    size = int(codes.max()) + 1
    sums = np.column_stack([np.bincount(codes[:trained], each, size) for each in left[:trained].T])
    means = sums / (np.bincount(codes[:trained], minlength=size)[:, None] + 5)
    agreement = (means[codes[trained:]] * left[trained:]).sum(axis=1)
    return float(agreement.sum() / (np.linalg.norm(agreement) + 1e-30))


def _cells(matrix: Floats, levels: Ints, ranked: Ints) -> Iterator[Cells]:
    distinct = {int(at): len(pd.unique(matrix[:, at])) for at in ranked}
    for at, count in distinct.items():
        if not levels[at] and _FEW_CELLS < count < 0.8 * len(matrix):
            yield Cells((at,), (None,))
    bands = max(round(math.sqrt(len(matrix) / _ROWS_A_SQUARE)), 2)
    edges = {
        at: None if levels[at] or distinct[at] <= bands else rank_edges(matrix[:, at], bands)
        for at in list(distinct)[:_CROSSED_COLUMNS]
    }
    for one, other in combinations(edges, 2):
        if distinct[one] * distinct[other] > _FEW_CELLS and min(distinct[one], distinct[other]) > 1:
            yield Cells((one, other), (edges[one], edges[other]))


def _contrasts(matrix: Floats, numbers: Ints) -> Iterator[Contrast]:
    ranks = pd.DataFrame(matrix[:1000, numbers]).rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    ranks /= np.linalg.norm(ranks, axis=0) + 1e-9
    related = np.triu(ranks.T @ ranks, 1)
    for flat in np.argsort(-related, axis=None, kind="stable")[:_MOST_CONTRASTS]:
        one, other = divmod(int(flat), len(numbers))
        if related[one, other] >= _RELATED:
            pair = int(numbers[one]), int(numbers[other])
            yield from (Contrast(pair, is_ratio) for is_ratio in (False, True))
