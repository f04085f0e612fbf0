"""Intervals for figures computed from rows that may be weighted or clustered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints


@dataclass(frozen=True)
class Statistic:
    """A figure, and each row's first-order share of its sampling error.

    Subtracting two statistics of the same rows gives their paired difference.
    """

    value: float
    influence: Floats
    rests_on: float = math.inf  # how many rows decide it, where that is far fewer than all

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence)

    def __neg__(self) -> "Statistic":
        return Statistic(-self.value, -self.influence)


@dataclass(frozen=True)
class Sampling:
    """How `rows` rows were drawn. Rows that share a code in `clusters` are not independent."""

    rows: int
    weights: Floats | None = None
    clusters: Ints | None = None
    confidence: float = 0.95

    @cached_property
    def shares(self) -> Floats:
        """Each row's part of the total weight."""
        if self.weights is None:
            return np.broadcast_to(1 / self.rows, self.rows)
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def units(self) -> int:
        """How many independent draws there are."""
        if self.clusters is None:
            return self.rows
        return int(np.count_nonzero(np.bincount(self.clusters)))

    @cached_property
    def effective_units(self) -> float:
        """Kish's count: what the units are worth, given that their weights are unequal."""
        return float(1 / np.square(self.by_unit(self.shares)).sum())

    @cached_property
    def freedom(self) -> float:
        """The effective number of units less one (Carter, Schnepel and Steigerwald)."""
        if self.weights is None and self.clusters is None:
            return max(self.rows - 1, 1)
        squares = np.square(self.by_unit(self.shares))
        return max(float(squares.sum() ** 2 / (squares @ squares)) - 1, 1)

    @cached_property
    def critical(self) -> float:
        """Standard errors from the value to either end of an interval."""
        return float(special.stdtrit(self.freedom, (1 + self.confidence) / 2))

    def take(self, rows: Ints | Bools) -> "Sampling":
        return Sampling(
            int(rows.sum()) if rows.dtype == bool else len(rows),
            None if self.weights is None else self.weights[rows],
            None if self.clusters is None else self.clusters[rows],
            self.confidence,
        )

    def mean(self, values: Floats | Bools) -> Statistic:
        value = float(np.sum(self.shares * values))
        return Statistic(value, self.shares * (values - value))

    def standard_error(self, statistic: Statistic) -> float:
        """Each unit is corrected for its leverage (Bell and McCaffrey's CR2)."""
        influence = self.by_unit(statistic.influence)
        size = float(np.abs(influence).max(initial=0)) or 1.0  # so that squares cannot overflow
        return size * math.sqrt((np.square(influence / size) / self._others_shares()).sum())

    def covariance(self, statistics: Sequence[Statistic]) -> Floats:
        """Of their sampling errors, with the same correction."""
        influences = np.array([self.by_unit(each.influence) for each in statistics])
        return np.asarray((influences / self._others_shares()) @ influences.T)

    def _others_shares(self) -> Floats:
        """For each unit, one less its leverage."""
        return np.maximum(1 - self.by_unit(self.shares), 1e-12)

    def effective_rows(self, values: Floats | Bools) -> float:
        """How many independent, equal rows would tell the mean of these values as closely."""
        unclustered, mean = Sampling(self.rows, self.weights), self.mean(values)
        errors = unclustered.standard_error(mean), self.standard_error(mean)
        design_effect = (errors[1] / errors[0]) ** 2 if errors[0] else math.inf  # Kish's
        return max(unclustered.effective_units / max(design_effect, 1), self.effective_units)

    def interval(self, statistic: Statistic) -> Estimate:
        margin = self.critical * self.standard_error(statistic)
        return Estimate(statistic.value, statistic.value - margin, statistic.value + margin)

    def proportion(self, statistic: Statistic) -> Estimate:
        """Wilson's interval, which stays wide at 0 and 1, on the rows the error is worth."""
        rate, error = min(max(statistic.value, 0.0), 1.0), self.standard_error(statistic)
        spread = rate * (1 - rate)
        worth = min(self.effective_units, statistic.rests_on)
        if min(spread, error) > 1e-12:
            worth = spread / error**2
        pull = self.critical**2 / worth
        centre = (rate + pull / 2) / (1 + pull)
        margin = math.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
        return Estimate(rate, centre - margin, centre + margin).clip(0, 1)

    def by_unit(self, values: Floats) -> Floats:
        return (
            values
            if self.clusters is None
            else np.asarray(np.bincount(self.clusters, values), float)
        )
