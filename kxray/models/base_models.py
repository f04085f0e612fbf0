"""Fits the learners: each block tunes them once, then each of its folds refits them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from kxray.core import Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.features import FeatureEncoder, needs_supervision
from kxray.models.inputs import ModelMatrix
from kxray.models.learners.boosting import lightgbm
from kxray.models.learners.learner import Learner, Model, SharingLearner, predict_in_chunks
from kxray.models.learners.table import LEARNERS
from kxray.models.screening import ColumnFilter, screen
from kxray.models.task import LearningTask
from kxray.models.tuning import TunedBlock, can_learn, row_share, tune_block
from kxray.resampling.folds import Block, Fold

# Indexes into the first axis of `BlockFit.margins`, by the rows a model was trained on: a fold's
# full training set, the tuning split's training set and, from `SUBSAMPLED` on, the learning curve's
# subsamples.
REFITTED, TUNED, SUBSAMPLED = 0, 1, 2


@dataclass(frozen=True)
class FittedModels:
    """Models that were fitted on the same rows, with the encoder of those rows."""

    encoder: FeatureEncoder = field(default_factory=FeatureEncoder)
    models: Mapping[str, Model] = field(default_factory=dict)

    def predict(self, inputs: ModelMatrix, outputs: int) -> dict[str, Floats]:
        if not self.models:
            return {}
        features = self.encoder.transform(inputs)
        return {name: predict_in_chunks(m, features, outputs) for name, m in self.models.items()}


@dataclass(frozen=True)
class BaseModels:
    """One fold's fitted model for each learner.

    `tuned` holds the models that were fitted while hyperparameters were chosen, and `refitted`
    those fitted again on the fold's training rows. A learner that was not refitted uses its tuned
    model.
    """

    tuned: FittedModels
    refitted: FittedModels
    outputs: int
    drifts: bool
    screening: ColumnFilter | None = None  # if there were derived columns

    def predict(self, inputs: ModelMatrix) -> Floats:
        """Each learner's raw predictions (margins), as [learners, rows, outputs]."""
        inputs = self.screening.apply(inputs) if self.screening else inputs
        margins = self.tuned.predict(inputs, self.outputs)
        for name, refitted in self.refitted.predict(inputs, self.outputs).items():
            margins[name] = _mixed(name, refitted, margins[name], self.drifts)
        return np.reshape([*margins.values()], (len(margins), len(inputs), self.outputs))


@dataclass(frozen=True)
class BlockFit:
    """The fitted models of a block of folds, and their raw predictions (margins) of held-out rows.

    A block is a set of cross-validation folds that share one choice of hyperparameters.
    """

    task: LearningTask
    block: Block
    tuned: TunedBlock
    by_fold: tuple[BaseModels, ...]
    # [sizes, learners, held-out rows, outputs]. No fold of the block predicts the tuning split's
    # test rows, so those have the tuned models' margins at every size.
    margins: Floats


def fit_base_models(tasks: Sequence[tuple[LearningTask, Block]], stage: str) -> list[BlockFit]:
    """Fits the learners for each (task, block), and returns the models and held-out predictions.

    A block is a set of cross-validation folds that share one choice of hyperparameters. Columns
    that are derived from related tables are screened first. `stage` names the work in progress
    messages.
    """
    lightgbm()  # loaded here, so that its OpenMP library is limited to one thread in every task
    if not any(len(task.inputs.candidates) for task, _ in tasks):
        return _fit_all(tasks, stage)
    filters = fan_out(screen, tasks, f"Screening columns for {stage}")
    screened = [
        (replace(task, inputs=each.apply(task.inputs)), block)
        for (task, block), each in zip(tasks, filters, strict=True)
    ]
    return [
        replace(fit, task=task, by_fold=tuple(replace(m, screening=each) for m in fit.by_fold))
        for fit, (task, _), each in zip(_fit_all(screened, stage), tasks, filters, strict=True)
    ]


def _fit_all(tasks: Sequence[tuple[LearningTask, Block]], stage: str) -> list[BlockFit]:
    """The fitted models and held-out predictions for each (task, block of folds).

    The work is done in three parallel rounds: choosing hyperparameters, encoding each fold's
    features, and refitting on each fold.
    """
    tuned = fan_out(tune_block, tasks, f"Tuning {stage}")
    blocks = [(*pair, tuning) for pair, tuning in zip(tasks, tuned, strict=True)]
    planned = fan_out(_plan_refits, blocks, f"Encoding for {stage}")
    jobs = [(number, refit) for number, refits in enumerate(planned) for refit in refits]
    # Run the short jobs last, so that they fill the idle cores.
    jobs.sort(key=lambda job: (job[1].size, LEARNERS[job[1].name].is_cheap))
    calls = [(tasks[n][0], tuned[n].learners[refit.name], refit) for n, refit in jobs]
    done: list[list[_Refitted]] = [[] for _ in tasks]
    for (number, refit), fits in zip(jobs, fan_out(_refit, calls, f"Fitting {stage}"), strict=True):
        pairs = zip(refit.folds, fits, strict=True)
        done[number] += [_Refitted(refit.name, refit.size, fold, *fit) for fold, fit in pairs]
    return [_collect(*block, refits) for block, refits in zip(blocks, done, strict=True)]


