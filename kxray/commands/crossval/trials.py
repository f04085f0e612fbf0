"""Splits the rows, and fits and scores one learner on one split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from kxray.commands.crossval.learners import Candidate, blamed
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

_FOLDS = 5  # scikit-learn's default
_MOST_REPEATS: dict[Effort, int] = {"quick": 1, "normal": 4, "thorough": 10}
# Past this many rows, a repeat adds little: most of the error is the sample's, not the split's.
_ROWS_FOR_ALL_REPEATS = 10_000


@dataclass(frozen=True)
class SplitScore:
    training_error: float
    test_error: float
    test_losses: Floats
    scores: dict[MetricName, Statistic]  # on the test rows, if they define it


def make_splits(problem: Problem, folds: int | None, repeats: int | None) -> tuple[Fold, ...]:
    """Stratified folds that keep groups and copies whole; under --time, forward periods."""
    options = problem.options
    if options.time:
        if folds or (repeats or 1) > 1:
            raise InputError(
                "--time fixes the splits, each period being predicted from the earlier ones. "
                "Leave out --folds and --repeats."
            )
        return problem.folds
    units = problem.splitter.unit_count
    if (folds := folds or min(_FOLDS, units)) > units:
        raise InputError(f"--folds {folds} is more than the {units} groups or rows. Ask for fewer.")
    if repeats is None:
        most = _MOST_REPEATS[options.effort]
        repeats = int(np.clip(most * _ROWS_FOR_ALL_REPEATS // len(problem.order), 1, most))
    rng = np.random.default_rng(options.seed)
    return tuple(fold for _ in range(repeats) for fold in problem.splitter.folds(folds, rng))


def text_scores(problem: Problem, split: Fold) -> Floats:
    """[rows, k]: what the words of the split's training rows say of the target."""
    parts = problem.splitter.quarters(split.train, np.random.default_rng(problem.options.seed))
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
    everyone: Truth,
    split: Fold,
    loss: CostlessLossName,
) -> SplitScore:
    """`everyone` is the truth about all rows, with their weights. Matrices go side by side."""
    parts = [
        inputs.iloc[rows]
        if isinstance(inputs, pd.DataFrame)
        else np.hstack([each[rows] for each in inputs])
        for rows in (split.train, split.test)
    ]
    truths = known, tested = everyone.take(split.train), everyone.take(split.test)
    with blamed(learner.name, "failed"):
        model, seen = _fitted(learner, parts[0], known)
        said = [_said(model, seen, part, everyone.target) for part in parts]
        first = metric_named(everyone.requested_metrics[0]) if everyone.requested_metrics else None
        if learner.is_built_in and first and first.rule and said[0].per_class is not None:
            rule = first.rule(known, said[0].per_class)
            said = [replace(each, decisions=rule(np.asarray(each.per_class))) for each in said]
        training, test = (ROW_LOSSES[loss](*pair) for pair in zip(truths, said, strict=True))
        if not np.isfinite(np.square(np.r_[training, test])).all():
            raise ValueError("some of its errors are blank, infinite or too large to measure")
    errors = known.sampling.mean(training).value, tested.sampling.mean(test).value
    return SplitScore(
        *errors, test, _scores(learner, known, tested, replace(said[1], name=learner.name))
    )


def _fitted(learner: Candidate, inputs: Any, truth: Truth) -> tuple[Any, Ints]:
    """The model, and the classes that it saw. It knows them as 0, 1, ..., without gaps."""
    known, seen, weights = truth.target.outcomes, np.empty(0, int), truth.sampling.weights
    if isinstance(truth.target, Classes):
        seen, known = np.unique(truth.codes, return_inverse=True)
        if len(seen) == 1:
            return DummyClassifier().fit(inputs, known), seen
    weighting = {}
    if weights is not None and learner.weight_parameter:
        # Penalties are set against a weight of 1 a row.
        weighting[learner.weight_parameter] = weights / weights.mean()
    model = clone(learner.estimator)
    model.fit(inputs, known, **weighting)
    return model, seen


def _said(model: Any, seen: Ints, inputs: Any, target: Target) -> Prediction:
    answers = np.asarray(model.predict(inputs)).reshape(len(inputs))
    if isinstance(target, Numbers):
        return Prediction.of(target, answers.astype(float))
    if hasattr(model, "predict_proba"):
        per_class = np.zeros((len(inputs), len(target.labels)))
        per_class[:, seen] = model.predict_proba(inputs)
        return replace(Prediction.of(target, per_class), decisions=seen[answers])
    labels = Prediction("", (), "label", target.labels, target.positive, decisions=seen[answers])
    if target.positive is None or not hasattr(model, "decision_function"):
        return labels
    towards = 1 if target.positive else -1
    return replace(labels, kind="score", scores=towards * np.ravel(model.decision_function(inputs)))


def _scores(
    learner: Candidate, known: Truth, tested: Truth, said: Prediction
) -> dict[MetricName, Statistic]:
    within = {}
    for metric in map(metric_named, tested.requested_metrics):
        own = said
        if learner.is_built_in and metric.functional:
            own = replace(
                said, scores=metric.functional.clip_to_domain(said.matrix[:, 0], known.values)
            )
        check_model(replace(tested, requested_metrics=(metric.name,)), own)
        within[metric.name] = own
    return scores(tested, said, within)
