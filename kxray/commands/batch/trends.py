"""Chooses the figures of a report that a batch's history stores, and builds their trends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kxray.commands.batch.history import HistoryLine
from kxray.commands.job import Job
from kxray.core import Estimate
from kxray.reporting.gates.paths import (
    ESTIMATE_KEYS,
    Wildcard,
    format_path,
    gated_figures,
    is_estimate,
    read_path,
    resolve_path,
)
from kxray.reporting.gates.paths import Path as FigurePath
from kxray.reporting.gates.rules import GateRule
from kxray.reporting.masking.text import MASK

MOST_FIGURES = 12


@dataclass(frozen=True)
class TrendPoint:
    time: str
    exit_status: int
    figure: Estimate


@dataclass(frozen=True)
class Trend:
    """The time series of one reported number over the runs of job `name`, oldest point first.

    `path` locates the number in the JSON report, and `source` is the job's latest data file.
    `limits` are the thresholds that the job's requirements set for the number.
    """

    name: str
    source: str
    path: str
    limits: tuple[float, ...]
    points: tuple[TrendPoint, ...]


def key_figures(report: Mapping[str, Any], job: Job) -> dict[str, Estimate]:
    """The numbers of a JSON report to store in the history, keyed by their path in the report.

    They are those that --require names, the command's main figures and the number of rows. Figures
    of a group or class whose name is masked for privacy are left out, since the placeholder names
    are numbered anew in each run.
    """
    main = [read_path(path)[0] for path in job.command.trend_paths]
    if template := job.command.metric_trend_path:
        asked = job.options.metric or (("rmse",) if job.options.horizon else ())
        main = [read_path(template.format(name))[0] for name in asked] + main
    figures = {
        format_path(match.path): estimate
        for path in (*(_without_interval_end(rule.path) for rule in job.rules), *main)
        for match in resolve_path(gated_figures(report), path)
        if (estimate := _as_estimate(match.value)) and not MASK.search(format_path(match.path))
    }
    rows = report["input"]["rows"]
    return dict(list(figures.items())[:MOST_FIGURES]) | {"rows": Estimate(rows, rows, rows)}


def trends(
    latest: Sequence[HistoryLine],
    past_runs: Sequence[Sequence[HistoryLine]],
    rules: Mapping[str, Sequence[GateRule]],
) -> tuple[Trend, ...]:
    """A trend for each figure of the `latest` lines that has at least two values.

    `past_runs` holds the recent lines for each of `latest`, and `rules` each job's requirements.
    """
    followed = []
    for current, lines in zip(latest, past_runs, strict=True):
        for path in current.figures:
            points = [
                TrendPoint(line.time, line.exit_status, line.figures[path])
                for line in lines
                if path in line.figures
            ]
            if len(points) > 1:
                limits = tuple(
                    float(rule.operand) for rule in rules[current.name] if _applies_to(rule, path)
                )
                followed.append(Trend(current.name, current.source, path, limits, tuple(points)))
    return tuple(followed)


def _applies_to(rule: GateRule, figure: str) -> bool:
    watched, path = _without_interval_end(rule.path), read_path(figure)[0]
    pairs = zip(watched, path, strict=False)
    return len(watched) == len(path) and all(
        step in (Wildcard.ANY_MEMBER, actual) for step, actual in pairs
    )


def _without_interval_end(path: FigurePath) -> FigurePath:
    """The path without a final "value", "low" or "high": `auc.low` becomes `auc`."""
    return path[:-1] if path[-1] in ESTIMATE_KEYS else path


def _as_estimate(value: Any) -> Estimate | None:
    if is_estimate(value):
        return Estimate(**value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return Estimate(value, value, value) if is_number else None
