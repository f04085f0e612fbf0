"""Statistical power: how many rows it takes to detect that a column has been shuffled.

A relation is a contingency table that the baseline stores. Shuffling a column, as a broken join
does, removes the association from each relation that the column is in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal

import pandas as pd

from kxray.core import Floats
from kxray.monitor.record import Baseline, Relation
from kxray.monitor.relations import effective_counts
from kxray.stats.homogeneity import corrected_information, independence_p_value, loss_is_detectable
from kxray.stats.information import generalized_r2


@dataclass(frozen=True)
class PowerConstants:
    """Thresholds set by judgement, which benchmarks/monitoring.py checks together."""

    alpha: float = 0.002  # for each family of tests: values, relations and joint information
    fewest_rows: int = 50  # for any comparison
    fewest_rows_without_signal: int = 500  # enough to detect a new R² of 0.1
    least_r2: float = 0.02  # a floor on the R² by which changes are divided
    notable_share: float = 0.1  # a column matters if its R² is at least this share of the table's


POWER = PowerConstants()
_SIZES_TRIED = (50, 100, 200, 300, 500, 700, 1_000, 1_500, 2_000, 3_000, 5_000, 10_000, 20_000)


@dataclass(frozen=True)
class RelationPower:
    """A stored contingency table, and the power to detect the loss of its association.

    `kind` is "alone" for one input against the target, "interaction" for several inputs against the
    target, and "link" for two inputs. `rows` is the effective size of the checked table.
    """

    kind: Literal["alone", "interaction", "link"]
    columns: tuple[str, ...]
    before: Floats  # effective counts
    rows: float
    level: float  # the significance level, Bonferroni-corrected for the number of relations

    @cached_property
    def r2(self) -> float:
        return generalized_r2(corrected_information(self.before))

    @cached_property
    def is_significant(self) -> bool:
        return independence_p_value(self.before) <= self.level

    @cached_property
    def is_detectable(self) -> bool:
        """Whether there are enough rows to detect the loss of the relation."""
        return self.is_significant and loss_is_detectable(self.before, self.rows, self.level)


def relation_power(relation: Relation, base: Baseline, rows: float = 0) -> RelationPower:
    level = POWER.alpha / len(base.relations)
    if relation.against != base.target_name:
        columns = (*relation.columns, relation.against)
        return RelationPower("link", columns, effective_counts(relation), rows, level)
    kind: Literal["alone", "interaction"] = "interaction" if relation.parts else "alone"
    return RelationPower(kind, relation.columns, effective_counts(relation), rows, level)


def baseline_r2(base: Baseline) -> float:
    """The generalized R², 1 - exp(-2 I), of the target on all inputs in the baseline.

    The mutual information I is the largest of the estimates from the end of the learning curve and
    from each highly significant contingency table with the target. The result is at least
    `POWER.least_r2`, so that it is safe to divide by.
    """
    tables = (effective_counts(r) for r in base.relations if r.against == base.target_name)
    nats = [corrected_information(table) for table in tables if independence_p_value(table) < 1e-6]
    nats += [point.information for point in base.curve[-1:]]
    return max(generalized_r2(max(nats, default=0.0)), POWER.least_r2)


def r2_alone(base: Baseline) -> dict[str, float]:
    """The generalized R² of the target on each column alone, by column name.

    For a baseline with a history of deliveries, it is the median over those deliveries.
    """
    if base.feed:
        summaries = (item for delivery in base.feed.deliveries for item in delivery.columns.items())
        shares = pd.DataFrame([(name, s.r2) for name, s in summaries], columns=["column", "r2"])
        return {str(n): r2 for n, r2 in shares.dropna().groupby("column").r2.median().items()}
    texts = {n: generalized_r2(e[0]) for point in base.curve[-1:] for n, e in point.texts.items()}
    alone = (relation for relation in base.relations if relation.parts is None)
    return texts | {r.columns[0]: relation_power(r, base).r2 for r in alone}


def significant_for_target(relations: Sequence[RelationPower]) -> list[RelationPower]:
    """The relations to the target whose association is significant in the baseline."""
    return [r for r in relations if r.kind != "link" and r.is_significant]


def can_detect_signal_loss(relations: Sequence[RelationPower]) -> bool:
    """Whether the checked table has enough rows to detect that the target's associations are lost.

    Of the significant relations to the target, the loss of at least one must be detectable. Those
    in which the shuffling of any column would be detected must also hold half of the summed R².
    """
    significant, detectable = significant_for_target(relations), _detectable_columns(relations)
    covered = sum(r.r2 for r in significant if detectable.issuperset(r.columns))
    return (
        any(s.is_detectable for s in significant) and covered >= sum(s.r2 for s in significant) / 2
    )


def underpowered_columns(relations: Sequence[RelationPower], total_r2: float) -> tuple[str, ...]:
    """The informative columns whose shuffling would not be detected."""
    notable = (
        r for r in significant_for_target(relations) if r.r2 >= POWER.notable_share * total_r2
    )
    named = dict.fromkeys(name for r in notable for name in r.columns)
    detectable = _detectable_columns(relations)
    return tuple(name for name in named if name not in detectable)


def rows_needed(base: Baseline) -> int | None:
    """About how many rows a table needs for `check` to have the power to pass it.

    If there is a target, only rows in which it is known count. The result is None if no size up to
    20,000 is enough, or if the baseline shows no association with its target and is itself too
    small to rule one out.
    """
    significant = [r for r in base.relations if relation_power(r, base).is_significant]
    if base.target is None:
        links = ([relation_power(r, base, rows) for r in significant] for rows in _SIZES_TRIED)
        enough = (
            any(link.is_detectable for link in at_size) or not significant for at_size in links
        )
        return next(compress(_SIZES_TRIED, enough), None)
    if all(r.against != base.target_name for r in significant):
        return (
            POWER.fewest_rows_without_signal
            if base.rows >= POWER.fewest_rows_without_signal
            else None
        )
    per_row = [effective_counts(r).sum() / base.rows for r in significant]
    for rows in _SIZES_TRIED:
        powers = [
            relation_power(r, base, rows * n) for r, n in zip(significant, per_row, strict=True)
        ]
        if can_detect_signal_loss(powers):
            return rows
    return None


def _detectable_columns(relations: Sequence[RelationPower]) -> set[str]:
    return {name for r in relations if r.is_detectable for name in r.columns}
