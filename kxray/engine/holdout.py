"""Runs the learners: a pilot for each block tunes and races them, then each fold refits."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats
from kxray.core.parallel import fan_out
from kxray.engine.learners.lesson import Lesson, Recipe
from kxray.engine.learners.library import lightgbm
from kxray.engine.pilot import Pilot, run_pilot
from kxray.engine.plan import LearnerName
from kxray.engine.splits import Block, Fold

_SLOW = ("trees", "oblique_trees", "kernel")


@dataclass(frozen=True)
class HeldOut:
    """Margins, [learners, rows, outputs], from models that did not see the row."""

    full: Floats
    pilot: Floats  # from models with fewer training rows


def hold_out(lesson: Lesson, blocks: tuple[Block, ...], stage: str) -> HeldOut:
    lightgbm()  # loaded here, before any worker thread wants it
    blocks = tuple(block.among(lesson.weights > 0) for block in blocks)
    pilots = fan_out(run_pilot, [(lesson, block) for block in blocks], f"Tuning {stage}")
    jobs = [
        (number, name, folds)
        for name in lesson.plan.learners
        for number, (block, pilot) in enumerate(zip(blocks, pilots, strict=True))
        if (recipe := pilot.recipes.get(name))
        for folds in _batches(lesson, recipe, block)
    ]
    jobs.sort(key=lambda job: job[1] not in _SLOW)  # short ones last, to fill the idle cores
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


def _gathered(
    lesson: Lesson,
    blocks: tuple[Block, ...],
    pilots: list[Pilot],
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
