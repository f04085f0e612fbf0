"""Fits and scores a numeric target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kxray.core import Floats
from kxray.core.parallel import fan_out
from kxray.data.outcomes import Classes, Target
from kxray.information import classes, density
from kxray.information.error_model import HeldOutRows, LocationScaleModel
from kxray.information.fit import Fit, FittedModel, LogScores, Predictions, bounded_residuals
from kxray.information.point_forecasts import PointForecaster, fit_point_forecasters
from kxray.metrics.truth import Truth
from kxray.models.cross_validation import FULL_FIT, CrossFitted, CrossValidation
from kxray.models.inputs import ModelMatrix
from kxray.models.numbers import NumberPredictions, cross_fit_numbers
from kxray.models.scales import Scales, are_amounts
from kxray.resampling.folds import Fold

if TYPE_CHECKING:
    from kxray.information.problem import Problem


@dataclass(frozen=True)
class NumberModel:
    target: Target
    blend: CrossFitted[NumberPredictions]
    forecaster: PointForecaster | None  # for the metrics that the mean does not suit

    def predict(self, inputs: ModelMatrix) -> Predictions:
        predicted = self.blend.predict(inputs)
        by_metric = self.forecaster.predict(predicted, inputs) if self.forecaster else {}
        return _predictions(self.target, predicted.means, by_metric)

    def of_last_fold(self) -> "NumberModel":
        return replace(self, blend=self.blend.of_last_fold())


def fit_model(problem: "Problem", cv: CrossValidation) -> FittedModel:
    blend = cross_fit_numbers(cv, problem.target.outcomes.astype(float))
    return NumberModel(
        problem.target, blend, fit_point_forecasters(problem, cv, blend).get(FULL_FIT)
    )


def fit_and_score(problem: "Problem", cv: CrossValidation) -> list[Fit]:
    blend, scored = cross_fit_numbers(cv, problem.target.outcomes.astype(float)), problem.scored
    # The inputs are dropped, since scoring does not need them and tasks may be sent to a cluster.
    tasks = [(held_out, problem.only(()), cv.folds) for held_out in blend.held_out.values()]
    forecasters, fits = fit_point_forecasters(problem, cv, blend), []
    for predictor, logs in zip(cv.predictors, fan_out(log_scores, tasks, "Scoring"), strict=True):
        forecaster = forecasters.get(predictor)
        by_metric = {n: x[scored] for n, x in forecaster.held_out.items()} if forecaster else {}
        predictions = _predictions(
            problem.target, blend.held_out[predictor].means[scored], by_metric
        )
        model = NumberModel(problem.target, blend, forecaster) if predictor == FULL_FIT else None
        fit = Fit.scoring(problem.truth, predictions, logs)
        fits.append(replace(fit, learner_weights=blend.learner_weights, model=model))
    return fits


def log_scores(
    predicted: NumberPredictions, problem: "Problem", folds: Sequence[Fold]
) -> LogScores:
    """Each scored row's log p(y | x) − log p(y), for a numeric target.

    If the target has a point mass (atom), the score has two parts, by the chain rule: I(y; x) = I(y
    is the atom; x) + P(y is not) · I(y; x | y is not).
    """
    amounts = _amount_log_scores(predicted, problem, folds)
    if predicted.atom is None:
        return amounts
    truth, at_atom = problem.truth, predicted.atom_probabilities[problem.scored]
    is_amount = are_amounts(truth.values, predicted.atom)
    indicator = replace(truth, target=Classes("", 1 - is_amount, ("amount", "atom")))
    whether = classes.log_scores(np.c_[1 - at_atom, at_atom].clip(1e-12), indicator)
    residuals = np.hstack([amounts.residuals * is_amount[:, None], whether.residuals])
    gain_over_normal = amounts.gain_over_normal * truth.sampling.mean(is_amount).value
    return LogScores(whether.scores + amounts.scores * is_amount, residuals, gain_over_normal)


def null_residuals(truth: Truth) -> Floats:
    weights = truth.sampling.shares
    return bounded_residuals(Scales.fit(truth.values, weights).in_order[0](truth.values), weights)


def _amount_log_scores(
    predicted: NumberPredictions, problem: "Problem", folds: Sequence[Fold]
) -> LogScores:
    rows = HeldOutRows.of(predicted, problem, folds)
    is_scored = np.isin(rows.positions, problem.scored)
    marginal = rows.weights * is_scored
    if not (models := LocationScaleModel.fit_each_scale(rows, marginal)):
        return LogScores(np.zeros(len(problem.scored)), np.zeros((len(problem.scored), 1)))
    on_scales = [model.predict(rows.predicted, rows.folds.fold) for model in models]
    values = [model.scale(rows.values) for model in models]
    periods = None if problem.periods is None else problem.periods[rows.positions]
    scores, gain_over_normal = density.log_scores(
        list(zip(values, on_scales, strict=True)),
        rows.predicted.spread_indexes,
        density.DensityRows(rows.folds, rows.weights, marginal, periods),
    )
    residuals = bounded_residuals(values[0] - on_scales[0].centre, marginal)
    return LogScores(scores[is_scored], residuals[is_scored], gain_over_normal)


def _predictions(target: Target, means: Floats, by_metric: dict[str, Floats]) -> Predictions:
    tailored = {name: target.prediction(values) for name, values in by_metric.items()}
    return Predictions(target.prediction(means), tailored)
