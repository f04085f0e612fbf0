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
    """All the rows of a table. The learners never see it, only the training sets taken from it."""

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
        """With the model matrix as its features."""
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
        """For [learners, rows, outputs] margins of models that were fitted on the rows `train`."""
        prior = self.prior(train) if self.classes else None
        return WeightProblem(margins, self.target[rows], self.weights[rows], prior, self.drifts)
