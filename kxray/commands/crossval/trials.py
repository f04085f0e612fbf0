"""Splits the rows, and fits and scores one learner on one split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from kxray.commands.crossval.learners import Candidate, learner_errors
from kxray.core import Effort, Floats, InputError, Ints
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.information.problem import Problem
from kxray.metrics.requests import check_model
from kxray.metrics.table import ROW_LOSSES, CostlessLossName, MetricName, metric_named, scores
from kxray.metrics.truth import Truth
from kxray.models.responses import Responses
from kxray.models.text.scorer import TextScorer
from kxray.resampling.folds import Fold
from kxray.stats.sampling import Statistic


@dataclass(frozen=True)
class RepeatedFoldConstants:
    folds: int = 5  # scikit-learn's default
    # The rest are chosen by judgement. Past this many rows a repeat adds little, since most of the
    # variance comes from the sample and not from how it is split.
    rows_for_all_repeats: int = 10_000
    most_repeats: tuple[tuple[Effort, int], ...] = (("quick", 1), ("normal", 4), ("thorough", 10))


REPEATED_FOLDS = RepeatedFoldConstants()
# Each split holds the position of every row, so the second limit is about 1.6 GB.
_MOST_SPLITS, _MOST_SPLIT_ROWS = 10_000, 200_000_000


@dataclass(frozen=True)
class SplitScore:
    training_error: float
    test_error: float
    test_losses: Floats
    scores: dict[MetricName, Statistic]  # on the test rows, if they define it


def make_splits(problem: Problem, folds: int | None, repeats: int | None) -> tuple[Fold, ...]:
    """The train/test splits: repeated stratified folds, or successive periods under --time.

    The rows of a group, and copies of a row, stay on one side of each split.
    """
    options = problem.options
    if problem.periods is not None:
        if options.time and (folds or (repeats or 1) > 1):
            raise InputError(
                "--time fixes the splits, each period being predicted from the earlier ones. "
                "Leave out --folds and --repeats."
            )
        return problem.folds
    units = problem.splitter.unit_count
    if (folds := folds or min(REPEATED_FOLDS.folds, units)) > units:
        raise InputError(f"--folds {folds} is more than the {units} groups or rows. Ask for fewer.")
    if repeats is None:
        most = dict(REPEATED_FOLDS.most_repeats)[options.effort]
        affordable = most * REPEATED_FOLDS.rows_for_all_repeats // len(problem.order)
        repeats = int(np.clip(affordable, 1, most))
    if folds * repeats > (allowed := min(_MOST_SPLITS, _MOST_SPLIT_ROWS // len(problem.order))):
        raise InputError(
            f"--folds {folds} and --repeats {repeats} make {folds * repeats:,} splits, and "
            f"{len(problem.order):,} rows allow up to {allowed:,}. Ask for fewer."
        )
    rng = np.random.default_rng(options.seed)
    return tuple(fold for _ in range(repeats) for fold in problem.splitter.folds(folds, rng))


def text_scores(problem: Problem, split: Fold) -> Floats:
    """Numeric features for every row, made by predicting the target from each free-text column.

    The shape is [rows, features], and a text column may give several features. The text models see
    only the split's training rows, whose own features are cross-fitted.
    """
    parts = problem.splitter.inner_folds(split.train, np.random.default_rng(problem.options.seed))
    values, weights = problem.target.responses()[split.train], problem.row_weights[split.train]
    scores = []
    for column in problem.inputs.texts.values():
        responses = Responses(values, weights, parts)
        scorer, cross_fitted = TextScorer.fit_transform(column.take(split.train), responses)
        scores.append(scorer.transform(column))
        scores[-1][split.train] = cross_fitted
    return np.hstack(scores)


def run_trial(
    learner: Candidate,
    inputs: tuple[Floats, ...] | pd.DataFrame,
    whole_truth: Truth,
    split: Fold,
    loss: CostlessLossName,
) -> SplitScore:
    """One learner's training error and test scores on one split.

    `inputs` is a table, or several matrices that are joined side by side.
    """
    parts = [
        inputs.iloc[rows]
        if isinstance(inputs, pd.DataFrame)
        else np.hstack([each[rows] for each in inputs])
        for rows in (split.train, split.test)
    ]
    training_truth, test_truth = whole_truth.take(split.train), whole_truth.take(split.test)
    truths, metrics = (training_truth, test_truth), whole_truth.requested_metrics
    with (
        learner_errors(learner.name, "failed"),
        # With metadata routing, a pipeline would refuse the keyword that carries the weights.
        config_context(transform_output=learner.transform_output, enable_metadata_routing=False),
    ):
        model, seen_classes = _fitted(learner, parts[0], training_truth)
        predictions = [_predict(model, seen_classes, part, whole_truth.target) for part in parts]
        first = metric_named(metrics[0]) if metrics else None
        if learner.is_built_in and first and first.rule and predictions[0].per_class is not None:
            rule = first.rule(training_truth, predictions[0].per_class)
            predictions = [
                replace(each, decisions=rule(np.asarray(each.per_class))) for each in predictions
            ]
        training, test = (ROW_LOSSES[loss](*pair) for pair in zip(truths, predictions, strict=True))
        if not np.isfinite(np.square(np.r_[training, test])).all():
            raise ValueError("some of its errors are blank, infinite or too large to measure")
    errors = training_truth.sampling.mean(training).value, test_truth.sampling.mean(test).value
    named = replace(predictions[1], name=learner.name)
    return SplitScore(*errors, test, _scores(learner, *truths, named))


def _fitted(learner: Candidate, inputs: Any, truth: Truth) -> tuple[Any, Ints]:
    """The fitted model, and the classes in its training rows, which it codes as 0, 1, ..."""
    outcomes, weights = truth.target.outcomes, truth.sampling.weights
    seen_classes = np.empty(0, int)
    if isinstance(truth.target, Classes):
        seen_classes, outcomes = np.unique(truth.codes, return_inverse=True)
        if len(seen_classes) == 1:
            return DummyClassifier().fit(inputs, outcomes), seen_classes
    weighting = {}
    if weights is not None and learner.weight_parameter:
        # Regularization penalties assume that the weights have a mean of 1.
        weighting[learner.weight_parameter] = weights / weights.mean()
    model = clone(learner.estimator)
    model.fit(inputs, outcomes, **weighting)
    return model, seen_classes


def _predict(model: Any, seen_classes: Ints, inputs: Any, target: Target) -> Prediction:
    predicted = np.asarray(model.predict(inputs)).reshape(len(inputs))
    if isinstance(target, Numbers):
        return target.prediction(predicted.astype(float))
    decisions = seen_classes[predicted]
    if hasattr(model, "predict_proba"):
        per_class = np.zeros((len(inputs), len(target.labels)))
        per_class[:, seen_classes] = model.predict_proba(inputs)
        return replace(target.prediction(per_class), decisions=decisions)
    labels = Prediction("", (), "label", target.labels, target.positive, decisions=decisions)
    if target.positive is None or not hasattr(model, "decision_function"):
        return labels
    sign = 1 if target.positive else -1
    return replace(labels, kind="score", scores=sign * np.ravel(model.decision_function(inputs)))


def _scores(
    learner: Candidate, training_truth: Truth, test_truth: Truth, predictions: Prediction
) -> dict[MetricName, Statistic]:
    by_metric = {}
    for metric in map(metric_named, test_truth.requested_metrics):
        clipped = predictions
        if learner.is_built_in and metric.functional:
            values = metric.functional.clip_to_domain(
                predictions.matrix[:, 0], training_truth.values
            )
            clipped = replace(predictions, scores=values)
        check_model(replace(test_truth, requested_metrics=(metric.name,)), clipped)
        by_metric[metric.name] = clipped
    return scores(test_truth, predictions, by_metric)
