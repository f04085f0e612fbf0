"""Finds links, which are pairs of columns that are associated within every delivery.

A link's pattern scores each cell of the pair's contingency table by how far it usually lies above
or below independence. Its agreement in a delivery measures how strongly that delivery's table
follows the pattern, and is 0 if the two columns are independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from kxray.core import Floats, Ints
from kxray.monitor.feed.periods import Periods
from kxray.monitor.record import Link
from kxray.monitor.relations import BinnedTable, closest_pairs, searched_rows
from kxray.stats.homogeneity import expected_counts, pattern_correlation, shrunk_excess

ColumnPair = tuple[str, str]


@dataclass(frozen=True)
class LinkSearchConstants:
    """Constants set by judgement, which benchmarks/feeds.py checks together."""

    all_pairs_up_to: int = 24  # columns
    screened_partners: int = 5  # candidate partners for each column of a wider table
    partners: int = 3  # the most links kept for each input
    target_partners: int = 8
    # The least ratio of a link's median agreement to its standard deviation between deliveries.
    least_stability: float = 1.5
    fewest_rows: int = 10


LINKS = LinkSearchConstants()


@dataclass(frozen=True)
class PairCounts:
    """Builds a contingency table for each pair of columns in each delivery."""

    table: BinnedTable
    periods: Periods

    def find_links(self, seed: int) -> tuple[tuple[Link, ...], Floats]:
        """Each column's most stable links, and their agreements as [deliveries, links]."""
        fitted = (self._fit_link(pair) for pair in self._candidates(seed))
        # The target's links need half the stability, because its many weak ones add up.
        stable = [
            (link, series)
            for stability, link, series in sorted(fitted, key=lambda fit: -fit[0])
            if stability >= LINKS.least_stability / (2 if self.table.target in link.columns else 1)
        ]
        kept: dict[ColumnPair, tuple[Link, Floats]] = {}
        for name in self.table.profiles:
            most = LINKS.target_partners if name == self.table.target else LINKS.partners
            of_column = [(link, series) for link, series in stable if name in link.columns]
            kept |= {link.columns: (link, series) for link, series in of_column[:most]}
        links = tuple(kept[pair][0] for pair in sorted(kept))
        return links, np.reshape([kept[link.columns][1] for link in links], (-1, self._count)).T

    def agreements(self, links: Sequence[Link]) -> Floats:
        """How strongly each delivery follows each link's pattern, as [deliveries, links].

        It is NaN for a link if the table lacks either of its columns.
        """
        agreements = np.full((self._count, len(links)), np.nan)
        for at, link in enumerate(links):
            if all(name in self.table.codes for name in link.columns):
                counts = self._counts(link.columns, ranked=link.ranked)
                agreements[:, at] = _agreement(np.array(link.pattern), counts)
        return agreements

    @property
    def _count(self) -> int:
        return len(self.periods.names)

    def _candidates(self, seed: int) -> list[ColumnPair]:
        table = self.table
        names = sorted(n for n, p in table.profiles.items() if p.bins > 1 and p.kind != "datetime")
        if len(names) <= LINKS.all_pairs_up_to:
            return list(combinations(names, 2))
        with_target = {pair for pair in combinations(names, 2) if table.target in pair}
        return sorted(
            closest_pairs(table, names, LINKS.screened_partners, searched_rows(table, seed))
            | with_target
        )

    def _fit_link(self, pair: ColumnPair) -> tuple[float, Link, Floats]:
        """Fits a link to a pair of columns, and returns (stability, link, agreement by delivery).

        Stability is the median agreement divided by its standard deviation. Each delivery's
        agreement is with the pattern of the other deliveries. Numeric columns are binned by value
        or by rank within each delivery, whichever gives the higher stability.
        """
        fits = []
        for ranked in sorted({False, any(name in self._ranks for name in pair)}):
            counts = self._counts(pair, ranked=ranked)
            expected = expected_counts(counts)
            pooled, pooled_expected = counts.sum(axis=0), expected.sum(axis=0)
            series = _agreement(shrunk_excess(pooled - counts, pooled_expected - expected), counts)
            pattern = tuple(
                map(tuple, (shrunk_excess(pooled, pooled_expected).round(2) + 0.0).tolist())
            )
            link = Link(columns=pair, ranked=ranked, pattern=pattern)
            fits.append((_stability(series, counts), link, series))
        return max(fits, key=lambda fit: fit[0])

    @cached_property
    def _ranks(self) -> dict[str, Ints]:
        """Each numeric column's quantile bins within each delivery, which removes seasonality."""
        bins = {}
        for name in self.table.codes:
            if (profile := self.table.profiles[name]).kind == "numeric" and profile.bins > 2:
                within = self.table.frame[name].groupby(self.periods.codes)
                shares = (within.rank() - 0.5) / within.transform("count")
                bins[name] = (shares * profile.bins).fillna(profile.bins + 1).to_numpy(np.int8)
        return bins

    def _counts(self, pair: ColumnPair, *, ranked: bool) -> Floats:
        """The pair's contingency table in each delivery, as [deliveries, bins, bins].

        Blanks have one bin, and the labels that a column's profile does not list share another. If
        `ranked`, numeric columns are binned by their ranks within each delivery.
        """
        down, across = (len(self.table.profiles[name].counts) for name in pair)
        first, second = (
            self._ranks[name] if ranked and name in self._ranks else self.table.codes[name]
            for name in pair
        )
        counted = self.periods.codes >= 0
        if self.table.target in pair:  # a blank target is an outcome not yet known
            counted &= self.table.frame[self.table.target].notna().to_numpy()
        cells = ((self.periods.codes * down + first) * across + second)[counted]
        counts = np.bincount(cells, minlength=self._count * down * across)
        return counts.reshape(self._count, down, across).astype(float)


def median_and_deviation(series: Floats) -> tuple[float, float]:
    """The median of a link's agreements, and a robust estimate of their standard deviation."""
    if not len(known := series[~np.isnan(series)]):
        return 0.0, 1.0
    level = float(np.median(known))
    # 80% of a normal distribution is within 1.28 deviations. The floor is 5% of the median.
    return level, float(np.hypot(np.quantile(np.abs(known - level), 0.8) / 1.28, 0.05 * level))


def _stability(series: Floats, counts: Floats) -> float:
    """The ratio of a link's median agreement to its standard deviation between deliveries."""
    level, deviation = median_and_deviation(series)
    # In a short history, the estimate can fall below the sampling error.
    deviation = max(deviation, max(float(np.median(counts.sum(axis=(1, 2)))), 1) ** -0.5 / 2)
    return level / deviation if level > 0 and np.isnan(series).mean() <= 0.5 else 0.0


def _agreement(patterns: Floats, counts: Floats) -> Floats:
    return np.where(
        counts.sum(axis=(1, 2)) < LINKS.fewest_rows, np.nan, pattern_correlation(patterns, counts)
    )
