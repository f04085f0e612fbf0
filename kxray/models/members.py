"""Runs the learners: each block tunes them, then each of its folds refits them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kxray.core import Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.blend import gain_over_zero
from kxray.models.interactions import Product, find_products
from kxray.models.learners.boosting import bare_lightgbm
from kxray.models.learners.learner import Model, Tuning
from kxray.models.learners.table import LEARNERS
from kxray.models.plan import LEAST_SHARE, Tier
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block, Fold

# The sizes of training set, by their place in an array of predictions. Any thinned ones follow.
REFITTED, TUNED, THINNED = 0, 1, 2
_FEWEST_ROWS = 4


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
    if not _can_learn(data, split.train) or not len(split.test):
        return TunedBlock()
    pool = data.capped(usable.pool)
    responses = data.responses(pool)[:, 1:] if data.classes else data.responses(pool)
    data = replace(
        data,
        products=tuple(find_products(data.features(pool), responses)),
        row_share=_row_share(split.train, usable),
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
        fitted = np.zeros(len(block.tuning.train))
        for name, share in zip(kept, tuning.blend(kept).best_shares(), strict=True):
            if share:
                fitted += share * tuning.tuned[name].predict(block.tuning.train)[:, 0]
    return TunedBlock(data.products, models, margins, refits, fitted)


def _can_learn(data: TrainingData, rows: Ints) -> bool:
    return len(rows) >= _FEWEST_ROWS and bool(np.ptp(data.target[rows]))


def _row_share(rows: Ints, block: Block) -> float:
    return len(rows) / fmean(len(fold.train) for fold in block.folds)


def _that_count(
    data: TrainingData, block: Block, fold: Fold, margins: dict[str, Floats]
) -> set[str]:
    if not data.plan.refits or not margins:
        return set()
    is_on_trial = math.isfinite(data.plan.least_evidence)
    if len(margins) == 1 and not is_on_trial:
        return set(margins)
    inner = np.isin(block.held_out, fold.train)
    members = np.stack([own[inner] for own in margins.values()])
    blend = data.blend(members, block.held_out[inner], fold.train)
    shares = blend.best_shares()
    if is_on_trial:
        evidence = gain_over_zero(shares @ members[..., 0], blend.target, blend.weights)
        shares *= evidence > data.plan.least_evidence
    least = [LEAST_SHARE if LEARNERS[n].is_cheap else data.plan.least_share for n in margins]
    return set(compress(margins, shares >= least))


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

    No fold predicts the tuning split's test rows, so those have the tuned margins at every size.
    """

    data: TrainingData
    block: Block
    margins: Floats
    fitted: Floats  # a number's tuned blend on the rows that it learned from, for the spread


class _Refit(NamedTuple):
    name: str
    size: int
    data: TrainingData
    block: Block  # as the learner is to see it
    folds: tuple[Fold, ...]


def fit_members(tasks: Sequence[tuple[TrainingData, Block]], stage: str) -> list[Members]:
    bare_lightgbm()  # loaded here, before any worker thread wants it
    tuned = fan_out(tune_block, tasks, f"Tuning {stage}")
    members = [_as_tuned(*task, found) for task, found in zip(tasks, tuned, strict=True)]
    blocks = [(*task, found) for task, found in zip(tasks, tuned, strict=True)]
    planned = zip(members, tuned, fan_out(_planned, blocks, f"Encoding for {stage}"), strict=True)
    jobs = [(own, found, refit) for own, found, refits in planned for refit in refits]
    # Short ones last, to fill the idle cores.
    jobs.sort(key=lambda job: (job[2].size, LEARNERS[job[2].name].is_cheap))
    calls = [(found.models[refit.name], refit) for _, found, refit in jobs]
    done = fan_out(_refit, calls, f"Fitting {stage}")
    for (own, found, refit), margins in zip(jobs, done, strict=True):
        at, held_out = list(found.models).index(refit.name), own.block.held_out
        # Whether another fold wanted this learner depends on this fold's targets.
        wanted = [f.test for f in own.block.folds if refit.name in found.refits[f.test[0]]]
        rows = np.concatenate([fold.test for fold in refit.folds])
        kept = np.isin(rows, np.concatenate(wanted))
        cells = refit.size, at, held_out.searchsorted(rows[kept])
        steadying = LEARNERS[refit.name].steadying * (
            refit.size == REFITTED and not own.data.drifts
        )
        own.margins[cells] = (1 - steadying) * margins[kept] + steadying * own.margins[cells]
    return members


def _planned(data: TrainingData, block: Block, tuned: TunedBlock) -> list[_Refit]:
    return list(_refits(data, block, tuned))


def _refits(data: TrainingData, block: Block, tuned: TunedBlock) -> Iterator[_Refit]:
    if not tuned.models:
        return
    data, block = replace(data, products=tuned.products), block.among(data.weights > 0)
    encoded = [data.encoded_on(fold.train) for fold in block.folds]
    for name in tuned.models:
        wanted = [at for at, names in enumerate(tuned.refits.values()) if name in names]
        if wanted and LEARNERS[name].shares_work and not data.supervised:
            yield _Refit(name, REFITTED, data, block, block.folds)
        else:
            yield from (
                _Refit(name, REFITTED, encoded[n], block, (block.folds[n],)) for n in wanted
            )
    for size, rows in enumerate(block.thinned, THINNED):
        fewer = replace(data, row_share=_row_share(rows, block))
        fewer = fewer.encoded_on(rows) if _can_learn(data, rows) else fewer
        small = Block(Fold(rows, rows[:0]), (Fold(rows, block.test),))
        for name in sorted(set().union(*tuned.refits.values())):
            yield _Refit(name, size, fewer, small, small.folds)


def _refit(model: Model, refit: _Refit) -> Floats:
    """Margins for the test rows of its folds, one after the other."""
    if refit.size != REFITTED and not _can_learn(refit.data, refit.block.pool):
        return np.zeros((len(refit.block.test), refit.data.outputs))
    return np.concatenate(model.refit(refit.data, refit.block, refit.folds))


def _as_tuned(data: TrainingData, block: Block, tuned: TunedBlock) -> Members:
    shape = (THINNED + len(block.thinned), len(tuned.models), len(block.held_out), data.outputs)
    margins = np.empty(shape, np.float32)
    for position, own in enumerate(tuned.margins.values()):
        margins[:, position] = own
    fitted = np.zeros(len(block.tuning.train)) if tuned.fitted is None else tuned.fitted
    return Members(data, block, margins, fitted)
