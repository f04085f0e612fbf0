"""Candidate groupings of the rows into entities, found from the inputs alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import scipy

from kxray.core import Bools, Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.inputs import Inputs
from kxray.models.learners.kernel import squared_distances
from kxray.stats.hashing import row_hashes
from kxray.stats.normal_scores import rank_shares
from kxray.stats.sampling import effective_count

GroupingKind = Literal["value", "values", "runs", "closeness"]
STAGE = "Looking for entities"


@dataclass(frozen=True)
class EntityConstants:
    """Thresholds and search limits for detecting repeated entities, set by judgement."""

    # The least effective number of groups (Kish); fewer suggest an ordinary category.
    min_count: int = 12
    min_individuals: int = 5  # the same, under a name such as patient_id
    # Columns are crossed categories if they have this share of the combinations that they would
    # have if they were independent.
    crossed_share: float = 0.7
    repeated_share: float = 0.3  # of the rows, at least, in groups of two or more
    max_columns: int = 40
    max_rows: int = 20_000
    queries: int = 80  # rows whose nearest neighbours are sought
    fixed_share: float = 0.85  # the fall in a column's mismatches within an entity, if it is fixed
    # Chance matches on a finely measured column make that fall smaller. This fall is enough if the
    # columns have at most `redundant_share` of the combinations that independent ones would have.
    loosely_fixed_share: float = 0.5
    redundant_share: float = 0.4
    steady: float = 0.6  # the lag-1 autocorrelation of a column that is steady within runs
    jump: float = 0.2  # the scaled distance in those columns that ends a run
    rising_share: float = 0.65  # of a counter's steps; a panel of three years has two in three
    counters: int = 3
    axes: int = 12  # principal components, in which neighbours are sought
    far_rank: int = 100
    links: int = 10  # nearest neighbours, for single linkage
    # The largest ratio of the distances to the nearest row and to the `far_rank`-th nearest.
    tightness: float = 0.3
    # The least ratio of the distances to the nearest other cluster and to the nearest row.
    separation: float = 2.0
    # The least intraclass correlation and z-score for a grouping by an identifier, by values on
    # which other columns agree, and by anything else. The last is strictest, since runs and
    # clusters often reflect only spatial correlation.
    for_identifier: tuple[float, float] = (0.01, 3.5)
    for_corroborated: tuple[float, float] = (0.05, 4.5)
    for_others: tuple[float, float] = (0.1, 4.5)
    agreement: float = 0.4  # the intraclass correlation from which a column agrees within groups
    constant: float = 0.7  # and from which it counts as nearly constant within them
    # Runs are entities if their distinct combinations of values number at least this share of the
    # runs.
    distinct_runs: float = 0.2
    # The most runs per group at which groups count as contiguous in the file.
    runs_per_group: float = 1.25
    preference: float = 1.3  # for a grouping by one column, and again for an identifier
    max_group_size: int = 20  # beyond which a group gets no more weight
    max_classes: int = 4
    described: int = 12  # how many of the best candidates are classed as entities or categories
    tree_groupings: int = 4  # the best candidates, which are tested on the residuals of trees
    tree_rows: int = 4000
    tree_columns: int = 60
    tree_rounds: int = 16
    tree_folds: int = 3


ENTITIES = EntityConstants()
_MAX_DISTANCES, _CHUNK_ROWS = 10**7, 4096  # which bound the memory used


@dataclass(frozen=True)
class Grouping:
    codes: Ints  # from 0. Where groups have an order, as numbers and runs do, the codes keep it
    kind: GroupingKind
    columns: tuple[int, ...] = ()  # that define it, if any do
    min_count: int = ENTITIES.min_count

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @property
    def effective_count(self) -> float:
        return effective_count(self.sizes)

    @property
    def preference(self) -> float:
        return ENTITIES.preference if self.kind == "value" else 1

    @property
    def is_plausible(self) -> bool:
        repeated = self.sizes[self.sizes > 1]
        is_many = min(len(repeated), self.effective_count) >= self.min_count
        return bool(is_many and repeated.sum() >= ENTITIES.repeated_share * len(self.codes))


def by_value(column: Floats, at: int, min_count: int) -> Grouping:
    """Groups the rows by one column's value. Each row with a missing value is its own group."""
    codes = pd.factorize(column, sort=True)[0]
    blank = codes < 0
    codes[blank] = codes.max() + 1 + np.arange(blank.sum())
    return Grouping(codes, "value", (at,), min_count)


