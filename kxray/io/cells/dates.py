"""Parses strings as local timestamps with their UTC offsets, times of day and durations."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.core.vocabulary import DateOrder
from kxray.io.cells.days import DATE, ORDERS, Days, Timestamps, read_days
from kxray.io.cells.strings import dictionary_encoded, evenly_spaced
from kxray.io.table_format import Convention

NAT = np.datetime64("NaT", "us")

_SPACE = "[ \xa0\u202f]"
_TIME_OF_DAY = (
    r"(?P<hour>[01]?\d|2[0-4])(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))?)?"
    rf"{_SPACE}?(?:(?P<meridiem>[ap])\.? ?m\.?)?"
)
_ZONE = (
    r" ?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: [A-Z]{1,4}T| UTC| [A-Z]+/[\w/-]+| ?\[.+\]| \(.+\))?"
)
_TIMESTAMP = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>{DATE})"
    rf"(?:(?:,? at |[T ,:_]+){_TIME_OF_DAY}{_ZONE})?$"
)
# Other forms of timestamp, and how to rewrite each so that the pattern above matches it.
_REWRITES = {
    r"^(\w{3} \w{3} +\d\d?) (\d\d:\d\d:\d\d.*) (\d{4})$": r"\1 \3 \2",  # as `date` prints it
    r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)": r"\1-\2-\3 \4:\5:\6",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T :](\d\d):?|(\d\d):)(\d\d)(Z?)$": r"\1-\2-\3 \4\5:\6\7",
    r"^((?:19|20)\d\d)-?(\d\d)-?(\d\d)[T ](\d\d)Z?$": r"\1-\2-\3 \4:00",
}
_DURATION = (
    r"^(?P<sign>-)?(?:(?P<days>\d+) days?,? ?)?(?:\+?(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d))?(?P<fraction>\.\d+)?)?$"
)
# How many strings are tested before a whole column is parsed as dates. A judgement: it must exceed
# the few non-dates that a column of dates may contain.
_DATE_SAMPLE_SIZE = 10


@dataclass(frozen=True)
class Dates:
    """Parsed timestamps: `readings` has an array for each date order, with NaT for non-dates."""

    readings: dict[DateOrder, Timestamps]
    utc_offsets: Any = None  # timedelta64 for each string, or None if no string has an offset
    days: Days | None = None  # how the date parts were parsed; None if all strings are ISO 8601


def may_be_dates(text: pa.Array) -> bool:
    """Whether any of a small sample of the strings looks like a date."""
    return any(map(may_be_date, evenly_spaced(text, _DATE_SAMPLE_SIZE)))


def may_be_date(string: str) -> bool:
    return any(re.match(form, string) for form in (_TIMESTAMP, *_REWRITES))


def read_dates(
    text: pa.Array,
    usual: Collection[Convention] = (),
    are_past: bool = False,
    century_pivot: int | None = None,
) -> Dates:
    """The strings as timestamps, parsed once with the day first and once with the month first.

    `usual` has this column's conventions in an earlier table, and `century_pivot` is the latest
    year that a two-digit year could stand for there. `are_past` says that no two-digit year is in
    the future.
    """
    try:
        # Arrow parses ISO 8601 itself. A cast is slow to fail, so a few strings go first.
        text[:_DATE_SAMPLE_SIZE].cast(pa.timestamp("us"))
        return Dates(dict.fromkeys(ORDERS, np.asarray(text.cast(pa.timestamp("us")))))
    except pa.ArrowInvalid:
        pass
    for pattern, replacement in _REWRITES.items():
        sample = evenly_spaced(text, _DATE_SAMPLE_SIZE)
        if century_pivot or any(re.match(pattern, string) for string in sample):
            text = pc.replace_substring_regex(text, pattern, replacement)
    groups = _RegexGroups(pc.extract_regex(text, _TIMESTAMP))
    dates, codes = dictionary_encoded(pc.struct_field(groups.captured, "date"))
    days = read_days(dates.to_pylist(), usual, are_past, century_pivot)
    # An hour is rejected if it has no minutes or a.m./p.m., or if its date has no day: in
    # "Mar 12 10:30" the 12 is not a year.
    lacks_day = np.append(days.are_months, False)[codes]
    is_bare_hour = ~(groups.has("minute") | groups.has("meridiem"))
    codes = np.where(groups.has("hour") & (lacks_day | is_bare_hour), -1, codes)
    time_of_day = _microseconds(groups.time_of_day())
    readings = {o: np.append(days.readings[o], NAT)[codes] + time_of_day for o in ORDERS}
    if not groups.has("sign").any():
        return Dates(readings, days=days)
    minutes = 60 * groups.number("hours") + groups.number("minutes")
    return Dates(readings, utc_offsets=_microseconds(60 * minutes * groups.sign()), days=days)


def may_be_times(text: pa.Array) -> bool:
    """Whether any of the first few strings looks like a time of day or a duration."""
    first_strings = text[:_DATE_SAMPLE_SIZE].to_pylist()
    return any(re.match(r"\d+:\d\d|\d+ days?,? \d", string) for string in first_strings)


def read_times(text: pa.Array, minutes_first: bool | None = None) -> Floats:
    """Each string in seconds, whether a time of day or a duration; NaN if it is neither.

    `minutes_first` says whether 10:30 is minutes and seconds. If it is None, the strings decide.
    """
    groups = _RegexGroups(pc.extract_regex(text, _DURATION))
    has_durations = (groups.has("second") | (groups.has("days") & groups.has("hour"))).any()
    if (minutes_first is None and not has_durations) or groups.captured.null_count == len(text):
        return _times_of_day(text)
    hour, minute, second = map(groups.number, ("hour", "minute", "second"))
    # In a column of race times that includes 1:02:10, 59:30 means minutes and seconds.
    if minutes_first is None:
        minutes_first = (~groups.has("second") & (hour > 24)).any()
    lacks_hours = ~groups.has("second") & minutes_first
    seconds = np.where(lacks_hours, 60 * hour + minute, 3600 * hour + 60 * minute + second)
    seconds, days = seconds + groups.number("fraction"), 86_400 * groups.number("days")
    # Python and pandas give the sign to the days alone.
    seconds = np.where(groups.has("days"), groups.sign() * days + seconds, groups.sign() * seconds)
    return np.where(groups.has("hour") | groups.has("days"), seconds, _times_of_day(text))


def _times_of_day(text: pa.Array) -> Floats:
    """Each string as seconds since midnight, or NaN if it is not a time of day."""
    groups = _RegexGroups(pc.extract_regex(text, f"(?i)^{_TIME_OF_DAY}{_ZONE}$"))
    return np.where(groups.has("minute") | groups.has("meridiem"), groups.time_of_day(), np.nan)


@dataclass(frozen=True)
class _RegexGroups:
    """The named groups that a regular expression captured in each string of an array."""

    captured: pa.StructArray

    def has(self, name: str) -> Any:
        return np.asarray(pc.not_equal(self._text(name), ""))

    def number(self, name: str) -> Any:
        """A group as floats, with 0 where it captured nothing."""
        digits = pc.utf8_lpad(self._text(name), 1, "0")
        return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))

    def sign(self) -> Any:
        return np.where(pc.equal(self._text("sign"), "-"), -1, 1)

    def time_of_day(self) -> Any:
        """Each string's time in seconds since midnight, from the captured clock fields."""
        hour, is_pm = self.number("hour"), pc.equal(pc.ascii_lower(self._text("meridiem")), "p")
        hour = np.where(self.has("meridiem"), hour % 12 + 12 * np.asarray(is_pm), hour)
        return 60 * (60 * hour + self.number("minute")) + self.number("second")

    def _text(self, name: str) -> Any:
        return pc.fill_null(pc.struct_field(self.captured, name), "")


def _microseconds(seconds: Floats) -> Any:
    return np.rint(1e6 * seconds).astype("timedelta64[us]")
