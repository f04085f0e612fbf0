"""From held-out predictions to each scored row's log p(y | x) − log p(y)."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.information import density
from kxray.models.numbers import Forecasts
from kxray.models.scales import Scales, are_amounts
from kxray.models.stack import Stack
from kxray.resampling.folds import CrossFit, Fold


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


def of_numbers(forecasts: Forecasts, stack: Stack) -> LogScores:
    """I(y; x) = I(at the atom; x) + P(elsewhere) · I(amount; x | elsewhere)"""
    scored, weights = stack.problem.scored, stack.problem.row_weights
    values = stack.problem.target.outcomes.astype(float)
    is_amount = are_amounts(values, forecasts.atom)
    amounts = _of_amounts(forecasts, values, weights * is_amount, stack)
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


def _of_amounts(forecasts: Forecasts, values: Floats, weights: Floats, stack: Stack) -> LogScores:
    known = np.flatnonzero(~np.isnan(forecasts.means))
    is_scored = np.isin(known, stack.problem.scored)
    first_repeat = stack.blocks[: len(stack.problem.first_blocks)]
    folds = [fold for block in first_repeat for fold in block.folds]
    if len(early := known[~is_scored]):  # under --time; they inform each other, then the first fold
        folds += [Fold(early[::2], early[1::2]), Fold(early[1::2], early[::2])]
    values, weights, index = values[known], weights[known], forecasts.spread_indexes[known]
    rows = density.Rows(CrossFit.of(folds, known), weights, weights * is_scored)
    if not (counted := rows.marginal > 0).any():
        return LogScores(np.zeros(is_scored.sum()), np.zeros((is_scored.sum(), 1)))
    scales = Scales.of(values[counted], weights[counted])
    pairs = (scales.standard, forecasts.amount_means), (scales.normal, forecasts.amount_medians)
    plain, normal = (
        density.Forecast.of(scale(values), scale(centres[known]), index, rows)
        for scale, centres in pairs
    )
    on_scales = [plain, normal] if scales.in_order[0] is scales.standard else [normal, plain]
    errors = bounded(on_scales[0].values - on_scales[0].centre, rows.marginal)
    scores = density.log_scores(on_scales, index, rows)
    return LogScores(scores[is_scored], errors[is_scored])
