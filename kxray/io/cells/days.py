"""The day that a written date means. What one date leaves open, the others in its column settle."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kxray.core.vocabulary import DateOrder
from kxray.io.precedent import Convention

Moments = NDArray[np.datetime64]

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_MONTH = rf"(?:{'|'.join([*_MONTHS, 'sept', *_MONTH_NUMBERS])})\.?"
_DAY, _YEAR, _NEAR_YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|'?\d\d)", r"(?:19|20)\d\d"
DATE = "|".join((
    r"\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?",
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d",
    rf"{_DAY}(?: of)?[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ] ?{_DAY}[-/, ]+{_YEAR}",
    rf"{_MONTH}[-/, ]*{_YEAR}",
    rf"\d{{4}}[-/, ]*{_MONTH}(?:[-/ ]?\d\d?)?",
    r"\d{4} ?[年년] ?\d\d? ?[月월](?: ?\d\d? ?[日일])?",
    rf"{_NEAR_YEAR}[-/]\d\d|\d\d?[-/]{_NEAR_YEAR}",
))  # fmt: skip

_FIELDS = re.compile(rf"\d+|{'|'.join(_MONTH_NUMBERS)}")
_DAYS_OF_ANY_MONTH = 28
# Judgements. Loans and leases end within 30 years, and well before the dates of the last century.
_YEARS_AHEAD, _YEARS_APART = 30, 15


class _Fields(NamedTuple):
    year: str
    month: int
    day: int | None


@dataclass(frozen=True)
class Days:
    """Each date under either order of day and month, or NaT if it is none."""

    readings: dict[DateOrder, Moments]
    are_months: NDArray[np.bool_]  # these name no day
    short_years: tuple[int, ...]  # what years of two digits were taken for, in order
    conventions: tuple[Convention, ...]
    may_lack_years: bool  # Mar-12 may be a day of March here


def read_days(dates: Sequence[str], usual: Collection[Convention], are_past: bool) -> Days:
    parts = [_FIELDS.findall(text.casefold()) for text in dates]
    is_year_first = _is_year_first(parts) or "ymd" in usual
    # Nobody who writes dates with dots puts the month first.
    fields = {
        order: [
            _fields(own, "ymd" if is_year_first else "dmy" if "." in text else order)
            for own, text in zip(parts, dates, strict=True)
        ]
        for order in ORDERS
    }
    short = {int(found.year) for found in fields["dmy"] if len(found.year) == 2}
    last = _last_year(short, are_past)
    months = [found for found in fields["dmy"] if found.day is None]
    short_months = [found for found in months if len(found.year) == 2]
    readings = {
        order: np.array([_day(found, last) for found in fields[order]], "datetime64[us]")
        for order in ORDERS
    }
    if _are_seasons(months, parts):
        readings = dict.fromkeys(ORDERS, np.full(len(dates), "NaT", "datetime64[us]"))
    used: dict[Convention, object] = {"ymd": is_year_first, "months": short_months}
    return Days(
        readings,
        are_months=np.array([found.day is None for found in fields["dmy"]], bool),
        short_years=tuple(sorted(_full_year(year, last) for year in short)),
        conventions=tuple(name for name, applies in used.items() if applies),
        may_lack_years="months" not in usual and _may_be_days(short_months),
    )


def _fields(parts: list[str], order: str) -> _Fields:
    first, second, *third = parts
    if not third:
        year, month = (first, second) if len(first) == 4 else (second, first)
        return _Fields(year, _month(month), None)
    if len(first) == 4 or (order == "ymd" and len(third[0]) == 2):
        return _Fields(first, _month(second), int(third[0]))
    if first.isalpha() or (order == "mdy" and not second.isalpha()):
        first, second = second, first
    return _Fields(third[0], _month(second), int(first))


def _month(field: str) -> int:
    return _MONTH_NUMBERS.get(field) or int(field)


def _day(fields: _Fields, last_year: int) -> str:
    year = int(fields.year)
    year = _full_year(year, last_year) if len(fields.year) == 2 else year
    with suppress(ValueError):
        return date(year, fields.month, 1 if fields.day is None else fields.day).isoformat()
    return "NaT"


def _full_year(short_year: int, last_year: int) -> int:
    return last_year - (last_year - short_year) % 100


def _last_year(short_years: Collection[int], are_past: bool) -> int:
    """The latest year that two digits stand for: this one, unless some run on from it and stop."""
    century, now = divmod(date.today().year, 100)
    coming = [now, *sorted(year for year in short_years if year > now), 100]
    gaps = {last: later - last for last, later in pairwise(coming) if last <= now + _YEARS_AHEAD}
    last = max(gaps, key=gaps.__getitem__)
    return 100 * century + (now if are_past or gaps[last] < _YEARS_APART else last)


def _is_year_first(parts: list[list[str]]) -> bool:
    """Whether the last of three pairs of digits runs through the days, and the first does not."""
    pairs = [own for own in parts if len(own) == 3 and len(own[0] + own[2]) == 4]
    if len(pairs) < len(parts) or not all(own[0].isdigit() for own in pairs):
        return False
    firsts, lasts = ({int(own[at]) for own in pairs} for at in (0, 2))
    are_days = bool(lasts) and 1 <= min(lasts) <= max(lasts) <= 31
    are_all_days = len(lasts) >= _DAYS_OF_ANY_MONTH > len(firsts) > 0 and max(lasts) >= 30
    return are_days and (are_all_days or sum(first > 31 for first in firsts) > 1)


def _may_be_days(months: Sequence[_Fields]) -> bool:
    """A series of months has several for each year, and one of days many days for each month."""
    numbers, named = {int(found.year) for found in months}, {found.month for found in months}
    are_many = len(numbers) >= _DAYS_OF_ANY_MONTH or len(named) < min(len(numbers), 4)
    return are_many and 1 <= min(numbers) <= max(numbers) <= 31


def _are_seasons(months: Sequence[_Fields], parts: list[list[str]]) -> bool:
    """2008/09 and 2009/10 are financial or sporting years."""
    follow = (
        own[1].isdigit() and len(own[0]) == 4 and (int(own[0]) + 1) % 100 == int(own[1])
        for own in parts
    )
    return len(months) == len(parts) > 1 and all(follow)
