"""Records a healthy table, for `check` to compare later ones with."""

import os
from dataclasses import dataclass, replace
from typing import Any

from kxray.commands.monitoring import BASELINE
from kxray.core import Estimate, InputError, Kind, Notice, Options, Result, Run, Task, listed
from kxray.core.files import check_writable, write_file
from kxray.core.parallel import workers
from kxray.core.version import __version__
from kxray.data.dataset import Dataset, Source, load_dataset, load_table
from kxray.drift import joint, power
from kxray.drift.profiles import describe
from kxray.drift.record import Baseline, Profile
from kxray.drift.relations import Binned, find_relations
from kxray.drift.snapshot import Snapshot, chosen, design_columns, take_snapshot
from kxray.drift.storage import as_text, stored_settings
from kxray.guards.review import review
from kxray.information.fitting import ESTIMATOR_VERSION
from kxray.information.univariate import each_alone
from kxray.io.names import find_column
from kxray.metrics.table import MetricName
from kxray.models.problem import prepare

# The command line insists on a file. From Python one may want only the figures.
_FROM_PYTHON = BASELINE.requiring("target")


@dataclass(frozen=True)
class WatchedColumn:
    """`r2` is the generalized R² of the column alone, from its bins. `partners` are the inputs
    with which it interacts or is linked."""

    column: str
    kind: Kind
    blank: float
    r2: float | None
    partners: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class BaselineResult(Result):
    """`information` is what quick learners found in all inputs but dates, in nats.

    `rows_needed` is about how many labelled rows a table needs to pass; None if none could.
    """

    task: Task
    target: str
    rows: int
    rows_needed: int | None
    file: str | None
    information: Estimate | None
    columns: tuple[WatchedColumn, ...]
    headline_metric: MetricName | None = None
    metrics: dict[MetricName, Estimate] | None = None  # each --metric, from the same learners


def baseline(
    source: Source,
    *,
    target: str | None = None,
    output: str | os.PathLike[str] | None = None,
    **shared: Any,
) -> BaselineResult:
    """Describe a healthy table, and store that description in the JSON file `output`.

    The file holds counts and averages but no rows, and the options given here, so that
    `check(later, baseline=output)` needs no others.
    """
    options, settings = _FROM_PYTHON.resolve(target=target, output=output, **shared)
    file = settings["output"]
    if file == "-":
        raise InputError("The baseline needs a file, as the report takes standard output: -o FILE.")
    if file is not None:
        check_writable(file, [source, options.join])
    dataset = load_dataset(source, options, cap=options.row_cap)
    problem = prepare(dataset, options)
    options = _with_exact_names(options, dataset)
    if options.metric:  # on another night, another class may be the rarer
        options = replace(options, positive=problem.target.positive_label)
    with workers(options):
        warnings = review(dataset, problem)
        record = _record(source, dataset, problem.target.task, options)
    if file is not None:
        write_file(file, as_text(record), [source, options.join])
    needed = power.rows_needed(record)
    return BaselineResult(
        run=Run("baseline", settings, dataset.summary, (*warnings, *_limits(record, needed))),
        task=record.task,
        target=record.target.name,
        rows=record.rows,
        rows_needed=needed,
        file=file,
        information=next((r.estimate(options.confidence) for r in record.curve[-1:]), None),
        columns=_watched(record),
        headline_metric=next(iter(options.metric), None),
        metrics=joint.read_scores(record.curve, record.rows) or None,
    )


def _with_exact_names(options: Options, dataset: Dataset) -> Options:
    """A name may be typed in another case, but a later table must have the very column."""
    names = [column.name for column in dataset.summary.columns]
    typed = {"target": str(options.target), **design_columns(options)}
    exact: dict[str, Any] = {role: find_column(n, names, f"--{role}") for role, n in typed.items()}
    return replace(options, **exact)


