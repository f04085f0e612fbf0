"""A block's pilot: tunes each learner on rows outside the block's folds, then races them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from kxray.core.arrays import Floats
from kxray.engine.interactions import Product, find_products
from kxray.engine.learners.additive import Additive, Linear
from kxray.engine.learners.kernel import tune_kernel
from kxray.engine.learners.lesson import Lesson, Recipe, Tuned
from kxray.engine.learners.neighbours import Neighbours
from kxray.engine.learners.network import Network
from kxray.engine.learners.trees import FEW_CLASSES, Trees
from kxray.engine.plan import LIGHT, LearnerName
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
_DIRECTIONS = 4
_MERGED_CLASSES = 5


@dataclass(frozen=True)
class Pilot:
    products: tuple[Product, ...] = ()
    recipes: dict[LearnerName, Recipe] = field(default_factory=dict)
    shares: dict[LearnerName, float] = field(default_factory=dict)
    margins: dict[LearnerName, Floats] = field(default_factory=dict)  # for the block's test rows


def run_pilot(lesson: Lesson, block: Block) -> Pilot:
    train = block.pilot.train
    if len(train) < 4 or not len(block.pilot.test) or np.ptp(lesson.target[train]) == 0:
        return Pilot()
    pool = block.pool[: lesson.plan.dense_rows]
    wanted = lesson.wanted(pool)[:, 1:] if lesson.classes else lesson.wanted(pool)
    lesson = lesson.with_products(find_products(lesson.features(pool), wanted))
    lesson = lesson.with_effects_from(train)
    tuned = _tune(lesson, block.pilot)
    shares = _race(lesson, block.pilot, tuned) if lesson.plan.race else dict.fromkeys(tuned, 1.0)
    recipes = {name: tuned[name].recipe for name in shares}
    margins = {name: tuned[name].predict(block.test) for name in shares}
    return Pilot(lesson.products, recipes, shares, margins)


def _tune(lesson: Lesson, pilot: Fold) -> dict[LearnerName, Tuned]:
    wanted, tuned = lesson.plan.learners, dict[LearnerName, Tuned]()
    if lesson.classes <= lesson.plan.tree_classes:
        tuned["trees"], importance = Trees().tune(lesson, pilot)
    else:
        importance = Trees().tune(_with_merged_classes(lesson), pilot)[1] + 1e-9
    tuned["additive"] = Additive(importance).tune(lesson, pilot)
    if "linear" in wanted:
        tuned["linear"] = Linear().tune(lesson, pilot)
    if "kernel" not in wanted:
        return tuned
    kernel = tune_kernel(lesson, pilot, importance)
    tuned["kernel"] = kernel.tune(lesson, pilot)
    if "network" in wanted:
        unexplained = min(kernel.noise / lesson.wanted(pilot.train).var(axis=0).mean(), 1)
        tuned["network"] = Network.on(lesson, pilot, importance, unexplained).tune(lesson, pilot)
    if "oblique_trees" in wanted and _may_be_oblique(lesson, pilot, tuned):
        upright = tuned["trees"].recipe
        assert isinstance(upright, Trees)
        directions = replace(kernel.projection, axes=kernel.projection.axes[:, :_DIRECTIONS])
        tuned["oblique_trees"] = replace(upright, directions=directions).tune(lesson, pilot)[0]
    if "neighbours" in wanted:
        tuned["neighbours"] = Neighbours(kernel.projection).tune(lesson, pilot)
    return tuned


def _with_merged_classes(lesson: Lesson) -> Lesson:
    """Too coarse to predict with, but it still shows which columns matter."""
    merged = lesson.target % _MERGED_CLASSES
    return replace(lesson, target=merged, classes=_MERGED_CLASSES, plan=LIGHT)


def _may_be_oblique(lesson: Lesson, pilot: Fold, tuned: dict[LearnerName, Tuned]) -> bool:
    """In a race, turning the axes is tried only where the kernel does better than the trees."""
    if lesson.classes > FEW_CLASSES:
        return False
    if not lesson.plan.race:
        return True
    shares = _blend(lesson, pilot, [tuned["trees"], tuned["kernel"]]).best_shares()
    return bool(shares[1] > shares[0])


def _race(lesson: Lesson, pilot: Fold, tuned: dict[LearnerName, Tuned]) -> dict[LearnerName, float]:
    """The share of the blend for each learner that is worth refitting."""
    blend = _blend(lesson, pilot, tuned.values())
    luck = 0.5 / len(blend.target)  # what chance alone gives a learner on so few rows
    prices = [
        _PRICES[name] * (max(lesson.classes / 2, 1) if "trees" in name else 1)
        + (-luck if name in _CHEAP else luck)
        for name in tuned
    ]
    shares = blend.worth_keeping(np.array(prices))
    return {name: float(share) for name, share in zip(tuned, shares, strict=True) if share}


def _blend(lesson: Lesson, pilot: Fold, learners: Iterable[Tuned]) -> Blend:
    judged = pilot.test[: lesson.plan.race_rows]
    members = np.stack([learner.predict(judged) for learner in learners])
    prior = lesson.prior(pilot.train) if lesson.classes else None
    return Blend(members, lesson.target[judged], lesson.weights[judged], prior)
