"""Measures each stored relation again, on the baseline's own bins."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from kxray.core import Floats
from kxray.drift.power import LEVEL, WatchedRelation, watched_relation, whole_signal
from kxray.drift.record import Baseline
from kxray.drift.relations import Binned, effective
from kxray.stats.homogeneity import association_change, corrected_information, retained_association
from kxray.stats.information import generalized_r2
from kxray.stats.significance import holm

# Judgements, which benchmarks/monitoring.py checks as a set.
# Inputs drift apart for honest reasons too, so a link counts as broken only when mostly gone.
_BROKEN_LINK = 0.35
_INTACT = 0.65


@dataclass(frozen=True)
class Remeasured(WatchedRelation):
    """A relation then and now.

    `size` is the change as a share of the table's signal or, for a link, as a generalized R².
    """

    after: Floats
    size: float
    p_value: float

    @property
    def retained(self) -> float:
        return retained_association(self.before, self.after)

    @property
    def has_changed(self) -> bool:
        return self.p_value <= LEVEL and (self.kind != "link" or self.retained < _BROKEN_LINK)

    @property
    def is_intact(self) -> bool:
        """Whether it shows its columns to be sound. An interaction may be held up by one alone."""
        sound = self.is_watched and self.retained > _INTACT and self.p_value > LEVEL
        return sound and self.kind != "interaction"

    @property
    def explained(self) -> tuple[float, float]:
        return self.r2, generalized_r2(corrected_information(self.after))


def remeasure(base: Baseline, table: Binned, sound: Collection[str]) -> list[Remeasured]:
    """The relations whose columns, the target included, are all among the `sound`."""
    relations = [r for r in base.relations if all(n in sound for n in (*r.columns, r.against))]
    pairs = [(effective(relation), table.tally(relation).effective) for relation in relations]
    changes = [association_change(before, after) for before, after in pairs]
    holms, whole = holm([change.p_value for change in changes]), whole_signal(base)
    measured, rows = [], sum(base.target.counts[:-1]) if base.target else base.rows
    for relation, (before, after), change, p in zip(relations, pairs, changes, holms, strict=True):
        watched = watched_relation(relation, base, _telling_rows(before, after))
        # Rows with blanks or unlisted labels are outside the table, and untouched by its change.
        covered = min(sum(map(sum, relation.counts)) / rows, 1)
        scale = 1 if watched.kind == "link" else whole
        size = min(generalized_r2(change.divergence * covered) / scale, 1.0)
        measured.append(Remeasured(**vars(watched), after=after, size=size, p_value=p))
    return measured


def _telling_rows(before: Floats, after: Floats) -> float:
    """The rows now, marked down where they vary less, as when a rare class has hardly come up."""
    kept = (_variety(after, axis) / (_variety(before, axis) or 1) for axis in (0, 1))
    return float(after.sum()) * math.prod(min(share, 1) for share in kept)


def _variety(table: Floats, axis: int) -> float:
    """The chance that two rows fall in different bins."""
    shares = table.sum(axis=axis) / (table.sum() or 1)
    return max(float(shares @ (1 - shares)), 0.0)
