"""The columns of --group, --time and --weight, and the rows that cannot be used."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints, Notice, Role
from kxray.core.vocabulary import WarningCode
from kxray.io.cells.column import Column
from kxray.io.cells.labels import spelled
from kxray.io.rows import Rows
from kxray.stats.sampling import effective_count

# Judgements of when weights deserve a warning. Those of surveys seldom cost more than 3 rows in 4.
_LEAST_WORTH, _LEAST_PULL = 0.2, 5


def design_column(rows: Rows, name: str, role: Role) -> Column:
    if role == "group":
        return rows.column(name, "labels")
    column = rows.column(name)
    if column.is_labels:
        as_numbers = rows.column(name, "numbers")
        column = column if as_numbers.doubt or as_numbers.warnings else as_numbers
    if column.doubt:
        return column
    if role == "weight":
        if not column.is_numbers:
            raise InputError(f"--weight needs numbers, and '{name}' does not hold any.")
    elif column.is_labels and not sorts_by_time(column.values.categories):
        raise InputError(
            f"--time needs dates or numbers, and '{name}' holds labels such as "
            f"'{column.values.categories[0]}'. Write its dates as 2024-01-31."
        )
    return column


def usable_rows(rows: Rows, design: Mapping[Role, Column]) -> tuple[Ints, list[Notice]]:
    """The held rows that have a target, a time and some weight, and a warning for the others."""
    usable, warnings = np.ones(len(rows.positions), dtype=bool), []
    for role, column in design.items():
        if role == "weight" and not column.doubt:
            _check_weights(rows, column, usable)
        for code, reason, unusable, count in _unusable(rows, role, column):
            if (usable := usable & ~unusable).any():
                share = f"{count:,} of {rows.matching:,} rows"
                message = f"Left out {share}, in which '{column.name}' is {reason}."
                warnings += [Notice(code, (column.name,), message)] if count else []
            else:
                raise InputError(f"The {role} '{column.name}' is {reason} in every row.")
    kept = np.flatnonzero(usable)
    if "weight" in design:
        warnings += _uneven_weights(rows, design["weight"], kept)
    return kept, warnings


def group_codes(column: Column, kept: Ints) -> tuple[Ints, pd.Index, list[Notice]]:
    """Each row's group as a code from 0, the name of each code, and a warning about blanks."""
    codes = column.values.codes[kept] + np.int64(1)  # 0 for a blank
    occurs = np.bincount(codes, minlength=column.distinct + 1) > 0
    renumbered, names = np.cumsum(occurs)[codes] - 1, column.values.categories.insert(0, "")[occurs]
    if not (blanks := int((codes == 0).sum())):
        return renumbered, names, []
    message = f"'{column.name}' is blank in {blanks:,} of the rows, which are taken as one group."
    return renumbered, names, [Notice("blank_group", (column.name,), message)]


def time_values(column: Column, kept: Ints) -> Floats:
    """Numbers in the order of time: seconds since 1970, for dates."""
    values = column.by_one_clock[kept]
    if column.is_labels:
        return np.asarray(values.codes, dtype=float)
    return np.asarray(values if column.is_numbers else values.astype(np.int64) / 1e6)


def packed_dates(numbers: pd.Series) -> "pd.Series | None":
    """If they are all written as 20240131."""
    if not numbers.dropna().between(19_000_101, 21_001_231).all():
        return None
    days = pd.to_datetime(spelled(numbers).astype("str"), format="%Y%m%d", errors="coerce")
    return days if days.count() == numbers.count() > 0 else None


def _unusable(rows: Rows, role: Role, column: Column) -> list[tuple[WarningCode, str, Bools, int]]:
    if role == "group":
        return []
    if role == "weight":
        return [("zero_weight", "zero", column.values == 0, int((column.values == 0).sum()))]
    code: WarningCode = "blank_target" if role == "target" else "blank_time"
    found = [(code, "blank", pd.isna(column.values), rows.missing(column))]
    if column.is_numbers:
        infinite = np.isinf(column.values)
        found.append(("infinite", "infinite", infinite, int(infinite.sum())))
    return found


def _uneven_weights(rows: Rows, column: Column, kept: Ints) -> Iterator[Notice]:
    """If the rows are worth few, or one far heavier than the mean makes half of all variance."""
    weights = column.values[kept] / column.values[kept].max()
    worth, total = effective_count(weights), weights.sum()
    one_dominates = weights @ weights < 2 and len(kept) > _LEAST_PULL * total
    if one_dominates or worth < _LEAST_WORTH * len(kept):
        place = rows.source.place(column.name, rows.positions[kept[weights.argmax()]])
        yield Notice(
            "uneven_weights",
            (column.name,),
            f"The weights in '{column.name}' are so uneven that {len(kept):,} rows count as about "
            f"{worth:,.0f}, and the heaviest, on {place}, holds {1 / total:.1%} of the total. "
            "Intervals and tests allow for that. Check the largest weights, or cap them.",
        )


def _check_weights(rows: Rows, column: Column, usable: Bools) -> None:
    if (bad := usable & ~(np.isfinite(column.values) & (column.values >= 0))).any():
        weight = column.values[bad.argmax()]
        place = rows.source.place(column.name, rows.positions[bad.argmax()])
        raise InputError(
            f"--weight needs a number of 0 or more in every row, and '{column.name}' is "
            f"{'blank' if np.isnan(weight) else format(weight, 'g')} on "
            f"{place}. Mend it, or use --where."
        )


def sorts_by_time(labels: pd.Index) -> bool:
    """Periods such as 2024-Q1 or 2024W05: the year first, and all written alike."""
    shapes = labels.str.replace(r"\d", "0", regex=True)
    return bool(shapes.nunique() == 1 and shapes[0].startswith("0000"))
