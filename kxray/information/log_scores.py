"""From held-out predictions to each scored row's log p(y | x) − log p(y)."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.information import density
from kxray.information.amounts import Amounts
from kxray.models.problem import Problem
from kxray.models.scales import are_amounts


@dataclass(frozen=True)
class LogScores:
    scores: Floats
    residuals: Floats  # [rows, k], on a bounded scale


def of_classes(chances: Floats, codes: Ints, weights: Floats) -> LogScores:
    classes = chances.shape[1]
    shares = np.bincount(codes, weights, classes) / weights.sum()
    residuals = (codes[:, None] == np.arange(classes)) - chances
    scores = np.log(chances[np.arange(len(codes)), codes] / shares[codes])
    return LogScores(scores, residuals[:, 1:] if classes == 2 else residuals)


def of_numbers(forecast_amounts: Amounts, problem: Problem) -> LogScores:
    """I(y; x) = I(at the atom; x) + P(elsewhere) · I(amount; x | elsewhere)"""
    forecasts, scored, weights = forecast_amounts.forecasts, problem.scored, problem.row_weights
    is_amount = are_amounts(problem.target.outcomes.astype(float), forecasts.atom)
    amounts = _of_amounts(forecast_amounts)
    if forecasts.atom is None:
        return amounts
    chances, counts = forecasts.atom_chances[scored], is_amount[scored]
    whether = of_classes(np.c_[1 - chances, chances].clip(1e-12), 1 - counts, weights[scored])
    residuals = np.hstack([amounts.residuals * counts[:, None], whether.residuals])
    return LogScores(whether.scores + amounts.scores * counts, residuals)


def bounded(errors: Floats, weights: Floats) -> Floats:
    """[rows, 1]: in mean absolute errors, and cut at five, so that no one row decides a screen."""
    typical = np.average(np.abs(errors), weights=weights) + 1e-12
    return np.asarray((errors / typical).clip(-5, 5)[:, None])


def _of_amounts(amounts: Amounts) -> LogScores:
    is_scored, on_scales = amounts.is_scored, [forecast for _, forecast in amounts.on_scales]
    if not on_scales:
        return LogScores(np.zeros(is_scored.sum()), np.zeros((is_scored.sum(), 1)))
    errors = bounded(on_scales[0].values - on_scales[0].centre, amounts.rows.marginal)
    index = amounts.forecasts.spread_indexes[amounts.known]
    scores = density.log_scores(on_scales, index, amounts.rows)
    return LogScores(scores[is_scored], errors[is_scored])