@dataclass(frozen=True)
class RankedInputs:
    """The input columns that are searched for entities: those with the most distinct values.

    In `values` [rows, columns], numbers are ranks scaled to [0, 1], and categories are codes.
    """

    columns: Ints
    values: Floats
    are_labels: Bools

    @classmethod
    def of(cls, inputs: Inputs) -> "RankedInputs":
        distinct = np.array([len(pd.unique(column)) for column in inputs.matrix[:500].T])
        count = min(ENTITIES.max_columns, (distinct > 1).sum())
        columns = np.argsort(-distinct, kind="stable")[:count]
        values = np.asfortranarray(inputs.matrix[:, columns])
        are_labels = inputs.levels[columns] > 0
        numbers = np.flatnonzero(~are_labels)
        ranked = fan_out(_ranked, [(values[:, at],) for at in numbers], STAGE)
        for at, ranks in zip(numbers, ranked, strict=True):
            values[:, at] = ranks
        return cls(columns, values, are_labels)

    def distances(self, one: Ints, other: Ints) -> Floats:
        """The distance in each column between rows `one[i]` and `other[i]`, as [pairs, columns].

        It is the squared difference of ranks, or a 0/1 mismatch for categories. Each column is
        scaled so that its mean for unrelated rows is 1.
        """
        return np.asarray(self._raw_distances(one, other) / self._mean_distances)

    def intraclass_correlations(self, codes: Ints) -> Floats:
        """Each column's intraclass correlation: 1 if constant within groups, 0 if unrelated."""
        order = np.argsort(codes, kind="stable")
        same_group = np.diff(codes[order]) == 0

        def mean_distances(is_counted: Bools) -> Floats:
            starts = np.flatnonzero(is_counted)[:: is_counted.sum() // ENTITIES.max_rows + 1]
            return np.asarray(self.distances(order[starts], order[starts + 1]).mean(axis=0))

        between, within = mean_distances(~same_group), mean_distances(same_group)
        return np.asarray(np.minimum(between, 1) - within)

    def _raw_distances(self, one: Ints, other: Ints) -> Floats:
        steps = self.values[one] - self.values[other]
        return np.where(self.are_labels, steps != 0, np.square(steps))

    @cached_property
    def _mean_distances(self) -> Floats:
        rows = np.arange(min(len(self.values), ENTITIES.max_rows))
        return np.asarray(self._raw_distances(rows, rows[::-1]).mean(axis=0) + 1e-9)


def _ranked(column: Floats) -> Floats:
    return rank_shares(column).astype(np.float32)


def by_fixed_columns(inputs: RankedInputs) -> Iterator[Grouping]:
    """Yields at most one grouping, by the columns that seem constant within an entity.

    To find them, each row of a sample is paired with its best match: the row that maximizes the sum
    of −log(frequency) over the values that the two share. A column counts as constant if the pairs
    nearly always agree on it. At least two such columns are needed.
    """
    values = inputs.values[: ENTITIES.max_rows]
    queries = np.arange(min(ENTITIES.queries, len(values)))
    match_weights = np.zeros((len(queries), len(values)), np.float32)
    for column in values.T:
        if len(np.unique(column)) > 0.99 * len(column):  # too few values repeat
            continue
        agrees = column[queries, None] == column
        frequencies = np.count_nonzero(agrees, 1)[:, None] / len(column)
        match_weights -= agrees * np.log(frequencies, dtype="f4")
    match_weights[queries, queries] = -1
    matches = match_weights.argmax(axis=1)
    differs = (values[queries] != values[matches]).mean(axis=0)
    expected = (values != values[::-1]).mean(axis=0)
    for share in (ENTITIES.fixed_share, ENTITIES.loosely_fixed_share):
        fixed = np.flatnonzero(differs < (1 - share) * expected)
        if len(fixed) < 2:
            continue
        columns = inputs.values[:, fixed]
        codes = pd.factorize(row_hashes(columns.T, len(columns)))[0]
        if share == ENTITIES.fixed_share or combination_share(columns) <= ENTITIES.redundant_share:
            yield Grouping(codes, "values", tuple(inputs.columns[fixed].tolist()))
        return


def combination_share(columns: Floats) -> float:
    """The number of distinct rows in `columns`, over that after shuffling each column separately.

    It is near 1 for independent columns, and lower if their values recur in fixed combinations.
    """
    shuffled = np.random.default_rng(0).permuted(columns, axis=0)
    observed, independent = (len(pd.unique(row_hashes(x.T, len(x)))) for x in (columns, shuffled))
    return observed / independent


def by_runs(inputs: RankedInputs, in_file: Ints) -> Iterator[Grouping]:
    """Yields candidate groupings of the rows into runs of rows that are adjacent in the file.

    In the first, a run ends where the autocorrelated columns jump. In each other one, it ends where
    a counter, such as a visit number, restarts. Nothing is yielded if no column is strongly
    autocorrelated. `in_file` lists the rows in the file's order.
    """
    sample = in_file[: ENTITIES.max_rows]
    autocorrelations = 1 - inputs.distances(sample[:-1], sample[1:]).mean(axis=0)
    if not (steady := autocorrelations > ENTITIES.steady).any():
        return
    steps = np.diff(inputs.values[sample], axis=0)
    rising = (steps > 0).mean(axis=0) * ~inputs.are_labels
    falling = (steps < 0).mean(axis=0) * ~inputs.are_labels
    chunks = len(in_file) // ENTITIES.max_rows + 1
    pairs = np.array_split(np.c_[in_file[:-1], in_file[1:]].T, chunks, axis=1)
    jumps = np.concatenate([inputs.distances(*part)[:, steady].mean(axis=1) for part in pairs])
    ends = [jumps > ENTITIES.jump]
    for direction, shares in ((1, rising), (-1, falling)):
        shares = shares * (np.minimum(rising, falling) * len(steps) >= ENTITIES.min_count)
        best = np.argsort(-shares)[: ENTITIES.counters]
        counters = best[shares[best] >= ENTITIES.rising_share]
        ends += [direction * np.diff(inputs.values[in_file, at]) < 0 for at in counters]
    for end in ends:
        codes = np.zeros(len(in_file), int)
        codes[in_file[1:]] = end.cumsum()
        yield Grouping(codes, "runs")


def by_closeness(inputs: RankedInputs) -> Iterator[Grouping]:
    """Clusters of rows that lie much closer to each other than to any others."""
    points = inputs.values[:, ~inputs.are_labels]
    # Discrete columns make clusters by themselves, so two must be measurements.
    measured = sum(len(pd.unique(column[:200])) > len(column[:200]) / 2 for column in points.T)
    if measured < 2 or len(points) < 4 * ENTITIES.min_count:
        return
    points -= points.mean(axis=0)
    queries = np.arange(min(ENTITIES.queries, len(points), max(_MAX_DISTANCES // len(points), 12)))
    squares = np.empty((len(queries), len(points)), points.dtype)
    for some in (slice(at, at + _CHUNK_ROWS) for at in range(0, len(points), _CHUNK_ROWS)):
        squares[:, some] = squared_distances(points[queries], points[some])
    squares[queries, queries] = np.inf
    nearest = squares.argmin(axis=1)
    # Columns that change within an entity, as the year does, get less weight.
    moved = np.square(points[queries] - points[nearest]).mean(axis=0) / (points.var(axis=0) + 1e-9)
    rank = min(ENTITIES.far_rank, len(points) // 3)
    closest = squares[queries, nearest]
    squares.partition(rank, axis=1)
    ratios = closest / (squares[:, rank] + 1e-9)
    if np.quantile(ratios, ENTITIES.repeated_share) > ENTITIES.tightness**2:
        return
    points = points / np.sqrt(moved + np.median(moved) + 1e-9)
    points = points @ np.linalg.svd(points[:2000], full_matrices=False)[2][: ENTITIES.axes].T
    tree = scipy.spatial.KDTree(points)
    distances, neighbours = map(np.asarray, tree.query(points, ENTITIES.links + 1, eps=1))
    if clusters := _single_linkage(distances[:, 1:], neighbours[:, 1:]):
        yield clusters


def _single_linkage(distances: Floats, neighbours: Ints) -> Grouping | None:
    """Single-linkage clusters of the rows, or None if no radius gives many well-separated ones.

    The largest radius that does is used. `neighbours` and `distances` are [rows, k], and give each
    row's k nearest neighbours, the nearest first.
    """
    rows, widest = len(distances), None
    shortest = np.quantile(distances[:, 0], ENTITIES.repeated_share)
    for radius in (shortest + 1e-3 * np.median(distances) + 1e-9) * 1.4 ** np.arange(25):
        linked = distances <= radius
        edges = linked.nonzero()[0], neighbours[linked]
        links = scipy.sparse.coo_array((linked[linked], edges), (rows, rows))
        _, codes = scipy.sparse.csgraph.connected_components(links, directed=False)
        clusters = Grouping(codes, "closeness")
        if clusters.effective_count < 2 * ENTITIES.min_count:
            break
        same_group = codes[neighbours] == codes[:, None]
        # With all its neighbours in its own cluster, a row gives only a lower bound on the gap.
        bound = np.inf if same_group.mean() > 0.999 else distances[:, -1:]
        to_others = np.where(same_group, bound, distances).min(axis=1)
        are_apart = same_group[:, 0] & (to_others > ENTITIES.separation * distances[:, 0])
        if are_apart.sum() >= max(ENTITIES.repeated_share * rows, 0.6 * same_group[:, 0].sum()):
            widest = clusters
        if linked.all():
            break
    return widest
