"""What `crossval` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kxray.commands.crossval import LearningLoss
from kxray.core.estimate import Estimate
from kxray.core.result import Result
from kxray.core.vocabulary import Task


@dataclass(frozen=True)
class LearnerErrors:
    """`optimism` is the generalization error less the training error."""

    training_error: Estimate
    generalization_error: Estimate
    optimism: Estimate
    split_errors: tuple[float, ...]


@dataclass(frozen=True)
class Pair:
    """`difference` is loss(a) − loss(b). `p_holm` allows for the number of pairs."""

    a: str
    b: str
    difference: Estimate
    p_value: float
    p_holm: float


@dataclass(frozen=True, kw_only=True)
class CrossvalResult(Result):
    """The errors are those of learners given `training_rows` rows, the mean over the splits."""

    task: Task
    target: str
    loss: LearningLoss
    test: Literal["corrected_resampled_t", "t_over_periods"]
    splits: int
    training_rows: int
    learners: Mapping[str, LearnerErrors]
    pairs: tuple[Pair, ...]
