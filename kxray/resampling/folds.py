"""Folds, blocks of folds that are tuned together, and sums over their training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints


@dataclass(frozen=True)
class Fold:
    """The positions of training rows and of test rows, each in rising order."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class Block:
    """Cross-validation folds that share one tuning of the models' hyperparameters.

    `tuning` is the training and validation split used for that. It contains no test row of `folds`.
    """

    tuning: Fold
    folds: tuple[Fold, ...]
    subsamples: tuple[Ints, ...] = ()  # smaller sets of training rows, for the learning curve

    @cached_property
    def tuning_rows(self) -> Ints:
        """The training and validation rows of the tuning split. No fold here tests them."""
        return np.sort(np.concatenate([self.tuning.train, self.tuning.test]))

    @cached_property
    def test(self) -> Ints:
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    @cached_property
    def held_out(self) -> Ints:
        """The sorted positions of the tuning split's validation rows and the folds' test rows.

        The models fitted during tuning have not trained on any of them.
        """
        return np.sort(np.concatenate([self.tuning.test, self.test]))

    def inner(self, fold: Fold) -> Ints:
        """The table positions of the validation rows of `fold`, on which its blend is fitted.

        They are the training rows of `fold` that the tuned models did not learn from.
        """
        return self.held_out[np.isin(self.held_out, fold.train)]

    def among(self, usable: Bools) -> "Block":
        """A copy that trains and tunes on `usable` rows only. The folds' test rows are kept."""
        tuning = Fold(*(rows[usable[rows]] for rows in (self.tuning.train, self.tuning.test)))
        folds = tuple(Fold(fold.train[usable[fold.train]], fold.test) for fold in self.folds)
        return Block(tuning, folds, tuple(rows[usable[rows]] for rows in self.subsamples))

    def as_one_fold(self) -> "Block":
        return (
            self
            if len(self.folds) == 1
            else Block(self.tuning, (Fold(self.tuning_rows, self.test),))
        )


def first_repeat(blocks: Sequence[Block]) -> tuple[Block, ...]:
    """The leading blocks that form the first repetition of a repeated cross-validation.

    Together they test no row twice.
    """
    tested = np.count_nonzero(np.bincount(np.concatenate([block.test for block in blocks])))
    count = int(np.cumsum([len(block.test) for block in blocks]).searchsorted(tested)) + 1
    return tuple(blocks[:count])


@dataclass(frozen=True)
class FoldLayout:
    blocks: int
    folds_per_block: int
    repeats: int = 1


@dataclass(frozen=True)
class FoldMembership:
    """Which rows each fold trains and tests on, stored compactly by grouping rows into parts.

    A part is a set of rows that have the same role (training, test or unused) in every fold. `part`
    is each row's part, and `trains` and `tests` are [folds, parts] masks.
    """

    part: Ints  # [rows]
    trains: Bools  # [folds, parts]
    tests: Bools

    @classmethod
    def of(cls, folds: Sequence[Fold], rows: Ints) -> "FoldMembership":
        """The membership in `folds` of the rows at the positions `rows`, in that order."""
        sides = [side for fold in folds for side in (fold.train, fold.test)]
        roles = np.zeros(max(each.max(initial=0) for each in (rows, *sides)) + 1, np.int64)
        for bit, side in enumerate(sides):
            roles[side] |= 1 << bit
        part, patterns = pd.factorize(roles[rows], sort=True)
        has_role = (patterns >> np.arange(len(sides))[:, None] & 1).astype(bool)
        return cls(part, has_role[::2], has_role[1::2])

    @classmethod
    def all_training(cls, rows: int) -> "FoldMembership":
        """A single fold, which trains on every row."""
        return cls(np.zeros(rows, int), np.ones((1, 1), bool), np.zeros((1, 1), bool))

    @cached_property
    def fold(self) -> Ints:
        """The index of the fold that tests each row, or 0 for a row that is never tested."""
        return np.asarray(self.tests.argmax(axis=0)[self.part])

    def by_part(self, cells: Ints | int, size: int, weights: Floats) -> Floats:
        """The sums of the rows' `weights` by part and by category, as [parts, size].

        `cells` is each row's category, from 0 to `size` − 1, or one category for all rows.
        """
        sums = np.bincount(self.part * size + cells, weights, self.trains.shape[1] * size)
        return np.asarray(sums, float).reshape(-1, size)

    def in_training(self, cells: Ints | int, size: int, weights: Floats) -> Floats:
        """The sums of `weights` over each fold's training rows, by category, as [folds, size].

        `cells` is each row's category, from 0 to `size` − 1, or one category for all rows.
        """
        return np.asarray(self.trains @ self.by_part(cells, size, weights))
