"""A problem whose inputs are lagged, and whose baseline is a naive forecast."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from kxray.core import Floats
from kxray.forecasting.lagging import LaggedTarget
from kxray.information.curve import SERIES_PRIOR, CurvePrior
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, metric_named
from kxray.models.inputs import Inputs
from kxray.series.history import History
from kxray.stats.sampling import Statistic

ScoresByMetric = dict[MetricName, Statistic]


@dataclass(frozen=True, eq=False, kw_only=True)
class ForecastProblem(Problem, ABC):
    history: History
    lagged: LaggedTarget

    shows_faint_gains: ClassVar[bool] = False  # a few stretches of time cannot

    @cached_property
    def model_inputs(self) -> Inputs:
        return self.lagged.features.joined(self.inputs)

    @cached_property
    def naive_scores(self) -> ScoresByMetric:
        return self._score_naive(self.lagged.naive)

    @cached_property
    def scores_by_season(self) -> dict[int, ScoresByMetric]:
        """Those of each seasonal naive forecast, by the length of its season."""
        return {n: self._score_naive(values) for n, values in self.lagged.seasonal_naive.items()}

    def seasonal_naive_scores(self) -> ScoresByMetric:
        """Of the best season for each metric. Without any, those of the naive forecast."""
        return _best_scores(*self.scores_by_season.values() or [self.naive_scores])

    def baseline_scores(self) -> ScoresByMetric:
        return _best_scores(self.seasonal_naive_scores(), self.naive_scores)

    def curve_prior(self) -> CurvePrior:
        return SERIES_PRIOR

    def is_saturated(self, fit: Fit) -> bool:
        return False

    @abstractmethod
    def score(self, forecasts: Floats) -> Fit:
        """The fit that has these probabilities or means, which are given for every row."""

    @abstractmethod
    def average_scores(self) -> ScoresByMetric:
        """Those of each series' mean so far, or of the classes' shares."""

    @abstractmethod
    def autoregression_series(self) -> Floats:
        """The target as one number for each row of the history."""

    @abstractmethod
    def scaled(self, errors: Floats) -> Floats:
        """Errors in that number, on a scale that all series share."""

    @abstractmethod
    def _score_naive(self, forecasts: Floats) -> ScoresByMetric: ...


def rescaled(weights: dict[str, float], share: float) -> dict[str, float]:
    """The learners' weights, within a blend in which they have this share."""
    total = max(sum(weights.values()), 1)
    return {name: share * weight / total for name, weight in weights.items()}


def _best_scores(*candidates: ScoresByMetric) -> ScoresByMetric:
    def best(name: MetricName) -> Statistic:
        sign = metric_named(name).sign
        return max((scores[name] for scores in candidates), key=lambda score: sign * score.value)

    return {name: best(name) for name in candidates[0]}
