"""Finds the dates whose day and month a spreadsheet swapped.

A spreadsheet that expects the month first reads 04/05/2023 as 5 April, and keeps 13/05/2023 as
text. The column then has dates whose days are all 12 or less, and text whose days are all more.
"""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kxray.core import Floats
from kxray.io.cells.dates import read_dates

_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]\d\d")
# A reading is taken if its dates move from row to row by less than this share of the other
# reading's. A judgement.
_CLEARLY_SMOOTHER = 0.8


class SwappedDates(NamedTuple):
    mended: list[Any] | None  # the cells with the swap undone; None if the rows do not prove it
    text: str  # one of the dates that stayed text


def find_swapped_dates(cells: Sequence[Any]) -> SwappedDates | None:
    """The finding for a column of a worksheet, or None if its dates are as they were meant."""
    dates = [cell for cell in cells if isinstance(cell, date)]
    if all(cell.day == cell.month for cell in dates) or any(cell.day > 12 for cell in dates):
        return None
    texts = [m for cell in cells if isinstance(cell, str) and (m := _DAY_AND_MONTH.match(cell))]
    if not texts or any(max(int(m[1]), int(m[2])) <= 12 for m in texts):
        return None
    swapped = [c.replace(month=c.day, day=c.month) if isinstance(c, date) else c for c in cells]
    steps = _steps(cells)
    as_stored, as_swapped = np.abs(steps).sum(), np.abs(_steps(swapped)).sum()
    are_sorted = (steps >= 0).all() or (steps <= 0).all()
    if are_sorted or as_stored <= _CLEARLY_SMOOTHER * as_swapped:
        return None
    is_proved = as_swapped < _CLEARLY_SMOOTHER * as_stored
    return SwappedDates(swapped if is_proved else None, texts[0].string.strip())


def _steps(cells: Sequence[Any]) -> Floats:
    """The days between each row's date and the next."""
    readings = read_dates(pa.array([str(cell).strip() for cell in cells])).readings
    moments = np.where(np.isnat(readings["dmy"]), readings["mdy"], readings["dmy"])
    return np.diff(moments[~np.isnat(moments)]) / np.timedelta64(1, "D")
