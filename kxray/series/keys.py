"""Identifies each row's series, and checks that no series repeats a time."""

import re

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.io.cells.labels import row_name
from kxray.series.summer_time import are_clock_changes
from kxray.stats.binning import dense_codes

_KEYS_TRIED = 8  # of the columns with the fewest values, and as many with the most
_TIME_PART = re.compile(
    "year|quarter|month|week|day|date|hour|minute|time|clock|^(yr|qtr|mon|mth|wk|hr)$",
    re.IGNORECASE,
)


def series_codes(keys: pd.DataFrame) -> Ints:
    """A code for each combination of keys. A blank counts as a label."""
    codes: Ints = np.zeros(len(keys), np.int64)
    for name in sorted(keys.columns):
        key_codes = pd.factorize(keys[name], sort=True)[0] + 1
        codes = dense_codes(codes * (key_codes.max() + 1) + key_codes)
    return codes


def repeats(series: Ints, times: Floats) -> Bools:
    return np.asarray(pd.DataFrame({"series": series, "time": times}).duplicated())


def find_keys(
    inputs: pd.DataFrame, series: Ints, times: Floats, tolerance: float = 0
) -> list[str] | None:
    """The names of up to three columns that tell series apart, or None if none are found.

    Within each combination of their values and the existing `series` codes, times must be unique,
    except for a share `tolerance` of the rows. The search is greedy.
    """
    distinct = inputs.nunique()
    # A series needs several rows, so a measurement that differs in every row is no key.
    names = list(distinct[distinct <= len(inputs) / 4].sort_values(kind="stable").index)
    chosen: list[str] = []
    while repeats(series, times).mean() > tolerance:
        if len(chosen) == 3 or not names:
            return None
        split = {
            name: series_codes(pd.DataFrame({"": series, "key": inputs[name]}))
            for name in names[-_KEYS_TRIED:] + names[:_KEYS_TRIED]
        }
        best = min(split, key=lambda name: (repeats(split[name], times).sum(), split[name].max()))
        chosen, series = [*chosen, best], split[best]
    return chosen if series.max() < len(series) / 4 else None


def as_option(keys: list[str]) -> str:
    """The command-line text that passes these columns to --series, such as "--series a,b".

    If any name contains a comma, each column gets a --series of its own.
    """
    values = keys if any("," in key for key in keys) else [",".join(keys)]
    return " ".join(f"--series {shell_word(value, bare_if_plain=True)}" for value in values)


def refuse_repeats(
    dataset: Dataset, series: Ints, times: Floats, is_dated: bool, name: str
) -> None:
    repeated = repeats(series, times)
    if not repeated.any() or (is_dated and are_clock_changes(series, times, repeated)):
        return
    named = dataset.columns_by_request["series"]
    first = row_name(dataset.inputs.index[int(repeated.argmax())])
    naming = "If the table holds several series, name their column with --series"
    if keys := find_keys(dataset.inputs, series, times) or []:
        naming = f"If each is a series of its own, pass {as_option([*named, *keys])}"
    joining = "If the time of day, the month or the like is in another column, combine the two"
    if parts := [key for key in keys if _TIME_PART.search(key)]:
        joining = f"If the time is split over {listed([name, *parts])}, combine them"
    joining += " in one column, written like 2024-01-31 14:00"
    likelier, other = (joining, naming) if parts else (naming, joining)
    raise InputError(
        f"'{name}' repeats{f' within {listed(named)}' * bool(named)} in {repeated.sum():,} of the "
        f"rows (first in {first}), and a forecast needs one row for each step. {likelier}. "
        f"{other}. Otherwise sum the rows, or remove the copies."
    )
