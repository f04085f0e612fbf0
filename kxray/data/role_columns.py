"""Reads the columns of --group, --time, --weight and --duration, and finds the usable rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Bools, Floats, InputError, Ints, Notice, Role
from kxray.core.shell import shell_word
from kxray.core.vocabulary import WarningCode
from kxray.data.schema import Schema
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.dates import read_times
from kxray.io.cells.labels import to_labels
from kxray.io.cells.unread_dates import why_unread
from kxray.io.rows import SourceRows
from kxray.stats.sampling import effective_count


@dataclass(frozen=True)
class UnevenWeightLimits:
    """When weights are so uneven that they get a warning. Both are judgements."""

    # The lowest ratio of effective sample size to rows. Survey weights seldom go below 0.25.
    min_effective_share: float = 0.2
    # The highest ratio of the largest weight to the mean weight. It applies only if that row also
    # accounts for over half of the sum of squared weights.
    max_weight_ratio: float = 5


UNEVEN_WEIGHT_LIMITS = UnevenWeightLimits()


class _Exclusion(NamedTuple):
    code: WarningCode
    reason: str  # completes "'x' is ..."
    held_rows: Bools
    total: int  # in the whole source, where that is known
    caveat: str = ""


def read_role_column(rows: SourceRows, name: str, role: Role) -> ParsedColumn:
    """The column parsed for its role: labels for a group, and numbers for a weight.

    A time may be dates, numbers, or labels such as 2024-P1 that sort in order of time.
    """
    if role == "group":
        return rows.column(name, "labels")
    column = rows.column(name)
    if column.is_labels:
        as_numbers = rows.column(name, "numbers")
        column = column if as_numbers.unusable_reason or as_numbers.warnings else as_numbers
    if column.unusable_reason:
        return column
    if role == "weight" and not column.is_numbers:
        raise InputError(f"--weight needs numbers, and '{name}' does not hold any.")
    if column.is_labels and not sorts_by_time(column.values.categories):
        if reason := why_unread(column):
            raise InputError(f"--time needs dates or numbers. {reason}")
        raise InputError(
            f"--time needs dates or numbers, and '{name}' holds labels such as "
            f"'{column.values.categories[0]}'. Write its dates as 2024-01-31."
        )
    return column


def as_durations(rows: SourceRows, column: ParsedColumn) -> ParsedColumn:
    """The column of --duration as numbers of 0 or more. Spans such as "12 days" become seconds."""
    name = column.name
    if column.is_labels and column.distinct:
        spans = column.values.categories
        seconds = read_times(pa.array(spans.tolist(), pa.string()), minutes_first=False)
        if not np.isnan(seconds).any():
            column = replace(column, values=np.r_[seconds, np.nan][column.values.codes])
    if column.distinct and not column.is_numbers:
        raise InputError(
            f"--duration needs numbers or time spans, and '{name}' holds "
            f"{'labels' if column.is_labels else 'dates'}. Give the time from each row's start to "
            "its event, or to the end of its observation."
        )
    if not column.distinct:
        raise InputError(f"--duration '{name}' is blank in every row. Name another column.")
    if (is_negative := column.values < 0).any():
        place = rows.source.place(name, rows.positions[is_negative.argmax()])
        raise InputError(
            f"--duration needs times of 0 or more, and '{name}' is "
            f"{column.values[is_negative.argmax()]:g} on {place}. Fix it, or use --where."
        )
    return column


def usable_rows(
    rows: SourceRows, by_role: Mapping[Role, ParsedColumn]
) -> tuple[Ints, list[Notice]]:
    """The positions of the usable rows, and warnings that count the others.

    A row is usable if its target, time and duration are present and finite and its weight is above
    0, as far as the table has those roles.
    """
    is_usable, warnings = np.ones(len(rows.positions), dtype=bool), []
    for role, column in by_role.items():
        if role == "weight" and not column.unusable_reason:
            _check_weights(rows, column, is_usable)
        for exclusion in _exclusions(rows, role, column):
            is_usable &= ~exclusion.held_rows
            if not is_usable.any():
                raise InputError(f"The {role} '{column.name}' is {exclusion.reason} in every row.")
            if exclusion.total:
                message = (
                    f"Left out {exclusion.total:,} of {rows.matching:,} rows, in which "
                    f"'{column.name}' is {exclusion.reason}. {exclusion.caveat}"
                ).rstrip()
                warnings.append(Notice(exclusion.code, (column.name,), message))
    kept = np.flatnonzero(is_usable)
    if "weight" in by_role:
        warnings += _uneven_weight_warnings(rows, by_role["weight"], kept)
    return kept, warnings


def group_codes(column: ParsedColumn, kept: Ints) -> tuple[Ints, pd.Index, list[Notice]]:
    """Each row's group as a code from 0, the name of each code, and a warning about blanks."""
    codes = column.values.codes[kept] + np.int64(1)  # 0 for a blank
    occurs = np.bincount(codes, minlength=column.distinct + 1) > 0
    renumbered, names = np.cumsum(occurs)[codes] - 1, column.values.categories.insert(0, "")[occurs]
    if not (blanks := int((codes == 0).sum())):
        return renumbered, names, []
    message = f"'{column.name}' is blank in {blanks:,} of the rows, which are taken as one group."
    return renumbered, names, [Notice("blank_group", (column.name,), message)]


