"""Decides whether a table without findings had enough data to pass, or is left undecided."""

from collections.abc import Sequence

from kxray.core import listed
from kxray.monitor import power
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.findings import Finding, named_in
from kxray.monitor.joint_changes import JointOutcome
from kxray.monitor.power import POWER
from kxray.monitor.profiles import FEWEST_ROWS
from kxray.monitor.record import Baseline
from kxray.monitor.relation_changes import RelationChange
from kxray.monitor.table import FEWEST_CLUSTERS
from kxray.stats.sampling import Sampling


def why_undecided(
    checked: CheckedTable,
    findings: Sequence[Finding],
    relations: Sequence[RelationChange],
    joint: JointOutcome | None,
) -> str | None:
    """A message that says why there is too little data to pass the table, or else None."""
    base, target, rows = checked.base, checked.target, len(checked.monitored.frame)
    # A feed's limits allow for its deliveries' sizes, so a whole delivery may be small.
    is_whole_delivery = base.feed and not checked.is_sample
    fewest = FEWEST_ROWS if is_whole_delivery else POWER.fewest_rows
    if not base.feed and (reason := why_untestable(checked)):
        return reason
    if rows < fewest:
        remedy = " Raise --max-rows." * checked.is_sample
        return f"Too few rows: {rows}, where a comparison needs at least {fewest}.{remedy}"
    if not (checked.profiles if base.feed else any(p.has_bins for p in checked.inputs)):
        return "--drop leaves no input to check."
    if checked.inputs_only or target is None:
        return _why_too_few_for_links(relations, rows)
    if any(finding.columns == (target,) for finding in findings):
        return None
    fewest_labels = min(POWER.fewest_rows, rows / 2) if base.feed else POWER.fewest_rows
    if checked.labelled < fewest_labels:
        return _too_few_labels(target, checked.labelled, present=target in checked.table.frame)
    # The relations of columns with faulty values were not measured, so power cannot be judged.
    measured = {target, *(name for relation in relations for name in relation.columns)}
    if base.feed or named_in(findings) - measured:
        return None
    return _why_too_few_for_signal(relations, joint, checked.labelled, base)


def why_untestable(checked: CheckedTable) -> str | None:
    """A message that says why the rows' groups or weights rule out any test, or else None."""
    if lost := [n for n in checked.design_columns.values() if n not in checked.table.frame]:
        return f"Without {listed(lost)} the rows cannot be compared with the baseline's."
    monitored = checked.monitored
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


def _too_few_labels(target: str, labelled: int, *, present: bool) -> str:
    filled = f"has a label in only {labelled} of the rows" if labelled else "is blank"
    return (
        f"The target '{target}' {filled if present else 'is missing'}, so only the inputs were "
        "checked. If that is all you need, add --inputs-only."
    )


def _why_too_few_for_links(relations: Sequence[RelationChange], rows: int) -> str | None:
    if not relations or any(relation.is_detectable for relation in relations):
        return None
    return (
        f"Too little data: {rows:,} rows are too few to detect that an input had been shuffled. "
        "Check more rows at a time."
    )


def _why_too_few_for_signal(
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
        f"Too little data: with {rows:,} labelled rows, and {base.rows:,} in the baseline, a "
        f"shuffled column might go undetected. {remedy}."
    )
