"""Naive and exponential smoothing forecasts, and their combination by recent errors.

Each forecast is a grid (see `timeline`): an array with a value for every series and step, computed
from what was known `horizon` steps earlier.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from kxray.core import Bools, Floats
from kxray.series.seasons import whole_cycles
from kxray.series.timeline import Timeline, fill_nan, ratio


@dataclass(frozen=True)
class SmoothingConstants:
    """Constants for exponential smoothing, tuned on the series of benchmarks/series.py.

    A decay is 1 − α, where α is the usual smoothing parameter.
    """

    level_decays: tuple[float, ...] = (0, 0.5, 0.8, 0.95)  # from one step to the next
    season_decays: tuple[float, ...] = (0.6, 0.9)  # from one cycle to the next
    trend_decays: tuple[float, float] = (0.97, 0.6)  # of the lasting trend and the recent one
    damping: float = 0.7  # of the recent trend
    memory: int = 4  # seasons or horizons, over which a method's errors are averaged
    power: float = 12  # of its inverse mean squared error, to which its weight is proportional
    half_power_after: float = 5  # the number of independent errors at which half of `power` applies
    largest_error: float = 4  # in mean absolute errors of the naive forecast
    untried: float = 1.5  # multiplies a method's errors until its season has passed
    pooling: float = 0.7  # the share of all series' errors in the weights of one
    least_scale: float = 0.02  # as a share of the mean absolute error
    # The prior sample size with which a series' error scale is shrunk to the others'.
    borrowed_rows: float = 3


SMOOTHING = SmoothingConstants()


@dataclass(frozen=True)
class SimpleForecasts:
    timeline: Timeline
    values: Floats
    horizon: int
    seasons: Sequence[int]

    @property
    def memory(self) -> int:
        """The number of steps over which recent errors are averaged."""
        return SMOOTHING.memory * max(6, self.horizon, *self.seasons[:1])

    def at_origin(self, grid: Floats) -> Floats:
        return self.timeline.shift(grid, self.horizon)

    def same_phase(self, grid: Floats, decay: float, season: int) -> Floats:
        """The exponentially weighted mean of `grid` at the same point in earlier seasonal cycles.

        With daily data and a `season` of 7, a Monday gets the mean of earlier Mondays. Only values
        at least `horizon` steps old are used, and each cycle back multiplies the weight by `decay`.
        """
        lag = whole_cycles(season, self.horizon)
        return self.timeline.shift(self.timeline.ewma(grid, decay, season), lag)

    @cached_property
    def naive(self) -> Floats:
        return self.at_origin(self.timeline.forward_fill(self.values))

    def seasonal_naive(self, season: int) -> Floats:
        """The seasonal naive forecast, or the naive one until a season has passed."""
        lag = whole_cycles(season, self.horizon)
        filled = self.timeline.forward_fill(self.values, season)
        return fill_nan(self.timeline.shift(filled, lag), self.naive)

    @cached_property
    def average(self) -> Floats:
        return self.at_origin(self.timeline.ewma(self.values, 1))

    @cached_property
    def benchmarks(self) -> dict[int, dict[str, Floats]]:
        """Naive forecasts and their variants with drift, by season length (1 for no season)."""
        methods = {1: {"last": self.naive, "average": self.average}}
        if not self.seasons:
            methods[1]["change"] = fill_nan(2 * self.naive - self.at_origin(self.naive), self.naive)
        for season in self.seasons:
            lag, seasonal = whole_cycles(season, self.horizon), self.seasonal_naive(season)
            before = self.timeline.shift(self.naive, lag)
            usual = self.same_phase(self.values, 0.7, season)
            growth = _moderate(ratio(self.naive, before))
            growth[self._is_erratic(season)] = np.nan
            methods[season] = {
                "same": seasonal,
                "change": fill_nan(seasonal + self.naive - before, seasonal),
                "growth": fill_nan(seasonal * growth, seasonal),
                "usual": fill_nan(usual, seasonal),
            }
        return methods

    @cached_property
    def error_scale(self) -> Floats:
        """The typical size of a forecast error at each series and step, in the unit of `values`.

        It is the recent mean absolute error of `combined`. While a series has few errors, it is
        shrunk towards the series' level times the mean relative error of all series.
        """
        timeline, decay = self.timeline, 1 - 1 / (2 * self.memory)
        errors, sizes = np.abs(self.values - self.combined), np.abs(self.values)
        own, level = (self.at_origin(timeline.ewma(each, decay)) for each in (errors, sizes))
        # The cap keeps old, large errors from setting the scale of a series that has fallen
        # sharply.
        recent = self.at_origin(timeline.ewma(errors + sizes, 1 - SMOOTHING.memory / self.memory))
        own = np.fmax(np.fmin(own, recent), SMOOTHING.least_scale * own)
        seen = np.nan_to_num(self.at_origin(timeline.discounted_sum(1.0 - np.isnan(errors), decay)))
        borrowed = fill_nan(level * timeline.step_means(np.minimum(ratio(own, level), 2)), own)
        rows, floor = SMOOTHING.borrowed_rows, SMOOTHING.least_scale * timeline.step_means(own)
        scale = (seen * np.nan_to_num(own) + rows * borrowed) / (seen + rows)
        return fill_nan(np.where(scale > 0, scale, floor), 0)

    @cached_property
    def combined(self) -> Floats:
        """The combined forecast: a weighted mean of all the naive and smoothing forecasts.

        A method's weight is a power of its inverse recent mean squared error, which is pooled
        between the series itself and all series.
        """
        timeline, total, weights, naive_loss = self.timeline, 0.0, 0.0, None
        decay = 1 - 1 / self.memory
        # Until a season has passed the methods are all alike, which would blur their differences.
        counts = np.where(timeline.ages < self.horizon + min(self.seasons, default=1), 0.001, 1)
        naive_errors = np.abs(self.values - self.naive)
        seen = self.at_origin(timeline.discounted_sum(counts * ~np.isnan(naive_errors), decay))
        independent = np.nan_to_num(seen) / self.horizon**0.5
        power = SMOOTHING.power * independent / (independent + SMOOTHING.half_power_after)
        # One wild value would otherwise decide between the methods for a long time.
        # So errors are capped at a multiple of the recent changes. Steps without a change do not
        # count, or every sale of an intermittent series would be capped.
        changes = np.where(naive_errors > 0, naive_errors, np.nan)
        worst = SMOOTHING.largest_error * fill_nan(timeline.ewma(changes, decay), 0 * naive_errors)
        # A few spikes decide an erratic series' recent errors, so all of its past errors count.
        is_erratic = self._is_erratic(1)
        for season, forecast in self._methods():
            forecast = fill_nan(forecast, self.naive)
            errors = np.minimum(np.abs(self.values - forecast), worst)
            # Until its season has passed a method is the naive one, and gets no credit for that.
            errors[(timeline.ages < self.horizon + season) & (season > 1)] *= SMOOTHING.untried
            loss = self.at_origin(timeline.ewma(counts * errors**2, decay))
            if is_erratic.any():
                loss[is_erratic] = self.at_origin(timeline.ewma(counts * errors**2, 1))[is_erratic]
            naive_loss = loss if naive_loss is None else naive_loss
            log_ratio = np.log(ratio(naive_loss, loss + 1e-4 * naive_loss).clip(1e-4))
            shared = timeline.step_means(log_ratio)
            shrunk = fill_nan(log_ratio + SMOOTHING.pooling * (shared - log_ratio), shared)
            weight = np.exp(power * fill_nan(shrunk, 0))
            total, weights = total + weight * forecast, weights + weight
        return np.asarray(total / weights)

    def _methods(self) -> Iterator[tuple[int, Floats]]:
        """Yields each method's (seasonal period, forecasts), with a period of 1 for no season."""
        for season, plain in self.benchmarks.items():
            smoothed = self._smoothing(self.values) if season == 1 else self._holt_winters(season)
            yield from ((season, forecast) for forecast in chain(plain.values(), smoothed))

    def _smoothing(self, values: Floats) -> Iterator[Floats]:
        """Exponential smoothing, without and with the recent drift."""
        timeline, horizon = self.timeline, self.horizon
        changes = values - timeline.shift(values, 1)
        decays = (decay ** (1 / horizon**0.5) for decay in SMOOTHING.trend_decays)
        drift, recent = (timeline.ewma(changes, decay) for decay in decays)
        yield self.at_origin(timeline.forward_fill(values) + SMOOTHING.damping * horizon * recent)
        for decay in SMOOTHING.level_decays:
            level = timeline.ewma(values, decay)
            yield self.at_origin(level)
            level_lag = np.minimum(decay / (1 - decay), timeline.ages / 2)
            yield self.at_origin(level + np.nan_to_num(drift) * (self.horizon + level_lag))

    def _holt_winters(self, season: int) -> Iterator[Floats]:
        """Exponential smoothing after seasonal adjustment, both additive and multiplicative."""
        timeline, half = self.timeline, season // 2
        level = timeline.moving_average(self.values, season)
        middle = timeline.shift(self.values, half)
        if season % 2 == 0:
            level = fill_nan((level + timeline.shift(level, 1)) / 2, level)
        level, middle = np.where(np.isnan(level + middle), np.nan, [level, middle])
        # A seasonal index is centred, so it is known half a season after the step that it is about.
        lags = season - half, whole_cycles(season, self.horizon + half) - half
        is_erratic = self._is_erratic(season)
        for decay in SMOOTHING.season_decays:
            seasonal_level, usual = (timeline.ewma(each, decay, season) for each in (middle, level))
            past_index, next_index = (timeline.shift(seasonal_level - usual, lag) for lag in lags)
            for each in self._smoothing(self.values - past_index):
                yield fill_nan(each + next_index, self.benchmarks[season]["change"])
            factors = _moderate(ratio(seasonal_level, usual))
            past_index, next_index = (timeline.shift(factors, lag) for lag in lags)
            next_index[is_erratic] = np.nan
            for each in self._smoothing(self.values / past_index):
                yield fill_nan(each * next_index, self.benchmarks[season]["growth"])

    def _is_erratic(self, lag: int) -> Bools:
        """Whether a series' mean absolute change over `lag` steps exceeds its mean absolute value.

        Only the steps up to each row's forecast origin count. Intermittent demand is erratic in
        this sense. Multiplicative methods are then not used, since they would divide a sale by a
        seasonal index near zero.
        """
        changes = np.abs(self.values - self.timeline.shift(self.values, lag))
        return self.at_origin(self.timeline.ewma(changes - np.abs(self.values), 1)) >= 0


def _moderate(factor: Floats) -> Floats:
    """The multiplicative factors, with NaN in place of any that is not between 1/20 and 20."""
    return np.where((factor > 0.05) & (factor < 20), factor, np.nan)
