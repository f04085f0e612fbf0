"""How a series' times are read across the changes to and from summer time."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.column import ParsedColumn
from kxray.series.clock import HOUR


def on_schedule(times: Floats, column: ParsedColumn, kept: Ints) -> Floats:
    """The local times if the rows follow the local clock, as opening hours do; otherwise `times`.

    The rows follow the clock on which they fall in fewer different hours of the day. Rows from
    several zones keep `times`, which are at one offset, so that they stay in their true order.
    """
    if column.utc_offsets is None or np.ptp(column.utc_offsets[kept]) > np.timedelta64(1, "h"):
        return times
    local: Floats = column.values[kept].astype(np.int64) / 1e6
    return min(times, local, key=lambda each: len(np.unique((each / HOUR).round() % 24)))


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
    """Whether clocks in the zone showed this time twice. It may also mark the end of a step."""
    return any(
        each.replace(tzinfo=zone).timestamp() < each.replace(tzinfo=zone, fold=1).timestamp()
        for each in (moment, moment - timedelta(seconds=1))
    )
