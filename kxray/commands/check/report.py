"""Turns a comparison into the result, with warnings about what it could not see."""

from collections.abc import Iterator
from dataclasses import replace

from kxray.commands.check.comparison import Comparison
from kxray.commands.check.model import ModelWatch
from kxray.commands.check.options import CheckOptions
from kxray.commands.check.result import CheckedColumn, CheckResult
from kxray.core import InputSummary, Notice, Role, Status, listed
from kxray.core.version import ESTIMATOR_VERSION
from kxray.drift.findings import named_in
from kxray.drift.power import r2_alone
from kxray.reporting.result import Run


def result_of(found: Comparison, options: CheckOptions) -> CheckResult:
    model = ModelWatch(found)
    warnings = (
        *_gaps(found),
        *found.notices(),
        *model.notices(),
        *found.table.warnings,
        *found.snapshot.dataset.warnings,
    )
    scores = found.joint.scores if found.joint else {}
    return CheckResult(
        run=Run("check", options, _summary(found), warnings),
        status="fail" if found.findings else "undefined" if found.undecided else "pass",
        findings=found.findings,
        undecided=found.undecided,
        target=found.target,
        baseline_rows=found.base.rows,
        labelled_rows=found.labelled,
        information=found.joint.information if found.joint else None,
        columns=_columns(found),
        metrics={name: scores.get(name) for name in found.options.metric if found.base.curve}
        or None,
        period=found.period,
        row_count=found.row_count(),
        expected=model.expected,
        realised=model.realised,
    )


def _gaps(found: Comparison) -> Iterator[Notice]:
    """What was not checked, or not well."""
    if found.tolerance >= 1:
        message = (
            f"No change is larger than 1, so --tolerance {found.tolerance:g} lets every measured "
            "change pass. For 5%, write 0.05."
        )
        yield Notice("lax_tolerance", (), message)
    if found.target and not found.inputs_only:
        yield from _unlabelled(found, found.target)
    if found.newcomers:
        message = (
            f"The baseline has no spread of values in {listed(found.newcomers)} to compare with. "
            f"Make it again to watch {'for more than a leak ' * bool(found.joint)}there."
        )
        yield Notice("new_column", tuple(found.newcomers), message)
    if found.base.curve and found.base.estimator_version != ESTIMATOR_VERSION:
        message = (
            f"The baseline is from kxray {found.base.kxray_version}, whose estimator differs, "
            "so the joint information was not compared. A new baseline would restore that."
        )
        yield Notice("estimator_changed", (), message)


def _unlabelled(found: Comparison, target: str) -> Iterator[Notice]:
    rows = len(found.snapshot.frame)
    if 0 < found.labelled < rows:
        message = (
            f"{rows - found.labelled:,} of {rows:,} rows have no label in '{target}'. Only "
            "their inputs were checked."
        )
        yield Notice("no_labels", (target,), message)
    elif not (found.labelled or target in named_in(found.findings)):
        message = f"No row has a label in '{target}', so leaks were not looked for."
        yield Notice("no_labels", (target,), message)


def _columns(found: Comparison) -> tuple[CheckedColumn, ...]:
    # A finding about the target lists the columns that it affects, which are not at fault.
    failed = named_in([f for f in found.findings if found.target not in f.columns])
    doubtful = found.undecided or found.target in named_in(found.findings)
    then = r2_alone(found.base)
    now = found.r2_alone()
    columns = []
    for name in (profile.name for profile in found.inputs):
        unsure = doubtful or name in found.blind_spots
        status: Status = "fail" if name in failed else "undefined" if unsure else "pass"
        columns.append(CheckedColumn(name, status, then.get(name), now.get(name)))
    return tuple(sorted(columns, key=lambda c: (c.status != "fail", -(c.baseline or 0), c.column)))


def _summary(found: Comparison) -> InputSummary:
    inputs = [profile.name for profile in found.inputs if profile.has_bins]
    roles: dict[str, Role] = dict.fromkeys([*inputs, *found.newcomers], "input")
    roles |= {name: role for role, name in found.design_columns.items()}
    roles |= dict.fromkeys(found.base.model_columns, "prediction")
    if found.base.feed:
        roles[found.base.feed.column] = "period"
    if found.target:
        roles[found.target] = "ignored" if found.inputs_only else "target"
    summary = found.table.summary
    columns = tuple(replace(c, role=roles.get(c.name, "ignored")) for c in summary.columns)
    return replace(summary, rows_used=len(found.snapshot.frame), columns=columns)
