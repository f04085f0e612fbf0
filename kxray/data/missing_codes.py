"""Finds doubtful missing-value codes, such as 99 among ratings, and words the warnings.

Unmistakable codes have already been made missing by `kxray.io.cells.code_values`. A doubtful code
is kept as a value in an input, and refused in a target.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Notice, listed
from kxray.core.shell import shell_word
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.cells.code_values import (
    are_prices,
    has_usual_code_at_an_end,
    split_off_usual_codes,
    with_codes_blank,
)
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.days import Timestamps
from kxray.io.cells.labels import number_of, number_to_label
from kxray.io.table_format import ColumnFormat, NumberRange

_CODES_WITHIN_RANGE = (-99.0, -999.0, -9999.0, -99999.0)  # looked for even between other values
_DATE_CODES = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "9999-12-31"], "M8[D]"
)


@dataclass(frozen=True)
class DoubtfulCodeRules:
    """How far a value must stand out to be suspected of being a code. All are judgements."""

    min_occurrences: int = 3  # for a code inside the data's range, or a minimum such as -500
    peak_ratio: int = 5  # a code must be this many times as frequent as each neighbouring value
    peak_neighbours: int = 5  # distinct values on each side
    # The least distance from a code to the other values, in units of their mean spacing. It applies
    # to a code that is the only negative value, or that has three digits or more and recurs.
    min_mean_gaps: int = 20
    min_relative_gap: float = 0.2  # of the code's size: 99 is no code beside the years 92 and 95
    # Values expected in that gap under top-coding; a Poisson count with this mean is 0 with
    # probability 2%.
    min_expected_in_gap: float = 4
    min_days_apart: int = 3650  # from a date to every other
    max_codes_in_advice: int = 3


DOUBTFUL_CODE_RULES = DoubtfulCodeRules()


def blanked_code_warnings(codes_by_column: Mapping[str, Sequence[float]]) -> list[Notice]:
    """One warning for each code that was made blank, which names all the columns that have it."""
    return [
        Notice(
            "missing_code",
            names,
            f"In {listed(names)}, {code} stands out as a code for missing, and is read as blank, "
            "as --na would read it. --numeric keeps it as a value.",
        )
        for code, names in _columns_by_code(codes_by_column).items()
    ]


def kept_code_warnings(columns: Sequence[ParsedColumn], *, against_baseline: bool) -> list[Notice]:
    """Warnings about clear missing-value codes, such as -999, that are being used as numbers.

    There is one warning for each code. With `against_baseline`, it gives as the reason that the
    baseline table does not read the code as missing.
    """
    reason = ", since the baseline does not read it as blank" if against_baseline else ""
    numeric = (ParsedColumn(c.name, c.values) for c in columns if c.is_numbers)
    found = {c.name: with_codes_blank(c, NumberRange()).blanked_codes for c in numeric}
    return [
        Notice(
            "missing_code",
            names,
            f"In {listed(names)}, {code} stands out as a code for missing, and is used as a "
            f"value{reason}. --na {code} reads it as blank.",
        )
        for code, names in _columns_by_code(found).items()
    ]


def doubtful_code_warnings(columns: Sequence[ParsedColumn]) -> list[Notice]:
    """One warning for each suspected code that is used as a value, which names its columns."""
    holders: dict[str, list[str]] = defaultdict(list)
    for column in columns:
        for code in _doubtful_codes(column):
            holders[code].append(column.name)
    return [_doubt_warning(code, names, columns) for code, names in holders.items()]


def with_doubtful_code_refused(target: ParsedColumn, first: ColumnFormat | None) -> ParsedColumn:
    """The target, marked as unusable if a value may be a missing-value code, else unchanged.

    `first` is None for the main table. For a second table, such as that of --test, it is the
    target's format in the main table. Numbers within the main table's range are then accepted, and
    labels such as NA are not checked.
    """
    codes = _doubtful_codes(target, of_classes=True)
    if first:
        known = first.number_range
        codes = [code for code in codes if not known.low <= float(code) <= known.high]
    elif target.is_labels:
        codes += _classes_like_blanks(target.values.categories)
    if not codes or target.unusable_reason or "verbatim" in target.conventions:
        return target
    words = (shell_word(f"{target.name}={code}", bare_if_plain=True) for code in codes)
    blanking = " ".join(f"--na {word}" for word in words)
    keeping = "--categorical" if target.is_labels else "--numeric"
    return target.as_unusable(
        f"In the target '{target.name}', {listed(codes)} may be a code for missing. Pass "
        f"{blanking} if it means a blank, or {keeping} "
        f"{shell_word(target.name, bare_if_plain=True)} if it is a value."
    )


def _classes_like_blanks(labels: pd.Index) -> list[str]:
    """The class labels that may mean missing, such as "NA" and "?".

    "None" and "-" are never returned, and nor is "NA" if all labels are two-letter codes like "EU".
    """
    if labels.str.fullmatch("[A-Z]{2}").all():
        return []
    return [x for x in labels if x in MISSING_MARKERS and x not in ("None", "none", "-")]


def _columns_by_code(codes_by_column: Mapping[str, Sequence[float]]) -> dict[str, tuple[str, ...]]:
    names: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for name, codes in codes_by_column.items():
        for code in codes:
            names[number_to_label(code)] += (name,)
    return names


def _doubtful_codes(column: ParsedColumn, *, of_classes: bool = False) -> list[str]:
    """The values of a column that may be missing-value codes, as strings.

    A column of labels is searched only if `of_classes` is set, for labels that are numbers.
    """
    if column.distinct < 3 or column.unusable_reason or (column.is_labels and not of_classes):
        return []
    values = column.values
    if column.is_labels:
        numbers = np.array([number_of(label) for label in values.categories], float)
        values = np.append(numbers, np.nan)[values.codes]
    elif not column.is_numbers:
        return _date_codes(values.astype(_DATE_CODES.dtype))
    return list(map(number_to_label, _number_codes(values)))


def _date_codes(days: Timestamps) -> list[str]:
    """The dates in `days` that seem to stand for missing, such as 9999-12-31, as strings.

    Only the earliest and the latest date are tested. Each must be in `_DATE_CODES`, and at least
    `min_days_apart` days from every other date.
    """
    ends = (end for end in (np.fmin.reduce(days), np.fmax.reduce(days)) if end in _DATE_CODES)
    near = np.timedelta64(DOUBTFUL_CODE_RULES.min_days_apart, "D")
    return [str(end) for end in ends if not (np.abs(days[days != end] - end) < near).any()]


def _number_codes(values: Floats) -> list[float]:
    """The common missing-value codes that are outliers in `values`, or spikes in frequency."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    within = [c for c in _CODES_WITHIN_RANGE if low < c < high and _is_repeated(values, c)]
    is_low_round = -np.inf < low < -100 and low % 100 == 0 and _is_repeated(values, low)
    if not (within or is_low_round or has_usual_code_at_an_end(values)):
        return []  # most columns end here, without a sort
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    at_ends, rest = split_off_usual_codes(distinct)
    if is_low_round and low in rest:
        at_ends, rest = np.r_[low, at_ends], rest[1:]
    if are_prices(rest):
        at_ends = at_ends[at_ends < 0]
    suspects = np.searchsorted(distinct, at_ends)
    apart = [at for at in suspects if len(rest) > 1 and _is_apart(distinct[at], counts[at], rest)]
    peaks = [at for at in np.searchsorted(distinct, within) if _is_peak(counts, at)]
    return list(distinct[sorted({*apart, *peaks})].tolist())


