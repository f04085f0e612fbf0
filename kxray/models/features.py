"""Features that trees cannot build from splits, and a quick trial of which would pay.

A candidate puts rows into cells. It passes if what the trees leave in a cell's training rows
predicts what they leave in its held-out rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.models.blend import probabilities
from kxray.models.encoders.categories import MOST_OUTPUTS, TargetMeans
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Fold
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

    def codes(self, matrix: Floats, known: dict[tuple[int, bool], Ints] | None = None) -> Ints:
        """`known` keeps each column's codes, for other cells of the same matrix."""
        known, joint = {} if known is None else known, np.zeros(len(matrix), int)
        for at, edges in zip(self.columns, self.edges, strict=True):
            if (key := (at, edges is None)) not in known:
                own = matrix[:, at]
                values = own if edges is None else edges.searchsorted(own, "right")
                known[key] = pd.factorize(values, use_na_sentinel=False)[0]
            joint = joint * len(matrix) + known[key]
        return pd.factorize(joint)[0]


Feature = Contrast | Cells


def with_features(data: TrainingData, features: Sequence[Feature], train: Ints) -> TrainingData:
    """Cells become the target's mean in each, as the rows `train` teach it."""
    added = [f.values(data.matrix)[:, None] for f in features if isinstance(f, Contrast)]
    if cells := [TargetMeans(f.codes(data.matrix)) for f in features if isinstance(f, Cells)]:
        side = data.training_side(train)
        added += [each.features(side) for each in cells]
    return replace(data, learned=(*data.learned, *added))


def find_features(
    data: TrainingData, split: Fold, predict: Predictor, importance: Floats
) -> tuple[Feature, ...]:
    """Those that track what `predict` leaves, strongest first."""
    train, judged = split.train[:_TRIAL_ROWS], split.test[:_JUDGED_ROWS]
    rows = np.concatenate([train, judged])
    matrix = np.asfortranarray(data.matrix[rows])
    ranked = np.argsort(-importance[: matrix.shape[1]], kind="stable")[:_SCREENED_COLUMNS]
    candidates: list[Feature] = [
        *_cells(matrix[: len(train)], data.column_levels, ranked),
        *_contrasts(matrix[: len(train)], ranked[data.column_levels[ranked] == 0]),
    ]
    if not candidates:
        return ()
    said = predict(rows)
    said = probabilities(said, data.prior(split.train)) if data.classes else said
    left = (data.responses(rows) - said)[:, int(data.classes == 2) : MOST_OUTPUTS]
    left = left * data.weights[rows, None]
    for side in np.split(left, [len(train)]):
        side -= side.mean(axis=0)
    known: dict[tuple[int, bool], Ints] = {}
    codes = (
        c.codes(matrix, known) if isinstance(c, Cells) else c.codes(matrix) for c in candidates
    )
    strengths = np.array([_strength(each, left, len(train)) for each in codes])
    by_chance = math.sqrt(2 * math.log(len(candidates))) + 0.3
    if strengths.max() < max(by_chance, 2.5, math.sqrt(2 * _LEAST_GAIN * len(judged))):
        return ()
    best = np.argsort(-strengths, kind="stable")[: _MOST_FEATURES // left.shape[1]]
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
