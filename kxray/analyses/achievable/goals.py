"""--rows and --goal: what a larger table would reach, and how large it must be."""

import math
from collections.abc import Iterable

from kxray.analyses.achievable.result import Forecast, Goal
from kxray.core import InputError, did_you_mean
from kxray.information.ceiling import Assessment
from kxray.information.fitting import without_inputs
from kxray.metrics.table import METRICS, MetricName
from kxray.models.problem import Problem


def read_goal(text: str) -> tuple[MetricName, float]:
    name, _, written = (part.strip() for part in text.partition("="))
    name = name.rstrip("<> ").lower()  # as in auc>=0.85; the metric says which way is better
    try:
        value = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"--goal takes a metric and a number, as in auc=0.85, not {text!r}.")
    if name not in METRICS:
        raise InputError(f"--goal has no metric '{name}'. {did_you_mean(name, METRICS)}")
    low, high = METRICS[name].bounds
    if not low <= value <= high:
        limit = f"below {low:g}" if value < low else f"above {high:g}"
        raise InputError(f"No {METRICS[name].label} is {limit}, so --goal cannot be {written}.")
    return name, value


def check_goal(metric: MetricName, problem: Problem) -> None:
    if metric not in (scored := without_inputs(problem).metrics):
        raise InputError(
            f"--goal asks about {metric}, which '{problem.target.name}' is not scored by. "
            f"Choose one of {', '.join(scored)}."
        )


def forecasts(found: Assessment, sizes: Iterable[int], rows: int) -> tuple[Forecast, ...]:
    """For tables of these sizes, from one of `rows`."""
    return tuple(Forecast(size, found.forecast(size / rows)) for size in sizes)


def judge_goal(found: Assessment, metric: MetricName, value: float, rows: int) -> Goal:
    signed, is_open = METRICS[metric].sign * value, found.top_is_open(metric)
    verdict, growth = found.outlooks[metric].toward(signed, is_open)
    return Goal(metric, value, verdict, growth and growth.map(lambda times: round(times * rows)))
