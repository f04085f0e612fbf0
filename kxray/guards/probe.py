"""A quick measure of how nearly a column determines the target, on a few thousand rows.

Sort the rows by the column. If it determines the target, neighbours have nearly the same target,
whatever the shape of the relation; if it says nothing, they differ as much as any two rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core.arrays import Bools, Floats, Ints
from kxray.data.dataset import Classes
from kxray.engine.problem import Problem

_ROWS, _FEWEST_UNITS = 4_000, 50
_FEWEST_ROWS = 20
_MOSTLY = 0.75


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

    def unexplained(self, column: Floats, *, unordered: bool = False) -> float:
        """From 0, if the column determines the target, to about 1. Blanks may be left aside."""
        order = np.argsort(column)
        if unordered:
            # The step from one category to the next says nothing, unless most steps are such.
            within = np.diff(column[order]) == 0
            if within.mean() >= _MOSTLY:
                return self._along(order, within)
        filled = len(order) - int(np.isnan(column).sum())
        if max(len(order) / 2, 2 * _FEWEST_ROWS) <= filled < len(order):
            return min(self._along(order), self._along(order[:filled]))
        return self._along(order)

    def alone(self, matrix: Floats, levels: Ints) -> Floats:
        """What each column leaves unexplained. `matrix` holds the probe's rows."""
        pairs = zip(matrix.T, levels, strict=True)
        return np.array([self.unexplained(column, unordered=count > 0) for column, count in pairs])

    def _along(self, order: Ints, counted: Bools | None = None) -> float:
        """The gaps between neighbours, as a share of those in a random order."""
        steps = np.diff((self.outcomes if self.labels else self.ranks)[order])
        steps = steps if counted is None else steps[counted]
        if not self.labels:
            by_chance = 2 * len(steps) * self.ranks[order].var()
            return float(steps @ steps / by_chance) if by_chance > 1e-9 else 1.0
        shares = np.bincount(self.outcomes[order].astype(int)) / len(order)
        # Even a perfect order changes class once at each boundary.
        boundaries = np.count_nonzero(shares) - 1 if counted is None else 0
        changes = np.count_nonzero(steps) - boundaries
        by_chance = len(steps) * (1 - shares @ shares) - boundaries
        # One standard error on top keeps a small, easy table from passing by luck.
        return float((changes + np.sqrt(changes)) / by_chance) if by_chance >= 4 else 1.0
