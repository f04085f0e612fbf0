"""Rows that follow one another in time, whose neighbours a random split would let a model copy.

In a series, a value is closer to the next one than to the tenth next. In a table that is merely
sorted by some column, the two are about equally far, so that alone raises no warning.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Notice
from kxray.data.dataset import Dataset
from kxray.design.sorting import FEW_LEVELS, is_sorted, sort_keys
from kxray.models.encoded import EncodedDataset
from kxray.stats.binning import rank_bins

# Judgements of when to warn. They move no estimate.
_PAIRS, _FEWEST_PAIRS = 5_000, 30
_FAR = 10
_ALIKE = 0.7  # the lag-1 autocorrelation from which neighbours give each other away
_WANDERING = 0.95  # and from which even a split by time is fooled
_DRIFTING = 0.6  # the gap to the next value, as a share of the gap to the tenth next
_MOST_INPUTS, _MOST_DATES = 20, 3
_UNBROKEN = 0.75  # of the far pairs, at least, in rows that were sorted in several runs
_STAND_IN = 0.2  # of the rows, on one of many dates
# Rows sorted by a column of such a name are in the order of time.
_CLOCK = re.compile(r"t|time(stamp)?|date|step|period|year|yr|quarter|month|week|day|hour", re.I)


@dataclass(frozen=True)
class RowOrder:
    """The target is autocorrelated along --time, along an input of dates, or along the file."""

    target: str
    along: Literal["time", "date", "file"]
    date: str | None  # that input or, for the file, any that rises along it
    autocorrelation: float  # at lag 1
    has_test_table: bool = False

    def notice(self) -> Notice:
        if self.along == "time":
            message = (
                f"'{self.target}' wanders slowly over time (autocorrelation "
                f"{self.autocorrelation:.2f}), so any input that also drifts can seem to predict "
                "it, even with --time. Pass --horizon STEPS, to forecast it from its own past."
            )
            return Notice("ordered_rows", (self.target,), message)
        date = f"'{self.date}'" if self.date else "COL"
        order, step = f"the order of {date}", f"Pass --time {date}"
        if self.along == "file":
            order = "the file's order"
            step = f"If rows are in time order, pass --time {date}; if in groups, --group COL"
        if self.has_test_table:
            step = "If the test rows were drawn at random, test on the latest rows instead"
        message = (
            f"In {order}, '{self.target}' stays close from row to row (autocorrelation "
            f"{self.autocorrelation:.2f}). Random splits let a model copy from neighbours, which "
            f"overstates what it can predict. {step}."
        )
        return Notice("ordered_rows", (self.target,), message)


@dataclass(frozen=True)
class _Series:
    """Pairs of a encoded rows that are next to each other, and further apart, in some order."""

    near: Ints  # [2, pairs]
    far: Ints

    @classmethod
    def along(cls, rows: Ints, units: Ints) -> "_Series":
        def pairs(lag: int) -> Ints:
            both = np.stack([rows[:-lag], rows[lag:]])
            # Rows of one unit stay in one fold anyway.
            both = both[:, units[both[0]] != units[both[1]]]
            return both[:, :: both.shape[1] // _PAIRS + 1]

        return cls(pairs(1), pairs(_FAR))

    def within(self, codes: Floats | Ints) -> "_Series":
        """Only the pairs whose rows have the same code."""
        near, far = (both[:, codes[both[0]] == codes[both[1]]] for both in (self.near, self.far))
        return _Series(near, far)

    def without_jumps(self, key: Floats | Ints) -> "_Series":
        """Less the pairs across a fresh start of a key, as where sorted files were joined."""
        pairs = self.near, self.far
        gaps = [np.abs(key[both[0]] - key[both[1]]) for both in pairs]
        limit = np.quantile(np.append(0, np.nan_to_num(gaps[1])), _UNBROKEN)
        return _Series(*(both[:, gap <= limit] for both, gap in zip(pairs, gaps, strict=True)))

    def likeness(self, values: Floats | Ints, *, labels: bool) -> tuple[float, bool]:
        """The lag-1 autocorrelation, of ranks or of labels, and whether the values drift."""
        count = self.near.shape[1]
        if min(count, self.far.shape[1]) < _FEWEST_PAIRS:
            return 0.0, False
        picked = values[np.hstack([self.near, self.far])]
        if labels:
            gaps = (picked[0] != picked[1]).astype(float)
            by_chance = 1 - ((np.bincount(picked.ravel().astype(int)) / picked.size) ** 2).sum()
        else:
            ranks = rank_bins(picked.ravel(), 256).codes.reshape(picked.shape)
            gaps, by_chance = (ranks[0] - ranks[1]) ** 2.0, 2 * ranks.var()
        near, far = gaps[:count].mean(), gaps[count:].mean()
        return (1 - near / by_chance if by_chance else 0.0), bool(near < _DRIFTING * far)


def find_row_order(dataset: Dataset, encoded: EncodedDataset) -> RowOrder | None:
    target = encoded.target
    labels = bool(target.class_count)
    outcomes = target.outcomes
    if dataset.times is not None:
        by_time = np.argsort(dataset.times[encoded.order], kind="stable")
        alike, drifts = _Series.along(by_time, encoded.splitter.units).likeness(
            outcomes, labels=labels
        )
        wanders = drifts and alike >= _WANDERING
        return RowOrder(target.name, "time", None, alike) if wanders else None
    dates = _dates(dataset)
    for name in dates:
        by_date = _by_date(dataset.inputs[name].iloc[encoded.order])
        series = _Series.along(by_date, encoded.splitter.units)
        alike, drifts = series.likeness(outcomes, labels=labels)
        # A date that parts the classes, or that the target is computed from, is only an input.
        if alike >= _ALIKE and (
            ((drifts or not labels) and not is_sorted(outcomes, labels, by_date))
            or _inputs_drift(series.within(outcomes) if labels else series, encoded, ())
        ):
            return RowOrder(target.name, "date", name, alike)
    in_file = np.argsort(encoded.order)
    series = _Series.along(in_file, encoded.splitter.units)
    alike, _ = series.likeness(outcomes, labels=labels)
    if alike >= _ALIKE and _drifts_beyond_sorting(series, encoded, in_file, dates):
        clock = next((name for name in dates if dataset.inputs[name].is_monotonic_increasing), None)
        return RowOrder(target.name, "file", clock, alike)
    return None


def _dates(dataset: Dataset) -> list[str]:
    kinds = dataset.inputs.dtypes.items()
    dates = sorted(str(name) for name, kind in kinds if pd.api.types.is_datetime64_any_dtype(kind))
    return [name for name in dates[:_MOST_DATES] if dataset.inputs[name].nunique() > _FEWEST_PAIRS]


def _by_date(dates: pd.Series) -> Ints:
    """Rows with a blank have no place in time, nor have those with a stand-in like 9999-12-31."""
    codes = pd.factorize(dates, sort=True)[0] + 1
    is_real = np.bincount(codes) <= _STAND_IN * len(codes)
    rows = np.flatnonzero(is_real[codes] & (codes > 0))
    return rows[np.argsort(codes[rows], kind="stable")]


def _drifts_beyond_sorting(
    series: _Series, encoded: EncodedDataset, rows: Ints, dates: Sequence[str]
) -> bool:
    """Sorting can make the target drift, but not the inputs that it did not sort by."""
    inputs, target = encoded.inputs, encoded.target
    columns = [target.outcomes, *inputs.matrix.T]
    are_labels = [bool(target.class_count), *(inputs.levels > 0)]
    keys = sort_keys(columns, are_labels, rows)
    names = [inputs.names[key - 1] for key in keys if key]
    has_clock = any(name in dates or _CLOCK.fullmatch(name) for name in names)
    explains_target = 0 in keys or is_sorted(target.outcomes, are_labels[0], rows)
    for key in keys:
        # Where a key leaves long stretches, what happens inside them is no work of its.
        inside = series.within(columns[key])
        if 2 * inside.far.shape[1] > series.far.shape[1]:
            series = inside
        elif not has_clock:
            explains_target = True
            series = series if are_labels[key] else series.without_jumps(columns[key])
    if explains_target:
        return _inputs_drift(series, encoded, names)
    return series.likeness(target.outcomes, labels=are_labels[0])[1]


def _inputs_drift(series: _Series, encoded: EncodedDataset, keys: Sequence[str]) -> bool:
    """Of those that are measurements. One of few values may just follow the keys."""
    inputs = encoded.inputs
    others = (
        (column, levels > 0)
        for name, column, levels in zip(inputs.names, inputs.matrix.T, inputs.levels, strict=True)
        if name not in keys and len(np.unique(column[:_PAIRS])) > FEW_LEVELS
    )
    found = [series.likeness(own, labels=labels) for own, labels in islice(others, _MOST_INPUTS)]
    drifting = sum(drifts and alike >= _ALIKE for alike, drifts in found)
    return drifting >= max(2, len(found) / 2)
