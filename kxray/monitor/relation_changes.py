"""Tests each stored contingency table for a change in its association, in the baseline's bins."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from kxray.core import Floats
from kxray.monitor.power import POWER, RelationPower, baseline_r2, relation_power
from kxray.monitor.record import Baseline
from kxray.monitor.relations import BinnedTable, effective_counts
from kxray.stats.homogeneity import association_change, corrected_information, retained_association
from kxray.stats.information import generalized_r2
from kxray.stats.significance import holm

# Thresholds chosen by judgement, and checked together by benchmarks/monitoring.py.
# Each is a fraction of the baseline's association that is retained. Associations between inputs
# weaken in healthy data too, so the first is low.
_BROKEN_LINK = 0.35
_INTACT = 0.65


@dataclass(frozen=True)
class RelationChange(RelationPower):
    """One contingency table in the baseline (`before`) and in the checked table (`after`).

    `size` is the effect size of the change in association, from 0 to 1. It is the divergence D from
    `association_change`, put on the scale of an R² as 1 - exp(-2 D). If the table involves the
    target, that is divided by the baseline's R² of the target on all inputs. `p_value` tests for no
    change in association, with Holm's correction.
    """

    after: Floats
    size: float
    p_value: float

    @property
    def retained(self) -> float:
        """The share of the association that is left: 1 for all, 0 for none, -1 if reversed."""
        return retained_association(self.before, self.after)

    @property
    def has_changed(self) -> bool:
        return self.p_value <= POWER.alpha and (self.kind != "link" or self.retained < _BROKEN_LINK)

    @property
    def is_intact(self) -> bool:
        """Whether the association is preserved, which is evidence that its columns are undamaged.

        An interaction never counts, since one of its columns alone may sustain the association.
        """
        holds = self.is_detectable and self.retained > _INTACT and self.p_value > POWER.alpha
        return holds and self.kind != "interaction"

    @property
    def r2_after(self) -> float:
        return generalized_r2(corrected_information(self.after))


def relation_changes(
    base: Baseline, table: BinnedTable, undamaged: Collection[str]
) -> list[RelationChange]:
    """The change in each relation whose columns, the target included, are all `undamaged`."""
    relations = [r for r in base.relations if all(n in undamaged for n in (*r.columns, r.against))]
    pairs = [(effective_counts(r), table.tally(r).effective) for r in relations]
    changes = [association_change(before, after) for before, after in pairs]
    p_values, total_r2 = holm([change.p_value for change in changes]), baseline_r2(base)
    measured, rows = [], sum(base.target.counts[:-1]) if base.target else base.rows
    for relation, (before, after), change, p in zip(
        relations, pairs, changes, p_values, strict=True
    ):
        power = relation_power(relation, base, _effective_rows(before, after))
        # Rows with blanks or unlisted labels are outside the table, and untouched by its change.
        covered = min(sum(map(sum, relation.counts)) / rows, 1)
        scale = 1 if power.kind == "link" else total_r2
        size = min(generalized_r2(change.divergence * covered) / scale, 1.0)
        measured.append(RelationChange(**vars(power), after=after, size=size, p_value=p))
    return measured


def _effective_rows(before: Floats, after: Floats) -> float:
    """The sample size of the contingency table `after`, discounted for a power calculation.

    For each margin whose Gini-Simpson index is lower than in `before`, as when a rare class is
    absent, the total count is multiplied by the ratio of the new index to the old.
    """
    kept = (_diversity(after, axis) / (_diversity(before, axis) or 1) for axis in (0, 1))
    return float(after.sum()) * math.prod(min(share, 1) for share in kept)


def _diversity(table: Floats, axis: int) -> float:
    """The Gini-Simpson index of a margin: the probability that two rows differ in bin."""
    shares = table.sum(axis=axis) / (table.sum() or 1)
    return max(float(shares @ (1 - shares)), 0.0)
