"""Rows in groups, and permutation tests of whether an outcome depends on the group."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.stats import random_table

from kxray.core import Floats, Ints
from kxray.stats.information import Dependence, information, pointwise_information
from kxray.stats.sampling import Sampling, Statistic, effective_degrees_of_freedom
from kxray.stats.significance import Measurement


@dataclass(frozen=True)
class _PermutationCounts:
    few: int = 199  # the smallest p-value is then 0.005
    many: int = 1999  # a p-value of 0.05 then has a standard error of 0.005
    # Weighted or clustered rows are permuted one by one, so large tables get fewer than `many`:
    # permutations × rows stays within this, unless that leaves less than `few`. A judgement.
    max_permuted_rows: int = 100_000_000
    # Permutations are tabulated in batches, where a unit's joint group is the tuple of its groups
    # in the batch's permutations. These limits on the joint groups affect only time and memory.
    max_joint_groups: int = 100
    min_units_per_joint_group: int = 200


_PERMUTATIONS = _PermutationCounts()


@dataclass(frozen=True)
class _PermutedUnits:
    """The units whose group labels are permuted, when rows are weighted or clustered.

    A unit is the set of rows that share both a cluster and a group or, without clusters, one row.
    """

    of_row: Ints | None  # each row's unit; None if every row is its own
    groups: Ints  # each unit's real group
    # Each row's weight over the geometric mean of its group's units, so that a group that was
    # sampled more heavily does not look more variable. One huge weight hardly moves that mean.
    row_weights: Floats


@dataclass(frozen=True)
class GroupedRows:
    """Rows divided into groups by `codes`.

    These codes, and any passed to a method, must run from 0 with no value unused.
    """

    codes: Ints
    sampling: Sampling
    seed: int = 0

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return np.bincount(self.codes)

    @cached_property
    def shares(self) -> Floats:
        """Each group's share of the total weight."""
        return np.asarray(np.bincount(self.codes, self.sampling.shares), float)

    @cached_property
    def group_samplings(self) -> list[Sampling]:
        """The sampling design of each group's rows."""
        return [self.sampling.take(rows) for rows in self.members]

    @cached_property
    def members(self) -> list[Ints]:
        """The positions of each group's rows."""
        return np.split(np.argsort(self.codes, kind="stable"), self.sizes.cumsum()[:-1])

    @cached_property
    def max_permutations(self) -> int:
        """The largest number of permutations that a test on these rows may use."""
        if self._is_simple_sample:
            return _PERMUTATIONS.many
        affordable = _PERMUTATIONS.max_permuted_rows // self.sampling.rows
        return max(min(affordable, _PERMUTATIONS.many), _PERMUTATIONS.few)

    def table(self, cells: Ints, count: int) -> Floats:
        """The weighted contingency table of groups by `cells`, as [groups, count] shares of 1."""
        flat = self.codes.astype(np.intp, copy=False) * count + cells
        shares = np.bincount(flat, self.sampling.shares, len(self.sizes) * count)
        return shares.reshape(-1, count).astype(float)

    def random_tables(self, cells: Ints, count: int, stream: int) -> Floats:
        """Contingency tables under random permutation of groups, as [permutations, groups, count].

        Each is as `table` gives it. Without weights or clusters, each `stream` gives independent
        draws.
        """
        if not self._is_simple_sample:
            return np.stack(list(self._permuted_tables(cells, count, _PERMUTATIONS.few)))
        rng = np.random.default_rng([self.seed, stream])
        cell_totals = np.bincount(cells, minlength=count)
        counts = _tables_with_margins(self.sizes, cell_totals, _PERMUTATIONS.few, rng)
        return counts / self.sampling.rows

    def rescale_to_real_sizes(self, null_excess: Floats) -> Floats:
        """The permutation values `null_excess`, corrected for the groups' effective sample sizes.

        `null_excess` is [permutations, groups]: the chance excess of mutual information in each
        group of `random_tables`. Each value is multiplied by the permuted group's effective size
        over the real group's. Without weights or clusters it is returned unchanged.
        """
        if self._is_simple_sample:
            return null_excess
        inverse_sizes = self._inverse_effective_sizes
        return np.asarray(null_excess * inverse_sizes[0] / inverse_sizes[1 : _PERMUTATIONS.few + 1])

    def dependence(
        self,
        outcome: Ints,
        given: Ints | None = None,
        shuffles: int = _PERMUTATIONS.few,
        at_random: Floats | None = None,
    ) -> tuple[Dependence, Statistic]:
        """The conditional mutual information I(group; outcome | given), in nats, as two objects.

        The `Dependence` holds its permutation test, from `shuffles` permutations. The `Statistic`
        holds the same value with each row's influence, for paired differences. `at_random` may hold
        the outcome's `random_tables`, so that they are not drawn again.
        """
        strata = np.zeros_like(outcome) if given is None else given
        shape = (len(self.sizes), int(strata.max()) + 1, int(outcome.max()) + 1)
        cells, count = strata * shape[2] + outcome, shape[1] * shape[2]
        table = self.table(cells, count).reshape(shape).swapaxes(0, 1)
        plug_in = self.sampling.mean(pointwise_information(table)[strata, self.codes, outcome])
        if self._is_simple_sample:
            permuted = self._permuted_within_strata(np.rint(table * self.sampling.rows), shuffles)
        else:
            drawn = (
                self._permuted_tables(cells, count, shuffles) if at_random is None else at_random
            )
            permuted = np.array([information(t.reshape(shape).swapaxes(0, 1)).sum() for t in drawn])
            bias = self._inverse_effective_sizes[: shuffles + 1] @ (self.shares * (1 - self.shares))
            permuted *= bias[0] / bias[1:].clip(1e-300)
        error = self.sampling.standard_error(plug_in)
        dependence = Dependence(
            plug_in=plug_in.value,
            standard_error=error,
            permuted=permuted,
            min_p_value=self._min_p_value(plug_in, error),
        )
        return dependence, Statistic(dependence.value, plug_in.influence)

    def _min_p_value(self, plug_in: Statistic, error: float) -> float:
        """A lower limit, possibly 0, for the permutation p-value of the mutual information I.

        With weights or clusters, one odd or heavy unit can make a permutation test significant. So
        the limit is the p-value of a t-test on √I, whose degrees of freedom come from the effective
        number of units that contribute to I. `error` is the standard error of I.
        """
        if self._is_simple_sample or not error:
            return 0.0
        influences = self.sampling.by_unit(plug_in.influence) / error
        degrees_of_freedom = effective_degrees_of_freedom(influences)
        return Measurement(2 * plug_in.value, error, degrees_of_freedom).p_value

    @property
    def _is_simple_sample(self) -> bool:
        return self.sampling.weights is None and self.sampling.clusters is None

    def _permuted_within_strata(self, tables: Floats, permutations: int) -> Floats:
        """The conditional mutual information in nats, for each permutation within strata.

        `tables` holds the observed counts, as [strata, groups, outcomes].
        """
        rng, total = np.random.default_rng(self.seed), np.zeros(permutations)
        for counts in tables.astype(np.int64):
            drawn = _tables_with_margins(counts.sum(axis=1), counts.sum(axis=0), permutations, rng)
            total += information(drawn / self.sampling.rows)
        return total

    def _permuted_tables(self, cells: Ints, count: int, permutations: int) -> Iterator[Floats]:
        """Yields contingency tables like those of `table`, after permuting the units' group labels.

        Each group's row of the table is rescaled to that group's real share of the weight.
        """
        totals = self._permuted_totals(self._units.row_weights, self._units.of_row, cells, count)
        for table in islice(totals, permutations):
            yield table * (self.shares / table.sum(axis=1))[:, None]

    def _permuted_totals(
        self, weights: Floats, unit_of_row: Ints | None, cells: Ints | int, count: int
    ) -> Iterator[Floats]:
        """Yields each permutation's sums of `weights` by group and cell, as [groups, count]."""
        groups, joint_groups = len(self.sizes), len(self.sizes) ** self._batch_size
        starts = np.asarray(cells, np.intp) * joint_groups
        for batch in self._permuted_batches:
            flat = starts + (batch if unit_of_row is None else batch.take(unit_of_row))
            joint = np.bincount(flat, weights, count * joint_groups).reshape(count, -1).T.copy()
            for at in range(self._batch_size):
                yield joint.reshape(groups**at, groups, -1, count).sum(axis=(0, 2))

    @cached_property
    def _units(self) -> _PermutedUnits:
        clusters, count = self.sampling.clusters, len(self.sizes)
        of_row, groups, shares = None, self.codes, self.sampling.shares
        if clusters is not None:
            cells = clusters.astype(np.intp) * count + self.codes
            keys, of_row = np.unique(cells, return_inverse=True)
            groups, shares = keys % count, np.bincount(of_row, shares).astype(float)
        mean_logs = np.bincount(groups, np.log(shares.clip(1e-100))) / np.bincount(groups)
        row_weights = self.sampling.shares.clip(1e-100) / np.exp(mean_logs)[self.codes]
        return _PermutedUnits(of_row, groups.astype(np.intp), row_weights)

    @cached_property
    def _batch_size(self) -> int:
        affordable = len(self._units.groups) / _PERMUTATIONS.min_units_per_joint_group
        joint_groups = min(affordable, _PERMUTATIONS.max_joint_groups)
        return max(int(math.log(joint_groups, max(len(self.sizes), 2))), 1)

    @cached_property
    def _permuted_batches(self) -> list[Ints]:
        """Random permutations of the units' group labels, packed several to an array for speed.

        Each array has an integer for each unit, whose digits in base (number of groups) are the
        unit's groups in `_batch_size` permutations. One tabulation by that integer then gives the
        tables of all those permutations as its margins.
        """
        rng, shape = np.random.default_rng(self.seed), (len(self.sizes),) * self._batch_size
        batches = (
            np.ravel_multi_index([rng.permutation(self._units.groups) for _ in shape], shape)
            for _ in range(0, self.max_permutations, self._batch_size)
        )
        return [batch.astype(np.min_scalar_type(math.prod(shape))) for batch in batches]

    @cached_property
    def _inverse_effective_sizes(self) -> Floats:
        """1 / Kish's effective sample size of each group, as [1 + permutations, groups].

        Row 0 is for the real groups, and the others are for the permuted ones. The bias of the
        plug-in mutual information is proportional to these values, so they are used to make
        permuted groups comparable with a real group that holds the heavy units.
        """
        units = self._units
        weights = units.row_weights
        if units.of_row is not None:
            weights = np.bincount(units.of_row, weights).astype(float)

        def group_totals(term: Floats) -> Floats:
            permuted = (totals[:, 0] for totals in self._permuted_totals(term, None, 0, 1))
            return np.array([np.bincount(units.groups, term), *permuted])

        return group_totals(np.square(weights)) / group_totals(weights) ** 2


def _tables_with_margins(
    row_totals: Ints, column_totals: Ints, draws: int, rng: np.random.Generator
) -> Floats:
    """[draws, rows, columns]: random tables of counts under independence, given both margins."""
    tables = np.zeros((draws, len(row_totals), len(column_totals)))
    rows, columns = np.flatnonzero(row_totals), np.flatnonzero(column_totals)
    if min(len(rows), len(columns)) < 2:
        return tables + np.outer(row_totals, column_totals) / max(row_totals.sum(), 1)
    drawn = random_table.rvs(row_totals[rows], column_totals[columns], size=draws, random_state=rng)
    tables[:, rows[:, None], columns] = drawn
    return tables
