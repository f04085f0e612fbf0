"""Chooses the cutoffs for `kxray outcomes`, so that the log covers each outcome window.

In a window that the log does not cover, a count of 0 would mean missing data, not inactivity.
"""

import re
from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats, InputError, Ints, Notice, listed
from kxray.related.database import Connection
from kxray.related.events import TimeColumn
from kxray.related.resolution import MONTHS_IN, month_starts
from kxray.related.times import DAY
from kxray.related.windows import UNITS, read_span


@dataclass(frozen=True)
class CoverageConstants:
    """Thresholds set by judgement. A silence is a stretch of time with no event of any key."""

    slots_per_window: int = 1000  # times are rounded to this resolution
    stray_share: float = 0.005  # of the events at either end may be mistyped dates
    # A silence shows nothing unless this many events were to be expected in it, on average.
    least_expected_events: int = 30
    # Such a silence leaves a window uncovered if it fills this share of it,
    long_silence: float = 0.5
    # or this share, and is so many times as long as the median window's longest silence.
    unusual_silence: float = 0.25
    unusual_ratio: float = 3.0
    most_cutoffs: int = 10_000


COVERAGE = CoverageConstants()
_MONTHS = re.compile(r"\s*([1-9]\d*)\s*(mo|y)\s*")


@dataclass(frozen=True)
class TimeScale:
    """The unit of time in which the outcome windows are measured, so that all are equally long.

    It is calendar months since January 1970 if --within is in months or years. Otherwise it is
    microseconds for dates, and the column's own unit for times that are plain numbers.
    """

    time: TimeColumn
    in_months: bool
    shortest_unit: float = 0  # the end of the log is rounded down to this; 0 for no rounding

    @classmethod
    def of(cls, time: TimeColumn, within: str) -> "TimeScale":
        if not time.format.is_date or _MONTHS.fullmatch(within):
            return cls(time, time.format.is_date)
        length = read_span(within, True, "--within")
        units = (UNITS[unit] for unit in ("s", "min", "h", "d"))
        return cls(time, False, max((unit for unit in units if unit <= length), default=1))

    @property
    def sql(self) -> str:
        """An SQL expression that converts the column `moment`, an event's time, to this scale."""
        months = "datediff('month', DATE '1970-01-01', make_timestamp(CAST(moment AS BIGINT)))"
        return f"CAST({months} AS DOUBLE)" if self.in_months else "moment"

    def length(self, span: str, flag: str) -> float:
        """The length of a `span` such as "30d" or "3mo", in the units of this scale.

        Raises `InputError` about the option `flag` if the span is not a whole multiple of the
        dates' resolution, such as a day or a quarter, or if the scale is in months and the span is
        not.
        """
        period, months = (
            self.time.resolution and self.time.resolution.period,
            _MONTHS.fullmatch(span),
        )
        if self.in_months and months:
            length = float(months[1]) * (12 if months[2] == "y" else 1)
            fits = not length % MONTHS_IN.get(period or "day", 1)
        else:
            length = read_span(span, self.time.format.is_date, flag)
            fits = not self.in_months and (period is None or (period == "day" and not length % DAY))
        if not fits:
            example = "30d" if period == "day" and not self.in_months else "3mo or 1y"
            cause = (
                f"'{self.time.name}' gives only the {period}" if period else "--within is in months"
            )
            raise InputError(
                f"{flag} cannot be {span}, since {cause}. Give a span such as {example}."
            )
        return length

    def complete_until(self, last: float) -> float:
        """The time up to which the log is taken as complete, given its `last` event.

        That is the start of the last event's day or other period. If times are plain numbers or
        months, it is `last` itself.
        """
        if not self.shortest_unit:
            return last
        if self.time.resolution:
            return float(self.time.resolution.start_of(np.array(last)))
        return last // self.shortest_unit * self.shortest_unit

    def as_text(self, time: float) -> str:
        """A time on this scale as it is written in the output: a number, a date or a UTC time."""
        time = float(month_starts(np.array(time))) if self.in_months else time
        if self.time.format.zone == "none":
            return self.time.format.as_text(time)
        return f"{np.datetime64(int(time), 'us').astype('M8[s]')}Z"


