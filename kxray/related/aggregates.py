"""The columns that are derived from events: each one's name, its SQL and its values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kxray.core import Floats
from kxray.io.cells.labels import number_to_label
from kxray.related.events import EventTable, SourceColumn
from kxray.related.times import DAY
from kxray.related.totals import Label, Totals
from kxray.related.windows import ALL, LAST, Window

_LONGEST_LABEL = 40  # characters, in a column's name

StatisticName = Literal[
    "count", "times", "since_last", "since_first", "mean_gap", "sum", "mean", "min", "max", "share",
    "blank_share", "distinct", "value",
]  # fmt: skip


@dataclass(frozen=True)
class Aggregate:
    """The definition of a derived column: a statistic of a row's earlier events in a window.

    The statistic is of the events' `column`, if one is given. With a `label`, it is the count or
    share of the events that have that label. With `versus`, it compares `window` with that second
    window: by their ratio for counts, and by their difference for other statistics.
    """

    events: EventTable
    statistic: StatisticName
    window: Window = ALL
    column: SourceColumn | None = None
    label: Label | None = None
    versus: Window | None = None

    @property
    def tables(self) -> frozenset[str]:
        """The names of the related tables that this column is computed from."""
        return self.events.tables_behind(self.column)

    @property
    def windows(self) -> list[Window]:
        return [self.window, self.versus] if self.versus else [self.window]

    @property
    def needs_only_one_event(self) -> bool:
        """Whether the window is all earlier events or the latest ones, with no limit on their age.

        Such a window is empty only for a row that has no earlier event at all.
        """
        return self.window in (ALL, LAST)

    @property
    def name(self) -> str:
        """A name such as orders.amount.sum_90d or orders.status=returned.share_all."""
        subject = self.column.full_name if self.column else self.events.name
        if self.label is not None:
            label = self.label if isinstance(self.label, str) else number_to_label(self.label)
            # Options take lists of names with commas between them.
            subject += "=" + " ".join(label.replace(",", " ").split())[:_LONGEST_LABEL].rstrip()
        return subject if self.statistic == "value" else f"{subject}.{self._statistic_name}"

    @property
    def _statistic_name(self) -> str:
        time, window = self.events.time, self.window
        if time is None:
            return self.statistic
        if STATISTICS[self.statistic].is_elapsed_time:
            in_days = "mean_gap_days" if self.statistic == "mean_gap" else f"days_{self.statistic}"
            return in_days if time.format.is_date else self.statistic
        if self.versus:
            relation = "over" if self.statistic == "count" else "minus"
            return f"{self.statistic}_{window.name}_{relation}_{self.versus.name}"
        if self.statistic == "times":
            return f"active_{time.resolution.period if time.resolution else 'time'}s_{window.name}"
        return (
            "last"
            if (self.statistic, window) == ("mean", LAST)
            else f"{self.statistic}_{window.name}"
        )

    def values(self, totals: Totals) -> Floats:
        """Its value for each distinct key and cutoff; NaN where it is undefined."""
        statistic, time = STATISTICS[self.statistic], self.events.time
        values = statistic.values(totals, self)
        if statistic.is_elapsed_time and time and time.format.is_date:
            return values / DAY
        if self.versus is None:
            return values
        longer = statistic.values(totals, replace(self, window=self.versus))
        return _ratio(values, longer) if self.statistic == "count" else values - longer


@dataclass(frozen=True)
class EventStatistic:
    """One statistic, defined twice: in NumPy (`values`), and in SQL for --save-sql (`sql`).

    In `sql`, {x} stands for the column, {is_label} for the test of its label, and {filter} for the
    clause that restricts an aggregate to the window.
    """

    values: Callable[[Totals, Aggregate], Floats]
    sql: str
    is_zero_without_events: bool = False
    is_elapsed_time: bool = False


def _ratio(numerators: Floats, denominators: Floats) -> Floats:
    return numerators / np.where(denominators > 0, denominators, np.nan)


def _column(aggregate: Aggregate) -> SourceColumn:
    assert aggregate.column
    return aggregate.column


def _count(totals: Totals, of: Aggregate) -> Floats:
    if of.label is None:
        return totals.count(of.window)
    return totals.count_of_label(_column(of), of.label, of.window)


def _mean(totals: Totals, of: Aggregate) -> Floats:
    return _ratio(totals.sum(_column(of), of.window), totals.count_filled(_column(of), of.window))


def _blank_share(totals: Totals, of: Aggregate) -> Floats:
    return 1 - _ratio(totals.count_filled(_column(of), of.window), totals.count(of.window))


def _mean_gap(totals: Totals, _: Aggregate) -> Floats:
    times = totals.history.times
    return _ratio(times[LAST.name] - times["first"], times["count"] - 1)


STATISTICS: Mapping[StatisticName, EventStatistic] = {
    "count": EventStatistic(_count, "count(*){filter}", True),
    "times": EventStatistic(
        lambda totals, of: totals.count_of_times(of.window),
        "count(DISTINCT event_time){filter}",
        True,
    ),
    "since_last": EventStatistic(
        lambda totals, _: totals.history.cutoffs - totals.history.times[LAST.name],
        "min(age)",
        is_elapsed_time=True,
    ),
    "since_first": EventStatistic(
        lambda totals, _: totals.history.cutoffs - totals.history.times["first"],
        "max(age)",
        is_elapsed_time=True,
    ),
    "mean_gap": EventStatistic(
        _mean_gap,
        "(max(age) - min(age)) / nullif(count(DISTINCT event_time) - 1, 0)",
        is_elapsed_time=True,
    ),
    "sum": EventStatistic(
        lambda totals, of: totals.sum(_column(of), of.window), "sum({x}){filter}", True
    ),
    "mean": EventStatistic(_mean, "avg({x}){filter}"),
    "min": EventStatistic(
        lambda totals, of: totals.extreme(_column(of), of.window, False), "min({x}){filter}"
    ),
    "max": EventStatistic(
        lambda totals, of: totals.extreme(_column(of), of.window, True), "max({x}){filter}"
    ),
    "share": EventStatistic(
        lambda totals, of: _ratio(_count(totals, of), totals.count(of.window)),
        "avg(CASE WHEN {is_label} THEN 1 ELSE 0 END){filter}",
    ),
    "blank_share": EventStatistic(
        _blank_share, "avg(CASE WHEN {x} IS NULL THEN 1 ELSE 0 END){filter}"
    ),
    "distinct": EventStatistic(
        lambda totals, of: totals.count_distinct(_column(of), of.window),
        "count(DISTINCT {x}){filter}",
        True,
    ),
}
