"""A text's score for each of many classes, as that class's margin.

The other learners would have to find out which score goes with which class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

_SHARPNESS = 6.0  # about what a linear probability needs, so that the weights start near their best
_ROWS = 5000


def tune(tuning: Tuning) -> Tuned | None:
    data = tuning.data
    if data.classes <= 2 or not _scores(data):
        return None
    return Tuned(ClassScores(), _predictor(data, tuning.split.train))


@dataclass(frozen=True)
class ClassScores:
    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return [_predictor(data, fold.train)(fold.test) for fold in folds]


def _scores(data: TrainingData) -> list[Floats]:
    return [own for own in data.text_scores if own.shape[1] == data.classes]


def _predictor(data: TrainingData, train: Ints) -> Predictor:
    prior = data.prior(train)

    def terms(rows: Ints) -> Floats:
        """A score is a change in probability, so the prior is weighed anew beside it."""
        priors = np.array([_SHARPNESS * prior, -np.log(prior)])[:, None].repeat(len(rows), axis=1)
        return np.array([*(_SHARPNESS * own[rows] for own in _scores(data)), *priors], np.float32)

    shares = data.blend(terms(train[:_ROWS]), train[:_ROWS], train).best_shares()
    return lambda rows: np.tensordot(shares.astype(np.float32), terms(rows), 1)
