"""Reads a spreadsheet's serial dates, which count days from 30 December 1899."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.core.shell import shell_word
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.date_names import has_date_name, is_birth_date

_ORIGIN = np.datetime64("1899-12-30", "us")
_LAST_SERIAL = 2_958_465  # 31 December 9999
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class SerialDateRules:
    """The day numbers that are read as a spreadsheet's dates. All are judgements."""

    earliest: int = 18_264  # 1950
    earliest_birth: int = 367  # 1901
    latest: int = 73_051  # 2100
    # At least one date must lie in this range, 1982 to 2050. SAS and Stata count days from 1960,
    # and R from 1970, so their day numbers stay below the range until 2042.
    recent: tuple[int, int] = (30_000, 55_153)
    least_day_count: int = 3_650  # smaller numbers may count the days of a study


SERIAL_DATE_RULES = SerialDateRules()


def are_serial_dates(column: ParsedColumn) -> bool:
    """Whether a column of numbers is named as a date, and holds a spreadsheet's day numbers."""
    if not has_date_name(column.name):
        return False
    rules, days = SERIAL_DATE_RULES, column.values[~np.isnan(column.values)]
    earliest = rules.earliest_birth if is_birth_date(column.name) else rules.earliest
    return bool(
        ((days >= rules.recent[0]) & (days <= rules.recent[1])).any()
        and ((days >= earliest) & (days <= rules.latest)).all()
        and not _are_yymmdd(days)
    )


def may_be_day_counts(column: ParsedColumn) -> bool:
    """Whether a column of numbers is named as a date, and may count days from some origin."""
    if not column.is_numbers or not has_date_name(column.name) or not column.distinct:
        return False
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    return bool(low >= SERIAL_DATE_RULES.least_day_count and high <= SERIAL_DATE_RULES.latest)


def as_serial_dates(column: ParsedColumn) -> ParsedColumn:
    """A column of day numbers as timestamps, with fractions of a day to the nearest second."""
    days = column.values
    is_valid = (days >= 1) & (days < _LAST_SERIAL + 1)
    seconds = np.rint(np.where(is_valid, days, 0) * _SECONDS_PER_DAY).astype("m8[s]")
    dates = ParsedColumn(
        column.name,
        np.where(is_valid, _ORIGIN + seconds, np.datetime64("NaT", "us")),
        unusable_reason=column.unusable_reason,
        warnings=column.warnings,
        decisions=(*column.decisions, "A spreadsheet's day numbers as dates"),
        conventions=(*column.conventions, "serial"),
        blanked_codes=column.blanked_codes,
        number_range=column.number_range,
        as_stored=column.as_stored or column,
    )
    if len(strays := days[~is_valid & ~np.isnan(days)]):
        held = "a spreadsheet's serial dates"
        return dates.as_unusable(invalid_date_message(column.name, held, strays[0]))
    return dates


def invalid_date_message(name: str, held: str, number: float) -> str:
    """The error message for a number that is not a valid date, in a column of dates as numbers."""
    return (
        f"'{name}' holds {held}, but {number:.15g} is not a valid date. Fix it, pass "
        f"--na {number:.15g} to read it as blank, or pass --numeric {shell_word(name)} to read the "
        "column as numbers."
    )


def _are_yymmdd(numbers: Floats) -> bool:
    """Whether all numbers could be dates written as YYMMDD, and fall in three or more months.

    A leading zero may have been lost, as in 50131 for 31 January 2005.
    """
    months, days = numbers // 100 % 100, numbers % 100
    are_valid = (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    return bool(are_valid.all() and len(np.unique(numbers // 100)) > 2)
