"""Selects the lags of a series that predict it, by a stepwise autoregression."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats
from kxray.forecasting.horizon import error_reduction
from kxray.forecasting.problem import ForecastProblem
from kxray.series.seasons import whole_cycles
from kxray.series.timeline import fill_nan, unit_of
from kxray.stats.sampling import Statistic


@dataclass(frozen=True)
class LagSelectionConstants:
    """Limits for lag selection, set by judgement and checked by benchmarks/series.py."""

    recent_steps: int = 14  # whose lags are candidates
    recent_cycles: int = 3  # of each season, likewise
    most_lags: int = 6
    standard_errors: float = 2.5  # by which a lag must lower the RMSE
    least_gain: float = 0.01  # as a share of the RMSE


LAG_SELECTION = LagSelectionConstants()


@dataclass(frozen=True)
class Lag:
    steps: int  # before the step that is forecast
    span: str
    gain: Estimate  # the relative reduction in RMSE from adding it to the lags selected before it


def select_lags(problem: ForecastProblem) -> tuple[Lag, ...]:
    """The target's lags that forward selection adds to a linear autoregression, in that order.

    The model starts from each series' mean so far. A lag is added if it clearly lowers the held-out
    RMSE.
    """
    lags = _candidates(problem.lagged.horizon, list(problem.lagged.seasonal_naive))
    terms = np.column_stack(list(_scaled_lags(problem, lags)))
    grams = [terms[fold.train].T @ terms[fold.train] for fold in problem.folds]
    sampling = problem.sampling

    def error(chosen: list[int]) -> Statistic:
        residuals = terms[:, 0].copy()
        for fold, gram in zip(problem.folds, grams, strict=True):
            slopes = np.linalg.lstsq(gram[np.ix_(chosen, chosen)], gram[chosen, 0], rcond=1e-10)[0]
            residuals[fold.test] -= terms[np.ix_(fold.test, np.array(chosen, int))] @ slopes
        square = sampling.mean(residuals[problem.scored] ** 2)
        return Statistic(root := square.value**0.5, square.influence / (2 * root or 1))

    chosen, selected = list[int](), list[Lag]()
    before = start = error(chosen)
    while len(selected) < LAG_SELECTION.most_lags and before.value > 1e-6 * start.value:
        tried = {at: error([*chosen, at]) for at in range(1, len(lags) + 1) if at not in chosen}
        # Ties go to the shortest lag.
        best = min(tried, key=lambda at: tried[at].value + 1e-9 * at * start.value)
        gain, lead = (
            error_reduction("rmse", before, tried[best], problem.truth),
            before - tried[best],
        )
        clear = sampling.t_equivalent(LAG_SELECTION.standard_errors) * sampling.standard_error(lead)
        if gain.value < LAG_SELECTION.least_gain or lead.value < clear:
            break
        selected.append(Lag(lags[best - 1], problem.history.clock.span(lags[best - 1]), gain))
        chosen, before = [*chosen, best], tried[best]
    return tuple(selected)


def _candidates(horizon: int, seasons: Sequence[int]) -> list[int]:
    """The candidate lags: recent ones, seasonal ones, and those that give a seasonal difference."""
    lags = set(range(horizon, horizon + LAG_SELECTION.recent_steps))
    for season in seasons:
        cycle = whole_cycles(season, horizon)
        cycles = range(cycle, cycle + LAG_SELECTION.recent_cycles * season, season)
        lags.update(cycles, [cycle + horizon, cycle + 1])
    return sorted(lags)


def _scaled_lags(problem: ForecastProblem, lags: Sequence[int]) -> Iterator[Floats]:
    """Yields the columns of the autoregression: the target, and then its value at each of `lags`.

    Each is centred on the series' mean up to the forecast origin, and divided by the series' scale.
    Missing values become 0.
    """
    timeline, values = problem.history.timeline, problem.autoregression_series()
    unit, slots = unit_of(values), timeline.slots[problem.order]
    grid = timeline.to_grid(values / unit)
    mean, filled = (
        timeline.shift(timeline.ewma(grid, 1), problem.lagged.horizon),
        timeline.forward_fill(grid),
    )
    for lag in (0, *lags):
        yield problem.scaled(fill_nan((timeline.shift(filled, lag) - mean)[slots], 0) * unit)
