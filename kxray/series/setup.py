"""Chooses the seasons, the simple forecasts and the usable rows, before any model is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.core import Bools, Floats, InputError, Ints
from kxray.data.outcomes import Target
from kxray.resampling.origins import Origins
from kxray.series.history import History
from kxray.series.seasons import evident_seasons, find_other_seasons, usable_seasons
from kxray.series.simple_forecasts import SimpleForecasts
from kxray.series.timeline import fill_nan, unit_of
from kxray.stats.hashing import random_order, row_hashes


@dataclass(frozen=True)
class ForecastSetup:
    """The setup for a numeric target.

    To avoid look-ahead, every choice that affects a forecast uses only the times, or values from
    before the first tested origin.
    """

    history: History
    target: Target
    origins: Origins
    asked_seasons: tuple[int, ...]

    @cached_property
    def is_early(self) -> Bools:
        """A mask over the timeline's (series, step) slots: those known at the first test origin.

        That origin is `horizon` steps before the first tested step.
        """
        return self.history.timeline.steps <= self.origins.first - self.origins.horizon

    @cached_property
    def unit(self) -> float:
        """The power of two by which the target is divided, so that its squares stay finite."""
        return unit_of(1.0 * self.target.outcomes)

    @cached_property
    def simple(self) -> SimpleForecasts:
        history, horizon = self.history, self.origins.horizon
        timeline, length = history.timeline, int(history.ages.max()) + 1
        if (longest := max(self.asked_seasons, default=0)) + horizon >= length:
            raise InputError(
                f"--season {longest:,} and --horizon {horizon:,} need a history of over "
                f"{longest + horizon:,} steps, and this has {length:,}. Both count steps of "
                f"{history.clock.span(1)}."
            )
        seasons = {
            *self.asked_seasons,
            *usable_seasons(timeline, history.clock.seasons, horizon),
        } - {1}
        if not self.asked_seasons:
            early = np.where(self.is_early, self._as_numbers, np.nan)
            seasons.update(find_other_seasons(timeline, early, sorted(seasons)))
        return SimpleForecasts(timeline, self._grid, horizon, sorted(seasons))

    @cached_property
    def seasons(self) -> tuple[int, ...]:
        """The seasons to report: those asked for, or else those detected in the values."""
        if self.asked_seasons:
            return tuple(sorted({*self.asked_seasons} - {1}))
        return tuple(evident_seasons(self.history.timeline, self._as_numbers, self.simple.seasons))

    @cached_property
    def order(self) -> Ints:
        """The positions of the rows that have enough past to be used, in a pseudo-random order.

        The order depends only on series and step. Every row needs `horizon` earlier steps in its
        series. Training rows near the start of a series have atypical errors, so they need twice
        that plus a season, unless that would exclude over half of them.
        """
        history, horizon = self.history, self.origins.horizon
        ages, is_early = history.ages, self.is_early[history.timeline.slots]
        settled = 2 * horizon + min(self.simple.seasons, default=1)
        youngest = min(settled, np.median(ages[is_early & (ages >= horizon)]))
        rows = np.flatnonzero(ages >= np.where(is_early, youngest, horizon))
        hashes = row_hashes([history.series[rows], history.steps[rows]], len(rows))
        return rows[random_order(hashes, 0, self.target.outcomes[rows])]

    @cached_property
    def slots(self) -> Ints:
        """The timeline slot of each row in `order`."""
        return self.history.timeline.slots[self.order]

    @property
    def error_scale(self) -> Floats | None:
        return self.simple.error_scale

    @property
    def naive_errors(self) -> Floats:
        """Each row's MASE scale (Hyndman and Koehler): the mean absolute seasonal difference.

        It is computed per series, before the tested steps. A series with no change there uses all
        its steps, and a constant series uses the mean scale of the others.
        """
        timeline = self.history.timeline
        changes = np.abs(self._grid - timeline.shift(self._grid, min(self.seasons, default=1)))
        scales = np.full(timeline.series[-1] + 1, np.nan)
        for counted in (np.where(timeline.steps < self.origins.first, changes, np.nan), changes):
            means = timeline.series_means(counted)
            scales = fill_nan(scales, np.where(means > 0, means, np.nan))
        usual = np.nanmean(scales) if (scales > 0).any() else np.nanstd(self._grid)
        return fill_nan(scales, float(usual))[timeline.series[self.slots]] * self.unit

    @cached_property
    def _grid(self) -> Floats:
        return self.history.timeline.to_grid(self.target.outcomes / self.unit)

    @property
    def _as_numbers(self) -> Floats:
        return self._grid


class ClassForecastSetup(ForecastSetup):
    """The setup for a categorical target, whose grids hold class codes."""

    unit, error_scale = 1.0, None

    @cached_property
    def common_classes(self) -> list[int]:
        """The classes seen up to the first tested origin, most frequent first."""
        counts = np.bincount(self._grid[self.is_early & ~np.isnan(self._grid)].astype(int))
        return [int(code) for code in np.argsort(-counts, kind="stable") if counts[code]]

    @cached_property
    def _grid(self) -> Floats:
        return np.floor(self.history.timeline.to_grid(1.0 * self.target.outcomes))

    @property
    def _as_numbers(self) -> Floats:
        return np.where(np.isnan(self._grid), np.nan, self._grid == self.common_classes[0])
