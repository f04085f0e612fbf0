"""Pairs of columns that go together within each delivery, as a broken join's do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from kxray.core import Floats, Ints
from kxray.drift.feed.periods import Periods
from kxray.drift.record import Link
from kxray.drift.relations import Binned, closest_pairs, searched_rows
from kxray.stats.homogeneity import expected_counts, pattern_correlation, shrunk_excess

# Judgements, which benchmarks/feeds.py checks as a set.
_ALL_PAIRS_UP_TO, _SCREENED = 24, 5  # columns; and beyond that, partners tried for each
_PARTNERS, _TARGETS_PARTNERS = 3, 8
_STEADY = 1.5  # a link's usual agreement, in its deviations between deliveries
_FEWEST_ROWS = 10

Pair = tuple[str, str]


@dataclass(frozen=True)
class Crossing:
    """A table's pairs of columns, counted delivery by delivery."""

    table: Binned
    periods: Periods

    def find_links(self, seed: int) -> tuple[tuple[Link, ...], Floats]:
        """Each column's steadiest links, and [deliveries, links] the agreement with each."""
        tried = (self._steadiest(pair) for pair in self._candidates(seed))
        bars = {False: _STEADY, True: _STEADY / 2}  # the target's many weak links add up
        steady = [each for each in tried if each[0] >= bars[self.table.target in each[1].columns]]
        steady.sort(key=lambda each: -each[0])
        kept: dict[Pair, tuple[Link, Floats]] = {}
        for name in self.table.profiles:
            own = [each for each in steady if name in each[1].columns]
            most = _TARGETS_PARTNERS if name == self.table.target else _PARTNERS
            kept |= {link.columns: (link, course) for _, link, course in own[:most]}
        links = tuple(kept[pair][0] for pair in sorted(kept))
        return links, np.reshape([kept[link.columns][1] for link in links], (-1, self._count)).T

    def agreements(self, links: Sequence[Link]) -> Floats:
        """[deliveries, links]; NaN where a column is missing."""
        found = np.full((self._count, len(links)), np.nan)
        for at, link in enumerate(links):
            if all(name in self.table.codes for name in link.columns):
                counts = self._counts(link.columns, ranked=link.ranked)
                found[:, at] = _agreement(np.array(link.pattern), counts)
        return found

    @property
    def _count(self) -> int:
        return len(self.periods.names)

    def _candidates(self, seed: int) -> list[Pair]:
        table = self.table
        names = sorted(n for n, p in table.profiles.items() if p.bins > 1 and p.kind != "datetime")
        if len(names) <= _ALL_PAIRS_UP_TO:
            return list(combinations(names, 2))
        with_target = {pair for pair in combinations(names, 2) if table.target in pair}
        return sorted(
            closest_pairs(table, names, _SCREENED, searched_rows(table, seed)) | with_target
        )

    def _steadiest(self, pair: Pair) -> tuple[float, Link, Floats]:
        """Each delivery is measured against the pattern of all the others."""
        found = []
        for ranked in sorted({False, any(name in self._ranks for name in pair)}):
            counts = self._counts(pair, ranked=ranked)
            expected = expected_counts(counts)
            pooled, by_chance = counts.sum(axis=0), expected.sum(axis=0)
            course = _agreement(shrunk_excess(pooled - counts, by_chance - expected), counts)
            pattern = tuple(map(tuple, (shrunk_excess(pooled, by_chance).round(2) + 0.0).tolist()))
            link = Link(columns=pair, ranked=ranked, pattern=pattern)
            found.append((_steadiness(course, counts), link, course))
        return max(found, key=lambda each: each[0])

    @cached_property
    def _ranks(self) -> dict[str, Ints]:
        """Bins within each delivery, which suit a column that the seasons carry up and down."""
        found = {}
        for name in self.table.codes:
            if (profile := self.table.profiles[name]).kind == "numeric" and profile.bins > 2:
                within = self.table.frame[name].groupby(self.periods.codes)
                shares = (within.rank() - 0.5) / within.transform("count")
                found[name] = (shares * profile.bins).fillna(profile.bins + 1).to_numpy(np.int8)
        return found

    def _counts(self, pair: Pair, *, ranked: bool) -> Floats:
        """[deliveries, bins, bins]. Unlisted labels and blanks have a bin each."""
        down, across = (len(self.table.profiles[name].counts) for name in pair)
        first, second = (
            self._ranks[name] if ranked and name in self._ranks else self.table.codes[name]
            for name in pair
        )
        counted = self.periods.codes >= 0
        if self.table.target in pair:  # whose blanks are labels yet to come
            counted &= self.table.frame[self.table.target].notna().to_numpy()
        cells = ((self.periods.codes * down + first) * across + second)[counted]
        counts = np.bincount(cells, minlength=self._count * down * across)
        return counts.reshape(self._count, down, across).astype(float)


def level_and_deviation(course: Floats) -> tuple[float, float]:
    """Of a link's agreement over the deliveries, unmoved by a bad one."""
    if not len(known := course[~np.isnan(course)]):
        return 0.0, 1.0
    level = float(np.median(known))
    # Four fifths of a normal law lie within 1.28 deviations. No link is taken for steadier than 5%.
    return level, float(np.hypot(np.quantile(np.abs(known - level), 0.8) / 1.28, 0.05 * level))


def _steadiness(course: Floats, counts: Floats) -> float:
    level, deviation = level_and_deviation(course)
    # A short history can be steadier than chance allows.
    deviation = max(deviation, max(float(np.median(counts.sum(axis=(1, 2)))), 1) ** -0.5 / 2)
    return level / deviation if level > 0 and np.isnan(course).mean() <= 0.5 else 0.0


def _agreement(patterns: Floats, counts: Floats) -> Floats:
    return np.where(
        counts.sum(axis=(1, 2)) < _FEWEST_ROWS, np.nan, pattern_correlation(patterns, counts)
    )
