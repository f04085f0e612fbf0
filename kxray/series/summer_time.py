"""How a series' times are read across the changes to and from summer time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.column import ParsedColumn
from kxray.series.clock import HOUR, RARE_TIME

# One zone for each of the main sets of dates on which summer time begins and ends.
_ZONES = (
    "Europe/Berlin", "America/New_York", "Australia/Sydney", "Pacific/Auckland", "America/Santiago",
    "America/Mexico_City", "America/Sao_Paulo", "Asia/Jerusalem", "Africa/Cairo",
)  # fmt: skip
_LATEST_SECOND = 2**32  # in 2106; pandas cannot convert every later time to a zone


def local_or_uniform_times(times: Floats, column: ParsedColumn, kept: Ints) -> Floats:
    """The rows' times in seconds: local wall-clock times if those are more regular, else `times`.

    `times` are at one fixed UTC offset. Local times are used if they fall in fewer distinct hours
    of the day, as opening hours do. If the offsets differ by over an hour, the rows are from
    several zones, and `times` is returned so that they stay in their true order.
    """
    if column.utc_offsets is None or np.ptp(column.utc_offsets[kept]) > np.timedelta64(1, "h"):
        return times
    local: Floats = column.values[kept].astype(np.int64) / 1e6
    return min(times, local, key=lambda each: len(_hours_of_day(each)))


def without_summer_shift(times: Floats) -> Floats:
    """The times in seconds, with the one-hour shift of daylight saving time undone if it shows.

    Opening hours that are stored in UTC are an hour earlier in summer. An hour is added to summer
    times if that gives summer and winter the same hours of the day, and the clocks changed only
    during closures. Otherwise the times are returned unchanged.
    """
    distinct, positions = np.unique(times, return_inverse=True)
    if not 1 < len(_hours_of_day(distinct)) < 24:
        return times
    gaps = np.diff(distinct)
    is_closure = gaps > np.median(gaps) + HOUR
    in_utc = pd.DatetimeIndex(distinct.clip(0, _LATEST_SECOND).astype("datetime64[s]"))
    for zone in _ZONES:
        offsets = in_utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - in_utc
        is_summer = np.asarray(offsets > offsets.min())
        shifted = distinct + HOUR * is_summer
        summer, winter = (_hours_of_day(shifted[at], RARE_TIME) for at in (is_summer, ~is_summer))
        if summer == winter and is_closure[np.diff(is_summer)].all():
            return np.asarray(shifted[positions])
    return times


def _hours_of_day(times: Floats, rare: float = 0) -> set[int]:
    """The hours of the day that have over the share `rare` of the commonest hour's rows."""
    counts = np.bincount(((times / HOUR + 0.5) // 1 % 24).astype(int), minlength=24)
    return set(np.flatnonzero(counts > rare * counts.max()))


def are_clock_changes(series: Ints, times: Floats, is_repeat: Bools) -> bool:
    """Whether every repeated time lies in an hour that some zone's clocks went through twice."""
    repeats = pd.DataFrame({"series": series[is_repeat], "time": times[is_repeat]})
    if repeats.duplicated().any() or np.diff(np.unique(times)).min(initial=np.inf) > HOUR:
        return False
    moments = pd.DatetimeIndex(times[is_repeat].astype("datetime64[s]"))
    by_half_year = repeats.groupby(["series", moments.year, moments.month > 6])["time"]
    firsts, lasts = by_half_year.min(), by_half_year.max()
    if (lasts - firsts >= HOUR).any():
        return False
    zones = [ZoneInfo(name) for name in available_timezones()]
    ends = np.union1d(firsts, lasts).astype("datetime64[s]").tolist()
    return all(any(_occurs_twice(moment, zone) for zone in zones) for moment in ends)


def _occurs_twice(moment: datetime, zone: ZoneInfo) -> bool:
    """Whether the local time `moment` occurred twice in `zone`, because the clocks went back.

    The instant at which the repeated hour ends counts too, since a row may be dated by its end.
    """
    return any(
        each.replace(tzinfo=zone).timestamp() < each.replace(tzinfo=zone, fold=1).timestamp()
        for each in (moment, moment - timedelta(seconds=1))
    )
