"""Features for forecasting: of the target's past, of the calendar and of the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.series.clock import DAY, WEEK, YEAR
from kxray.series.history import History
from kxray.series.seasons import whole_cycles
from kxray.series.simple_forecasts import SimpleForecasts
from kxray.series.timeline import fill_nan, ratio


@dataclass(frozen=True)
class LagFeatureConstants:
    """Chosen on the calibration series of benchmarks/series.py."""

    recent_lags: int = 4
    largest: float = 30  # of any scaled feature, so that no row has undue leverage
    most_classes: int = 8  # that get moving shares
    decays: tuple[float, float] = (0.6, 0.95)  # of the fast and the slow moving average


FEATURES = LagFeatureConstants()


def seasonal_lags(seasons: Sequence[int], horizon: int) -> list[int]:
    """Each season's nearest known lag. A year counts as 52 weeks too, which keeps the weekday."""
    aligned = (round(long / short) * short for short, long in pairwise(seasons))
    return sorted({whole_cycles(season, horizon) for season in (*seasons, *aligned)})


def number_features(simple: SimpleForecasts) -> Iterator[Floats]:
    """Yields the features of a numeric series: lags, moving averages and past errors.

    Levels are taken relative to the combined simple forecast, and all are divided by its error
    scale.
    """
    timeline, base, scale = simple.timeline, simple.combined, simple.error_scale
    values, errors = timeline.forward_fill(simple.values), simple.values - base
    horizon, lags = simple.horizon, seasonal_lags(simple.seasons, simple.horizon)
    levels = [
        *(forecast for own in simple.benchmarks.values() for forecast in own.values()),
        *(timeline.shift(values, horizon + more) for more in range(1, FEATURES.recent_lags)),
        *(simple.at_origin(timeline.ewma(simple.values, decay)) for decay in FEATURES.decays),
        *(simple.at_origin(timeline.moving_average(values, season)) for season in simple.seasons),
        *(timeline.shift(values, whole_cycles(s, horizon) + s) for s in simple.seasons),
    ]
    past_errors = [
        *(timeline.shift(errors, lag) for lag in sorted({horizon, horizon + 1, *lags})),
        *(simple.at_origin(timeline.ewma(errors, decay)) for decay in FEATURES.decays),
        *(simple.same_phase(errors, 0.8, season) for season in simple.seasons),
    ]

    def scaled(amounts: Floats) -> Floats:
        return fill_nan(ratio(amounts, scale), 0).clip(-FEATURES.largest, FEATURES.largest)

    yield from (scaled(level - base) for level in levels)
    yield from map(scaled, past_errors)
    yield scaled(simple.at_origin(timeline.ewma(np.abs(errors), FEATURES.decays[0])))
    yield np.log1p(fill_nan(ratio(np.abs(base), scale), 0))
    if timeline.series[-1]:  # the other series' recent errors may foretell this one's
        yield from (timeline.step_means(scaled(each).clip(-3, 3)) for each in past_errors)


def class_features(simple: SimpleForecasts, common: Sequence[int]) -> Iterator[Floats]:
    """Each common class's recent and seasonal shares, and the steps since the class changed."""
    timeline, codes = simple.timeline, simple.values
    for code in common[: FEATURES.most_classes]:
        is_class = (codes == code) + 0 * codes
        shares = [
            simple.at_origin(timeline.ewma(is_class, decay)) for decay in (*FEATURES.decays, 1)
        ]
        shares += [fill_nan(simple.same_phase(is_class, 0.9, s), shares[2]) for s in simple.seasons]
        yield from shares
        if timeline.series[-1]:
            yield timeline.step_means(shares[0])
    held = timeline.forward_fill(codes)
    changed = np.where(held == timeline.shift(held, 1), np.nan, timeline.ages)
    yield np.log1p(simple.at_origin(timeline.ages - timeline.forward_fill(changed)))


def calendar_features(history: History, seasons: Sequence[int]) -> Iterator[Floats]:
    """Yields each row's phase in each season, with its sine and cosine, then calendar days."""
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
    """Yields each month's weekdays, Fridays and Saturdays, and Sundays, less the usual counts."""
    # Midnight east of Greenwich falls on the day before.
    noons, timeline = (history.times + DAY / 2).astype("datetime64[s]"), history.timeline
    months = noons.astype("datetime64[M]")
    first, after = (
        each.astype("datetime64[D]") for each in (months, months + np.timedelta64(1, "M"))
    )
    for days in ("Mon Tue Wed Thu Fri", "Fri Sat", "Sun"):
        grid = timeline.to_grid(np.busday_count(first, after, days).astype(float))
        yield fill_nan(grid - timeline.shift(timeline.ewma(grid, 0.75, 12), 12), 0)[timeline.slots]


def input_features(
    simple: SimpleForecasts, grid: Floats, lag: int, scale: Floats | None, most: int
) -> Iterator[Floats]:
    """Yields an input's recent changes, as they were known `lag` steps earlier.

    The first is its unscaled change over the horizon, and the others are scaled.
    """
    timeline, horizon = simple.timeline, simple.horizon
    now = timeline.shift(timeline.forward_fill(grid), lag)
    level = timeline.ewma(now, 1 - 1 / simple.memory)
    deviation = timeline.ewma(np.abs(now - level), 1 - 1 / (2 * simple.memory))
    before = [timeline.shift(now, horizon), timeline.shift(level, horizon)]
    before += [simple.same_phase(now, 0.7, season) for season in simple.seasons[:2]]
    changes = [now - each for each in before]
    yield changes[0]
    # Scaled by the target's errors, for an effect of equal absolute size in all series.
    if scale is not None and not lag:
        yield from (ratio(change, scale) for change in changes)
    earlier = (timeline.shift(now, more) - level for more in range(1, most))
    for change in (*changes, *earlier)[:most]:
        yield fill_nan(ratio(change, deviation), 0).clip(-FEATURES.largest, FEATURES.largest)
