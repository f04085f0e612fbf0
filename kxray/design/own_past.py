"""Detects a target that its own earlier values predict far better than the inputs do."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, InputError, Ints, Notice
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.series.clock import find_clock
from kxray.series.history import LEAST_FILLED_SHARE, History
from kxray.series.keys import as_option, find_keys, repeats, series_codes
from kxray.series.seasons import find_other_seasons, usable_seasons
from kxray.series.simple_forecasts import SimpleForecasts
from kxray.series.timeline import unit_of

# Judgements of when to warn.
# The error of a simple forecast from the target's past over that of the learners.
_MAX_ERROR_RATIO = 0.8
_MAX_TIME_SLOTS = 1_000_000
_MAX_REPEATED_TIMES = 0.001  # as a share of the rows, within one series


@dataclass(frozen=True)
class OwnPast:
    target: str
    reduction: float  # the share by which a rule on its earlier values lowers the learners' error
    series: tuple[str, ...]  # the inputs that name its series
    time: str | None = None  # the column of times, unless --time already names it

    def notice(self) -> Notice:
        series = f" {as_option(list(self.series))}" if self.series else ""
        time = f"--time {shell_word(self.time)} " if self.time else ""
        message = (
            f"A simple forecast from the earlier values of '{self.target}' has "
            f"{self.reduction:.0%} less error than models of these inputs, and the ceiling does "
            f"not allow for those values. If they are known when predicting, pass {time}--horizon "
            f"STEPS{series}."
        )
        return Notice("own_past", (self.target,), message)


def find_own_past(dataset: Dataset, problem: Problem, fit: Fit) -> OwnPast | None:
    if dataset.groups is not None or not (keyed_history := _as_history(dataset, problem)):
        return None
    (history, keys), target = keyed_history, problem.target
    losses = _losses(history, problem, fit)
    if not (known := ~np.isnan(losses.sum(axis=0))).any():
        return None
    sampling = problem.sampling.take(known)
    learned, *by_rule = (sampling.mean(loss[known]) for loss in losses)
    best = min(by_rule, key=lambda loss: loss.value)
    if sampling.interval(learned - best).low <= 0:
        return None
    ratio = (best.value / learned.value) ** (1 if target.class_count else 0.5)
    columns = (column.name for column in dataset.summary.columns if column.role == "time")
    time = None if problem.options.time else next(columns, "COL")
    return OwnPast(target.name, 1 - ratio, tuple(keys), time) if ratio < _MAX_ERROR_RATIO else None


def _losses(history: History, problem: Problem, fit: Fit) -> Floats:
    """Each scored row's loss under `fit` and under simple forecasts, as [forecasts, rows].

    The first forecast is that of `fit`, and the others are one step ahead from the target's own
    past. The losses are 0-1 for classes, and squared errors, in a common unit, for numbers.
    """
    timeline, target, fitted = history.timeline, history.dataset.target, fit.predictions.usual
    assert target
    unit = 1 if target.class_count else unit_of(1.0 * target.outcomes)
    grid = timeline.to_grid(target.outcomes / unit)
    slots = timeline.slots[problem.order[problem.scored]]
    seasons = usable_seasons(timeline, history.clock.seasons, 1)
    rules = SimpleForecasts(
        timeline, grid, 1, sorted(seasons or find_other_seasons(timeline, grid, ()))
    )
    truth = problem.truth.target.outcomes / unit
    if fitted.decisions is None:
        return np.square(np.array([fitted.matrix[:, 0] / unit, rules.combined[slots]]) - truth)
    by_rule = (forecast[slots] for forecast in (rules.naive, *map(rules.seasonal_naive, seasons)))
    return np.asarray(np.abs(np.sign(np.array([fitted.decisions, *by_rule]) - truth)))


def _as_history(dataset: Dataset, problem: Problem) -> tuple[History, list[str]] | None:
    """The table as regular time series, with the inputs that identify them; None if it is not."""
    if (times := dataset.times) is None:
        return None
    series: Ints = np.zeros(len(times), np.int64)
    keys: list[str] = []
    if repeats(series, times).mean() > _MAX_REPEATED_TIMES:
        if not (keys := find_keys(dataset.inputs, series, times, _MAX_REPEATED_TIMES) or []):
            return None
        series = series_codes(dataset.inputs[keys])
    is_dated = any(c.role == "time" and c.kind == "datetime" for c in dataset.summary.columns)
    try:
        clock, steps = find_clock(times, series, is_dated, "")
    except InputError:
        return None
    history = History(dataset, series, steps, times, clock)
    is_dense = history.filled >= max(LEAST_FILLED_SHARE, len(steps) / _MAX_TIME_SLOTS)
    return (history, keys) if is_dense else None
