"""Is this project worth starting? The sections share one load, and the fits that they can."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import cast

from kxray.commands.achievable import goals
from kxray.commands.achievable.options import AchievableOptions
from kxray.commands.achievable.run import estimate_ceiling, new_request
from kxray.commands.bias.options import BiasOptions
from kxray.commands.bias.run import run as run_bias
from kxray.commands.report.decision import decide
from kxray.commands.report.options import COMMAND, ReportOptions
from kxray.commands.report.result import ReportResult, Sections
from kxray.commands.select.findings import kept_request
from kxray.commands.select.options import SelectOptions
from kxray.commands.select.run import search_columns
from kxray.commands.suboptimality.options import SuboptimalityOptions
from kxray.commands.suboptimality.run import audit, seen_request
from kxray.core import InputError, Notice
from kxray.core.parallel import workers
from kxray.core.progress import as_part
from kxray.data.dataset import Source
from kxray.data.predictions.loading import prediction_requests, with_task
from kxray.data.survey import Survey
from kxray.io.names import match_columns
from kxray.models.loading import problem_of, survey_for_models
from kxray.reporting.result import Result, Run

_OF_A_MODEL = ("prediction_kind", "threshold", "train", "model_features")
_OF_THE_TABLE = ("own_past", "repeated_entities", "saturated")
_OF_BIAS = ("favourable", "reference", "intersect", "bands")


def run(source: Source, options: ReportOptions) -> ReportResult:
    """Say what is reachable for `target`, and where the next effort belongs.

    `sections` holds the results of `achievable` and `select`, of `suboptimality` given a
    `prediction`, and of `bias` given `by` too. `skipped` says why any of them is missing.
    """
    has_model = bool(options.prediction or options.proba)
    _check_needed(options, has_model)
    found = _survey(source, options, has_model)
    prepared = cache(lambda: problem_of(found.without("prediction")))
    work: dict[str, Callable[[], Result]] = {
        "achievable": lambda: estimate_ceiling(
            *prepared(), AchievableOptions.taken_from(options), source
        ),
        "select": lambda: search_columns(*prepared(), SelectOptions.taken_from(options)),
    }
    if has_model:
        work["suboptimality"] = lambda: audit(
            found,
            SuboptimalityOptions.taken_from(options),
            prepared() if "achievable" in sections else None,
        )
    if options.by:
        # It counts every row, where the others take a sample, so it reads for itself.
        work["bias"] = lambda: run_bias(source, BiasOptions.taken_from(options))
    sections: dict[str, Result] = {}
    skipped: dict[str, str] = {}
    with workers(options):
        for name, section in work.items():
            try:
                with as_part(f"for {name}"):
                    sections[name] = section()
            except InputError as error:
                skipped[name] = str(error)
    if not sections:
        raise InputError(skipped["achievable"])
    target, typed = found.assignment.design["target"], cast(Sections, sections)
    warnings = tuple(dict.fromkeys(_warnings(sections, skipped)))
    summary = found.summary(next(iter(sections.values())).run.input.rows_used)
    effort, decision = decide(typed, skipped)
    return ReportResult(
        run=Run(COMMAND.name, options, summary, warnings),
        target=target,
        decision=decision,
        next_effort=effort,
        sections=typed,
        skipped=skipped,
    )


def _check_needed(options: ReportOptions, has_model: bool) -> None:
    """An option whose section is not asked for would be ignored unseen."""
    for names, is_there, needed in (
        (_OF_A_MODEL, has_model, "-p"),
        (_OF_BIAS, options.by, "--by"),
    ):
        for name in (name for name in names if name in options.given and not is_there):
            raise InputError(f"--{name.replace('_', '-')} needs {needed}. Give both, or neither.")
    goals.read_goal(options)


def _survey(source: Source, options: ReportOptions, has_model: bool) -> Survey:
    requests = [new_request(options), kept_request(options), seen_request(options)]
    requests += prediction_requests(options) if has_model else []
    found = survey_for_models(source, with_task(options), requests)
    match_columns(options.by, found.rows.names, "--by")
    return found


def _warnings(sections: Mapping[str, Result], skipped: Mapping[str, str]) -> Iterator[Notice]:
    for name, section in sections.items():
        # `achievable` weighs these by its fits, where the others only suspect.
        is_judged = name != "achievable" and "achievable" in sections
        yield from (w for w in section.warnings if not (is_judged and w.code in _OF_THE_TABLE))
    for name, reason in skipped.items():
        yield Notice("skipped", (), f"Left out the section {name}: {reason}")