def time_values(column: ParsedColumn, kept: Ints) -> Floats:
    """A float for each of the rows `kept` that orders it in time.

    It is seconds since 1970 for dates, the rank for labels of periods, and otherwise the number
    itself.
    """
    values = column.at_common_offset[kept]
    if column.is_labels:
        return np.asarray(values.codes, dtype=float)
    return np.asarray(values if column.is_numbers else values.astype(np.int64) / 1e6)


def comparable_times(column: ParsedColumn, kept: Ints, schema: Schema) -> Floats:
    """Each row's time as a float, on a scale that a second table shares with the main table.

    It is as in `time_values`, but labels such as 2024-P1 are ranked among those of the `schema`. A
    label that the schema lacks gets a fraction between the ranks of its neighbours.
    """
    if not column.is_labels:
        return time_values(column, kept)
    periods = column.values.categories
    known = pd.Index(schema.columns[column.name].labels.to_pylist(), dtype="str")
    fractions = np.arange(len(periods), 0, -1) / (len(periods) + 1)
    ranks = known.searchsorted(periods) - np.where(periods.isin(known), 0, fractions)
    return np.asarray(ranks[column.values.codes[kept]], float)


def dates_from_yyyymmdd(numbers: pd.Series) -> "pd.Series | None":
    """The numbers as dates if they are all written like 20240131, and otherwise None."""
    if not numbers.dropna().between(19_000_101, 21_001_231).all():
        return None
    days = pd.to_datetime(to_labels(numbers).astype("str"), format="%Y%m%d", errors="coerce")
    return days if days.count() == numbers.count() > 0 else None


def sorts_by_time(labels: pd.Index) -> bool:
    """Whether labels are periods such as 2024-Q1 or 2024W05: year first, and all written alike."""
    shapes = labels.str.replace(r"\d", "0", regex=True)
    return bool(shapes.nunique() == 1 and shapes[0].startswith("0000"))


def _exclusions(rows: SourceRows, role: Role, column: ParsedColumn) -> Iterator[_Exclusion]:
    if role == "weight":
        is_zero = column.values == 0
        yield _Exclusion("zero_weight", "zero", is_zero, int(is_zero.sum()))
    elif role != "group":
        code: WarningCode = "blank_target" if role == "target" else "blank_time"
        blanks = _Exclusion(code, "blank", pd.isna(column.values), rows.missing(column))
        if role == "target" and rows.options.labelled_only:
            caveat = "The scores may be biased if some outcomes become known sooner than others."
            blanks = blanks._replace(code="no_labels", caveat=caveat)
        if role == "duration":
            caveat = "A row without the event needs the time for which it was observed."
            blanks = blanks._replace(caveat=caveat)
        yield blanks
        if column.is_numbers:
            is_infinite = np.isinf(column.values)
            yield _Exclusion("infinite", "infinite", is_infinite, int(is_infinite.sum()))


def _uneven_weight_warnings(rows: SourceRows, column: ParsedColumn, kept: Ints) -> Iterator[Notice]:
    weights = column.values[kept] / column.values[kept].max()
    effective_rows, total = effective_count(weights), weights.sum()
    limits = UNEVEN_WEIGHT_LIMITS
    one_dominates = weights @ weights < 2 and len(kept) > limits.max_weight_ratio * total
    if one_dominates or effective_rows < limits.min_effective_share * len(kept):
        place = rows.source.place(column.name, rows.positions[kept[weights.argmax()]])
        message = (
            f"The weights in '{column.name}' are so uneven that {len(kept):,} rows count as about "
            f"{effective_rows:,.0f}, and the heaviest, on {place}, holds {1 / total:.1%} of the "
            "total. Intervals and tests allow for that. Check the largest weights, or cap them."
        )
        yield Notice("uneven_weights", (column.name,), message)


def _check_weights(rows: SourceRows, column: ParsedColumn, is_usable: Bools) -> None:
    if (is_bad := is_usable & ~(np.isfinite(column.values) & (column.values >= 0))).any():
        weight = (column.as_stored or column).values[is_bad.argmax()]
        place = rows.source.place(column.name, rows.positions[is_bad.argmax()])
        advice = "Fix it, or use --where."
        if weight in column.blanked_codes:
            advice = (
                f"That is read as a code for missing. {advice} --numeric "
                f"{shell_word(column.name, bare_if_plain=True)} keeps such codes as numbers."
            )
        raise InputError(
            f"--weight needs a number of 0 or more in every row, and '{column.name}' is "
            f"{'blank' if np.isnan(weight) else format(weight, 'g')} on {place}. {advice}"
        )
