"""Splits the rows, and fits and scores one learner on one split."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from kxray.analyses.crossval.learners import Learner, blamed
from kxray.commands.crossval import LearningLoss
from kxray.core.arrays import Floats, Ints
from kxray.core.errors import InputError
from kxray.core.vocabulary import Effort
from kxray.data.dataset import Classes, Numbers, Target
from kxray.data.prediction import Prediction
from kxray.engine.problem import Problem
from kxray.engine.scoring import row_losses
from kxray.engine.splits import Fold, deal

_FOLDS = 5
_MOST_REPEATS: dict[Effort, int] = {"quick": 1, "normal": 4, "thorough": 10}
# Past this many rows, a repeat adds little: most of the error is the sample's, not the split's.
_ROWS_FOR_ALL_REPEATS = 10_000


@dataclass(frozen=True)
class Trial:
    training_error: float
    test_error: float
    test_losses: Floats


def make_splits(problem: Problem, folds: int | None, repeats: int | None) -> tuple[Fold, ...]:
    """Stratified folds that keep groups and copies whole; under --time, the engine's periods."""
    options = problem.options
    if options.time:
        if folds or (repeats or 1) > 1:
            raise InputError(
                "--time fixes the splits, each period being predicted from the earlier ones. "
                "Leave out --folds and --repeats."
            )
        return _without_seen_copies(problem)
    units = int(problem.units.max()) + 1
    if (folds := folds or min(_FOLDS, units)) > units:
        raise InputError(f"--folds {folds} is more than the {units} groups or rows. Ask for fewer.")
    if repeats is None:
        most = _MOST_REPEATS[options.effort]
        repeats = int(np.clip(most * _ROWS_FOR_ALL_REPEATS // len(problem.order), 1, most))
    rng, strata = np.random.default_rng(options.seed), outcomes(problem.target).astype(float)
    dealings = (deal(problem.units, strata, folds, rng) for _ in range(repeats))
    return tuple(
        Fold(np.flatnonzero(part != fold), np.flatnonzero(part == fold))
        for part in dealings
        for fold in range(folds)
    )


def _without_seen_copies(problem: Problem) -> tuple[Fold, ...]:
    """Periods cannot keep copies together, so earlier copies of tested rows are left out."""
    folds = tuple(f.among(~np.isin(problem.units, problem.units[f.test])) for f in problem.folds)
    if any(len(fold.train) < 2 for fold in folds):
        raise InputError("The later rows only repeat the earlier ones. Leave out --time.")
    return folds


def outcomes(target: Target) -> Floats | Ints:
    return target.codes if isinstance(target, Classes) else target.values


def run_trial(
    learner: Learner,
    inputs: Floats | pd.DataFrame,
    target: Target,
    weights: Floats | None,
    split: Fold,
    loss: LearningLoss,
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
    known, seen = outcomes(target)[rows], np.empty(0, int)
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
    model: Any, seen: Ints, inputs: Any, target: Target, rows: Ints, loss: LearningLoss
) -> Floats:
    part: Target
    if isinstance(target, Numbers):
        part = Numbers(target.name, target.values[rows])
        said = Prediction(
            "", (), "number", scores=np.asarray(model.predict(inputs), float).reshape(len(rows))
        )
    elif loss == "zero_one":
        part = Classes(target.name, target.codes[rows], target.labels)
        chosen = seen[np.asarray(model.predict(inputs)).reshape(len(rows))]
        said = Prediction("", (), "label", target.labels, decisions=chosen)
    else:
        part = Classes(target.name, target.codes[rows], target.labels)
        per_class = np.zeros((len(rows), len(target.labels)))
        per_class[:, seen] = model.predict_proba(inputs)
        said = Prediction("", (), "probability", target.labels, per_class=per_class)
    losses = row_losses(part, said, loss)
    if not np.isfinite(np.square(losses)).all():
        raise ValueError("some of its errors are blank, infinite or too large to measure")
    return losses
