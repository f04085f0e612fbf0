"""Numbers that carry a unit of measurement in every cell, such as 12.5 kg."""

import re
from collections.abc import Iterable
from typing import Any, get_args

import pyarrow.compute as pc

from kxray.io.table_format import MeasureUnit

_UNITS: tuple[MeasureUnit, ...] = get_args(MeasureUnit)
_ENDING = re.compile(r"\d\s?(\D+)$")


def first_unit(strings: Iterable[str]) -> MeasureUnit | None:
    """The first known unit that follows a number in these strings, or None if there is none."""
    return unit_among(match[1].lower() for match in map(_ENDING.search, strings) if match)


def unit_among(names: Iterable[str]) -> MeasureUnit | None:
    """The first of these names that is a unit, or None if none is."""
    return next((_UNITS[_UNITS.index(name)] for name in names if name in _UNITS), None)


def without_unit(text: Any, unit: MeasureUnit) -> Any:
    """Arrow strings with this unit removed wherever it follows a number."""
    return pc.replace_substring_regex(text, rf"(?i)(\d)\s?{unit}$", r"\1")
