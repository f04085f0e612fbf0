"""Is this project worth starting? The sections share one load, and the fits that they can."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any, cast

from kxray.analyses.achievable import estimate_ceiling, goals, new_request
from kxray.analyses.bias import bias
from kxray.analyses.select import search_columns
from kxray.analyses.suboptimality import audit, name_of, seen_request
from kxray.commands.command import Command
from kxray.commands.models import BIAS, SUBOPTIMALITY
from kxray.commands.overview import REPORT
from kxray.commands.tables import ACHIEVABLE, SELECT
from kxray.core import InputError, Notice, Options, Result, Run
from kxray.core.parallel import workers
from kxray.core.progress import as_part
from kxray.data.dataset import Source
from kxray.data.predictions.loading import prediction_requests, with_task
from kxray.data.survey import Survey
from kxray.io.names import match_columns
from kxray.models.loading import problem_of, survey_for_models
from kxray.overview.decision import decide
from kxray.overview.result import ReportResult, Sections
from kxray.selection.findings import kept_request

_OF_A_MODEL = ("prediction_kind", "threshold", "train", "model_features")
_OF_THE_TABLE = ("own_past", "repeated_entities", "saturated")
_OF_BIAS = ("favourable", "reference", "intersect", "bands")


def report(source: Source, *, train: Source | None = None, **shared: Any) -> ReportResult:
    """Say what is reachable for `target`, and where the next effort belongs.

    `sections` holds the results of `achievable` and `select`, of `suboptimality` given a
    `prediction`, and of `bias` given `by` too. `skipped` says why any of them is missing.
    """
    options, settings = REPORT.resolve(train=name_of(train), **shared)
    has_model = bool(options.prediction or options.proba)
    _check_needed(settings, has_model)
    given = shared | {"train": settings["train"]}
    found = _survey(source, options, settings, has_model)
    prepared = cache(lambda: problem_of(found.without("prediction")))

    def audited(own: Mapping[str, Any]) -> Result:
        return audit(found, own, train, prepared() if "achievable" in sections else None)

    work: dict[Command, Callable[[Mapping[str, Any]], Result]] = {
        ACHIEVABLE: lambda own: estimate_ceiling(*prepared(), own, source),
        SELECT: lambda own: search_columns(*prepared(), own),
    }
    work |= {SUBOPTIMALITY: audited} if has_model else {}
    work |= {BIAS: partial(_bias, source, given)} if settings["by"] else {}
    sections, skipped = dict[str, Result](), dict[str, str]()
    with workers(options):
        for command, section in work.items():
            try:
                with as_part(f"for {command.name}"):
                    sections[command.name] = section(command.resolve(**_taken(command, given))[1])
            except InputError as error:
                skipped[command.name] = str(error)
    if not sections:
        raise InputError(skipped["achievable"])
    target, typed = found.assignment.design["target"], cast(Sections, sections)
    warnings = tuple(dict.fromkeys(_warnings(sections, skipped)))
    summary = found.summary(next(iter(sections.values())).run.input.rows_used)
    effort, decision = decide(typed, skipped)
    return ReportResult(
        run=Run(REPORT.name, settings, summary, warnings),
        target=target,
        decision=decision,
        next_effort=effort,
        sections=typed,
        skipped=skipped,
    )


def _check_needed(settings: Mapping[str, Any], has_model: bool) -> None:
    """An option whose section is not asked for would be ignored unseen."""
    for names, is_there, needed in (
        (_OF_A_MODEL, has_model, "-p"),
        (_OF_BIAS, settings["by"], "--by"),
    ):
        for name in (name for name in names if settings[name] is not None and not is_there):
            raise InputError(f"--{name.replace('_', '-')} needs {needed}. Give both, or neither.")
    goals.read_goal(settings)


def _survey(
    source: Source, options: Options, settings: Mapping[str, Any], has_model: bool
) -> Survey:
    requests = [new_request(settings), kept_request(settings), seen_request(settings)]
    requests += prediction_requests(options) if has_model else []
    found = survey_for_models(source, with_task(options), requests)
    match_columns(settings["by"] or (), found.rows.names, "--by")
    return found


def _bias(source: Source, given: Mapping[str, Any], settings: Mapping[str, Any]) -> Result:
    """It counts every row, where the others take a sample, so it reads for itself."""
    return bias(source, **_taken(BIAS, given))


def _taken(command: Command, given: Mapping[str, Any]) -> dict[str, Any]:
    return {option.name: given[option.name] for option in command.options if option.name in given}


def _warnings(sections: Mapping[str, Result], skipped: Mapping[str, str]) -> Iterator[Notice]:
    for name, section in sections.items():
        # `achievable` weighs these by its fits, where the others only suspect.
        is_judged = name != "achievable" and "achievable" in sections
        yield from (w for w in section.warnings if not (is_judged and w.code in _OF_THE_TABLE))
    for name, reason in skipped.items():
        yield Notice("skipped", (), f"Left out the section {name}: {reason}")
