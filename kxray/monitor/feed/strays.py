"""Finds stray periods, which come from late rows, mistyped dates or placeholder dates.

A stray period is not a real delivery, and is left out of a feed's history.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.monitor.feed.periods import Periods
from kxray.monitor.profiles import FEWEST_ROWS
from kxray.monitor.record import FEWEST_PERIODS, Baseline, Feed, Unit


@dataclass(frozen=True)
class StrayConstants:
    """Thresholds set by judgement.

    Shares are of a usual delivery's rows, and a step is the median time between deliveries.
    """

    small_share: float = 0.1  # a smaller period must lie among or next to larger ones
    trailing_share: float = 0.05  # a smaller period at the end of a history is stray
    # A period below `tiny_share` is stray wherever it lies, unless `habitual_share` of all periods
    # are that small, as Sundays may be.
    tiny_share: float = 0.01
    habitual_share: float = 0.1
    resent_share: float = 0.8  # of a stored delivery's rows, that a table needs to replace it
    near_steps: int = 4  # spans a long weekend
    # A gap is far if it exceeds so many steps, within these bounds in days. The upper one catches
    # a mistyped year in weekly and monthly deliveries.
    far_steps: int = 90
    far_days: tuple[int, int] = (14, 300)
    # Between numbered periods, a far gap also exceeds this share of their median, so that 202501
    # can follow 202412.
    far_share_of_number: float = 0.005
    checked_far_steps: int = 30  # without --accept, a table may be this far past the history
    other_period_share: float = 0.1  # the share of a delivery's rows that may be of other periods
    future_steps: int = 2  # a delivery may be dated this many steps, or days, after today


STRAYS = StrayConstants()


def stray_in_history(times: Floats, sizes: Ints, unit: Unit) -> Bools:
    """A mask of the stray periods of a history: those that are tiny, or lie far from the rest."""
    if len(sizes) < FEWEST_PERIODS:
        return np.zeros(len(sizes), bool)
    usual = _usual_size(sizes)
    is_large = sizes >= STRAYS.small_share * usual
    step = _step(times[is_large])
    # A long stretch of small periods is real, as in a feed that has grown or shrunk.
    is_substantial = is_large | _in_long_run(
        times, ~is_large & (sizes >= FEWEST_ROWS), STRAYS.near_steps * step
    )
    runs = _runs(times[is_substantial], _far_gap(times[is_large], unit))
    lengths = np.bincount(runs, is_large[is_substantial])
    is_core = np.zeros(len(sizes), bool)
    is_core[is_substantial] = lengths[runs] >= min(FEWEST_PERIODS, lengths.max())
    core = times[is_core]
    # The core period on each side of every period, or an infinite time if there is none.
    after = core.searchsorted(times)
    earlier, later = np.r_[-np.inf, core][after], np.r_[core, np.inf][after]
    is_inside = np.isfinite(later - earlier) & (later - earlier <= _far_gap(core, unit))
    is_near = np.minimum(times - earlier, later - times) <= STRAYS.near_steps * step
    # Deliveries are smaller in a low season, so a period is compared with its neighbours too.
    neighbours = np.maximum(np.r_[0, sizes[:-1]], np.r_[sizes[1:], 0])
    is_low_season = is_inside & (neighbours >= FEWEST_ROWS) & ~_is_tiny(sizes, neighbours)
    is_tiny = _is_tiny(sizes, usual) & ~is_low_season
    if (is_tiny & is_inside).sum() >= max(STRAYS.habitual_share * len(core), FEWEST_PERIODS):
        is_tiny &= ~is_inside
    is_tiny |= (times > core[-1]) & (sizes < STRAYS.trailing_share * usual)
    return np.asarray(~is_core & (is_tiny | ~(is_inside | is_near)))


def stray_in_update(periods: Periods, feed: Feed, *, trusted: bool) -> Bools:
    """A mask of the stray periods in a table that is being added to the feed's history.

    A period is stray if it has too few rows, or is too far in time from the history. If `trusted`,
    it must also have less than `small_share` of the rows of the table's largest period.
    """
    times, sizes = periods.times, periods.sizes
    stored_times, stored_sizes = _times_and_sizes(feed)
    usual = float(np.median(stored_sizes))
    is_unusual = sizes < np.quantile(stored_sizes, STRAYS.habitual_share) / 2
    is_minor = sizes < STRAYS.small_share * sizes.max()
    is_tiny = is_unusual & _is_tiny(sizes, usual)
    main = times[~is_minor]
    is_stray = is_minor & is_unusual & (is_tiny | (times < main[0]) | (times > main[-1]))
    # A table of a few rows is a delivery only if it is the next one, as on a holiday.
    steps = (times - stored_times[-1]) / _step(stored_times)
    is_next = (steps > 0) & (steps <= STRAYS.near_steps)
    is_stray |= is_tiny & ~(is_next & (sizes == sizes.max()))
    is_stray[~is_stray] = is_far(times[~is_stray], feed)
    is_stored = np.isin(times, stored_times)
    replaced = stored_sizes[stored_times.searchsorted(times[is_stored])]
    is_stray[is_stored] = sizes[is_stored] < STRAYS.resent_share * np.minimum(replaced, usual)
    return np.asarray(is_stray & is_minor if trusted else is_stray)


def is_far(times: Floats, feed: Feed) -> Bools:
    """A mask of the sorted `times` that lie far from the feed's deliveries, or in the future.

    A long run of distant times does not count as far, since it means that the feed has resumed.
    Future times are allowed if the history itself ends in the future, since some feeds are dated
    ahead.
    """
    stored = _times_and_sizes(feed)[0]
    every = np.union1d(stored, times)
    runs = _runs(every, _far_gap(stored, feed.unit))
    is_joined = np.isin(runs, runs[every.searchsorted(stored)])
    is_kept = is_joined | (np.bincount(runs)[runs] >= FEWEST_PERIODS)
    return np.asarray(~is_kept[every.searchsorted(times)] | _is_future(times, feed))


def is_far_ahead(times: Floats, feed: Feed, *, is_to_be_added: bool) -> Bools:
    """A mask of the sorted `times` that are too far ahead to be the feed's next delivery.

    These are the times after the last delivery that `is_far` marks. But a baseline that is never
    updated falls behind. So unless the delivery `is_to_be_added` to it, a time that is not in the
    future passes if it is about today, or within `checked_far_steps` usual intervals of the last
    delivery.
    """
    stored = _times_and_sizes(feed)[0]
    is_ahead = is_far(times, feed) & (times > stored[-1])
    if is_to_be_added:
        return np.asarray(is_ahead)
    step = _step(stored)
    is_near = times - stored[-1] <= STRAYS.checked_far_steps * step
    is_current = np.abs(times - _today()) <= max(STRAYS.near_steps * step, STRAYS.far_days[0])
    return np.asarray(
        is_ahead & (_is_future(times, feed) | ~(is_near | is_current & feed.is_dated))
    )


def ends_after_gap(feed: Feed) -> bool:
    """Whether the feed has dates, and the gap before its last delivery is unusually long.

    That is more than `STRAYS.near_steps` times the median time between deliveries.
    """
    times = _times_and_sizes(feed)[0]
    return feed.is_dated and bool(times[-1] - times[-2] > STRAYS.near_steps * _step(times))


def shows_last_misdated(time: float, feed: Feed) -> bool:
    """Whether a new delivery at `time` suggests that the last stored one had a wrong date.

    That is so if the last one came after a gap, and the new one falls early in that gap. A last
    delivery that is dated about today is taken to be right.
    """
    times = _times_and_sizes(feed)[0]
    near = STRAYS.near_steps * _step(times)
    if not ends_after_gap(feed) or abs(times[-1] - _today()) <= near:
        return False
    before, last = times[-2:]
    return bool(before < time < last and time - before <= max(near, last - time))


def _is_future(times: Floats, feed: Feed) -> Bools:
    stored = _times_and_sizes(feed)[0]
    latest = _today() + STRAYS.future_steps * max(_step(stored), 1)
    return np.asarray((times > latest) & (feed.is_dated and stored[-1] <= latest))


def _today() -> float:
    return time.time() / 86_400


def without_stored_strays(base: Baseline) -> tuple[Baseline, tuple[str, ...]]:
    """The baseline without its small stray periods, and the names of those that were removed.

    Only baseline files of format version 2 or older can hold any. Newer ones are returned
    unchanged.
    """
    if not (feed := base.feed) or base.format_version > 2:
        return base, ()
    times, sizes = _times_and_sizes(feed)
    is_stray = stray_in_history(times, sizes, feed.unit)
    is_stray &= sizes < STRAYS.small_share * _usual_size(sizes)
    if not is_stray.any() or (~is_stray).sum() < FEWEST_PERIODS:
        return base, ()
    strays = tuple(feed.deliveries[at].period for at in np.flatnonzero(is_stray))
    return base.with_deliveries(d for d in feed.deliveries if d.period not in strays), strays


def _times_and_sizes(feed: Feed) -> tuple[Floats, Ints]:
    return np.array([d.time for d in feed.deliveries]), np.array([d.rows for d in feed.deliveries])


def _usual_size(sizes: Ints) -> float:
    """The usual number of rows in a period: the median size, weighted by rows.

    The largest period may belong to a placeholder date, so its size is cut to the second largest.
    """
    ordered = np.sort(sizes)
    ordered[-1] = ordered[-2]
    return float(ordered[ordered.cumsum().searchsorted(ordered.sum() / 2)])


def _is_tiny(sizes: Ints, usual: float | Ints) -> Bools:
    are_few = (sizes < FEWEST_ROWS) & (sizes < STRAYS.small_share * usual)
    return np.asarray(are_few | (sizes < STRAYS.tiny_share * usual))


def _step(times: Floats) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else math.inf


def _far_gap(times: Floats, unit: Unit) -> float:
    """The longest time between two periods that still belong to the same history."""
    step = _step(times)
    if unit == "label":
        return math.inf
    if unit == "number":
        middle = abs(float(np.median(times)))
        return max(STRAYS.far_steps * step, STRAYS.far_share_of_number * middle)
    return max(float(np.clip(STRAYS.far_steps * step, *STRAYS.far_days)), STRAYS.near_steps * step)


def _runs(times: Floats, gap: float) -> Ints:
    """A run number, from 0, for each sorted time. A gap longer than `gap` starts a new run."""
    return np.asarray((np.diff(times, prepend=times[:1]) > gap).cumsum())


def _in_long_run(times: Floats, chosen: Bools, gap: float) -> Bools:
    """A mask of the `chosen` times that are in a run of at least FEWEST_PERIODS chosen ones."""
    runs = _runs(times, gap) + (~chosen).cumsum()
    return np.asarray(chosen & (np.bincount(runs, chosen)[runs] >= FEWEST_PERIODS))
