"""Which of a series' own earlier values carry its forecast, by a stepwise autoregression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats
from kxray.data.outcomes import Classes
from kxray.forecasting.horizon import fall
from kxray.forecasting.problem import ForecastProblem
from kxray.series.seasons import whole_cycles
from kxray.series.timeline import either, unit_of
from kxray.stats.sampling import Statistic

# Judgements, which benchmarks/series.py checks.
_RECENT, _CYCLES, _MOST_LAGS = 14, 3, 6
_CLEAR, _MATERIAL = 2.5, 0.01  # standard errors, and a share of the error


@dataclass(frozen=True)
class Lag:
    steps: int  # before the step that is forecast
    span: str
    gain: Estimate  # the share by which it lowers the error that the lags before it leave


def telling_lags(problem: ForecastProblem) -> tuple[Lag, ...]:
    """They start from each series' mean so far. For classes, of whether it is the commonest."""
    lags = _candidates(problem.past.horizon, list(problem.past.seasonal))
    terms = np.column_stack(list(_relative(problem, lags)))
    grams = [terms[fold.train].T @ terms[fold.train] for fold in problem.folds]
    sampling = problem.sampling

    def error(chosen: list[int]) -> Statistic:
        left = terms[:, 0].copy()
        for fold, gram in zip(problem.folds, grams, strict=True):
            slopes = np.linalg.lstsq(gram[np.ix_(chosen, chosen)], gram[chosen, 0], rcond=1e-10)[0]
            left[fold.test] -= terms[np.ix_(fold.test, np.array(chosen, int))] @ slopes
        square = sampling.mean(left[problem.scored] ** 2)
        return Statistic(root := square.value**0.5, square.influence / (2 * root or 1))

    chosen, found = list[int](), list[Lag]()
    before = start = error(chosen)
    while len(found) < _MOST_LAGS and before.value > 1e-6 * start.value:
        tried = {at: error([*chosen, at]) for at in range(1, len(lags) + 1) if at not in chosen}
        # Of lags that do alike, the nearest.
        best = min(tried, key=lambda at: tried[at].value + 1e-9 * at * start.value)
        gain, lead = fall("rmse", before, tried[best], problem.truth), before - tried[best]
        clear = sampling.t_equivalent(_CLEAR) * sampling.standard_error(lead)
        if gain.value < _MATERIAL or lead.value < clear:
            break
        found.append(Lag(lags[best - 1], problem.past.history.clock.span(lags[best - 1]), gain))
        chosen, before = [*chosen, best], tried[best]
    return tuple(found)


def _candidates(horizon: int, seasons: Sequence[int]) -> list[int]:
    """A season back from the last value too, which tells how much has changed since."""
    lags = set(range(horizon, horizon + _RECENT))
    for season in seasons:
        cycle = whole_cycles(season, horizon)
        lags.update(range(cycle, cycle + _CYCLES * season, season), [cycle + horizon, cycle + 1])
    return sorted(lags)


def _relative(problem: ForecastProblem, lags: Sequence[int]) -> Iterator[Floats]:
    """The target and then each lag, less the mean so far, in usual errors."""
    assert problem.past.history.dataset.target
    target = problem.past.history.dataset.target
    past, line = problem.past, problem.past.history.timeline
    values = target.outcomes.astype(float)
    if isinstance(target, Classes):
        values = 1.0 * (target.codes == np.bincount(target.codes).argmax())
    unit, slots = unit_of(values), line.slots[problem.order]
    grid = line.spread(values / unit)
    mean, held = line.back(line.smoothed(grid, 1), past.horizon)[slots], line.latest(grid)
    for lag in (0, *lags):
        departures = either(line.back(held, lag)[slots] - mean, 0)
        yield past.footing.scaled(departures * unit) if past.footing else departures
