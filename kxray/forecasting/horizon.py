"""The summary of a forecast: its time step, its seasons and its gain over naive forecasts."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kxray.core import Estimate, Floats, Ints
from kxray.data.outcomes import Prediction
from kxray.forecasting.problem import ForecastProblem
from kxray.information.fit import Fit
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

_TRACKS, _TRACK_STEPS = 3, 72  # how many series the charts show, and how many steps of each
_NEARLY_NONE = 1e-9  # an error below this share of the one it is compared with counts as zero


@dataclass(frozen=True)
class Track:
    """The actual and forecast values of one series over its last tested time steps, for a chart.

    For classes, `truth` is 1 where the class is `label` and else 0, and `forecast` is the
    probability of `label`.
    """

    series: str
    times: tuple[str, ...]
    truth: tuple[float, ...]
    forecast: tuple[float, ...]
    model: tuple[float, ...] | None = None  # the forecast that is audited
    label: str | None = None


@dataclass(frozen=True)
class NaiveScores:
    naive: dict[MetricName, Estimate]  # of the last value
    # The scores of the seasonal naive forecast, or of the naive one if there is no season.
    seasonal: dict[MetricName, Estimate]


@dataclass(frozen=True)
class Horizon:
    """The summary of a forecast. Gains are relative reductions of the error in `metric`."""

    steps: int
    step: str
    span: str  # the steps in words
    seasons: tuple[int, ...]  # in steps
    season_names: tuple[str, ...]
    series: int
    tested_rows: int
    tested_from: str
    tested_to: str
    baselines: NaiveScores
    # The scores of forecasting each series' mean so far, or its class shares.
    average: dict[MetricName, Estimate]
    metric: MetricName
    baseline: Literal["naive", "seasonal", "average"]  # whichever does best by `metric`
    # The season of the baseline forecast; None unless that is seasonal.
    baseline_season: str | None
    gain: Estimate  # over the baseline
    gain_over_average: Estimate
    tracks: tuple[Track, ...]

    @property
    def baseline_scores(self) -> dict[MetricName, Estimate]:
        """The scores of the best simple forecast: naive, seasonal naive or the average so far."""
        naive = self.baselines.seasonal if self.baseline == "seasonal" else self.baselines.naive
        return self.average if self.baseline == "average" else naive


def describe_horizon(
    problem: ForecastProblem, fit: Fit, metric: MetricName, model: Prediction | None = None
) -> Horizon:
    """The summary of a fitted forecast. `model` is a user's forecast to chart beside it."""
    history, lagged, truth = problem.history, problem.lagged, problem.truth
    tested, clock, average = problem.order[problem.scored], history.clock, problem.average_scores
    baseline, reached = problem.baseline_scores()[metric], fit.metrics[metric]
    season = next((n for n, by in problem.scores_by_season.items() if by[metric] is baseline), None)
    return Horizon(
        steps=lagged.horizon,
        step=clock.step,
        span=clock.span(lagged.horizon),
        seasons=lagged.seasons,
        season_names=tuple(map(clock.season_name, lagged.seasons)),
        series=int(history.series.max()) + 1,
        tested_rows=len(tested),
        tested_from=history.moment_of(tested[history.times[tested].argmin()]),
        tested_to=history.moment_of(tested[history.times[tested].argmax()]),
        baselines=NaiveScores(
            intervals(problem.naive_scores, truth),
            intervals(problem.seasonal_naive_scores(), truth),
        ),
        average=intervals(average, truth),
        metric=metric,
        baseline="seasonal" if season else "average" if baseline is average[metric] else "naive",
        baseline_season=None if season is None else clock.season_name(season),
        gain=error_reduction(metric, baseline, reached, truth),
        gain_over_average=error_reduction(metric, average[metric], reached, truth),
        tracks=_tracks(problem, fit.predictions.for_metric(metric), model),
    )


def error_reduction(
    metric: MetricName, before: Statistic, after: Statistic, truth: Truth
) -> Estimate:
    """The share of the error `before` that is removed `after`: 1 − new error / old error.

    An error is a score's distance from the best attainable score, so a positive result is an
    improvement. The interval comes from the delta method on the logarithm of the ratio.
    """
    named = metric_named(metric)
    old, new = (abs(named.attainable(truth) - each.value) for each in (before, after))
    if old <= _NEARLY_NONE * new or not old:
        return Estimate(0, 0, 0)
    new = max(new, _NEARLY_NONE * old)
    change = Statistic(math.log(new / old), after.influence / new - before.influence / old)
    return truth.sampling.interval(change).map(lambda log: -math.expm1(min(log, 10)))


def _tracks(
    problem: ForecastProblem, forecast: Prediction, model: Prediction | None
) -> tuple[Track, ...]:
    """Actual and forecast values to chart for three series: the largest, median and smallest.

    A series' size is the sum of its absolute target values, or its count of the charted class.
    """
    history, target, rows = problem.history, problem.truth.target, problem.order[problem.scored]
    code, label, values = 0, None, target.outcomes.astype(float)
    if target.class_count:
        commonest = int(problem.truth.class_shares.argmax())
        code = commonest if target.positive is None else target.positive
        label, values = target.labels[code], 1.0 * (values == code)
    series = history.series[rows]
    present = np.unique(series)
    by_size = present[np.argsort(-np.bincount(series, np.abs(values))[present], kind="stable")]

    def shown(numbers: Floats, latest: Ints) -> tuple[float, ...]:
        return tuple(float(f"{number:.7g}") for number in numbers[latest])

    tracks = []
    for chosen in by_size[np.unique(np.linspace(0, len(present) - 1, _TRACKS).astype(int))]:
        latest = np.flatnonzero(series == chosen)
        latest = latest[np.argsort(history.times[rows[latest]], kind="stable")][-_TRACK_STEPS:]
        times = tuple(map(history.moment_of, rows[latest]))
        lines = shown(values, latest), shown(_plotted(forecast, code), latest)
        audited = shown(_plotted(model, code), latest) if model else None
        tracks.append(Track(history.name_of(rows[latest[0]]), times, *lines, audited, label))
    return tuple(tracks)


def _plotted(forecast: Prediction, code: int) -> Floats:
    if (probabilities := forecast.probabilities) is not None:
        return probabilities[:, code]
    return (
        np.asarray(forecast.decisions == code, float)
        if forecast.scores is None
        else forecast.scores
    )
