"""A problem whose inputs are lagged, and whose series' own past is always learned from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Numbers
from kxray.forecasting.baselines import NaiveBaselines, pooled_with_naive
from kxray.forecasting.past import Footing, Past
from kxray.forecasting.point_forecasts import point_forecasts
from kxray.information import classes, numbers
from kxray.information.curve import OF_SERIES, CurvePrior
from kxray.information.fit import Fit, Predictions
from kxray.information.generalized import TargetScale
from kxray.information.problem import Problem
from kxray.metrics.regression import rmse
from kxray.metrics.table import MetricName, reported
from kxray.models.cross_validation import CrossValidation
from kxray.models.inputs import Inputs
from kxray.models.numbers import NumberPredictions, cross_fit_numbers
from kxray.series.timeline import unit_of
from kxray.stats.sampling import Statistic


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastProblem(Problem):
    """This class forecasts classes, and its subclass numbers."""

    past: Past

    shows_faint_gains: ClassVar[bool] = False  # a few stretches of time cannot

    @cached_property
    def model_inputs(self) -> Inputs:
        return self.past.inputs.joined(self.inputs)

    def baseline_scores(self) -> dict[MetricName, Statistic]:
        """Of the better naive forecast."""
        return NaiveBaselines.of(self).better

    def curve_prior(self) -> CurvePrior:
        return OF_SERIES

    def is_saturated(self, fit: Fit) -> bool:
        return False

    def score(self, forecasts: Floats) -> Fit:
        """From probabilities, or from a mean, for every row."""
        return classes.score(self, forecasts, self.folds)

    def _fits(self, cv: CrossValidation) -> list[Fit]:
        blend, fits = classes.cross_fit(self, cv), []
        for probabilities in blend.held_out.values():
            pooled, naive_weight = pooled_with_naive(self, probabilities)
            weights = _with_share(blend.learner_weights, 1 - naive_weight) | {"naive": naive_weight}
            fits.append(replace(self.score(pooled), learner_weights=weights))
        return fits


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberForecastProblem(ForecastProblem):
    """The learners predict what a forecast by rule leaves, in units of its usual error."""

    @property
    def footing(self) -> Footing:
        assert self.past.footing
        return self.past.footing

    @cached_property
    def residual_problem(self) -> Problem:
        errors = Numbers(self.target.name, self.footing.relative(1.0 * self.target.outcomes))
        data = replace(self.data, target=errors)
        return Problem(data, self.blocks, self.scored, self.sampling, periods=self.periods)

    def target_scale(self) -> TargetScale:
        """Of the naive forecast's errors, in the target's own unit."""
        (on_errors, naive), sizes = self._on_naive_errors, self.footing.scale[self.scored]
        entropy = (scale := on_errors.target_scale()).entropy
        if not scale.discrete:
            log_unit = self.sampling.mean(np.log(np.where(sizes > 0, sizes, 1))).value
            entropy = entropy.map(lambda nats: nats + log_unit)
        deviation = rmse(self.truth, self.target.prediction(naive[self.scored])).value
        return replace(scale, entropy=entropy, deviation=deviation)

    def score(self, forecasts: Floats, spread_indexes: Floats | None = None) -> Fit:
        on_errors, naive = self._on_naive_errors
        centres, zeros = self.footing.scaled(forecasts - naive), np.zeros(len(forecasts))
        indexes = zeros if spread_indexes is None else np.nan_to_num(spread_indexes)
        predicted = NumberPredictions(centres, centres, centres, zeros, indexes, atom=None)
        predictions = Predictions(
            self.target.prediction(forecasts[self.scored]),
            point_forecasts(self, forecasts, reported(self.truth)),
        )
        return Fit.scoring(
            self.truth, predictions, numbers.log_scores(predicted, on_errors, self.folds)
        )

    def _fits(self, cv: CrossValidation) -> list[Fit]:
        blend = cross_fit_numbers(cv, self.residual_problem.target.outcomes.astype(float))
        values, fits = self.target.outcomes.astype(float), []
        for predicted in blend.held_out.values():
            forecasts, weights = self.past.blended(predicted.means, values, self.row_weights)
            weights = _with_share(blend.learner_weights, weights.pop("learners")) | weights
            fit = self.score(forecasts, predicted.spread_indexes)
            fits.append(replace(fit, learner_weights=weights))
        return fits

    @cached_property
    def _on_naive_errors(self) -> tuple[Problem, Floats]:
        """The problem of predicting the better naive forecast's scaled errors, and that forecast.

        Information about a series is about these errors, since a trend is no news.
        """
        values = self.target.outcomes.astype(float)
        unit = unit_of(values)
        naive = min(
            (self.past.naive, *self.past.seasonal.values()),
            key=lambda each: self.sampling.mean(((values - each)[self.scored] / unit) ** 2).value,
        )
        errors = Numbers(self.target.name, self.footing.scaled(values - naive))
        return self.residual_problem.with_target(errors), naive


def _with_share(weights: dict[str, float], share: float) -> dict[str, float]:
    total = max(sum(weights.values()), 1)
    return {name: share * weight / total for name, weight in weights.items()}
