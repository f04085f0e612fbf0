"""Records a healthy table or a feed's history, for `check` to compare later tables with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kxray.commands.baseline import feeds, overwriting, sources
from kxray.commands.baseline.builder import BaselineBuilder
from kxray.commands.baseline.forgetting import without_old_strays, without_periods
from kxray.commands.baseline.options import COMMAND, BaselineOptions
from kxray.commands.baseline.result import BaselineColumn, BaselineResult
from kxray.commands.baseline.stored_options import (
    ACTIONS,
    OVERRIDING,
    options_in_force,
    restored_options,
)
from kxray.commands.baseline.stored_rules import (
    broken_rule_warnings,
    refuse_unfit_rules,
    scan_and_rules,
)
from kxray.commands.baseline.updating import LaterDeliveries
from kxray.commands.rule_options import RULE_OPTIONS
from kxray.commands.shared import PRIVACY
from kxray.core import Estimate, InputError, InputSummary, Notice, Options, listed
from kxray.core.files import check_writable
from kxray.core.parallel import workers
from kxray.data.dataset import (
    Dataset,
    RawTable,
    Source,
    build_dataset,
    build_raw_table,
    load_raw_table,
    plan_raw_table,
)
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import (
    extract_predictions,
    prediction_requests,
    with_implied_task,
)
from kxray.data.typed_table import plan_table
from kxray.design.leaks import find_leaks
from kxray.io.names import find_column
from kxray.io.rows import OpenSource
from kxray.metrics.scorecard import truth_of
from kxray.models.encoded import encode_dataset
from kxray.monitor import joint, power
from kxray.monitor.feed import last_values
from kxray.monitor.privacy import StoragePolicy, unstored_warnings, with_policy
from kxray.monitor.record import Baseline, StoredRules
from kxray.monitor.storage import as_text, read_baseline
from kxray.monitor.suggestions import RuleSuggester
from kxray.monitor.table import design_columns
from kxray.reporting.result import Run
from kxray.study.study import Study


@dataclass(frozen=True)
class _Recorded:
    """A baseline that is ready to be stored, with its options and the details for the report."""

    record: Baseline
    options: Options
    summary: InputSummary
    warnings: tuple[Notice, ...]
    added: tuple[str, ...] | None = None
    forgotten: tuple[str, ...] = ()
    suggested_rules: tuple[str, ...] = ()


def run(source: Source, options: BaselineOptions) -> BaselineResult:
    """Describe a healthy table, and store that description in the JSON file `output`.

    The file holds counts and averages, and the options and rules given here, so that `check(later,
    baseline=output)` needs no other options. `prediction` or `proba` names the columns of a model's
    predictions to monitor.

    With `period`, the table is a history of deliveries: batches of rows, one for each period. If
    `key` is given too, the file keeps the numeric cells of each row of the latest delivery, under a
    hash of the row's key. `update` adds later deliveries to the file, and `forget` removes some;
    with `forget` alone, `source` is the baseline itself. Other options are those of
    `kxray baseline`.
    """
    file = options.output
    if file == "-":
        raise InputError("The baseline needs a file, as the report takes standard output: -o FILE.")
    has_table = not isinstance(source, str) or source != ""
    is_revised = options.update or bool(options.forget and not (options.period and has_table))
    if is_revised and not options.update:
        made = _after_forgetting(source if has_table else None, options)
    elif not has_table:
        raise InputError("baseline needs a table. Name its FILE, or - for standard input.")
    else:
        if file is not None:
            check_writable(file, [source, *options.files_read])
        made = (_updated if options.update else _new)(source, options)
    record, in_force = made.record, made.options
    warnings = (*made.warnings, *last_values.coverage_warnings(record))
    summary = replay = hashed_keys = None
    if feed := record.feed:
        hashed_keys = len(feed.last_values.hashes) if feed.last_values else None
        latest = max(len(made.added or ()), feeds.FEEDS.replayed_on_update)
        count = latest if is_revised else len(feed.deliveries)
        replay = feeds.replayed(record, feed, in_force.confidence, count)
        summary = feeds.summary(feed, made.added, made.forgotten or None)
    needed = None if record.feed else power.rows_needed(record)
    scores = record.model.metrics if record.model else {}
    return BaselineResult(
        run=Run(
            COMMAND.name, options, made.summary, (*warnings, *_coverage_warnings(record, needed))
        ),
        task=record.task,
        target=record.target_name,
        rows=record.rows,
        rows_needed=needed,
        file=file,
        written=file is not None,
        _is_revised=is_revised,
        information=next((r.estimate(in_force.confidence) for r in record.curve[-1:]), None),
        columns=_column_results(record),
        headline_metric=next(iter(in_force.metric), None),
        metrics=joint.scores_at(record.curve, record.rows) or None,
        realised={name: Estimate(*score) for name, score in scores.items()} or None,
        feed=summary,
        replay=replay,
        hashed_keys=hashed_keys,
        suggested_rules=made.suggested_rules or None,
        _text="" if file is None else as_text(record),
    )


def _new(source: Source, options: BaselineOptions) -> _Recorded:
    file, old = options.output, None
    _refuse_conflicts(options)
    if file is not None and not options.replace:
        old = overwriting.history_at_risk(file, has_period=bool(options.period))
    with workers(options):
        made = _described(*sources.open_first(source, options), options)
    lost = overwriting.lost_period_warnings(old, made.record, str(file)) if old else ()
    return replace(made, warnings=(*made.warnings, *lost))


def _described(source: OpenSource, options: Options, given: BaselineOptions) -> _Recorded:
    scan, rules = scan_and_rules(source, given, StoredRules(), given.output or "baseline.json")
    dataset, prediction, table = _load(source, options)
    options, summary = _with_exact_names(options, dataset), dataset.summary
    if dataset.target and options.metric:  # in a later table, another class may be the rarer
        options = replace(options, positive=dataset.target.positive_label)
    builder = BaselineBuilder(table, dataset, prediction, options, StoragePolicy.of(table, options))
    refuse_unfit_rules(scan, given, builder.policy)
    deliveries = None
    if period := options.period:
        periods, left_out = feeds.history_periods(table, options, given.forget)
        deliveries = periods.codes
        # A feed's limits allow for order and repeated entities, so only leaks are looked for.
        leaks = find_leaks(dataset, encode_dataset(dataset, options)) if dataset.target else ()
        of_reading = (warning for warning in dataset.warnings if warning.columns != (period,))
        record, of_feed = feeds.with_feed(builder.baseline(), builder, periods, source.reader)
        record, of_key = last_values.with_key_history_reset(
            record.revised(rules=rules), builder.policy
        )
        record = last_values.with_key_changes(record, scan, table, periods)
        warnings = (*(leak.notice() for leak in leaks), *left_out, *of_feed, *of_key, *of_reading)
        columns = (replace(c, role="period") if c.name == period else c for c in summary.columns)
        summary = replace(summary, rows_used=len(table.frame), columns=tuple(columns))
    else:
        record, warnings = builder.baseline().revised(rules=rules), dataset.warnings
        if dataset.target:  # a baseline watches every column, so none is set aside
            findings = replace(Study(dataset, options).suspicions, time_at_risk=None)
            warnings = (*findings.notices, *warnings)
        warnings = (*feeds.period_hint(builder), *warnings)
    chosen = {"table": source.reader.table, "is_query": source.reader.is_query}
    record = record.revised(reading=record.reading.model_copy(update=chosen))
    record, of_settings = with_policy(record, builder.policy)
    unstored = unstored_warnings([profile.name for profile in record.columns if profile.personal])
    warnings = (*broken_rule_warnings(scan, deliveries), *warnings, *unstored, *of_settings)
    suggested = RuleSuggester(record, table, deliveries).options()
    return _Recorded(record, options, summary, warnings, suggested_rules=suggested)


def _updated(source: Source, options: BaselineOptions) -> _Recorded:
    file, stored = _stored_feed(options, "--update")
    record = stored.record
    in_force = replace(options_in_force(record, file, options), max_rows=None)
    has_file_dates = record.feed and record.feed.file_dates
    for name in sorted(options.given - {*OVERRIDING, *ACTIONS, *RULE_OPTIONS, "effort"}):
        value = getattr(options, name)
        is_by_file = (name, value) == ("period", sources.BY_FILE) and has_file_dates
        if value != getattr(in_force, name) and not is_by_file:
            raise InputError(
                f"--update keeps the options of '{file}', and its --{name.replace('_', '-')} "
                "differs. Leave that out, or make the baseline again."
            )
    record, of_strays = without_old_strays(record)
    opened = sources.open_later(source, in_force, record)
    sources.limit_history(opened, len((*record.profiles, *record.ignored)))
    scan, rules = scan_and_rules(opened, options, record.rules, file)
    table = load_raw_table(opened, in_force)
    policy = StoragePolicy.of(table, options, record)
    refuse_unfit_rules(scan, options, policy)
    record, of_key = _with_rules(record, rules, policy, is_key_given=bool(options.key))
    later = LaterDeliveries(table, scan, in_force, policy, trusted=options.replace)
    update = later.added_to(record)
    warnings = (*stored.warnings, *update.warnings, *of_key, *of_strays, *table.warnings)
    return _Recorded(update.base, in_force, table.summary, warnings, update.added, stored.forgotten)


def _with_rules(
    record: Baseline, rules: StoredRules, policy: StoragePolicy, *, is_key_given: bool
) -> tuple[Baseline, list[Notice]]:
    """A feed's baseline with these rules, and any warnings. A new --key resets the key history."""
    assert record.feed
    if not is_key_given or (record.feed.last_values and rules.key == record.rules.key):
        return record.revised(rules=rules), []
    return last_values.with_key_history_reset(
        record.with_last_values(None).revised(rules=rules), policy
    )


