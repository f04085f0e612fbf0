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
    """Constants for the features of a series' past, tuned on the series of benchmarks/series.py."""

    recent_lags: int = 4
    largest: float = 30  # of any scaled feature, so that no row has undue leverage
    most_classes: int = 8  # that get moving shares
    decays: tuple[float, float] = (0.6, 0.95)  # of the fast and the slow moving average


FEATURES = LagFeatureConstants()


def seasonal_lags(seasons: Sequence[int], horizon: int) -> list[int]:
    """The sorted seasonal lags: the smallest multiple of each period that is at least `horizon`.

    `seasons` are the periods, in steps and ascending. Each is also used rounded to a multiple of
    the one before, so that 365 days adds 364, which falls on the same weekday.
    """
    aligned = (round(long / short) * short for short, long in pairwise(seasons))
    return sorted({whole_cycles(season, horizon) for season in (*seasons, *aligned)})


def number_features(simple: SimpleForecasts) -> Iterator[Floats]:
    """Yields the features of a numeric series, as arrays with a value for each series and step.

    Lags, naive forecasts and moving averages are given as differences from `simple.combined`.
    These, and that forecast's past errors, are divided by `simple.error_scale`.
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
    """Yields the features of a categorical series, as arrays with a value per series and step.

    They are the moving and seasonal relative frequencies of the first classes in `common`, and then
    log(1 + the number of steps since the class last changed).
    """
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
    """Yields calendar features, as arrays with a value for each row.

    For each seasonal period they are the position in the cycle, from 0 to 1, and its sine and
    cosine. Then come the day of the month, for steps of up to a week, or trading days, for months.
    """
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
    """Yields three trading-day regressors for monthly data, each with a value for each row.

    They count the month's days that are Monday to Friday, Friday or Saturday, and Sunday. From each
    count, its moving average over the same month of earlier years is subtracted.
    """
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
    """Yields features of one input's recent changes, as known `lag` steps before each step.

    `grid` holds the input's values by series and step. The first feature is its raw change over the
    horizon. If `lag` is 0, changes divided by `scale`, the target's error scale, follow if that is
    given. Last come up to `most` changes divided by the input's own mean absolute deviation.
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
