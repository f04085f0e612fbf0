"""A quick measure of how nearly a column determines the target, on a few thousand rows.

Sort the rows by the column. If it determines the target, neighbours have nearly the same target,
whatever the shape of the relation; if it says nothing, they differ as much as any two rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core.arrays import Floats, Ints
from kxray.data.dataset import Classes
from kxray.engine.problem import Problem

_ROWS, _FEWEST_UNITS = 4_000, 50
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Probe:
    rows: Ints  # of the engine, in its order, which is as good as random
    outcomes: Floats | Ints  # the codes of classes, or numbers
    labels: bool

    @classmethod
    def of(cls, problem: Problem) -> "Probe":
        """One row of each unit, since copies would vouch for each other; rare classes in full."""
        rows = np.flatnonzero(~pd.Index(problem.units).duplicated())
        rows = rows if len(rows) >= _FEWEST_UNITS else np.arange(len(problem.units))
        target = problem.target
        if not isinstance(target, Classes):
            return cls(rows[:_ROWS], target.values[rows[:_ROWS]], labels=False)
        codes = target.codes[rows]
        if len(rows) > _ROWS:
            # Thinning by position, not by a quota, keeps the classes mixed throughout.
            quota = np.minimum(1, _ROWS / len(target.labels) / np.bincount(codes).clip(1))
            rows = rows[np.random.default_rng(0).random(len(rows)) < quota[codes]]
        return cls(rows, target.codes[rows], labels=True)

    @cached_property
    def ranks(self) -> Floats:
        return pd.Series(self.outcomes).rank(pct=True).to_numpy()

    @cached_property
    def evidence(self) -> float:
        """Minus the log of the chance that a random order would line the targets up."""
        counts = np.unique(self.outcomes, return_counts=True)[1]
        return float(-(counts * np.log(counts / counts.sum())).sum())

    def unexplained(self, column: Floats) -> float:
        """From 0, if the column determines the target, to about 1. Blanks may be left aside."""
        order = np.argsort(column)
        filled = len(order) - int(np.isnan(column).sum())
        if max(len(order) / 2, 2 * _FEWEST_ROWS) <= filled < len(order):
            return min(self._along(order), self._along(order[:filled]))
        return self._along(order)

    def _along(self, order: Ints) -> float:
        if self.labels:
            codes = self.outcomes[order].astype(int)
            counts = np.bincount(codes)
            # Even a perfect order changes class once at each boundary.
            boundaries = np.count_nonzero(counts) - 1
            gap = np.count_nonzero(codes[1:] != codes[:-1]) - boundaries
            by_chance = len(codes) - (counts**2).sum() / len(codes) - boundaries
            return float(gap / by_chance) if by_chance >= 4 else 1.0
        ranks = self.ranks[order]
        by_chance = 2 * len(ranks) * ranks.var()
        steps = np.diff(ranks)
        return float(steps @ steps / by_chance) if by_chance > 1e-9 else 1.0
