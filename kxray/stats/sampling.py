"""Intervals for figures computed from rows that may be weighted or clustered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.stats.units import power_of_two

# Judgements, which benchmarks/uneven.py checks.
_MORE_THAN_ONE = 1.01  # effective units. Beside a unit with 99.5% of the weight, the rest is noise
_SURE_FREEDOM = 10  # from here on, clusters may begin to show that they beat independent rows


def effective_count(weights: Floats | Ints) -> float:
    """Kish's count: how many equal draws these unequal ones are worth."""
    if not (largest := weights.max(initial=0)):
        return 0.0
    relative = weights / largest
    # Rounded, so that twenty equal weights meet a minimum of twenty.
    return round(float(relative.sum() ** 2 / (relative @ relative)), 6)


def freedom_of(shares: Floats) -> float:
    """Of a variance from units with these shares (Carter, Schnepel and Steigerwald)."""
    return max(effective_count(np.square(shares)) - 1, 1)


@dataclass(frozen=True)
class Statistic:
    """A figure, and each row's first-order share of its sampling error.

    Subtracting two statistics of the same rows gives their paired difference.
    """

    value: float
    influence: Floats
    rests_on: float = math.inf  # the effective units that decide it, if far fewer than all

    def __sub__(self, other: "Statistic") -> "Statistic":
        fewest = min(self.rests_on, other.rests_on)
        return Statistic(self.value - other.value, self.influence - other.influence, fewest)

    def __neg__(self) -> "Statistic":
        return Statistic(-self.value, -self.influence, self.rests_on)


