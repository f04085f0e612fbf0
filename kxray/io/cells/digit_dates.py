"""Reads dates that are written in digits alone, such as 2023090414 or 31012024."""

import re
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from kxray.core import Floats, Ints
from kxray.io.cells.as_dates import with_century_noted
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.date_names import (
    has_date_name,
    has_date_or_time_name,
    is_birth_date,
    rules_out_dates,
)
from kxray.io.cells.days import DAYS_IN_SHORTEST_MONTH, Timestamps, in_the_past, year_of_two_digits
from kxray.io.cells.serial_dates import invalid_date_message
from kxray.io.table_format import DigitLayout

DIGIT_LAYOUTS: tuple[DigitLayout, ...] = get_args(DigitLayout)
_DIGITS = re.compile("[0-9]{5,14}")


@dataclass(frozen=True)
class DigitDateRules:
    """Thresholds for reading valid digits such as 31012024 as dates. All are judgements."""

    years: tuple[int, int] = (1800, 2100)
    # Distinct values, if years have two digits or the column's name does not suggest dates.
    min_distinct: int = 10
    rows_tried_first: int = 30  # before the whole column is tested


DIGIT_DATE_RULES = DigitDateRules()


def holds_digits(column: ParsedColumn) -> bool:
    """Whether a column holds numbers, or only labels of digits such as 01022024."""
    if not column.is_labels:
        return column.is_numbers
    labels = column.values.categories
    if not len(labels) or not _DIGITS.fullmatch(labels[-1]):  # words sort after digits
        return False
    return all(map(_DIGITS.fullmatch, labels))


def has_long_numbers(column: ParsedColumn) -> bool:
    """Whether the column holds a number of 10,000 or more, as dates written in digits do."""
    return holds_digits(column) and bool((_numbers(column) >= 10_000).any())


def fitting_layouts(column: ParsedColumn) -> list[DigitLayout]:
    """The digit layouts, such as DDMMYYYY, in which all of the column's values are valid dates.

    Most layouts are tried only if the column is named like a date or a time.
    """
    rules, name = DIGIT_DATE_RULES, column.name
    if not has_long_numbers(column) or rules_out_dates(name):
        return []
    is_named = has_date_or_time_name(name)
    layouts = [
        layout
        for layout in DIGIT_LAYOUTS
        if layout.startswith("YYYYMMDD") or (is_named if layout[6:] else has_date_name(name))
    ]
    # The first rows rule out nearly every column, which then need not be sorted.
    for part in (replace(column, values=column.values[: rules.rows_tried_first]), column):
        numbers = np.unique(_numbers(part))
        numbers = numbers[~np.isnan(numbers)]
        if not (layouts := [x for x in layouts if not np.isnat(_dates(numbers, x)).any()]):
            return []
    if are_calendar_numbers(numbers):
        return []
    is_varied = len(numbers) >= rules.min_distinct
    if with_full_years := [layout for layout in layouts if "YYYY" in layout]:
        # Invoices are numbered by day and then from 1, so hours that start at 1 must reach 24.
        hours = _fields(numbers, with_full_years[0])["h"]
        has_hours = is_varied and np.max(hours) >= (24 if np.min(hours) == 1 else 12)
        return with_full_years if is_named or has_hours else []
    return layouts if is_varied else []


def digit_layout(column: ParsedColumn, date_order: str | None) -> DigitLayout | None:
    """The column's digit layout, such as DDMMYYYY, or None if there is none or it is ambiguous.

    If several layouts give valid dates, one is chosen if it alone gives 28 or more different days
    of the month or, failing that, if it alone agrees with `date_order` ("dmy" or "mdy").
    """
    layouts = fitting_layouts(column)
    if len(layouts) < 2:
        return layouts[0] if layouts else None
    numbers = _numbers(column)
    days = {x: np.unique(_fields(numbers[~np.isnan(numbers)], x)["D"]) for x in layouts}
    with_all_days = [x for x in layouts if len(days[x]) >= DAYS_IN_SHORTEST_MONTH]
    in_order = [x for x in layouts if date_order and x[0] == date_order[0].upper()]
    return next((found[0] for found in (with_all_days, in_order) if len(found) == 1), None)


def as_digit_dates(column: ParsedColumn, layout: DigitLayout) -> ParsedColumn:
    """A column of digits as timestamps."""
    numbers, stored = _numbers(column), column.as_stored or column
    values = _dates(numbers, layout, is_birth_date(column.name))
    dates = replace(column, values=values, decisions=(f"Digits as dates, {layout}",))
    dates = replace(dates.with_conventions(layout), as_stored=stored)
    if len(strays := numbers[np.isnat(values) & ~np.isnan(numbers)]):
        return dates.as_unusable(invalid_date_message(column.name, f"dates as {layout}", strays[0]))
    if "YYYY" in layout:
        return dates
    years = np.unique(values[~np.isnat(values)].astype("M8[Y]")).astype(int) + 1970
    return with_century_noted(dates, years.tolist())


def are_calendar_numbers(numbers: Floats) -> bool:
    """Whether the numbers are all dates such as 20240131, or all months or weeks such as 202401.

    Such a column stays numeric, except that --time and --period read it as dates.
    """
    if not np.isnat(_dates(numbers, "YYYYMMDD")).any():
        return True
    years, parts = np.divmod(numbers, 100)
    first, last = DIGIT_DATE_RULES.years
    if not ((years >= first) & (years <= last) & (parts <= 53)).all():
        return False
    return bool(np.ptp(years) > 0 or 1 <= parts.min() <= parts.max() <= 12)


def _numbers(column: ParsedColumn) -> Floats:
    """The column's values as floats, with labels of digits converted."""
    if not column.is_labels:
        return np.asarray(column.values)
    numbers = column.values.categories.astype(float)
    return np.asarray(np.append(numbers, np.nan)[column.values.codes])


def _fields(numbers: Floats, layout: str) -> dict[str, Ints]:
    """The year, month, day, hour, minute and second, keyed by Y, M, D, h, m and s.

    A part that the layout lacks is 0.
    """
    fields: dict[str, Ints] = dict.fromkeys("YMDhms", np.zeros(len(numbers), np.int64))
    for run in re.finditer(r"(.)\1+", layout):
        fields[run[1]] = (
            numbers.astype(np.int64) // 10 ** (len(layout) - run.end()) % 10 ** len(run[0])
        )
    return fields


def _dates(numbers: Floats, layout: str, are_past: bool = False) -> Timestamps:
    """Each number as a timestamp, or NaT if it is invalid. One leading zero may be absent."""
    is_valid = (numbers >= 10 ** (len(layout) - 2)) & (numbers < 10 ** len(layout))
    is_valid &= numbers == np.rint(numbers)
    if not is_valid.any():
        return np.full(len(numbers), "NaT", "M8[us]")
    year, month, day, hour, minute, second = _fields(
        np.where(is_valid, numbers, 0), layout
    ).values()
    year = year if "YYYY" in layout else year_of_two_digits(year, are_past)
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    first, last = DIGIT_DATE_RULES.years
    is_valid &= (year >= first) & (year <= last) & (month >= 1) & (month <= 12)
    # Weather services number the hours from 1 to 24.
    is_valid &= (days.astype("M8[M]") == months) & (hour <= 24) & (minute < 60) & (second < 60)
    if are_past and "YYYY" not in layout:
        days = in_the_past(days)
    moments = days + (3600 * hour + 60 * minute + second).astype("m8[s]")
    return np.where(is_valid, moments.astype("M8[us]"), np.datetime64("NaT", "us"))
