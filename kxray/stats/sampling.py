"""Standard errors and intervals of statistics of rows that may be weighted or clustered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse, special

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.stats.units import power_of_two

# The next two constants were set by judgement, and benchmarks/uneven.py checks them. A variance
# needs at least this many effective units: with fewer, one unit has over 99.5% of the weight.
_MIN_UNITS_FOR_VARIANCE = 1.01
# Up to these degrees of freedom, a clustered standard error is at least that of independent rows.
_DEGREES_TO_TRUST_CLUSTERS = 10


def effective_count(weights: Floats | Ints) -> float:
    """Kish's effective sample size, (Σw)² / Σw²."""
    if not (largest := weights.max(initial=0)):
        return 0.0
    relative = weights / largest
    # Rounded, so that twenty equal weights meet a minimum of twenty.
    return round(float(relative.sum() ** 2 / (relative @ relative)), 6)


def effective_degrees_of_freedom(shares: Floats) -> float:
    """The degrees of freedom of a variance from units with these shares of the weight.

    They are the effective number of clusters less one (Carter, Schnepel and Steigerwald).
    """
    return max(effective_count(np.square(shares)) - 1, 1)


@dataclass(frozen=True)
class Statistic:
    """An estimate, and each row's influence on it.

    A row's influence is the derivative of the value in the logarithm of the row's weight, so the
    sampling error is about the sum of the influences. Subtracting two statistics of the same rows
    gives their paired difference.
    """

    value: float
    influence: Floats
    # The effective units that limit its precision, if fewer than all: those of the rarest class.
    limiting_units: float = math.inf

    @staticmethod
    def mean_of(statistics: Sequence["Statistic"]) -> "Statistic":
        """The mean of statistics of the same rows."""
        if len(statistics) == 1:
            return statistics[0]
        value = float(np.mean([each.value for each in statistics]))
        influence = np.mean([each.influence for each in statistics], axis=0)
        return Statistic(value, influence, min(each.limiting_units for each in statistics))

    def __sub__(self, other: "Statistic") -> "Statistic":
        fewest = min(self.limiting_units, other.limiting_units)
        return Statistic(self.value - other.value, self.influence - other.influence, fewest)

    def __neg__(self) -> "Statistic":
        return Statistic(-self.value, -self.influence, self.limiting_units)


