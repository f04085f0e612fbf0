"""Tunes every learner on one split of a block's training rows, and drops those that add little."""

import math
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import fmean

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.features import FeatureEncoder
from kxray.models.interactions import find_products
from kxray.models.learners.learner import Learner, Model, Tuning, predict_in_chunks
from kxray.models.learners.table import LEARNERS
from kxray.models.plan import LEAST_WEIGHT, Tier
from kxray.models.task import LearningTask
from kxray.models.weights import gain_over_zero
from kxray.resampling.folds import Block, Fold

_FEWEST_ROWS_TO_LEARN = 4


@dataclass(frozen=True)
class TunedBlock:
    """The learners with their hyperparameters, as chosen for a block of folds, and their models.

    The fields are empty if the rows that were set aside for tuning have nothing to learn from.
    """

    encoder: FeatureEncoder = field(default_factory=FeatureEncoder)
    learners: dict[str, Learner] = field(default_factory=dict)  # with their hyperparameters
    models: dict[str, Model] = field(default_factory=dict)  # fitted on the tuning split
    margins: dict[str, Floats] = field(default_factory=dict)  # for the block's held-out rows
    to_refit: tuple[set[str], ...] = ()  # for each fold, the learners that count in its blend
    # For a number, the blend's predictions for the rows that its models were fitted on.
    in_sample: Floats | None = None


def tune_block(task: LearningTask, block: Block) -> TunedBlock:
    usable = block.among(task.weights > 0)
    split = usable.tuning
    if not can_learn(task, split.train) or not len(split.test):
        return TunedBlock(to_refit=tuple(set() for _ in block.folds))
    encoder, supervised = FeatureEncoder.fit_transform(task, split.train)
    tuning_set = task.training_set(usable.tuning_rows[: task.plan.dense_rows])
    products = find_products(tuning_set.features, tuning_set.responses[:, int(task.classes > 0) :])
    encoder = replace(encoder, products=tuple(products))
    train = encoder.extended(task.training_set(split.train), supervised)
    held_out = task.training_set(block.held_out)
    held_out = encoder.extended(held_out, encoder.supervised(task.inputs.take(block.held_out)))
    validation_rows = block.held_out.searchsorted(split.test)
    tuning = Tuning(
        train=replace(train, row_share=row_share(split.train, usable)),
        validation=held_out.take(validation_rows),
        drifts=task.drifts,
    )
    for name, kind in LEARNERS.items():
        if kind.tier <= task.plan.tier and (tuned := kind.tune(tuning)):
            tuning.tuned[name] = tuned
    names = _worth_refitting(tuning) if task.plan.prunes else list(tuning.tuned)

    judged = validation_rows[: len(tuning.judged)]
    others = np.delete(np.arange(len(held_out)), judged)
    features, margins = held_out.features[others], {}
    for name in names:
        margins[name] = np.empty((len(held_out), task.outputs), np.float32)
        margins[name][judged] = tuning.tuned[name].margins
        margins[name][others] = predict_in_chunks(tuning.tuned[name].model, features, task.outputs)
    return TunedBlock(
        encoder=encoder,
        learners={name: tuning.tuned[name].learner for name in names},
        models={name: tuning.tuned[name].model for name in names},
        margins=margins,
        to_refit=tuple(_to_refit(task, block, fold, margins) for fold in usable.folds),
        in_sample=_fitted_values(task, block, tuning, names),
    )


def can_learn(task: LearningTask, rows: Ints) -> bool:
    return len(rows) >= _FEWEST_ROWS_TO_LEARN and bool(np.ptp(task.target[rows]))


def row_share(rows: Ints, block: Block) -> float:
    """The number of `rows`, divided by the mean size of the training sets of the block's folds."""
    return len(rows) / fmean(len(fold.train) for fold in block.folds)


def _worth_refitting(tuning: Tuning) -> list[str]:
    """The learners that survive backward elimination from the blend."""
    names = list(tuning.tuned)
    # An extra parameter gains 0.5 in log-likelihood by chance. The threshold is raised by that much
    # for costly learners, and lowered by as much for cheap ones.
    by_chance = 0.5 / len(tuning.judged)
    gains = np.array([LEARNERS[name].least_gain * tuning.tuned[name].cost for name in names])
    gains += [-by_chance if LEARNERS[name].is_cheap else by_chance for name in names]
    return [names[at] for at in tuning.weight_problem(names).backward_elimination(gains)]


def _to_refit(task: LearningTask, block: Block, fold: Fold, margins: dict[str, Floats]) -> set[str]:
    """The names of the learners whose blend weight is high enough to refit them for this fold.

    The weights are fitted to `margins`, the tuned models' held-out predictions, using only rows
    that are in the fold's training set.
    """
    plan = task.plan
    if not plan.refits or not margins:
        return set()
    needs_evidence = math.isfinite(plan.least_evidence)
    if len(margins) == 1 and not needs_evidence:
        return set(margins)
    inner = np.isin(block.held_out, fold.train)
    stacked = np.stack([each[inner] for each in margins.values()])
    problem = task.weight_problem(stacked, block.held_out[inner], fold.train)
    weights = problem.best_weights()
    if needs_evidence:
        evidence = gain_over_zero(weights @ stacked[..., 0], problem.target, problem.row_weights)
        weights *= evidence > plan.least_evidence
    least = [LEAST_WEIGHT if LEARNERS[name].is_cheap else plan.least_weight for name in margins]
    return set(compress(margins, weights >= least))


def _fitted_values(
    task: LearningTask, block: Block, tuning: Tuning, names: list[str]
) -> Floats | None:
    if task.classes or task.plan.tier <= Tier.SPREAD:
        return None
    blended, is_used = np.zeros(len(block.tuning.train)), task.weights[block.tuning.train] > 0
    for name, weight in zip(names, tuning.weight_problem(names).best_weights(), strict=True):
        if weight:
            margins = predict_in_chunks(tuning.tuned[name].model, tuning.train.features, 1)
            blended[is_used] += weight * margins[:, 0]
    return blended