def _record(source: Source, dataset: Dataset, task: Task, options: Options) -> Baseline:
    # Read again as `check` will read it, which keeps the rows whose target is blank.
    table, target = load_table(source, options, cap=options.row_cap), str(options.target)
    kinds = _kinds(dataset, options)
    outcome: Kind = "numeric" if task == "regression" else "categorical"
    snapshot = take_snapshot(table, kinds | {target: outcome}, options)
    frame, design = snapshot.frame, snapshot.design
    profiles = {
        name: describe(frame[name], kind, design)
        for name, kind in kinds.items()
        if name in frame and frame[name].notna().any()
    }
    inputs = joint.inputs_among(profiles.values())
    alone = _each_alone(snapshot, inputs, task, options)
    aim = describe(frame[target], outcome, design, target=True)
    unfilled = {c.name for c in dataset.summary.columns if c.kind == "empty"}
    columns = (p.model_copy(update={"information": alone.get(n)}) for n, p in profiles.items())
    binned = Binned(profiles | {target: aim}, target, frame, design)
    return Baseline(
        kxray_version=__version__,
        estimator_version=ESTIMATOR_VERSION,
        settings=stored_settings(options),
        rows=int(frame[target].notna().sum()),
        repeated=round(snapshot.repeated, 4),
        task=task,
        curve=joint.learning_curve(snapshot, inputs, task, options),
        target=aim,
        columns=tuple(columns),
        ignored=tuple(n for n in table.frame.columns if n not in {*profiles, *unfilled, target}),
        relations=find_relations(binned, options.seed),
    )


def _kinds(dataset: Dataset, options: Options) -> dict[str, Kind]:
    """The inputs; and identifiers, text and constants, which are watched only for going blank."""
    found = {column.name: column.kind for column in dataset.summary.columns}
    by_type: dict[str, Kind] = {"f": "numeric", "M": "datetime"}
    kinds: dict[str, Kind] = {}
    for name in chosen(list(found), options):
        if name in dataset.inputs:
            kinds[name] = by_type.get(dataset.inputs[name].dtype.kind, "categorical")
        elif found[name] in ("identifier", "text", "constant"):
            kinds[name] = found[name]
    return kinds


def _each_alone(
    snapshot: Snapshot, inputs: list[str], task: Task, options: Options
) -> dict[str, float]:
    problem = joint.problem_of(snapshot, inputs, task, joint.MOST_ROWS, options)
    return {name: round(e.value, 4) for name, e in each_alone(problem).items()} if problem else {}


def _watched(record: Baseline) -> tuple[WatchedColumn, ...]:
    alone = power.r2_alone(record)
    partners: dict[str, list[str]] = {name: [] for name in record.profiles}
    for relation in record.relations:
        members = [n for n in (*relation.columns, relation.against) if n != record.target.name]
        for name in members:
            partners[name] += [other for other in members if other not in (name, *partners[name])]
    columns = (
        WatchedColumn(p.name, p.kind, _blank(p), alone.get(p.name), tuple(partners[p.name]))
        for p in record.columns
    )
    return tuple(sorted(columns, key=lambda c: (c.r2 is None, -(c.r2 or 0), c.column)))


def _blank(profile: Profile) -> float:
    return profile.counts[-1] / sum(profile.counts)


def _limits(record: Baseline, rows_needed: int | None) -> list[Notice]:
    notices = []
    if rows_needed is None:
        message = (
            f"These {record.rows:,} rows show too little for `check` to pass a table: it can still "
            "fail one, and will otherwise exit with 4. Make the baseline from more rows."
        )
        notices.append(Notice("few_rows", (), message))
    labelled = (p for p in record.columns if p.kind == "categorical")
    if scattered := tuple(p.name for p in labelled if p.counts[-2] > sum(p.counts[:-2])):
        message = (
            f"Most labels of {listed(scattered)} are too rare to be stored, so damage there shows "
            "only in the joint information."
        )
        notices.append(Notice("rare_labels", scattered, message))
    return notices
