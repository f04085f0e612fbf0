"""The between-group variance component of the target, which a model could memorize."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.design.entities.groupings import ENTITIES
from kxray.models.encoded import EncodedDataset
from kxray.models.inputs import Inputs
from kxray.models.learners.trees import Trees
from kxray.models.plan import COARSE
from kxray.models.training import TrainingSet
from kxray.models.weights import probabilities
from kxray.resampling.splitter import Splitter
from kxray.stats.binning import category_bins, dense_codes
from kxray.stats.normal_scores import rank_shares


@dataclass(frozen=True)
class VarianceComponent:
    share: float = 0.0  # of the target's variance: an intraclass correlation
    z_score: float = 0.0  # of log F, against no variance between groups

    def is_significant(self, min_share: float, min_z_score: float) -> bool:
        return self.share >= min_share and self.z_score >= min_z_score


def coarse_data(encoded: EncodedDataset, inputs: Inputs, rows: Ints) -> TrainingSet:
    """A `TrainingSet` with a simplified target, for the fast trees that test for group effects.

    `inputs` holds only the given `rows`. A numeric target becomes standardized ranks, and rare
    classes are pooled to leave at most `ENTITIES.max_classes`.
    """
    target, classes = encoded.target.outcomes[rows], 0
    if encoded.target.class_count:
        bins = category_bins(target, ENTITIES.max_classes)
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


def between_groups(values: Floats, codes: Ints, variance: float) -> VarianceComponent:
    """The between-group variance of `values` [rows, outputs] over `variance`, with a z-score.

    `codes` gives each row's group. The estimate uses the differences between the means of groups
    with successive codes (von Neumann, 1941). So if the groups are ordered, by a number or by time,
    a smooth trend across them does not count.
    """
    sizes = np.bincount(codes)
    kept = sizes > 1
    if kept.sum() < 3:
        return VarianceComponent()
    sums = np.column_stack([np.bincount(codes, column) for column in values.T])
    sums, sizes = sums[kept], sizes[kept]
    means, within_df = sums / sizes[:, None], (sizes - 1).sum()
    within = (np.square(values[kept[codes]], dtype=float).sum() - (sums * means).sum()) / within_df
    inverse_sizes = 1 / sizes[1:] + 1 / sizes[:-1]
    weights = 1 / np.maximum(inverse_sizes, 2 / ENTITIES.max_group_size)
    observed = np.average(np.square(np.diff(means, axis=0)).sum(axis=1), weights=weights)
    expected = np.average(inverse_sizes, weights=weights) * max(within, 1e-6 * variance)
    share = (observed - expected) / 2 / variance * sizes.sum() / len(codes)
    error = math.sqrt(3 / len(sizes) + 2 / within_df)
    return VarianceComponent(float(share), math.log(observed / expected + 1e-12) / error)


def residual_component(data: TrainingSet, codes: Ints, unused: Sequence[int]) -> VarianceComponent:
    """The between-group variance component of tree residuals, cross-validated by group."""
    rng = np.random.default_rng(0)
    rows = _whole_groups(codes, rng)
    codes = dense_codes(codes[rows])
    columns = np.setdiff1d(np.arange(data.input_count), unused)[: ENTITIES.tree_columns]
    data = data.take(rows)
    features, levels = data.features[:, columns], data.levels[columns]
    data = replace(data, features=features, levels=levels, input_count=len(columns))
    residuals = data.responses.copy()
    variance = float(residuals.var(axis=0).sum())
    if not variance or codes.max() < ENTITIES.tree_folds:
        return VarianceComponent()
    if len(columns):
        folds = Splitter(data.target, codes).folds(ENTITIES.tree_folds, rng)
        trees = Trees(rounds=ENTITIES.tree_rounds, tuning_rows=len(folds[0].train))
        for fold in folds:
            train = data.take(fold.train)
            margins = trees.fit(train).predict(data.features[fold.test])
            residuals[fold.test] -= probabilities(margins, train.prior) if data.classes else margins
    return between_groups(residuals, codes, variance)


def _whole_groups(codes: Ints, rng: np.random.Generator) -> Ints:
    """The sorted positions of the rows in a random sample of groups (a cluster sample).

    Large groups give only their first rows, and the total is at most `ENTITIES.tree_rows`.
    """
    order = np.argsort(codes, kind="stable")
    place = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    rows = order[place < max(ENTITIES.max_group_size, ENTITIES.tree_rows // (codes.max() + 1))]
    priority = rng.random(codes.max() + 1)[codes[rows]]
    return np.sort(rows[np.argsort(priority, kind="stable")[: ENTITIES.tree_rows]])