def covered_cutoffs(
    connection: Connection, events: str, within: float, step: float, scale: TimeScale
) -> tuple[Floats, list[Notice]]:
    """The usable cutoffs in rising order, and warnings about events and windows left out.

    `events` names the log's table in the database, and `within` is the length of an outcome window.
    Cutoffs are `step` apart, counted back from the end of the log, whose last day or other period
    may be incomplete and is not used.
    """
    slots = connection.table(
        f"""SELECT min(moment), max(moment), count(*) FROM {events}
            GROUP BY floor(moment / $1) ORDER BY 1""",
        within / COVERAGE.slots_per_window,
    )
    firsts, lasts, counts = (np.asarray(column) for column in slots.columns)
    usual_gap = float(np.median(np.diff(firsts))) if len(firsts) > 1 else 0.0
    bulk = _without_strays(firsts, counts, within + 2 * usual_gap)
    strays, times, last = counts[bulk.stop :].sum(), firsts[bulk], lasts[bulk][-1]
    end = scale.complete_until(last)
    count = int(np.ceil((end - within - times[0]) / step))
    span = f"runs from {scale.as_text(times[0])} to {scale.as_text(last)}"
    if count <= 0:
        raise InputError(
            f"The log {span}, which leaves no earlier events before a whole window. Shorten "
            "--within."
        )
    if count > COVERAGE.most_cutoffs:
        raise InputError(
            f"The log {span}, which gives {count:,} cutoffs, and a task can have "
            f"{COVERAGE.most_cutoffs:,}. Take a longer --step."
        )
    cutoffs = end - within - step * np.arange(count)[::-1]
    rate = counts[bulk].sum() / (last - times[0])
    is_silent = _are_silent(cutoffs, within, times, usual_gap, rate)
    if is_silent.all():
        raise InputError(
            f"The log {span}, but has no events for most of every window. Lengthen --within."
        )
    warnings = []
    if strays:
        message = f"The log {span}. Left out {strays:,} events long after that, as mistyped times."
        warnings.append(Notice("gaps", (), message))
    if is_silent.any():
        message = (
            f"Left out the windows from {listed(map(scale.as_text, cutoffs[is_silent]))}, "
            "for much of which the log has no events at all."
        )
        warnings.append(Notice("gaps", (), message))
    return cutoffs[~is_silent], warnings


def _without_strays(times: Floats, counts: Ints, longest_gap: float) -> slice:
    """The slice of the sorted `times` that leaves out outliers at either end.

    `counts` is the number of events at each time. The earliest or the latest times are outliers if
    a gap longer than `longest_gap` separates them from the rest, and they hold at most
    `COVERAGE.stray_share` of all events.
    """
    before, total = counts.cumsum()[:-1], counts.sum()
    is_gap, few = np.diff(times) > longest_gap, COVERAGE.stray_share * total
    early, late = (np.flatnonzero(is_gap & (side <= few)) + 1 for side in (before, total - before))
    return slice(int(early.max(initial=0)), int(late.min(initial=len(times))))


def _are_silent(
    cutoffs: Floats, within: float, times: Floats, usual_gap: float, rate: float
) -> Bools:
    """For each cutoff, whether its window has so long a silence that data seem to be missing.

    `rate` is the log's mean number of events per unit of time. See `CoverageConstants`.
    """
    starts, ends = times.searchsorted(cutoffs), times.searchsorted(cutoffs + within)
    silences = np.array(
        [
            np.diff(np.r_[cutoff, times[start:end], cutoff + within]).max()
            - usual_gap * (end > start)
            for cutoff, start, end in zip(cutoffs, starts, ends, strict=True)
        ]
    )
    unusual = max(COVERAGE.unusual_silence * within, COVERAGE.unusual_ratio * np.median(silences))
    is_long = silences > min(COVERAGE.long_silence * within, unusual)
    return np.asarray(is_long & (silences * rate >= COVERAGE.least_expected_events))
