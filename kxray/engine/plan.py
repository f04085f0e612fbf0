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
    learners: tuple[LearnerName, ...]  # in the order of tuning: later ones build on earlier ones
    learning_rate: float
    most_rounds: int
    centres: int  # of the kernel
    metric_steps: int  # how often the kernel's distance is relearned
    curved_columns: int  # how many columns get a curve in the additive model
    dense_rows: int  # the most rows that learners other than trees are fitted on
    network_steps: int
    race: bool  # whether learners that add nothing in the pilot are dropped


_ALL: tuple[LearnerName, ...] = (
    "trees", "linear", "additive", "kernel", "network", "oblique_trees", "neighbours",
)  # fmt: skip
_PLANS: dict[Effort, Plan] = {
    "quick": Plan((*_ALL[:4], "neighbours"), 0.3, 80, 160, 1, 12, 10_000, 0, race=True),
    "normal": Plan(_ALL, 0.1, 400, 800, 3, 20, 40_000, 800, race=True),
    "thorough": Plan(_ALL, 0.04, 1500, 2000, 4, 40, 60_000, 2000, race=False),
}
LIGHT = Plan(_ALL[:4], 0.25, 100, 200, 1, 12, 15_000, 0, race=True)
SPREAD = replace(LIGHT, learners=("trees", "additive"))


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
    if thorough:
        return Layout(4, 3) if rows < 50_000 else Layout(2, 3)
    return Layout(2, 3) if rows < 15_000 else Layout(2, 2)
