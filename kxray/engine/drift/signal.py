"""The scale on which changes in signal are sized."""

from kxray.engine.drift.record import Baseline
from kxray.engine.drift.relations import effective
from kxray.stats.homogeneity import independence, strength
from kxray.stats.information import generalized_r2

# Without a floor, any change in a table with next to no signal would be a large share of it.
_LEAST_SIGNAL = 0.02


def whole_signal(base: Baseline) -> float:
    """The baseline's generalized R²: the joint figure, or that of one relation if it is more."""
    tables = (effective(r) for r in base.relations if r.against == base.target.name)
    found = [strength(table) for table in tables if independence(table) < 1e-6]
    found += [rung.information for rung in base.curve[-1:]]
    return max(generalized_r2(max(found, default=0.0)), _LEAST_SIGNAL)