def _after_forgetting(source: Source | None, options: BaselineOptions) -> _Recorded:
    """The stored baseline without the periods of --forget. Its format version is unchanged."""
    file, stored = _stored_feed(options, "--forget")
    is_itself = isinstance(source, str | Path) and Path(source).resolve() == Path(file).resolve()
    if source is not None and not is_itself:
        raise InputError("--forget reads no table. Leave it out, or add it with --update.")
    for name in sorted(options.given.intersection((*PRIVACY, *RULE_OPTIONS))):
        raise InputError(f"--{name} changes a baseline only with --update. Leave it out.")
    return stored


def _stored_feed(options: BaselineOptions, flag: str) -> tuple[str, _Recorded]:
    """The path that -o names, and the feed's baseline in it without the periods of --forget."""
    if (file := options.output) is None:
        raise InputError(f"{flag} needs the baseline to change. Name it with -o.")
    if not (feed := (record := read_baseline(file)).feed):
        raise InputError(
            f"{flag} changes a feed's history, and '{file}' was made without --period."
        )
    periods = [delivery.period for delivery in feed.deliveries]
    forgotten = tuple(feeds.named_periods(options.forget, periods, f"'{file}'"))
    record, warnings = without_periods(record, forgotten) if forgotten else (record, ())
    in_force, summary = restored_options(record, file), InputSummary(file, 0, 0, ())
    return file, _Recorded(record, in_force, summary, warnings, forgotten=forgotten)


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


