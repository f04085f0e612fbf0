"""The interface of a learner. It is tuned once for a block of folds, then fitted on each.

A model's predictions are margins, [rows, outputs]: a standardized number or, for each class, the
logarithm of its probability over its share of the training rows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Projection
from kxray.models.plan import Tier
from kxray.models.training import TrainingSet
from kxray.models.weights import WeightProblem

CHUNK_ROWS = 4096  # rows predicted at a time, to bound the memory


class Model(Protocol):
    def predict(self, features: Floats) -> Floats:
        """Margins for any rows. Each depends on that row's features alone."""


class Learner(Protocol):
    """A kind of model with its hyperparameters chosen."""

    def fit(self, train: TrainingSet) -> Model: ...


class SharingLearner(Learner, Protocol):
    """A learner for which several overlapping training sets cost little more than one."""

    def fit_subsets(self, rows: TrainingSet, subsets: Sequence[Ints]) -> list[Model]:
        """A model for each subset of the rows, which uses no target outside that subset."""


@dataclass(frozen=True)
class Tuned:
    learner: Learner
    model: Model  # fitted on the tuning split's training rows
    margins: Floats  # that model's raw predictions for `Tuning.judged`
    cost: float = 1.0  # of a refit, as a multiple of this learner's usual cost


@dataclass
class Tuning:
    """The training and validation rows on which hyperparameters are chosen.

    Learners are tuned in turn, and it holds the results of the earlier ones for later ones to use.
    """

    train: TrainingSet
    validation: TrainingSet
    drifts: bool = False
    tuned: dict[str, Tuned] = field(default_factory=dict)
    importance: Floats = field(init=False)  # of each feature, from the trees
    distance: Projection | None = None  # from the kernel, with the most important axes first
    unexplained: float = 1.0  # the share of the target's variance that the kernel left

    def __post_init__(self) -> None:
        self.importance = np.ones(len(self.train.levels))

    @cached_property
    def judged(self) -> TrainingSet:
        """The first `pruning_rows` of the validation rows. Learners are compared on these."""
        return self.validation.head(self.train.plan.pruning_rows)

    def result(self, learner: Learner, model: Model | None = None, cost: float = 1.0) -> Tuned:
        """The learner, its fitted model and its predictions for the validation rows, as a `Tuned`.

        If no `model` is given, one is fitted on the training rows.
        """
        model = model or learner.fit(self.train)
        margins = predict_in_chunks(model, self.judged.features, self.train.outputs)
        return Tuned(learner, model, margins, cost)

    def loss(self, tuned: Tuned) -> float:
        """The validation log loss, after rescaling the model's margins to fit those rows."""
        return self._weight_problem([tuned]).best_loss()

    def weight_problem(self, names: Iterable[str]) -> WeightProblem:
        """The problem of finding blend weights for these learners on the validation rows."""
        return self._weight_problem([self.tuned[name] for name in names])

    def _weight_problem(self, tuned: Sequence[Tuned]) -> WeightProblem:
        margins, rows = np.stack([each.margins for each in tuned]), self.judged
        prior = self.train.prior if rows.classes else None
        return WeightProblem(margins, rows.target, rows.weights, prior, self.drifts)


@dataclass(frozen=True)
class LearnerKind:
    """One learner's tuning function, and the settings that decide when it is used."""

    tune: Callable[[Tuning], Tuned | None]  # gives None where the learner does not suit the table
    tier: Tier  # the lightest plan that uses it
    least_gain: float  # in nats per row: what it must add to the blend to be worth its refits
    is_cheap: bool = False
    shares_work: bool = False  # whether it is a `SharingLearner`
    tuned_share: float = 0.0  # the tuned model's weight when averaged with the refit


def predict_in_chunks(model: Model, features: Floats, outputs: int) -> Floats:
    margins = np.empty((len(features), outputs), np.float32)
    for start in range(0, len(features), CHUNK_ROWS):
        margins[start : start + CHUNK_ROWS] = model.predict(features[start : start + CHUNK_ROWS])
    return margins
