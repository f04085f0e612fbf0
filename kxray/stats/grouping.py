"""Rows in groups, and the tables that random groups of the same sizes would give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.core import Floats, Ints
from kxray.stats.information import Dependence, information, pointwise
from kxray.stats.sampling import Sampling, Statistic

FEW_SHUFFLES = 199  # the least p-value is then 0.005
_MANY_SHUFFLES = 1999  # a p-value of 0.05 then has a standard error of 0.005
# Weighted or clustered rows are permuted one by one, which big tables can afford less often.
_MOST_ROWS_PERMUTED = 100_000_000


@dataclass(frozen=True)
class Grouping:
    """`codes` run from 0 and all occur. So do the codes that the methods take."""

    codes: Ints
    sampling: Sampling
    seed: int = 0

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(np.bincount(self.codes, self.sampling.shares), float)

    @cached_property
    def members(self) -> list[Ints]:
        return np.split(np.argsort(self.codes, kind="stable"), self.sizes.cumsum()[:-1])

    @cached_property
    def many_shuffles(self) -> int:
        if self._is_plain:
            return _MANY_SHUFFLES
        return max(min(_MOST_ROWS_PERMUTED // self.sampling.rows, _MANY_SHUFFLES), FEW_SHUFFLES)

    def table(self, cells: Ints, count: int) -> Floats:
        """[groups, count]: the share of all rows that each group has in each cell."""
        return self._tally(self.codes, cells, count, self.sampling.shares)

    def random_tables(self, cells: Ints, count: int, stream: int) -> Floats:
        """[FEW_SHUFFLES, groups, count]: `table` for random groups. Streams are independent."""
        if not self._is_plain:
            return np.stack(list(self._permuted_tables(cells, count, FEW_SHUFFLES)))
        rng = np.random.default_rng([self.seed, stream])
        counts = _with_margins(self.sizes, np.bincount(cells, minlength=count), FEW_SHUFFLES, rng)
        return counts / self.sampling.rows

    def dependence(
        self, outcome: Ints, given: Ints | None = None, shuffles: int = FEW_SHUFFLES
    ) -> tuple[Dependence, Statistic]:
        """I(group; outcome | given), and the same as a statistic for paired differences."""
        strata = np.zeros_like(outcome) if given is None else given
        shape = (len(self.sizes), int(strata.max()) + 1, int(outcome.max()) + 1)
        cells, count = strata * shape[2] + outcome, shape[1] * shape[2]
        table = self.table(cells, count).reshape(shape).swapaxes(0, 1)
        plug_in = self.sampling.mean(pointwise(table)[strata, self.codes, outcome])
        if self._is_plain:
            shuffled = self._shuffled_within(np.rint(table * self.sampling.rows), shuffles)
        else:
            drawn = self._permuted_tables(cells, count, shuffles)
            shuffled = np.array([information(t.reshape(shape).swapaxes(0, 1)).sum() for t in drawn])
        found = Dependence(plug_in.value, self.sampling.standard_error(plug_in), shuffled)
        return found, Statistic(found.value, plug_in.influence)

    @property
    def _is_plain(self) -> bool:
        return self.sampling.weights is None and self.sampling.clusters is None

    def _tally(self, codes: Ints, cells: Ints, count: int, weights: Floats) -> Floats:
        flat = codes.astype(np.intp, copy=False) * count + cells
        return np.bincount(flat, weights, len(self.sizes) * count).reshape(-1, count).astype(float)

    def _shuffled_within(self, strata: Floats, shuffles: int) -> Floats:
        rng, total = np.random.default_rng(self.seed), np.zeros(shuffles)
        for counts in strata.astype(np.int64):
            tables = _with_margins(counts.sum(axis=1), counts.sum(axis=0), shuffles, rng)
            total += information(tables / self.sampling.rows)
        return total

    def _permuted_tables(self, cells: Ints, count: int, shuffles: int) -> Iterator[Floats]:
        """Permute whole units among the groups, and give each its real share of the weight."""
        unit, weights, draws = self._permutations
        for draw in draws[:shuffles]:
            table = self._tally(draw[unit], cells, count, weights)
            yield table * (self.shares / table.sum(axis=1))[:, None]

    @cached_property
    def _permutations(self) -> tuple[Ints, Floats, Ints]:
        """Each row's unit and weight, and [shuffles, units] of groups.

        A unit is the rows of one cluster in one group. Weights are relative to the usual unit of
        their group, so a group that was sampled more heavily does not look more variable.
        """
        clusters, groups = self.sampling.clusters, len(self.sizes)
        owner = np.arange(len(self.codes)) if clusters is None else clusters.astype(np.intp)
        keys, unit = np.unique(owner * groups + self.codes, return_inverse=True)
        group = (keys % groups).astype(np.min_scalar_type(groups))
        weights = self.sampling.shares * (np.bincount(group) / self.shares)[self.codes]
        draws = np.tile(group, (self.many_shuffles, 1))
        return unit, weights, np.random.default_rng(self.seed).permuted(draws, axis=1, out=draws)


def _with_margins(across: Ints, down: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """The tables that shuffling the rows would give, at a cost that does not grow with them."""
    from scipy.stats import random_table

    tables = np.zeros((draws, len(across), len(down)))
    rows, columns = np.flatnonzero(across), np.flatnonzero(down)
    if min(len(rows), len(columns)) < 2:
        return tables + np.outer(across, down) / max(across.sum(), 1)
    drawn = random_table.rvs(across[rows], down[columns], size=draws, random_state=rng)
    tables[:, rows[:, None], columns] = drawn
    return tables
