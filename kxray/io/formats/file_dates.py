"""The dates in the names of files and of their folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal

from kxray.core import InputError

NameOrder = Literal["ymd", "dmy", "mdy"]

_MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTHS = {word: at for at, name in enumerate(_MONTH_NAMES, 1) for word in (name, name[:3])}
_YEAR, _MONTH_NAME = r"(?P<year>(?:19|2\d)\d\d)", f"(?P<month>{'|'.join(_MONTHS)})"
_HOUR = r"(?:(?:[t_ /-]|/hour=)?(?P<hour>[01]\d|2[0-3])(?:[:._-]?[0-5]\d){0,2})?"
# In order of preference. The fields `first` and `second` are a day and a month, in either order.
_FORMS = [
    re.compile(rf"(?<!\d){form}{_HOUR}(?!\d)")
    for form in (
        rf"{_YEAR}[-_. /](?:month=)?(?P<month>\d\d?)[-_. /](?:day=)?(?P<day>\d\d?)(?![0-9])",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<first>\d\d?)[-_. ](?P<second>\d\d?)[-_. ]{_YEAR}",
        rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR}",
        rf"(?P<day>\d\d?)[-_. ]?{_MONTH_NAME}[-_. ]?{_YEAR}",
        rf"(?<![a-z]){_MONTH_NAME}[-_. ]?(?P<day>\d\d?),?[-_. ]{_YEAR}",
        rf"{_YEAR}[-_. ]?{_MONTH_NAME}[-_. ]?(?P<day>\d\d?)",
    )
] + [
    re.compile(rf"(?<!\d){form}(?![-_./]?\d)")
    for form in (
        rf"{_YEAR}(?:[-_./](?:month=)?)?(?P<month>\d\d)",
        rf"(?<![a-z]){_MONTH_NAME}[-_. ]?{_YEAR}",
    )
]
DATE_FOLDERS = ("year", "month", "day", "hour")  # as in year=2024/month=01/day=29


def readings(path: str) -> dict[NameOrder, datetime]:
    """The date in a path, as a map from each possible order ("ymd", "dmy", "mdy") to a date.

    The map is empty if the path has no date. The file's name is searched first, and then its
    folders from the innermost outwards. Of two dates in one name, the first is used. A month
    without a day gives the first of that month.
    """
    parts = path.lower().split("/")
    for tail in ("/".join(parts[start:]) for start in reversed(range(len(parts)))):
        for match in (match for form in _FORMS for match in form.finditer(tail)):
            if found := _readings_of(match.groupdict()):
                return found
    return {}


def _readings_of(fields: dict[str, str]) -> dict[NameOrder, datetime]:
    months_and_days: dict[NameOrder, tuple[str, str]]
    if "first" in fields:
        first, second = fields["first"], fields["second"]
        months_and_days = {"dmy": (second, first), "mdy": (first, second)}
    else:
        months_and_days = {"ymd": (fields["month"], fields.get("day", "1"))}
    year, hour, found = int(fields["year"]), int(fields.get("hour") or 0), {}
    for order, (month, day) in months_and_days.items():
        with suppress(ValueError):
            found[order] = datetime(year, _MONTHS.get(month) or int(month), int(day), hour)
    return found


def dates_in(paths: Sequence[str], preferred: NameOrder | None) -> tuple[list[datetime], NameOrder]:
    """The date in each path, and the order of day and month in which they were read.

    `preferred` is the order to use if the paths allow both.
    """
    by_path = {path: readings(path) for path in paths}
    for path in (path for path in paths if not by_path[path]):
        others = " Leave it out with a glob, as in 'daily/sales_*.csv'." * any(by_path.values())
        raise InputError(
            f"Each delivery is dated by its file's name, and '{path}' has no date such as "
            f"2024-01-29.{others or ' Rename it.'}"
        )
    year_last = {path: found for path, found in by_path.items() if "ymd" not in found}
    both: tuple[NameOrder, ...] = ("dmy", "mdy")
    orders = [order for order in both if all(order in found for found in year_last.values())]
    if not orders:
        day_first, month_first = (next(p for p in year_last if [*by_path[p]] == [o]) for o in both)
        raise InputError(
            f"'{day_first}' has the day first, and '{month_first}' the month. Name the files alike."
        )
    if preferred in orders:
        orders = [preferred]
    for path, found in year_last.items():
        if len({found[order] for order in orders}) > 1:
            raise InputError(
                f"The date in the name '{path}' may have the day or the month first. Pass "
                "--date-order dmy or mdy."
            )
    dates = [by_path[path].get("ymd") or by_path[path][orders[0]] for path in paths]
    return dates, orders[0] if year_last and len(orders) == 1 else "ymd"
