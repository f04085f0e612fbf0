"""How large a number's error will be: from its centre, and from what the inputs add to that."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.models.blend import gain_over_zero
from kxray.models.members import TUNED, Members, fit_members
from kxray.models.plan import SPREAD
from kxray.models.stack import blend_numbers, fold_by_fold
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block, CrossFit, Fold
from kxray.stats.binning import tail_bins

_FEWEST_ROWS = 16  # on each side of the tuning split; fewer hide a correlation of 0.5


def spread_indexes(tasks: Sequence[tuple[Members, Floats]]) -> list[Floats]:
    """[sizes, held-out rows, 1] for each block, given its tuned models' centres for those rows.

    It learns from the errors of those models, and not of the refitted ones: another fold's
    refit has seen this fold's targets.
    """
    sizes = {
        number: _error_sizes(own, centres)
        for number, (own, centres) in enumerate(tasks)
        if _has_enough_rows(own.block.among(own.data.weights > 0).tuning)
    }
    indexes: list[Floats] = [np.zeros((len(own.margins), len(c), 1)) for own, c in tasks]
    for number, own in zip(sizes, fit_members(list(sizes.values()), "the spread"), strict=True):
        indexes[number] = fold_by_fold(own.block, partial(_index, own))
    return indexes


def mean_sizes(index: Floats, sizes: Floats, weights: Floats, folds: CrossFit) -> Floats:
    """Each row's expected size: its fold's training means in bands of the index, interpolated.

    They are shrunk together by how little they differ, as in James and Stein's estimator.
    """
    bands = tail_bins(index, int(np.clip(len(index) ** 0.5 / 6, 1, 24)))
    count = int(bands.max()) + 1
    mass, first, second = (folds.in_training(bands, count, weights * sizes**p) for p in range(3))
    total = mass.sum(axis=1, keepdims=True) + 1e-9
    overall = (first.sum(axis=1, keepdims=True) + 1e-9) / total
    means = (first + overall) / (mass + 1)
    logs = np.log(means / overall)
    scatter = (second / means**2 - 2 * first / means + mass).sum(axis=1, keepdims=True) / total
    signal = (mass * logs**2).sum(axis=1, keepdims=True) + 1e-12
    curves = np.log(overall) + logs * np.maximum(1 - 2 * (count - 1) * scatter / signal, 0)
    place = np.interp(index, np.bincount(bands, index) / np.bincount(bands), np.arange(count))
    along = np.interp(place + count * folds.fold, np.arange(curves.size), curves.ravel())
    return np.asarray(np.exp(along))


def _has_enough_rows(split: Fold) -> bool:
    return min(len(split.train), len(split.test)) >= _FEWEST_ROWS


def _error_sizes(members: Members, centres: Floats) -> tuple[TrainingData, Block]:
    """Errors on a model's own training rows are too small, but still show where they are large."""
    data, block, fitted = members.data, members.block, members.fitted
    learned, judged, rows = block.tuning.train, block.tuning.test, block.held_out
    # A centre that is only noise is dropped later, so it must not account for any of the spread.
    weights = data.weights[rows] * np.isin(rows, judged)
    if gain_over_zero(centres, data.target[rows], weights) <= 1:
        fitted, centres = 0 * fitted, 0 * centres
    sizes = np.zeros(len(data.target))
    sizes[learned] = _relative_sizes(data, fitted, Fold(learned, learned))
    sizes[rows] = _relative_sizes(data, centres, Fold(judged, rows))
    folds = tuple(
        Fold(np.sort(np.r_[learned, block.inner(fold)]), fold.test) for fold in block.folds
    )
    thinned = tuple(np.intersect1d(fewer, folds[0].train) for fewer in block.thinned)
    return replace(data, target=sizes, plan=SPREAD), Block(block.tuning, folds, thinned)


def _relative_sizes(data: TrainingData, centres: Floats, split: Fold) -> Floats:
    """For `split.test`, beside what is usual at that centre among `split.train`, standardized."""
    rows, weights = split.test, data.weights[split.test]
    errors = np.abs(data.target[rows] - centres) + 1e-6
    usual = mean_sizes(centres, errors, weights, CrossFit.of([split], rows))
    # The root makes sizes about as noisy where they are large as where they are small.
    sizes = np.sqrt(errors / usual).clip(0, 3)
    known = sizes[np.isin(rows, split.train) & (weights > 0)]
    return np.asarray((sizes - known.mean()) / (known.std() + 1e-9))


def _index(members: Members, train: Ints, inner: Bools) -> Floats:
    """The blend, or zero unless it is clearly better: noise would blur a density."""
    data, rows = members.data, members.block.held_out
    sizes, weights = data.target[rows].astype(float), data.weights[rows] * inner
    index = blend_numbers(data, members.margins[..., 0], sizes, rows, inner)
    counts = gain_over_zero(index[TUNED], sizes, weights) > data.plan.least_evidence
    return np.asarray(index[..., None] * counts)
