"""The declaration of a metric: its score, range, interval and best prediction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kxray.core import Estimate, Floats, Task
from kxray.data.outcomes import Prediction
from kxray.metrics.confusion import RuleFinder
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.periods import Score
from kxray.metrics.truth import Truth
from kxray.stats.decisions import cost_interval
from kxray.stats.sampling import Sampling, Statistic
from kxray.stats.significance import ranking_interval

# What a metric reads from a prediction. "costs" means decisions and the user's cost matrix.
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
    row_loss: str | None = None  # names the per-row loss that locates a model's weak segments
    losses: RowLosses | None = None  # that loss, if it is the metric's own and not in ROW_LOSSES
    # Maps a score and some further information, in nats, to the gain that it would bring.
    gain_from_information: Callable[[float, float], float] = lambda score, nats: 0.0
    # The learning curve is fitted to the score raised to this power: 2 for an RMSE.
    curve_power: int = 1
    two_classes: bool = False  # whether it is defined only for two classes
    # The best prediction, where that is not the mean (for numbers) or the likeliest class.
    functional: TargetFunctional | None = None
    rule: RuleFinder | None = None
    # The score without inputs, for a metric on which random guessing beats any constant.
    chance_score: Score | None = None

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "numbers" else "classification"

    @property
    def sign(self) -> int:
        """1 if a higher score is better, and −1 if a lower one is."""
        return 1 if self.higher_is_better else -1

    @property
    def perfect(self) -> float:
        return self.bounds[self.higher_is_better]

    def attainable(self, truth: Truth) -> float:
        """The score of a perfect prediction of these rows.

        It can fall short of `perfect`: if a fifth of the rows are positive, the recall in the top
        tenth is at most a half.
        """
        if not self.two_classes or not truth.target.class_count:
            return self.perfect
        score = self.score(truth, truth.target.prediction(np.eye(2)[truth.codes]))
        return self.perfect if score is None else score.value

    def applies(self, truth: Truth, model: Prediction) -> bool:
        """Whether the prediction holds what this metric needs."""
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
        return truth.deployed_sampling if self.needs == "costs" else truth.sampling

    def interval(self, score: Statistic, truth: Truth) -> Estimate:
        """The score with its confidence interval.

        It is Wilson's interval for a mean cost or a score that lies in [0, 1]. Otherwise it is
        Student's t interval, clipped to the metric's bounds.
        """
        if self.needs == "costs" and truth.costs is not None:
            return cost_interval(score, truth.costs, truth.deployed_sampling)
        if self.bounds != (0, 1):
            return truth.sampling.interval(score).clip(*self.bounds)
        if self.needs != "ranking" or truth.is_positive is None:
            return truth.sampling.proportion(score)
        if not truth.can_test_ranking:
            return Estimate(score.value, 0, 1).clip(0, 1)
        return ranking_interval(score, truth.sampling, truth.is_positive, truth.periods)

    def signed_score(self, score: Statistic) -> Statistic:
        """The score, negated if need be so that higher is better."""
        return score if self.higher_is_better else -score

    def signed_estimate(self, estimate: Estimate) -> Estimate:
        """The estimate, negated if need be so that higher is better. It is its own inverse."""
        return estimate.map(lambda figure: self.sign * figure)


def mean_of(losses: RowLosses) -> Callable[[Truth, Prediction], Statistic]:
    """A scoring function that gives the weighted mean of the rows' `losses`."""
    return lambda truth, model: truth.sampling.mean(losses(truth, model))
