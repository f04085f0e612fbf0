"""Ways in which rows might repeat entities, found from the inputs alone."""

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

Sign = Literal["value", "values", "runs", "closeness"]
STAGE = "Looking for entities"

# Judgements of when to warn, and so to leave more room above the ceiling.
FEWEST_ENTITIES = 12  # by Kish's count; fewer are the levels of an ordinary category
_LEAST_SHARE = 0.3  # of the rows, that must have a mate
_MOST_COLUMNS, _MOST_ROWS, _QUERIES = 40, 20_000, 80
_MOST_DISTANCES, _CHUNK = 10**7, 4096
_CONSTANT = 0.85  # how much of its variation a column loses within an entity, if it is its trait
_ALL_APART = 0.99  # a column with this share of distinct values is no trait
_STICKY, _JUMP = 0.6, 0.2  # the same between adjacent rows; a step that ends a run
_RISING = 0.65  # of a counter's steps; a panel of three years has two in three
_COUNTERS = 3
_FAR, _LINKS, _AXES = 100, 10, 12
_TIGHT, _APART = 0.3, 2.0


@dataclass(frozen=True)
class Grouping:
    codes: Ints  # from 0. Where groups have an order, as numbers and runs do, the codes keep it
    sign: Sign
    columns: tuple[int, ...] = ()  # that define it, if any do

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes)

    @property
    def effective_count(self) -> float:
        return effective_count(self.sizes)

    @property
    def is_plausible(self) -> bool:
        repeated = self.sizes[self.sizes > 1]
        has_mates = repeated.sum() >= _LEAST_SHARE * len(self.codes)
        return bool(has_mates and min(len(repeated), self.effective_count) >= FEWEST_ENTITIES)


def by_value(column: Floats, at: int) -> Grouping:
    """Blanks are no entity, so each stands alone."""
    codes = pd.factorize(column, sort=True)[0]
    blank = codes < 0
    codes[blank] = codes.max() + 1 + np.arange(blank.sum())
    return Grouping(codes, "value", (at,))


