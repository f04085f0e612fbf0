"""Divides rows into folds, and folds into blocks that share one pilot."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Bools, Floats, Ints
from kxray.core.errors import InputError
from kxray.engine.plan import Layout

FEWEST_GROUPS = 5
_FEWEST_TIMES = 5
_FIRST_PERIOD = 0.4  # the share of rows, the earliest, that is only ever learned from
_PERIODS = 4
_TIME_CLUSTERS = 50


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints

    def among(self, usable: Bools) -> "Fold":
        return Fold(self.train[usable[self.train]], self.test)


@dataclass(frozen=True)
class Block:
    """Folds whose learners are tuned together, by a pilot that sees none of their test rows."""

    pilot: Fold
    folds: tuple[Fold, ...]

    @property
    def pool(self) -> Ints:
        """The rows that tuning may look at."""
        return np.sort(np.concatenate([self.pilot.train, self.pilot.test]))

    @property
    def test(self) -> Ints:
        return np.concatenate([fold.test for fold in self.folds])

    def among(self, usable: Bools) -> "Block":
        """The same block, learning from `usable` rows only and still predicting all."""
        pilot = Fold(*(rows[usable[rows]] for rows in (self.pilot.train, self.pilot.test)))
        return Block(pilot, tuple(fold.among(usable) for fold in self.folds))

    def as_one_fold(self) -> "Block":
        return self if len(self.folds) == 1 else Block(self.pilot, (Fold(self.pool, self.test),))


def random_blocks(
    units: Ints, strata: Floats, layout: Layout, rng: np.random.Generator
) -> tuple[Block, ...]:
    """Stratified folds that keep each unit whole. Every repeat tests each row once."""
    available = int(units.max()) + 1
    per_block = layout.folds_per_block
    count = layout.blocks
    if available < 2 * count * per_block:
        count, per_block = min(available, 6), 1
    folds = count * per_block
    # Pilots learn from under half of what a fold does: the lower point of the learning curve.
    pilot_share = 0.7 if count == 2 else 0.6
    blocks = []
    for _ in range(layout.repeats):
        part = deal(units, strata, folds, rng)
        for block in range(count):
            pool = np.flatnonzero(part % count != block)
            own = (_fold(part != f, part == f) for f in range(block, folds, count))
            blocks.append(Block(_pilot(pool, units, strata, pilot_share, rng), tuple(own)))
    return tuple(blocks)


def forward_blocks(
    times: Floats, groups: Ints | None, rng: np.random.Generator
) -> tuple[Block, ...]:
    """Each period is predicted from the ones before it and, given groups, from other groups."""
    moments = np.unique(times, return_inverse=True)[1]
    if (distinct := moments.max() + 1) < _FEWEST_TIMES:
        raise InputError(
            f"--time has {distinct} distinct values, and at least {_FEWEST_TIMES} are needed. "
            "Name a finer column, or use --group."
        )
    starts = np.quantile(moments, np.linspace(_FIRST_PERIOD, 1, _PERIODS + 1)[:-1]).round()
    period = np.searchsorted(np.unique(starts.clip(2, None)), moments, side="right")
    sides = np.zeros(len(times), int) if groups is None else deal(groups, times * 0, 3, rng)
    blocks = []
    for now in range(1, period.max() + 1):
        for side in range(sides.max() + 1):
            others = True if groups is None else sides != side
            fold = _fold((period < now) & others, (period == now) & (sides == side))
            if len(fold.test) and len(fold.train) >= 4:
                blocks.append(Block(_forward_pilot(fold.train, moments), (fold,)))
    if len(blocks) < 2:
        raise InputError(
            "Too few rows have earlier rows to learn from. Add rows, or leave out --time."
        )
    return tuple(blocks)


def time_clusters(times: Floats) -> Ints:
    """Runs of neighbouring rows. Errors close in time are alike, so a run counts as one draw."""
    cuts = np.quantile(times, np.linspace(0, 1, min(_TIME_CLUSTERS, len(times) // 4 + 2))[1:-1])
    return np.searchsorted(cuts, times, side="right")


def deal(units: Ints, strata: Floats, parts: int, rng: np.random.Generator) -> Ints:
    """A part for each row. Units alike in size and stratum go to different parts."""
    sizes = np.bincount(units)
    typical = np.bincount(units, strata) / sizes
    alike = np.lexsort((rng.random(len(sizes)), typical, -np.log2(sizes).astype(int)))
    hands = rng.permuted(np.tile(np.arange(parts), (len(sizes) // parts + 1, 1)), axis=1)
    part = np.empty(len(sizes), int)
    part[alike] = hands.ravel()[: len(sizes)]
    return part[units]


def _fold(train: Bools, test: Bools) -> Fold:
    return Fold(np.flatnonzero(train).astype(np.int32), np.flatnonzero(test).astype(np.int32))


def _pilot(pool: Ints, units: Ints, strata: Floats, share: float, rng: np.random.Generator) -> Fold:
    own_units = np.unique(units[pool], return_inverse=True)[1]
    parts = min(10, int(own_units.max()) + 1)
    learns = deal(own_units, strata[pool], parts, rng) < int(share * parts)
    return Fold(pool[learns], pool[~learns])


def _forward_pilot(pool: Ints, moments: Ints) -> Fold:
    """Learns from half of the rows, spread over the earlier part, and is judged on the latest."""
    by_time = pool[np.argsort(moments[pool], kind="stable")]
    earlier, latest = np.split(by_time, [len(pool) * 3 // 4])
    return Fold(np.sort(earlier)[: len(pool) // 2], np.sort(latest))
