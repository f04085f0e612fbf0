"""A column of words as dates or times, if that is what they are."""

import re
from dataclasses import replace
from datetime import date

import numpy as np

from kxray.io.cells.categories import merged_labels
from kxray.io.cells.column import Column
from kxray.io.cells.conventions import NAMES, Cells, differing
from kxray.io.cells.dates import NO_MOMENT, may_be_clocks, may_be_dates, read_clocks, read_dates
from kxray.io.cells.days import Days

_BIRTH = re.compile(
    r"(?i)birth|born|(^|[^a-z])(dob|bday)($|[^a-z])|geb(urt|oren)|naissance|nasc|nacim"
)
_PLAIN_YEARS = range(-50, 11)  # from now: where nobody doubts the century


def as_dates(cells: Cells) -> Column | None:
    words = cells.words
    if not may_be_dates(words.text):
        return None
    dates = read_dates(words.text, cells.usual, are_past=bool(_BIRTH.search(cells.name)))
    readings, orders = dates.readings, cells.best_fitting(dates.readings)
    if not cells.are_exceptions(cells.strays(readings["dmy"]) & cells.strays(readings["mdy"])):
        return None
    if dates.days and dates.days.may_lack_years:
        message = (
            f"{cells.example(~words.markers)} could name a year or a day, so the column is read as "
            "labels. For dates, write the year in full."
        )
        return merged_labels(cells.name, words).warned("ambiguous", message)
    settled = cells.conventions.options.date_order or (
        orders[0] if len(orders) == 1 else cells.conventions.date_order(cells.name)
    )
    moments = readings[settled or orders[0]]
    ahead = None if dates.ahead is None else words.spread(dates.ahead, 0)
    column = Column(cells.name, words.spread(moments, NO_MOMENT), ahead=ahead)
    if (strays := cells.strays(moments)).any():
        return cells.with_strays(column, strays, "dates", excused=False)
    if settled is None:
        doubt = (
            f"{cells.example(differing(readings))} could have the day or the month first, and no "
            "date in the table settles it. Pass --date-order dmy or mdy."
        )
        return replace(column, doubt=doubt)
    if differing(readings).any():
        column = replace(column, decisions=(f"Dates with {NAMES[settled]}",))
    return _with_years_noted(cells.read_by(column, settled, readings), dates.days)


def as_clocks(cells: Cells) -> Column | None:
    words = cells.words
    if not may_be_clocks(words.text) or cells.strays(seconds := read_clocks(words.text)).any():
        return None
    decision = "Times of day and durations as seconds"
    return Column(cells.name, words.spread(seconds, np.nan), decisions=(decision,))


def _with_years_noted(column: Column, days: Days | None) -> Column:
    if days is None or not days.short_years:
        return column
    ends = days.short_years[0], days.short_years[-1]
    span = " to ".join(map(str, dict.fromkeys(ends)))
    decision = f"Years of two digits{', written first,' * ('ymd' in days.conventions)} as {span}"
    column = replace(column, decisions=(*column.decisions, decision)).following(*days.conventions)
    if all(year - date.today().year in _PLAIN_YEARS for year in ends):
        return column
    message = (
        f"In '{column.name}', years of two digits are read as {span}. If that is the wrong "
        "century, write them in full."
    )
    return column.warned("century", message)
