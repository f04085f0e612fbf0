"""Is this project worth starting? The sections share one reading of the table, and their fits."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, cast

from kxray.commands.achievable import goals
from kxray.commands.achievable.options import AchievableOptions
from kxray.commands.achievable.run import estimate_ceiling, new_request
from kxray.commands.bias.options import BiasOptions
from kxray.commands.bias.run import audit_groups, plan_reading
from kxray.commands.report.column_effects import ColumnEffect, column_effects
from kxray.commands.report.columns_view import MOST_COLUMNS
from kxray.commands.report.decision import decide
from kxray.commands.report.label_cost import label_cost
from kxray.commands.report.options import COMMAND, ReportOptions
from kxray.commands.report.result import ReportResult, Sections
from kxray.commands.select.findings import kept_request
from kxray.commands.select.options import SelectOptions
from kxray.commands.select.run import search_columns
from kxray.commands.suboptimality.options import SuboptimalityOptions
from kxray.commands.suboptimality.run import audit, seen_request
from kxray.core import InputError, Notice
from kxray.core.errors import NotFoundError
from kxray.core.parallel import workers
from kxray.core.progress import as_part
from kxray.data.dataset import Source
from kxray.data.predictions.loading import prediction_requests, with_implied_task
from kxray.io.names import match_columns
from kxray.io.rows import OpenSource
from kxray.related.requests import own_options
from kxray.reporting.result import Reading, Result, Run
from kxray.study.loading import read_for_study, study_of
from kxray.study.study import Study

_MODEL_OPTIONS = ("prediction_kind", "threshold", "train", "model_features")
_BIAS_OPTIONS = ("favourable", "reference", "intersect", "bands")


def run(source: Source, options: ReportOptions) -> ReportResult:
    """Estimate how well `target` can be predicted, and advise on what to work on next.

    `sections` holds the results of `achievable` and `select`. With `prediction` it also holds that
    of `suboptimality`, and with both `prediction` and `by` that of `bias`. `skipped` says why any
    of them is missing.
    """
    has_model = bool(options.prediction or options.proba)
    _check_needed(options, has_model)
    opened = OpenSource(source, own_options(options))
    match_columns(options.by, opened.names, "--by")
    work: dict[str, Callable[[], Result]] = {}
    # `bias` counts every row, where the others take a sample. One pass over the file serves both.
    bias_options = BiasOptions.taken_from(own_options(options))
    bias_plan = plan_reading(opened, bias_options) if options.by and has_model else None
    requests = [new_request(options), kept_request(options), seen_request(options)]
    requests += prediction_requests(options) if has_model else []
    table = read_for_study(source, with_implied_task(options), requests, opened)
    study = cache(lambda: study_of(table.without("prediction"), options.test))
    if options.test is not None:
        study()  # raises now, so that a bad test table is an error and not a skipped section
    work["achievable"] = lambda: estimate_ceiling(
        study(), AchievableOptions.taken_from(options), source
    )
    work["select"] = lambda: search_columns(study(), SelectOptions.taken_from(options))
    if has_model:
        work["suboptimality"] = lambda: audit(
            table,
            SuboptimalityOptions.taken_from(options),
            study() if "achievable" in sections else None,
        )
    if options.by:
        work["bias"] = lambda: audit_groups(
            bias_plan or plan_reading(opened, bias_options), bias_options
        )
    sections: dict[str, Result] = {}
    skipped: dict[str, str] = {}
    with workers(options):
        for name, section in work.items():
            try:
                with as_part(f"for {name}"):
                    sections[name] = section()
            except NotFoundError:
                raise
            except InputError as error:
                skipped[name] = str(error)
        labels = label_cost(study(), options) if "achievable" in sections else None
    if not sections:
        raise InputError(skipped["achievable"])
    target, typed = table.assignment.column_by_role["target"], cast(Sections, sections)
    warnings = tuple(dict.fromkeys(_warnings(typed, skipped)))
    first = next(iter(sections.values())).run.input
    roles = {column.name: column.role for column in first.columns}
    summary = table.summary(first.rows_used)
    columns = tuple(
        replace(c, role=roles.get(c.name, c.role)) if c.role == "input" else c
        for c in summary.columns
    )
    columns += tuple(c for c in first.columns if c.name not in table.columns)  # derived ones
    effort, decision = decide(typed, skipped, labels)
    result = ReportResult(
        run=Run(COMMAND.name, options, replace(summary, columns=columns), warnings),
        target=target,
        decision=decision,
        next_effort=effort,
        **_of_related_tables(typed),
        labels=labels,
        sections=typed,
        skipped=skipped,
        _effects=_effects(study(), typed) if "achievable" in sections else (),
    )
    return result._with_readings(_other_readings(result, sections))


def _effects(study: Study, sections: Sections) -> tuple[ColumnEffect, ...]:
    """The target's mean by level of each selected column, and of the strongest single predictors.

    It is empty for a forecast, whose models use earlier values of the columns.
    """
    if study.options.horizon:
        return ()
    selected = sections["select"].selected[:MOST_COLUMNS] if "select" in sections else ()
    names = dict.fromkeys([*selected, *sections["achievable"].strongest])
    return column_effects(study.as_used(), [*names], study.options.confidence)


def _of_related_tables(sections: Sections) -> dict[str, Any]:
    achievable = sections.get("achievable")
    return {"related": achievable.related, "alone": achievable.alone} if achievable else {}


def _other_readings(result: ReportResult, sections: Mapping[str, Result]) -> Iterator[Reading]:
    """The report under each alternative assumption that any of its sections has."""
    by_assumption: dict[str, dict[str, Reading]] = defaultdict(dict)
    for name, section in sections.items():
        for reading in section.run.other_readings:
            by_assumption[reading.assumption][name] = reading
    for readings in by_assumption.values():
        changed = cast(Sections, {**sections, **{n: each.result for n, each in readings.items()}})
        effort, decision = decide(changed, result.skipped, result.labels)
        other = replace(
            result,
            sections=changed,
            next_effort=effort,
            decision=decision,
            **_of_related_tables(changed),
        )
        yield replace(next(iter(readings.values())), result=other)


def _check_needed(options: ReportOptions, has_model: bool) -> None:
    """Refuse an option whose section was not asked for, as it would be silently ignored."""
    for names, is_there, needed in (
        (_MODEL_OPTIONS, has_model, "-p"),
        (_BIAS_OPTIONS, options.by, "--by"),
    ):
        for name in (name for name in names if name in options.given and not is_there):
            raise InputError(f"--{name.replace('_', '-')} needs {needed}. Give both, or neither.")
    if has_model and options.test is not None:
        raise InputError(
            "--test and a model's predictions do not go together. Give the table that holds the "
            "predictions as FILE, and the training rows as --train."
        )
    goals.read_goal(options)


def _warnings(sections: Sections, skipped: Mapping[str, str]) -> Iterator[Notice]:
    """The warnings of all sections, and one for each skipped section.

    Warnings from the data checks, such as for leaks, are taken from `achievable` if it ran, since
    its fits have tested them.
    """
    achievable = sections.get("achievable")
    suspected = {
        notice
        for section in (sections.get("select"), sections.get("suboptimality"))
        if achievable and section
        for notice in section._findings.notices
    }
    for section in cast(Mapping[str, Result], sections).values():
        yield from (w for w in section.warnings if section is achievable or w not in suspected)
    for name, reason in skipped.items():
        yield Notice("skipped", (), f"Left out the section {name}: {reason}")
