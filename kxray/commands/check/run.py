"""Compares a table with its baseline and the user's rules, and names the columns at fault."""

from collections.abc import Iterator
from dataclasses import replace

from kxray.commands.baseline import sources
from kxray.commands.baseline.forgetting import without_misdated, without_old_strays
from kxray.commands.baseline.stored_options import OVERRIDING, options_in_force
from kxray.commands.baseline.updating import LaterDeliveries
from kxray.commands.check.model import ModelMonitor
from kxray.commands.check.options import CheckOptions
from kxray.commands.check.result import CheckedColumn, CheckResult
from kxray.commands.check.verdict import Verdict, verdict_on
from kxray.commands.shared import READING
from kxray.core import InputError, InputSummary, Notice, Options, Role, Status, listed
from kxray.core.parallel import workers
from kxray.core.version import ESTIMATOR_VERSION
from kxray.data.dataset import RawTable, Source, load_raw_table
from kxray.io.formats.reader import NoRowsError
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import match_columns, matching_columns, named_without_glob
from kxray.io.rows import OpenSource
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.feed import last_values
from kxray.monitor.findings import Finding, named_in
from kxray.monitor.power import r2_alone
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.record import Baseline
from kxray.monitor.rule_scan import RuleScan
from kxray.monitor.rules.rows import no_rows
from kxray.monitor.rules.stated import ScannedRows
from kxray.monitor.rules.table import applied
from kxray.monitor.storage import as_text, read_baseline
from kxray.monitor.user_rules import UserRules
from kxray.reporting.result import Run


def run(source: Source, options: CheckOptions) -> CheckResult:
    """Compare a table with the file that `baseline` wrote for a healthy one.

    `status` is "fail" if there are `findings`. These are changes that exceed any `tolerance`, and
    that neither chance nor the variation among past deliveries explains. `status` is "undefined" if
    there are no findings, but too few rows or no labels to be sure, and otherwise "pass". With
    `inputs_only` the target is ignored, so that unlabelled rows can pass. With `accept`, a table
    that passes is added to the baseline's history of deliveries.

    `rule`, `key` and `references` give rules in addition to the baseline's, and also work without a
    baseline. Rules are checked on every row, and a finding's `rows` lists the first rows that break
    its rule.
    """
    if (path := options.baseline) is None:
        return _by_rules_alone(source, options)
    base, of_strays = without_old_strays(read_baseline(path))
    in_force = options_in_force(base, path, options)
    in_force = replace(
        in_force,
        categorical=(*in_force.categorical, *options.categorical),
        numeric=(*in_force.numeric, *options.numeric),
    )
    _refuse_mismatch(base, path, options)
    if options.accept:
        _refuse_to_accept(base, path, options)
    # The learners' effort must match the baseline's. A given one only limits the rows read.
    effort = options.effort if "effort" in options.given else in_force.effort
    cap = replace(in_force, effort=effort).row_cap
    if base.feed:  # a sample would hide repeated rows
        cap = in_force.max_rows or MOST_HISTORY_CELLS // len((*base.profiles, *base.ignored))
    reported = {name: getattr(in_force, name) for name in (*OVERRIDING, "target", "effort")}
    try:
        table, scan = _read(source, base, in_force, options, cap)
    except NoRowsError as error:
        return _of_empty_table(error.source, base, replace(options, **reported))
    skipped = _skipped(options.drop, base, table)
    if base.feed and base.feed.column not in skipped:
        base, of_misdated = without_misdated(base, table)
        of_strays += of_misdated
    checked = CheckedTable(
        base=base,
        table=table,
        scan=scan,
        options=in_force,
        skipped=skipped,
        inputs_only=options.inputs_only or base.target is None,
        is_to_be_added=options.accept,
    )
    with workers(in_force):
        verdict = verdict_on(checked, options.tolerance)
        result = _result(checked, verdict, replace(options, **reported), of_strays)
    return _accepted(result, checked) if options.accept else result


def _by_rules_alone(source: Source, options: CheckOptions) -> CheckResult:
    try:
        opened = OpenSource(source, options)
        rules = UserRules.given(opened.names, options.rule, options.key, options.references)
        scan = RuleScan(opened, rules)
        table = load_raw_table(opened, options, cap=options.row_cap)  # only to describe it
    except NoRowsError as error:
        return _of_empty_table(error.source, None, options)
    findings = tuple(applied([ScannedRows(scan)], 0))
    failed, names = named_in(findings), rules.flags_by_column
    columns = (replace(c, role="input") if c.name in names else c for c in table.summary.columns)
    summary = replace(table.summary, rows_used=table.matching, columns=tuple(columns))
    warnings = tuple(warning for warning in table.warnings if warning.code != "sampled")
    return replace(
        _uncompared(Run("check", options, summary, warnings), findings, None),
        columns=tuple(
            CheckedColumn(name, "fail" if name in failed else "pass", None, None) for name in names
        ),
    )


