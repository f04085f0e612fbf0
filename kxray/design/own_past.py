"""A target that its own past predicts far better than the columns do, with no --horizon given."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, InputError, Ints, Notice
from kxray.data.dataset import Dataset
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.series.clock import find_clock
from kxray.series.history import SPARSEST, History
from kxray.series.keys import as_option, find_keys, repeats, series_codes
from kxray.series.rules import Rules
from kxray.series.seasons import in_reach, unexpected
from kxray.series.timeline import unit_of

# Judgements of when to warn. They move no estimate.
_FAR_BETTER = 0.8  # of the learners' error
_MOST_SLOTS, _MOST_REPEATS = 1_000_000, 0.001


@dataclass(frozen=True)
class OwnPast:
    target: str
    reduction: float  # the share by which a rule on its earlier values lowers the learners' error
    series: tuple[str, ...]  # the inputs that name its series

    def notice(self) -> Notice:
        series = f" {as_option(list(self.series))}" if self.series else ""
        message = (
            f"A rule on the earlier values of '{self.target}' has {self.reduction:.0%} less error "
            "than these inputs give, and the ceiling leaves that past out. If it is known when "
            f"predicting, pass --horizon STEPS{series}."
        )
        return Notice("own_past", (self.target,), message)


def find_own_past(dataset: Dataset, problem: Problem, fit: Fit) -> OwnPast | None:
    if problem.options.group or not (found := _as_history(dataset, problem)):
        return None
    (history, keys), target = found, problem.target
    losses = _losses(history, problem, fit)
    if not (known := ~np.isnan(losses.sum(axis=0))).any():
        return None
    sampling = problem.sampling.take(known)
    learned, *by_rule = (sampling.mean(each[known]) for each in losses)
    best = min(by_rule, key=lambda loss: loss.value)
    if sampling.interval(learned - best).low <= 0:
        return None
    ratio = (best.value / learned.value) ** (1 if target.class_count else 0.5)
    return OwnPast(target.name, 1 - ratio, tuple(keys)) if ratio < _FAR_BETTER else None


def _losses(history: History, problem: Problem, fit: Fit) -> Floats:
    """[the fit and then each rule, scored rows]: misses or squared errors, one step ahead."""
    line, target, said = history.timeline, history.dataset.target, fit.predictions.usual
    assert target
    unit = 1 if target.class_count else unit_of(1.0 * target.outcomes)
    grid, slots = line.spread(target.outcomes / unit), line.slots[problem.order[problem.scored]]
    seasons = in_reach(line, history.clock.seasons, 1)
    rules = Rules(line, grid, 1, sorted(seasons or unexpected(line, grid, ())))
    truth = problem.truth.target.outcomes / unit
    if said.decisions is None:
        return np.square(np.array([said.matrix[:, 0] / unit, rules.mixture[slots]]) - truth)
    by_rule = (each[slots] for each in (rules.naive, *map(rules.seasonal, seasons)))
    return np.asarray(np.abs(np.sign(np.array([said.decisions, *by_rule]) - truth)))


def _as_history(dataset: Dataset, problem: Problem) -> tuple[History, list[str]] | None:
    """With the inputs that name its series, if its rows are series at all."""
    if (times := dataset.times) is None:
        return None
    series: Ints = np.zeros(len(times), np.int64)
    keys: list[str] = []
    if repeats(series, times).mean() > _MOST_REPEATS:
        if not (keys := find_keys(dataset.inputs, series, times, _MOST_REPEATS) or []):
            return None
        series = series_codes(dataset.inputs[keys])
    is_dated = any(c.role == "time" and c.kind == "datetime" for c in dataset.summary.columns)
    try:
        clock, steps = find_clock(times, series, is_dated, "")
    except InputError:
        return None
    history = History(dataset, series, steps, times, clock)
    is_dense = history.filled >= max(SPARSEST, len(steps) / _MOST_SLOTS)
    return (history, keys) if is_dense else None
