"""Dates, with or without a time of day, as UTC where they name an offset."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kxray.core import Floats
from kxray.core.vocabulary import DateOrder
from kxray.io.cells.words import encoded

Moments = NDArray[np.datetime64]

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
NO_MOMENT = np.datetime64("NaT", "us")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d",
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"{_MONTH}[-/ ]\d{{4}}",
    r"(?:19|20)\d\d-\d\d",
)
_MOMENT = (
    rf"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{'|'.join(_DATES)})"
    r"(?:[T ,:]+(?P<hour>[01]?\d|2[0-4])[:.](?P<minute>[0-5]\d)"
    r"(?:[:.](?P<second>[0-6]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?$"
)
_EITHER_ORDER = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%b %Y", "%Y %m")
_NUMERIC = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_PROBE = 10  # distinct words tried first: enough that a few strays cannot fill them all


def may_be_dates(text: pa.Array) -> bool:
    """A cheap look at a few words, which spares columns of labels the full parse."""
    probe = text[:: max(len(text) // _PROBE, 1)].to_pylist()
    return any(re.match(_MOMENT, word) for word in probe)


def read_dates(text: pa.Array) -> dict[DateOrder, Moments]:
    """Each word as a moment, or NaT if it is none, for either order of day and month."""
    try:
        text[:_PROBE].cast(pa.timestamp("us"))
        return dict.fromkeys(ORDERS, np.asarray(text.cast(pa.timestamp("us"))))
    except pa.ArrowInvalid:
        pass
    parts = pc.extract_regex(text, _MOMENT)
    dates, codes = encoded(pc.struct_field(parts, "date"))
    clock = _time_of_day(parts)
    return {order: np.append(_days(dates, order), NO_MOMENT)[codes] + clock for order in ORDERS}


def read_clocks(text: pa.Array) -> Floats:
    """Each word as seconds since midnight, or NaN if it is no time of day."""
    moments = read_dates(pc.binary_join_element_wise("1970-01-01", text, " "))["dmy"]
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def may_be_clocks(text: pa.Array) -> bool:
    return any(re.match(r"\d\d?:\d\d", word) for word in text[:_PROBE].to_pylist())


def _days(dates: pa.Array, order: DateOrder) -> Moments:
    written = pd.Series(pd.array(dates, dtype="str")).str.lower()
    bare = (
        written.str.replace(r"(\d)(?:st|nd|rd|th)", r"\1", regex=True)
        .str.replace(r"([a-z]{3})[a-z]*", r" \1 ", regex=True)
        .str.replace(r"[-/., ]+", " ", regex=True)
        .str.strip()
    )
    days = np.full(len(dates), NO_MOMENT)
    # Nobody who writes dates with dots puts the month first.
    is_dotted = written.str.contains(".", regex=False).to_numpy()
    for among, numeric in ((is_dotted, _NUMERIC["dmy"]), (~is_dotted, _NUMERIC[order])):
        for layout in (*numeric, *_EITHER_ORDER):
            if (left := among & np.isnat(days)).any():
                days[left] = pd.to_datetime(bare[left], format=layout, errors="coerce").to_numpy()
    return days


def _time_of_day(parts: Any) -> Any:
    def word(name: str) -> Any:
        return pc.utf8_lower(pc.fill_null(pc.struct_field(parts, name), ""))

    def figure(name: str) -> Any:
        return np.asarray(pc.utf8_lpad(word(name), 1, "0").cast(pa.float64()))

    def says(name: str, text: str) -> Any:
        return np.asarray(pc.equal(word(name), text))

    hour = np.where(says("half", ""), figure("hour"), figure("hour") % 12 + 12 * says("half", "pm"))
    ahead = np.where(says("sign", "-"), -1, 1) * (60 * figure("hours") + figure("minutes"))
    seconds = 60 * (60 * hour + figure("minute") - ahead) + figure("second")
    return np.rint(1e6 * seconds).astype("timedelta64[us]")