def _of_empty_table(source: str, base: Baseline | None, options: CheckOptions) -> CheckResult:
    run = Run("check", options, InputSummary(source, 0, 0, ()), ())
    return _uncompared(run, (no_rows(source),), base)


def _uncompared(
    run: Run[CheckOptions], findings: tuple[Finding, ...], base: Baseline | None
) -> CheckResult:
    """The result for a table whose statistics were not compared with a baseline's."""
    return CheckResult(
        run=run,
        status="fail" if findings else "pass",
        findings=findings,
        undecided=(),
        target=base.target_name if base else None,
        baseline_rows=base.rows if base else 0,
        labelled_rows=0,
        information=None,
        columns=(),
        accepted=False if run.options.accept else None,
    )


def _accepted(result: CheckResult, checked: CheckedTable) -> CheckResult:
    """The result with `accepted` set and, if the delivery passed, the updated baseline's text."""
    if result.status != "pass":
        return replace(result, accepted=False)
    base, table, in_force = checked.base, checked.table, checked.options
    # Here --public says only what the report shows, and not what the baseline may store.
    policy = StoragePolicy.of(table, Options(private=in_force.private), base)
    later = LaterDeliveries(
        table, checked.scan, in_force, policy, only=result.period, skipped=checked.skipped
    )
    update = later.added_to(base)
    run = replace(result.run, warnings=(*result.warnings, *update.warnings))
    return replace(result, run=run, accepted=True, _text=as_text(update.base))


def _refuse_to_accept(base: Baseline, path: str, given: Options) -> None:
    if not base.feed:
        raise InputError(
            f"--accept adds a delivery to a feed, and '{path}' was made without --period. Leave "
            "it out, or make the baseline from a history."
        )
    if given.max_rows:
        raise InputError("--accept stores counts of every row. Leave out --max-rows.")
    if matching_columns(given.drop, [base.feed.column]):
        raise InputError(
            f"--accept needs '{base.feed.column}' to date the delivery, so --drop cannot name it."
        )


def _read(
    source: Source, base: Baseline, in_force: Options, given: CheckOptions, cap: int
) -> tuple[RawTable, RuleScan]:
    is_dated = not (base.feed and matching_columns(given.drop, [base.feed.column]))
    try:
        opened = sources.open_later(source, in_force, base, is_dated=is_dated)
        if given.accept:
            sources.limit_history(opened, len((*base.profiles, *base.ignored)))
        # With the baseline's columns, a rule on one that has gone is a finding, and not refused.
        names = [*dict.fromkeys((*opened.names, *base.profiles, *base.ignored))]
        added = UserRules.given(names, given.rule, given.key, given.references)
        scan = RuleScan(opened, UserRules.restored(base.rules, str(given.baseline)) + added)
        return load_raw_table(opened, in_force, cap=cap), scan
    except InputError as error:
        stored = (name for name in READING if name in base.settings and name not in given.given)
        inherited = [Options.declared(name).flag for name in stored]
        if not inherited or isinstance(error, NoRowsError):
            raise
        note = f"The baseline supplied {', '.join(inherited)}: give a value here to replace its own"
        note += ", or --where '' for every row." if "--where" in inherited else "."
        raise InputError(f"{error} {note}") from None


def _refuse_mismatch(base: Baseline, path: str, given: Options) -> None:
    if given.target is not None and not matching_columns([given.target], [base.target_name or ""]):
        subject = f"the target '{base.target_name}'" if base.target else "inputs alone"
        raise InputError(
            f"The baseline '{path}' is for {subject}, not '{given.target}'. "
            "Leave out --target, or name another baseline."
        )


def _skipped(drop: tuple[str, ...], base: Baseline, table: RawTable) -> frozenset[str]:
    names = list(dict.fromkeys([*base.profiles, *base.ignored, *table.frame]))
    if base.target_name in named_without_glob(drop, names):
        raise InputError(
            f"--drop: '{base.target_name}' is the target. To check without it, use --inputs-only."
        )
    return frozenset(match_columns(drop, names, "--drop"))


