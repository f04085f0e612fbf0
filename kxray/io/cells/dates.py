"""Dates and times, by the clock in which they are written. An offset from UTC is kept apart."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.core.vocabulary import DateOrder
from kxray.io.cells.days import DATE, ORDERS, Days, Moments, read_days
from kxray.io.cells.words import encoded
from kxray.io.precedent import Convention

NO_MOMENT = np.datetime64("NaT", "us")

_SPACE = "[ \xa0\u202f]"
_CLOCK = (
    r"(?P<hour>[01]?\d|2[0-4])(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))?)?"
    rf"{_SPACE}?(?:(?P<half>[ap])\.? ?m\.?)?"
)
_ZONE = (
    r" ?(?P<utc>Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: [A-Z]{1,4}T| UTC| [A-Z]+/[\w/-]+| ?\[.+\]| \(.+\))?"
)
_MOMENT = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<date>{DATE})"
    rf"(?:(?:,? at |[T ,:_]+){_CLOCK}{_ZONE})?$"
)
_REARRANGED = {
    r"^(\w{3} \w{3} +\d\d?) (\d\d:\d\d:\d\d.*) (\d{4})$": r"\1 \3 \2",  # as `date` prints it
    r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)": r"\1-\2-\3 \4:\5:\6",
}
_DURATION = (
    r"^(?P<sign>-)?(?:(?P<days>\d+) days?,? ?)?(?:\+?(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d))?(?P<fraction>\.\d+)?)?$"
)
_PROBE = 10  # distinct words tried first: enough that a few strays cannot fill them all


@dataclass(frozen=True)
class Dates:
    """Each word as a moment, or NaT if it is none, for either order of day and month."""

    readings: dict[DateOrder, Moments]
    ahead: Any = None  # how far each word's clock is ahead of UTC, if any says
    days: Days | None = None  # unless all were written as ISO 8601 has it


def may_be_dates(text: pa.Array) -> bool:
    """A cheap look at a few words, which spares columns of labels the full parse."""
    return any(re.match(form, word) for word in _probe(text) for form in (_MOMENT, *_REARRANGED))


def read_dates(text: pa.Array, usual: Collection[Convention] = (), are_past: bool = False) -> Dates:
    try:
        text[:_PROBE].cast(pa.timestamp("us"))
        return Dates(dict.fromkeys(ORDERS, np.asarray(text.cast(pa.timestamp("us")))))
    except pa.ArrowInvalid:
        pass
    for form, usual_form in _REARRANGED.items():
        if any(re.match(form, word) for word in _probe(text)):
            text = pc.replace_substring_regex(text, form, usual_form)
    parts = _Parts(pc.extract_regex(text, _MOMENT))
    dates, codes = encoded(pc.struct_field(parts.found, "date"))
    days = read_days(dates.to_pylist(), usual, are_past)
    # Without its minutes or its day, a time may be anything: Mar 12 10:30 has no year.
    is_vague = np.append(days.are_months, False)[codes] | ~(parts.has("minute") | parts.has("half"))
    codes = np.where(parts.has("hour") & is_vague, -1, codes)
    clock = _microseconds(parts.time_of_day())
    readings = {o: np.append(days.readings[o], NO_MOMENT)[codes] + clock for o in ORDERS}
    if not parts.has("sign").any():
        return Dates(readings, days=days)
    minutes = 60 * parts.figure("hours") + parts.figure("minutes")
    return Dates(readings, _microseconds(60 * minutes * parts.sign()), days)


def may_be_clocks(text: pa.Array) -> bool:
    return any(re.match(r"\d+:\d\d|\d+ days?,? \d", word) for word in text[:_PROBE].to_pylist())


def read_clocks(text: pa.Array) -> Floats:
    """Each word as seconds since midnight, or as those of a duration; NaN if it is neither."""
    parts = _Parts(pc.extract_regex(text, _DURATION))
    if not (parts.has("second") | (parts.has("days") & parts.has("hour"))).any() or (
        parts.found.null_count == len(text)
    ):
        return _times_of_day(text)
    hour, minute, second = map(parts.figure, ("hour", "minute", "second"))
    # Beside 1:02:10, a runner's 59:30 is minutes and seconds.
    is_short = ~parts.has("second") & (~parts.has("second") & (hour > 24)).any()
    seconds = np.where(is_short, 60 * hour + minute, 3600 * hour + 60 * minute + second)
    seconds, days = seconds + parts.figure("fraction"), 86_400 * parts.figure("days")
    # Python and pandas give the sign to the days alone.
    seconds = np.where(parts.has("days"), parts.sign() * days + seconds, parts.sign() * seconds)
    return np.where(parts.has("hour") | parts.has("days"), seconds, _times_of_day(text))


def _times_of_day(text: pa.Array) -> Floats:
    parts = _Parts(pc.extract_regex(text, f"(?i)^{_CLOCK}{_ZONE}$"))
    return np.where(parts.has("minute") | parts.has("half"), parts.time_of_day(), np.nan)


@dataclass(frozen=True)
class _Parts:
    """What the groups of a pattern caught in each word."""

    found: pa.StructArray

    def has(self, name: str) -> Any:
        return np.asarray(pc.not_equal(self._word(name), ""))

    def figure(self, name: str) -> Any:
        digits = pc.utf8_lpad(self._word(name), 1, "0")
        return np.asarray(pc.replace_substring(digits, ",", ".").cast(pa.float64()))

    def sign(self) -> Any:
        return np.where(pc.equal(self._word("sign"), "-"), -1, 1)

    def time_of_day(self) -> Any:
        hour, is_late = self.figure("hour"), pc.equal(pc.ascii_lower(self._word("half")), "p")
        hour = np.where(self.has("half"), hour % 12 + 12 * np.asarray(is_late), hour)
        return 60 * (60 * hour + self.figure("minute")) + self.figure("second")

    def _word(self, name: str) -> Any:
        return pc.fill_null(pc.struct_field(self.found, name), "")


def _probe(text: pa.Array) -> list[str]:
    return list(text[:: max(len(text) // _PROBE, 1)].to_pylist())


def _microseconds(seconds: Floats) -> Any:
    return np.rint(1e6 * seconds).astype("timedelta64[us]")
