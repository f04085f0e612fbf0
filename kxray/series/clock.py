"""The step by which a column of times moves, and the seasons that its calendar suggests."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints
from kxray.data.role_columns import dates_from_yyyymmdd, time_values
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.periods import read_periods

MINUTE, HOUR, DAY = 60, 3600, 86_400
WEEK, YEAR = 7 * DAY, 365.2425 * DAY
_UNITS = {
    "year": YEAR, "quarter": YEAR / 4, "month": YEAR / 12, "half month": YEAR / 24, "week": WEEK,
    "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1,
}  # fmt: skip
_USUAL_STEPS = np.array(
    [
        *(unit * count for unit in (1, MINUTE) for count in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(HOUR * count for count in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
        *(YEAR / count for count in (24, 12, 6, 4, 3, 2, 1, 0.5, 0.2, 0.1)),
    ]
)
# Judgements. A sensor's jitter, or months of unequal length, stay within a fifth of a step.
_JITTER, _LEAST_REGULAR_SHARE = 0.2, 0.9
_WEEKS_TO_TELL = 3  # the weeks of data needed to conclude that some weekdays never occur


@dataclass(frozen=True)
class Clock:
    length: float  # of a step: in seconds for dates, else in the column's own unit
    is_dated: bool
    weekdays: int = 7  # how many days of the week are steps

    @property
    def step(self) -> str:
        """As in "day" or "30 minutes", or the plain number."""
        return self.span(1).removeprefix("1 ") if self.is_dated else f"{self.length:g}"

    def span(self, steps: int) -> str:
        """As in "14 days"."""
        count, unit = float(steps), "step"
        if self.weekdays < 7:
            unit = "business day"
        elif self.is_dated:
            units = (name for name, size in _UNITS.items() if _divides(size, self.length))
            unit = next(units, "second")
            count = steps * self.length / _UNITS[unit]
            if unit == "minute" and _divides(60, count):
                count, unit = count / 60, "hour"
        return f"{count:,g} {unit}{'s' * (round(count, 6) != 1)}"

    @property
    def seasons(self) -> dict[int, str]:
        """The names of the calendar's seasons, keyed by their length in steps, shortest first."""
        if not self.is_dated:
            return {}
        if self.weekdays < 7:
            return {self.weekdays: "week", 52 * self.weekdays: "year"}
        periods = {"hour": HOUR} if self.length <= MINUTE else {}
        periods |= {"day": DAY, "week": WEEK, "year": 365 * DAY}
        return {
            round(period / self.length): name
            for name, period in periods.items()
            if period > 1.5 * self.length and (name == "year" or _divides(self.length, period))
        }

    def season_name(self, season: int) -> str:
        """As in "week" or "10 days". A year may be counted in whole weeks."""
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
    """The clock, and each row's step, counted from the first."""
    order = np.lexsort((times, series))
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not len(gaps := gaps[gaps > 0]):
        gaps = np.diff(np.unique(times))
    if not len(gaps):
        raise InputError(f"--time '{name}' has one value. Name the column that dates each row.")
    starts = times[order[np.searchsorted(series[order], series)]]
    for length in _possible_steps(gaps, is_dated):
        elapsed = (times - starts) / length
        is_regular = np.mean(np.abs(elapsed - elapsed.round()) < _JITTER) >= _LEAST_REGULAR_SHARE
        if is_regular and gaps.min() > length / 2 and np.ptp(times) / length < 2**52:
            # A series may be out of phase with the others, as weeks that end on other days are.
            steps = (elapsed.round() + ((starts - times.min()) / length).round()).astype(np.int64)
            if is_dated and length == DAY:
                return _business_days(steps)
            return Clock(length, is_dated), steps
    raise InputError(
        f"--horizon needs times that move by a regular step, and those of '{name}' do not. Sum or "
        "average the rows by hour, day or month first."
    )


def _possible_steps(gaps: Floats, is_dated: bool) -> Iterator[float]:
    for gap in np.quantile(gaps, (0.5, 0.1, 0), method="lower"):
        usual = _USUAL_STEPS[np.abs(np.log(_USUAL_STEPS / gap)).argmin()]
        if is_dated and abs(gap / usual - 1) < 0.15:
            yield float(usual)
        yield float(gap)
        yield float(gaps.sum() / (gaps / gap).round().sum())  # as for years to three decimals


def _business_days(days: Ints) -> tuple[Clock, Ints]:
    """The clock and steps without the weekdays that never occur in `days`."""
    occurs = np.bincount(days % 7, minlength=7) > 0
    if days.max() < 7 * _WEEKS_TO_TELL:
        return Clock(DAY, True), days
    weekdays = int(occurs.sum())
    return Clock(DAY, True, weekdays), days // 7 * weekdays + (occurs.cumsum() - 1)[days % 7]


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
