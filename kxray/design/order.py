"""Serial correlation of the target, which lets a model copy from neighbours under random splits.

In a series, the variogram rises from lag 1 to lag 10, which is called drift here. In a table that
is merely sorted by some column it is about flat, so sorting alone is no finding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from kxray.core import Bools, Floats, Ints, Notice
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.design.clocks import clock_columns, has_calendar_name, has_time_name, known_times
from kxray.models.encoded import EncodedDataset
from kxray.stats.binning import dense_codes, rank_bins


@dataclass(frozen=True)
class OrderConstants:
    """Thresholds for detecting serial correlation, set by judgement."""

    max_pairs: int = 5_000
    min_pairs: int = 30
    min_boundaries: int = 10  # the fewest pairs of adjacent rows that are in different groups
    far_lag: int = 10
    autocorrelation: float = 0.7  # at lag 1, from which neighbours predict each other
    near_unit_root: float = 0.95  # and from which even a split by time is misled
    drift_ratio: float = 0.6  # the variogram at lag 1 over that at the far lag, at most
    max_inputs: int = 20
    max_dates: int = 3
    jump_quantile: float = 0.75  # of a key's far differences, above which its sorting restarted
    max_series: int = 30  # the most series stacked in one file, in each of which time restarts
    max_sorted_rows: int = 20_000  # that are checked for being sorted
    trimmed_share: float = 0.1  # of the rows at either end, where blanks and later additions go
    reversed_share: float = 0.02  # of a sorted column's steps, as where two files were joined
    max_keys: int = 8
    few_levels: int = 15


ORDER = OrderConstants()


@dataclass(frozen=True)
class RowOrder:
    """An ordering of the rows (--time, a date or the file's) along which the target is correlated.

    Either adjacent rows are autocorrelated, or the target's mean differs between periods.
    """

    target: str
    along: Literal["time", "date", "file"]
    date: str | None  # that input or, for the file, any that rises along it
    autocorrelation: float | None  # at lag 1; None if only the periods' means differ
    splits_rows: bool = False  # whether later rows are predicted from earlier ones
    has_test_table: bool = False

    @property
    def description(self) -> str:
        return f"the order of '{self.date}'" if self.date else "the file's order"

    def times(self, dataset: Dataset) -> Floats:
        """Each row's time as a float or, if there is no date column, its position in the file.

        A row with an unknown time gets the earliest time, so it is trained on and never tested.
        """
        if self.date is None:
            return dataset.inputs.index.to_numpy(float)
        times = known_times(dataset.inputs[self.date])
        return np.where(np.isnan(times), np.nanmin(times), times)

    def rows(self, dataset: Dataset, encoded: EncodedDataset) -> Ints:
        """The positions of the encoded rows, sorted by time or by their place in the file."""
        if self.along == "file":
            return np.argsort(encoded.order)
        times = self.times(dataset) if dataset.times is None else dataset.times
        return np.argsort(times[encoded.order], kind="stable")

    def continues_across(self, groups: Ints, dataset: Dataset, encoded: EncodedDataset) -> bool:
        """Whether the target is autocorrelated even from one group's row to the next group's.

        The groups are then stretches of one series, and not separate entities.
        """
        pairs, target = _LagPairs.along(self.rows(dataset, encoded), groups), encoded.target
        rho, _ = pairs.autocorrelation(
            target.outcomes, target.class_count > 0, ORDER.min_boundaries
        )
        return rho >= ORDER.autocorrelation

    def notice(self) -> Notice:
        if self.along == "time":
            message = (
                f"'{self.target}' changes slowly over time, like a random walk (autocorrelation "
                f"{self.autocorrelation:.2f}), so any input that also drifts can seem to predict "
                "it, even with --time. Pass --horizon STEPS, to forecast it from its own past."
            )
            return Notice("ordered_rows", (self.target,), message)
        finding = f"Along '{self.date}', the level of '{self.target}' changes from period to period"
        if self.autocorrelation is not None:
            finding = (
                f"In {self.description}, neighbouring rows have similar values of '{self.target}' "
                f"(autocorrelation {self.autocorrelation:.2f})"
            )
        step = f"Pass --time {shell_word(self.date)}"
        if self.splits_rows:
            step = (
                "So later rows were predicted from earlier ones. If new rows will come from the "
                "same period, or the order is not that of time, pass --split random"
            )
        elif self.has_test_table:
            step = "If the test rows were drawn at random, test on the latest rows instead"
        elif self.date is None:
            step = "If rows are in time order, pass --time COL; if in groups, --group COL"
        message = (
            f"{finding}. Random splits let a model copy from neighbours, which overstates what it "
            f"can predict. {step}."
        )
        return Notice("ordered_rows", (self.target,), message)


@dataclass(frozen=True)
class _LagPairs:
    """Pairs of row positions that are 1 apart (`near`) or `ORDER.far_lag` apart (`far`).

    The lags are counted along a given ordering of the rows, such as by time.
    """

    near: Ints  # [2, pairs]
    far: Ints

    @classmethod
    def along(cls, rows: Ints, units: Ints) -> "_LagPairs":
        def pairs(lag: int) -> Ints:
            both = np.stack([rows[:-lag], rows[lag:]])
            # Rows of one unit stay in one fold anyway.
            both = both[:, units[both[0]] != units[both[1]]]
            return both[:, :: both.shape[1] // ORDER.max_pairs + 1]

        return cls(pairs(1), pairs(ORDER.far_lag))

    def within(self, codes: Floats | Ints) -> "_LagPairs":
        """Only the pairs whose rows have the same code."""
        near, far = (both[:, codes[both[0]] == codes[both[1]]] for both in (self.near, self.far))
        return _LagPairs(near, far)

    def without_jumps(self, key: Floats | Ints) -> "_LagPairs":
        """Only the pairs whose two rows are close in the sort `key`.

        This drops the pairs that straddle a restart of the key, as where sorted files were
        concatenated. The limit is the `ORDER.jump_quantile` of the far pairs' differences.
        """
        pairs = self.near, self.far
        gaps = [np.abs(key[both[0]] - key[both[1]]) for both in pairs]
        limit = np.quantile(np.append([0], np.nan_to_num(gaps[1])), ORDER.jump_quantile)
        return _LagPairs(*(both[:, gap <= limit] for both, gap in zip(pairs, gaps, strict=True)))

    def autocorrelation(
        self, values: Floats | Ints, labels: bool, min_pairs: int = ORDER.min_pairs
    ) -> tuple[float, bool]:
        """(lag-1 autocorrelation, whether the variogram rises clearly from lag 1 to the far lag).

        Numbers are compared by their ranks, and `labels` by whether they are equal. With fewer than
        `min_pairs` pairs, the result is (0, False).
        """
        count = self.near.shape[1]
        if min(count, self.far.shape[1]) < min_pairs:
            return 0.0, False
        picked = values[np.hstack([self.near, self.far])]
        if labels:
            gaps = (picked[0] != picked[1]).astype(float)
            expected = 1 - ((np.bincount(picked.ravel().astype(int)) / picked.size) ** 2).sum()
        else:
            ranks = rank_bins(picked.ravel(), 256).codes.reshape(picked.shape)
            gaps, expected = (ranks[0] - ranks[1]) ** 2.0, 2 * ranks.var()
        near, far = gaps[:count].mean(), gaps[count:].mean()
        return (1 - near / expected if expected else 0.0), bool(near < ORDER.drift_ratio * far)


def find_row_order(dataset: Dataset, encoded: EncodedDataset) -> RowOrder | None:
    """The order (--time, a date or the file's) in which the target is autocorrelated, or None."""
    target, units = encoded.target, encoded.splitter.units
    outcomes, labels = target.outcomes, target.class_count > 0
    if dataset.times is not None:
        by_time = np.argsort(dataset.times[encoded.order], kind="stable")
        rho, drifts = _LagPairs.along(by_time, units).autocorrelation(outcomes, labels)
        wanders = drifts and rho >= ORDER.near_unit_root
        return RowOrder(target.name, "time", None, rho) if wanders else None
    dates = _dates(dataset)
    for name in dates:
        times = known_times(dataset.inputs[name])[encoded.order]
        by_date = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
        pairs = _LagPairs.along(by_date, units)
        rho, drifts = pairs.autocorrelation(outcomes, labels)
        # A date that separates the classes, or that the target is computed from, is only an input.
        if rho >= ORDER.autocorrelation and (
            ((drifts or not labels) and not _is_sorted(outcomes, labels, by_date))
            or _inputs_drift(pairs.within(outcomes) if labels else pairs, encoded, ())
        ):
            return RowOrder(target.name, "date", name, rho)
    in_file = np.argsort(encoded.order)
    pairs = _LagPairs.along(in_file, units)
    rho, _ = pairs.autocorrelation(outcomes, labels)
    if rho >= ORDER.autocorrelation and _drifts_beyond_sorting(pairs, encoded, in_file, dates):
        return RowOrder(target.name, "file", _rising_clock(dataset), rho)
    return None


def _dates(dataset: Dataset) -> list[str]:
    clocks = clock_columns(dataset)[: ORDER.max_dates]
    return [name for name in clocks if dataset.inputs[name].nunique() > ORDER.min_pairs]


def _rising_clock(dataset: Dataset) -> str | None:
    """The name of a time input that increases down the file, or None if there is none.

    It may fall back a few times, as it does where several series are stacked.
    """
    named = (n for n, kind in dataset.kinds.items() if kind == "numeric" and has_time_name(n))
    for name in (*clock_columns(dataset), *(n for n in named if n in dataset.inputs)):
        steps = _step_signs(times := known_times(dataset.inputs[name]))
        has_many = len(np.unique(times[np.isfinite(times)])) >= ORDER.few_levels
        if has_many and (steps < 0).sum() <= min(ORDER.max_series, (steps > 0).sum() / 10):
            return name
    return None


def _drifts_beyond_sorting(
    pairs: _LagPairs, encoded: EncodedDataset, rows: Ints, dates: Sequence[str]
) -> bool:
    """Whether the rows are serially correlated beyond what sorting the table explains.

    The test is for drift: a variogram that rises from lag 1 to lag 10. It is normally applied to
    the target. If sorting could itself make the target drift, it is applied instead to the inputs
    that the table is not sorted by.
    """
    inputs, target = encoded.inputs, encoded.target
    columns = [target.outcomes, *inputs.matrix.T]
    are_labels = [bool(target.class_count), *(inputs.levels > 0)]
    keys = _sort_keys(columns, are_labels, rows)
    names = [inputs.names[key - 1] for key in keys if key]
    has_time_key = any(name in dates or has_calendar_name(name) for name in names)
    explains_target = 0 in keys or _is_sorted(target.outcomes, are_labels[0], rows)
    for key in keys:
        # Within long runs of one value of a key, that key cannot cause the drift.
        inside = pairs.within(columns[key])
        if 2 * inside.far.shape[1] > pairs.far.shape[1]:
            pairs = inside
        elif not has_time_key:
            explains_target = True
            pairs = pairs if are_labels[key] else pairs.without_jumps(columns[key])
    if explains_target:
        return _inputs_drift(pairs, encoded, names)
    return pairs.autocorrelation(target.outcomes, are_labels[0])[1]


def _inputs_drift(pairs: _LagPairs, encoded: EncodedDataset, keys: Sequence[str]) -> bool:
    """Whether at least half of the inputs are serially correlated, and at least two.

    The sort `keys` are not tested, nor are inputs with few values, which may just follow them.
    """
    inputs = encoded.inputs
    others = (
        (column, levels > 0)
        for name, column, levels in zip(inputs.names, inputs.matrix.T, inputs.levels, strict=True)
        if name not in keys and len(np.unique(column[: ORDER.max_pairs])) > ORDER.few_levels
    )
    tested = [pairs.autocorrelation(*other) for other in islice(others, ORDER.max_inputs)]
    drifting = sum(drifts and rho >= ORDER.autocorrelation for rho, drifts in tested)
    return drifting >= max(2, len(tested) / 2)


def _sort_keys(
    columns: Sequence[Floats | Ints], are_labels: Sequence[bool], rows: Ints
) -> list[int]:
    """The positions in `columns` of the keys that the rows are sorted by, the primary key first.

    Each later key is sorted among the rows that are tied on all earlier keys.
    """
    rows = _trimmed(rows)
    keys, is_tied = list[int](), np.ones(len(rows) - 1, bool)
    while len(keys) < ORDER.max_keys and is_tied.sum() >= ORDER.min_pairs:
        changes = {
            at: count
            for at, (column, labels) in enumerate(zip(columns, are_labels, strict=True))
            if (count := _changes_if_sorted(column[rows], labels, is_tied))
        }
        if not changes:
            break
        keys.append(min(changes, key=changes.__getitem__))
        is_tied &= ~_step_signs(columns[keys[-1]][rows]).astype(bool)
    return keys


def is_sorted_by_target(encoded: EncodedDataset) -> bool:
    """Whether the file is sorted by the target, perhaps within the values of other columns."""
    inputs, target, rows = encoded.inputs, encoded.target, np.argsort(encoded.order)
    are_labels = [bool(target.class_count), *(inputs.levels > 0)]
    keys = _sort_keys([target.outcomes, *inputs.matrix.T], are_labels, rows)
    return 0 in keys or _is_sorted(target.outcomes, are_labels[0], rows)


def _is_sorted(values: Floats | Ints, labels: bool, rows: Ints) -> bool:
    """Whether `values[rows]` is sorted or constant, ignoring a small share of rows at each end.

    If the values are `labels`, they count as sorted when equal ones are adjacent.
    """
    is_constant = not _step_signs(values[_trimmed(rows)]).any()
    return is_constant or bool(_sort_keys([values], [labels], rows))


def _trimmed(rows: Ints) -> Ints:
    end = int(ORDER.trimmed_share * len(rows))
    return rows[end : len(rows) - end : len(rows) // ORDER.max_sorted_rows + 1]


def _changes_if_sorted(values: Floats | Ints, labels: bool, is_tied: Bools) -> int:
    """The number of changes between adjacent values if they are sorted, and 0 if they are not.

    Only the adjacent pairs marked by `is_tied` count: those that tie on all earlier sort keys.
    """
    steps = _step_signs(values)[is_tied]
    changes = int(np.count_nonzero(steps))
    if not labels and min((steps > 0).sum(), (steps < 0).sum()) <= ORDER.reversed_share * changes:
        return changes
    if 2 * changes > len(steps):
        return 0
    # Labels, and the few levels of an experiment, may come in any order if each stays together.
    blocks, codes = np.r_[0, np.cumsum(~is_tied)], dense_codes(values)
    if not labels and codes.max() >= ORDER.few_levels:
        return 0
    needed = len(np.unique(blocks * len(values) + codes)) - (blocks[-1] + 1)
    return changes if changes <= needed + codes.max() + 1 else 0


def _step_signs(values: Floats | Ints) -> Floats:
    """The sign (−1, 0 or 1) of each successive difference. It is 0 if either value is NaN."""
    return np.asarray(1.0 * (values[1:] > values[:-1]) - (values[1:] < values[:-1]))
