"""Medians, quantiles and the like for a forecast, from its own errors at earlier steps."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.information.point_forecasts import QUANTILE_LEVELS, QUANTILE_MASSES, band_edges
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName
from kxray.resampling.folds import Fold

if TYPE_CHECKING:
    from kxray.forecasting.problem import ForecastProblem


def point_forecasts(
    problem: "ForecastProblem", means: Floats, metrics: Iterable[Metric]
) -> dict[MetricName, Prediction]:
    """For the scored rows, from every row's mean."""
    aims = {metric.name: metric.functional for metric in metrics if metric.functional}
    guesses = {aim: np.zeros(len(means)) for aim in aims.values()}
    for fold in problem.folds if aims else ():
        possible, known = (
            _possible(problem, means, fold),
            problem.target.outcomes[fold.train].astype(float),
        )
        for aim, own in guesses.items():
            best = means[fold.test] if aim.is_rate else _best(aim, possible, known)
            own[fold.test] = aim.clip_to_domain(best, known)
    return {
        name: Prediction.of(problem.target, guesses[aim][problem.scored])
        for name, aim in aims.items()
    }


def _possible(problem: "ForecastProblem", means: Floats, fold: Fold) -> Floats:
    """[test rows, points], from training rows that lay as far from zero, in usual errors."""
    assert problem.past.footing
    footing = problem.past.footing
    errors, heights = footing.scaled(problem.target.outcomes - means), footing.scaled(means)
    edges = band_edges(heights[fold.train])
    bands = edges.searchsorted(heights, "right")
    shapes = np.zeros((len(edges) + 1, len(QUANTILE_LEVELS)))
    for band in np.unique(bands[fold.train]):
        shapes[band] = np.quantile(errors[fold.train[bands[fold.train] == band]], QUANTILE_LEVELS)
    rows = fold.test[:, None]
    return np.asarray(
        np.maximum(
            means[rows] + footing.scale[rows] * shapes[bands[fold.test]], footing.lowest[rows]
        )
    )


def _best(aim: TargetFunctional, possible: Floats, known: Floats) -> Floats:
    if aim.relative:  # a value of zero would take all the weight
        least = np.abs(known).min() / 2
        possible = np.where(np.abs(possible) < least, np.copysign(least, possible), possible)
    best = aim.best_predictions(possible, QUANTILE_MASSES)
    return best.round() if aim.level is not None and not (known % 1).any() else best
