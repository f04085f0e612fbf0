"""Forecasts a statistic for the next delivery, and gives prediction limits for it.

The forecast is the median of the latest deliveries in the same season, such as the same weekday, or
else it follows their trend. On the first and last days of a month, the forecast errors of earlier
such days are added. The limits come from a backtest, in which each past delivery is forecast by the
same method and at the same horizon.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class MedianForecastConstants:
    """Constants set by judgement, which benchmarks/feeds.py checks together."""

    window: int = 7  # deliveries in the median
    short_window: int = 3  # a second forecast, which follows a change that two deliveries confirm
    # This share of the largest errors, and at least one, is ignored as possible faults.
    trimmed_share: float = 0.04
    alpha: float = 0.001  # two-sided, if the errors were normal
    # A finer seasonality is used if it cuts the RMS error below this ratio.
    error_ratio: float = 0.8
    trend_error_ratio: float = 0.6  # the same for a trend
    fewest_errors: int = 4
    record_quantile: float = 0.99  # in a long history, this quantile replaces the largest error
    fewest_ordinary_days: int = 10  # to tell the turn of a month from other days
    fewest_month_turns: int = 3  # from this many like days, a peak is expected and not just allowed


FORECAST = MedianForecastConstants()


@dataclass(frozen=True)
class MedianForecast:
    """A statistic's point forecast `centre`, with the sizes of its past forecast errors.

    `low` and `high` are the extremes of the plausible forecasts, and not prediction limits.
    """

    centre: float
    low: float
    high: float
    error: float  # the largest absolute error, after trimming
    half_width: float  # of the prediction interval
    second_largest_error: float
    largest_error: float


@dataclass(frozen=True)
class _Backtest:
    """One forecasting method's one-step forecasts of each past delivery and of the next."""

    forecasts: Floats
    errors: Floats  # absolute and sorted
    distant: Callable[[], Floats]  # the forecasts at the backtest's horizon
    alternatives: tuple[float, ...]  # other forecasts of the next delivery


