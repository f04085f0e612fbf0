"""Which figures of a report are worth following from run to run, and their course so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kxray.commands.batch.history import Line
from kxray.commands.job import Job
from kxray.core import Estimate
from kxray.reporting.gates.paths import ENDS, Every, follow, gated, is_estimate, read_path, spell
from kxray.reporting.gates.paths import Path as FigurePath
from kxray.reporting.gates.rules import Rule

MOST_FIGURES = 12


@dataclass(frozen=True)
class Point:
    time: str
    exit_status: int
    figure: Estimate


@dataclass(frozen=True)
class Trend:
    """One figure of one job, oldest point first. `source` is the job's latest file.

    `limits` are the numbers that the job's requirements compare the figure with.
    """

    name: str
    source: str
    path: str
    limits: tuple[float, ...]
    points: tuple[Point, ...]


def key_figures(report: Mapping[str, Any], job: Job) -> dict[str, Estimate]:
    """Those that requirements watch, then the command's main ones, then the number of rows."""
    main = [read_path(path)[0] for path in job.command.trend_paths]
    if template := job.command.metric_trend_path:
        asked = job.options.metric or (("rmse",) if job.options.horizon else ())
        main = [read_path(template.format(name))[0] for name in asked] + main
    figures = {
        spell(place.path): estimate
        for path in (*(_whole(rule.path) for rule in job.rules), *main)
        for place in follow(gated(report), path)
        if (estimate := _as_estimate(place.value))
    }
    rows = report["input"]["rows"]
    return dict(list(figures.items())[:MOST_FIGURES]) | {"rows": Estimate(rows, rows, rows)}


def trends(
    latest: Sequence[Line], courses: Sequence[Sequence[Line]], rules: Mapping[str, Sequence[Rule]]
) -> tuple[Trend, ...]:
    """`courses` holds the last runs of each of `latest`, and `rules` each job's requirements."""
    found = []
    for now, lines in zip(latest, courses, strict=True):
        for path in now.figures:
            points = [
                Point(x.time, x.exit_status, x.figures[path]) for x in lines if path in x.figures
            ]
            if len(points) > 1:
                limits = tuple(float(rule.word) for rule in rules[now.name] if _watches(rule, path))
                found.append(Trend(now.name, now.source, path, limits, tuple(points)))
    return tuple(found)


def _watches(rule: Rule, figure: str) -> bool:
    watched, path = _whole(rule.path), read_path(figure)[0]
    pairs = zip(watched, path, strict=False)
    return len(watched) == len(path) and all(step in (Every.MEMBER, own) for step, own in pairs)


def _whole(path: FigurePath) -> FigurePath:
    """A requirement on one end of an interval is followed with the whole interval."""
    return path[:-1] if path[-1] in ENDS else path


def _as_estimate(value: Any) -> Estimate | None:
    if is_estimate(value):
        return Estimate(**value)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return Estimate(value, value, value) if is_number else None
