"""Inverse probability of censoring weights, for whether an event comes within a fixed time.

The outcome is known for rows with an event by then, and for rows observed that long. Each stands
for 1 / G rows, where G is the Kaplan-Meier probability of not having been censored before its
outcome was known. The weighted share of events is then the Kaplan-Meier estimate of the event's
probability (Satten and Datta, 2001).

That needs censoring to be independent of the inputs. So G is estimated within strata, which are the
leaves of a relative risk tree (LeBlanc and Crowley, 1992) for the time until censoring.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from kxray.core import Bools, Floats, Ints
from kxray.stats.binning import Bins
from kxray.stats.normal_scores import rank_shares


@dataclass(frozen=True)
class CensoringRules:
    """Thresholds for the tree that forms the censoring strata, set by judgement."""

    # The least log-likelihood gain of a split, to which log(number of columns) is added.
    min_nats: float = 9.0
    min_rows: int = 10  # on each side of a split
    max_depth: int = 8
    # A stratum is left out if its probability of being uncensored at the limit is at most this
    # share of the whole table's. Its events would have no event-free rows to be compared with.
    min_relative_follow_up: float = 0.1
    # A column that was recorded after the outcome must not form strata. So a split is refused if
    # one side has under this share of its expected events.
    min_event_ratio: float = 0.15
    min_expected_events: float = 5  # the fewest expected events at which that rule applies
    # A column is not used if its absolute rank correlation with the event times exceeds both
    # `max_correlation` and `max_correlation_ratio` times its correlation with the censoring times.
    # That is the pattern of a total that grows until observation ends.
    max_correlation: float = 0.4
    max_correlation_ratio: float = 0.8


CENSORING = CensoringRules()


@dataclass(frozen=True)
class FollowUp:
    """Right-censored times. An event precedes a censoring at the same time."""

    times: Floats
    is_event: Bools
    weights: Floats
    limit: float  # the time within which the event counts

    def take(self, rows: Ints) -> "FollowUp":
        return FollowUp(self.times[rows], self.is_event[rows], self.weights[rows], self.limit)

    @cached_property
    def has_event(self) -> Bools:
        """Whether the event was observed within the limit."""
        return self.is_event & (self.times <= self.limit)

    @cached_property
    def is_censored(self) -> Bools:
        """Whether each row was censored: observation ended before `limit`, with no event."""
        return ~self.is_event & (self.times < self.limit)

    @cached_property
    def _time_codes(self) -> Ints:
        return np.unique(self.times, return_inverse=True)[1]

    def _hazards(self, happened: Bools, left_earlier: Bools | bool = False) -> Floats:
        """The weighted hazard, at each distinct time, of the outcome that `happened` marks.

        Rows in `left_earlier` are not at risk at their own time, which breaks ties.
        """
        ended, counted, absent = (
            np.bincount(self._time_codes, self.weights * rows)
            for rows in (True, happened, left_earlier)
        )
        at_risk = np.maximum(ended[::-1].cumsum()[::-1] - absent, counted)
        return np.asarray(counted / np.where(counted > 0, at_risk, 1))

    def expected(self, happened: Bools) -> Floats:
        """The Nelson-Aalen cumulative hazard at each row's time, of the outcome in `happened`.

        That is the expected number of such outcomes for the row.
        """
        return np.asarray(self._hazards(happened).cumsum()[self._time_codes])

    @cached_property
    def _uncensored(self) -> Floats:
        """Kaplan-Meier P(uncensored) just before each distinct time and, last, at the limit."""
        return np.asarray(np.r_[1, np.cumprod(1 - self._hazards(self.is_censored, self.is_event))])

    @property
    def share_followed(self) -> float:
        """The probability of not being censored before the limit."""
        return float(self._uncensored[-1])

    def censoring_weights(self) -> Floats:
        """1 / G for each row whose outcome is known, and 0 for the censored."""
        return np.asarray(~self.is_censored / self._uncensored[self._time_codes])


class StratifiedWeights(NamedTuple):
    factors: Floats  # 0 for a row that is censored, or in a stratum that is left out
    is_left_out: Bools  # whether the row's stratum is left out
    columns: tuple[int, ...]  # the positions of the columns that define the strata


def stratified_weights(follow_up: FollowUp, columns: Sequence[Bins]) -> StratifiedWeights:
    """Inverse probability of censoring weights, estimated within strata of the binned columns."""
    rows = np.arange(len(follow_up.times))
    usable = {at: bins for at, bins in enumerate(columns) if not _accumulates(bins, follow_up)}
    factors, is_left_out, used = np.zeros(len(rows)), np.zeros(len(rows), bool), set[int]()
    least = CENSORING.min_relative_follow_up * follow_up.share_followed
    for members, path in _strata(follow_up, usable, rows, ()):
        used.update(path)
        if (stratum := follow_up.take(members)).share_followed > least:
            factors[members] = stratum.censoring_weights()
        else:
            is_left_out[members] = True
    return StratifiedWeights(factors, is_left_out, tuple(sorted(used)))


def _accumulates(column: Bins, follow_up: FollowUp) -> bool:
    """Whether a column looks like a total that grows until observation ends.

    Such a column is correlated with the event times about as much as with the censoring times.
    """

    def correlation(rows: Bools) -> float:
        rows = rows & (column.codes < column.ordered)
        pair = 1.0 * column.codes[rows], follow_up.times[rows]
        if rows.sum() < CENSORING.min_rows or not all(map(np.ptp, pair)):
            return 0.0
        return abs(float(np.corrcoef(rank_shares(pair[0]), rank_shares(pair[1]))[0, 1]))

    among_censored = CENSORING.max_correlation_ratio * correlation(~follow_up.is_event)
    return correlation(follow_up.is_event) > max(CENSORING.max_correlation, among_censored)


def _strata(
    follow_up: FollowUp, columns: dict[int, Bins], rows: Ints, path: tuple[int, ...]
) -> Iterator[tuple[Ints, tuple[int, ...]]]:
    """The rows of each leaf of the tree grown on `rows`, with the columns split on to reach it."""
    node = follow_up.take(rows)
    most_nats, best = CENSORING.min_nats + np.log(max(len(columns), 1)), None
    if node.is_censored.any() and node.share_followed > 0 and len(path) < CENSORING.max_depth:
        counts = [np.ones(len(rows))]
        for happened in (node.is_censored, node.has_event):
            scaled = node.weights / node.weights.mean()
            counts += [scaled * happened, scaled * node.expected(happened)]
        for at, column in columns.items():
            codes = column.codes[rows]
            sums = np.array([np.bincount(codes, each, column.count) for each in counts], float)
            nats, goes_left = _best_split(sums, column.ordered)
            if nats > most_nats:
                most_nats, best = nats, (at, goes_left[codes])
    if best is None:
        yield rows, path
        return
    for side in (best[1], ~best[1]):
        yield from _strata(follow_up, columns, rows[side], (*path, best[0]))


def _best_split(sums: Floats, ordered: int) -> tuple[float, Bools]:
    """The best split of a column: its log-likelihood gain, and a mask of the bins on one side.

    The likelihood is the Poisson one of the censorings. `sums` is [5, bins]: rows, observed and
    expected censorings, and observed and expected events.
    """
    bins, penalty = np.arange(sums.shape[1]), 0.0
    if ordered:  # blanks may go to either side
        orders = [bins, np.roll(bins, 1)][: 1 + len(bins) - ordered]
    else:  # sorting categories by their own rates gains about half a nat for each
        orders = [np.argsort(sums[1] / (sums[2] + 1e-12), kind="stable")]
        penalty = (np.count_nonzero(sums[0]) - 2) / 2
    best = 0.0, np.zeros(len(bins), bool)
    for order in orders:
        left = sums[:, order].cumsum(axis=1)
        sides = np.stack([left, left[:, -1:] - left], axis=1).clip(0)
        rows, censored, expected, events, expected_events = sides
        nats = special.xlogy(censored, censored / (expected + 1e-12)).sum(axis=0) - penalty
        lacks_events = (events < CENSORING.min_event_ratio * expected_events) & (
            expected_events >= CENSORING.min_expected_events
        )
        nats[(rows < CENSORING.min_rows).any(axis=0)] = 0
        if nats[cut := int(nats.argmax())] > best[0] and not lacks_events[:, cut].any():
            best = float(nats[cut]), np.isin(bins, order[: cut + 1])
    return best
