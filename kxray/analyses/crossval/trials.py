"""Splits the rows, and fits and scores one learner on one split."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from kxray.analyses.crossval.learners import Learner, blamed
from kxray.core import Effort, Floats, InputError, Ints
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.metrics.metric import Truth
from kxray.metrics.table import ROW_LOSSES, CostlessLossName, criterion
from kxray.models.problem import Problem
from kxray.resampling.folds import Fold
from kxray.stats.sampling import Sampling

_FOLDS = 5  # scikit-learn's default
_MOST_REPEATS: dict[Effort, int] = {"quick": 1, "normal": 4, "thorough": 10}
# Past this many rows, a repeat adds little: most of the error is the sample's, not the split's.
_ROWS_FOR_ALL_REPEATS = 10_000


@dataclass(frozen=True)
class Trial:
    training_error: float
    test_error: float
    test_losses: Floats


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


def run_trial(
    learner: Learner,
    inputs: Floats | pd.DataFrame,
    target: Target,
    weights: Floats | None,
    split: Fold,
    loss: CostlessLossName,
) -> Trial:
    def part(rows: Ints) -> Any:
        return inputs.iloc[rows] if isinstance(inputs, pd.DataFrame) else inputs[rows]

    def mean(losses: Floats, rows: Ints) -> float:
        return float(np.average(losses, weights=None if weights is None else weights[rows]))

    with blamed(learner.name, "failed"):
        model, seen = _fitted(learner, part(split.train), target, weights, split.train)
        training, test = (
            _losses(model, seen, part(rows), target, rows, loss)
            for rows in (split.train, split.test)
        )
    return Trial(mean(training, split.train), mean(test, split.test), test)


def _fitted(
    learner: Learner, inputs: Any, target: Target, weights: Floats | None, rows: Ints
) -> tuple[Any, Ints]:
    """The model, and the classes that it saw. It knows them as 0, 1, ..., without gaps."""
    known, seen = target.outcomes[rows], np.empty(0, int)
    if isinstance(target, Classes):
        seen, known = np.unique(target.codes[rows], return_inverse=True)
        if len(seen) == 1:
            return DummyClassifier().fit(inputs, known), seen
    weighting = {}
    if weights is not None and learner.weight_parameter:
        # Penalties are set against a weight of 1 a row.
        weighting[learner.weight_parameter] = weights[rows] / weights[rows].mean()
    model = clone(learner.estimator)
    model.fit(inputs, known, **weighting)
    return model, seen


def _losses(
    model: Any, seen: Ints, inputs: Any, target: Target, rows: Ints, loss: CostlessLossName
) -> Floats:
    if isinstance(target, Numbers):
        said = Prediction.of(target, np.asarray(model.predict(inputs), float).reshape(len(rows)))
    elif criterion(loss, target.task).needs == "decisions":
        chosen = seen[np.asarray(model.predict(inputs)).reshape(len(rows))]
        said = Prediction("", (), "label", target.labels, decisions=chosen)
    else:
        per_class = np.zeros((len(rows), len(target.labels)))
        per_class[:, seen] = model.predict_proba(inputs)
        said = Prediction.of(target, per_class)
    losses = ROW_LOSSES[loss](Truth(target.take(rows), Sampling(len(rows))), said)
    if not np.isfinite(np.square(losses)).all():
        raise ValueError("some of its errors are blank, infinite or too large to measure")
    return losses
