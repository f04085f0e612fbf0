"""Which inputs say when a row happened."""

import re

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.data.dataset import Dataset
from kxray.io.cells.date_names import is_birth_date

_CALENDAR_NAME = re.compile(
    r"t|time(stamp)?|date|step|period|year|yr|quarter|qtr|month|mnth|week|day|hour|hr", re.I
)
_TIME_NAME = re.compile(r"t|time(stamp)?|date|step|period|year|yr", re.I)
_TIME_WORD = re.compile(
    r"(?i:(^|[^a-z])(age|date|day|hour|hr|minute|month|mnth|period|quarter|season|time|timestamp"
    r"|week|weekday|year|yr)s?($|[^a-z]))|[a-z](Date|Day|Hour|Month|Time|Week|Year)|date$"
)
_EARLIEST_YEAR, _LATEST_YEAR = 1500, 2200
# Among about `_MANY_DATES` distinct dates or more, one that fills more than this share of the rows
# is taken for a placeholder.
_PLACEHOLDER_SHARE, _MANY_DATES = 0.2, 30


def mentions_time(name: str) -> bool:
    """Whether a name holds a word for a time or an age, as `order_hour` does."""
    return has_calendar_name(name) or bool(_TIME_WORD.search(name))


def has_calendar_name(name: str) -> bool:
    """Whether a column is named like a time or a part of one, such as the hour."""
    return bool(_CALENDAR_NAME.fullmatch(name))


def has_time_name(name: str) -> bool:
    """Whether a column is named like a time that is not cyclic, such as `date` or `year`."""
    return bool(_TIME_NAME.fullmatch(name))


def clock_columns(dataset: Dataset) -> list[str]:
    """The names of the date inputs, except dates of birth, and then of the inputs of years.

    An input holds years if it is named like a time and all its values lie from 1500 to 2200.
    """
    inputs = dataset.inputs
    kinds = {str(name): dtype.kind for name, dtype in inputs.dtypes.items()}
    named = (name for name, kind in kinds.items() if kind == "f" and has_time_name(name))
    years = (n for n in named if inputs[n].dropna().between(_EARLIEST_YEAR, _LATEST_YEAR).all())
    dates = (name for name, kind in kinds.items() if kind == "M" and not is_birth_date(name))
    return [*sorted(dates), *sorted(years)]


def known_times(column: pd.Series) -> Floats:
    """A time column as floats (dates as seconds since 1970), with NaN where the time is unknown.

    Unknown times are blanks, dates outside the years 1500 to 2200, and likely placeholders: a value
    that fills over a fifth of the rows of a column with many distinct values.
    """
    codes = pd.factorize(column)[0] + 1
    counts = np.bincount(codes)
    is_placeholder = (counts > _PLACEHOLDER_SHARE * len(codes)) & (len(counts) > _MANY_DATES)
    values = column.to_numpy()
    if values.dtype.kind == "M":
        is_near = column.dt.year.between(_EARLIEST_YEAR, _LATEST_YEAR)
        values = np.where(is_near, values.astype("datetime64[ms]").astype(np.int64) / 1000, np.nan)
    return np.where(is_placeholder[codes] | (codes == 0), np.nan, values)
