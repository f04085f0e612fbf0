"""Measures each stored relation again, on the baseline's own bins."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from kxray.analyses.check.result import LEVEL
from kxray.core.arrays import Floats
from kxray.engine.drift.record import Baseline, Relation
from kxray.engine.drift.relations import Binned, effective
from kxray.engine.drift.signal import whole_signal
from kxray.stats.homogeneity import (
    association_change,
    independence,
    loss_is_detectable,
    retention,
    strength,
)
from kxray.stats.information import generalized_r2
from kxray.stats.significance import holm

# Inputs drift apart for honest reasons too, so a link counts as broken only when mostly gone.
_BROKEN_LINK = 0.35
_INTACT = 0.65


@dataclass(frozen=True)
class Tie:
    """A relation then and now, in effective counts.

    `size` is the change as a share of the table's signal or, for a link, as a generalized R².
    """

    kind: Literal["alone", "interaction", "link"]
    columns: tuple[str, ...]
    before: Floats
    after: Floats
    share: float  # of the table's signal, in the baseline
    size: float
    p_value: float
    retained: float
    is_real: bool  # the baseline shows it beyond chance
    is_watched: bool  # there are rows enough to notice its loss

    @property
    def has_changed(self) -> bool:
        return self.p_value <= LEVEL and (self.kind != "link" or self.retained < _BROKEN_LINK)

    @property
    def is_alibi(self) -> bool:
        """Whether it shows its columns to be sound. An interaction may be held up by one alone."""
        sound = self.is_watched and self.retained > _INTACT and self.p_value > LEVEL
        return sound and self.kind != "interaction"

    @property
    def explained(self) -> tuple[float, float]:
        return generalized_r2(strength(self.before)), generalized_r2(strength(self.after))


def measure_ties(base: Baseline, table: Binned, sound: Collection[str]) -> list[Tie]:
    """The relations whose columns, the target included, are all among the `sound`."""
    relations = [r for r in base.relations if all(n in sound for n in (*r.columns, r.against))]
    tallies = [table.tally(relation) for relation in relations]
    changes = [
        association_change(effective(relation), tally.effective)
        for relation, tally in zip(relations, tallies, strict=True)
    ]
    level, whole = LEVEL / max(len(relations), 1), whole_signal(base)
    ties = []
    for relation, tally, change, p_value in zip(
        relations, tallies, changes, holm([change.p_value for change in changes]), strict=True
    ):
        is_link = relation.against != base.target.name
        before, after = effective(relation), tally.effective
        # Rows with blanks or unlisted labels are outside the table, and untouched by its change.
        covered = min(sum(map(sum, relation.counts)) / sum(base.target.counts[:-1]), 1)
        size = generalized_r2(change.divergence * covered) / (1 if is_link else whole)
        ties.append(
            Tie(
                kind="link" if is_link else "interaction" if relation.parts else "alone",
                columns=_inputs(relation, is_link),
                before=before,
                after=after,
                share=generalized_r2(strength(before)) / whole,
                size=min(size, 1.0),
                p_value=p_value,
                retained=retention(before, after),
                is_real=independence(before) <= level,
                is_watched=loss_is_detectable(before, _telling_rows(before, after), level),
            )
        )
    return ties


def _inputs(relation: Relation, is_link: bool) -> tuple[str, ...]:
    return (*relation.columns, relation.against) if is_link else relation.columns


def _telling_rows(before: Floats, after: Floats) -> float:
    """The rows now, marked down where they vary less, as when a rare class has hardly come up."""
    kept = (_variety(after, axis) / (_variety(before, axis) or 1) for axis in (0, 1))
    return float(after.sum()) * math.prod(min(share, 1) for share in kept)


def _variety(table: Floats, axis: int) -> float:
    """The chance that two rows fall in different bins."""
    shares = table.sum(axis=axis) / (table.sum() or 1)
    return float(shares @ (1 - shares))
