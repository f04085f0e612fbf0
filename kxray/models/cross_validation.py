"""Cross-fitting: a blend for each fold, and from those a held-out prediction for each row.

The folds come in blocks. The folds of a block share one tuning of the learners' settings, on a
split that holds none of their test rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from kxray.core import Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.base_models import (
    REFITTED,
    SUBSAMPLED,
    TUNED,
    BlockFit,
    fit_base_models,
)
from kxray.models.blend import Blend, BlockPredictions, ClassStacker, predict_block, summed_weights
from kxray.models.inputs import ModelMatrix
from kxray.models.plan import Plan
from kxray.models.task import LearningTask
from kxray.resampling.folds import Block, Fold, first_repeat
from kxray.resampling.splitter import Splitter

Predicted = TypeVar("Predicted")


class Predictor(NamedTuple):
    """A key for one set of held-out predictions: which training sets and which block made them."""

    size: int  # REFITTED, TUNED, or SUBSAMPLED and above
    block: int | None = None  # None for the mean of all blocks that hold a row out


FULL_FIT = Predictor(REFITTED)


@dataclass(frozen=True)
class CrossFitted(Generic[Predicted]):
    """The folds' blends, with what they predicted for the rows that they were not fitted on."""

    held_out: dict[Predictor, Predicted]  # NaN for a row that was never held out
    blends: tuple[Blend, ...]
    from_columns: Callable[[Floats], Predicted]  # converts a blend's output to `Predicted`

    def predict(self, inputs: ModelMatrix) -> Predicted:
        """The mean of the blends' predictions, for rows that none of them was fitted on."""
        return self.from_columns(np.mean([blend.predict(inputs) for blend in self.blends], axis=0))

    def of_last_fold(self) -> "CrossFitted[Predicted]":
        return replace(self, blends=self.blends[-1:])

    @property
    def learner_weights(self) -> dict[str, float]:
        """Each learner's weight, as a mean over the blends."""
        total = summed_weights(blend.stacker.learner_weights for blend in self.blends)
        return {name: weight / len(self.blends) for name, weight in total.items()}


@dataclass(frozen=True)
class CrossValidation:
    """A model matrix, its folds, and how much work each fit gets."""

    inputs: ModelMatrix
    weights: Floats  # with a mean of 1
    splitter: Splitter
    blocks: tuple[Block, ...]
    plan: Plan
    seed: int
    sizes: tuple[int, ...] = (REFITTED,)  # codes of the training sets to predict from
    # If all blocks have the same single fold, averaging them raises the score at every size, and
    # most at the smaller ones. The learning curve then scores each block alone.
    blocks_share_a_fold: bool = False

    def with_learning_curve(self) -> "CrossValidation":
        """A copy in which each block also fits subsamples of its rows, for the learning curve.

        With a time split, the tuning fit uses older rows, so it is left out of the curve.
        """
        rng = np.random.default_rng(self.seed)
        blocks = tuple(self.splitter.with_subsamples(block, rng) for block in self.blocks)
        tuned = [TUNED] if self.splitter.times is None else []
        subsampled = range(SUBSAMPLED, SUBSAMPLED + len(blocks[0].subsamples))
        return replace(self, blocks=blocks, sizes=(REFITTED, *tuned, *subsampled))

    @property
    def predictors(self) -> list[Predictor]:
        """The keys of the sets of held-out predictions to compute.

        The first is for the models that were fitted on all their folds' training rows. Any others
        are for the learning curve.
        """
        if self.blocks_share_a_fold and len(self.sizes) > 1:
            numbers = range(len(self.blocks))
            return [FULL_FIT, *(Predictor(size, n) for size in self.sizes for n in numbers)]
        return [Predictor(size) for size in self.sizes]

    @property
    def folds(self) -> tuple[Fold, ...]:
        """The folds of the first repeat, which test each scored row once."""
        return tuple(fold for block in first_repeat(self.blocks) for fold in block.folds)

    def training_rows(self, size: int) -> float:
        """The mean number of rows in the training sets that have the code `size`.

        `size` is REFITTED for whole folds, TUNED for the tuning split, and SUBSAMPLED or above for
        the learning curve's subsamples.
        """
        return fmean(
            [
                fmean(len(fold.train) for fold in block.folds),
                *map(len, (block.tuning.train, *block.subsamples)),
            ][size]
            for block in self.blocks
        )

    def task(self, target: Floats | Ints, classes: int = 0) -> LearningTask:
        seed = self.seed % 2**30
        return LearningTask(
            self.inputs, target, classes, self.weights, self.splitter, self.plan, seed
        )

    def gathered(
        self, by_block: Sequence[BlockPredictions], from_columns: Callable[[Floats], Predicted]
    ) -> CrossFitted[Predicted]:
        """Each row's held-out predictions, averaged over the repeats of cross-validation.

        A row that no fold tests gets the mean of its predictions as a validation row in tuning.
        `from_columns` converts each matrix of averages to the type that is returned.
        """
        is_tested = np.zeros(len(self.inputs), bool)
        is_tested[np.concatenate([block.test for block in self.blocks])] = True
        held_out = {}
        for predictor in self.predictors:
            sums = np.zeros((len(is_tested), by_block[0].values.shape[2]))
            counts = np.zeros(len(sums))
            for number, (block, predictions) in enumerate(zip(self.blocks, by_block, strict=True)):
                rows, is_wanted = block.held_out, predictor.block in (None, number)
                counted = (np.isin(rows, block.test) & is_wanted) | ~is_tested[rows]
                sums[rows[counted]] += predictions.values[self.sizes.index(predictor.size), counted]
                counts[rows[counted]] += 1
            held_out[predictor] = from_columns(sums / np.where(counts, counts, np.nan)[:, None])
        return CrossFitted(
            held_out=held_out,
            blends=tuple(blend for predictions in by_block for blend in predictions.blends),
            from_columns=from_columns,
        )


def cross_fit_classes(cv: CrossValidation, codes: Ints, classes: int) -> CrossFitted[Floats]:
    """Cross-fitted [rows, classes] probabilities."""
    task = cv.task(codes, classes)
    fits = fit_base_models([(task, block) for block in cv.blocks], "models")
    by_block = fan_out(_blend_classes, [(fitted, cv.sizes) for fitted in fits], "Blending")
    return cv.gathered(by_block, np.asarray)


def _blend_classes(fitted: BlockFit, sizes: Sequence[int]) -> BlockPredictions:
    stackers = [ClassStacker.fit(fitted, fold.train) for fold in fitted.block.folds]
    return predict_block([fitted], stackers, sizes)
