"""Numbers and dates that seem to stand for a blank, such as -999. Only the user can be sure."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from kxray.core import Floats, Ints, Notice, listed
from kxray.io.cells.column import Column
from kxray.io.cells.days import Moments
from kxray.io.cells.labels import number_of, spell_number

# Runs of nines and their neighbours in a codebook, the ends of integer types, and fill values.
_CODE = re.compile(
    r"-[7-9]|-?9+[6-9](\.9+|\.25)?|-?9\.99+|-(66+|77+|88+)|777+|888+"
    r"|-3276[78]|32767|65535|-?214748364[78]|4294967295|-?(1|9\.9\d*|3\.40\d*)e\+(20|3\d)"
)
_NINES = (-99.0, -999.0, -9999.0, -99999.0)
_DATES = np.array(["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "9999-12-31"], "M8[D]")
_FEWEST_TIMES = 3
_MOST_NAMED = 3


def missing_codes(columns: Sequence[Column]) -> list[Notice]:
    holders: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        for code in _codes(column):
            holders[code].append(column)
    return [_notice(code, found, columns) for code, found in holders.items()]


def _codes(column: Column) -> list[str]:
    if column.distinct < 3 or column.doubt:
        return []
    if column.is_labels:
        return [code for code in map(spell_number, _NINES) if code in column.values.categories]
    if column.is_numbers:
        return list(map(spell_number, _number_codes(column.values)))
    return _date_codes(column.values.astype(_DATES.dtype))


def _date_codes(days: Moments) -> list[str]:
    ends = (end for end in (np.fmin.reduce(days), np.fmax.reduce(days)) if end in _DATES)
    ten_years = np.timedelta64(3650, "D")
    return [str(end) for end in ends if not (np.abs(days[days != end] - end) < ten_years).any()]


def _number_codes(values: Floats) -> list[float]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    within = [code for code in _NINES if low < code < high and _is_repeated(values, code)]
    is_round = -np.inf < low < 0 and low % 100 == 0 and _is_repeated(values, low)
    if not (within or is_round or _is_code(low) or _is_code(high)):
        return []  # as most columns do, without a sort
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    lows = len(list(takewhile(_is_code, distinct))) or int(is_round)
    highs = len(list(takewhile(_is_code, distinct[::-1])))
    at_ends = [*range(lows), *range(len(distinct) - highs, len(distinct))]
    rest = distinct[lows : len(distinct) - highs]
    apart = [at for at in at_ends if len(rest) > 1 and _is_apart(distinct[at], counts[at], rest)]
    peaks = [at for at in np.searchsorted(distinct, within) if _is_peak(counts, at)]
    return list(distinct[sorted({*apart, *peaks})].tolist())


def _is_apart(code: float, count: int, rest: Floats) -> bool:
    """Whether it is the only kind of negative value, or further from the rest than those spread."""
    gap, spread = np.abs(rest - code).min(), rest[-1] - rest[0]
    if code < 0 <= rest[0]:
        return bool(_is_code(code) or gap > 20 * spread / len(rest))
    return bool(gap > spread * (1 if count > 1 else 2 if code < 0 else 5))


def _is_peak(counts: Ints, at: int) -> bool:
    """Whether a value is far commoner than those on either side of it."""
    beside = np.r_[counts[max(at - 5, 0) : at], counts[at + 1 : at + 6]]
    return bool(counts[at] >= 5 * beside.max())


def _is_repeated(values: Floats, code: float) -> bool:
    return bool(np.count_nonzero(values == code) >= _FEWEST_TIMES)


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.10g}" if abs(value) < 1e15 else f"{value:.6g}") is not None


def _notice(code: str, holders: Sequence[Column], columns: Sequence[Column]) -> Notice:
    names, number = [column.name for column in holders], number_of(code)
    others = (c.values for c in columns if c.is_numbers and c.name not in names)
    # Where it is an honest value of another column, that one must keep it.
    is_shared = number is not None and any((values == number).any() for values in others)
    words = [f"{name}={code}" for name in names] if is_shared else [code]
    options = " ".join(f"--na {shlex.quote(word)}" for word in words[:_MOST_NAMED])
    message = (
        f"In {listed(names)}, {code} stands out like a code for missing, and is used as a value. "
        f"If it means a blank, pass {options}{' and so on' * (len(words) > _MOST_NAMED)}."
    )
    return Notice("missing_code", tuple(names), message)
