"""How much of the target a model could get by remembering groups of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.encoded import EncodedDataset
from kxray.models.inputs import Inputs
from kxray.models.learners.trees import Trees
from kxray.models.plan import COARSE
from kxray.models.training import TrainingSet
from kxray.models.weights import probabilities
from kxray.resampling.splitter import Splitter
from kxray.stats.binning import category_bins, dense_codes
from kxray.stats.normal_scores import rank_shares

# Judgements of when to warn, and so to leave more room above the ceiling.
_MOST_CLASSES = 4
_TRIAL_ROWS, _TRIAL_COLUMNS, _TRIAL_ROUNDS, _TRIAL_FOLDS = 4000, 60, 16, 3
_FULL_GROUP = 20  # rows, beyond which a group counts no more


@dataclass(frozen=True)
class Memory:
    share: float = 0.0  # of the target's variance
    strength: float = 0.0  # in standard errors

    def reaches(self, least: "Memory") -> bool:
        return self.share >= least.share and self.strength >= least.strength


def coarse_data(encoded: EncodedDataset, inputs: Inputs, rows: Ints) -> TrainingSet:
    """For the `inputs` of these rows: numbers as standardized ranks, the rarer classes as one."""
    target, classes = encoded.target.outcomes[rows], 0
    if encoded.target.class_count:
        bins = category_bins(target, _MOST_CLASSES)
        target, classes = bins.codes, bins.count
    else:
        target = (ranks := rank_shares(target) - 0.5) / (ranks.std() or 1)
    matrix = inputs.model_matrix()
    return TrainingSet(
        features=matrix.values,
        levels=matrix.levels,
        input_count=len(matrix.levels),
        target=target,
        classes=classes,
        weights=np.ones(len(rows)),
        units=np.arange(len(rows)),
        plan=COARSE,
        seed=0,
    )


def between_groups(values: Floats, codes: Ints, variance: float) -> Memory:
    """The variance of the groups' own levels, as a share of `variance`.

    It is taken from each group's difference to the next (von Neumann, 1941), so a smooth trend
    along an ordinary number, or through time, does not count.
    """
    sizes = np.bincount(codes)
    kept = sizes > 1
    if kept.sum() < 3:
        return Memory()
    sums = np.column_stack([np.bincount(codes, column) for column in values.T])
    sums, sizes = sums[kept], sizes[kept]
    means, freedom = sums / sizes[:, None], (sizes - 1).sum()
    within = (np.square(values[kept[codes]], dtype=float).sum() - (sums * means).sum()) / freedom
    thinness = 1 / sizes[1:] + 1 / sizes[:-1]
    weights = 1 / np.maximum(thinness, 2 / _FULL_GROUP)
    seen = np.average(np.square(np.diff(means, axis=0)).sum(axis=1), weights=weights)
    by_chance = np.average(thinness, weights=weights) * max(within, 1e-6 * variance)
    share = (seen - by_chance) / 2 / variance * sizes.sum() / len(codes)
    error = math.sqrt(3 / len(sizes) + 2 / freedom)
    return Memory(float(share), math.log(seen / by_chance + 1e-12) / error)


def beyond_a_model(data: TrainingSet, codes: Ints, unused: Sequence[int]) -> Memory:
    """The same for what a few trees leave, when they learn from other groups only."""
    rng = np.random.default_rng(0)
    rows = _whole_groups(codes, rng)
    codes = dense_codes(codes[rows])
    columns = np.setdiff1d(np.arange(data.input_count), unused)[:_TRIAL_COLUMNS]
    data = data.take(rows)
    features, levels = data.features[:, columns], data.levels[columns]
    data = replace(data, features=features, levels=levels, input_count=len(columns))
    left = data.responses.copy()
    variance = float(left.var(axis=0).sum())
    if not variance or codes.max() < _TRIAL_FOLDS:
        return Memory()
    if len(columns):
        folds = Splitter(data.target, codes).folds(_TRIAL_FOLDS, rng)
        trees = Trees(rounds=_TRIAL_ROUNDS, tuning_rows=len(folds[0].train))
        for fold in folds:
            train = data.take(fold.train)
            margins = trees.fit(train).predict(data.features[fold.test])
            left[fold.test] -= probabilities(margins, train.prior) if data.classes else margins
    return between_groups(left, codes, variance)


def _whole_groups(codes: Ints, rng: np.random.Generator) -> Ints:
    """The first rows of each group, in as many groups as fit."""
    order = np.argsort(codes, kind="stable")
    place = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    rows = order[place < max(_FULL_GROUP, _TRIAL_ROWS // (codes.max() + 1))]
    turn = rng.random(codes.max() + 1)[codes[rows]]
    return np.sort(rows[np.argsort(turn, kind="stable")[:_TRIAL_ROWS]])
