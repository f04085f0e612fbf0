"""Identifies each row's series, and checks that no series repeats a time."""

import shlex

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints, listed
from kxray.data.dataset import Dataset
from kxray.io.cells.labels import row_name
from kxray.series.clock import HOUR
from kxray.stats.binning import dense_codes

_KEYS_TRIED = 8  # of the columns with the fewest values, and as many with the most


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
    """The fewest columns, up to three, that leave only a `tolerance` of times repeated."""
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
    return f"--series {shlex.quote(','.join(keys))}"


def refuse_repeats(
    dataset: Dataset, series: Ints, times: Floats, is_dated: bool, name: str
) -> None:
    repeated = repeats(series, times)
    if not repeated.any() or (is_dated and _are_clock_changes(series[repeated], times[repeated])):
        return
    named = dataset.columns_by_request["series"]
    first = row_name(dataset.inputs.index[int(repeated.argmax())])
    step = "If the table holds several series, name their column with --series"
    if keys := find_keys(dataset.inputs, series, times):
        step = f"If each is a series of its own, pass {as_option([*named, *keys])}"
    raise InputError(
        f"'{name}' repeats{f' within {listed(named)}' * bool(named)} in {repeated.sum():,} of the "
        f"rows (first in {first}), and a forecast needs one row for each step. {step}; otherwise "
        "sum the rows, or remove the copies."
    )


def _are_clock_changes(series: Ints, times: Floats) -> bool:
    """Whether these repeated times fit the hour that recurs when daylight saving time ends."""
    moments = pd.DatetimeIndex(times.astype("datetime64[s]"))
    is_small_hour = ((moments.hour >= 1) & (moments.hour <= 3)) | (moments.hour == 23)
    is_due = is_small_hour & (moments.day_of_week >= 5) & moments.month.isin((2, 3, 4, 9, 10, 11))
    spans = pd.Series(times).groupby([series, moments.year, moments.month > 6]).agg(np.ptp)
    return bool(is_due.all() and (spans < HOUR).all() and not repeats(series, times).any())
