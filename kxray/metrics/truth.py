"""The truth that predictions are scored against."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Bools, Floats, Ints, Notice
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class Truth:
    """The target on the rows that are scored, how they were drawn, and what errors cost."""

    target: Target
    sampling: Sampling
    costs: Floats | None = None  # [true class, decision]
    prevalence: float | None = None
    warnings: tuple[Notice, ...] = ()
    asked: tuple[str, ...] = ()  # the user's own metrics, of which the first decides

    @property
    def values(self) -> Floats:
        assert isinstance(self.target, Numbers)
        return self.target.values

    @property
    def codes(self) -> Ints:
        assert isinstance(self.target, Classes)
        return self.target.codes

    @property
    def is_forecast(self) -> bool:
        """Of numbers."""
        return isinstance(self.target, Numbers) and self.target.naive_errors is not None

    @property
    def leading(self) -> tuple[str, ...]:
        """Those asked for or, since R² flatters any series with a trend, a forecast's RMSE."""
        return self.asked or ("rmse",) * self.is_forecast

    @cached_property
    def is_positive(self) -> Bools | None:
        """For two classes only."""
        if isinstance(self.target, Numbers) or self.target.positive is None:
            return None
        return np.asarray(self.codes == self.target.positive)

    @cached_property
    def class_shares(self) -> Floats:
        assert isinstance(self.target, Classes)
        weights = np.bincount(self.codes, self.sampling.weights, len(self.target.labels))
        return np.asarray(weights / weights.sum())

    @cached_property
    def deployed_shares(self) -> Floats:
        """The classes' shares where the model will run."""
        if self.prevalence is None or isinstance(self.target, Numbers):
            return self.class_shares
        return np.where(np.arange(2) == self.target.positive, self.prevalence, 1 - self.prevalence)

    @cached_property
    def deployed(self) -> Sampling:
        """The rows, weighted to the prevalence where the model will run. Costs are taken on it."""
        if self.prevalence is None or isinstance(self.target, Numbers):
            return self.sampling
        weights = (self.deployed_shares / self.class_shares)[self.codes]
        return replace(self.sampling, weights=weights * self.sampling.shares)

    @cached_property
    def can_test_ranking(self) -> bool:
        """Whether each class has the two independent units that a variance needs."""
        if self.is_positive is None:
            return False
        sides = self.is_positive, ~self.is_positive
        return all(self.sampling.take(rows).shows_spread for rows in sides)

    @cached_property
    def class_sizes(self) -> Floats:
        """Each class's rows or, given weights or groups, its effective units."""
        return self.sampling.sizes(self.codes)

    @property
    def rarest_size(self) -> float:
        return float(self.class_sizes[self.class_sizes > 0].min())

    def take(self, rows: Ints) -> "Truth":
        return replace(self, target=self.target.take(rows), sampling=self.sampling.take(rows))

    def mean_cost(self, costs: Floats, decisions: Ints) -> Statistic:
        """The cost per row where the model will run."""
        paid, shares = costs[self.codes, decisions], self.deployed.shares
        if self.prevalence is None:
            return self.deployed.mean(paid)
        # The classes' shares are given, so only the spread within each class is uncertain.
        totals = np.bincount(self.codes, shares * paid)
        paid -= (totals / self.deployed_shares)[self.codes]
        return Statistic(float(totals.sum()), shares * paid)
