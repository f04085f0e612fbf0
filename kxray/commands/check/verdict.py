"""Applies the rules to a table, and collects their findings, warnings and figures."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from kxray.core import Notice, listed
from kxray.monitor import power
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.comparison import Comparison
from kxray.monitor.feed.history import HistoryComparison
from kxray.monitor.feed.next_delivery import as_next_delivery
from kxray.monitor.findings import Finding, Trace
from kxray.monitor.joint_changes import JointOutcome
from kxray.monitor.rules.rows import row_count_chart
from kxray.monitor.rules.table import findings_of
from kxray.monitor.sample import SAMPLING, SampleComparison
from kxray.monitor.sufficiency import why_undecided
from kxray.stats.information import generalized_r2

_MOST_DRIFT_WARNINGS = 3


@dataclass(frozen=True, kw_only=True)
class Verdict:
    findings: tuple[Finding, ...]
    undecided: tuple[str, ...]
    notices: tuple[Notice, ...]  # warnings of weak tests, and of changes within the limits
    joint: JointOutcome | None
    r2_alone: dict[str, float]  # each column's generalized R² for the target
    underpowered_columns: tuple[str, ...] = ()  # columns with too few rows to test
    period: str | None = None
    row_count: Trace | None = None


def verdict_on(checked: CheckedTable, tolerance: float | None) -> Verdict:
    if feed := checked.base.feed:
        return _on_delivery(checked, as_next_delivery(checked, feed), tolerance or 0)
    of_signal = SAMPLING.least_signal if tolerance is None else tolerance
    sample = SampleComparison(base=checked.base, checked=checked, tolerance=of_signal)
    return _on_sample(sample, tolerance or 0)


def _on_delivery(checked: CheckedTable, comparison: HistoryComparison, tolerance: float) -> Verdict:
    findings, delivery = findings_of(comparison, tolerance), comparison.delivery
    notices = [] if findings else [*_drift_warnings(comparison, tolerance)]
    if (placed := comparison.placed) and (elsewhere := len(placed.codes) - placed.sizes.max()):
        message = f"{elsewhere:,} rows are not from {delivery.period}, but were checked with it."
        notices.insert(0, Notice("several_periods", (comparison.history.feed.column,), message))
    # The learners only give the scores of --metric, which vary too much to be tested.
    can_learn = checked.base.curve and checked.labelled and checked.target in comparison.names
    learners = checked.joint_check(math.inf) if can_learn else None
    reason = why_undecided(checked, findings, (), None)
    return Verdict(
        findings=findings,
        undecided=(reason,) if reason else (),
        notices=tuple(notices),
        joint=learners.run((), ()) if learners else None,
        r2_alone={name: s.r2 for name, s in delivery.columns.items() if s.r2 is not None},
        period=delivery.period or None,
        row_count=row_count_chart(comparison).trace(),
    )


def _on_sample(sample: SampleComparison, tolerance: float) -> Verdict:
    findings = findings_of(sample, tolerance)
    relations, texts = sample.relations, sample.joint.texts if sample.joint else ()
    reason = why_undecided(sample.checked, findings, relations, sample.joint)
    underpowered = power.underpowered_columns(relations, power.baseline_r2(sample.base))
    underpowered += tuple(text.name for text in texts if text.is_underpowered)
    notices = [*_counter_warnings(sample), *(() if findings else _drift_warnings(sample, 0))]
    if underpowered and not reason:
        message = f"There are too few rows to be sure of noticing damage to {listed(underpowered)}."
        notices.insert(0, Notice("few_rows", underpowered, message))
    r2_alone = {text.name: generalized_r2(text.now.value) for text in texts}
    r2_alone |= {r.columns[0]: r.r2_after for r in relations if r.kind == "alone"}
    return Verdict(
        findings=findings,
        undecided=(reason,) if reason else (),
        notices=tuple(notices),
        joint=sample.joint,
        r2_alone=r2_alone,
        underpowered_columns=underpowered,
    )


def _drift_warnings(comparison: Comparison, tolerance: float) -> Iterator[Notice]:
    narrower = copy(comparison)  # which keeps the statistics that it has computed
    narrower.warns = True
    for finding in findings_of(narrower, tolerance)[:_MOST_DRIFT_WARNINGS]:
        message = f"Unusual, but within the limits: {finding.message}"
        is_of_copies = finding.code == "duplicate_rows" and not comparison.periods
        yield Notice("duplicate_rows" if is_of_copies else "drift", finding.columns, message)


def _counter_warnings(sample: SampleComparison) -> Iterator[Notice]:
    """A warning that names the numeric columns which were assumed to be timestamps or counters."""
    profiles = (sample.base.profiles[name] for name in sample.names)
    if moved := tuple(p.name for p in profiles if p.kind == "numeric" and sample.is_counter(p)):
        message = (
            f"The values of {listed(moved)} keep rising, like a timestamp or a counter, so only "
            "their type and blanks were checked."
        )
        yield Notice("moved_on", moved, message)
