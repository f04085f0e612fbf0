"""Detects how precise a column's dates are, and placeholders for unknown dates (1900-01-01)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kxray.core import Floats
from kxray.related.database import Connection
from kxray.related.times import DAY

Period = Literal["day", "month", "quarter", "year"]
MONTHS_IN: dict[Period, int] = {"year": 12, "quarter": 3, "month": 1}
_HOUR = DAY // 24


@dataclass(frozen=True)
class ResolutionConstants:
    """Thresholds for inferring the resolution of dates, set by judgement. Shares are of events."""

    day_share: float = 0.5  # that must have the time at which a day starts
    month_share: float = 0.9  # that must fall on the first day of a month, or of a longer period
    fewest_months: int = 3  # distinct such days
    # The dates that programs write for an unknown one, if all others are this much later.
    placeholders: str = "0001-01-01 1753-01-01 1899-12-30 1899-12-31 1900-01-01 1970-01-01"
    placeholder_gap: int = 5 * 365 * DAY


RESOLUTIONS = ResolutionConstants()


@dataclass(frozen=True)
class Resolution:
    """The period that each date stands for. Its events may have happened at any time within it."""

    period: Period
    day_start: int = 0  # in microseconds after midnight in UTC, where the dates have a zone

    def start_of(self, times: Floats) -> Floats:
        """The start of the period that each time lies in."""
        if self.period == "day":
            return np.asarray((times - self.day_start) // DAY * DAY + self.day_start)
        months, length = month_numbers(np.nan_to_num(times)), MONTHS_IN[self.period]
        return np.where(np.isnan(times), np.nan, month_starts(months // length * length))

    def sql(self, time: str) -> str:
        """An SQL expression for the start of the period that `time` lies in."""
        if not self.day_start:
            return f"date_trunc('{self.period}', {time})"
        shift = f"INTERVAL {self.day_start // 1_000_000} SECOND"
        return f"date_trunc('day', {time} - {shift}) + {shift}"


def month_numbers(times: Floats) -> Floats:
    """Each time, given in microseconds since 1970, as whole calendar months since January 1970."""
    return times.astype(np.int64).astype("M8[us]").astype("M8[M]").astype(float)


def month_starts(months: Floats) -> Floats:
    return months.astype(np.int64).astype("M8[M]").astype("M8[us]").astype(float)


def find_resolution(connection: Connection, table: str, has_zone: bool) -> Resolution | None:
    """The resolution of a table's dates, or None if they give times of day."""
    # Local midnights are at one time of day in UTC, or an hour later in winter.
    of_day = f"(moment % {DAY} + {DAY}) % {DAY}"
    commonest = connection.table(
        f"""SELECT {of_day if has_zone else f"sign({of_day})"} AS start,
                count(*) / sum(count(*)) OVER () AS share
            FROM {table} WHERE moment IS NOT NULL
            GROUP BY start ORDER BY share DESC, start LIMIT 2"""
    ).to_pydict()
    shares = dict(zip(commonest["start"], commonest["share"], strict=True))
    start = 0.0
    if has_zone and shares:
        start = next(iter(shares))
        start = earlier if (earlier := (start - _HOUR) % DAY) in shares else start
    share = shares.get(start, 0) + has_zone * shares.get((start + _HOUR) % DAY, 0)
    if share < RESOLUTIONS.day_share:
        return None
    return Resolution("day", int(start)) if start else Resolution(_period(connection, table))


def _period(connection: Connection, table: str) -> Period:
    """The resolution of the table's dates: "year", "quarter", "month" or, failing those, "day".

    It is the longest period such that at least 90% of the events are dated on the first day of one,
    with at least three distinct such days.
    """
    by_day = connection.table(
        f"SELECT floor(moment / {DAY}), count(*) FROM {table} WHERE moment IS NOT NULL GROUP BY ALL"
    )
    days, counts = DAY * np.asarray(by_day[0]), np.asarray(by_day[1])
    for period in MONTHS_IN:
        is_first = Resolution(period).start_of(days) == days
        is_usual = counts[is_first].sum() >= RESOLUTIONS.month_share * counts.sum()
        if is_usual and is_first.sum() >= RESOLUTIONS.fewest_months:
            return period
    return "day"


def blank_placeholders(connection: Connection, table: str) -> tuple[float, ...]:
    """Set placeholder dates, such as 1900-01-01, to NULL in the table, and return those found.

    They stand for unknown dates, and would otherwise precede every cutoff. A date is taken for one
    only if all ordinary dates are over five years later. Results are in microseconds since 1970.
    """
    known = np.array(RESOLUTIONS.placeholders.split(), "M8[us]").astype(float).tolist()
    found, earliest = connection.row(
        f"""SELECT list(DISTINCT moment) FILTER (list_contains($1, moment)),
                min(moment) FILTER (NOT list_contains($1, moment)) FROM {table}""",
        known,
    )
    latest = np.inf if earliest is None else earliest - RESOLUTIONS.placeholder_gap
    if placeholders := sorted(time for time in found or () if time < latest):
        connection.run(
            f"UPDATE {table} SET moment = NULL WHERE list_contains($1, moment)", placeholders
        )
    return tuple(placeholders)
