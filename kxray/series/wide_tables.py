"""Explains the failure of a forecast on a table that has a column for each period."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kxray.core import InputError, listed

RESHAPING_ADVICE = "reshape it to one row for each series and period, as pandas.melt does"
# A year, a date, a month's name, or a numbered period such as d_1, W05 or week 12.
_PERIOD = re.compile(
    r"(?<!\d)(19|20)\d\d|\d+[-/.:]\d+|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"|^([dwmqyht]|fy|day|wk|week|month|quarter|year|hour|period)[\W_]*\d+$",
    re.IGNORECASE,
)
_FEWEST_PERIODS = 4


@contextmanager
def wide_table_explained(names: Sequence[str], target: str | None) -> Iterator[None]:
    """Adds the likely cause to an input error, if the target and most columns name periods."""
    try:
        yield
    except InputError as error:
        periods = list(filter(_PERIOD.search, names))
        is_wide = len(periods) >= max(_FEWEST_PERIODS, len(names) / 2)
        if not is_wide or (target in names and target not in periods):
            raise
        raise InputError(
            f"This table seems to have a column for each period ({listed(periods, most=3)}). To "
            f"forecast, {RESHAPING_ADVICE}. As it stands: {error}"
        ) from None
