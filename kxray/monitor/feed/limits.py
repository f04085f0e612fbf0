"""The forecast of a statistic in the next delivery, and its prediction limits.

The forecast is the median of the latest deliveries in the same season, such as the same weekday.
The limits come from the errors of forecasting each past delivery in that way, at the same horizon.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class MedianForecastConstants:
    """Judgements, which benchmarks/feeds.py checks as a set."""

    window: int = 7  # deliveries in the median
    short_window: int = 3  # a second forecast, which follows a change that two deliveries confirm
    # This share of the largest errors, and at least one, is ignored as possible faults.
    trimmed_share: float = 0.04
    alpha: float = 0.001  # two-sided, if the errors were normal
    # A finer seasonality is used if it cuts the RMS error below this ratio.
    error_ratio: float = 0.8
    fewest_errors: int = 4


FORECAST = MedianForecastConstants()


@dataclass(frozen=True)
class MedianForecast:
    """A statistic's forecast. A value further than `half_width` from both medians is unusual."""

    centre: float  # the median of the window
    latest: float  # the median of the short window
    error: float  # the largest absolute error, after trimming
    half_width: float
    second_largest_error: float  # the second largest absolute error


@dataclass(frozen=True)
class MedianForecaster:
    """Forecasts the delivery at time `now` (None if unknown) from those at `times`."""

    times: Floats
    now: float | None
    is_dated: bool

    def forecast(self, past: Floats) -> MedianForecast | None:
        """The forecast by the best seasonality, or None if too few of `past` are not NaN."""
        if (known := np.count_nonzero(~np.isnan(past))) < FORECAST.fewest_errors:
            return None
        best = None
        for near, far in self._windows:
            errors = _errors(past, near)
            if len(errors) >= max(0.8 * known, FORECAST.fewest_errors) and (near[-1] >= 0).any():
                rms = _trimmed_rms(errors)
                if best is None or rms < FORECAST.error_ratio * best[0]:
                    best = rms, errors, near, far
        if best is None:
            return None
        _, errors, near, far = best
        error = _trimmed_maximum(errors)
        if far is not None and len(distant := _errors(past, far)) >= FORECAST.fewest_errors:
            error = self._extrapolated(error, _trimmed_maximum(distant))
        centre = _forecasts(past, near[-1:])[0]
        latest = _forecasts(past, near[-1:, : FORECAST.short_window])[0]
        centre = float(np.nanmedian(past) if np.isnan(centre) else centre)
        has_latest = ((near[-1] >= 0) & ~np.isnan(past[near[-1]])).sum() >= FORECAST.short_window
        latest = float(latest) if has_latest and not np.isnan(latest) else centre
        half_width = error * _limit_factor(len(errors))
        return MedianForecast(centre, latest, error, half_width, float(errors[-2]))

    @cached_property
    def _step(self) -> float:
        return float(np.median(np.diff(self.times)))

    @cached_property
    def _horizon(self) -> float:
        """How many deliveries after the history's last this one is."""
        return 1.0 if self.now is None else max((self.now - self.times[-1]) / self._step, 1.0)

    @cached_property
    def _backtest_horizon(self) -> int:
        """The horizon of the backtest: the same, but at most a third of the history."""
        return max(round(min(self._horizon, len(self.times) / 3)), 1)

    def _extrapolated(self, near: float, far: float) -> float:
        """The error extrapolated to the real horizon by a power law, with an exponent up to 1."""
        if far <= near or not near:
            return max(near, far)
        next_age, gap_age, age = (
            steps + FORECAST.window / 2 for steps in (1, self._backtest_horizon, self._horizon)
        )
        rate = min(math.log(far / near) / math.log(gap_age / next_age), 1)
        return float(far * max(age / gap_age, 1) ** rate)

    @cached_property
    def _windows(self) -> list[tuple[Ints, Ints | None]]:
        """For each seasonality, coarsest first: the windows at horizon 1, and at the backtest's."""
        return [
            (
                _season_windows(seasons, 1),
                _season_windows(seasons, self._backtest_horizon)
                if self._backtest_horizon > 1
                else None,
            )
            for seasons in self._seasonalities()
        ]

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
    """[deliveries + 1, window]: the latest positions in the same season, `gap` back; -1 for none.

    The earliest deliveries have too few before them, and use those at least `gap` ahead.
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


def _forecasts(past: Floats, windows: Ints) -> Floats:
    """The median of each window, ignoring NaN. numpy.nanmedian is too slow for a replay."""
    ordered = np.sort(np.append(past, np.nan)[windows], axis=1)
    known, rows = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _errors(past: Floats, windows: Ints) -> Floats:
    """The absolute forecast errors, sorted."""
    sizes = np.abs(past - _forecasts(past, windows[:-1]))
    return np.sort(sizes[~np.isnan(sizes)])


def _untrimmed_count(count: int) -> int:
    return count - math.ceil(FORECAST.trimmed_share * count + 0.2)


def _trimmed_maximum(errors: Floats) -> float:
    return float(errors[_untrimmed_count(len(errors)) - 1])


def _trimmed_rms(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors[: _untrimmed_count(len(errors))]).mean()))


def _limit_factor(count: int) -> float:
    """The factor from the trimmed largest error to a limit, by Student's t distribution."""
    bound = special.ndtri((1 + _untrimmed_count(count) / (count + 1)) / 2)
    return float(special.stdtrit(0.6 * count + 1, 1 - FORECAST.alpha / 2) / bound)
