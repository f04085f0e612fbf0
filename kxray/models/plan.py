"""Computational budgets for fitting, by --effort and the size of the table."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

from kxray.core import Effort
from kxray.resampling.folds import FoldLayout

FEW_CLASSES = 12  # with more classes, boosting gets fewer rounds, as each grows a tree per class
# A learner with a lower weight in a fold's blend is not refitted; its tuned model is used.
LEAST_WEIGHT = 0.06


class Tier(IntEnum):
    """A level that selects learners: a plan runs those of its own tier and of all lower tiers."""

    TREES = 0
    SPREAD = 1
    LIGHT = 2
    QUICK = 3
    FULL = 4


@dataclass(frozen=True)
class Plan:
    """The limits on the work of one fit, such as the number of boosting rounds.

    The defaults are those of --effort normal. `benchmarks/accuracy.py` measures each effort.
    """

    tier: Tier = Tier.FULL
    learning_rate: float = 0.1
    most_rounds: int = 400
    highest_rate_factor: float = 3.0  # the largest multiple of `learning_rate` in a long fit
    patience: int = 10  # rounds without a gain, before boosting stops
    most_bins: int = 511  # into which the trees cut a number
    tree_classes: int = 100  # the most classes that trees are grown for
    centres: int = 500  # the most Nyström centres in kernel ridge regression
    metric_steps: int = 3  # how often the kernel's distance is relearned
    curved_columns: int = 20  # how many columns get a curve in the additive model
    dense_rows: int = 40_000  # the most rows that learners other than trees are fitted on
    network_steps: int = 600
    distance_steps: int = 100  # gradient steps for learning the nearest-neighbour metric
    pruning_rows: int = 4000
    prunes: bool = True  # whether learners that add too little in tuning are dropped
    least_weight: float = 0.15  # the blend weight that a costly learner needs to be refitted
    refits: bool = True  # if not, the tuned models, which saw a third of the rows, stand in
    least_evidence: float = -math.inf  # standard errors that a blend must gain, to be used


_THOROUGH = Plan(
    highest_rate_factor=1,
    patience=15,
    least_weight=LEAST_WEIGHT,
    learning_rate=0.04,
    most_rounds=1500,
    tree_classes=300,
    centres=2000,
    metric_steps=4,
    curved_columns=40,
    dense_rows=60_000,
    network_steps=2000,
    prunes=False,
)
LIGHT = Plan(
    tier=Tier.LIGHT,
    highest_rate_factor=1.6,
    learning_rate=0.25,
    most_rounds=100,
    tree_classes=12,
    centres=200,
    metric_steps=1,
    curved_columns=12,
    dense_rows=15_000,
)
# For a search among many classes. Trees are left out, since each round grows one for each class.
MANY_CLASSES_SEARCH = replace(LIGHT, tree_classes=2, refits=False, prunes=False)
COARSE = replace(LIGHT, most_bins=63, highest_rate_factor=1)
SPREAD = replace(COARSE, tier=Tier.SPREAD, least_evidence=2)
METRIC_TREES = replace(
    LIGHT, tier=Tier.TREES, learning_rate=0.2, highest_rate_factor=1, patience=15, prunes=False
)
_QUICK = replace(LIGHT, tier=Tier.QUICK, dense_rows=8000, pruning_rows=1500)
_PLANS: dict[Effort, Plan] = {"quick": _QUICK, "normal": Plan(), "thorough": _THOROUGH}


def plan_for(effort: Effort, rows: int) -> Plan:
    plan = _PLANS[effort]
    if rows >= 2500 or effort == "quick":
        return plan
    # A small table has too few rows to prune by, and its fits are cheap.
    return replace(
        plan, prunes=False, highest_rate_factor=1, patience=15, least_weight=LEAST_WEIGHT
    )


def layout_for(effort: Effort, rows: int, has_text: bool = False) -> FoldLayout:
    """Chooses the folds. Small tables get more folds, and the smallest get repeats too."""
    is_small = rows < (1250 if has_text else 2500)  # text models are refitted per fold
    if effort == "quick":
        return FoldLayout(4, 1) if is_small else FoldLayout(2, 2)
    thorough = effort == "thorough"
    if is_small:
        return FoldLayout(4, 3, (2 if rows < 600 else 1) + 2 * thorough)
    if rows < 50_000:
        return FoldLayout(4 if thorough else 2, 3)
    return FoldLayout(2, 3 if thorough else 2)
