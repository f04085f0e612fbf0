"""A problem whose inputs are lagged, and whose baseline is a naive forecast or the average."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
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

    # A few time periods are too small a sample to detect a small gain.
    shows_faint_gains: ClassVar[bool] = False

    @cached_property
    def model_inputs(self) -> Inputs:
        return self.lagged.features.joined(self.inputs)

    @cached_property
    def naive_scores(self) -> ScoresByMetric:
        return self._score_naive(self.lagged.naive)

    @cached_property
    def scores_by_season(self) -> dict[int, ScoresByMetric]:
        """The scores of each seasonal naive forecast, by the length of its season."""
        return {n: self._score_naive(values) for n, values in self.lagged.seasonal_naive.items()}

    @cached_property
    def average_scores(self) -> ScoresByMetric:
        """The scores of forecasting each series' earlier mean, or its earlier class shares."""
        return self._score_average()

    def seasonal_naive_scores(self) -> ScoresByMetric:
        """The best seasonal naive score for each metric; without seasons, the naive score."""
        return _best_scores(*self.scores_by_season.values() or [self.naive_scores])

    def baseline_scores(self) -> ScoresByMetric:
        """For each metric, the best score of the seasonal naive, naive and average forecasts."""
        return _best_scores(self.seasonal_naive_scores(), self.naive_scores, self.average_scores)

    def curve_prior(self, fits: Sequence[Fit], has_group_effects: bool) -> CurvePrior:
        return SERIES_PRIOR

    def is_saturated(self, fit: Fit) -> bool:
        return False

    @abstractmethod
    def score(self, forecasts: Floats) -> Fit:
        """Scores these forecasts: probabilities or means for all of the problem's rows."""

    @abstractmethod
    def autoregression_series(self) -> Floats:
        """The target as floats to regress on their own lags, one for each row of the history.

        A categorical target becomes the 0/1 indicator of its most frequent class.
        """

    @abstractmethod
    def scaled(self, errors: Floats) -> Floats:
        """The errors divided by their series' scale, so that all series are comparable."""

    @abstractmethod
    def _score_average(self) -> ScoresByMetric: ...

    @abstractmethod
    def _score_naive(self, forecasts: Floats) -> ScoresByMetric: ...


def rescaled(weights: dict[str, float], share: float) -> dict[str, float]:
    """The learners' `weights` times `share`, their part in a blend with other forecasts.

    Weights that sum to more than 1 are first normalized to sum to 1.
    """
    total = max(sum(weights.values()), 1)
    return {name: share * weight / total for name, weight in weights.items()}


def _best_scores(*candidates: ScoresByMetric) -> ScoresByMetric:
    def best(name: MetricName) -> Statistic:
        sign = metric_named(name).sign
        return max((scores[name] for scores in candidates), key=lambda score: sign * score.value)

    return {name: best(name) for name in candidates[0]}