def _mixed(name: str, refitted: Floats, tuned: Floats, drifts: bool) -> Floats:
    """A weighted mean of a learner's raw predictions from its refitted and its tuned model.

    The model that was fitted in tuning has the weight `tuned_share`, which is small, or 0 if the
    target drifts over time.
    """
    share = 0 if drifts else LEARNERS[name].tuned_share
    return (1 - share) * refitted + share * tuned


class _EncodedFold(NamedTuple):
    number: int  # its position in the block
    fold: Fold
    encoder: FeatureEncoder
    train_features: list[Floats]  # the supervised ones
    test_features: list[Floats]


class _Refit(NamedTuple):
    """A job that fits one learner on the training rows of `folds`.

    It has a single fold, unless the learner can share its work between folds.
    """

    name: str
    size: int
    folds: list[_EncodedFold]
    row_share: float = 1.0


class _Refitted(NamedTuple):
    name: str
    size: int
    encoded: _EncodedFold
    model: Model | None  # None if there was nothing to learn from, or the model is not needed
    margins: Floats  # for the fold's test rows


def _plan_refits(task: LearningTask, block: Block, tuned: TunedBlock) -> list[_Refit]:
    block = block.among(task.weights > 0)
    if not (names := [n for n in tuned.learners if any(n in each for each in tuned.to_refit)]):
        return []

    def encoded(number: int, fold: Fold) -> _EncodedFold:
        if not (needs_supervision(task.inputs) and can_learn(task, fold.train)):
            return _EncodedFold(number, fold, tuned.encoder, [], [])
        encoder, features = FeatureEncoder.fit_transform(task, fold.train)
        encoder = replace(encoder, products=tuned.encoder.products)
        test_features = encoder.supervised(task.inputs.take(fold.test))
        return _EncodedFold(number, fold, encoder, features, test_features)

    folds = [encoded(number, fold) for number, fold in enumerate(block.folds)]
    refits = []
    for name in names:
        if LEARNERS[name].shares_work and not needs_supervision(task.inputs):
            refits.append(_Refit(name, REFITTED, folds))
        else:
            wanted = (fold for fold in folds if name in tuned.to_refit[fold.number])
            refits += [_Refit(name, REFITTED, [fold]) for fold in wanted]
    for size, rows in enumerate(block.subsamples, SUBSAMPLED):
        smaller = encoded(0, Fold(rows, block.test))
        refits += [_Refit(name, size, [smaller], row_share(rows, block)) for name in names]
    return refits


def _refit(
    task: LearningTask, learner: Learner, refit: _Refit
) -> list[tuple[Model | None, Floats]]:
    """Fits the learner on each fold of `refit`, and returns (model, raw test predictions) for each.

    The model is None if it serves only the learning curve, or if there was nothing to learn from.
    """
    first, trains = refit.folds[0], [each.fold.train for each in refit.folds]
    if not can_learn(task, first.fold.train):  # as may happen in the smallest set of the curve
        return [(None, np.zeros((len(first.fold.test), task.outputs), np.float32))]
    rows: Ints = np.flatnonzero(np.bincount(np.concatenate(trains)))
    train = first.encoder.extended(task.training_set(rows), first.train_features)
    train = replace(train, row_share=refit.row_share)
    if len(trains) > 1:
        subsets = [rows.searchsorted(each) for each in trains]
        models = cast(SharingLearner, learner).fit_subsets(train, subsets)
    else:
        models = [learner.fit(train)]
    del train
    fits = []
    for encoded, model in zip(refit.folds, models, strict=True):
        values = task.inputs.values[encoded.fold.test]
        features = encoded.encoder.assemble(values, encoded.test_features)
        margins = predict_in_chunks(model, features, task.outputs)
        fits.append((model if refit.size == REFITTED else None, margins))
    return fits


def _collect(
    task: LearningTask, block: Block, tuned: TunedBlock, refits: Sequence[_Refitted]
) -> BlockFit:
    names, held_out = list(tuned.models), block.held_out
    margins = np.empty(
        (SUBSAMPLED + len(block.subsamples), len(names), len(held_out), task.outputs), "f4"
    )
    for position, name in enumerate(names):
        margins[:, position] = tuned.margins[name]
    refitted = [FittedModels() for _ in block.folds]
    for name, size, encoded, model, predicted in refits:
        # To avoid leakage, a fold uses only the refits that it selected itself: another fold's
        # selection depends on this fold's test targets.
        folds = zip(block.folds, tuned.to_refit, strict=True)
        wanted = np.concatenate([fold.test for fold, asked in folds if name in asked])
        kept = np.isin(encoded.fold.test, wanted)
        cells = size, names.index(name), held_out.searchsorted(encoded.fold.test[kept])
        if size != REFITTED:
            margins[cells] = predicted[kept]
        elif model is not None and name in tuned.to_refit[encoded.number]:
            margins[cells] = _mixed(name, predicted, margins[cells], task.drifts)
            models = {**refitted[encoded.number].models, name: model}
            refitted[encoded.number] = FittedModels(encoded.encoder, models)
    as_tuned = FittedModels(tuned.encoder, tuned.models)
    by_fold = tuple(BaseModels(as_tuned, each, task.outputs, task.drifts) for each in refitted)
    return BlockFit(task, block, replace(tuned, margins={}), by_fold, margins)
