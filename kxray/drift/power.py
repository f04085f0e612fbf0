"""What a baseline's relations are worth, and how many rows it takes to notice their loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal

import pandas as pd

from kxray.core import Floats
from kxray.drift.record import Baseline, Relation
from kxray.drift.relations import effective
from kxray.stats.homogeneity import corrected_information, independence_p_value, loss_is_detectable
from kxray.stats.information import generalized_r2

# Judgements, which benchmarks/monitoring.py checks as a set.
# The chance of a false alarm that each of three kinds of test may take: of the columns' values,
# of their relations, and of the joint information.
LEVEL = 0.002
FEWEST_ROWS = 50
# With no signal to lose, there must be rows enough to see a tenth of the target explained anew.
FEWEST_WITHOUT_SIGNAL = 500
# Without a floor, any change in a table with next to no signal would be a large share of it.
_LEAST_SIGNAL = 0.02
_NOTABLE_SHARE = 0.1
_SIZES_TRIED = (50, 100, 200, 300, 500, 700, 1_000, 1_500, 2_000, 3_000, 5_000, 10_000, 20_000)


@dataclass(frozen=True)
class WatchedRelation:
    """A stored relation, and the effective rows of a table in which it is looked for again."""

    kind: Literal["alone", "interaction", "link"]
    columns: tuple[str, ...]
    before: Floats  # effective counts
    rows: float
    level: float  # of its own test, among all the relations'

    @cached_property
    def r2(self) -> float:
        return generalized_r2(corrected_information(self.before))

    @cached_property
    def is_real(self) -> bool:
        """Whether the baseline shows it beyond chance."""
        return independence_p_value(self.before) <= self.level

    @cached_property
    def is_watched(self) -> bool:
        """Whether there are rows enough to notice its loss."""
        return self.is_real and loss_is_detectable(self.before, self.rows, self.level)


def watched_relation(relation: Relation, base: Baseline, rows: float = 0) -> WatchedRelation:
    level = LEVEL / len(base.relations)
    if relation.against != base.target_name:
        columns = (*relation.columns, relation.against)
        return WatchedRelation("link", columns, effective(relation), rows, level)
    kind: Literal["alone", "interaction"] = "interaction" if relation.parts else "alone"
    return WatchedRelation(kind, relation.columns, effective(relation), rows, level)


def whole_signal(base: Baseline) -> float:
    """The baseline's generalized R²: the joint figure, or that of one relation if it is more."""
    tables = (effective(r) for r in base.relations if r.against == base.target_name)
    found = [corrected_information(table) for table in tables if independence_p_value(table) < 1e-6]
    found += [point.information for point in base.curve[-1:]]
    return max(generalized_r2(max(found, default=0.0)), _LEAST_SIGNAL)


def r2_alone(base: Baseline) -> dict[str, float]:
    """Each column's generalized R² for the target, by bins or words; in a feed, the median."""
    if base.feed:
        summaries = (item for each in base.feed.deliveries for item in each.columns.items())
        shares = pd.DataFrame([(name, s.r2) for name, s in summaries], columns=["column", "r2"])
        return {str(n): r2 for n, r2 in shares.dropna().groupby("column").r2.median().items()}
    texts = {n: generalized_r2(e[0]) for point in base.curve[-1:] for n, e in point.texts.items()}
    alone = (relation for relation in base.relations if relation.parts is None)
    return texts | {r.columns[0]: watched_relation(r, base).r2 for r in alone}


def with_signal(relations: Sequence[WatchedRelation]) -> list[WatchedRelation]:
    return [r for r in relations if r.kind != "link" and r.is_real]


def watches_signal(relations: Sequence[WatchedRelation]) -> bool:
    """Whether a scramble would show in the target, and in inputs that hold half the signal."""
    real, watched = with_signal(relations), _watched_columns(relations)
    covered = sum(r.r2 for r in real if watched.issuperset(r.columns))
    return any(s.is_watched for s in real) and covered >= sum(s.r2 for s in real) / 2


def blind_spots(relations: Sequence[WatchedRelation], whole: float) -> tuple[str, ...]:
    """The columns that matter and yet could be scrambled unnoticed."""
    notable = (r for r in with_signal(relations) if r.r2 >= _NOTABLE_SHARE * whole)
    named = dict.fromkeys(name for r in notable for name in r.columns)
    watched = _watched_columns(relations)
    return tuple(name for name in named if name not in watched)


def rows_needed(base: Baseline) -> int | None:
    """About how many labelled rows a healthy table needs to pass; None if no number would do."""
    real = [r for r in base.relations if watched_relation(r, base).is_real]
    if base.target is None:
        links = ([watched_relation(r, base, rows) for r in real] for rows in _SIZES_TRIED)
        enough = (any(link.is_watched for link in each) or not real for each in links)
        return next(compress(_SIZES_TRIED, enough), None)
    if all(r.against != base.target_name for r in real):
        return FEWEST_WITHOUT_SIGNAL if base.rows >= FEWEST_WITHOUT_SIGNAL else None
    per_row = [effective(r).sum() / base.rows for r in real]
    for rows in _SIZES_TRIED:
        watched = [watched_relation(r, base, rows * n) for r, n in zip(real, per_row, strict=True)]
        if watches_signal(watched):
            return rows
    return None


def _watched_columns(relations: Sequence[WatchedRelation]) -> set[str]:
    return {name for r in relations if r.is_watched for name in r.columns}