def _is_apart(code: float, count: int, rest: Floats) -> bool:
    """Whether `code`, which occurs `count` times, is an outlier from the sorted values `rest`.

    It is if its distance to the nearest of them exceeds their range. A code that occurs once must
    be further out, since it may be an ordinary outlier. A smaller gap, if wide compared with the
    spacing of `rest`, is enough for the only negative value and for a recurring code such as 999.
    Such a gap rules out top-coding, where the other values would run right up to the cap.
    """
    rules = DOUBTFUL_CODE_RULES
    gap, spread = np.abs(rest - code).min(), rest[-1] - rest[0]
    if gap < rules.min_relative_gap * abs(code):
        return False
    is_wide = gap > rules.min_mean_gaps * spread / len(rest)
    if code < 0 <= rest[0] and (is_wide or (count > 1 and code % 100 != 0)):
        return True
    is_long = abs(code) > 100 and code % 100 != 0
    # If `count` values of a 1/x tail had been top-coded, about this many would lie in the gap.
    expected_in_gap = count * gap / abs(code)
    if is_long and is_wide and expected_in_gap >= rules.min_expected_in_gap:
        return True
    return bool(gap > spread * (1 if count > 1 else 2 if code < 0 else 5))


def _is_peak(counts: Ints, at: int) -> bool:
    """Whether `counts[at]` is at least `peak_ratio` times each of the counts near it."""
    reach = DOUBTFUL_CODE_RULES.peak_neighbours
    neighbours = np.r_[counts[max(at - reach, 0) : at], counts[at + 1 : at + reach + 1]]
    return bool(counts[at] >= DOUBTFUL_CODE_RULES.peak_ratio * neighbours.max())


def _is_repeated(values: Floats, code: float) -> bool:
    return bool(np.count_nonzero(values == code) >= DOUBTFUL_CODE_RULES.min_occurrences)


def _doubt_warning(code: str, names: Sequence[str], columns: Sequence[ParsedColumn]) -> Notice:
    number = number_of(code)
    others = (c.values for c in columns if c.is_numbers and c.name not in names)
    # If it is an ordinary value in another column, --na must name the columns that it is for.
    is_shared = number is not None and any((values == number).any() for values in others)
    na_values = [f"{name}={code}" for name in names] if is_shared else [code]
    most = DOUBTFUL_CODE_RULES.max_codes_in_advice
    options = " ".join(
        f"--na {shell_word(value, bare_if_plain=True)}" for value in na_values[:most]
    )
    message = (
        f"In {listed(names)}, {code} stands out like a code for missing, and is used as a value. "
        f"If it means a blank, pass {options}{' and so on' * (len(na_values) > most)}."
    )
    return Notice("missing_code", tuple(names), message)
