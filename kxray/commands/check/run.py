"""Is a table as healthy as its baseline, and if not, which column is at fault?"""

from collections.abc import Iterator
from dataclasses import replace

from kxray.commands.baseline import sources
from kxray.commands.baseline.stored_options import OVERRIDING, options_in_force
from kxray.commands.baseline.updating import LaterDeliveries, without_old_strays
from kxray.commands.check.comparison import Comparison
from kxray.commands.check.delivery import DeliveryComparison
from kxray.commands.check.model import ModelMonitor
from kxray.commands.check.options import CheckOptions
from kxray.commands.check.result import CheckedColumn, CheckResult
from kxray.commands.check.sample import SampleComparison
from kxray.commands.shared import READING
from kxray.core import InputError, InputSummary, Notice, Options, Role, Status, listed
from kxray.core.parallel import workers
from kxray.core.version import ESTIMATOR_VERSION
from kxray.data.dataset import RawTable, Source, load_raw_table
from kxray.io.formats.reader import Reader
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import match_columns, matching_columns, named_without_glob
from kxray.monitor.findings import named_in
from kxray.monitor.power import r2_alone
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.record import Baseline
from kxray.monitor.storage import as_text, read_baseline
from kxray.reporting.result import Run


def run(source: Source, options: CheckOptions) -> CheckResult:
    """Compare a table with the file that `baseline` wrote for a healthy one.

    `status` is "fail" if there are `findings`: changes larger than `tolerance`, and than chance or
    a feed's history explains. It is "undefined" if there are none, but too few rows or no labels
    to be sure. With `inputs_only` the target is ignored, so that rows without labels can pass.
    With `accept`, a feed's delivery that passes is added to the baseline.
    """
    path = options.baseline
    assert path is not None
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
    table, reader = _read(source, base, in_force, options, cap)
    comparison = (DeliveryComparison if base.feed else SampleComparison)(
        base=base,
        table=table,
        options=in_force,
        skipped=_skipped(options.drop, base, table),
        tolerance=options.tolerance,
        inputs_only=options.inputs_only or base.target is None,
    )
    reported = {name: getattr(in_force, name) for name in (*OVERRIDING, "target", "effort")}
    with workers(in_force):
        result = _result(comparison, replace(options, **reported), of_strays)
    return _accepted(result, comparison, reader) if options.accept else result


def _accepted(result: CheckResult, comparison: Comparison, reader: Reader) -> CheckResult:
    """The result with the baseline that has this delivery too, if it has passed."""
    if result.status != "pass":
        return replace(result, accepted=False)
    base, table, in_force = comparison.base, comparison.table, comparison.options
    # Here --public says only what the report shows, and not what the baseline may store.
    policy = StoragePolicy.of(table, Options(private=in_force.private), base)
    update = LaterDeliveries(table, reader, in_force, policy, only=result.period).added_to(base)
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
            f"--accept needs '{base.feed.column}' to place the delivery, so --drop cannot name it."
        )


def _read(
    source: Source, base: Baseline, in_force: Options, given: CheckOptions, cap: int
) -> tuple[RawTable, Reader]:
    is_dated = not (base.feed and matching_columns(given.drop, [base.feed.column]))
    try:
        opened = sources.open_later(source, in_force, base, is_dated=is_dated)
        if given.accept:
            sources.limit_history(opened, len((*base.profiles, *base.ignored)))
        return load_raw_table(opened, in_force, cap=cap), opened.reader
    except InputError as error:
        names = (name for name in READING if name in base.settings and name not in given.given)
        inherited = [Options.declared(name).flag for name in names]
        if not inherited:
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
    comparison: Comparison, options: CheckOptions, of_baseline: tuple[Notice, ...]
) -> CheckResult:
    model = ModelMonitor(comparison)
    warnings = (
        *_coverage_warnings(comparison),
        *comparison.notices(),
        *model.notices(),
        *of_baseline,
        *comparison.table.warnings,
        *comparison.monitored.dataset.warnings,
    )
    scores = comparison.joint.scores if comparison.joint else {}
    requested = comparison.options.metric if comparison.base.curve else ()
    return CheckResult(
        run=Run("check", options, _summary(comparison), warnings),
        status="fail" if comparison.findings else "undefined" if comparison.undecided else "pass",
        findings=comparison.findings,
        undecided=comparison.undecided,
        target=comparison.target,
        baseline_rows=comparison.base.rows,
        labelled_rows=comparison.labelled,
        information=comparison.joint.information if comparison.joint else None,
        columns=_columns(comparison),
        metrics={name: scores.get(name) for name in requested} or None,
        period=comparison.period,
        row_count=comparison.row_count(),
        expected=model.expected,
        realised=model.realised,
    )