@dataclass(frozen=True)
class Sampling:
    """The sampling design of `rows` rows: their weights, and which of them are independent.

    Rows that share a code in `clusters` are not independent. A unit is a cluster or, without
    clusters, a row.
    """

    rows: int
    weights: Floats | None = None
    clusters: Ints | None = None
    confidence: float = 0.95
    are_clusters_inferred: bool = False  # copied rows or spans of time, not the user's groups

    @property
    def has_design(self) -> bool:
        """Whether the user gave weights or groups, so that a few units may dominate."""
        is_grouped = self.clusters is not None and not self.are_clusters_inferred
        return is_grouped or self.weights is not None

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the total weight."""
        if self.weights is None:
            return np.broadcast_to(1 / self.rows, self.rows)
        shares = self.weights / power_of_two(self.weights)  # so that the sum cannot overflow
        shares /= shares.sum()
        return shares

    @cached_property
    def units(self) -> int:
        """The number of independent units."""
        if self.clusters is None:
            return self.rows
        return int(np.count_nonzero(self._unit_shares))

    @cached_property
    def effective_units(self) -> float:
        """Kish's effective number of units, given their unequal weights."""
        return self.weighted_rows if self.clusters is None else effective_count(self._unit_shares)

    @cached_property
    def weighted_rows(self) -> float:
        """Kish's effective number of rows, ignoring clusters."""
        return self.rows if self.weights is None else effective_count(self.weights)

    @property
    def size(self) -> float:
        """The sample size to compare with required minimums.

        It is the effective number of units if the user gave weights or groups, and otherwise the
        number of units.
        """
        return self.effective_units if self.has_design else self.units

    @property
    def can_estimate_variance(self) -> bool:
        """Whether there is more than one unit, so that a variance can be estimated."""
        return self.size >= _MIN_UNITS_FOR_VARIANCE

    def sizes(self, codes: Ints) -> Floats:
        """The effective sample size of each code: Kish's, or its row count without a design.

        A design means that the user gave weights or groups.
        """
        if not self.has_design:
            return np.bincount(codes).astype(float)
        units = np.arange(self.rows) if self.clusters is None else self.clusters
        unit_by_code = sparse.csr_array((self.shares, (units, codes)))
        totals: Floats = unit_by_code.sum(axis=0)
        squares: Floats = unit_by_code.power(2).sum(axis=0)
        return np.asarray(totals**2 / np.where(squares > 0, squares, 1)).round(6)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The degrees of freedom of a standard error."""
        if self.weights is None and self.clusters is None:
            return max(self.rows - 1, 1)
        return effective_degrees_of_freedom(self._unit_shares)

    def degrees_of_freedom_for(self, statistic: Statistic) -> float:
        """The degrees of freedom of this statistic's standard error.

        They are `degrees_of_freedom`. If the user gave weights or groups, they are capped at one
        less than the effective number of units in the statistic's rarest class, but are at least 1.
        """
        if not self.has_design:
            return self.degrees_of_freedom
        return min(self.degrees_of_freedom, max(statistic.limiting_units - 1, 1))

    @cached_property
    def critical(self) -> float:
        """The critical value of Student's t for a two-sided interval at `confidence`."""
        return self._critical(self.degrees_of_freedom)

    def t_equivalent(self, errors: float) -> float:
        """The value of Student's t with the same tail probability as the z-score `errors`.

        If the user gave no weights or groups, it is `errors` itself.
        """
        if not self.has_design:
            return errors
        return -float(special.stdtrit(self.degrees_of_freedom, float(special.ndtr(-errors))))

    def take(self, rows: Ints | Bools) -> "Sampling":
        return replace(
            self,
            rows=int(rows.sum()) if rows.dtype == bool else len(rows),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def mean(self, values: Floats | Bools) -> Statistic:
        """The weighted mean of a value for each row."""
        value = float(np.sum(self.shares * values))
        return Statistic(value, self.shares * (values - value))

    def standard_error(self, statistic: Statistic, factors: Floats | None = None) -> float:
        """The cluster-robust standard error.

        `factors` are the `residual_variance_factors`, by default those of a mean over all rows.
        """
        return max(self._error_and_floor(statistic, factors))

    def _error_and_floor(
        self, statistic: Statistic, factors: Floats | None = None
    ) -> tuple[float, float]:
        """The standard error from the units' influences, and a lower limit on it.

        A few clusters can agree by luck. So the limit is the error of independent rows, relaxed
        as the degrees of freedom grow.
        """
        if factors is None:
            factors = self.residual_variance_factors(self._unit_shares)
        error = _weighted_norm(self.by_unit(statistic.influence), factors)
        if self.clusters is None or not self.has_design:
            return error, 0.0
        fraction = min(_DEGREES_TO_TRUST_CLUSTERS / self.degrees_of_freedom_for(statistic), 1)
        return error, math.sqrt(fraction) * _weighted_norm(statistic.influence)

    def covariance(self, statistics: Sequence[Statistic]) -> Floats:
        """[statistics, statistics]: the covariance matrix of their sampling errors."""
        influences = np.array([self.by_unit(each.influence) for each in statistics])
        factors = self.residual_variance_factors(self._unit_shares)
        return np.asarray((influences / factors) @ influences.T)

    def residual_variance_factors(self, shares: Floats) -> Floats:
        """Bell and McCaffrey's leverage corrections: a divisor for each unit's squared residual.

        Each is the variance of the unit's residual from a weighted mean, over the unit's own
        variance. For a unit with the share s of the weight it is 1 − s. If the user gave weights or
        groups, a heavy unit may vary as much as a light one, so 1 − 2s + Σs² is used where that is
        smaller.
        """
        factors = 1 - shares
        if self.has_design:
            factors -= np.maximum(shares - shares @ shares, 0)
        return np.maximum(factors, 1e-12, out=factors)

    def effective_rows(self, values: Floats | Bools) -> float:
        """The effective sample size for the mean of `values`, given the weights and clusters."""
        unclustered, mean = Sampling(self.rows, self.weights), self.mean(values)
        errors = unclustered.standard_error(mean), self.standard_error(mean)
        design_effect = (errors[1] / errors[0]) ** 2 if errors[0] else math.inf  # Kish's
        return max(self.weighted_rows / max(design_effect, 1), self.effective_units)

    def interval(self, statistic: Statistic) -> Estimate:
        """The statistic with its confidence interval, from Student's t and the robust error."""
        margin = self._critical(self.degrees_of_freedom_for(statistic)) * self.standard_error(
            statistic
        )
        return Estimate(statistic.value, statistic.value - margin, statistic.value + margin)

    def max_equivalent_rows(self, limiting_units: float = math.inf) -> float:
        """The most independent rows that this sample can be worth, however well its units agree.

        It is n·2^(n − 1), where n is the smaller of `effective_units` and `limiting_units`: all n
        units fall on the same side of the truth once in 2^(n − 1) samples. It is infinite unless
        the user gave weights or groups.
        """
        units = min(self.effective_units, limiting_units)
        return units * 2 ** min(units - 1, 100) if self.has_design else math.inf

    def equivalent_rows(self, rate: Statistic) -> float:
        """A rate's effective sample size: the n that gives Wilson's interval the same width."""
        return float(special.ndtri((1 + self.confidence) / 2)) ** 2 / self._wilson_term(rate)

    def _wilson_term(self, rate: Statistic) -> float:
        """The term t² / n in Wilson's score interval for `rate`.

        t is the critical value of Student's t, and n is Korn and Graubard's effective sample size.
        """
        row_variance = rate.value * (1 - rate.value)
        error, floor = self._error_and_floor(rate)
        units = min(self.effective_units, rate.limiting_units)
        critical = self._critical(self.degrees_of_freedom_for(rate))
        if min(row_variance, error) <= 1e-12:
            return critical**2 / units
        # A rate near 0 or 1 gives no evidence that a unit's rows vary independently, so there n
        # is limited to about the number of units.
        independence = 4 * row_variance / max(1 - 4 * row_variance, 0.1)
        max_rows = units + independence * (self.max_equivalent_rows(rate.limiting_units) - units)
        smallest = self._critical(max(units - 1, 1)) ** 2 / max_rows
        return max((critical * max(error, floor)) ** 2 / row_variance, smallest)

    def proportion(self, statistic: Statistic) -> Estimate:
        """Wilson's interval for a rate, at its effective sample size. It stays wide at 0 and 1."""
        rate, term = min(max(statistic.value, 0.0), 1.0), self._wilson_term(statistic)
        centre = (rate + term / 2) / (1 + term)
        margin = math.sqrt(term * rate * (1 - rate) + term**2 / 4) / (1 + term)
        return Estimate(rate, min(centre - margin, rate), centre + margin).clip(0, 1)

    def by_unit(self, values: Floats) -> Floats:
        """The sum of the rows' values in each unit, indexed by cluster code."""
        return (
            values
            if self.clusters is None
            else np.asarray(np.bincount(self.clusters, values), float)
        )

    @cached_property
    def _unit_shares(self) -> Floats:
        return self.by_unit(self.shares)

    def _critical(self, degrees_of_freedom: float) -> float:
        return float(special.stdtrit(degrees_of_freedom, (1 + self.confidence) / 2))


def _weighted_norm(values: Floats, divisors: Floats | float = 1.0) -> float:
    """√(Σ value² / divisor), computed on a scale where squares neither overflow nor vanish."""
    size = power_of_two(values)
    scaled = values / size
    return size * math.sqrt(scaled @ (scaled / divisors))