@dataclass(frozen=True)
class Sampling:
    """How `rows` rows were drawn. Rows that share a code in `clusters` are not independent."""

    rows: int
    weights: Floats | None = None
    clusters: Ints | None = None
    confidence: float = 0.95
    are_clusters_inferred: bool = False  # copies or stretches of time, and not the user's groups

    @property
    def has_design(self) -> bool:
        """Whether the user gave weights or groups, a few of which may then decide everything."""
        is_grouped = self.clusters is not None and not self.are_clusters_inferred
        return is_grouped or self.weights is not None

    @cached_property
    def shares(self) -> Floats:
        """Each row's part of the total weight."""
        if self.weights is None:
            return np.broadcast_to(1 / self.rows, self.rows)
        shares = self.weights / power_of_two(self.weights)  # so that the sum cannot overflow
        shares /= shares.sum()
        return shares

    @cached_property
    def units(self) -> int:
        """How many independent draws there are."""
        if self.clusters is None:
            return self.rows
        return int(np.count_nonzero(self._unit_shares))

    @cached_property
    def effective_units(self) -> float:
        """What the units are worth, given that their weights are unequal."""
        return self.weighted_rows if self.clusters is None else effective_count(self._unit_shares)

    @cached_property
    def weighted_rows(self) -> float:
        """What the rows would be worth if they were independent."""
        return self.rows if self.weights is None else effective_count(self.weights)

    @property
    def size(self) -> float:
        """The count that every minimum size goes by."""
        return self.effective_units if self.has_design else self.units

    @property
    def shows_spread(self) -> bool:
        """One unit has a mean, but says nothing of how far off it may be."""
        return self.size >= _MORE_THAN_ONE

    def sizes(self, codes: Ints) -> Floats:
        """The `size` of the rows of each code. Only a design makes it other than their number."""
        if not self.has_design:
            return np.bincount(codes).astype(float)
        shares, count = self.shares, int(codes.max()) + 1
        if self.clusters is not None:
            cells = self.clusters.astype(np.intp) * count + codes
            if cells.max() < 4 * self.rows:
                shares = np.bincount(cells, shares).astype(float)
                codes = np.arange(len(shares)) % count
            else:  # most pairs of cluster and code never occur
                keys, cells = np.unique(cells, return_inverse=True)
                shares, codes = np.bincount(cells, shares).astype(float), keys % count
        totals, squares = (np.bincount(codes, each, count) for each in (shares, np.square(shares)))
        return np.asarray(totals**2 / np.where(squares > 0, squares, 1)).round(6)

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of a standard error."""
        if self.weights is None and self.clusters is None:
            return max(self.rows - 1, 1)
        return freedom_of(self._unit_shares)

    def freedom_for(self, statistic: Statistic) -> float:
        """Fewer, if a few of the units hold the class that decides it."""
        if not self.has_design:
            return self.freedom
        return min(self.freedom, max(statistic.rests_on - 1, 1))

    @cached_property
    def critical(self) -> float:
        """Standard errors from the value to either end of an interval."""
        return self._critical(self.freedom)

    def as_sure_as(self, errors: float) -> float:
        """The standard errors that are as rare here as `errors` are among many equal units."""
        if not self.has_design:
            return errors
        return -float(special.stdtrit(self.freedom, float(special.ndtr(-errors))))

    def take(self, rows: Ints | Bools) -> "Sampling":
        return replace(
            self,
            rows=int(rows.sum()) if rows.dtype == bool else len(rows),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def mean(self, values: Floats | Bools) -> Statistic:
        value = float(np.sum(self.shares * values))
        return Statistic(value, self.shares * (values - value))

    def standard_error(self, statistic: Statistic, unfitted: Floats | None = None) -> float:
        """`unfitted` stands in for that of a mean over all rows."""
        return max(self._errors(statistic, unfitted))

    def _errors(self, statistic: Statistic, unfitted: Floats | None = None) -> tuple[float, float]:
        """From the spread of the units; and the least to believe, since a few can agree by luck."""
        unfitted = self.unfitted(self._unit_shares) if unfitted is None else unfitted
        seen = _length(self.by_unit(statistic.influence), unfitted)
        if self.clusters is None or not self.has_design:
            return seen, 0.0
        doubt = min(_SURE_FREEDOM / self.freedom_for(statistic), 1)
        return seen, math.sqrt(doubt) * _length(statistic.influence)

    def covariance(self, statistics: Sequence[Statistic]) -> Floats:
        """Of their sampling errors."""
        influences = np.array([self.by_unit(each.influence) for each in statistics])
        return np.asarray((influences / self.unfitted(self._unit_shares)) @ influences.T)

    def unfitted(self, shares: Floats) -> Floats:
        """How much of each unit's variance shows in its distance from a mean with these shares.

        This is Bell and McCaffrey's correction. A heavy unit pulls the mean to itself, and if it is
        no steadier than a light one, 1 − 2s + Σs² of its variance is left and not 1 − s.
        """
        left = 1 - shares
        if self.has_design:
            left -= np.maximum(shares - shares @ shares, 0)
        return np.maximum(left, 1e-12, out=left)

    def effective_rows(self, values: Floats | Bools) -> float:
        """How many independent, equal rows would tell the mean of these values as closely."""
        unclustered, mean = Sampling(self.rows, self.weights), self.mean(values)
        errors = unclustered.standard_error(mean), self.standard_error(mean)
        design_effect = (errors[1] / errors[0]) ** 2 if errors[0] else math.inf  # Kish's
        return max(self.weighted_rows / max(design_effect, 1), self.effective_units)

    def interval(self, statistic: Statistic) -> Estimate:
        margin = self._critical(self.freedom_for(statistic)) * self.standard_error(statistic)
        return Estimate(statistic.value, statistic.value - margin, statistic.value + margin)

    def most_worth(self, rests_on: float = math.inf) -> float:
        """The most rows that so few units can be worth, however well they agree.

        n of them all fall on one side of the truth once in 2^(n − 1) times.
        """
        units = min(self.effective_units, rests_on)
        return units * 2 ** min(units - 1, 100) if self.has_design else math.inf

    def worth(self, rate: Statistic) -> float:
        """How many independent, equal rows of known spread would tell a rate as closely."""
        return float(special.ndtri((1 + self.confidence) / 2)) ** 2 / self._pull(rate)

    def _pull(self, rate: Statistic) -> float:
        """The t² / n of Wilson's interval, with Korn and Graubard's n."""
        spread, errors = rate.value * (1 - rate.value), self._errors(rate)
        units = min(self.effective_units, rate.rests_on)
        critical = self._critical(self.freedom_for(rate))
        if min(spread, errors[0]) <= 1e-12:
            return critical**2 / units
        # Near 0 or 1, nothing shows that a unit's rows do not all go one way together.
        mixing = 4 * spread / max(1 - 4 * spread, 0.1)
        most = units + mixing * (self.most_worth(rate.rests_on) - units)
        least = self._critical(max(units - 1, 1)) ** 2 / most
        return max((critical * max(errors)) ** 2 / spread, least)

    def proportion(self, statistic: Statistic) -> Estimate:
        """Wilson's interval, which stays wide at 0 and 1, on the rows the error is worth."""
        rate, pull = min(max(statistic.value, 0.0), 1.0), self._pull(statistic)
        centre = (rate + pull / 2) / (1 + pull)
        margin = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
        return Estimate(rate, min(centre - margin, rate), centre + margin).clip(0, 1)

    def by_unit(self, values: Floats) -> Floats:
        return (
            values
            if self.clusters is None
            else np.asarray(np.bincount(self.clusters, values), float)
        )

    @cached_property
    def _unit_shares(self) -> Floats:
        return self.by_unit(self.shares)

    def _critical(self, freedom: float) -> float:
        return float(special.stdtrit(freedom, (1 + self.confidence) / 2))


def _length(values: Floats, divisors: Floats | float = 1.0) -> float:
    """The root of Σ value² / divisor, in a unit in which squares neither overflow nor vanish."""
    size = power_of_two(values)
    scaled = values / size
    return size * math.sqrt(scaled @ (scaled / divisors))