@dataclass(frozen=True)
class Profile:
    """The columns that vary most freely, as ranks from 0 to 1 or as codes of labels."""

    columns: Ints
    values: Floats
    are_labels: Bools

    @classmethod
    def of(cls, inputs: Inputs) -> "Profile":
        distinct = np.array([len(pd.unique(column)) for column in inputs.matrix[:500].T])
        columns = np.argsort(-distinct, kind="stable")[: min(_MOST_COLUMNS, (distinct > 1).sum())]
        values, are_labels = (
            np.asfortranarray(inputs.matrix[:, columns]),
            inputs.levels[columns] > 0,
        )
        numbers = np.flatnonzero(~are_labels)
        ranked = fan_out(_ranked, [(values[:, at],) for at in numbers], STAGE)
        for at, ranks in zip(numbers, ranked, strict=True):
            values[:, at] = ranks
        return cls(columns, values, are_labels)

    def gaps(self, one: Ints, other: Ints) -> Floats:
        """[pairs, columns], scaled so that unrelated rows have a mean of 1."""
        return np.asarray(self._gaps(one, other) / self._usual_gaps)

    def likeness(self, codes: Ints) -> Floats:
        """For each column: 1 if it only changes from group to group, and 0 if as much within."""
        order = np.argsort(codes, kind="stable")
        is_mate = np.diff(codes[order]) == 0

        def mean_gaps(starts: Ints) -> Floats:
            starts = starts[:: len(starts) // _MOST_ROWS + 1]
            return np.asarray(self.gaps(order[starts], order[starts + 1]).mean(axis=0))

        between, within = (mean_gaps(np.flatnonzero(side)) for side in (~is_mate, is_mate))
        return np.asarray(np.minimum(between, 1) - within)

    def _gaps(self, one: Ints, other: Ints) -> Floats:
        steps = self.values[one] - self.values[other]
        return np.where(self.are_labels, steps != 0, np.square(steps))

    @cached_property
    def _usual_gaps(self) -> Floats:
        rows = np.arange(min(len(self.values), _MOST_ROWS))
        return np.asarray(self._gaps(rows, rows[::-1]).mean(axis=0) + 1e-9)


def _ranked(column: Floats) -> Floats:
    return rank_shares(column).astype(np.float32)


def by_traits(profile: Profile) -> Iterator[Grouping]:
    """By the columns on which a row nearly always agrees with its least likely match."""
    values = profile.values[:_MOST_ROWS]
    queries = np.arange(min(_QUERIES, len(values)))
    surprise = np.zeros((len(queries), len(values)), np.float32)
    for column in values.T:
        if len(np.unique(column)) > _ALL_APART * len(column):
            continue
        agrees = column[queries, None] == column
        surprise -= agrees * np.log(np.count_nonzero(agrees, 1)[:, None] / len(column), dtype="f4")
    surprise[queries, queries] = -1
    matches = surprise.argmax(axis=1)
    differs = (values[queries] != values[matches]).mean(axis=0)
    by_chance = (values != values[::-1]).mean(axis=0)
    traits = np.flatnonzero(differs < (1 - _CONSTANT) * by_chance)
    if len(traits) > 1:
        codes = pd.factorize(row_hashes(profile.values[:, traits].T, len(profile.values)))[0]
        yield Grouping(codes, "values", tuple(profile.columns[traits].tolist()))


def by_runs(profile: Profile, in_file: Ints) -> Iterator[Grouping]:
    """Stretches of the file, which end where a counter starts again or steady columns jump."""
    sample = in_file[:_MOST_ROWS]
    kept = 1 - profile.gaps(sample[:-1], sample[1:]).mean(axis=0)
    if not (sticky := kept > _STICKY).any():
        return
    steps = np.diff(profile.values[sample], axis=0)
    rising = (steps > 0).mean(axis=0) * ~profile.are_labels
    falling = (steps < 0).mean(axis=0) * ~profile.are_labels
    pairs = np.array_split(np.c_[in_file[:-1], in_file[1:]].T, len(in_file) // _MOST_ROWS + 1, 1)
    ends = [np.concatenate([profile.gaps(*part)[:, sticky].mean(axis=1) > _JUMP for part in pairs])]
    for direction, shares in ((1, rising), (-1, falling)):
        shares = shares * (np.minimum(rising, falling) * len(steps) >= FEWEST_ENTITIES)
        counters = (at for at in np.argsort(-shares)[:_COUNTERS] if shares[at] >= _RISING)
        ends += [direction * np.diff(profile.values[in_file, at]) < 0 for at in counters]
    for end in ends:
        codes = np.zeros(len(in_file), int)
        codes[in_file[1:]] = end.cumsum()
        yield Grouping(codes, "runs")


def by_closeness(profile: Profile) -> Iterator[Grouping]:
    """Clumps of rows that lie much closer to each other than to any others."""
    points = profile.values[:, ~profile.are_labels]
    # Discrete columns make clumps by themselves, so two must be measurements.
    measured = sum(len(pd.unique(column[:200])) > len(column[:200]) / 2 for column in points.T)
    if measured < 2 or len(points) < 4 * FEWEST_ENTITIES:
        return
    points -= points.mean(axis=0)
    queries = np.arange(min(_QUERIES, len(points), max(_MOST_DISTANCES // len(points), 12)))
    squares = np.empty((len(queries), len(points)), points.dtype)
    for some in (slice(at, at + _CHUNK) for at in range(0, len(points), _CHUNK)):
        squares[:, some] = squared_distances(points[queries], points[some])
    squares[queries, queries] = np.inf
    nearest = squares.argmin(axis=1)
    # Columns that change within an entity, as the year does, are toned down.
    moved = np.square(points[queries] - points[nearest]).mean(axis=0) / (points.var(axis=0) + 1e-9)
    rank = min(_FAR, len(points) // 3)
    closest = squares[queries, nearest]
    squares.partition(rank, axis=1)
    if np.quantile(closest / (squares[:, rank] + 1e-9), _LEAST_SHARE) > _TIGHT**2:
        return
    points = points / np.sqrt(moved + np.median(moved) + 1e-9)
    points = points @ np.linalg.svd(points[:2000], full_matrices=False)[2][:_AXES].T
    distances, neighbours = map(
        np.asarray, scipy.spatial.KDTree(points).query(points, _LINKS + 1, 1)
    )
    if clumps := _widest_clumps(distances[:, 1:], neighbours[:, 1:]):
        yield clumps


def _widest_clumps(distances: Floats, neighbours: Ints) -> Grouping | None:
    """Single linkage, at the longest reach that leaves many clumps, well apart."""
    rows, found = len(distances), None
    starts = np.repeat(np.arange(rows), _LINKS).reshape(rows, -1)
    shortest = np.quantile(distances[:, 0], _LEAST_SHARE) + 1e-3 * np.median(distances) + 1e-9
    for reach in shortest * 1.4 ** np.arange(25):
        linked = distances <= reach
        links = scipy.sparse.coo_array(
            (linked[linked], (starts[linked], neighbours[linked])), (rows,) * 2
        )
        clumps = Grouping(scipy.sparse.csgraph.connected_components(links, False)[1], "closeness")
        if clumps.effective_count < 2 * FEWEST_ENTITIES:
            break
        is_mate = clumps.codes[neighbours] == clumps.codes[:, None]
        # A row whose neighbours are all mates says nothing of the gap, unless no link is left.
        unknown = np.inf if is_mate.mean() > 0.999 else distances[:, -1:]
        strangers = np.where(is_mate, unknown, distances).min(axis=1)
        are_apart = is_mate[:, 0] & (strangers > _APART * distances[:, 0])
        if are_apart.sum() >= max(_LEAST_SHARE * rows, 0.6 * is_mate[:, 0].sum()):
            found = clumps
        if linked.all():
            break
    return found
