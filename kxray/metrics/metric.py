"""All that kxray needs to know about a metric, and the truth that it is scored against."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from kxray.core import Bools, Estimate, Floats, Ints, Notice, Task
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.stats.decisions import cost_interval
from kxray.stats.sampling import Sampling, Statistic
from kxray.stats.significance import ranking_interval

# A ranking is for two classes. Costs are decisions that the user has put a cost on.
Needs = Literal["numbers", "decisions", "probabilities", "ranking", "costs"]


@dataclass(frozen=True)
class Truth:
    """The target on the rows that are scored, how they were drawn, and what errors cost."""

    target: Target
    sampling: Sampling
    costs: Floats | None = None  # [true class, decision]
    prevalence: float | None = None
    warnings: tuple[Notice, ...] = ()

    @property
    def values(self) -> Floats:
        assert isinstance(self.target, Numbers)
        return self.target.values

    @property
    def codes(self) -> Ints:
        assert isinstance(self.target, Classes)
        return self.target.codes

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
        return all(
            self.sampling.take(rows).units > 1 for rows in (self.is_positive, ~self.is_positive)
        )

    def mean_cost(self, costs: Floats, decisions: Ints) -> Statistic:
        """The cost per row where the model will run."""
        paid, shares = costs[self.codes, decisions], self.deployed.shares
        if self.prevalence is None:
            return self.deployed.mean(paid)
        # The classes' shares are given, so only the spread within each class is uncertain.
        totals = np.bincount(self.codes, shares * paid)
        paid -= (totals / self.deployed_shares)[self.codes]
        return Statistic(float(totals.sum()), shares * paid)


@dataclass(frozen=True)
class Metric:
    name: str  # in options, JSON and requirements
    label: str  # in sentences and tables
    needs: Needs
    score: Callable[[Truth, Prediction], Statistic | None]  # None if these rows do not define it
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0, math.inf)
    unit: Literal["none", "share", "target"] = "none"  # a share may be written as a percentage
    row_loss: str | None = None  # the entry of ROW_LOSSES that shows where a model does worse
    # From a score and some nats, how much better the score would be with that information added.
    improvement: Callable[[float, float], float] = lambda score, nats: 0.0
    curve_power: int = 1  # to which it is raised for its learning curve: 2 for the root of a mean

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "numbers" else "classification"

    @property
    def sign(self) -> int:
        """Times this, a higher score is better."""
        return 1 if self.higher_is_better else -1

    @property
    def perfect(self) -> float:
        return self.bounds[self.higher_is_better]

    def applies(self, truth: Truth, model: Prediction) -> bool:
        return {
            "numbers": model.kind == "number",
            "decisions": model.decisions is not None,
            "probabilities": model.kind == "probability",
            "ranking": truth.is_positive is not None,
            "costs": model.decisions is not None and truth.costs is not None,
        }[self.needs]

    def sampling(self, truth: Truth) -> Sampling:
        return truth.deployed if self.needs == "costs" else truth.sampling

    def interval(self, score: Statistic, truth: Truth) -> Estimate:
        if self.needs == "costs" and truth.costs is not None:
            return cost_interval(score, truth.costs, truth.deployed)
        if self.bounds != (0, 1):
            return truth.sampling.interval(score).clip(*self.bounds)
        if self.needs != "ranking" or truth.is_positive is None:
            return truth.sampling.proportion(score)
        if not truth.can_test_ranking:
            return Estimate(score.value, 0, 1).clip(0, 1)
        return ranking_interval(score, truth.sampling, truth.is_positive)

    def merit(self, score: Statistic) -> Statistic:
        """The score, signed so that more is better."""
        return score if self.higher_is_better else -score

    def signed(self, estimate: Estimate) -> Estimate:
        """As `merit`. Done twice, it gives the estimate back."""
        return estimate.map(lambda figure: self.sign * figure)


RowLosses = Callable[[Truth, Prediction], Floats]


def mean_of(losses: RowLosses) -> Callable[[Truth, Prediction], Statistic]:
    """The score of a metric that is a mean over the rows."""
    return lambda truth, model: truth.sampling.mean(losses(truth, model))
