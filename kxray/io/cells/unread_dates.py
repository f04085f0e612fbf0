"""Recognizes a column of dates that could not be read as dates, and says why."""

import re

import numpy as np

from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.date_names import has_date_or_time_name, rules_out_dates
from kxray.io.cells.digit_dates import fitting_layouts
from kxray.io.cells.periods import is_period, read_periods

# Judgements: how many labels are examined, and what share of them must look like dates.
_LABELS_EXAMINED, _LEAST_SHARE = 60, 0.9
_LONGEST_DATE = 50  # characters
_LEAST_DATE_NUMBER = 10_000  # smaller numbers count the days or weeks of a study

_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"
_DATE_SHAPES = re.compile(
    # A year among numbers of one or two digits, as in 2024_01_31, 2024-W05-3 or 14h 31/01/2024.
    rf"(?i)(?=.*{_YEAR})(?:(?:\d{{4}}|\d\d?)(?:[\W_thw]+|$)){{3,}}"
    # A day in digits with an hour, and a financial year.
    r"|(?:19|20)\d\d[01]\d[0-3]\d[ :T][0-2]\d(?::?[0-5]\d)?"
    rf"|FY ?(?:{_YEAR}|\d\d)\b.*|Q[1-4] ?FY ?\d+|{_YEAR}[-/–](?:19|20)?\d\d"
)
# The names of months in the main languages of Western Europe begin in these ways.
_MONTH = (
    r"jan|jän|ene|gen|f[eé][bv]|m[aä]r|mrt|maa|a[bpv]r|ma[gijy]|mei|ju[iln]|giu|lug|a[ou][gû]|ago"
    r"|se[pt]|o[cktu]t|no[iv]|d[eéi][csz]"
)
_MONTH_OR_SEASON = re.compile(
    rf"(?i)(?<![^\W\d_])({_MONTH}|spring|summer|autumn|fall|winter)|[年년]"
)


def why_unread(column: ParsedColumn, *, looks_assigned: bool = False) -> str | None:
    """A sentence on why a column of dates is labels or numbers, or None if it has no dates.

    `looks_assigned` says that its values would otherwise pass for identifiers.
    """
    start = f"'{column.name}' holds dates that kxray cannot read"
    if column.is_numbers:
        if len(layouts := fitting_layouts(column)) > 1:
            return (
                f"{start}, since they could be {' or '.join(layouts)}. Write them as 2024-01-31 "
                "or, if the year is last, pass --date-order dmy or mdy."
            )
        if not (looks_assigned and has_date_or_time_name(column.name)):
            return None
        if (least := np.nanmin(column.values)) < _LEAST_DATE_NUMBER:
            return None
        return f"{start}, such as {least:.15g}. Write them as 2024-01-31."
    if not column.is_labels or not column.distinct or rules_out_dates(column.name):
        return None
    labels = column.values.categories
    sample = labels[:: -(-len(labels) // _LABELS_EXAMINED)].tolist()
    dates = [x for x in sample if len(x) <= _LONGEST_DATE and _is_like_a_date(x, column.name)]
    years = [x for x in sample if re.fullmatch(_YEAR, x)]
    if not dates or len({*dates, *years}) < _LEAST_SHARE * len(sample):
        return None
    periods = [label for label in sample if is_period(label)]
    others = [label for label in sample if not is_period(label)]
    if periods and others:
        return (
            f"{start}, since it mixes periods such as '{periods[0]}' and '{others[0]}'. Keep the "
            "rows of one kind of period."
        )
    if periods and read_periods(periods).units == {"week"}:
        return f"{start}, since no calendar has all its weeks. Give each week's first day."
    return f"{start}, such as '{dates[len(dates) // 2]}'. Write them as 2024-01-31."


def _is_like_a_date(label: str, name: str) -> bool:
    has_year, numbers = re.search(_YEAR, label), re.findall(r"\d+", label)
    if is_period(label) or _DATE_SHAPES.fullmatch(label):
        return True
    if _MONTH_OR_SEASON.search(label) and numbers:
        return bool(has_year) or max(map(len, numbers)) == 2
    return has_date_or_time_name(name) and bool(has_year or re.search(r"\d[-/]\d+[-/]\d", label))
