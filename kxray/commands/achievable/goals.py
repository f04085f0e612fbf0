"""--rows and --goal: what a larger table would reach, and how large it must be."""

import math
from collections.abc import Iterable
from dataclasses import replace

from kxray.commands.achievable.options import AchievableOptions
from kxray.commands.achievable.result import Forecast, Goal
from kxray.core import InputError
from kxray.design.choice import Design
from kxray.design.findings import Findings
from kxray.information.ceiling import Assessment
from kxray.information.score_curve import MoreRows
from kxray.metrics.requests import check_name, check_target
from kxray.metrics.table import MetricName, metric_named, reported
from kxray.study.study import Study


def read_goal(options: AchievableOptions) -> tuple[MetricName, float] | None:
    """Parse --goal into a metric and a value. A number alone refers to the first --metric."""
    if (text := options.goal) is None:
        return None
    name, _, written = (part.strip() for part in text.rpartition("="))
    # As in auc>=0.85; the metric says which way is better.
    name = name.rstrip("<> ").lower() or next(iter(options.metric), "")
    try:
        value = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not (name and math.isfinite(value)):
        raise InputError(f"--goal takes a metric and a number, as in auc=0.85, not {text!r}.")
    check_name(name, "--goal")
    low, high = (metric := metric_named(name)).bounds
    if not low <= value <= high:
        limit = f"below {low:g}" if value < low else f"above {high:g}"
        raise InputError(f"No {metric.label} is {limit}, so --goal cannot be {written}.")
    return name, value


def design_with_metric(metric: MetricName, study: Study) -> Design:
    """The study's choice of columns, split and metrics, with `metric` added if it lacks it."""
    design, problem = study.designs.main, study.problem()
    check_target([metric], problem.target, "--goal")
    is_reported = metric in (each.name for each in reported(problem.truth))
    return design if is_reported else replace(design, metrics=(*design.metrics, metric))


def forecasts(assessment: Assessment, sizes: Iterable[int], rows: int) -> tuple[Forecast, ...]:
    """The scores to expect from tables of these sizes, given that this one has `rows` rows."""
    return tuple(Forecast(size, assessment.forecast(size / rows)) for size in sizes)


def judge_goal(
    assessment: Assessment, findings: Findings, metric: MetricName, value: float, rows: int
) -> Goal:
    signed, is_open = metric_named(metric).sign * value, assessment.top_is_open(metric)
    curve = assessment.score_curves[metric]
    verdict, growth = curve.goal_verdict(signed, is_open)
    if verdict != "reached" and rests_on_outliers(metric, findings):
        return Goal(metric, value, "unclear", None)
    needed = growth and growth.map(lambda times: round(times * rows))
    return Goal(metric, value, verdict, needed, round(curve.chance_of(signed), 2))


def more_rows(assessment: Assessment, findings: Findings, metric: MetricName) -> MoreRows:
    return "unclear" if is_dominated_by_outliers(metric, findings) else assessment.more_rows(metric)


def is_dominated_by_outliers(metric: MetricName, findings: Findings) -> bool:
    """Whether a few extreme target values hold half or more of the variance, and affect `metric`.

    The metrics that they affect are R², RMSE, MAE and Poisson deviance.
    """
    outliers = findings.outliers
    return bool(outliers and outliers.dominate and rests_on_outliers(metric, findings))


def rests_on_outliers(metric: MetricName, findings: Findings) -> bool:
    """Whether the target has outliers, which may be typing errors, that distort this metric.

    Any detected outliers count for R², RMSE and Poisson deviance. For MAE they must hold at least
    half of the target's variance. For other metrics the answer is False.
    """
    outliers = findings.outliers
    return bool(
        outliers
        and (metric in ("r2", "rmse", "poisson") or (metric == "mae" and outliers.dominate))
    )