@dataclass(frozen=True)
class MedianForecaster:
    """Forecasts the delivery at time `now` (None if unknown) from those at `times`."""

    times: Floats
    now: float | None
    is_dated: bool

    def forecast(self, past: Floats, *, may_trend: bool = False) -> MedianForecast | None:
        """The forecast by the method with the smallest past errors; None with too few values."""
        is_ordinary = ~np.isnan(past) & (self._month_turns[:-1] == 0)
        has_turns = is_ordinary.sum() >= FORECAST.fewest_ordinary_days
        scored = np.where(is_ordinary, past, np.nan) if has_turns else past
        if not (best := self._seasonal(past, scored)):
            return None
        if may_trend and (trend := self._trend(past, scored)):
            is_better = _rms(trend.errors) < FORECAST.trend_error_ratio * _rms(best.errors)
            best = trend if is_better else best
        errors = best.errors
        error, largest = _trimmed_maximum(errors), _largest_error(errors)
        distant = _errors(scored, best.distant()) if self._backtest_horizon > 1 else errors[:0]
        if len(distant) >= FORECAST.fewest_errors:
            far = _trimmed_maximum(distant)
            error = self._extrapolated(error, far)
            largest = max(largest, _largest_error(distant) * (error / far if far else 1))
        centre = float(np.nanmedian(past) if np.isnan(best.forecasts[-1]) else best.forecasts[-1])
        shifts = self._turn_effects(past - best.forecasts[:-1], error) if has_turns else np.zeros(1)
        plausible = np.array([centre, *best.alternatives])
        return MedianForecast(
            centre=centre + float(np.median(shifts)),
            low=float(np.nanmin(plausible) + shifts.min()),
            high=float(np.nanmax(plausible) + shifts.max()),
            error=error,
            half_width=error * _limit_factor(len(errors)),
            second_largest_error=float(errors[-2]),
            largest_error=largest,
        )

    def _seasonal(self, past: Floats, scored: Floats) -> _Backtest | None:
        """The backtest of seasonal running medians, or None if there are too few values.

        The coarsest seasonality is used, unless a finer one forecasts clearly better.
        """
        fewest = max(0.8 * np.count_nonzero(~np.isnan(scored)), FORECAST.fewest_errors)
        padded, best = np.append(past, np.nan), None
        for near, far in self._windows:
            errors = _errors(scored, forecasts := _medians(padded[near]))
            if len(errors) < fewest or not (near[-1] >= 0).any():
                continue
            if best is None or _rms(errors) < FORECAST.error_ratio * _rms(best[1]):
                best = forecasts, errors, padded[near[-1]], far
        if best is None:
            return None
        forecasts, errors, window, far = best
        has_latest = np.count_nonzero(~np.isnan(window)) >= FORECAST.short_window
        latest = _medians(window[None, : FORECAST.short_window]) if has_latest else ()
        return _Backtest(forecasts, errors, lambda: _medians(padded[far]), tuple(latest))

    def _trend(self, past: Floats, scored: Floats) -> _Backtest | None:
        """The backtest of a trend forecast, or None if there are too few values.

        It is the median of the latest values, each carried forward at the median recent slope.
        """
        times = np.append(self.times, self.times[-1] + self._horizon * self._step)
        along = partial(_along_trend, past, times)
        errors = _errors(scored, forecasts := along(1, FORECAST.short_window))
        if len(errors) <= FORECAST.fewest_errors or np.isnan(forecasts[-1]):
            return None
        # The trend may have stopped, or may go on from the last value alone.
        alternatives = past[-1], along(1, 1)[-1]
        distant = partial(along, self._backtest_horizon, FORECAST.short_window)
        return _Backtest(forecasts, errors, distant, alternatives)

    def _turn_effects(self, errors: Floats, usual_error: float) -> Floats:
        """The possible shifts of the forecast, if the next delivery is at a month's start or end.

        They are the signed forecast errors on earlier such days, with 0 for any that is no larger
        than `usual_error`. If the next delivery falls on any other day, the result is [0].
        """
        kinds, kind = self._month_turns[:-1], self._month_turns[-1]
        effects = np.where(np.abs(errors) > usual_error, errors, 0)
        is_known = ~np.isnan(errors) & ((kinds & kind) > 0)
        if len(same := effects[is_known & (kinds == kind)]) >= FORECAST.fewest_month_turns:
            return np.asarray(same)
        return np.append(effects[is_known], 0)

    @cached_property
    def _month_turns(self) -> Ints:
        """Bit flags for each delivery and the next, which mark the start or end of a month.

        The four bits are for the month's first day, last day, first working day and last working
        day.
        """
        if self.now is None or not self.is_dated or self._step >= 7:
            return np.zeros(len(self.times) + 1, int)
        days = np.floor(np.append(self.times, self.now)).astype(np.int64).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        first = months.astype("datetime64[D]")
        last = months + np.timedelta64(1, "M") - np.timedelta64(1, "D")
        working = np.busday_offset(first, 0, "forward"), np.busday_offset(last, 0, "backward")
        return np.asarray(2 ** np.arange(4) @ (np.array([first, last, *working]) == days))

    @cached_property
    def _step(self) -> float:
        return float(np.median(np.diff(self.times)))

    @cached_property
    def _horizon(self) -> float:
        """The forecast horizon: the time from the last delivery to `now`, in steps, and at least 1.

        A step is the median time between deliveries.
        """
        return 1.0 if self.now is None else max((self.now - self.times[-1]) / self._step, 1.0)

    @cached_property
    def _backtest_horizon(self) -> int:
        """The backtest's horizon: the real one, but at most a third of the history's length."""
        return max(round(min(self._horizon, len(self.times) / 3)), 1)

    def _extrapolated(self, near: float, far: float) -> float:
        """The size of the forecast error at `_horizon`, extrapolated from two backtests.

        `near` is its size at horizon 1, and `far` its size at `_backtest_horizon`. It is taken to
        grow as a power of the age of the values that the forecast uses, with an exponent of at most
        1.
        """
        if far <= near or not near:
            return max(near, far)
        next_age, gap_age, age = (
            steps + FORECAST.window / 2 for steps in (1, self._backtest_horizon, self._horizon)
        )
        rate = min(math.log(far / near) / math.log(gap_age / next_age), 1)
        return float(far * max(age / gap_age, 1) ** rate)

    @cached_property
    def _windows(self) -> list[tuple[Ints, Ints]]:
        """For each candidate seasonality, the positions of the deliveries that each forecast uses.

        Each entry has two results of `_season_windows`: at horizon 1, and at the backtest's
        horizon.
        """
        windows = []
        for seasons in self._seasonalities():
            near, horizon = _season_windows(seasons, 1), self._backtest_horizon
            windows.append((near, _season_windows(seasons, horizon) if horizon > 1 else near))
        return windows

    def _seasonalities(self) -> list[Ints]:
        """For each candidate seasonality, the season of each delivery and of the next."""
        alike = np.zeros(len(self.times) + 1, int)
        if self.now is None:
            return [alike]
        if not self.is_dated:  # they may be numbered days
            return [alike, np.rint(np.append(self.times, self.now) / self._step % 7).astype(int)]
        hours = np.rint(24 * np.append(self.times, self.now)).astype(np.int64)
        weekday = (hours // 24 + 3) % 7  # 1970 began on a Thursday
        days = [alike, 1 * (weekday >= 5), weekday]
        if self._step < 1:
            return [alike, *(24 * day + hours % 24 for day in days)]
        if self._step < 7:
            return days
        months = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
        return [alike, months % 12] if self._step >= 28 else [alike]


def _season_windows(seasons: Ints, gap: int) -> Ints:
    """For each past delivery and the next, the positions of those whose median is its forecast.

    The shape is [deliveries + 1, window], padded with -1. A past delivery's window holds the latest
    deliveries of the same season that lie at least `gap` positions earlier. The first deliveries
    have too few of those, and use later ones too. The next delivery's window ignores `gap`.
    """
    count, lags = len(seasons) - 1, np.arange(FORECAST.window)
    windows = np.full((count + 1, FORECAST.window), -1)
    for season in np.unique(seasons[:-1]):
        past_members, members = (
            np.flatnonzero(seasons[:-1] == season),
            np.flatnonzero(seasons == season),
        )
        before = past_members.searchsorted(
            np.where(members == count, members, members - gap), side="right"
        )[:, None]
        after = past_members.searchsorted(members + gap)[:, None]
        places = np.where(lags < before, before - 1 - lags, after + lags - before)
        windows[members] = np.append(past_members, -1)[np.minimum(places, len(past_members))]
    return windows


def _along_trend(past: Floats, times: Floats, gap: int, starts: int) -> Floats:
    """Trend forecasts of each past delivery from `gap` deliveries earlier, and of the next one.

    Each is the median of the latest `starts` values, carried forward at the median recent slope.
    """
    slopes = np.r_[np.nan, np.diff(past) / np.diff(times[:-1]), np.nan]
    origins = np.append(np.arange(len(past)) - gap, len(past) - 1)
    windows = (origins[:, None] - np.arange(FORECAST.window)).clip(-1)
    slope = np.where(origins >= FORECAST.short_window - 1, _medians(slopes[windows]), np.nan)
    windows = windows[:, :starts]
    elapsed = times[:, None] - times[windows]
    return _medians(np.append(past, np.nan)[windows] + slope[:, None] * elapsed)


def _medians(windows: Floats) -> Floats:
    """The median of each row, ignoring NaN. numpy.nanmedian is too slow for a replay."""
    ordered = np.sort(windows, axis=1)
    known, rows = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _errors(past: Floats, forecasts: Floats) -> Floats:
    """The absolute forecast errors, sorted."""
    sizes = np.abs(past - forecasts[:-1])
    return np.sort(sizes[~np.isnan(sizes)])


def _largest_error(errors: Floats) -> float:
    """The largest of the sorted errors or, in a long history, a high quantile of them."""
    return float(errors[math.ceil(FORECAST.record_quantile * (len(errors) - 1))])


def _untrimmed_count(count: int) -> int:
    return count - math.ceil(FORECAST.trimmed_share * count + 0.2)


def _trimmed_maximum(errors: Floats) -> float:
    return float(errors[_untrimmed_count(len(errors)) - 1])


def _rms(errors: Floats) -> float:
    """The root mean square of the sorted `errors`, without the largest few."""
    kept = errors[: _untrimmed_count(len(errors))]
    return math.sqrt(kept @ kept / len(kept))


def _limit_factor(count: int) -> float:
    """The ratio of the prediction interval's half-width to the trimmed largest of `count` errors.

    Dividing that error by its normal quantile estimates the standard deviation, which is then
    multiplied by a quantile of Student's t distribution.
    """
    bound = special.ndtri((1 + _untrimmed_count(count) / (count + 1)) / 2)
    return float(special.stdtrit(0.6 * count + 1, 1 - FORECAST.alpha / 2) / bound)
