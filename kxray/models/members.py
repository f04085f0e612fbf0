"""Runs the learners: each block tunes them, then each of its folds refits them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from kxray.core import Floats
from kxray.core.parallel import fan_out
from kxray.models.interactions import Product, find_products
from kxray.models.learners.learner import Model, Tuning
from kxray.models.learners.table import LEARNERS
from kxray.models.learners.trees import lightgbm
from kxray.models.plan import Tier
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block, Fold

# A learner with less of a fold's blend is not refitted for it, and its tuned model stands in. On
# 15 small benchmark tables that saves a fifth of the time, for the same mean score.
_LEAST_SHARE = 0.06
# The two sizes of training set, by their place in an array of predictions.
REFITTED, TUNED = 0, 1


@dataclass(frozen=True)
class TunedBlock:
    products: tuple[Product, ...] = ()
    models: dict[str, Model] = field(default_factory=dict)
    margins: dict[str, Floats] = field(default_factory=dict)  # for the block's held-out rows
    # By each fold's first test row, the learners that count in its blend.
    refits: dict[int, set[str]] = field(default_factory=dict)
    fitted: Floats | None = None


def tune_block(data: TrainingData, block: Block) -> TunedBlock:
    usable = block.among(data.weights > 0)
    split = usable.tuning
    if len(split.train) < 4 or not len(split.test) or np.ptp(data.target[split.train]) == 0:
        return TunedBlock()
    pool = data.capped(usable.pool)
    responses = data.responses(pool)[:, 1:] if data.classes else data.responses(pool)
    data = replace(
        data,
        products=tuple(find_products(data.features(pool), responses)),
        row_share=len(split.train) / fmean(len(fold.train) for fold in usable.folds),
    ).encoded_on(split.train)
    tuning = Tuning(data, split, np.ones(len(data.levels)))
    for name, learner in LEARNERS.items():
        if learner.tier <= data.plan.tier and (tuned := learner.tune(tuning)):
            tuning.tuned[name] = tuned
    kept = _worth_refitting(tuning) if data.plan.prunes else list(tuning.tuned)
    margins = {name: tuning.tuned[name].predict(block.held_out) for name in kept}
    refits = {int(fold.test[0]): _that_count(data, block, fold, margins) for fold in usable.folds}
    models = {name: tuning.tuned[name].model for name in kept}
    fitted = None
    if not data.classes and data.plan.tier > Tier.SPREAD:
        in_sample = [tuning.tuned[name].predict(block.tuning.train)[:, 0] for name in kept]
        fitted = tuning.blend(kept).best_shares() @ in_sample
    return TunedBlock(data.products, models, margins, refits, fitted)


def _that_count(
    data: TrainingData, block: Block, fold: Fold, margins: dict[str, Floats]
) -> set[str]:
    if len(margins) < 2:
        return set(margins)
    inner = np.isin(block.held_out, fold.train)
    members = np.stack([own[inner] for own in margins.values()])
    shares = data.blend(members, block.held_out[inner], fold.train).best_shares()
    return {name for name, share in zip(margins, shares, strict=True) if share >= _LEAST_SHARE}


def _worth_refitting(tuning: Tuning) -> list[str]:
    names = list(tuning.tuned)
    blend = tuning.blend(names)
    # One more weight gains half a nat by chance. Cheap learners get the benefit of that doubt.
    by_chance = 0.5 / len(blend.target)
    gains = np.array([LEARNERS[name].least_gain * tuning.tuned[name].work for name in names])
    gains += [-by_chance if LEARNERS[name].is_cheap else by_chance for name in names]
    return [names[at] for at in blend.worth_keeping(gains)]


@dataclass(frozen=True)
class Members:
    """`margins` is [sizes, learners, rows, outputs], for the block's held-out rows.

    No fold predicts the tuning split's test rows, so those have the tuned margins at both sizes.
    """

    data: TrainingData
    block: Block
    margins: Floats
    fitted: Floats  # a number's tuned blend on the rows that it learned from, for the spread


def fit_members(tasks: Sequence[tuple[TrainingData, Block]], stage: str) -> list[Members]:
    lightgbm()  # loaded here, before any worker thread wants it
    tuned = fan_out(tune_block, tasks, f"Tuning {stage}")
    jobs = [
        (number, name, data, folds)
        for number, (task, found) in enumerate(zip(tasks, tuned, strict=True))
        for name, data, folds in _refits(*task, found)
    ]
    # Short ones last, to fill the idle cores.
    jobs.sort(key=lambda job: LEARNERS[job[1]].is_cheap)
    calls = [(tuned[n].models[name], data, tasks[n][1], folds) for n, name, data, folds in jobs]
    members = [_as_tuned(*task, found) for task, found in zip(tasks, tuned, strict=True)]
    done = fan_out(_refit, calls, f"Fitting {stage}")
    for (number, name, _, folds), margins in zip(jobs, done, strict=True):
        own, at = members[number], list(tuned[number].models).index(name)
        for fold, refitted in zip(folds, margins, strict=True):
            # Whether another fold wanted this learner depends on this fold's targets.
            if name in tuned[number].refits[fold.test[0]]:
                own.margins[REFITTED, at, own.block.held_out.searchsorted(fold.test)] = refitted
    return members


def _refits(
    data: TrainingData, block: Block, tuned: TunedBlock
) -> Iterator[tuple[str, TrainingData, tuple[Fold, ...]]]:
    data, folds = replace(data, products=tuned.products), block.among(data.weights > 0).folds
    encoded = [data.encoded_on(fold.train) for fold in folds] if tuned.models else []
    for name in tuned.models:
        wanted = [at for at, names in enumerate(tuned.refits.values()) if name in names]
        if wanted and LEARNERS[name].shares_work and not data.supervised:
            yield name, data, folds
        else:
            yield from ((name, encoded[at], (folds[at],)) for at in wanted)


def _refit(model: Model, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
    return model.refit(data, block.among(data.weights > 0), folds)


def _as_tuned(data: TrainingData, block: Block, tuned: TunedBlock) -> Members:
    shape = (2, len(tuned.models), len(block.held_out), data.outputs)
    margins = np.empty(shape, np.float32)
    for position, own in enumerate(tuned.margins.values()):
        margins[:, position] = own
    fitted = np.zeros(len(block.tuning.train)) if tuned.fitted is None else tuned.fitted
    return Members(data, block, margins, fitted)