def _coverage_warnings(comparison: Comparison) -> Iterator[Notice]:
    if comparison.tolerance >= 1:
        message = (
            f"No change is larger than 1, so --tolerance {comparison.tolerance:g} lets every "
            "measured change pass. For 5%, write 0.05."
        )
        yield Notice("lax_tolerance", (), message)
    if comparison.target and not comparison.inputs_only:
        yield from _missing_label_warnings(comparison, comparison.target)
    if comparison.new_columns:
        scope = "for more than a leak " if comparison.joint else ""
        base, remedy = comparison.base, f"Make it again to watch {scope}there."
        if base.feed and base.profiles.keys().isdisjoint(comparison.new_columns):
            remedy = "--accept and `baseline --update` take in a new column."
        message = (
            f"The baseline has no spread of values in {listed(comparison.new_columns)} to "
            f"compare with. {remedy}"
        )
        yield Notice("new_column", tuple(comparison.new_columns), message)
    if comparison.base.curve and comparison.base.estimator_version != ESTIMATOR_VERSION:
        message = (
            f"The baseline is from kxray {comparison.base.kxray_version}, whose estimator differs, "
            "so the joint information was not compared. A new baseline would restore that."
        )
        yield Notice("estimator_changed", (), message)


def _missing_label_warnings(comparison: Comparison, target: str) -> Iterator[Notice]:
    rows = len(comparison.monitored.frame)
    if 0 < comparison.labelled < rows:
        message = (
            f"{rows - comparison.labelled:,} of {rows:,} rows have no label in '{target}'. Only "
            "their inputs were checked."
        )
        yield Notice("no_labels", (target,), message)
    elif not (comparison.labelled or target in named_in(comparison.findings)):
        message = f"No row has a label in '{target}', so leaks were not looked for."
        yield Notice("no_labels", (target,), message)


def _columns(comparison: Comparison) -> tuple[CheckedColumn, ...]:
    # A finding about the target lists the columns that it affects, which are not at fault.
    failed = named_in([f for f in comparison.findings if comparison.target not in f.columns])
    doubtful = comparison.undecided or comparison.target in named_in(comparison.findings)
    then = r2_alone(comparison.base)
    now = comparison.r2_alone()
    columns = []
    for name in (profile.name for profile in comparison.inputs):
        unsure = doubtful or name in comparison.blind_spots
        status: Status = "fail" if name in failed else "undefined" if unsure else "pass"
        columns.append(CheckedColumn(name, status, then.get(name), now.get(name)))
    return tuple(sorted(columns, key=lambda c: (c.status != "fail", -(c.baseline or 0), c.column)))


def _summary(comparison: Comparison) -> InputSummary:
    inputs = [profile.name for profile in comparison.inputs if profile.has_bins]
    roles: dict[str, Role] = dict.fromkeys([*inputs, *comparison.new_columns], "input")
    roles |= {name: role for role, name in comparison.design_columns.items()}
    roles |= dict.fromkeys(comparison.base.model_columns, "prediction")
    if comparison.base.feed:
        roles[comparison.base.feed.column] = "period"
    if comparison.target:
        roles[comparison.target] = "ignored" if comparison.inputs_only else "target"
    summary = comparison.table.summary
    columns = tuple(replace(c, role=roles.get(c.name, "ignored")) for c in summary.columns)
    return replace(summary, rows_used=len(comparison.monitored.frame), columns=columns)
