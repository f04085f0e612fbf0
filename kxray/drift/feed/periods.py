"""Which delivery each row belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints
from kxray.core.vocabulary import Every
from kxray.data.dataset import RawTable
from kxray.data.role_columns import dates_from_yyyymmdd, sorts_by_time
from kxray.drift.profiles import as_numbers
from kxray.drift.record import Feed, Unit
from kxray.io.cells.labels import number_to_label, to_labels

_FREQUENCIES = {"hour": "h", "day": "D", "week": "W", "month": "M"}
_SPELLINGS = {"hour": "%Y-%m-%d %H:00", "month": "%Y-%m"}
_CALENDAR = ("year", "quarter", "month", "day", "day_of_year", "day_of_week")


@dataclass(frozen=True)
class Periods:
    """In order of time. `codes` has each row's period, or -1 for a blank."""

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

    def rows(self) -> Iterator[Ints]:
        """Of each period."""
        order = np.argsort(self.codes, kind="stable")
        yield from np.split(order[np.count_nonzero(self.codes < 0) :], self.sizes.cumsum()[:-1])


def first_periods(table: RawTable, name: str, every: Every | None) -> Periods:
    if (moments := _moments(table, name)) is not None:
        return dated_periods(moments, every or "day")
    if every:
        raise InputError(
            f"--every needs dates, and '{name}' holds none. Leave it out, and each of its values "
            "is one delivery."
        )
    column = table.frame[name]
    return _numbered(column) if column.dtype.kind == "f" else _labelled(column, None)


def later_periods(table: RawTable, feed: Feed) -> Periods | None:
    """None if the column no longer holds what it held."""
    column = table.frame[feed.column]
    if feed.unit == "label":
        return _labelled(column, feed)
    if feed.unit == "number":
        return _numbered(column) if column.dtype.kind == "f" else None
    moments = _moments(table, feed.column)
    return None if moments is None else dated_periods(moments, feed.unit)


def dated_periods(moments: pd.Series, unit: Every) -> Periods:
    codes, spans = pd.factorize(moments.dt.to_period(_FREQUENCIES[unit]), sort=True)
    # Not start_time, which in pandas 2 ends with the year 2262.
    seconds = pd.PeriodIndex(spans).asfreq("s", "START").astype(np.int64)
    starts = pd.Series(seconds.to_numpy().astype("datetime64[s]"))
    names = tuple(starts.dt.strftime(_SPELLINGS.get(unit, "%Y-%m-%d")))
    return Periods(unit, names, as_numbers(starts), codes)


def calendar_columns(table: RawTable, name: str) -> set[str]:
    """Numbers that only restate the period's date, such as its month."""
    if (moments := _moments(table, name)) is None:
        return set()
    some = moments.dropna().iloc[:: max(len(moments) // 5000, 1)]
    parts = [getattr(some.dt, part) for part in _CALENDAR] + [
        some.dt.isocalendar().week.astype(int)
    ]
    numbers = table.frame.select_dtypes(float).loc[some.index]
    return {str(column) for column, own in numbers.items() if any(_restates(own, p) for p in parts)}


def _restates(values: pd.Series, part: pd.Series) -> bool:
    """Counting from anywhere, and perhaps by a clock that is some hours off."""
    shifted, fixed = (x.value_counts(normalize=True).max() for x in (values - part, part))
    return bool(1 - shifted < (1 - fixed) / 3)


def _moments(table: RawTable, name: str) -> "pd.Series | None":
    column = table.frame[name]
    for doubt in (w for w in table.warnings if w.code == "ambiguous" and name in w.columns):
        raise InputError(doubt.message)
    if column.dtype.kind == "f":
        return dates_from_yyyymmdd(column)
    return column if column.dtype.kind == "M" else None


def _numbered(column: pd.Series) -> Periods:
    codes, values = pd.factorize(column.where(column.abs() < 1e18), sort=True)
    return Periods("number", tuple(map(number_to_label, values)), np.asarray(values, float), codes)


def _labelled(column: pd.Series, feed: Feed | None) -> Periods:
    """Labels that are not in the feed follow it: sorted if that is by time, else as they come."""
    labels = to_labels(column).astype(object)
    found = pd.Index(labels.dropna().unique())
    times = {each.period: each.time for each in feed.deliveries} if feed else {}
    for label in found.sort_values() if len(found) and sorts_by_time(found) else found:
        times.setdefault(label, max(times.values(), default=0.0) + 1)
    names = sorted(found, key=times.__getitem__)
    codes = pd.Index(names).get_indexer(pd.Index(labels))
    return Periods("label", tuple(names), np.array([times[name] for name in names]), codes)
