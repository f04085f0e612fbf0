"""A numeric target's held-out forecasts, each as a centre and a spread on two scales."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Ints
from kxray.information.density import Forecast, Rows
from kxray.models.numbers import Forecasts
from kxray.models.problem import Problem
from kxray.models.scales import Scale, Scales, are_amounts
from kxray.resampling.folds import CrossFit, Fold


@dataclass(frozen=True)
class Amounts:
    """All but `forecasts` have an entry for each `known` row. Rows at the atom have no weight."""

    forecasts: Forecasts
    known: Ints  # the rows that have a forecast
    is_scored: Bools
    rows: Rows
    on_scales: tuple[tuple[Scale, Forecast], ...]  # the leading first; none without amounts

    @classmethod
    def of(cls, forecasts: Forecasts, problem: Problem, folds: tuple[Fold, ...]) -> "Amounts":
        known = np.flatnonzero(~np.isnan(forecasts.means))
        is_scored = np.isin(known, problem.scored)
        # Rows that are only learned from inform each other, then the first fold.
        if len(early := known[~is_scored]):
            folds += Fold(early[::2], early[1::2]), Fold(early[1::2], early[::2])
        values = problem.target.outcomes[known].astype(float)
        index = forecasts.spread_indexes[known]
        weights = problem.row_weights[known] * are_amounts(values, forecasts.atom)
        rows = Rows(CrossFit.of(folds, known), weights, weights * is_scored)
        if not (counted := rows.marginal > 0).any():
            return cls(forecasts, known, is_scored, rows, ())
        scales, on_scales = Scales.of(values[counted], weights[counted]), []
        for scale in scales.in_order:
            own = forecasts.amount_means if scale is scales.standard else forecasts.amount_medians
            on_scales.append((scale, Forecast.of(scale(values), scale(own[known]), index, rows)))
        return cls(forecasts, known, is_scored, rows, tuple(on_scales))
