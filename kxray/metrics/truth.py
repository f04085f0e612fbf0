"""The observed outcomes that predictions are scored against."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Bools, Floats, Ints, Notice
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.stats.binning import dense_codes
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class Truth:
    """The target on the rows that are scored, how they were drawn, and what errors cost."""

    target: Target
    sampling: Sampling
    costs: Floats | None = None  # [true class, decision]
    prevalence: float | None = None  # the positive class's share in deployment
    warnings: tuple[Notice, ...] = ()
    requested_metrics: tuple[str, ...] = ()  # the names from --metric; verdicts rest on the first
    # A code for each row's period, not necessarily dense. Rows are compared only within a period.
    periods: Ints | None = None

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
        """Whether the target is a numeric time series that is forecast with --horizon."""
        return isinstance(self.target, Numbers) and self.target.naive_errors is not None

    @property
    def leading_metrics(self) -> tuple[str, ...]:
        """The names of the metrics that --metric requested.

        If there are none, a forecast gets the RMSE, since a trend inflates R², and any other target
        gets an empty tuple.
        """
        return self.requested_metrics or ("rmse",) * self.is_forecast

    @cached_property
    def is_positive(self) -> Bools | None:
        """Whether each row is in the positive class. None unless there are two classes."""
        if self.target.positive is None:
            return None
        return np.asarray(self.codes == self.target.positive)

    @cached_property
    def class_shares(self) -> Floats:
        """[classes]: each class's share of the weight, over all periods."""
        weights = np.bincount(self.codes, self.sampling.weights, self.target.class_count)
        return np.asarray(weights / weights.sum())

    @property
    def has_several_periods(self) -> bool:
        return self.periods is not None and bool(self.periods.min() != self.periods.max())

    def period_rows(self) -> Iterator[Ints | slice]:
        """The positions of each period's rows. Without periods, one slice of all the rows."""
        if self.periods is None:
            yield slice(None)
        else:
            yield from (rows for rows, _ in self.each_period())

    def each_period(self) -> Iterator[tuple[Ints, "Truth"]]:
        """Yields (row positions, `Truth` of those rows) for each time period, in order of code.

        Without periods, it yields all the rows once.
        """
        if self.periods is None:
            yield np.arange(self.sampling.rows), self
            return
        undivided = replace(self, periods=None)
        for code in np.unique(self.periods):
            rows = np.flatnonzero(self.periods == code)
            yield rows, undivided.take(rows)

    def per_period(self, summary: Callable[["Truth"], float | Floats]) -> Floats:
        """For each row, the result of calling `summary` on the rows of its time period.

        The shape is [rows, ...]. Without periods, every row gets the summary of all rows, and the
        array is read-only.
        """
        if self.periods is None:
            overall = np.asarray(summary(self))
            return np.broadcast_to(overall, (self.sampling.rows, *overall.shape))
        summaries = np.array([summary(period) for _, period in self.each_period()])
        return np.asarray(summaries[dense_codes(self.periods)])

    @property
    def period_class_shares(self) -> Floats:
        """[rows, classes]: the classes' shares of the weight in each row's own period."""
        return self.per_period(lambda period: period.class_shares)

    @property
    def period_means(self) -> Floats:
        """[rows]: the weighted mean of a numeric target in each row's own period."""
        return self.per_period(lambda period: period.sampling.mean(period.values).value)

    @cached_property
    def deployed_shares(self) -> Floats:
        """The classes' shares in deployment: from `prevalence` if given, and else as observed."""
        if self.prevalence is None or not self.target.class_count:
            return self.class_shares
        return np.where(np.arange(2) == self.target.positive, self.prevalence, 1 - self.prevalence)

    @cached_property
    def deployed_sampling(self) -> Sampling:
        """The sampling design, reweighted so that the positive class's share is `prevalence`.

        Mean costs use these weights. Without a `prevalence`, the design is unchanged.
        """
        if self.prevalence is None or not self.target.class_count:
            return self.sampling
        weights = (self.deployed_shares / self.class_shares)[self.codes]
        return replace(self.sampling, weights=weights * self.sampling.shares)

    @cached_property
    def can_test_ranking(self) -> bool:
        """Whether the variance of a two-class ranking score, such as AUC, can be estimated.

        Each class needs at least two independent rows, or groups of rows. Time periods with only
        one class do not count, since their rows are not ranked against the other class.
        """
        if self.is_positive is None:
            return False
        is_ranked = self.period_class_shares.all(axis=1)
        sides = self.is_positive & is_ranked, ~self.is_positive & is_ranked
        return all(self.sampling.take(rows).can_estimate_variance for rows in sides)

    @cached_property
    def class_sizes(self) -> Floats:
        """Each class's number of rows or, with weights or groups, its effective sample size."""
        return self.sampling.sizes(self.codes)

    @property
    def rarest_size(self) -> float:
        """The effective sample size of the rarest class that occurs."""
        return float(self.class_sizes[self.class_sizes > 0].min())

    def take(self, rows: Ints) -> "Truth":
        return replace(
            self,
            target=self.target.take(rows),
            sampling=self.sampling.take(rows),
            periods=None if self.periods is None else self.periods[rows],
        )

    def mean_cost(self, costs: Floats, decisions: Ints) -> Statistic:
        """The mean cost per row, at the classes' shares in deployment."""
        row_costs, shares = costs[self.codes, decisions], self.deployed_sampling.shares
        if self.prevalence is None:
            return self.deployed_sampling.mean(row_costs)
        # The classes' shares are given, so only the spread within each class is uncertain.
        totals = np.bincount(self.codes, shares * row_costs)
        row_costs -= (totals / self.deployed_shares)[self.codes]
        return Statistic(float(totals.sum()), shares * row_costs)
