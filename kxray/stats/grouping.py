"""Rows in groups, and the tables that random groups of the same sizes would give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from kxray.core import Floats, Ints
from kxray.stats.information import Dependence, information, pointwise
from kxray.stats.sampling import Sampling, Statistic, freedom_of
from kxray.stats.shuffles import Shuffles
from kxray.stats.significance import Measurement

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
    def parts(self) -> list[Sampling]:
        return [self.sampling.take(rows) for rows in self.members]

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
        flat = self.codes.astype(np.intp, copy=False) * count + cells
        shares = np.bincount(flat, self.sampling.shares, len(self.sizes) * count)
        return shares.reshape(-1, count).astype(float)

    def random_tables(self, cells: Ints, count: int, stream: int) -> Floats:
        """[FEW_SHUFFLES, groups, count]: `table` for random groups. Streams are independent."""
        if not self._is_plain:
            return np.stack(list(self._permuted_tables(cells, count, FEW_SHUFFLES)))
        rng = np.random.default_rng([self.seed, stream])
        counts = _with_margins(self.sizes, np.bincount(cells, minlength=count), FEW_SHUFFLES, rng)
        return counts / self.sampling.rows

    def like_real(self, by_chance: Floats) -> Floats:
        """[FEW_SHUFFLES, groups]: what `random_tables` gained by chance, at the real sizes."""
        if self._is_plain:
            return by_chance
        return np.asarray(by_chance * self._noise[0] / self._noise[1 : FEW_SHUFFLES + 1])

    def dependence(
        self,
        outcome: Ints,
        given: Ints | None = None,
        shuffles: int = FEW_SHUFFLES,
        at_random: Floats | None = None,
    ) -> tuple[Dependence, Statistic]:
        """I(group; outcome | given), and the same as a statistic for paired differences.

        A caller that has the outcome's `random_tables` at hand can save their being drawn again.
        """
        strata = np.zeros_like(outcome) if given is None else given
        shape = (len(self.sizes), int(strata.max()) + 1, int(outcome.max()) + 1)
        cells, count = strata * shape[2] + outcome, shape[1] * shape[2]
        table = self.table(cells, count).reshape(shape).swapaxes(0, 1)
        plug_in = self.sampling.mean(pointwise(table)[strata, self.codes, outcome])
        if self._is_plain:
            shuffled = self._shuffled_within(np.rint(table * self.sampling.rows), shuffles)
        else:
            drawn = (
                self._permuted_tables(cells, count, shuffles) if at_random is None else at_random
            )
            shuffled = np.array([information(t.reshape(shape).swapaxes(0, 1)).sum() for t in drawn])
            noise = self._noise[: shuffles + 1] @ (self.shares * (1 - self.shares))
            shuffled *= noise[0] / noise[1:].clip(1e-300)
        error = self.sampling.standard_error(plug_in)
        found = Dependence(plug_in.value, error, shuffled, self._least_p_value(plug_in, error))
        return found, Statistic(found.value, plug_in.influence)

    def _least_p_value(self, plug_in: Statistic, error: float) -> float:
        """A t-test on the root of the information, with the freedom of the units that make it.

        A shuffle can single out one odd or heavy unit, but one unit proves nothing of its group.
        """
        if self._is_plain or not error:
            return 0.0
        freedom = freedom_of(self.sampling.by_unit(plug_in.influence) / error)
        return Measurement(2 * plug_in.value, error, freedom).p_value

    @property
    def _is_plain(self) -> bool:
        return self.sampling.weights is None and self.sampling.clusters is None

    def _shuffled_within(self, strata: Floats, shuffles: int) -> Floats:
        rng, total = np.random.default_rng(self.seed), np.zeros(shuffles)
        for counts in strata.astype(np.int64):
            tables = _with_margins(counts.sum(axis=1), counts.sum(axis=0), shuffles, rng)
            total += information(tables / self.sampling.rows)
        return total

    def _permuted_tables(self, cells: Ints, count: int, shuffles: int) -> Iterator[Floats]:
        """Permute whole units among the groups, and give each its real share of the weight."""
        unit, _, weights = self._units
        for table in islice(self._shuffles.tallies(weights, cells, count, unit), shuffles):
            yield table * (self.shares / table.sum(axis=1))[:, None]

    @cached_property
    def _units(self) -> tuple[Ints | None, Ints, Floats]:
        """Each row's unit, unless it is its own; each unit's group; and each row's weight.

        A unit is the rows of one cluster in one group. Weights are relative to the usual unit of
        their group, so a group that was sampled more heavily does not look more variable. That is
        the geometric mean, which one huge weight hardly moves.
        """
        clusters, groups = self.sampling.clusters, len(self.sizes)
        unit, group, shares = None, self.codes, self.sampling.shares
        if clusters is not None:
            cells = clusters.astype(np.intp) * groups + self.codes
            keys, unit = np.unique(cells, return_inverse=True)
            group, shares = keys % groups, np.bincount(unit, shares).astype(float)
        usual = np.exp(np.bincount(group, np.log(shares.clip(1e-100))) / np.bincount(group))
        weights = self.sampling.shares.clip(1e-100) / usual[self.codes]
        return unit, group.astype(np.min_scalar_type(groups)), weights

    @cached_property
    def _shuffles(self) -> Shuffles:
        return Shuffles.of(self._units[1], self.many_shuffles, np.random.default_rng(self.seed))

    @cached_property
    def _noise(self) -> Floats:
        """[1 + shuffles, groups]: one over Kish's count, for the real groups and then the random.

        What chance gives is in proportion to it. A group that holds the heavy units must not be
        judged by groups that seldom do.
        """
        unit, group, weights = self._units
        weights = weights if unit is None else np.bincount(unit, weights).astype(float)
        sums, squares = (
            np.array([np.bincount(group, each), *(t[:, 0] for t in self._shuffles.tallies(each))])
            for each in (weights, np.square(weights))
        )
        return np.asarray(squares / sums**2)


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
