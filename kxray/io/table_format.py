"""How a table's cells were read, so that those of a second table can be read in the same way."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa

CellType = Literal["numbers", "dates", "labels"]
# How weeks such as 2024-W05 are numbered, and how dates are written in digits alone.
WeekCalendar = Literal["iso_weeks", "cdc_weeks", "monday_weeks", "sunday_weeks", "excel_weeks"]
DigitLayout = Literal[
    "YYYYMMDDhh", "YYYYMMDDhhmm", "YYYYMMDDhhmmss", "DDMMYYYY", "MMDDYYYY", "YYMMDDhh",
    "YYMMDDhhmm", "YYMMDD", "DDMMYY", "MMDDYY",
]  # fmt: skip
# Units of measurement that are recognized after a number, as in "12.5 kg". None has a single
# letter, since "5m" could also mean five million, and "5 p" a provisional figure.
# Days are left out, since "12 days" is read as a time span.
MeasureUnit = Literal[
    "mm", "cm", "km", "kms", "ft", "inches", "miles", "sqft", "m²", "mg", "kg", "lb", "lbs", "oz",
    "ml", "cc", "°c", "°f", "km/h", "mph", "m/s", "mpg", "kmpl", "hp", "bhp", "kw", "kwh", "hpa",
    "mmhg", "hz", "ghz", "rpm", "kcal", "kb", "mb", "gb", "ms", "sec", "min", "mins", "minutes",
    "hrs", "hours", "weeks", "yrs", "years",
]  # fmt: skip
Convention = Literal[
    ".",  # the decimal mark
    ",",
    "dmy",  # the order of day, month and year
    "mdy",
    "ymd",
    "labels",  # labels, though some of them look like numbers or dates
    "marked",  # numbers may carry flags or bounds, as in "7 p" and "<1"
    "scaled",  # numbers may end in K, M and the like, for thousands and millions
    "escaped",  # an apostrophe may precede the sign of a number
    "dashes",  # a dash is zero, as in accounts
    "months",  # Mar-12 is March 2012
    "periods",  # the dates are the first days of periods such as Q1 2020
    WeekCalendar,
    DigitLayout,
    MeasureUnit,
    "clock",  # the numbers are times of day or durations, in seconds
    "minutes",  # 59:30 is minutes and seconds
    "serial",  # the dates are a spreadsheet's day numbers
    "cased",  # some labels differ only in letter case, and are kept apart
    "verbatim",  # every spelling is a label of its own
]


@dataclass(frozen=True)
class NumberRange:
    """A column's least and greatest number, and the missing-value codes that lie beyond them."""

    low: float = math.inf
    high: float = -math.inf
    codes: tuple[float, ...] = ()

    def widened(self, low: float, high: float) -> "NumberRange":
        return replace(self, low=min(self.low, low), high=max(self.high, high))


@dataclass(frozen=True)
class ColumnFormat:
    """How a column's cells are parsed: its type, decimal mark, date order and labels.

    If `type` is None, the type is inferred from the cells. `conventions` then matter only for cells
    that can be read in two ways, such as 04/05/2023.
    """

    type: CellType | None = None
    conventions: tuple[Convention, ...] = ()
    decimal_mark: str | None = None  # None if the table did not show one
    date_order: str | None = None  # likewise
    century_pivot: int | None = None  # the latest year that two digits can stand for
    labels: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))  # sorted
    number_range: NumberRange = field(default_factory=NumberRange)


@dataclass(frozen=True)
class TableFormat:
    """The layout of a table, and the format of each of its columns.

    If it is `binding`, a column of another table that contradicts its format cannot be used, and
    names match in any letter case. If not, such a column is read as its own cells suggest and
    names must be exact, so that the caller can report what has changed.
    """

    sheet: str | None = None
    table: str | None = None  # of a database, if the user named it
    is_query: bool = False  # whether the rows came from a --query
    header: tuple[tuple[str, ...], ...] = ()  # its rows, if there were several
    columns: Mapping[str, ColumnFormat] = field(default_factory=dict)
    binding: bool = True
    learned_from: str = "the first table"  # for messages