def _result(
    checked: CheckedTable, verdict: Verdict, options: CheckOptions, of_baseline: tuple[Notice, ...]
) -> CheckResult:
    model = ModelMonitor(checked, verdict.findings)
    warnings = (
        *_coverage_warnings(checked, verdict, options.tolerance or 0),
        *verdict.notices,
        *model.notices(),
        *of_baseline,
        *last_values.coverage_warnings(checked.base),
        *checked.table.warnings,
        *checked.monitored.dataset.warnings,
    )
    scores = verdict.joint.scores if verdict.joint else {}
    requested = checked.options.metric if checked.base.curve else ()
    return CheckResult(
        run=Run("check", options, _summary(checked), warnings),
        status="fail" if verdict.findings else "undefined" if verdict.undecided else "pass",
        findings=verdict.findings,
        undecided=verdict.undecided,
        target=checked.target,
        baseline_rows=checked.base.rows,
        labelled_rows=checked.labelled,
        information=verdict.joint.information if verdict.joint else None,
        columns=_columns(checked, verdict),
        metrics={name: scores.get(name) for name in requested} or None,
        period=verdict.period,
        row_count=verdict.row_count,
        expected=model.expected,
        realised=model.realised,
        _requested_metrics=checked.options.metric,
    )


def _coverage_warnings(
    checked: CheckedTable, verdict: Verdict, tolerance: float
) -> Iterator[Notice]:
    if tolerance >= 1:
        message = (
            f"No change is larger than 1, so --tolerance {tolerance:g} lets every "
            "measured change pass. For 5%, write 0.05."
        )
        yield Notice("lax_tolerance", (), message)
    if checked.target and not checked.inputs_only:
        yield from _missing_label_warnings(checked, verdict, checked.target)
    if checked.new_columns:
        scope = (
            "checked only for a leak" if verdict.joint and not checked.base.feed else "not checked"
        )
        base, remedy = checked.base, "Make the baseline again to watch such a column."
        if base.feed and base.profiles.keys().isdisjoint(checked.new_columns):
            remedy = "--accept and `baseline --update` add a new column to the baseline."
        message = (
            f"The values of {listed(checked.new_columns)} were {scope}, since in the baseline they "
            f"were absent, blank or constant. {remedy}"
        )
        yield Notice("new_column", tuple(checked.new_columns), message)
    if checked.base.curve and checked.base.estimator_version != ESTIMATOR_VERSION:
        message = (
            f"The baseline is from kxray {checked.base.kxray_version}, whose estimator differs, "
            "so the joint information was not compared. A new baseline would restore that."
        )
        yield Notice("estimator_changed", (), message)


def _missing_label_warnings(
    checked: CheckedTable, verdict: Verdict, target: str
) -> Iterator[Notice]:
    rows = len(checked.monitored.frame)
    if 0 < checked.labelled < rows:
        message = (
            f"{rows - checked.labelled:,} of {rows:,} rows have no label in '{target}'. Only "
            "their inputs were checked."
        )
        yield Notice("no_labels", (target,), message)
    elif not (checked.labelled or target in named_in(verdict.findings)):
        message = f"No row has a label in '{target}', so leaks were not looked for."
        yield Notice("no_labels", (target,), message)


def _columns(checked: CheckedTable, verdict: Verdict) -> tuple[CheckedColumn, ...]:
    # A finding about the target lists the columns that it affects, which are not at fault.
    failed = named_in([f for f in verdict.findings if checked.target not in f.columns])
    doubtful = verdict.undecided or checked.target in named_in(verdict.findings)
    then = r2_alone(checked.base)
    now = verdict.r2_alone
    columns = []
    for name in (profile.name for profile in checked.inputs):
        unsure = doubtful or name in verdict.underpowered_columns
        status: Status = "fail" if name in failed else "undefined" if unsure else "pass"
        columns.append(CheckedColumn(name, status, then.get(name), now.get(name)))
    return tuple(sorted(columns, key=lambda c: (c.status != "fail", -(c.baseline or 0), c.column)))


def _summary(checked: CheckedTable) -> InputSummary:
    inputs = [profile.name for profile in checked.inputs if profile.has_bins]
    roles: dict[str, Role] = dict.fromkeys([*inputs, *checked.new_columns], "input")
    roles |= {name: role for role, name in checked.design_columns.items()}
    roles |= dict.fromkeys(checked.base.model_columns, "prediction")
    if checked.base.feed:
        roles[checked.base.feed.column] = "period"
    if checked.target:
        roles[checked.target] = "ignored" if checked.inputs_only else "target"
    summary = checked.table.summary
    columns = tuple(replace(c, role=roles.get(c.name, "ignored")) for c in summary.columns)
    return replace(summary, rows_used=len(checked.monitored.frame), columns=columns)
