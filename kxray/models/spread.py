"""Models a numeric target's absolute error, from the predicted value and the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kxray.core import Floats, Ints
from kxray.models.base_models import TUNED, BlockFit, fit_base_models
from kxray.models.blend import WeightedMean
from kxray.models.features import needs_supervision
from kxray.models.plan import SPREAD, Tier
from kxray.models.task import LearningTask
from kxray.models.weights import gain_over_zero
from kxray.resampling.folds import Block, Fold, FoldMembership
from kxray.stats.anova import StratifiedAnova
from kxray.stats.binning import category_bins, rank_bins, tail_bins

# The minimum on each side of the tuning split. Fewer rows cannot detect a correlation of 0.5.
_FEWEST_ROWS_FOR_A_SPREAD = 16
# The standard errors by which the predicted centres must beat a constant, for errors to be measured
# from them. Centres that are only noise would hide how the errors' size depends on the inputs.
_LEAST_EVIDENCE_FOR_CENTRES = 3
_SCREENING_BINS, _SCREENING_P_VALUE, _MOST_SCREENED_ROWS = 8, 0.005, 20_000  # by judgement


@dataclass(frozen=True)
class ErrorSizes:
    """The mean absolute error as a function of one covariate, `index`, such as the prediction.

    There is a curve for each fold, which interpolates between the mean errors in bins of the index.
    These means are shrunk towards the overall mean, more so when they differ little, as in the
    James-Stein estimator.
    """

    knots: Floats  # the mean of the index in each band
    log_means: Floats  # [folds, bands], from each fold's training rows

    @classmethod
    def fit(
        cls, index: Floats, sizes: Floats, weights: Floats, folds: FoldMembership
    ) -> "ErrorSizes":
        bands = tail_bins(index, int(np.clip(len(index) ** 0.5 / 6, 1, 24)))
        count = int(bands.max()) + 1
        mass, sums, squares = (
            folds.in_training(bands, count, weights * sizes**p) for p in range(3)
        )
        total = mass.sum(axis=1, keepdims=True) + 1e-9
        overall = (sums.sum(axis=1, keepdims=True) + 1e-9) / total
        means = (sums + overall) / (mass + 1)
        logs = np.log(means / overall)
        within = (squares / means**2 - 2 * sums / means + mass).sum(axis=1, keepdims=True) / total
        between = (mass * logs**2).sum(axis=1, keepdims=True) + 1e-12
        shrunk = logs * np.maximum(1 - 2 * (count - 1) * within / between, 0)
        return cls(np.bincount(bands, index) / np.bincount(bands), np.log(overall) + shrunk)

    def predict(self, index: Floats, fold: Ints | int = 0) -> Floats:
        count, flat = len(self.knots), self.log_means.ravel()
        position = np.interp(index, self.knots, np.arange(count)) + count * fold
        return np.asarray(np.exp(np.interp(position, np.arange(len(flat)), flat)))


@dataclass(frozen=True)
class SpreadStacker:
    """Blends the learners' predictions of each row's standardized error size.

    It predicts 0 for every row unless the blend has a significantly lower squared error than 0 has.
    """

    blend: WeightedMean

    @classmethod
    def fit(cls, fitted: BlockFit, train: Ints) -> "SpreadStacker":
        task, rows = fitted.task, fitted.block.held_out
        is_inner = np.isin(rows, train) & (task.weights[rows] > 0)
        sizes, weights = task.target[rows[is_inner]].astype(float), task.weights[rows[is_inner]]
        predictions = fitted.margins[TUNED][:, is_inner, 0]
        blend = WeightedMean.fit(predictions, sizes, weights, 0.0, task.drifts)
        is_clear = (
            gain_over_zero(blend.predict(predictions), sizes, weights) > SPREAD.least_evidence
        )
        return cls(replace(blend, weights=blend.weights * is_clear))

    def predict(self, margins: Floats) -> Floats:
        return self.blend.predict(margins[..., 0])


def fit_spread_models(blocks: Sequence[tuple[BlockFit, Floats]]) -> list[BlockFit | None]:
    """For each block of folds, fitted models that predict the size of each row's error.

    Each entry of `blocks` is the target's fit and the held-out predictions of its tuned models. The
    result is None for a block with too few rows or, at --effort quick or in a lighter plan, if no
    input is related to the errors' sizes.

    The errors are those of the models fitted in tuning, and not of those refitted on each fold,
    because another fold's refit has seen this fold's targets.
    """
    tasks = {
        number: _error_size_task(fitted, centres)
        for number, (fitted, centres) in enumerate(blocks)
        for split in [fitted.block.among(fitted.task.weights > 0).tuning]
        if min(len(split.train), len(split.test)) >= _FEWEST_ROWS_FOR_A_SPREAD
    }
    tasks = {
        number: (task, block)
        for number, (task, block) in tasks.items()
        if blocks[number][0].task.plan.tier == Tier.FULL or _may_vary(task, block.tuning_rows)
    }
    fits = dict(zip(tasks, fit_base_models(list(tasks.values()), "the spread"), strict=True))
    return [fits.get(number) for number in range(len(blocks))]


def _may_vary(task: LearningTask, rows: Ints) -> bool:
    """Whether the size of the errors, which is `task.target`, depends on some single input.

    Each input gets a one-way analysis of variance. The answer is yes if any is significant.
    """
    if needs_supervision(task.inputs):  # texts and categories of many levels cannot be binned
        return True
    rows = rows[task.weights[rows] > 0][:_MOST_SCREENED_ROWS]
    anova = StratifiedAnova(task.target[None, rows].astype(float))
    for values, levels in zip(task.inputs.values[rows].T, task.inputs.levels, strict=True):
        bins = category_bins(values, levels) if levels > 2 else rank_bins(values, _SCREENING_BINS)
        chi_square, df = anova.chi_square(bins.codes)
        if df and special.chdtrc(df, chi_square) < _SCREENING_P_VALUE:
            return True
    return False


def _error_size_task(fitted: BlockFit, centres: Floats) -> tuple[LearningTask, Block]:
    """The learning task whose target is each row's relative error size, and its block of folds.

    `centres` are the predictions for the held-out rows. The rows that the models were fitted on use
    in-sample errors, which are biased downwards but still show which rows have larger errors.
    """
    task, block, in_sample = fitted.task, fitted.block, fitted.tuned.in_sample
    train, validation, rows = block.tuning.train, block.tuning.test, block.held_out
    weights = task.weights[rows] * np.isin(rows, validation)
    evidence = gain_over_zero(centres, task.target[rows], weights)
    if in_sample is None or evidence <= _LEAST_EVIDENCE_FOR_CENTRES:
        in_sample, centres = np.zeros(len(train)), 0 * centres
    sizes = np.zeros(len(task.target))
    sizes[train] = _relative_sizes(task, in_sample, train, train)
    sizes[rows] = _relative_sizes(task, centres, rows, validation)
    folds = tuple(Fold(np.sort(np.r_[train, block.inner(fold)]), fold.test) for fold in block.folds)
    subsamples = tuple(np.intersect1d(fewer, folds[0].train) for fewer in block.subsamples)
    return replace(task, target=sizes, plan=SPREAD), Block(block.tuning, folds, subsamples)


def _relative_sizes(task: LearningTask, centres: Floats, rows: Ints, reference: Ints) -> Floats:
    """For each of `rows`, √(absolute error / usual absolute error), clipped at 3 and standardized.

    `centres` are the rows' predictions. The usual error is the mean at a similar prediction. That
    mean and the standardization are estimated on `reference`, which is a subset of `rows`.
    """
    errors, weights = np.abs(task.target[rows] - centres) + 1e-6, task.weights[rows]
    known = np.isin(rows, reference) & (weights > 0)
    one_fold = FoldMembership.all_training(int(known.sum()))
    usual = ErrorSizes.fit(centres[known], errors[known], weights[known], one_fold)
    # The square root roughly stabilizes the variance.
    sizes = np.sqrt(errors / usual.predict(centres)).clip(0, 3)
    return np.asarray((sizes - sizes[known].mean()) / (sizes[known].std() + 1e-9))
