"""One target to be learned from a model matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kxray.core import Floats, Ints
from kxray.models.inputs import ModelMatrix
from kxray.models.plan import Plan
from kxray.models.training import TrainingSet, class_prior
from kxray.models.weights import WeightProblem
from kxray.resampling.splitter import Splitter


@dataclass(frozen=True)
class LearningTask:
    """A prediction problem over all rows. Learners see only training sets taken from it."""

    inputs: ModelMatrix
    target: Floats | Ints  # standardized numbers, or class codes
    classes: int  # 0 for numbers
    weights: Floats  # about 1; a row of weight 0 is predicted, and never learned from
    splitter: Splitter
    plan: Plan
    seed: int
    objective: Mapping[str, Any] = field(default_factory=dict)  # LightGBM's, if not the default

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @property
    def drifts(self) -> bool:
        """Whether the rows are split by time, so that the target's level may move."""
        return self.splitter.times is not None

    def training_set(self, rows: Ints) -> TrainingSet:
        """The training set for `rows`, with the model matrix as its features."""
        return TrainingSet(
            features=self.inputs.values[rows],
            levels=self.inputs.levels,
            input_count=len(self.inputs.levels),
            target=self.target[rows],
            classes=self.classes,
            weights=self.weights[rows],
            units=self.splitter.inner_units[rows],
            plan=self.plan,
            seed=self.seed,
            objective=self.objective,
        )

    def prior(self, rows: Ints) -> Floats:
        return class_prior(self.target[rows], self.weights[rows], self.classes)

    def weight_problem(self, margins: Floats, rows: Ints, train: Ints) -> WeightProblem:
        """The problem of finding blend weights for models that were fitted on `train`.

        `margins` holds their raw predictions for `rows`, as [learners, rows, outputs].
        """
        prior = self.prior(train) if self.classes else None
        return WeightProblem(margins, self.target[rows], self.weights[rows], prior, self.drifts)
