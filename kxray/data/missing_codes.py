"""Numbers and dates that seem to stand for a blank, such as -999. Only the user can be sure."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from kxray.core import Floats, Ints, Notice, listed
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.days import Timestamps
from kxray.io.cells.labels import number_of, number_to_label

# Common missing-value codes: survey codes such as 99, 998 and -77, the limits of integer types, and
# floating-point fill values such as 1e20.
_CODE = re.compile(
    r"-[7-9]|-?9+[6-9](\.9+|\.25)?|-?9\.99+|-(66+|77+|88+)|777+|888+"
    r"|-3276[78]|32767|65535|-?214748364[78]|4294967295|-?(1|9\.9\d*|3\.40\d*)e\+(20|3\d)"
)
_CODES_WITHIN_RANGE = (-99.0, -999.0, -9999.0, -99999.0)  # looked for even between other values
_DATE_CODES = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "9999-12-31"], "M8[D]"
)


@dataclass(frozen=True)
class MissingCodeRules:
    """How far a value must stand out to be taken for a code. All are judgements."""

    min_occurrences: int = 3  # for a code inside the data's range, or a minimum such as -500
    peak_ratio: int = 5  # a code must be this many times as frequent as each neighbouring value
    peak_neighbours: int = 5  # distinct values on each side
    min_mean_gaps: int = 20  # from a lone negative value to the rest, in mean gaps among the rest
    min_days_apart: int = 3650  # from a date to every other
    max_codes_in_advice: int = 3


MISSING_CODE_RULES = MissingCodeRules()


def missing_code_warnings(columns: Sequence[ParsedColumn]) -> list[Notice]:
    """One warning for each suspected code, which names all the columns that have it."""
    holders: dict[str, list[ParsedColumn]] = defaultdict(list)
    for column in columns:
        for code in _suspected_codes(column):
            holders[code].append(column)
    return [_warning(code, with_code, columns) for code, with_code in holders.items()]


def _suspected_codes(column: ParsedColumn) -> list[str]:
    if column.distinct < 3 or column.unusable_reason:
        return []
    if column.is_labels:
        codes = map(number_to_label, _CODES_WITHIN_RANGE)
        return [code for code in codes if code in column.values.categories]
    if column.is_numbers:
        return list(map(number_to_label, _number_codes(column.values)))
    return _date_codes(column.values.astype(_DATE_CODES.dtype))


def _date_codes(days: Timestamps) -> list[str]:
    """The earliest and the latest date, if they are usual codes and far from all the others."""
    ends = (end for end in (np.fmin.reduce(days), np.fmax.reduce(days)) if end in _DATE_CODES)
    near = np.timedelta64(MISSING_CODE_RULES.min_days_apart, "D")
    return [str(end) for end in ends if not (np.abs(days[days != end] - end) < near).any()]


def _number_codes(values: Floats) -> list[float]:
    """The common missing-value codes that are outliers in `values`, or spikes in frequency."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    within = [c for c in _CODES_WITHIN_RANGE if low < c < high and _is_repeated(values, c)]
    is_low_round = -np.inf < low < 0 and low % 100 == 0 and _is_repeated(values, low)
    if not (within or is_low_round or _is_usual_code(low) or _is_usual_code(high)):
        return []  # most columns end here, without a sort
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low_codes = len(list(takewhile(_is_usual_code, distinct))) or int(is_low_round)
    high_codes = len(list(takewhile(_is_usual_code, distinct[::-1])))
    at_ends = [*range(low_codes), *range(len(distinct) - high_codes, len(distinct))]
    rest = distinct[low_codes : len(distinct) - high_codes]
    apart = [at for at in at_ends if len(rest) > 1 and _is_apart(distinct[at], counts[at], rest)]
    peaks = [at for at in np.searchsorted(distinct, within) if _is_peak(counts, at)]
    return list(distinct[sorted({*apart, *peaks})].tolist())


def _is_apart(code: float, count: int, rest: Floats) -> bool:
    """Whether a suspected code is an outlier relative to the other values, the sorted `rest`.

    It is if it is negative and they are not, or if its distance from them exceeds their range. A
    value that occurs once must be further out, since it may be an ordinary outlier.
    """
    gap, spread = np.abs(rest - code).min(), rest[-1] - rest[0]
    if code < 0 <= rest[0]:
        mean_gap = spread / len(rest)
        return bool(_is_usual_code(code) or gap > MISSING_CODE_RULES.min_mean_gaps * mean_gap)
    return bool(gap > spread * (1 if count > 1 else 2 if code < 0 else 5))


def _is_peak(counts: Ints, at: int) -> bool:
    """Whether a value is far commoner than those on either side of it."""
    reach = MISSING_CODE_RULES.peak_neighbours
    neighbours = np.r_[counts[max(at - reach, 0) : at], counts[at + 1 : at + reach + 1]]
    return bool(counts[at] >= MISSING_CODE_RULES.peak_ratio * neighbours.max())


def _is_repeated(values: Floats, code: float) -> bool:
    return bool(np.count_nonzero(values == code) >= MISSING_CODE_RULES.min_occurrences)


def _is_usual_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.10g}" if abs(value) < 1e15 else f"{value:.6g}") is not None


def _warning(code: str, holders: Sequence[ParsedColumn], columns: Sequence[ParsedColumn]) -> Notice:
    names, number = [column.name for column in holders], number_of(code)
    others = (c.values for c in columns if c.is_numbers and c.name not in names)
    # If it is an ordinary value in another column, --na must name the columns that it is for.
    is_shared = number is not None and any((values == number).any() for values in others)
    na_values = [f"{name}={code}" for name in names] if is_shared else [code]
    most = MISSING_CODE_RULES.max_codes_in_advice
    options = " ".join(f"--na {shlex.quote(value)}" for value in na_values[:most])
    message = (
        f"In {listed(names)}, {code} stands out like a code for missing, and is used as a value. "
        f"If it means a blank, pass {options}{' and so on' * (len(na_values) > most)}."
    )
    return Notice("missing_code", tuple(names), message)
