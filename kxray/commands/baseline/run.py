"""Records a healthy table or a feed's history, for `check` to compare later tables with."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kxray.commands.baseline import feeds
from kxray.commands.baseline.builder import BaselineBuilder
from kxray.commands.baseline.options import COMMAND, BaselineOptions
from kxray.commands.baseline.result import BaselineColumn, BaselineResult
from kxray.commands.baseline.stored_options import OVERRIDING, overridden, restored_options
from kxray.core import Estimate, InputError, InputSummary, Notice, Options, listed
from kxray.core.files import check_writable, write_file
from kxray.core.parallel import workers
from kxray.data.dataset import (
    Dataset,
    RawTable,
    Source,
    build_dataset,
    build_raw_table,
    plan_raw_table,
)
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import (
    extract_predictions,
    prediction_requests,
    with_implied_task,
)
from kxray.data.typed_table import TablePlan, plan_table
from kxray.design.leaks import find_leaks
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import find_column
from kxray.io.rows import OpenSource
from kxray.metrics.scorecard import truth_of
from kxray.models.encoded import encode_dataset
from kxray.monitor import joint, power
from kxray.monitor.feed.periods import first_periods
from kxray.monitor.record import Baseline
from kxray.monitor.storage import as_text, read_baseline, restored_schema
from kxray.monitor.table import design_columns
from kxray.reporting.result import Run
from kxray.study.study import Study


def run(source: Source, options: BaselineOptions) -> BaselineResult:
    """Describe a healthy table, and store that description in the JSON file `output`.

    The file holds counts and averages but no rows, and the options given here, so that
    `check(later, baseline=output)` needs no others. With `period`, the table is a history of
    deliveries, and `update` adds later ones to the file. `prediction` or `proba` names a model to
    watch. Other options are those of `kxray baseline`.
    """
    file, added = options.output, None
    if file == "-":
        raise InputError("The baseline needs a file, as the report takes standard output: -o FILE.")
    if file is not None:
        check_writable(file, [source, *options.files_read])
    in_force: Options = options
    if options.update:
        record, in_force = _baseline_to_update(options)
        opened = OpenSource(source, in_force, restored_schema(record))
        width = len((*record.profiles, *record.ignored))
        table = build_raw_table(_plan_history(opened, in_force, width).read())
        record, added, notices = feeds.updated(record, table, in_force)
        summary, warnings = table.summary, (*notices, *table.warnings)
    else:
        with workers(options):
            record, summary, warnings = _new_baseline(source, options)
    replay = feeds.replayed(record, record.feed, in_force.confidence) if record.feed else None
    if file is not None:
        write_file(file, as_text(record), [source, *options.files_read])
    needed = None if record.feed else power.rows_needed(record)
    scores = record.model.metrics if record.model else {}
    return BaselineResult(
        run=Run(COMMAND.name, options, summary, (*warnings, *_coverage_warnings(record, needed))),
        task=record.task,
        target=record.target_name,
        rows=record.rows,
        rows_needed=needed,
        file=file,
        information=next((r.estimate(in_force.confidence) for r in record.curve[-1:]), None),
        columns=_column_results(record),
        headline_metric=next(iter(in_force.metric), None),
        metrics=joint.scores_at(record.curve, record.rows) or None,
        realised={name: Estimate(*score) for name, score in scores.items()} or None,
        feed=feeds.summary(record.feed, added) if record.feed else None,
        replay=replay,
    )


def _new_baseline(
    source: Source, options: Options
) -> tuple[Baseline, InputSummary, tuple[Notice, ...]]:
    _refuse_conflicts(options)
    dataset, prediction, table = _load(source, options)
    options = _with_exact_names(options, dataset)
    if dataset.target and options.metric:  # in a later table, another class may be the rarer
        options = replace(options, positive=dataset.target.positive_label)
    if not (period := options.period):
        warnings = dataset.warnings
        if dataset.target:  # a baseline watches every column, so none is set aside
            findings = replace(Study(dataset, options).suspicions, time_at_risk=None)
            warnings = (*findings.notices, *warnings)
        builder = BaselineBuilder(table, dataset, prediction, options)
        return builder.baseline(), dataset.summary, (*feeds.period_hint(builder), *warnings)
    periods = feeds.checked_periods(first_periods(table, period, options.every), period)
    # A feed's limits allow for order and repeated entities, so only leaks are looked for.
    leaks = find_leaks(dataset, encode_dataset(dataset, options)) if dataset.target else ()
    leaking = [leak.notice() for leak in leaks]
    of_reading = (warning for warning in dataset.warnings if warning.columns != (period,))
    builder = BaselineBuilder(table, dataset, prediction, options)
    record, notices = feeds.with_feed(builder.baseline(), builder, periods)
    columns = (
        replace(c, role="period") if c.name == period else c for c in dataset.summary.columns
    )
    summary = replace(dataset.summary, rows_used=len(table.frame), columns=tuple(columns))
    return record, summary, (*leaking, *notices, *of_reading)


def _refuse_conflicts(options: Options) -> None:
    has_model = options.prediction or options.proba
    if options.every and not options.period:
        raise InputError("--every goes with --period. Name the column of dates.")
    if options.period and options.max_rows:
        raise InputError("--period counts every row. Leave out --max-rows, or use --where.")
    if options.metric and not (options.target or has_model):
        raise InputError("--metric needs something to score. Add -t, or a model with -p.")
    if (options.prediction_kind or options.threshold is not None) and not has_model:
        raise InputError("--prediction-kind and --threshold need a model. Name it with -p.")


def _load(source: Source, options: Options) -> tuple[Dataset, Prediction | None, RawTable]:
    """The dataset to fit, its model's predictions, and the table as `check` will read a later one.

    They come from one pass over the source.
    """
    has_model = bool(options.prediction or options.proba)
    requests = prediction_requests(options) if has_model else []
    with_model = with_implied_task(options) if has_model else options
    opened = OpenSource(source, options)
    for_fits = plan_table(opened, with_model, requests, cap=options.row_cap)
    if options.period:
        for_profiles = _plan_history(opened, options, len(for_fits.rows.held_names))
    else:
        for_profiles = plan_raw_table(opened, options, cap=options.row_cap)
    dataset, model = build_dataset(for_fits.read()), None
    if options.period and dataset.is_sample:
        # The last warning is about the sample, and a feed's deliveries count every row.
        dataset = replace(dataset, warnings=dataset.warnings[:-1])
    if has_model:
        dataset, (model,) = extract_predictions(dataset, with_model)
        if dataset.target:
            truth_of(dataset, [model], options)  # refuses a --metric that does not fit
    return dataset, model, build_raw_table(for_profiles.read(blanks_codes=True))


def _plan_history(source: OpenSource, options: Options, width: int) -> TablePlan:
    """The plan to read every row of a feed's history, which has `width` columns."""
    limit = MOST_HISTORY_CELLS // width
    refusal = (
        f"A history can have {limit:,} rows of {width:,} columns, and this has more. Take part "
        "with --where, and add the rest with --update."
    )
    return plan_raw_table(source, options, limit=limit, if_too_large=refusal)


