"""Finds the weekdays and times of day that never have a row, as when a shop is closed.

An hour may also lack rows by chance. If a share f of the other hours have a row, it does so on n
days with probability (1 - f)^n. Hours count as closed only where that probability is small.
"""

from typing import Any

import numpy as np

from kxray.core import Ints
from kxray.series.timeline import extents

# These are judgements. The first is how many days, or weeks, it takes to show that a time of day,
# or of the week, never occurs. The second is the greatest number of such times that may be expected
# by chance.
_FEWEST_CYCLES, _CHANCE_CLOSINGS = 3, 0.01


def open_steps(ticks: Ints, ticks_a_day: int) -> tuple[int, int, Ints] | None:
    """Numbers the rows' times, skipping the weekdays and times of day that never have a row.

    Returns the number of open days in a week, the number of open times in a day, and each row's
    step number from 0. Returns None if there is no evidence that any time is closed. `ticks` are
    the rows' times since some midnight, in a unit of which a day has `ticks_a_day`.
    """
    days, times_of_day = np.divmod(ticks - _start_of_day(ticks, ticks_a_day), ticks_a_day)
    open_times, places = np.unique(times_of_day, return_inverse=True)
    day_count = len(np.unique(days))
    filled = len(np.unique(ticks)) / (day_count * len(open_times))
    if not _exceeds_chance(ticks_a_day, filled, day_count):
        return None
    is_open = (np.bincount(days % 7, minlength=7) > 0) | (np.ptp(days) < 7 * _FEWEST_CYCLES)
    weekdays, day_steps = int(is_open.sum()), len(open_times)
    if weekdays * day_steps == 7 * ticks_a_day:
        return None
    steps = (days // 7 * weekdays + is_open.cumsum()[days % 7]) * day_steps + places
    return weekdays, day_steps, steps - steps.min()


def closed_step_count(series: Ints, steps: Ints, week_steps: int) -> int:
    """How many steps lie at a time of the week at which their own series never has a row.

    The afternoons of a shorter Saturday are such steps. Only those between a series' first and last
    rows count.
    """
    firsts, lengths = extents(series, steps)
    owners, places = np.divmod(np.unique(series * week_steps + steps % week_steps), week_steps)
    # How often each time of the week that a series has recurs between its first and last rows.
    first_ages = (places - firsts[owners]) % week_steps
    open_counts = np.bincount(owners, np.ceil((lengths[owners] - first_ages) / week_steps))
    filled = np.minimum(np.bincount(series) / open_counts, 1)
    is_shown = _exceeds_chance(week_steps, filled, lengths // week_steps)
    return int((lengths - open_counts)[is_shown].sum())


def _start_of_day(ticks: Ints, ticks_a_day: int) -> int:
    """The time at which days are divided: midnight, unless the opening hours run past it."""
    times = np.unique(ticks % ticks_a_day)
    opening = int(times[np.diff(times, prepend=times[-1] - ticks_a_day).argmax()])
    return min(0, opening, key=lambda start: len(np.unique((ticks - start) // ticks_a_day % 7)))


def _exceeds_chance(times: int, filled: Any, cycles: Any) -> Any:
    """Whether a time of the day or week that never has a row is closed, and not empty by chance.

    There are `times` such times in a cycle (a day or week), each with a row with probability
    `filled`. The expected number that are empty in all `cycles`, times × (1 − filled)^cycles, must
    be at most `_CHANCE_CLOSINGS`, with at least `_FEWEST_CYCLES` cycles. Works elementwise on
    arrays.
    """
    return (cycles >= _FEWEST_CYCLES) & (times * (1 - filled) ** cycles <= _CHANCE_CLOSINGS)