def _load(opened: OpenSource, options: Options) -> tuple[Dataset, Prediction | None, RawTable]:
    """The dataset to fit, its model's predictions, and the table as `check` will read a later one.

    They come from one pass over the source.
    """
    has_model = bool(options.prediction or options.proba)
    requests = prediction_requests(options) if has_model else []
    with_model = with_implied_task(options) if has_model else options
    for_fits = plan_table(opened, with_model, requests, cap=options.row_cap)
    if options.period:
        sources.limit_history(opened, len(for_fits.rows.held_names))
    for_profiles = plan_raw_table(opened, options, cap=None if options.period else options.row_cap)
    dataset, model = build_dataset(for_fits.read()), None
    if options.period and dataset.is_sample:
        # The last warning is about the sample, and a feed's deliveries count every row.
        dataset = replace(dataset, warnings=dataset.warnings[:-1])
    if has_model:
        dataset, (model,) = extract_predictions(dataset, with_model)
        if dataset.target:
            truth_of(dataset, [model], options)  # refuses a --metric that does not fit
    return dataset, model, build_raw_table(for_profiles.read(blanks_codes=True))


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
            f"These {record.rows:,} rows are too few for `check` to pass a table. It can still "
            "fail one, and will otherwise exit with 4. Make the baseline from more rows."
        )
        yield Notice("few_rows", (), message)
    labelled = (p for p in record.columns if p.read_as == "categorical")
    if record.feed and record.feed.last_values:  # a key's labels are watched through their hashes
        labelled = (p for p in labelled if p.name not in record.rules.key)
    if rare := tuple(p.name for p in labelled if p.counts[-2] > sum(p.counts[:-2])):
        seen = (
            "may go undetected"
            if record.feed or not record.curve
            else "is detected only if the inputs as a whole predict the target worse"
        )
        message = (
            f"Most labels of {listed(rare)} are too rare to be stored, so damage there {seen}."
        )
        yield Notice("rare_labels", rare, message)