def _baseline_to_update(options: BaselineOptions) -> tuple[Baseline, Options]:
    if (file := options.output) is None:
        raise InputError("--update needs the baseline to add to. Name it with -o.")
    if not (record := read_baseline(file)).feed:
        raise InputError(
            f"--update adds deliveries to a feed, and '{file}' was made without --period."
        )
    stored = restored_options(record, file)
    for name in sorted(options.given - {*OVERRIDING, "effort", "output", "update"}):
        if getattr(options, name) != getattr(stored, name):
            raise InputError(
                f"--update keeps the options of '{file}', and its --{name.replace('_', '-')} "
                "differs. Leave that out, or make the baseline again."
            )
    return record, replace(overridden(stored, options), max_rows=None)


def _with_exact_names(options: Options, dataset: Dataset) -> Options:
    """The options with column names spelled as the table has them, whatever case was typed."""
    names = [column.name for column in dataset.summary.columns]
    typed = {"target": options.target, "period": options.period, **design_columns(options)}
    exact: dict[str, Any] = {
        role: find_column(n, names, f"--{role}") for role, n in typed.items() if n
    }
    if options.period and exact["period"] == exact.get("target"):
        raise InputError(f"'{exact['period']}' cannot be both the target and --period.")
    return replace(options, **exact)


def _column_results(record: Baseline) -> tuple[BaselineColumn, ...]:
    alone = power.r2_alone(record)
    partners: dict[str, list[str]] = {name: [] for name in record.profiles}
    links = [link.columns for link in record.feed.links] if record.feed else []
    for group in [(*relation.columns, relation.against) for relation in record.relations] + links:
        members = [name for name in group if name != record.target_name]
        for name in members:
            partners[name] += [other for other in members if other not in (name, *partners[name])]
    columns = (
        BaselineColumn(
            p.name, p.kind, p.counts[-1] / sum(p.counts), alone.get(p.name), tuple(partners[p.name])
        )
        for p in record.columns
    )
    return tuple(sorted(columns, key=lambda c: (c.r2 is None, -(c.r2 or 0), c.column)))


def _coverage_warnings(record: Baseline, rows_needed: int | None) -> Iterator[Notice]:
    if rows_needed is None and not record.feed:
        message = (
            f"These {record.rows:,} rows show too little for `check` to pass a table: it can still "
            "fail one, and will otherwise exit with 4. Make the baseline from more rows."
        )
        yield Notice("few_rows", (), message)
    labelled = (p for p in record.columns if p.kind == "categorical")
    if rare := tuple(p.name for p in labelled if p.counts[-2] > sum(p.counts[:-2])):
        seen = (
            "may pass unseen"
            if record.feed or not record.curve
            else "shows only in the joint information"
        )
        message = (
            f"Most labels of {listed(rare)} are too rare to be stored, so damage there {seen}."
        )
        yield Notice("rare_labels", rare, message)
