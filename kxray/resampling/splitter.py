"""Stratified, grouped and forward-in-time splits, which keep copied rows on one side."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.random import Generator

from kxray.core import Bools, Floats, InputError, Ints
from kxray.resampling.copies import Copies, agreement, linked
from kxray.resampling.folds import Block, Fold, FoldLayout
from kxray.resampling.origins import ORIGINS, Origins
from kxray.stats.binning import dense_codes, rank_bins


@dataclass(frozen=True)
class SplitConstants:
    """Constants for splitting, set by judgement unless a source is cited."""

    fewest_groups: int = 5
    fewest_times: int = 5
    # With fewer cutoffs, errors are clustered by key, and the interval is for those cutoffs alone.
    fewest_cutoff_clusters: int = 20
    first_cutoffs_share: float = 0.1  # the least share of rows before the first tested cutoff
    fewest_training_rows: int = 4
    group_folds_per_period: int = 3  # the fewest folds for which each trains on most of the groups
    validation_share: float = 0.25  # the share of training rows, the latest, used for validation
    time_clusters: int = 50  # as cluster-robust errors usually need (Cameron and Miller, 2015)
    # Equal inputs may be one entity at several times. They are copies if their targets agree
    # "almost perfectly" or, with few repeats, "fairly" (Landis and Koch, 1977).
    kappa_of_copies: float = 0.8
    kappa_of_few_copies: float = 0.2
    few_repeats: int = 4  # accidental duplicates come 2 or 3 times; panel data repeat more often


SPLITS = SplitConstants()


@dataclass(frozen=True)
class Splitter:
    """Builds the cross-validation folds. Arrays have one entry per row, in random row order."""

    strata: Floats | Ints
    units: Ints  # rows that share a code are never on both sides of a fold
    copies: Ints | None = None  # a fold does not train on rows that share a test row's code
    times: Floats | None = None
    origins: Origins | None = None  # set when forecasting; `times` then counts time steps
    keys: Ints | None = None  # set with related tables; `times` are then cutoffs, and may be few
    gap: float = 0.0  # a row is learned from only this long after its time

    @classmethod
    def of(
        cls,
        target: Floats | Ints,
        groups: Ints | None = None,
        times: Floats | None = None,
        copies: Copies | None = None,
        keys: Ints | None = None,
    ) -> "Splitter":
        """Builds a splitter that keeps duplicate rows in the same fold.

        With a time column, or if merging groups would make one too large, duplicates of test rows
        are dropped from training instead, provided that their targets agree well enough.
        """
        if groups is not None and (count := len(np.unique(groups))) < SPLITS.fewest_groups:
            raise InputError(
                f"--group has {count} distinct values, and at least {SPLITS.fewest_groups} are "
                "needed to learn on some and test on others. Name a finer column, or leave out "
                "--group."
            )
        units = np.arange(len(target)) if groups is None else dense_codes(groups)
        if copies is None or (times is None and not copies.count):
            return cls(target, units, None, times, keys=keys)
        if times is None and (joined := _joined(units, copies.units)) is not None:
            return cls(target, joined, copies.units, keys=keys)
        # With a time split, measure agreement only on rows that are never tested.
        known = slice(None) if times is None else _periods(times, keys is not None) == 0
        kappa = agreement(copies.units[known], target[known])
        are_few = np.bincount(copies.units)[copies.units].mean() <= SPLITS.few_repeats
        are_copies = kappa >= (SPLITS.kappa_of_few_copies if are_few else SPLITS.kappa_of_copies)
        return cls(target, units, copies.units if are_copies else None, times, keys=keys)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def is_grouped(self) -> bool:
        return self.unit_count < len(self.units)

    @property
    def clusters(self) -> Ints | None:
        """Each row's cluster for robust standard errors, or None if the rows are independent."""
        if self.is_grouped:
            return self.units
        if self.origins and self.times is not None:
            return self.origins.clusters(self.times)
        return self.copies if self.times is None else time_clusters(self.times, self.keys)

    @cached_property
    def inner_units(self) -> Ints:
        """Each row's group for cross-fitting a feature: rows of one group must share an inner fold.

        The groups are `units` if any of those has several rows, and otherwise the sets of
        duplicates.
        """
        return self.units if self.is_grouped or self.copies is None else self.copies

    @property
    def periods(self) -> Ints | None:
        """Each row's period: 0 if only used for training, else 1, 2, ... None without times."""
        if self.times is None:
            return None
        if self.origins:
            return self.origins.periods(self.times)
        return _periods(self.times, are_cutoffs=self.keys is not None)

    def with_test_rows(self, count: int) -> "Splitter":
        """A copy with `count` rows appended, each in a group of its own and at the latest time."""

        def with_new_codes(codes: Ints) -> Ints:
            return np.append(codes, codes.max() + 1 + np.arange(count))

        return Splitter(
            strata=np.pad(self.strata.astype(float), (0, count)),
            units=with_new_codes(self.units),
            copies=None if self.copies is None else with_new_codes(self.copies),
            times=None if self.times is None else np.pad(self.times, (0, count), "maximum"),
            keys=None if self.keys is None else with_new_codes(self.keys),
            gap=self.gap,
        )

    def folds(self, count: int, rng: Generator) -> tuple[Fold, ...]:
        """`count` folds that test each row once or, with times, folds that test later periods."""
        sides: Iterator[tuple[Bools, Bools]]
        if (period := self.periods) is None:
            part = assign_folds(self.strata, count, rng, self.units)
            sides = ((part != number, part == number) for number in range(count))
        else:
            sides = self._forward(period, rng)
        folds = [self._purged(*map(np.flatnonzero, pair)) for pair in sides]
        usable = [f for f in folds if len(f.test) and len(f.train) >= SPLITS.fewest_training_rows]
        if len(usable) < (count if self.times is None else 2 if self.keys is None else 1):
            raise InputError(self._why_too_few())
        return tuple(usable)

    def blocks(self, layout: FoldLayout, rng: Generator) -> tuple[Block, ...]:
        """The cross-validation folds, grouped into blocks that share a hyperparameter tuning split.

        Each block's tuning split uses only rows that all of its folds train on. With times,
        `layout` is ignored and every fold is a block of its own.
        """
        if self.times is not None:
            return tuple(Block(self.holdout(f.train, 0.5, rng), (f,)) for f in self.folds(0, rng))
        count, size = layout.blocks, layout.folds_per_block
        if self.unit_count < 2 * count * size:
            count, size = min(self.unit_count, 6), 1
        blocks = []
        for _ in range(layout.repeats):
            folds = self.folds(count * size, rng)
            for block_folds in (folds[first::count] for first in range(count)):
                trained = np.bincount(np.concatenate([fold.train for fold in block_folds]))
                # The tuning split trains on under half of a fold's training rows, so it also gives
                # a point of the learning curve.
                share = 0.7 if count == 2 else 0.6
                blocks.append(
                    Block(self.holdout(np.flatnonzero(trained == size), share, rng), block_folds)
                )
        return tuple(blocks)

    def holdout(self, rows: Ints, share: float, rng: Generator) -> Fold:
        """Splits `rows` once, training on about `share` of them (the earlier ones, given times)."""
        units = self.units[rows]
        if self.times is not None and len(rows) and np.ptp(times := self.times[rows]):
            # As in the outer folds, validate on later rows and, if grouped, on other groups.
            latest = 2 * SPLITS.validation_share if self.is_grouped else SPLITS.validation_share
            is_late = (times >= np.quantile(times, 1 - latest)) & (times > times.min())
            side = assign_folds(np.zeros(len(rows)), 2, rng, units) * self.is_grouped
            train, test = rows[~is_late & (side == 0)], rows[is_late & (side == self.is_grouped)]
            split = self._purged(train[: int(share * len(rows))], test)
        else:
            count = min(10, max(len(pd.unique(units)), 1))
            learns = assign_folds(self.strata[rows], count, rng, units) < int(share * count)
            split = self._purged(rows[learns], rows[~learns])
        # If no split is possible, leave the validation set empty but keep training rows, from which
        # the target's scale can still be estimated.
        return split if len(split.train) else Fold(rows[: len(rows) // 2 + 1], rows[:0])

    def with_subsamples(self, block: Block, rng: Generator) -> Block:
        """A copy of `block` with random subsamples of its training rows, for the learning curve.

        Without times there is one, of about a quarter of the tuning split's training rows. With
        times there are two, of about 7/16 and 1/8 of the first fold's. Groups of rows are kept
        whole.
        """
        if self.times is None:
            rows, sixteenths = block.tuning.train, [4]
        else:
            rows, sixteenths = block.folds[0].train, [7, 2]
        part = assign_folds(self.strata[rows], 16, rng, self.units[rows])
        taken = np.unique(part)  # with few units, some parts are empty
        cuts = (taken[len(taken) * share // 16] for share in sixteenths)
        return replace(block, subsamples=tuple(rows[part < max(cut, taken[0] + 1)] for cut in cuts))

    def inner_folds(self, rows: Ints, rng: Generator) -> Ints:
        """Assigns each row to one of four inner folds: by time if it varies, else at random."""
        if self.times is not None and np.ptp(self.times[rows]):
            return rank_bins(self.times[rows], 4).codes
        return assign_folds(np.zeros(len(rows)), 4, rng, self.inner_units[rows])

    def _forward(self, period: Ints, rng: Generator) -> Iterator[tuple[Bools, Bools]]:
        """Yields the (training, test) row masks of an expanding-window cross-validation.

        Each period from 1 on is tested after training on all earlier periods. With groups, a period
        has several folds, and none trains on a group that it tests.
        """
        side = np.zeros(len(period), int)
        if self.is_grouped:
            side = assign_folds(side, SPLITS.group_folds_per_period, rng, self.units)
        for now in range(1, period.max() + 1):
            for in_groups in (side == number for number in range(side.max() + 1)):
                yield (period < now) & ~(in_groups & self.is_grouped), (period == now) & in_groups

    def _purged(self, train: Ints, test: Ints) -> Fold:
        """A fold of these row positions, without the training rows that would leak into the test.

        Those are duplicates of test rows, and rows whose outcome is not yet known when the first
        test row is predicted, given `gap` or the forecast horizon.
        """
        if self.gap and self.times is not None and len(test):
            train = train[self.times[train] + self.gap <= self.times[test].min()]
        if self.copies is not None:
            train = train[~np.isin(self.copies[train], self.copies[test])]
        if self.origins and self.times is not None and len(test):
            train = train[self.times[train] <= self.times[test].min() - self.origins.horizon]
        return Fold(train.astype(np.int32), test.astype(np.int32))

    def _why_too_few(self) -> str:
        if self.times is None and self.copies is None:
            return "One group holds nearly all the rows. Name a finer column for --group."
        if self.gap:
            return "No outcome is known before a later cutoff. Add earlier cutoffs, or check --gap."
        if self.copies is not None:
            return (
                "Nearly every row to be tested repeats a row to be learned from. Remove the "
                "copies, or leave out --time and --group."
            )
        return "Too few rows have earlier rows to learn from. Add rows, or leave out --time."


def assign_folds(
    strata: Floats | Ints | Bools, count: int, rng: Generator, units: Ints | None = None
) -> Ints:
    """Each row's fold, from 0 to `count` − 1, in a random split stratified by `strata`.

    Rows that share a code in `units` get the same fold. Such groups are balanced over the folds by
    their size and their mean of `strata`.
    """
    alike: Ints
    if units is None:
        order = rng.permutation(len(strata))
        alike = order[np.argsort(strata[order], kind="stable")]
    else:
        sizes = np.bincount(units := dense_codes(units))
        typical = np.bincount(units, strata) / sizes
        alike = np.lexsort((rng.random(len(sizes)), typical, -np.log2(sizes).astype(int)))
    rounds = np.tile(np.arange(count, dtype=np.int8), (len(alike) // count + 1, 1))
    fold = np.empty(len(alike), np.int8)
    fold[alike] = rng.permuted(rounds, axis=1).ravel()[: len(alike)]
    return fold if units is None else fold[units]


def time_clusters(times: Floats, keys: Ints | None = None) -> Ints:
    """Each row's cluster for robust standard errors: a quantile bin of its time.

    If `keys` (each row's entity, such as its customer) are given and there are few distinct times,
    the rows are clustered by key instead.
    """
    if keys is not None and len(np.unique(times)) < SPLITS.fewest_cutoff_clusters:
        return dense_codes(keys)
    return rank_bins(times, min(SPLITS.time_clusters, len(times) // 4 + 1)).codes


def _periods(times: Floats, are_cutoffs: bool) -> Ints:
    """Each row's period: 0 if it is only used for training, and 1, 2, ... for test periods."""
    moments = dense_codes(times)
    if (distinct := moments.max() + 1) < SPLITS.fewest_times:
        if are_cutoffs and distinct > 1:  # each is a period
            first = min(int(np.quantile(moments, SPLITS.first_cutoffs_share)), distinct - 2)
            return (moments - first).clip(0)
        raise InputError(
            f"--time has {distinct} distinct values, and at least {SPLITS.fewest_times} are "
            "needed. Name a finer column, or use --group."
        )
    starts = np.quantile(
        moments, np.linspace(ORIGINS.training_share, 1, ORIGINS.periods + 1)[:-1]
    ).round()
    return np.searchsorted(np.unique(starts.clip(2, None)), moments, side="right")


def _joined(units: Ints, copies: Ints) -> Ints | None:
    """Merges groups that share a duplicated row. None if a merged group would be too large."""
    if units.max() + 1 == len(units):
        return copies
    joined = linked(units, copies)
    largest = max(len(units) / 10, np.bincount(units).max())
    return joined if np.bincount(joined).max() <= largest else None
