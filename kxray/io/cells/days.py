"""Parses dates. Ambiguous parts, such as the century, are inferred from the whole column."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kxray.core.vocabulary import DateOrder
from kxray.io.table_format import Convention

Timestamps = NDArray[np.datetime64]

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_MONTH = rf"(?:{'|'.join([*_MONTHS, 'sept', *_MONTH_NUMBERS])})\.?"
_DAY, _YEAR, _RECENT_YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|'?\d\d)", r"(?:19|20)\d\d"
# A regular expression for every form of date that is recognized.
DATE = "|".join((
    r"\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?",
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d",
    rf"{_DAY}(?: of)?[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ] ?{_DAY}[-/, ]+{_YEAR}",
    rf"{_MONTH}[-/, ]*{_YEAR}",
    rf"\d{{4}}[-/, ]*{_MONTH}(?:[-/ ]?\d\d?)?",
    r"\d{4} ?[年년] ?\d\d? ?[月월](?: ?\d\d? ?[日일])?",
    rf"{_RECENT_YEAR}[-/]\d\d|\d\d?[-/]{_RECENT_YEAR}",
    rf"{_RECENT_YEAR}(?:-W\d\d-|W\d\d)[1-7]",
))  # fmt: skip

_FIELD = re.compile(rf"\d+|{'|'.join(_MONTH_NUMBERS)}")
DAYS_IN_SHORTEST_MONTH = 28


@dataclass(frozen=True)
class CenturyRule:
    """Thresholds for reading a two-digit year as a future year, and not as one a century earlier.

    Both are set by judgement.
    """

    max_years_ahead: int = 30  # loans and leases end within this many years
    min_gap_years: int = 15  # between the last future year and the first of the previous century


CENTURY_RULE = CenturyRule()


class _DateFields(NamedTuple):
    year: str  # as written, with two digits or four
    month: int
    day: int | None


@dataclass(frozen=True)
class Days:
    """Parsed dates: `readings` has an array for each date order, with NaT for invalid dates."""

    readings: dict[DateOrder, Timestamps]
    are_months: NDArray[np.bool_]  # which strings give only a year and a month
    short_years: tuple[int, ...]  # the full years that two-digit years were read as, sorted
    conventions: tuple[Convention, ...]  # "ymd" and "months", if they were used
    may_lack_years: bool  # whether the 12 of Mar-12 may be a day, and not a year


def read_days(
    dates: Sequence[str],
    usual: Collection[Convention],
    are_past: bool,
    century_pivot: int | None = None,
) -> Days:
    """The dates of strings that match `DATE`, parsed with the day first and with the month first.

    `usual` has the conventions of this column in an earlier table. `are_past` says that no
    two-digit year is in the future. `century_pivot` is the latest year that a two-digit year could
    stand for in the earlier table. If it is given, neither the century nor whether the year comes
    first is inferred from these dates.
    """
    parts = [_FIELD.findall(_without_week(text).casefold()) for text in dates]
    is_year_first = "ymd" in usual or (century_pivot is None and _is_year_first(parts))
    # Nobody who writes dates with dots puts the month first.
    fields = {
        order: [
            _date_fields(date_parts, "ymd" if is_year_first else "dmy" if "." in text else order)
            for date_parts, text in zip(parts, dates, strict=True)
        ]
        for order in ORDERS
    }
    short_years = {int(parsed.year) for parsed in fields["dmy"] if len(parsed.year) == 2}
    pivot = (None if are_past else century_pivot) or _century_pivot(short_years, are_past)
    months = [parsed for parsed in fields["dmy"] if parsed.day is None]
    short_months = [parsed for parsed in months if len(parsed.year) == 2]
    readings = {
        order: np.array([_iso_date(parsed, pivot) for parsed in fields[order]], "datetime64[us]")
        for order in ORDERS
    }
    if are_past and short_years:
        is_short = [len(parsed.year) == 2 for parsed in fields["dmy"]]
        readings = {o: np.where(is_short, in_the_past(days), days) for o, days in readings.items()}
    if century_pivot is None and _are_seasons(months, parts):
        readings = dict.fromkeys(ORDERS, np.full(len(dates), "NaT", "datetime64[us]"))
    used: dict[Convention, object] = {"ymd": is_year_first, "months": short_months}
    return Days(
        readings,
        are_months=np.array([parsed.day is None for parsed in fields["dmy"]], bool),
        short_years=tuple(sorted(_full_year(year, pivot) for year in short_years)),
        conventions=tuple(name for name, applies in used.items() if applies),
        may_lack_years="months" not in usual and _may_be_days(short_months),
    )


def _without_week(text: str) -> str:
    """A week date such as 2024-W05-3 as 2024-01-31. Any other text is returned as it is."""
    if "W" not in text.upper():  # no month's name has this letter
        return text
    with suppress(ValueError):
        return date.fromisoformat(text.upper()).isoformat()
    return "0000-00-00"  # an invalid date, for a week that its year does not have


def _date_fields(parts: list[str], order: str) -> _DateFields:
    """The year, month and day among two or three parts. `order` is "dmy", "mdy" or "ymd"."""
    first, second, *third = parts
    if not third:
        year, month = (first, second) if len(first) == 4 else (second, first)
        return _DateFields(year, _month(month), None)
    if len(first) == 4 or (order == "ymd" and len(third[0]) == 2):
        return _DateFields(first, _month(second), int(third[0]))
    if first.isalpha() or (order == "mdy" and not second.isalpha()):
        first, second = second, first
    return _DateFields(third[0], _month(second), int(first))


def _month(field: str) -> int:
    return _MONTH_NUMBERS.get(field) or int(field)


def _iso_date(fields: _DateFields, pivot: int) -> str:
    """The date as YYYY-MM-DD, or "NaT" if there is no such day.

    A date without a day becomes the first of its month. A two-digit year becomes the latest year up
    to `pivot` that ends in those digits.
    """
    year = int(fields.year)
    year = _full_year(year, pivot) if len(fields.year) == 2 else year
    with suppress(ValueError):
        return date(year, fields.month, 1 if fields.day is None else fields.day).isoformat()
    return "NaT"


def year_of_two_digits(short_year: Any, are_past: bool = False) -> Any:
    """The four-digit year for a two-digit year, or for an array of them.

    It is the latest such year up to `CENTURY_RULE.max_years_ahead` from now or, with `are_past`, up
    to the current year.
    """
    ahead = 0 if are_past else CENTURY_RULE.max_years_ahead
    return _full_year(short_year, date.today().year + ahead)


def in_the_past(days: Timestamps) -> Timestamps:
    """The dates, with any from tomorrow to the end of the current year moved back by 100 years.

    This corrects birth dates that were written with two-digit years.
    """
    today, months = np.datetime64(date.today()), days.astype("M8[M]")
    is_ahead = (days.astype("M8[D]") > today) & (days.astype("M8[Y]") == today.astype("M8[Y]"))
    return np.where(is_ahead, months - 12 * 100 + (days - months), days)


def _full_year(short_year: int, pivot: int) -> int:
    """The latest year up to `pivot` that ends in these two digits."""
    return pivot - (pivot - short_year) % 100


def _century_pivot(short_years: Collection[int], are_past: bool) -> int:
    """The latest four-digit year that a two-digit year of this column may stand for.

    It is usually the current year, and always so with `are_past`. If the column's years continue
    into the near future and then leave a long gap, it is the last year before that gap. In 2025,
    for example, the years 24, 28, 31 and 95 give 2031, so that 95 means 1995.
    """
    century, now = divmod(date.today().year, 100)
    later_years = [now, *sorted(year for year in short_years if year > now), 100]
    gaps = {
        last: later - last
        for last, later in pairwise(later_years)
        if last <= now + CENTURY_RULE.max_years_ahead
    }
    last = max(gaps, key=gaps.__getitem__)
    return 100 * century + (now if are_past or gaps[last] < CENTURY_RULE.min_gap_years else last)


def _is_year_first(parts: list[list[str]]) -> bool:
    """Whether dates such as 24-03-15 have the year first. `parts` has the fields of each date.

    The last field must always be from 1 to 31. In addition, either the first field takes at least
    two different values above 31, or it takes fewer than 28 values while the last field takes 28 or
    more, including 30 or 31.
    """
    triples = [fields for fields in parts if len(fields) == 3 and len(fields[0] + fields[2]) == 4]
    if len(triples) < len(parts) or not all(fields[0].isdigit() for fields in triples):
        return False
    firsts, lasts = ({int(fields[at]) for fields in triples} for at in (0, 2))
    are_days = bool(lasts) and 1 <= min(lasts) <= max(lasts) <= 31
    are_all_days = len(lasts) >= DAYS_IN_SHORTEST_MONTH > len(firsts) > 0 and max(lasts) >= 30
    return are_days and (are_all_days or sum(first > 31 for first in firsts) > 1)


def _may_be_days(months: Sequence[_DateFields]) -> bool:
    """Whether the numbers in strings such as Mar-12 look more like days than like years.

    Monthly data has several months for each number, and daily data many numbers for each month.
    """
    numbers = {int(fields.year) for fields in months}
    month_numbers = {fields.month for fields in months}
    are_many = len(numbers) >= DAYS_IN_SHORTEST_MONTH or len(month_numbers) < min(len(numbers), 4)
    return are_many and 1 <= min(numbers) <= max(numbers) <= 31


def _are_seasons(months: Sequence[_DateFields], parts: list[list[str]]) -> bool:
    """Whether all strings are financial or sporting years, such as 2008/09 and 2009/10."""
    are_consecutive = (
        fields[1].isdigit() and len(fields[0]) == 4 and (int(fields[0]) + 1) % 100 == int(fields[1])
        for fields in parts
    )
    return len(months) == len(parts) > 1 and all(are_consecutive)
