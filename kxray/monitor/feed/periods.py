"""Assigns each row to a period, such as its day. The rows of one period form a delivery."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints
from kxray.core.vocabulary import Every
from kxray.data.dataset import RawTable
from kxray.data.role_columns import dates_from_yyyymmdd, sorts_by_time
from kxray.io.cells.labels import number_to_label, to_labels
from kxray.monitor.profiles import as_numbers
from kxray.monitor.record import Feed, Unit

_FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M"}
_SPELLINGS = {"hour": "%Y-%m-%d %H:00", "month": "%Y-%m"}
_LEAST_DATE_SHARE = 0.9  # of the numbers in a column of dates like 20240131; a judgement
_CALENDAR = ("year", "quarter", "month", "day", "day_of_year", "day_of_week")


@dataclass(frozen=True)
class Periods:
    """A table's periods in time order. `codes` has each row's period, or -1 if it has none."""

    unit: Unit
    names: tuple[str, ...]
    times: Floats
    codes: Ints

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    @property
    def is_dated(self) -> bool:
        return self.unit in _FREQUENCIES

    def without(self, dropped: Bools) -> "Periods":
        """A copy without the periods in the mask `dropped`. Their rows get the code -1."""
        codes = np.r_[np.where(dropped, -1, (~dropped).cumsum() - 1), -1][self.codes]
        return Periods(self.unit, (*compress(self.names, ~dropped),), self.times[~dropped], codes)

    def rows(self) -> Iterator[Ints]:
        """The row positions of each period."""
        order = np.argsort(self.codes, kind="stable")
        yield from np.split(order[np.count_nonzero(self.codes < 0) :], self.sizes.cumsum()[:-1])


def first_periods(table: RawTable, name: str, every: Every | None) -> Periods:
    """The periods of a new baseline's table, from its column `name` of dates, numbers or labels."""
    if (timestamps := _timestamps(table, name)) is not None:
        return dated_periods(timestamps, every or "day")
    if every:
        raise InputError(
            f"--every needs dates, and '{name}' holds none. Leave it out, and each of its values "
            "is one delivery."
        )
    column = table.frame[name]
    return _numbered(column) if column.dtype.kind == "f" else _labelled(column, None)


def later_periods(table: RawTable, feed: Feed) -> Periods | None:
    """The periods of a later table, or None if the feed's column has changed type."""
    column = table.frame[feed.column]
    if feed.unit == "label":
        return _labelled(column, feed)
    if feed.unit == "number":
        return _numbered(column) if column.dtype.kind == "f" else None
    timestamps = _timestamps(table, feed.column)
    return None if timestamps is None else dated_periods(timestamps, feed.unit)


def dated_periods(timestamps: pd.Series, unit: Every) -> Periods:
    codes, spans = pd.factorize(timestamps.dt.to_period(_FREQUENCIES[unit]), sort=True)
    # Not start_time, which in pandas 2 ends with the year 2262.
    seconds = pd.PeriodIndex(spans).asfreq("s", "START").astype(np.int64)
    starts = pd.Series(seconds.to_numpy().astype("datetime64[s]"))
    names = tuple(starts.dt.strftime(_SPELLINGS.get(unit, "%Y-%m-%d")))
    return Periods(unit, names, as_numbers(starts), codes)


def calendar_columns(table: RawTable, name: str) -> set[str]:
    """The numeric columns that only restate a part of the period's date, such as its month."""
    if (timestamps := _timestamps(table, name)) is None:
        return set()
    sample = timestamps.dropna().iloc[:: max(len(timestamps) // 5000, 1)]
    parts = [getattr(sample.dt, part) for part in _CALENDAR]
    parts.append(sample.dt.isocalendar().week.astype(int))
    numbers = table.frame.select_dtypes(float).loc[sample.index]
    return {
        str(column)
        for column, values in numbers.items()
        if any(_restates(values, p) for p in parts)
    }


def _restates(values: pd.Series, part: pd.Series) -> bool:
    """Whether the values equal this part of the date plus a constant, in most rows."""
    shifted, fixed = (x.value_counts(normalize=True).max() for x in (values - part, part))
    return bool(1 - shifted < (1 - fixed) / 3)


def _timestamps(table: RawTable, name: str) -> "pd.Series | None":
    """The column as timestamps, reading numbers such as 20240131 too; None if it has no dates."""
    column = table.frame[name]
    if reason := table.unusable_reasons.get(name):
        raise InputError(reason)
    if column.dtype.kind == "f":
        # A few placeholders, such as 0 or 99991231, count as blanks.
        is_date = column.between(19_000_101, 21_001_231)
        is_date &= (column // 100 % 100).between(1, 12) & (column % 100).between(1, 31)
        are_dates = is_date.sum() >= _LEAST_DATE_SHARE * column.count()
        return dates_from_yyyymmdd(column.where(is_date)) if are_dates else None
    return column if column.dtype.kind == "M" else None


def _numbered(column: pd.Series) -> Periods:
    codes, values = pd.factorize(column.where(column.abs() < 1e18), sort=True)
    return Periods("number", tuple(map(number_to_label, values)), np.asarray(values, float), codes)


def _labelled(column: pd.Series, feed: Feed | None) -> Periods:
    """The periods of a column of labels.

    New labels are placed after the feed's known ones: in sorted order if that is chronological, and
    otherwise in order of appearance.
    """
    labels = to_labels(column).astype(object)
    distinct = pd.Index(labels.dropna().unique())
    times = {delivery.period: delivery.time for delivery in feed.deliveries} if feed else {}
    for label in distinct.sort_values() if len(distinct) and sorts_by_time(distinct) else distinct:
        times.setdefault(label, max(times.values(), default=0.0) + 1)
    names = sorted(distinct, key=times.__getitem__)
    codes = pd.Index(names).get_indexer(pd.Index(labels))
    return Periods("label", tuple(names), np.array([times[name] for name in names]), codes)
