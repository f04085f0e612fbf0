"""What the learners are told of each slot: the target's past, the calendar and the inputs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.series.clock import DAY, WEEK, YEAR
from kxray.series.history import History
from kxray.series.rules import Rules
from kxray.series.seasons import whole_cycles
from kxray.series.timeline import either, ratio

# Chosen on the calibration series of benchmarks/series.py.
_RECENT_LAGS = 4
_FURTHEST = 30  # usual errors; no feature lies further out, so that no line bends to one row
_MOST_CLASSES = 8  # that get running shares
_FAST, _SLOW = 0.6, 0.95


def seasonal_lags(seasons: Sequence[int], horizon: int) -> list[int]:
    """With a year of days as 52 weeks too, which keeps the weekday."""
    aligned = (round(long / short) * short for short, long in pairwise(seasons))
    return sorted({whole_cycles(season, horizon) for season in (*seasons, *aligned)})


def of_numbers(rules: Rules) -> Iterator[Floats]:
    """All in usual errors, and where they are levels, from the rules' mixture."""
    line, centre, scale = rules.line, rules.mixture, rules.error_size
    values, errors, horizon = line.latest(rules.values), rules.values - centre, rules.horizon
    lags = seasonal_lags(rules.seasons, horizon)
    levels = [
        *(rule for own in rules.by_hand.values() for rule in own.values()),
        *(line.back(values, horizon + more) for more in range(1, _RECENT_LAGS)),
        *(rules.known(line.smoothed(rules.values, keep)) for keep in (_FAST, _SLOW)),
        *(rules.known(line.trailing(values, season)) for season in rules.seasons),
        *(line.back(values, whole_cycles(s, horizon) + s) for s in rules.seasons),
    ]
    surprises = [
        *(line.back(errors, lag) for lag in sorted({horizon, horizon + 1, *lags})),
        *(rules.known(line.smoothed(errors, keep)) for keep in (_FAST, _SLOW)),
        *(
            line.back(line.smoothed(errors, 0.8, s), whole_cycles(s, horizon))
            for s in rules.seasons
        ),
    ]

    def relative(amounts: Floats) -> Floats:
        return either(ratio(amounts, scale), 0).clip(-_FURTHEST, _FURTHEST)

    yield from (relative(level - centre) for level in levels)
    yield from map(relative, surprises)
    yield relative(rules.known(line.smoothed(np.abs(errors), _FAST)))
    yield np.log1p(either(ratio(np.abs(centre), scale), 0))
    if line.series[-1]:  # what has lately surprised in the others may be about to in this one
        yield from (line.pooled(relative(each).clip(-3, 3)) for each in surprises)


def of_classes(rules: Rules, common: Sequence[int]) -> Iterator[Floats]:
    """Each common class's share of late and in this phase, and how long the last has held."""
    line, codes = rules.line, rules.values
    for code in common[:_MOST_CLASSES]:
        is_it = (codes == code) + 0 * codes
        shares = [rules.known(line.smoothed(is_it, keep)) for keep in (_FAST, _SLOW, 1)]
        for season in rules.seasons:
            usual = line.back(
                line.smoothed(is_it, 0.9, season), whole_cycles(season, rules.horizon)
            )
            shares.append(either(usual, shares[2]))
        yield from shares
        if line.series[-1]:
            yield line.pooled(shares[0])
    held = line.latest(codes)
    changed = np.where(held == line.back(held, 1), np.nan, line.ages)
    yield np.log1p(rules.known(line.ages - line.latest(changed)))


def of_calendar(history: History, seasons: Sequence[int]) -> Iterator[Floats]:
    """For each row, its place in each season, as a number and on a circle."""
    clock = history.clock
    for season in seasons:
        # A year is no whole number of days or weeks.
        slips = clock.seasons.get(season) == "year" and clock.length < YEAR / 24
        phase = history.times % YEAR / YEAR if slips else history.steps % season / season
        yield from (phase, np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase))
    if clock.is_dated and clock.length <= WEEK:
        yield np.asarray(pd.DatetimeIndex(history.times.astype("datetime64[s]")).day, float)
    elif clock.is_dated and clock.length == YEAR / 12:
        yield from _trading_days(history)


def _trading_days(history: History) -> Iterator[Floats]:
    """How many more days of each kind a month has than it usually does."""
    # Midnight east of Greenwich falls on the day before.
    noons, line = (history.times + DAY / 2).astype("datetime64[s]"), history.timeline
    months = noons.astype("datetime64[M]")
    first, after = (each.astype("datetime64[D]") for each in (months, months + 1))
    for days in ("Mon Tue Wed Thu Fri", "Fri Sat", "Sun"):
        grid = line.spread(np.busday_count(first, after, days).astype(float))
        yield either(grid - line.back(line.smoothed(grid, 0.75, 12), 12), 0)[line.slots]


def of_input(
    rules: Rules, grid: Floats, lag: int, scale: Floats | None, most: int
) -> Iterator[Floats]:
    """How a number, as of `lag` steps back, differs from what it was when the rules looked.

    The first is its plain change over the horizon.
    """
    line, horizon = rules.line, rules.horizon
    now = line.back(line.latest(grid), lag)
    level = line.smoothed(now, 1 - 1 / rules.memory)
    spread = line.smoothed(np.abs(now - level), 1 - 1 / (2 * rules.memory))
    before = [line.back(now, horizon), line.back(level, horizon)]
    before += [
        line.back(line.smoothed(now, 0.7, s), whole_cycles(s, horizon)) for s in rules.seasons[:2]
    ]
    changes = [now - each for each in before]
    yield changes[0]
    if scale is not None and not lag:  # for an effect that is as large in every series
        yield from (ratio(change, scale) for change in changes)
    earlier = (line.back(now, more) - level for more in range(1, most))
    for change in (*changes, *earlier)[:most]:
        yield either(ratio(change, spread), 0).clip(-_FURTHEST, _FURTHEST)
