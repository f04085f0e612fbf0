"""Times of events and cutoffs, as numbers that can be compared.

A date is the number of microseconds since 1970, in UTC if it has a zone. Any other time, such as
a year, is the number itself.
"""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Floats, InputError, Options, did_you_mean
from kxray.core.errors import NotFoundError
from kxray.data.role_columns import dates_from_yyyymmdd
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.dates import read_dates
from kxray.io.cells.labels import number_of
from kxray.io.cells.strings import evenly_spaced

DAY = 86_400_000_000
_UNIX_SECONDS = 3e8, 4e9  # from 1979 to 2096
_ENDS_IN_UTC = re.compile(r"(?i)\d ?(Z|UTC|GMT)$")


@dataclass(frozen=True)
class TimeFormat:
    """How a column writes its times, and whether they have a time zone."""

    written_as: Literal["date", "yyyymmdd", "unix", "number"]
    zone: Literal["none", "utc", "other"] = "none"
    ticks_per_second: int | None = None  # for Unix times

    @classmethod
    def of(cls, column: ParsedColumn, cells: Any, declares_zone: bool = False) -> "TimeFormat":
        """The format of a column of dates or numbers. `cells` are as the source stores them."""
        if column.is_numbers:
            distinct = pd.Series(np.unique(column.values))
            for ticks in (1, 1000):
                if _UNIX_SECONDS[0] <= distinct.median() / ticks <= _UNIX_SECONDS[1]:
                    return cls("unix", "utc", ticks)
            return cls("number" if dates_from_yyyymmdd(distinct) is None else "yyyymmdd")
        if column.utc_offsets is not None:
            return cls("date", "other" if column.utc_offsets.any() else "utc")
        texts = evenly_spaced(cells.drop_null(), 20) if pa.types.is_string(cells.type) else []
        return cls(
            "date", "utc" if declares_zone or any(map(_ENDS_IN_UTC.search, texts)) else "none"
        )

    @property
    def is_date(self) -> bool:
        return self.written_as != "number"

    def times(self, column: ParsedColumn) -> Floats:
        """Each row's time, or NaN if it is blank."""
        if self.written_as == "number":
            return np.where(np.isfinite(column.values), column.values, np.nan)
        if self.ticks_per_second:
            microseconds = np.rint(column.values * (10**6 // self.ticks_per_second))
            return np.where(np.isfinite(microseconds), microseconds, np.nan)
        dates = column.in_utc
        if self.written_as == "yyyymmdd":
            codes, distinct = pd.factorize(column.values, use_na_sentinel=False)
            if (days := dates_from_yyyymmdd(pd.Series(np.r_[distinct, 2000_01_01]))) is None:
                raise InputError(f"Not every number in '{column.name}' is a date like 20240131.")
            dates = days.to_numpy()[codes]
        return np.where(np.isnat(dates), np.nan, dates.astype("M8[us]").astype(np.int64))

    def as_text(self, time: float) -> str:
        """A time as text, such as 2024-01-31, 2024-01-31 14:00:00 or a plain number."""
        if not self.is_date:
            return f"{time:.15g}"
        written = str(np.datetime64(int(time), "us")).replace("T", " ")
        return written.removesuffix(".000000").removesuffix(" 00:00:00")


def stated_time(text: str, options: Options, columns: tuple[str, ...]) -> tuple[float, TimeFormat]:
    """The time that --as-of gives for all rows, and its format.

    If `text` is not a time, the error suggests the closest of the main table's `columns`.
    """
    cells = pa.array([text.strip()])
    if (number := number_of(text)) is not None and np.isfinite(number):
        column = ParsedColumn("--as-of", np.array([number]))
    else:
        dates = read_dates(cells)
        orders = [options.date_order] if options.date_order else list(dates.readings)
        readings = np.unique([dates.readings[order][0] for order in orders])
        if not len(readings := readings[~np.isnat(readings)]):
            raise NotFoundError(
                f"--as-of '{text}' is neither a column nor a date such as 2024-01-31. "
                + did_you_mean(text, columns)
            )
        if len(readings) > 1:
            raise InputError(
                f"--as-of '{text}' could have the day or the month first. Write it as 2024-01-31."
            )
        column = ParsedColumn("--as-of", readings, utc_offsets=dates.utc_offsets)
    time_format = TimeFormat.of(column, cells)
    return float(time_format.times(column)[0]), time_format


def check_comparable(events: TimeFormat, cutoffs: TimeFormat, when: str, as_of: str) -> str | None:
    """A warning's text if times without a zone had to be taken as UTC, and otherwise None.

    Raises an error if the times of the events cannot be compared with the cutoffs.
    """
    sides = f"'{when}'", f"--as-of '{as_of}'"
    if events.is_date != cutoffs.is_date:
        dates, numbers = sides if events.is_date else sides[::-1]
        raise InputError(
            f"The times of {dates} are dates, and those of {numbers} are numbers. Write both as "
            "dates, such as 2024-01-31, or name other columns with --when and --as-of."
        )
    if (events.zone == "none") == (cutoffs.zone == "none"):
        return None
    zoned, naive = sides if cutoffs.zone == "none" else sides[::-1]
    if "other" in (events.zone, cutoffs.zone):
        raise InputError(
            f"The times of {zoned} have a time zone and those of {naive} have none, so events from "
            "after a cutoff could be counted. Give both a zone, as in --as-of "
            "2024-01-31T00:00+01:00, or neither."
        )
    return f"The times of {zoned} are in UTC. Those of {naive} have no zone, and were taken as UTC."
