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
    # A year among numbers of one or two digits, as in 2024_01_31 or 14h 31/01/2024.
    rf"(?i)(?=.*{_YEAR})(?:(?:\d{{4}}|\d\d?)(?:[\W_thw]+|$)){{3,}}"
    # A day in digits, with a time of day or with letters between its parts.
    r"|(?:19|20)\d\d[01]\d[0-3]\d[-_ ]?[0-2]\d(?::?[0-5]\d){0,2}(?:\d{3})?(?:Z|[-+]\d{4})?"
    rf"|{_YEAR}M\d\dD\d\d"
    # A month's name in any language, a quarter in Roman numerals, and a financial year.
    rf"|[0-3]?\d\.? [^\W\d]{{3,10}}\.? {_YEAR}|{_YEAR}\W?(?:I{{1,3}}|IV)|(?:I{{1,3}}|IV)\W+{_YEAR}"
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
    """A message that says why a column that seems to hold dates was not parsed as dates.

    It is None if the column does not seem to hold dates. Set `looks_assigned` if the column would
    otherwise be reported as an identifier. Long runs of digits then count as dates too, if the
    column is named like a date or a time.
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
    is_named = has_date_or_time_name(column.name)
    in_named_column = re.compile(rf"{_YEAR}|\d[-/]\d+[-/]\d" + r"|\d{6}" * looks_assigned)
    dates = [
        label
        for label in sample
        if len(label) <= _LONGEST_DATE
        and (is_like_a_date(label) or (is_named and in_named_column.search(label)))
    ]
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
        return f"{start}, since no calendar has all its week numbers. Give each week's first day."
    return f"{start}, such as '{dates[len(dates) // 2]}'. Write them as 2024-01-31."


def is_like_a_date(label: str) -> bool:
    """Whether a label has the shape of a date or a period, even one that cannot be read."""
    if is_period(label) or _DATE_SHAPES.fullmatch(label):
        return True
    if not _MONTH_OR_SEASON.search(label) or not (numbers := re.findall(r"\d+", label)):
        return False
    return bool(re.search(_YEAR, label)) or max(map(len, numbers)) == 2
