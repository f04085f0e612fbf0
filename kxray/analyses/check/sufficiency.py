"""Whether a table without findings has earned a pass."""

from collections.abc import Sequence

import numpy as np

from kxray.analyses.check.joint import Joint
from kxray.analyses.check.ties import Tie
from kxray.engine.drift.snapshot import FEWEST_UNITS, Snapshot

FEWEST_ROWS = 50
# With no signal to lose, there must be rows enough to see a tenth of the target explained anew.
_FEWEST_WITHOUT_SIGNAL = 500


def too_few_groups(snapshot: Snapshot) -> str | None:
    groups = snapshot.dataset.groups
    if groups is None or (count := len(np.unique(groups))) >= FEWEST_UNITS:
        return None
    return f"Too few groups: {count}, where a comparison needs at least {FEWEST_UNITS}."


def too_few_rows(rows: int) -> str | None:
    if rows >= FEWEST_ROWS:
        return None
    return f"Too few rows: {rows}, where a comparison needs at least {FEWEST_ROWS}."


def too_little_power(ties: Sequence[Tie], joint: Joint | None, rows: int, base: int) -> str | None:
    """A pass needs rows enough to notice the loss of relations that hold half the signal."""
    real = [tie for tie in ties if tie.kind != "link" and tie.is_real]
    whole = sum(tie.explained[0] for tie in real)
    watched = sum(tie.explained[0] for tie in real if tie.is_watched)
    if real and watched >= whole / 2:
        return None
    if not real and ((joint and joint.is_watched) or min(rows, base) >= _FEWEST_WITHOUT_SIGNAL):
        return None
    remedy = "Make the baseline from more rows" if base < rows else "Check more rows at a time"
    return (
        f"Too little data: {rows:,} labelled rows against the baseline's {base:,} might not show "
        f"that a column had been scrambled. {remedy}."
    )
