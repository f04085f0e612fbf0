"""An encoded dataset with its folds: what is fitted, and the rows on which it is scored."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints, Options, Task
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Target
from kxray.information import classes, numbers
from kxray.information.curve import TEXT_PRIOR, CurvePrior, column_prior
from kxray.information.curve_signs import change_ratio, neighbours_share
from kxray.information.fit import Fit, FittedModel, Predictions
from kxray.information.generalized import TargetScale
from kxray.metrics.null_model import null_prediction, null_scores
from kxray.metrics.table import MetricName, reported
from kxray.metrics.truth import Truth
from kxray.models.base_models import REFITTED
from kxray.models.cross_validation import FULL_FIT, CrossValidation
from kxray.models.encoded import EncodedDataset, encode_dataset
from kxray.models.encoders.table import encode
from kxray.models.inputs import Inputs
from kxray.models.plan import FEW_CLASSES, LIGHT, MANY_CLASSES_SEARCH, layout_for, plan_for
from kxray.models.text.scorer import is_informative
from kxray.resampling.folds import Block, Fold, FoldMembership, first_repeat
from kxray.resampling.splitter import Splitter
from kxray.stats.sampling import Sampling, Statistic

# A fit's cost grows with rows times classes. From these numbers of classes and of that product, a
# search fits once for each block of folds, and then with the plan `MANY_CLASSES_SEARCH` too.
_SIZE_FOR_ONE_FOLD, _SIZE_FOR_CHEAPEST_PLAN = (5, 20_000), (8, 50_000)
# From this many rows on, `Problem.abridged` scores half of them. It is set by judgement.
_FEWEST_ROWS_TO_HALVE = 1000


class TargetEstimator(Protocol):
    """A module that fits and scores one kind of target."""

    def fit_model(self, problem: "Problem", cv: CrossValidation) -> FittedModel: ...

    def fit_and_score(self, problem: "Problem", cv: CrossValidation) -> list[Fit]:
        """Cross-validate the learners, and return a scored `Fit` for each of `cv.predictors`.

        Each of those identifies one set of held-out predictions, such as for one training size.
        """

    def null_residuals(self, truth: Truth) -> Floats:
        """The residuals [rows, k] of a constant prediction, on the scale of `Fit.residuals`."""


ESTIMATORS: Mapping[Task, TargetEstimator] = {"classification": classes, "regression": numbers}


@dataclass(frozen=True, eq=False)
class Problem:
    """A prediction task: an encoded dataset, its cross-validation folds and the rows to score.

    Copies with other inputs keep the same folds, so that their fits can be compared row by row.
    """

    data: EncodedDataset
    blocks: tuple[Block, ...]
    scored: Ints  # the rows that get held-out predictions
    sampling: Sampling  # of the scored rows
    metrics: tuple[MetricName, ...] = ()  # that the user asked for
    # Under time, each row's period. Scores compare rows only within a period, since each period is
    # predicted by a model with an intercept of its own.
    periods: Ints | None = None

    # Whether there are enough independent rows for a fit of all columns to detect a small gain.
    shows_faint_gains: ClassVar[bool] = True

    @classmethod
    def cross_validated(cls, data: EncodedDataset, has_groups: bool) -> "Problem":
        """A `Problem` of `data`, with newly drawn cross-validation folds.

        `has_groups` says that the rows which are kept in one fold are real groups, such as
        patients, and not merely duplicates of each other.
        """
        options, splitter = data.options, data.splitter
        blocks = _draw_blocks(data, np.random.default_rng(options.seed))
        scored = np.flatnonzero(np.bincount(np.concatenate([block.test for block in blocks])))
        everyone = Sampling(
            len(data), data.weights, splitter.clusters, options.confidence, not has_groups
        )
        problem = cls(data, blocks, scored, everyone.take(scored), options.metric, splitter.periods)
        if not problem.target_varies:
            raise InputError(
                f"The target '{data.target.name}' is constant over the later rows, or within each "
                "period of them, on which --time tests. Use a period in which it varies, or leave "
                "out --time."
            )
        return problem

    @property
    def inputs(self) -> Inputs:
        return self.data.inputs

    @property
    def target(self) -> Target:
        return self.data.target

    @property
    def order(self) -> Ints:
        return self.data.order

    @property
    def row_weights(self) -> Floats:
        return self.data.row_weights

    @property
    def splitter(self) -> Splitter:
        return self.data.splitter

    @property
    def options(self) -> Options:
        return self.data.options

    @cached_property
    def folds(self) -> tuple[Fold, ...]:
        """The folds of the first repeat of cross-validation, which test each scored row once."""
        return tuple(fold for block in first_repeat(self.blocks) for fold in block.folds)

    @property
    def fold_numbers(self) -> Ints:
        """Each scored row's fold, from 1. With a time split, it is the row's period."""
        if self.periods is not None:
            return self.periods[self.scored]
        return FoldMembership.of(self.folds, self.scored).fold + 1

    @cached_property
    def truth(self) -> Truth:
        """The target and the sampling design of the scored rows."""
        periods = None if self.periods is None else self.periods[self.scored]
        target = self.target.take(self.scored)
        return Truth(target, self.sampling, requested_metrics=self.metrics, periods=periods)

    @property
    def whole_truth(self) -> Truth:
        """The target of all rows, with their weights but without clusters or periods."""
        return Truth(
            self.target, Sampling(len(self.data), self.data.weights), requested_metrics=self.metrics
        )

    @property
    def target_varies(self) -> bool:
        outcomes = self.truth.target.outcomes
        return any(np.ptp(outcomes[rows]) for rows in self.truth.period_rows())

    @cached_property
    def effective_rows(self) -> float:
        """The effective sample size of the training rows, allowing for clustering."""
        sampling, data = self.sampling, self.data
        growth = data.training_rows / data.test_rows if data.test_rows else 1
        if sampling.clusters is None:
            return growth * sampling.effective_units
        values = self.residual_problem.truth.target.as_bounded_numbers(sampling.weights)
        return growth * sampling.effective_rows(values)

    # Variants.

    def with_inputs(self, inputs: Inputs) -> Self:
        return replace(self, data=replace(self.data, inputs=inputs))

    def only(self, names: Iterable[str]) -> Self:
        if (wanted := set(names)).issuperset(self.inputs.names):
            return self
        return self.with_inputs(self.inputs.columns(wanted))

    def plus(self, name: str, values: Floats | pd.Categorical) -> Self:
        return self.with_inputs(self.inputs.joined(encode(pd.DataFrame({name: values}))))

    def with_target(self, target: Target) -> Self:
        return replace(self, data=replace(self.data, target=target))

    def with_metrics(self, metrics: Iterable[MetricName]) -> Self:
        return replace(self, metrics=tuple(metrics))

    def abridged(self) -> Self:
        """A copy that costs about a third as much to fit, and scores a little lower.

        It has the learners of --effort quick and fewer folds, and scores only half of a large
        table.
        """
        blocks = first_repeat(self.blocks)
        if len(blocks) > 2:
            blocks = tuple(block.as_one_fold() for block in blocks)
        if self.splitter.times is None and len(self.data) >= _FEWEST_ROWS_TO_HALVE:
            blocks = blocks[::2]
        data = replace(self.data, options=replace(self.options, effort="quick"))
        return replace(self, data=data).scoring_only(blocks)

    def scoring_only(self, blocks: tuple[Block, ...]) -> Self:
        """A copy with only these `blocks` (sets of folds), which scores only their test rows.

        Those rows must be among the ones that this problem scores.
        """
        kept = np.flatnonzero(np.isin(self.scored, np.concatenate([b.test for b in blocks])))
        sampling = self.sampling if len(kept) == len(self.scored) else self.sampling.take(kept)
        return replace(self, blocks=blocks, scored=self.scored[kept], sampling=sampling)

    def split_again(self, rng: np.random.Generator) -> Self:
        """A copy with a new seed and newly drawn folds. Folds that are split by time are kept."""
        data = replace(self.data, options=replace(self.options, seed=int(rng.integers(2**30))))
        blocks = _draw_blocks(data, rng) if self.splitter.times is None else self.blocks
        return replace(self, data=data, blocks=blocks)

    # Fitting.

    def fit(self, light: bool = False) -> Fit:
        """The learners' cross-validated fit. A `light` one is cheaper, and scores a bit lower."""
        return replace(self._fits(self.cross_validation(light))[0], model=None)

    def fit_keeping_model(self) -> Fit:
        """The cross-validated fit, including the model that can predict new rows."""
        return self._fits(self.cross_validation())[0]

    def fit_for_search(self) -> Fit:
        """A cheap fit for comparing sets of columns. With many classes it trains on fewer rows."""
        cv, count = self.cross_validation(light=True), self.target.class_count

        def is_as_large_as(classes: int, cells: int) -> bool:
            return count >= classes and count * len(self.data) >= cells

        is_costly = count > FEW_CLASSES or is_as_large_as(*_SIZE_FOR_ONE_FOLD)
        if is_costly and self.splitter.times is None:
            plan = MANY_CLASSES_SEARCH if is_as_large_as(*_SIZE_FOR_CHEAPEST_PLAN) else cv.plan
            cv = replace(cv, plan=plan, blocks=tuple(block.as_one_fold() for block in cv.blocks))
        return replace(self._fits(cv)[0], model=None)

    def learning_curve(self) -> list[tuple[float, Fit]]:
        """A (training rows, fit) pair for each size, smallest first. The last keeps its model."""
        cv = self.cross_validation().with_learning_curve()
        fits = dict(zip(cv.predictors, self._fits(cv), strict=True))
        full = fits.pop(FULL_FIT)

        def of_size(size: int) -> tuple[Fit, ...]:
            return tuple(fit for predictor, fit in fits.items() if predictor.size == size)

        smaller = [(cv.training_rows(size), Fit.mean_of(of_size(size))) for size in cv.sizes[:0:-1]]
        return [*smaller, (cv.training_rows(REFITTED), replace(full, by_block=of_size(REFITTED)))]

    def fit_model(self) -> FittedModel:
        """A model for predicting new rows, fitted as in `learning_curve` but without scoring."""
        cv = self.cross_validation().with_learning_curve()
        return ESTIMATORS[self.target.task].fit_model(self, cv)

    def cross_validation(self, light: bool = False) -> CrossValidation:
        plan, blocks = plan_for(self.options.effort, self.data.training_rows), self.blocks
        if light:
            plan, blocks = LIGHT, first_repeat(blocks)
            if len(blocks) > 2:
                blocks = tuple(block.as_one_fold() for block in blocks)
        return CrossValidation(
            inputs=self.model_inputs.model_matrix(),
            weights=self.row_weights,
            splitter=self.splitter,
            blocks=blocks,
            plan=plan,
            seed=self.options.seed,
            blocks_share_a_fold=self.data.test_rows > 0 and len(blocks) > 1,
        )

    # `ForecastProblem` and its subclasses override the methods below.

    @property
    def model_inputs(self) -> Inputs:
        """The inputs that the learners get. A forecast adds the target's lags to them."""
        return self.inputs

    @property
    def residual_problem(self) -> "Problem":
        """The problem of predicting the baseline's residuals."""
        return self

    def baseline_scores(self) -> dict[MetricName, Statistic]:
        """Each metric's score for the best constant prediction."""
        return null_scores(self.truth, reported(self.truth))

    def target_scale(self) -> TargetScale:
        return TargetScale.of(self.truth)

    def curve_prior(self, fits: Sequence[Fit], has_group_effects: bool) -> CurvePrior:
        """The prior for extrapolating the learning curve of these fits, fewest rows first."""
        if self.has_informative_text():
            return TEXT_PRIOR
        ratio = change_ratio(fits, self.sampling)
        return column_prior(ratio, neighbours_share(fits[-1]), has_group_effects)

    def is_saturated(self, fit: Fit) -> bool:
        """Whether the information may be infinite, so that its estimate is only a lower bound."""
        return fit.saturated and not self.target_scale().discrete

    def has_informative_text(self) -> bool:
        data = self.residual_problem.data
        return any(
            is_informative(data.text_scores[name], data.target.responses(), data.row_weights)
            for name in data.inputs.free_text
        )

    def _fits(self, cv: CrossValidation) -> list[Fit]:
        estimator, truth = ESTIMATORS[self.target.task], self.truth
        if self.inputs.names:
            return estimator.fit_and_score(self, cv)
        tailored = {
            m.name: null_prediction(truth, m) for m in reported(truth) if m.functional or m.rule
        }
        null = Fit(
            information=self.sampling.mean(np.zeros(self.sampling.rows)),
            metrics=self.baseline_scores(),
            predictions=Predictions(null_prediction(truth), tailored),
            residuals=estimator.null_residuals(truth),
        )
        return [null] * len(cv.predictors)


def prepare(dataset: Dataset, options: Options) -> Problem:
    """The cross-validation problem of all inputs, without checking for leaks or dependent rows."""
    return Problem.cross_validated(encode_dataset(dataset, options), dataset.groups is not None)


def _draw_blocks(data: EncodedDataset, rng: np.random.Generator) -> tuple[Block, ...]:
    layout = layout_for(data.options.effort, len(data), bool(data.inputs.free_text))
    return data.splitter.blocks(layout, rng)
