"""How much work a fit gets, by effort and size of table."""

from dataclasses import dataclass, replace
from typing import Literal

from kxray.core.vocabulary import Effort

LearnerName = Literal[
    "trees", "linear", "additive", "kernel", "network", "oblique_trees", "neighbours"
]


@dataclass(frozen=True)
class Layout:
    blocks: int
    folds_per_block: int
    repeats: int = 1


@dataclass(frozen=True)
class Plan:
    learners: tuple[LearnerName, ...]
    learning_rate: float
    most_rounds: int
    tree_classes: int  # the most classes that trees are grown for
    centres: int  # of the kernel
    metric_steps: int  # how often the kernel's distance is relearned
    curved_columns: int  # how many columns get a curve in the additive model
    dense_rows: int  # the most rows that learners other than trees are fitted on
    network_steps: int
    race_rows: int
    race: bool  # whether learners that add nothing in the pilot are dropped


_NORMAL = Plan(
    learners=("trees", "linear", "additive", "kernel", "network", "oblique_trees", "neighbours"),
    learning_rate=0.1,
    most_rounds=400,
    tree_classes=100,
    centres=800,
    metric_steps=3,
    curved_columns=20,
    dense_rows=40_000,
    network_steps=800,
    race_rows=4000,
    race=True,
)
_THOROUGH = replace(
    _NORMAL,
    learning_rate=0.04,
    most_rounds=1500,
    tree_classes=300,
    centres=2000,
    metric_steps=4,
    curved_columns=40,
    dense_rows=60_000,
    network_steps=2000,
    race=False,
)
LIGHT = replace(
    _NORMAL,
    learners=("trees", "linear", "additive", "kernel"),
    learning_rate=0.25,
    most_rounds=100,
    tree_classes=12,
    centres=200,
    metric_steps=1,
    curved_columns=12,
    dense_rows=15_000,
)
SPREAD = replace(LIGHT, learners=("trees", "additive"))
_QUICK = replace(LIGHT, learners=(*LIGHT.learners, "neighbours"), dense_rows=8000, race_rows=1500)
_PLANS: dict[Effort, Plan] = {"quick": _QUICK, "normal": _NORMAL, "thorough": _THOROUGH}


def plan_for(effort: Effort, rows: int) -> Plan:
    plan = _PLANS[effort]
    # A small table has too few rows to judge a race on, and its fits are cheap.
    return replace(plan, race=False) if rows < 2500 and effort != "quick" else plan


def layout_for(effort: Effort, rows: int) -> Layout:
    """Small tables get more folds, so that each fit sees more of them, and are dealt again."""
    if effort == "quick":
        return Layout(4, 1) if rows < 2500 else Layout(2, 2)
    thorough = effort == "thorough"
    if rows < 2500:
        return Layout(4, 3, (2 if rows < 600 else 1) + 2 * thorough)
    if rows < 50_000:
        return Layout(4 if thorough else 2, 3)
    return Layout(2, 3 if thorough else 2)
