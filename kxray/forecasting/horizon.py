"""What every command reports of a forecast: its step and seasons, and its lead over naive ones."""

import math
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats, Ints
from kxray.data.outcomes import Classes, Prediction
from kxray.forecasting.baselines import NaiveBaselines, average_scores
from kxray.forecasting.problem import ForecastProblem
from kxray.information.fit import Fit
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

_TRACKS, _TRACK_STEPS = 3, 72
_NEARLY_NONE = 1e-9  # of the other's error


@dataclass(frozen=True)
class Track:
    """The last tested steps of one series. For classes, whether it was `label`, and the chance."""

    series: str
    times: tuple[str, ...]
    truth: tuple[float, ...]
    forecast: tuple[float, ...]
    model: tuple[float, ...] | None = None  # the forecast that is audited
    label: str | None = None


@dataclass(frozen=True)
class NaiveScores:
    naive: dict[MetricName, Estimate]  # of the last value
    seasonal: dict[MetricName, Estimate]  # of the last season's; without a season, the same


@dataclass(frozen=True)
class Horizon:
    """Gains are the share by which the error in `metric` falls, on the same rows."""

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
    average: dict[MetricName, Estimate]  # of each series' mean so far, or the classes' shares
    metric: MetricName
    baseline_season: str | None  # whose value is the baseline, unless the last value is
    gain: Estimate  # over the baseline
    gain_over_average: Estimate
    tracks: tuple[Track, ...]


def describe_horizon(
    problem: ForecastProblem, fit: Fit, metric: MetricName, model: Prediction | None = None
) -> Horizon:
    """`model` is an audited forecast of the scored rows."""
    past = problem.past
    history, truth, baselines = past.history, problem.truth, NaiveBaselines.of(problem)
    tested, clock, average = problem.order[problem.scored], history.clock, average_scores(problem)
    season, reached = baselines.season_for(metric), fit.metrics[metric]
    return Horizon(
        steps=past.horizon,
        step=clock.step,
        span=clock.span(past.horizon),
        seasons=past.seasons,
        season_names=tuple(map(clock.season_name, past.seasons)),
        series=int(history.series.max()) + 1,
        tested_rows=len(tested),
        tested_from=history.moment_of(tested[history.times[tested].argmin()]),
        tested_to=history.moment_of(tested[history.times[tested].argmax()]),
        baselines=NaiveScores(
            intervals(baselines.naive, truth), intervals(baselines.seasonal, truth)
        ),
        average=intervals(average, truth),
        metric=metric,
        baseline_season=None if season is None else clock.season_name(season),
        gain=fall(metric, baselines.better[metric], reached, truth),
        gain_over_average=fall(metric, average[metric], reached, truth),
        tracks=_tracks(problem, fit.predictions.for_metric(metric), model),
    )


def fall(metric: MetricName, before: Statistic, after: Statistic, truth: Truth) -> Estimate:
    """The share by which the distance from a perfect score shrinks. Its interval is the ratio's."""
    named = metric_named(metric)
    old, new = (abs(named.attainable(truth) - each.value) for each in (before, after))
    if old <= _NEARLY_NONE * new or not old:
        return Estimate(0, 0, 0)
    new = max(new, _NEARLY_NONE * old)
    change = Statistic(math.log(new / old), after.influence / new - before.influence / old)
    return truth.sampling.interval(change).map(lambda log: -math.expm1(min(log, 10)))


def _tracks(
    problem: ForecastProblem, said: Prediction, model: Prediction | None
) -> tuple[Track, ...]:
    """Of the largest series, the smallest and one between."""
    history, target, rows = (
        problem.past.history,
        problem.truth.target,
        problem.order[problem.scored],
    )
    label, values = None, target.outcomes.astype(float)
    code = 0
    if isinstance(target, Classes):
        code = (
            int(problem.truth.class_shares.argmax()) if target.positive is None else target.positive
        )
        label, values = target.labels[code], 1.0 * (target.codes == code)
    series = history.series[rows]
    present = np.unique(series)
    by_size = present[np.argsort(-np.bincount(series, np.abs(values))[present], kind="stable")]

    def shown(numbers: Floats, own: Ints) -> tuple[float, ...]:
        return tuple(float(f"{number:.7g}") for number in numbers[own])

    tracks = []
    for chosen in by_size[np.unique(np.linspace(0, len(present) - 1, _TRACKS).astype(int))]:
        own = np.flatnonzero(series == chosen)
        own = own[np.argsort(history.times[rows[own]], kind="stable")][-_TRACK_STEPS:]
        times = tuple(map(history.moment_of, rows[own]))
        lines = shown(values, own), shown(_as_line(said, code), own)
        audited = shown(_as_line(model, code), own) if model else None
        tracks.append(Track(history.name_of(rows[own[0]]), times, *lines, audited, label))
    return tuple(tracks)


def _as_line(said: Prediction, code: int) -> Floats:
    if (chances := said.probabilities) is not None:
        return chances[:, code]
    return np.asarray(said.decisions == code, float) if said.scores is None else said.scores
