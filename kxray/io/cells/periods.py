"""Reads labels of weeks, months, quarters and half-years, such as Q1 2020, as their first days."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kxray.core import Ints
from kxray.io.cells.days import Timestamps, year_of_two_digits
from kxray.io.table_format import WeekCalendar

_YEAR, _SHORT_YEAR, _GAP = r"(?P<year>(?:1[89]|2[01])\d\d)", r"['’]?(?P<year>\d\d)", r"[-/_.,: ]*"


class _Unit(NamedTuple):
    words: str  # a pattern of its names, in the languages of the larger statistical offices
    numbers: str  # a pattern of its numbers within a year
    months: int  # its length, or 0 for a week


_UNITS = {
    "quarter": _Unit("q|qtr|quarter|quartal|t|trim|trimestre|k|kw|kwartaal|kvartal", "0?[1-4]", 3),
    "half-year": _Unit("h|s|half|halbjahr|semester|semestre", "[12]", 6),
    "month": _Unit("m|mm", "0?[1-9]|1[0-2]", 1),
    "week": _Unit("w|wk|week|cw|kw|woche|s|semaine|semana", r"[0-4]?\d|5[0-4]", 0),
}
_TWO_DIGITS = re.compile(r"\d\d")  # every period has these, so this is a fast first test
_ORDINAL = r"(?:st|nd|rd|th|er|e|ème|[.º°])? ?"


class _Weeks(NamedTuple):
    """A way to number weeks. Weekdays run from 0 for Monday to 6 for Sunday."""

    counted: int  # week n of a year contains the nth occurrence of this weekday in that year
    first: int  # the weekday on which a week starts
    described: str  # its name in a report


WEEK_CALENDARS: dict[WeekCalendar, _Weeks] = {
    "iso_weeks": _Weeks(3, 0, "ISO 8601"),
    "cdc_weeks": _Weeks(2, 6, "the CDC"),
    "monday_weeks": _Weeks(0, 0, "%W"),
    "sunday_weeks": _Weeks(6, 6, "%U"),
    "excel_weeks": _Weeks(5, 6, "Excel's WEEKNUM"),
}


@dataclass(frozen=True)
class Periods:
    """Labels such as Q1 2020, parsed into the first day of each period and the periods' unit."""

    starts: Timestamps  # NaT for a label that is not a period
    units: frozenset[str]  # such as "quarter"
    calendar: WeekCalendar | None  # if there are weeks, and one calendar has them all


def _forms(year: str, units: dict[str, str]) -> list[tuple[str, re.Pattern[str]]]:
    """The patterns of periods such as 2020-Q1, Q1 2020, 1Q2020 and 2020 1st quarter, by unit.

    `year` is the pattern of a year, and `units` has the pattern of the words for each unit.
    """
    forms = []
    for unit, words in units.items():
        word, number = rf"(?:{words})\.?", rf"(?P<number>{_UNITS[unit].numbers})"
        patterns = [f"{year}{_GAP}{word} ?{number}"]
        if unit != "month":  # M3 2020 is more often a model of car than a month
            patterns += [
                f"{word} ?{number}(?:[-/_.,: ]+|(?=['’])){year}",
                f"{year}[-/_.,: ]+{number}{_ORDINAL}{word}",
            ]
        # 23W01 has its year first, so a week's number comes first only before a full year.
        if unit != "month" and (unit != "week" or year == _YEAR):
            patterns += [f"{number}{_ORDINAL}{word}{_GAP}{year}"]
        forms += [(unit, re.compile(pattern, re.IGNORECASE)) for pattern in patterns]
    return forms


_WORDS = {name: unit.words for name, unit in _UNITS.items()}
_FORMS = [
    *_forms(_YEAR, _WORDS),
    ("month", re.compile(rf"(?P<number>0[1-9]|1[0-2])\.{_YEAR}")),
    ("quarter", re.compile(rf"(?P<number>[1-4])Q{_SHORT_YEAR}")),
    ("quarter", re.compile(rf"{_SHORT_YEAR}Q(?P<number>[1-4])")),
    ("quarter", re.compile(r"Q(?P<number>[1-4]) ?['’](?P<year>\d\d)")),
]
# These need a column that is named as a time. A half-year needs a capital: 1h30 is a duration.
_FORMS_WITH_SHORT_YEARS = [
    *_FORMS,
    *_forms(_SHORT_YEAR, {n: _WORDS[n] for n in ("quarter", "week")} | {"half-year": "(?-i:[HS])"}),
    ("quarter", re.compile(rf"Q(?P<number>[1-4]){_YEAR}")),
]


