"""Forecasts of numbers: the learners predict the scaled errors of a base forecast."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Numbers, Prediction
from kxray.forecasting.lagging import BaseForecast
from kxray.forecasting.problem import ForecastProblem, ScoresByMetric, rescaled
from kxray.information import numbers
from kxray.information.fit import Fit, Predictions
from kxray.information.generalized import TargetScale
from kxray.information.point_forecasts import QUANTILE_LEVELS, QUANTILE_MASSES, band_edges
from kxray.information.problem import Problem
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.metric import Metric
from kxray.metrics.regression import rmse
from kxray.metrics.table import MetricName, reported, scores
from kxray.models.cross_validation import CrossValidation
from kxray.models.numbers import NumberPredictions, cross_fit_numbers
from kxray.resampling.folds import Fold
from kxray.series.running import Term, WeightPrior, running_blend
from kxray.series.timeline import unit_of

# For each correction's weight, chosen on the calibration series of benchmarks/series.py.
_RIDGE_PRIOR = WeightPrior(0.8, 10, (0, 1.2))
_LEARNERS_PRIOR = WeightPrior(0.15, 10, (0, 1.1))  # on a short history they mostly add noise
_NAIVE_PRIOR = WeightPrior(0, 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberForecastProblem(ForecastProblem):
    base: BaseForecast
    average: Floats  # of each series' values up to the origin
    ridge_correction: Floats  # the base forecast's scaled error, as the target's lags predict it

    @cached_property
    def residual_problem(self) -> Problem:
        errors = self.scaled(self.target.outcomes - self.base.forecasts)
        data = replace(self.data, target=Numbers(self.target.name, errors))
        return Problem(data, self.blocks, self.scored, self.sampling, periods=self.periods)

    def target_scale(self) -> TargetScale:
        """The entropy and RMSE of the baseline forecast's errors, in the target's own unit."""
        (on_errors, naive), sizes = self._on_naive_errors, self.base.scale[self.scored]
        entropy = (scale := on_errors.target_scale()).entropy
        if not scale.discrete:
            log_unit = self.sampling.mean(np.log(np.where(sizes > 0, sizes, 1))).value
            entropy = entropy.map(lambda nats: nats + log_unit)
        deviation = rmse(self.truth, self.target.prediction(naive[self.scored])).value
        return replace(scale, entropy=entropy, deviation=deviation)

    def score(self, forecasts: Floats, spread_indexes: Floats | None = None) -> Fit:
        on_errors, naive = self._on_naive_errors
        centres, zeros = self.scaled(forecasts - naive), np.zeros(len(forecasts))
        indexes = zeros if spread_indexes is None else np.nan_to_num(spread_indexes)
        predicted = NumberPredictions(centres, centres, centres, zeros, indexes, atom=None)
        by_metric = self._point_forecasts(forecasts, reported(self.truth))
        predictions = Predictions(self.target.prediction(forecasts[self.scored]), by_metric)
        log_scores = numbers.log_scores(predicted, on_errors, self.folds)
        return Fit.scoring(self.truth, predictions, log_scores)

    def autoregression_series(self) -> Floats:
        return self.history.target.outcomes.astype(float)

    def scaled(self, errors: Floats) -> Floats:
        return self.base.scaled(errors)

    def fit_errors(self, forecasts: Floats, terms: list[Term]) -> tuple[Floats, Floats]:
        """(predicted errors, last coefficients) from regressing `forecasts`' errors on `terms`.

        The errors are divided by their series' scale. The coefficients are refitted at each time
        step, on the errors known by then. Rows are weighted so that the fit minimizes the squared
        error in the target's own unit.
        """
        weights = self.row_weights * (self.base.scale / unit_of(self.base.scale)) ** 2
        errors, steps = self.scaled(self.target.outcomes - forecasts), self.history.steps
        return running_blend(terms, errors, weights, steps[self.order], self.lagged.horizon)

    def _fits(self, cv: CrossValidation) -> list[Fit]:
        blend = cross_fit_numbers(cv, self.residual_problem.target.outcomes.astype(float))
        base, fits = self.base, []
        for predicted in blend.held_out.values():
            terms = [
                Term(self.ridge_correction, _RIDGE_PRIOR),
                Term(predicted.means, _LEARNERS_PRIOR),
                Term(self.scaled(self.lagged.naive - base.forecasts), _NAIVE_PRIOR),
            ]
            correction, latest_weights = self.fit_errors(base.forecasts, terms)
            ridge, learners, naive = latest_weights.tolist()
            weights = rescaled(blend.learner_weights, learners)
            weights |= {"smoothing": 1 - naive, "naive": naive, "lags": ridge}
            forecasts = np.maximum(base.forecasts + base.scale * correction, base.lower_bound)
            fit = self.score(forecasts, predicted.spread_indexes)
            fits.append(replace(fit, learner_weights=weights))
        return fits

    @cached_property
    def _on_naive_errors(self) -> tuple[Problem, Floats]:
        """(the problem whose target is the baseline's scaled errors, the baseline's forecasts).

        The baseline is the naive, seasonal naive or average forecast, whichever has the least
        squared error. Information is measured on its errors, so that a trend does not count.
        """
        values = self.target.outcomes.astype(float)
        unit = unit_of(values)
        naive = min(
            (self.lagged.naive, *self.lagged.seasonal_naive.values(), self.average),
            key=lambda each: self.sampling.mean(((values - each)[self.scored] / unit) ** 2).value,
        )
        errors = Numbers(self.target.name, self.scaled(values - naive))
        return self.residual_problem.with_target(errors), naive

    def _score_average(self) -> ScoresByMetric:
        # On skewed noise, a median would beat the mean by MAE with nothing to forecast.
        by_metric = self._point_forecasts(self.average, reported(self.truth))
        return scores(self.truth, self.target.prediction(self.average[self.scored]), by_metric)

    def _score_naive(self, forecasts: Floats) -> ScoresByMetric:
        truth, scored = self.truth, forecasts[self.scored]
        functionals = {metric: metric.functional for metric in reported(truth) if metric.functional}
        by_metric = {
            metric.name: self.target.prediction(functional.clip_to_domain(scored, truth.values))
            for metric, functional in functionals.items()
        }
        # Against a high quantile, a forecast with no margin would be too easy to beat.
        quantiles = (m for m, each in functionals.items() if each.level not in (None, 0.5))
        by_metric |= self._point_forecasts(forecasts, quantiles)
        return scores(truth, self.target.prediction(scored), by_metric)

    def _point_forecasts(
        self, means: Floats, metrics: Iterable[Metric]
    ) -> dict[MetricName, Prediction]:
        """The scored rows' point forecasts for each metric that the mean does not minimize.

        For example, the MAE gets the median of each row's predictive distribution.
        """
        functionals = {metric.name: metric.functional for metric in metrics if metric.functional}
        points = {functional: np.zeros(len(means)) for functional in functionals.values()}
        for fold in self.folds if points else ():
            rates, quantiles = means[fold.test], self._predictive_quantiles(means, fold)
            seen = self.target.outcomes[fold.train].astype(float)
            for functional, values in points.items():
                best = rates if functional.is_rate else _best(functional, quantiles, seen)
                values[fold.test] = functional.clip_to_domain(best, seen)
        return {
            name: self.target.prediction(points[functional][self.scored])
            for name, functional in functionals.items()
        }

    def _predictive_quantiles(self, means: Floats, fold: Fold) -> Floats:
        """The predicted quantiles of the target, with shape [test rows, quantile levels].

        Each is a row's point forecast in `means`, plus that quantile of the errors in the training
        rows whose point forecasts are similar.
        """
        errors, levels = self.scaled(self.target.outcomes - means), self.scaled(means)
        edges = band_edges(levels[fold.train])
        bands = edges.searchsorted(levels, "right")
        by_band = np.zeros((len(edges) + 1, len(QUANTILE_LEVELS)))
        for band in np.unique(bands[fold.train]):
            in_band = fold.train[bands[fold.train] == band]
            by_band[band] = np.quantile(errors[in_band], QUANTILE_LEVELS)
        rows = fold.test[:, None]
        quantiles = means[rows] + self.base.scale[rows] * by_band[bands[fold.test]]
        return np.asarray(np.maximum(quantiles, self.base.lower_bound[rows]))


def _best(functional: TargetFunctional, quantiles: Floats, seen: Floats) -> Floats:
    """Each row's point forecast: the `functional`, such as the median, of its distribution.

    `quantiles` [rows, levels] gives the predictive distributions. A forecast that is a quantile is
    rounded if the training targets `seen` are all integers.
    """
    if functional.relative:  # a value of zero would take all the weight
        least = np.abs(seen).min() / 2
        quantiles = np.where(np.abs(quantiles) < least, np.copysign(least, quantiles), quantiles)
    best = functional.best_predictions(quantiles, QUANTILE_MASSES)
    return best.round() if functional.level is not None and not (seen % 1).any() else best
