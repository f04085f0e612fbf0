"""Parses a column of strings as dates or as times, and records each decision made about it."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import CONVENTION_WORDING, UnparsedColumn, ambiguous_strings
from kxray.io.cells.date_names import has_date_or_time_name, is_birth_date
from kxray.io.cells.dates import NAT, Dates, may_be_dates, may_be_times, read_dates, read_times
from kxray.io.cells.days import Timestamps
from kxray.io.cells.periods import WEEK_CALENDARS, is_period, read_periods
from kxray.io.cells.strings import evenly_spaced
from kxray.io.cells.swapped_dates import find_swapped_dates

# Two-digit years that fall this many years from today get no warning about their century.
_YEARS_WITHOUT_WARNING = range(-50, 11)
_PERIOD_SAMPLE_SIZE = 10  # strings that are tested before a whole column is parsed; a judgement


def date_column(cells: UnparsedColumn, dates: Dates, timestamps: Timestamps) -> ParsedColumn:
    """A parsed column of dates, given the timestamp of each distinct string in `timestamps`."""
    offsets = None if dates.utc_offsets is None else cells.strings.per_row(dates.utc_offsets, 0)
    return ParsedColumn(cells.name, cells.strings.per_row(timestamps, NAT), utc_offsets=offsets)


def as_dates(cells: UnparsedColumn) -> ParsedColumn | None:
    """The column parsed as timestamps, or None if its strings are not dates.

    The order of day and month comes from --date-order, or else from the column's own dates, or else
    from other columns. If none shows it, the column is marked as unusable.
    """
    strings = cells.strings
    if not may_be_dates(strings.text):
        return None
    dates = read_dates(strings.text, cells.earlier_conventions, are_past=is_birth_date(cells.name))
    readings, best_orders = dates.readings, cells.best_fitting(dates.readings)
    if not cells.are_exceptions(cells.unparsed(readings["dmy"]) & cells.unparsed(readings["mdy"])):
        return None
    if dates.days and dates.days.may_lack_years:
        message = (
            f"{cells.example(~strings.markers)} could name a year or a day, so the column is "
            "read as labels. For dates, write the year in full."
        )
        return cells.as_labels().with_warning("ambiguous", message)
    order = cells.conventions.options.date_order or (
        best_orders[0] if len(best_orders) == 1 else cells.conventions.date_order(cells.name)
    )
    timestamps = readings[order or best_orders[0]]
    column = date_column(cells, dates, timestamps)
    if (unparsed := cells.unparsed(timestamps)).any():
        return cells.with_unparsed_noted(column, unparsed, "dates", excused=False)
    if dates.days and (swapped := find_swapped_dates(cells.name, strings)):
        return column.as_unusable(swapped.refusal)
    if order is None:
        return column.as_unusable(
            f"{cells.example(ambiguous_strings(readings))} could have the day or the month "
            "first, and no date in the table shows which. Pass --date-order dmy or mdy."
        )
    if ambiguous_strings(readings).any():
        column = column.with_decisions(f"Dates with {CONVENTION_WORDING[order]}")
    column = cells.with_convention_noted(column, order, readings)
    if dates.days is None or not dates.days.short_years:
        return column
    column = column.with_conventions(*dates.days.conventions)
    return with_century_noted(column, dates.days.short_years)


def as_periods(cells: UnparsedColumn) -> ParsedColumn | None:
    """The column parsed as the first days of periods such as Q1 2020, or None if it has none.

    The periods must be of one kind, such as all quarters or all weeks.
    """
    strings = cells.strings
    sample = evenly_spaced(strings.text, _PERIOD_SAMPLE_SIZE)
    short_years = has_date_or_time_name(cells.name)
    if 2 * sum(is_period(label, short_years=short_years) for label in sample) < len(sample):
        return None
    periods = read_periods(strings.text.to_pylist(), short_years=short_years)
    if not cells.are_exceptions(unparsed := cells.unparsed(periods.starts)):
        return None
    (unit,) = periods.units
    decision = f"Each {unit} as its first day"
    column = ParsedColumn(cells.name, strings.per_row(periods.starts, NAT))
    column = column.with_conventions("periods")
    if unparsed.any():
        return cells.with_unparsed_noted(column, unparsed, "dates", excused=False)
    if periods.calendar:
        decision += f", numbered as by {WEEK_CALENDARS[periods.calendar].described}"
        column = column.with_conventions(periods.calendar)
    return column.with_decisions(decision)


def as_times(cells: UnparsedColumn) -> ParsedColumn | None:
    """The column as seconds, or None unless every value is a time of day or a duration."""
    strings = cells.strings
    if not may_be_times(strings.text) or cells.unparsed(seconds := read_times(strings.text)).any():
        return None
    decision = "Times of day and durations as seconds"
    column = ParsedColumn(cells.name, strings.per_row(seconds, np.nan), decisions=(decision,))
    with_hours_first = read_times(strings.text, minutes_first=False)
    if np.array_equal(seconds, with_hours_first, equal_nan=True):
        return column.with_conventions("clock")
    return column.with_conventions("clock", "minutes")


def with_century_noted(column: ParsedColumn, years: Sequence[int]) -> ParsedColumn:
    """The column with a note of the full `years` (sorted) that its two-digit years were read as.

    It also gets a `century` warning if they lie far in the past or the future.
    """
    if not years:
        return column
    first_and_last = years[0], years[-1]
    span = " to ".join(map(str, dict.fromkeys(first_and_last)))
    written_first = ", written first," * ("ymd" in column.conventions)
    column = column.with_decisions(f"Years of two digits{written_first} as {span}")
    if all(year - date.today().year in _YEARS_WITHOUT_WARNING for year in first_and_last):
        return column
    message = (
        f"In '{column.name}', years of two digits are read as {span}. If that is the wrong "
        "century, write them in full."
    )
    return column.with_warning("century", message)
