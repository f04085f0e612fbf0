"""Whether a table without findings has the power to pass. Each function says why not."""

from collections.abc import Sequence

from kxray.commands.check.joint import JointOutcome
from kxray.commands.check.relations import RelationChange
from kxray.monitor import power
from kxray.monitor.power import POWER
from kxray.monitor.record import Baseline
from kxray.monitor.table import FEWEST_CLUSTERS, MonitoredTable
from kxray.stats.sampling import Sampling


def too_few_groups(monitored: MonitoredTable) -> str | None:
    """The reason, if the effective number of groups or of weighted rows is too small."""
    dataset = monitored.dataset
    sampling = Sampling(len(monitored.frame), dataset.weights, dataset.groups)
    if dataset.groups is not None and (size := round(sampling.size)) < FEWEST_CLUSTERS:
        count = f"{sampling.units}" + f", worth {size} of equal weight" * (size < sampling.units)
        return f"Too few groups: {count}, where a comparison needs at least {FEWEST_CLUSTERS}."
    if (size := round(sampling.weighted_rows)) < POWER.fewest_rows <= sampling.rows:
        return (
            f"The weights are so uneven that the rows count as about {size}, where a comparison "
            f"needs at least {POWER.fewest_rows}."
        )
    return None


def too_few_rows(rows: int) -> str | None:
    if rows >= POWER.fewest_rows:
        return None
    return f"Too few rows: {rows}, where a comparison needs at least {POWER.fewest_rows}."


def too_few_labels(
    target: str, labelled: int, *, present: bool, fewest: float = POWER.fewest_rows
) -> str | None:
    if labelled >= fewest:
        return None
    filled = f"has a label in only {labelled} of the rows" if labelled else "is blank"
    return (
        f"The target '{target}' {filled if present else 'is missing'}, so only the inputs were "
        "checked. If that is all you need, add --inputs-only."
    )


def short_of_links(relations: Sequence[RelationChange], rows: int) -> str | None:
    if not relations or any(relation.is_detectable for relation in relations):
        return None
    return (
        f"Too little data: {rows:,} rows might not show that an input had been scrambled. "
        "Check more rows at a time."
    )


def short_of_signal(
    relations: Sequence[RelationChange], joint: JointOutcome | None, rows: int, base: Baseline
) -> str | None:
    if power.significant_for_target(relations):
        enough = power.can_detect_signal_loss(relations)
    else:
        plenty = min(rows, base.rows) >= POWER.fewest_rows_without_signal
        enough = plenty or (joint is not None and joint.is_detectable)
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
