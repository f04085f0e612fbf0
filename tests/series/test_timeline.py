"""Lags and running means by time, beside pandas."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from kxray.series.running import Term, WeightPrior, running_blend, running_ridge
from kxray.series.seasons import evident_seasons, find_other_seasons
from kxray.series.timeline import Timeline
from tests.support.series import seasonal

BY_PANDAS = {
    "back": (lambda timeline, grid: timeline.shift(grid, 3), lambda s: s.shift(3)),
    "latest": (lambda timeline, grid: timeline.forward_fill(grid), lambda s: s.ffill()),
    "smoothed": (
        lambda timeline, grid: timeline.ewma(grid, 0.8),
        lambda s: s.ewm(alpha=0.2).mean(),
    ),
    "mean so far": (lambda timeline, grid: timeline.ewma(grid, 1), lambda s: s.expanding().mean()),
    "by phase": (
        lambda timeline, grid: timeline.ewma(grid, 0.8, 5),
        lambda s: s.groupby(np.arange(len(s)) % 5).transform(lambda p: p.ewm(alpha=0.2).mean()),
    ),
    "trailing": (
        lambda timeline, grid: timeline.moving_average(grid, 6),
        lambda s: s.rolling(6, 3).mean().where(np.arange(len(s)) >= 5),
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", BY_PANDAS)
def test_ragged_series_with_gaps_match_pandas(name, seed):
    rng = np.random.default_rng(seed)
    steps = [rng.integers(30) + rng.choice(80, size, replace=False) for size in (60, 1, 45)]
    series = np.repeat(range(3), list(map(len, steps)))
    timeline = Timeline.of(series, np.concatenate(steps))
    grid = timeline.to_grid(rng.normal(size=len(series)))
    ours, theirs = BY_PANDAS[name]
    expected = pd.Series(grid).groupby(timeline.series).transform(theirs).to_numpy()
    assert ours(timeline, grid) == approx(expected, abs=1e-4, nan_ok=True)


def alone(values):
    return Timeline.of(np.zeros(len(values), int), np.arange(len(values))), values


@pytest.mark.parametrize("season", [4, 10, 24, 37])
def test_a_season_is_found_on_a_wandering_level(season):
    level = np.random.default_rng(season).normal(0, 0.5, 600).cumsum()
    assert find_other_seasons(*alone(seasonal(600, season) + level), ()) == [season]


def test_noise_and_random_walks_seldom_show_a_season():
    shocks = np.random.default_rng(0).normal(size=(40, 400))
    shown = [
        bool(find_other_seasons(*alone(values), ()) or evident_seasons(*alone(values), [7, 24]))
        for values in (*shocks, *shocks.cumsum(axis=1))
    ]
    assert np.mean(shown) <= 0.05


def test_a_week_must_show_beyond_its_days():
    days = seasonal(2000, 24)
    assert evident_seasons(*alone(days), [24, 168]) == [24]
    assert evident_seasons(*alone(days + 3 * (np.arange(2000) % 168 >= 120)), [24, 168]) == [
        24,
        168,
    ]


def test_running_fits_tend_to_the_true_slopes():
    rng, steps = np.random.default_rng(0), np.arange(20_000)
    x = rng.normal(size=(len(steps), 2))
    truth = x @ [0.6, 0.3]
    errors, terms = (
        truth + rng.normal(size=len(steps)),
        [Term(each, WeightPrior(0, 10)) for each in x.T],
    )
    blended = running_blend(terms, errors, np.ones(len(steps)), steps, 1)[0]
    for predicted in (blended, running_ridge(x, errors, steps, 1)):
        assert np.std((predicted - truth)[-1000:]) < 0.03
