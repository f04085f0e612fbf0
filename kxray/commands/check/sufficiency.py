"""Whether a table without findings has earned a pass. Each function gives the reason why not."""

from collections.abc import Sequence

from kxray.commands.check.joint import Joint
from kxray.commands.check.relations import Remeasured
from kxray.drift import power
from kxray.drift.record import Baseline
from kxray.drift.snapshot import FEWEST_UNITS, Snapshot
from kxray.stats.sampling import Sampling


def too_few_groups(snapshot: Snapshot) -> str | None:
    """Or so uneven weights that too few rows count."""
    dataset = snapshot.dataset
    sampling = Sampling(len(snapshot.frame), dataset.weights, dataset.groups)
    if dataset.groups is not None and (worth := round(sampling.size)) < FEWEST_UNITS:
        count = f"{sampling.units}" + f", worth {worth} of equal weight" * (worth < sampling.units)
        return f"Too few groups: {count}, where a comparison needs at least {FEWEST_UNITS}."
    if (worth := round(sampling.weighted_rows)) < power.FEWEST_ROWS <= sampling.rows:
        return (
            f"The weights are so uneven that the rows count as about {worth}, where a comparison "
            f"needs at least {power.FEWEST_ROWS}."
        )
    return None


def too_few_rows(rows: int) -> str | None:
    if rows >= power.FEWEST_ROWS:
        return None
    return f"Too few rows: {rows}, where a comparison needs at least {power.FEWEST_ROWS}."


def too_few_labels(
    target: str, labelled: int, *, present: bool, fewest: float = power.FEWEST_ROWS
) -> str | None:
    if labelled >= fewest:
        return None
    filled = f"has a label in only {labelled} of the rows" if labelled else "is blank"
    return (
        f"The target '{target}' {filled if present else 'is missing'}, so only the inputs were "
        "checked. If that is all you need, add --inputs-only."
    )


def short_of_links(relations: Sequence[Remeasured], rows: int) -> str | None:
    if not relations or any(relation.is_watched for relation in relations):
        return None
    return (
        f"Too little data: {rows:,} rows might not show that an input had been scrambled. "
        "Check more rows at a time."
    )


def short_of_signal(
    relations: Sequence[Remeasured], joint: Joint | None, rows: int, base: Baseline
) -> str | None:
    if power.with_signal(relations):
        enough = power.watches_signal(relations)
    else:
        plenty = min(rows, base.rows) >= power.FEWEST_WITHOUT_SIGNAL
        enough = plenty or (joint is not None and joint.is_watched)
    if enough:
        return None
    if (needed := power.rows_needed(base)) is None:
        remedy = "Make the baseline from more rows"
    else:
        remedy = f"Check {f'about {needed:,}' if needed > rows else 'more'} rows at a time"
    return (
        f"Too little data: {rows:,} labelled rows against the baseline's {base.rows:,} might not "
        f"show that a column had been scrambled. {remedy}."
    )
