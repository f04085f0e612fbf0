"""All that kxray needs to know about a metric."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kxray.core import Estimate, Floats, Task
from kxray.data.outcomes import Numbers, Prediction
from kxray.metrics.aims import Aim
from kxray.metrics.confusion import RuleFinder
from kxray.metrics.periods import Score
from kxray.metrics.truth import Truth
from kxray.stats.decisions import cost_interval
from kxray.stats.sampling import Sampling, Statistic
from kxray.stats.significance import ranking_interval

# Costs are decisions that the user has put a cost on.
Needs = Literal["numbers", "decisions", "probabilities", "ranking", "costs"]
RowLosses = Callable[[Truth, Prediction], Floats]


@dataclass(frozen=True)
class Metric:
    name: str  # in options, JSON and requirements
    label: str  # in sentences and tables
    needs: Needs
    score: Score  # unless it is a mean over the rows, it must compare them only within periods
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0, math.inf)
    unit: Literal["none", "share", "target"] = "none"  # a share may be written as a percentage
    row_loss: str | None = None  # the name of the loss that shows where a model does worse
    losses: RowLosses | None = None  # that loss, if it is the metric's own and not in ROW_LOSSES
    # From a score and some nats, how much better the score would be with that information added.
    improvement: Callable[[float, float], float] = lambda score, nats: 0.0
    curve_power: int = 1  # to which it is raised for its learning curve: 2 for the root of a mean
    two_classes: bool = False  # whether it is defined for two only
    # The best decision, where that is not the mean or the likeliest class.
    aim: Aim | None = None
    rule: RuleFinder | None = None
    by_chance: Score | None = None  # the baseline's score, where random guessing beats any constant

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

    def attainable(self, truth: Truth) -> float:
        """What the truth itself scores. The top tenth cannot hold more positives than there are."""
        if not self.two_classes or isinstance(truth.target, Numbers):
            return self.perfect
        score = self.score(truth, Prediction.of(truth.target, np.eye(2)[truth.codes]))
        return self.perfect if score is None else score.value

    def applies(self, truth: Truth, model: Prediction) -> bool:
        if self.two_classes and truth.is_positive is None:
            return False
        return {
            "numbers": model.kind == "number",
            "decisions": model.decisions is not None,
            "probabilities": model.kind == "probability",
            "ranking": truth.is_positive is not None or model.kind == "probability",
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
        return ranking_interval(score, truth.sampling, truth.is_positive, truth.periods)

    def merit(self, score: Statistic) -> Statistic:
        """The score, signed so that more is better."""
        return score if self.higher_is_better else -score

    def signed(self, estimate: Estimate) -> Estimate:
        """As `merit`. Done twice, it gives the estimate back."""
        return estimate.map(lambda figure: self.sign * figure)


def mean_of(losses: RowLosses) -> Callable[[Truth, Prediction], Statistic]:
    """The score of a metric that is a mean over the rows."""
    return lambda truth, model: truth.sampling.mean(losses(truth, model))
