"""Parses --set and --range into functions that generate a column's values."""

import math
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from kxray.core import InputError, Notice, did_you_mean
from kxray.data.dataset import RawTable
from kxray.io.cells.labels import find_label
from kxray.io.names import find_column

Filler = Callable[[int, np.random.Generator], list[str | None]]
End = TypeVar("End", float, datetime)

_LARGEST_NUMBER = 1e15  # whole numbers up to here are exact as floats
_SIGNIFICANT_DIGITS = 6


def read_changes(
    sets: Sequence[str], ranges: Sequence[str], table: RawTable, written: Sequence[str]
) -> tuple[dict[str, Filler], list[Notice]]:
    """A function that generates each changed column, and warnings about values the file lacks."""
    changes: dict[str, Filler] = {}
    notices: list[Notice] = []
    for flag, assignment in [*(("--set", a) for a in sets), *(("--range", a) for a in ranges)]:
        name, value = _split(assignment, flag, list(table.text.columns))
        if name in changes:
            raise InputError(f"'{name}' is changed twice. Give it one --set or one --range.")
        if name not in written:
            raise InputError(
                f"{flag} changes '{name}', which is left out of the rows."
                f" Remove that {flag}, or loosen --features, --drop or --target."
            )
        column, text = table.frame[name], table.text[name]
        if flag == "--range":
            changes[name] = _uniform(value, column, text)
        else:
            changes[name], unseen = _fixed(value, column, text)
            notices += unseen
    return changes, notices


def _split(assignment: str, flag: str, names: Sequence[str]) -> tuple[str, str]:
    """Split COL=VALUE. Either side may contain '=', so the longest existing column name is used."""
    cuts = [at for at, letter in enumerate(assignment) if letter == "="]
    if not cuts:
        shape = "COL=VALUE" if flag == "--set" else "COL=LOW:HIGH"
        raise InputError(f"{flag} takes {shape}, not '{assignment}'.")
    for at in reversed(cuts):
        if assignment[:at].strip() in names:
            return assignment[:at].strip(), assignment[at + 1 :].strip()
    typed, _, value = assignment.partition("=")
    return find_column(typed, names, flag), value.strip()


def _fixed(value: str, column: pd.Series, text: pd.Series) -> tuple[Filler, list[Notice]]:
    name, seen, notices = str(column.name), list(text.dropna().unique()), []
    if column.dtype.kind == "M" and (date := _date(value)):
        value = date.strftime(_date_format(column, text))
    elif column.dtype.kind == "f":
        if value and seen and _number(value) is None:
            raise InputError(
                f"--set: '{name}' holds numbers, and '{value}' is not one. Write it like 1200.5."
            )
    elif value and (position := find_label(value, seen)) is not None:
        value = seen[position]
    elif value:
        message = f"The file never has '{value}' in '{name}', so a model may not know it."
        notices.append(Notice("unseen_value", (name,), f"{message} {did_you_mean(value, seen)}"))
    return (lambda rows, _: [value or None] * rows), notices


def _uniform(span: str, column: pd.Series, text: pd.Series) -> Filler:
    name = str(column.name)
    if column.dtype.kind == "M":
        first, last = _ends(span, name, _date, "dates such as 2024-01-01:2024-06-30")
        return _dates(first, last, _date_format(column, text))
    if column.dtype.kind != "f" and text.notna().any():
        raise InputError(
            f"--range needs numbers or dates, and '{name}' holds labels. "
            "Fix one with --set, or pick several with --where."
        )
    low, high = _ends(
        span, name, _number, f"numbers such as 0:10, each within ±{_LARGEST_NUMBER:g}"
    )
    # Whole numbers stay whole, unless an end is written with a point.
    if "." not in span and not (np.r_[column.dropna().astype(float), low, high] % 1).any():
        return lambda rows, rng: list(map(str, rng.integers(int(low), int(high) + 1, rows)))
    decimals = max(_SIGNIFICANT_DIGITS - math.floor(math.log10(high - low or 1)), 1)
    return lambda rows, rng: [
        str(min(max(round(drawn, decimals), low), high))
        for drawn in rng.uniform(low, high, rows).tolist()
    ]


def _dates(first: datetime, last: datetime, spelling: str) -> Filler:
    step = np.timedelta64(1, "s" if "%M" in spelling else "D")
    start, steps = np.datetime64(first), int(np.timedelta64(last - first) // step)
    return lambda rows, rng: list(
        pd.DatetimeIndex(start + step * rng.integers(0, steps + 1, rows)).strftime(spelling)
    )


def _ends(span: str, name: str, read: Callable[[str], End | None], wanted: str) -> tuple[End, End]:
    """Parse LOW:HIGH. Times contain colons, so split at the first that leaves two valid values."""
    for at in (at for at, letter in enumerate(span) if letter == ":"):
        low, high = read(span[:at].strip()), read(span[at + 1 :].strip())
        if low is not None and high is not None:
            if low > high:
                raise InputError(f"--range {name}={span} runs backwards. Put the low end first.")
            return low, high
    raise InputError(f"--range for '{name}' takes two {wanted}, not '{span}'.")


def _number(typed: str) -> float | None:
    try:
        number = float(typed)
    except ValueError:
        return None
    return number if abs(number) <= _LARGEST_NUMBER else None


def _date(typed: str) -> datetime | None:
    try:
        return datetime.fromisoformat(typed).replace(tzinfo=None)
    except ValueError:
        return None


def _date_format(column: pd.Series, text: pd.Series) -> str:
    """The strftime format in which the file writes this column's dates, or else ISO 8601."""
    known = column.notna()
    dates, spellings = column[known].head(200), text[known].head(200).str.strip()
    for dayfirst in (False, True):
        with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
            guess = guess_datetime_format(spellings.iloc[0], dayfirst=dayfirst)
        if guess and "%z" not in guess.lower():
            read = pd.to_datetime(spellings, format=guess, errors="coerce")
            if (read == dates).all():
                return guess
    return "%Y-%m-%d" if (dates == dates.dt.normalize()).all() else "%Y-%m-%dT%H:%M:%S"
