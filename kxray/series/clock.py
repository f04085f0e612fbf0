"""The step by which a column of times moves, and the seasons that its calendar suggests."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints
from kxray.data.role_columns import dates_from_yyyymmdd, time_values
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.periods import read_periods
from kxray.series.opening_hours import open_steps

MINUTE, HOUR, DAY = 60, 3600, 86_400
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
_UNITS = {
    "year": YEAR, "quarter": YEAR / 4, "month": YEAR / 12, "half month": YEAR / 24, "week": WEEK,
    "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1,
}  # fmt: skip
_USUAL_STEPS = np.array(
    [
        *(count / 1000 for count in (1, 2, 5, 10, 20, 50, 100, 200, 250, 500)),
        *(unit * count for unit in (1, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(HOUR * count for count in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
        *(YEAR / count for count in (24, 12, 6, 4, 3, 2, 1, 0.5, 0.2, 0.1)),
    ]
)
# Fiscal periods are whole weeks: 13 of four weeks, 4-4-5 months, quarters, halves or years.
_FISCAL_STEPS = (4 * WEEK, YEAR / 12, YEAR / 4, YEAR / 2, YEAR)
# How far one fiscal period, and the mean of them all, may differ from the step, as shares of it. A
# month of six weeks differs by 0.38.
_FISCAL_JITTER, _FISCAL_DRIFT = 0.4, 0.03
# Judgements. A sensor's jitter, or months of unequal length, stay within a fifth of a step.
_JITTER, _LEAST_REGULAR_SHARE = 0.2, 0.9
# A judgement. A time of day is an exception if it has at most this share of the commonest's rows.
RARE_TIME = 0.1


@dataclass(frozen=True)
class Clock:
    length: float  # of a step: in seconds for dates, else in the column's own unit
    is_dated: bool
    weekdays: int = 7  # how many days of the week are steps
    day_steps: int | None = None  # the steps in a day, if some days or times of day are not steps

    @property
    def step(self) -> str:
        """The length of one step as text, such as "day", "30 minutes" or a plain number."""
        return self.span(1).removeprefix("1 ") if self.is_dated else f"{self.length:g}"

    def span(self, steps: int) -> str:
        """The length of so many steps as text, such as "14 days"."""
        count, unit, suffix = float(steps), "step", ""
        if self.day_steps and steps % self.day_steps == 0:
            count, unit = steps / self.day_steps, "business day" if self.weekdays < 7 else "day"
        elif self.is_dated:
            whole = [name for name, size in _UNITS.items() if _divides(size, self.length)]
            shorter = [name for name, size in _UNITS.items() if size <= min(self.length, DAY)]
            unit = [*whole, *shorter, "second"][0]
            count = steps * self.length / _UNITS[unit]
            if unit == "minute" and _divides(60, count):
                count, unit = count / 60, "hour"
            suffix = " of opening time" if self.day_steps and steps > 1 else ""
        return f"{count:,g} {unit}{'s' * (round(count, 6) != 1)}{suffix}"

    @property
    def seasons(self) -> dict[int, str]:
        """The calendar's seasonal periods, as {length in steps: name}, shortest first.

        Daily data give {7: "week", 365: "year"}. Times that are not dates give none.
        """
        if not self.is_dated:
            return {}
        if self.day_steps:
            week = self.weekdays * self.day_steps
            year = 52 * week if self.weekdays < 7 else 365 * self.day_steps
            named = {self.day_steps: "day", week: "week", year: "year"}
            return {steps: name for steps, name in named.items() if steps > 1}
        periods = {"hour": HOUR} if self.length <= MINUTE else {}
        periods |= {"day": DAY, "week": WEEK, "year": 365 * DAY}
        return {
            round(period / self.length): name
            for name, period in periods.items()
            if period > 1.5 * self.length and (name == "year" or _divides(self.length, period))
        }

    def season_name(self, season: int) -> str:
        """The name of a season of so many steps, such as "week" or "10 days"."""
        alike = (name for length, name in self.seasons.items() if abs(season / length - 1) < 0.005)
        return next(alike, self.span(season))


def read_times(column: ParsedColumn, kept: Ints) -> tuple[Floats, bool]:
    """The times, and whether they are dates. Periods such as 2024-Q1 or 202401 count as dates."""
    values = pd.Series(column.values[kept])
    if not (column.is_labels or column.is_numbers):
        return time_values(column, kept), True
    codes, distinct = pd.factorize(values)
    written = pd.Series(np.asarray(distinct))
    dates = _labelled_periods(written) if column.is_labels else _packed_periods(written)
    if dates is None:
        return time_values(column, kept), False
    return np.asarray(dates.to_numpy("datetime64[s]").astype(float)[codes]), True


def find_clock(times: Floats, series: Ints, is_dated: bool, name: str) -> tuple[Clock, Ints]:
    """The sampling interval of the times, as a `Clock`, and each row's step number from 0.

    `series` is each row's series code, and `name` is the time column's name for messages. Raises
    `InputError` if the times have no regular interval.
    """
    order = np.lexsort((times, series))
    # For each row, the position in `order` of the first row of its series.
    firsts = np.searchsorted(series[order], series)
    # Rounding removes the error of floating point, which makes 0.0999999 of a tenth of a second.
    decimals = -int(np.ceil(np.log10(2 * np.spacing(max(np.abs(times).max(), 1e-200)))))
    since_last = np.r_[0, np.diff(times[order]) * (np.diff(series[order]) == 0)].round(decimals)
    if not len(gaps := since_last[since_last > 0]):
        gaps = np.diff(np.unique(times))
    if not len(gaps):
        raise InputError(f"--time '{name}' has one value. Name the column that dates each row.")
    starts = times[order[firsts]]
    for length in _possible_steps(gaps, is_dated):
        elapsed = (times - starts) / length
        is_regular = np.mean(np.abs(elapsed - elapsed.round()) < _JITTER) >= _LEAST_REGULAR_SHARE
        if is_dated and (_are_fiscal(gaps, length) or _cross_summer_time(gaps, length)):
            totals = _whole_steps(since_last, length).cumsum()
            elapsed[order] = totals - totals[firsts[order]]
        elif not (is_regular and gaps.min() > length / 2 and np.ptp(times) / length < 2**52):
            if is_dated and (timetable := _timetable(times, length)):
                return timetable
            continue
        # A series may be out of phase with the others, as weeks that end on other days are.
        steps = (elapsed.round() + ((starts - times.min()) / length).round()).astype(np.int64)
        are_consecutive = np.quantile(gaps, 0.5, method="lower") < 1.5 * length
        if is_dated and (length == DAY or (_divides(length, DAY) and are_consecutive)):
            ticks = steps + int(times.min() % DAY / length + _JITTER)
            if opening := _opening_clock(length, ticks, round(DAY / length)):
                return opening
        return Clock(length, is_dated), steps
    raise InputError(
        f"--horizon needs times that move by a regular step, and those of '{name}' do not. Sum or "
        "average the rows by hour, day or month first."
    )


def _possible_steps(gaps: Floats, is_dated: bool) -> Iterator[float]:
    yield from (length for length in _FISCAL_STEPS if is_dated and _are_fiscal(gaps, length))
    for gap in np.quantile(gaps, (0.5, 0.1, 0), method="lower"):
        usual = _USUAL_STEPS[np.abs(np.log(_USUAL_STEPS / gap)).argmin()]
        if is_dated and abs(gap / usual - 1) < 0.15:
            yield float(usual)
        yield float(gap)
        yield float(gaps.sum() / (gaps / gap).round().sum())  # as for years to three decimals


def _whole_steps(gaps: Floats, length: float) -> Floats:
    """Each gap between times as a whole number of steps of `length`.

    It is rounded to the nearest, with halves rounded down. A positive gap is at least one step.
    """
    return np.maximum(np.ceil(gaps / length - 0.5), gaps > 0)


def _are_fiscal(gaps: Floats, length: float) -> bool:
    """Whether the `gaps` between times fit a fiscal calendar, such as 4-4-5 week months.

    Such periods are whole numbers of weeks, and average `length`. Both are in seconds.
    """
    if length not in _FISCAL_STEPS or np.mean(gaps % WEEK == 0) < 0.5:
        return False
    counts = _whole_steps(gaps, length)
    return bool(
        np.median(counts) == 1
        and np.abs(gaps / length - counts).max() < _FISCAL_JITTER
        and abs(gaps.sum() / counts.sum() / length - 1) < _FISCAL_DRIFT
    )


def _cross_summer_time(gaps: Floats, length: float) -> bool:
    """Whether the `gaps` are regular, except for rare one-hour shifts from daylight saving time.

    `length` is the regular step, which must be 2 to 23 whole hours. Both are in seconds.
    """
    if not (_divides(HOUR, length) and HOUR < length < DAY):
        return False
    errors = np.abs(gaps - length * _whole_steps(gaps, length))
    is_whole, is_an_hour_off = (np.abs(errors - off) < _JITTER * HOUR for off in (0, HOUR))
    are_rare = (np.diff(gaps.cumsum()[is_an_hour_off]) >= WEEK).all()
    return bool((is_whole | is_an_hour_off).all() and is_an_hour_off.any() and are_rare)


def _opening_clock(length: float, ticks: Ints, ticks_a_day: int) -> tuple[Clock, Ints] | None:
    """A `Clock` that counts only opening hours, and each row's step number on it.

    Weekdays and times of day that never have a row are skipped. The result is None if there is no
    evidence of any. `ticks` and `ticks_a_day` are as in `open_steps`.
    """
    if (found := open_steps(ticks, ticks_a_day)) is None:
        return None
    weekdays, day_steps, steps = found
    return Clock(length, True, weekdays, day_steps), steps


def _timetable(times: Floats, length: float) -> tuple[Clock, Ints] | None:
    """A `Clock` and each row's step number for times on a fixed daily timetable, or else None.

    Each time in the timetable is one step, even if the spacing is uneven, as in 09:30, 10:30, ...,
    15:30, 16:00. At least half of the gaps within a day must equal `length` seconds.
    """
    seconds = times.round().astype(np.int64)
    times_of_day, counts = np.unique(seconds % DAY, return_counts=True)
    gaps, are_recurring = np.diff(times_of_day), counts.min() > RARE_TIME * counts.max()
    is_usual_gap = len(gaps) > 0 and np.mean(gaps == length) >= 0.5
    if not (is_usual_gap and are_recurring and np.array_equal(seconds, times)):
        return None
    return _opening_clock(length, seconds, DAY)


def _divides(part: float, whole: float) -> bool:
    return whole > part / 2 and abs(whole / part - round(whole / part)) < 1e-6


def _labelled_periods(labels: pd.Series) -> "pd.Series | None":
    starts = read_periods(labels.tolist()).starts
    return None if np.isnat(starts).any() else pd.Series(starts)


def _packed_periods(numbers: pd.Series) -> "pd.Series | None":
    """Parses numbers as dates, or returns None.

    The forms are 20240131, 202401 (a month or, if the last two digits exceed 12, a week), 2024, and
    2024.25 for April.
    """
    if numbers.between(1800, 2200).all() and ((12 * numbers + 0.1) % 1 < 0.2).all():
        return pd.Series((12 * (numbers - 1970)).round().to_numpy(int).astype("datetime64[M]"))
    if not numbers.between(190_001, 210_053).all() or (numbers % 1).any():
        return dates_from_yyyymmdd(numbers)
    written = numbers.astype(int).astype("str")
    if (numbers % 100).max() > 12:
        return _labelled_periods(written.str[:4] + "-W" + written.str[4:])
    return _all_dates(written, "%Y%m")


def _all_dates(written: pd.Series, layout: str) -> "pd.Series | None":
    dates = pd.to_datetime(written, format=layout, errors="coerce")
    return dates if dates.notna().all() else None
