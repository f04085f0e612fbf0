"""Runs the learners: a pilot for each block tunes and races them, then each fold refits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kxray.core.arrays import Floats
from kxray.core.parallel import fan_out
from kxray.engine.interactions import Product, find_products
from kxray.engine.learners import trees
from kxray.engine.learners.additive import Additive, Linear
from kxray.engine.learners.kernel import tune_kernel
from kxray.engine.learners.lesson import Lesson, Recipe, Tuned
from kxray.engine.learners.library import lightgbm
from kxray.engine.learners.neighbours import Neighbours
from kxray.engine.learners.network import Network
from kxray.engine.plan import LearnerName
from kxray.engine.splits import Block, Fold
from kxray.engine.stack import Blend

# What a learner must add to the pilot's blend, in nats a row, to be worth its refits.
_PRICES: dict[LearnerName, float] = {
    "linear": 0.0002,
    "additive": 0.0002,
    "trees": 0.0005,
    "network": 0.0007,
    "neighbours": 0.0007,
    "kernel": 0.001,
    "oblique_trees": 0.002,
}
_CHEAP = ("linear", "additive")  # these get the benefit of the doubt
_RACE_ROWS = 4000
_DIRECTIONS = 4


@dataclass(frozen=True)
class HeldOut:
    """Margins, [learners, rows, outputs], from models that did not see the row."""

    full: Floats
    pilot: Floats  # from models with fewer training rows


@dataclass(frozen=True)
class _Pilot:
    products: tuple[Product, ...]
    recipes: dict[LearnerName, Recipe]
    shares: dict[LearnerName, float]
    margins: dict[LearnerName, Floats]  # for the block's test rows


def hold_out(lesson: Lesson, blocks: tuple[Block, ...], stage: str) -> HeldOut:
    lightgbm()  # loaded here, before any worker thread wants it
    blocks = tuple(block.among(lesson.weights > 0) for block in blocks)
    pilots = fan_out(_pilot, [(lesson, block) for block in blocks], f"Tuning {stage}")
    jobs = [
        (number, name, folds)
        for name in lesson.plan.learners
        for number, (block, pilot) in enumerate(zip(blocks, pilots, strict=True))
        if (recipe := pilot.recipes.get(name))
        for folds in _batches(lesson, recipe, block)
    ]
    jobs.sort(key=lambda job: (job[1] != "kernel", "trees" not in job[1]))  # long ones first
    tasks = [
        (pilots[n].recipes[name], lesson.with_products(pilots[n].products), blocks[n], folds)
        for n, name, folds in jobs
    ]
    refits: list[dict[LearnerName, list[Floats]]] = [{} for _ in blocks]
    for (number, name, _), margins in zip(
        jobs, fan_out(_refit, tasks, f"Fitting {stage}"), strict=True
    ):
        refits[number].setdefault(name, []).extend(margins)
    full = [{name: np.concatenate(parts) for name, parts in refit.items()} for refit in refits]
    return HeldOut(
        _gathered(lesson, blocks, pilots, full),
        _gathered(lesson, blocks, pilots, [pilot.margins for pilot in pilots]),
    )


def _batches(lesson: Lesson, recipe: Recipe, block: Block) -> list[tuple[Fold, ...]]:
    together = recipe.shares_work and not lesson.has_effects
    return [block.folds] if together else [(fold,) for fold in block.folds]


def _refit(recipe: Recipe, lesson: Lesson, block: Block, folds: tuple[Fold, ...]) -> list[Floats]:
    return recipe.refit(lesson.with_effects_from(folds[0].train), block, folds)


def _pilot(lesson: Lesson, block: Block) -> _Pilot:
    train, judged = block.pilot.train, block.pilot.test[:_RACE_ROWS]
    if len(train) < 4 or not len(judged) or np.ptp(lesson.target[train]) == 0:
        return _Pilot((), {}, {}, {})
    pool = block.pool[: lesson.plan.dense_rows]
    wanted = lesson.wanted(pool)[:, 1:] if lesson.classes else lesson.wanted(pool)
    lesson = lesson.with_products(find_products(lesson.features(pool), wanted))
    lesson = lesson.with_effects_from(train)
    tuned = _tune(lesson, block.pilot)
    shares = dict.fromkeys(tuned, 1.0)
    if lesson.plan.race:
        blend = _blend(lesson, block.pilot, tuned.values())
        # On few rows, chance alone is worth about half a nat to each learner.
        luck = [(-1 if name in _CHEAP else 1) * 0.5 / len(judged) for name in tuned]
        best = blend.worth_keeping(np.array([_PRICES[name] for name in tuned]) + luck)
        shares = {name: float(share) for name, share in zip(tuned, best, strict=True) if share}
    recipes = {name: tuned[name].recipe for name in shares}
    margins = {name: tuned[name].predict(block.test) for name in shares}
    return _Pilot(lesson.products, recipes, shares, margins)


def _tune(lesson: Lesson, pilot: Fold) -> dict[LearnerName, Tuned]:
    wanted, tuned = lesson.plan.learners, dict[LearnerName, Tuned]()
    importance: Floats = np.ones(len(lesson.levels))
    grows_trees = lesson.classes <= trees.MOST_CLASSES
    if grows_trees:
        tuned["trees"], importance = trees.Trees().tune(lesson, pilot)
    tuned["additive"] = Additive(importance).tune(lesson, pilot)
    if "linear" in wanted:
        tuned["linear"] = Linear().tune(lesson, pilot)
    if "kernel" in wanted:
        kernel = tune_kernel(lesson, pilot, importance)
        tuned["kernel"], projection = kernel.tune(lesson, pilot), kernel.projection
        if "network" in wanted:
            unexplained = min(kernel.noise / lesson.wanted(pilot.train).var(axis=0).mean(), 1)
            tuned["network"] = Network.on(lesson, pilot, importance, unexplained).tune(
                lesson, pilot
            )
        if "oblique_trees" in wanted and grows_trees and _may_be_oblique(lesson, pilot, tuned):
            directions = replace(projection, axes=projection.axes[:, :_DIRECTIONS])
            upright = tuned["trees"].recipe
            assert isinstance(upright, trees.Trees)
            tuned["oblique_trees"] = replace(upright, directions=directions).tune(lesson, pilot)[0]
        if "neighbours" in wanted:
            tuned["neighbours"] = Neighbours(projection).tune(lesson, pilot)
    return tuned


def _may_be_oblique(lesson: Lesson, pilot: Fold, tuned: dict[LearnerName, Tuned]) -> bool:
    """In a race, turning the axes is tried only where the kernel does better than the trees."""
    if not lesson.plan.race:
        return True
    shares = _blend(lesson, pilot, [tuned["trees"], tuned["kernel"]]).best_shares()
    return bool(shares[1] > shares[0])


def _blend(lesson: Lesson, pilot: Fold, learners: Iterable[Tuned]) -> Blend:
    judged = pilot.test[:_RACE_ROWS]
    members = np.stack([learner.predict(judged) for learner in learners])
    prior = lesson.prior(pilot.train) if lesson.classes else None
    return Blend(members, lesson.target[judged], lesson.weights[judged], prior)


def _gathered(
    lesson: Lesson,
    blocks: tuple[Block, ...],
    pilots: list[_Pilot],
    margins: list[dict[LearnerName, Floats]],
) -> Floats:
    """Averages over repeats. Where a block dropped a learner, the blend of the rest stands in."""
    names = [name for name in lesson.plan.learners if any(name in own for own in margins)]
    members = np.zeros((max(len(names), 1), len(lesson.target), lesson.outputs), np.float32)
    repeats = np.zeros(len(lesson.target), np.float32)
    for block, pilot, own in zip(blocks, pilots, margins, strict=True):
        rows = block.test
        repeats[rows] += 1
        if own:
            total = sum(pilot.shares.values())
            blend = sum(own[name] * (share / total) for name, share in pilot.shares.items())
            for member, name in zip(members, names, strict=True):
                member[rows] += own.get(name, blend)
    members /= np.maximum(repeats, 1)[:, None]
    return members