def is_period(label: str, *, short_years: bool = False) -> bool:
    return _TWO_DIGITS.search(label) is not None and bool(_readings(label, short_years))


def read_periods(
    labels: Sequence[str], usual: Collection[str] = (), *, short_years: bool = True
) -> Periods:
    """The first day of each label's period, with the periods' unit and the numbering of weeks.

    `usual` has the column's conventions in an earlier table, whose numbering of weeks is kept. Set
    `short_years` to False to reject two-digit years, since a label such as Q1-20 may be the number
    of a survey question and not a quarter.
    """
    readings = [_readings(label, short_years) for label in labels]
    # KW 03 2024 is a Dutch quarter or a German week, and the other labels show which.
    shared = [unit for unit in _UNITS if all(unit in found for found in readings if found)]
    if WEEK_CALENDARS.keys() & usual:
        shared.reverse()
    starts = np.full(len(labels), "NaT", "M8[us]")
    if not (shared and any(readings)):
        return Periods(starts, frozenset(unit for found in readings for unit in found), None)
    unit, calendar = shared[0], None
    is_found = np.array([bool(found) for found in readings])
    years, numbers = np.array([found[unit] for found in readings if found]).T
    if unit != "week":
        months = 12 * (years - 1970) + _UNITS[unit].months * (numbers - 1)
        starts[is_found] = months.astype("M8[M]")
    elif calendar := next((c for c in WEEK_CALENDARS if c in usual), week_calendar(years, numbers)):
        starts[is_found] = week_starts(years, numbers, calendar)
    return Periods(starts, frozenset({unit}), calendar)


def week_calendar(years: Ints, weeks: Ints) -> WeekCalendar | None:
    """The week-numbering system, such as ISO's, that best fits these pairs of year and week.

    It must have all the weeks, and leave the fewest gaps between them. ISO's wins a tie. None if no
    system has them all, as when every year has a week 53.
    """
    years, weeks = np.unique([years, weeks], axis=1)
    gaps: dict[WeekCalendar, int] = {}
    for calendar in WEEK_CALENDARS:
        starts = week_starts(years, weeks, calendar)
        if not np.isnat(starts).any() and (steps := np.diff(starts).astype(int)).all():
            gaps[calendar] = int((steps > 7).sum())
    return min(gaps, key=gaps.__getitem__, default=None)


def week_starts(years: Ints, weeks: Ints, calendar: WeekCalendar) -> Timestamps:
    """The first day of each week, or NaT if the calendar has no such week in that year."""
    counted, first, _ = WEEK_CALENDARS[calendar]
    new_year, next_year = ((years - 1970 + n).astype("M8[Y]").astype("M8[D]") for n in (0, 1))
    # Day 0 of NumPy's calendar was a Thursday.
    counted_day = new_year + (counted - 3 - new_year.astype(int)) % 7 + 7 * (weeks - 1)
    starts = counted_day - (counted - first) % 7
    if calendar in ("iso_weeks", "cdc_weeks"):
        exists = (counted_day >= new_year) & (counted_day < next_year)
    else:  # a week that spans New Year has a number in both years
        exists = (starts + 6 >= new_year) & (starts < next_year)
    return np.where(exists, starts, np.datetime64("NaT", "D"))


def _readings(label: str, short_years: bool) -> dict[str, tuple[int, int]]:
    """A map from each unit that the label may name, such as "quarter", to its (year, number)."""
    found = {}
    for unit, form in _FORMS_WITH_SHORT_YEARS if short_years else _FORMS:
        if match := form.fullmatch(label):
            year = int(match["year"])
            found[unit] = year if year > 99 else year_of_two_digits(year), int(match["number"])
    return found
