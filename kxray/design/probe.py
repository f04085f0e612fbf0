"""A quick measure of how nearly a column, or a pair, determines the target.

Sort a few thousand rows by the column. If it determines the target, neighbours have nearly the same
target, whatever the shape of the relation; if it says nothing, they differ as much as any two rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.data.outcomes import Classes
from kxray.models.encoded import EncodedDataset
from kxray.stats.binning import dense_codes
from kxray.stats.normal_scores import rank_shares

# Judgements of when to warn. They move no estimate.
_ROWS, _FEWEST_UNITS = 4_000, 50
_FEWEST_ROWS = 20
_MOSTLY = 0.75
Pair = tuple[int, int]

# Only the columns that are best alone are paired, which bounds the cost on wide tables.
_MOST_NUMBERS, _MOST_DISCRETE = 150, 16
_FEW_VALUES = 30
_TRIED = 2


@dataclass(frozen=True)
class Probe:
    rows: Ints  # of the encoded dataset, in its order, which is as good as random
    outcomes: Floats | Ints  # the codes of classes, or numbers
    labels: bool

    @classmethod
    def of(cls, encoded: EncodedDataset) -> "Probe":
        """One row of each unit, since copies would vouch for each other; rare classes in full."""
        rows = np.flatnonzero(~pd.Index(encoded.splitter.units).duplicated())
        rows = rows if len(rows) >= _FEWEST_UNITS else np.arange(len(encoded.splitter.units))
        target = encoded.target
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
        return rank_shares(self.outcomes)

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
        # One standard error on top keeps a small, easy table from passing by chance.
        return float((changes + np.sqrt(changes)) / by_chance) if by_chance >= 4 else 1.0


def best_pair(probe: Probe, matrix: Floats, levels: Ints, ranked: Ints) -> tuple[float, Pair]:
    """The least that any pair leaves unexplained, and that pair. `ranked` is best alone first."""
    numbers = ranked[levels[ranked] == 0][:_MOST_NUMBERS]
    sums, tables = _by_arithmetic(probe, matrix, numbers), _by_table(probe, matrix, ranked)
    found = [(probe.unexplained(values), pair) for pair, values in sums]
    found += [(probe.unexplained(cells, unordered=True), pair) for pair, cells in tables]
    return min(found, default=(1, (0, 0)))


def _by_arithmetic(probe: Probe, matrix: Floats, columns: Ints) -> Iterator[tuple[Pair, Floats]]:
    if len(columns) < 2 or (probe.labels and probe.outcomes.max() > 2):
        return
    values, outcomes = matrix[:, columns].astype(float), probe.outcomes.astype(float)
    # Sums show in the values themselves, and products and ratios in their logarithms.
    log_outcomes = outcomes if probe.labels else _log(outcomes)
    for scaled, aim in ((values, outcomes), (_log(values), log_outcomes)):
        for one, other in _best_linear(scaled, aim):
            pair = int(columns[one]), int(columns[other])
            a, b = values[:, one], values[:, other]
            with np.errstate(all="ignore"):
                combined = (_fitted(scaled[:, [one, other]], aim), a + b, a - b, a * b, a / b)
            yield from ((pair, column) for column in combined)


def _best_linear(values: Floats, aim: Floats) -> list[Pair]:
    """The pairs with the highest R², all at once from the correlations."""
    standard = _standardized(np.column_stack([values, aim]))
    correlations = standard.T @ standard
    r, between = correlations[-1, :-1], correlations[:-1, :-1]
    explained = (r**2 + r[:, None] ** 2 - 2 * np.outer(r, r) * between) / (1 + 1e-9 - between**2)
    ones, others = np.triu_indices(len(r), 1)
    best = np.argsort(-explained[ones, others], kind="stable")[:_TRIED]
    return list(zip(ones[best], others[best], strict=True))


def _fitted(pair: Floats, aim: Floats) -> Floats:
    known = np.isfinite(pair).all(axis=1) & np.isfinite(aim)
    if known.sum() < 3:
        return pair[:, 0]
    centred = pair[known] - pair[known].mean(axis=0)
    return np.asarray(pair @ np.linalg.lstsq(centred, _standardized(aim[known, None]))[0][:, 0])


def _by_table(probe: Probe, matrix: Floats, ranked: Ints) -> Iterator[tuple[Pair, Floats]]:
    if not probe.labels:
        return
    coded: dict[int, Ints] = {}
    for at in ranked[: _MOST_NUMBERS // 2]:
        if len(coded) < _MOST_DISCRETE and len(np.unique(matrix[:200, at])) <= _FEW_VALUES:
            coded[int(at)] = dense_codes(matrix[:, at])
    for one, other in combinations(coded, 2):
        cells = coded[one] * len(matrix) + coded[other]
        yield (one, other), cells.astype(float)


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _standardized(values: Floats) -> Floats:
    """Columns with mean 0 and length 1, in which a blank is 0."""
    known = np.isfinite(values)
    filled = np.where(known, values, 0)
    filled /= np.abs(filled).max(axis=0).clip(1e-300)
    centred = np.where(known, filled - filled.sum(axis=0) / known.sum(axis=0).clip(1), 0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-12))
