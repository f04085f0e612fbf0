"""A fitted blend: base models, and a stacker that turns their margins into predictions.

A margin is a model's raw output: the standardized number or, for each class, the log of its
probability over its prior. A fold's stacker is fitted on about half of the fold's training rows:
those that were used to choose the tuned models' hyperparameters, but not to fit them.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.models.base_models import TUNED, BaseModels, BlockFit
from kxray.models.inputs import ModelMatrix
from kxray.models.weights import WeightProblem, probabilities


class Stacker(Protocol):
    def predict(self, margins: Sequence[Floats]) -> Floats:
        """The blended predictions, as [rows, predicted quantities], such as one for each class.

        `margins` has an array [learners, rows, outputs] of raw predictions for each task that was
        fitted, such as the target on each of two scales.
        """

    @property
    def learner_weights(self) -> Mapping[str, float]:
        """Each learner's weight in the blend that predicts the mean or the class probabilities."""


@dataclass(frozen=True)
class Blend:
    base_models: tuple[BaseModels, ...]
    stacker: Stacker

    def predict(self, inputs: ModelMatrix) -> Floats:
        return self.stacker.predict([models.predict(inputs) for models in self.base_models])


@dataclass(frozen=True)
class ClassStacker:
    """Class probabilities, as the softmax of the weighted margins plus the log prior."""

    names: tuple[str, ...]
    weights: Floats
    prior: Floats

    @classmethod
    def fit(cls, fitted: BlockFit, train: Ints) -> "ClassStacker":
        task, rows = fitted.task, fitted.block.held_out
        inner = np.isin(rows, train)
        problem = task.weight_problem(fitted.margins[TUNED][:, inner], rows[inner], train)
        weights = problem.best_weights().astype(np.float32)
        return cls(tuple(fitted.tuned.models), weights, task.prior(train))

    def predict(self, margins: Sequence[Floats]) -> Floats:
        return probabilities(np.tensordot(self.weights, margins[0], 1), self.prior)

    @property
    def learner_weights(self) -> Mapping[str, float]:
        return dict(zip(self.names, self.weights.tolist(), strict=True))


@dataclass(frozen=True)
class WeightedMean:
    """A blend of models' predictions: level + Σ weight · (prediction − level).

    `level` is a constant, such as the target's mean. Weights that sum to less than 1 shrink the
    blend towards it.
    """

    level: float
    weights: Floats

    @classmethod
    def fit(
        cls, predictions: Floats, values: Floats, row_weights: Floats, level: float, drifts: bool
    ) -> "WeightedMean":
        """Fits the weights to [models, rows] predictions of `values`."""
        centred = (predictions - level)[..., None]
        return cls(
            level, WeightProblem(centred, values - level, row_weights, None, drifts).best_weights()
        )

    def predict(self, predictions: Floats) -> Floats:
        return np.asarray(self.level + self.weights @ (predictions - self.level))


@dataclass(frozen=True)
class BlockPredictions:
    values: Floats  # [sizes, the block's held-out rows, k]
    blends: tuple[Blend, ...]  # one for each fold


def predict_block(
    fits: Sequence[BlockFit], stackers: Sequence[Stacker], sizes: Sequence[int]
) -> BlockPredictions:
    """The blended held-out predictions of a block (folds tuned together), and each fold's blend.

    A fold's test rows use that fold's blend. The rows that validated the hyperparameters use the
    first fold's blend. `sizes` selects the training sets, as indexes into `BlockFit.margins`.

    The result is what `Blend.predict` would give, but reuses the margins computed in fitting.
    """
    block = fits[0].block
    fold_of = np.zeros(len(block.held_out), int)
    for number, fold in enumerate(block.folds):
        fold_of[block.held_out.searchsorted(fold.test)] = number
    parts = []
    for number, stacker in enumerate(stackers):
        rows: Bools = fold_of == number
        by_size = ([fitted.margins[size][:, rows] for fitted in fits] for size in sizes)
        parts.append(np.array([stacker.predict(margins) for margins in by_size]))
    in_order = np.argsort(np.argsort(fold_of, kind="stable"))
    blends = (
        Blend(tuple(fitted.by_fold[number] for fitted in fits), stacker)
        for number, stacker in enumerate(stackers)
    )
    return BlockPredictions(np.concatenate(parts, axis=1)[:, in_order], tuple(blends))


def summed_weights(weights: Iterable[Mapping[str, float]]) -> dict[str, float]:
    total = Counter[str]()
    for each in weights:
        total.update(each)
    return dict(total)
