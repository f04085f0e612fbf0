"""A target that its own past predicts far better than the columns do, with no --horizon given."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes
from kxray.information.fitting import Fit
from kxray.models.problem import Problem
from kxray.series.clock import find_clock
from kxray.series.history import History, find_keys, repeats, series_codes
from kxray.series.rules import Rules
from kxray.series.seasons import in_reach, unexpected
from kxray.series.timeline import unit_of

# Judgements of when to warn. They move no estimate.
_FAR_BETTER = 0.8  # of the learners' error
_SPARSEST, _MOST_SLOTS, _MOST_REPEATS = 0.05, 1_000_000, 0.001


def own_past(dataset: Dataset, problem: Problem, fit: Fit) -> Iterator[Notice]:
    if problem.past or problem.options.group or not (found := _as_history(dataset, problem)):
        return
    (history, keys), target = found, dataset.target
    assert target
    line, rows = history.timeline, problem.order[problem.scored]
    unit = 1 if isinstance(target, Classes) else unit_of(target.values)
    values = target.outcomes / unit
    grid = line.spread(values)
    seasons = in_reach(line, history.clock.seasons, 1)
    rules = Rules(line, grid, 1, sorted(seasons or unexpected(line, grid, ())))
    if isinstance(target, Classes):
        said = [each[line.slots[rows]] for each in (rules.naive, *map(rules.seasonal, seasons))]
        losses = [1.0 * (each != values[rows]) for each in (fit.prediction.decisions, *said)]
        power = 1.0
    else:
        said = [rules.mixture[line.slots[rows]]]
        losses = [(each - values[rows]) ** 2 for each in (fit.prediction.matrix[:, 0] / unit, *said)]
        power = 0.5
    if not (known := ~np.isnan(said[0])).any():
        return
    sampling = problem.sampling.take(known)
    learned, *by_rule = (sampling.mean(each[known]) for each in losses)
    best = min(by_rule, key=lambda loss: loss.value)
    if sampling.interval(learned - best).low <= 0:
        return
    if (left := (best.value / learned.value) ** power) < _FAR_BETTER:
        series = f" --series '{','.join(keys)}'" if keys else ""
        yield Notice(
            "own_past",
            (target.name,),
            f"A rule on the earlier values of '{target.name}' has {1 - left:.0%} less error than "
            "these inputs give, and the ceiling leaves that past out. If it is known when "
            f"predicting, pass --horizon STEPS{series}.",
        )


def _as_history(dataset: Dataset, problem: Problem) -> tuple[History, list[str]] | None:
    """With the inputs that name its series, if its rows are series at all."""
    if (times := dataset.times) is None:
        return None
    series, keys = np.zeros(len(times), np.int64), list[str]()
    if repeats(series, times).mean() > _MOST_REPEATS:
        if not (keys := find_keys(dataset.inputs, series, times, _MOST_REPEATS) or []):
            return None
        series = series_codes(pd.DataFrame(dataset.inputs[keys]))
    is_dated = any(c.role == "time" and c.kind == "datetime" for c in dataset.summary.columns)
    try:
        clock, steps = find_clock(times, series, is_dated, "")
    except InputError:
        return None
    history = History(dataset, series, steps, times, clock)
    is_dense = history.filled >= max(_SPARSEST, len(steps) / _MOST_SLOTS)
    return (history, keys) if is_dense else None
