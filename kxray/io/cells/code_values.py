"""Reads unmistakable missing-value codes, such as -999 among temperatures, as blanks."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from kxray.core import Floats
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import number_of
from kxray.io.table_format import NumberRange

# Common missing-value codes: survey codes such as 99, 998 and -77, the limits of integer types, and
# floating-point fill values such as 1e20.
_USUAL_CODE = re.compile(
    r"-[7-9]|-?9+[6-9](\.9+|\.25)?|-?9\.99+|-(66+|77+|88+)|777+|888+"
    r"|-3276[78]|32767|65535|-?214748364[78]|4294967295|-?(1|9\.9\d*|3\.40\d*)e\+(20|3\d)"
)
_SATURATED = (32767, 65535)  # also what a 16-bit instrument records at the top of its range
_CODE_LABEL = r"-999+(?:\.0+)?"


@dataclass(frozen=True)
class UnmistakableCodeRules:
    """Thresholds above which a value such as 999 is read as missing without asking the user.

    Each ratio is a threshold for the code's magnitude divided by the largest magnitude among the
    column's other values of the same sign. A code with more digits is less likely to be a
    measurement, so its threshold is lower. All are set by judgement.
    """

    long_code_ratio: float = 2  # for -999, 9999 and longer codes
    short_code_ratio: float = 4  # for -99 and 999
    # If this share of the distinct values above 10 end in 9 or .99, they are prices, as is 999.
    price_share: float = 0.5


UNMISTAKABLE_CODE_RULES = UnmistakableCodeRules()


def with_codes_blank(column: ParsedColumn, earlier: NumberRange) -> ParsedColumn:
    """The numeric column with NaN for clear missing-value codes, and its `number_range` set.

    `earlier` has the range and the codes of this column's rows that were read before. Those codes
    always become NaN. A new code, such as -999, must lie far outside both that range and the range
    of the column's other values.
    """
    column = without_codes(column, earlier.codes)
    low, high = _limits(column.values)
    if _is_usual_code(low) or _is_usual_code(high):  # most columns are spared the sort
        distinct = np.unique(column.values[np.isfinite(column.values)])
        suspects, rest = split_off_usual_codes(distinct)
        if are_prices(rest):
            suspects = suspects[suspects < 0]
        others = earlier.widened(*_limits(rest))
        column = without_codes(
            column, tuple(c for c in suspects.tolist() if _stands_out(c, others))
        )
        low, high = _limits(column.values)
    codes = tuple(sorted({*earlier.codes, *column.blanked_codes}))
    return replace(column, number_range=replace(earlier.widened(low, high), codes=codes))


def with_known_codes_blank(column: ParsedColumn, first: NumberRange) -> ParsedColumn:
    """A second table's numeric column, with NaN for its missing-value codes.

    `first` has the range and the codes of the same column in the first table. Those codes become
    NaN, and so do common codes, such as -999, that lie far outside that range. No cell's value thus
    depends on the other cells of the second table.
    """
    values, ratio = column.values, UNMISTAKABLE_CODE_RULES.long_code_ratio
    low, high = ratio * min(first.low, 0), ratio * max(first.high, 0)
    beyond = np.unique(values[(values <= low) | (values >= high)])
    new_codes = (c for c in beyond.tolist() if _is_usual_code(c) and _stands_out(c, first))
    return replace(without_codes(column, (*first.codes, *new_codes)), number_range=first)


def without_codes(column: ParsedColumn, codes: tuple[float, ...]) -> ParsedColumn:
    """A column of numbers or labels in which the cells that hold one of the `codes` are blank."""
    if not codes:
        return column
    values = column.values
    if column.is_labels:
        numbers = {label: number_of(label) for label in values.categories}
        found = {label: x for label, x in numbers.items() if x is not None and x in codes}
        present, blanked = list(found.values()), values.remove_categories(list(found))
    else:
        is_code = np.isin(values, codes)
        present, blanked = np.unique(values[is_code]).tolist(), np.where(is_code, np.nan, values)
    if not present:
        return column
    return replace(
        column,
        values=blanked,
        blanked_codes=tuple(sorted({*column.blanked_codes, *present})),
        as_stored=column.as_stored or column,
    )


def codes_among_labels(column: ParsedColumn) -> tuple[float, ...]:
    """The missing-value codes -999, -9999 and so on among the column's labels, as floats.

    The result is empty if any other label is a negative number with three or more digits before the
    point, such as -250.
    """
    labels = column.values.categories
    negative = labels[labels.str.fullmatch(r"-\d{3,}(?:\.\d+)?")]
    return tuple(map(float, negative)) if negative.str.fullmatch(_CODE_LABEL).all() else ()


def split_off_usual_codes(distinct: Floats) -> tuple[Floats, Floats]:
    """The (codes, other values) among sorted, distinct numbers.

    The codes are common missing-value codes, such as -999, at the low or the high end.
    """
    start = len(list(takewhile(_is_usual_code, distinct)))
    stop = len(distinct) - len(list(takewhile(_is_usual_code, distinct[start:][::-1])))
    return np.r_[distinct[:start], distinct[stop:]], distinct[start:stop]


def has_usual_code_at_an_end(values: Floats) -> bool:
    return any(map(_is_usual_code, _limits(values)))


def are_prices(distinct: Floats) -> bool:
    """Whether at least half of the distinct values above 10 end in 9 or .99, as 49 and 24.99 do."""
    large = distinct[distinct > 10]
    end_in_nine = (large % 10 == 9) | np.isclose(large % 1, 0.99)
    return bool(len(large) and end_in_nine.mean() >= UNMISTAKABLE_CODE_RULES.price_share)


def _stands_out(code: float, others: NumberRange) -> bool:
    """Whether a common missing-value code is too far outside the range `others` to be data."""
    is_long = code <= -666 or (code >= 7777 and code not in _SATURATED)
    is_short = -100 < code <= -99 or 777 <= code < 1000
    # Beside one other value, as in 0 or 999, a code may be the only amount that is ever charged.
    if not others.low < others.high and code > -666:
        return False
    rules = UNMISTAKABLE_CODE_RULES
    ratio = rules.long_code_ratio if is_long else rules.short_code_ratio
    furthest = others.high if code > 0 else -others.low
    return (is_long or is_short) and abs(code) >= ratio * furthest


def _limits(values: Floats) -> tuple[float, float]:
    """The least and the greatest finite value. Without any, they are inf and -inf."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if low == -np.inf or high == np.inf:
        return _limits(values[np.isfinite(values)])
    return float(low), float(high)


def _is_usual_code(value: float) -> bool:
    digits = f"{value:.10g}" if abs(value) < 1e15 else f"{value:.6g}"
    return _USUAL_CODE.fullmatch(digits) is not None
