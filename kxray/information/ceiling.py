"""Estimates the best achievable scores, by extrapolating the learners' learning curve."""

import math
from dataclasses import dataclass

from kxray.core import Estimate, Notice
from kxray.information.extrapolation import Extrapolator, lost_to_density
from kxray.information.fit import Fit
from kxray.information.generalized import TargetScale
from kxray.information.problem import Problem
from kxray.information.score_curve import VERDICTS, MoreRows, ScoreCurve
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.information import generalized_r2


@dataclass(frozen=True)
class MetricRange:
    baseline: Estimate  # with no inputs; for a series, of the best naive forecast or average
    reached: Estimate  # by kxray's learners, on held-out rows
    ceiling: Estimate  # by the best model, with unlimited rows
    threshold: float | None = None  # the probability from which the learners chose the positive


@dataclass(frozen=True)
class CurvePoint:
    """The learners' scores with `rows` training rows: one point of the learning curve."""

    rows: int
    mutual_information: Estimate
    metrics: dict[MetricName, Estimate]


@dataclass(frozen=True)
class Assessment:
    fit: Fit
    information: Estimate
    # The part of it that more rows would teach the learners. The rest is `lost_to_density`.
    learnable_information: Estimate
    scale: TargetScale
    metrics: dict[MetricName, MetricRange]
    curve: tuple[CurvePoint, ...]
    score_curves: dict[MetricName, ScoreCurve]
    effective_rows: float
    undetectable: float  # the most information, in nats, that this sample size could fail to detect
    truth: Truth
    is_saturated: bool  # whether `information` is only a lower bound

    @property
    def warnings(self) -> tuple[Notice, ...]:
        name = self.truth.target.name
        message = (
            f"'{name}' is, or nearly is, an exact function of the inputs. Its information may be "
            'infinite, so read that figure as "at least". Check that no input is computed from it.'
        )
        return (Notice("saturated", (name,), message),) if self.is_saturated else ()

    @property
    def deciding_metric(self) -> MetricName:
        """The metric on which verdicts, such as whether more rows would help, are based.

        It is the first that the user asked for, or else RMSE for a forecast, R², AUC or log loss.
        Accuracy is not a default, since it would miss a change in a rare class.
        """
        usual = (*self.truth.leading_metrics, "r2", "auc", "log_loss")
        return next(name for name in usual if name in self.metrics)

    @property
    def is_underpowered(self) -> bool:
        """Whether the sample is too small to rule out a worthwhile gain."""
        return generalized_r2(self.undetectable) > VERDICTS.most_undetectable

    def forecast(self, growth: float) -> dict[MetricName, Estimate]:
        return {
            m.name: m.signed_estimate(self.score_curves[m.name].forecast(growth)).clip(*m.bounds)
            for m in map(metric_named, self.score_curves)
        }

    def unit(self, metric: MetricName) -> float:
        """The scale by which gains in `metric` are divided, to be comparable with gains in R².

        It is the best attainable score if higher is better, and otherwise the baseline's error.
        """
        named = metric_named(metric)
        if named.higher_is_better:
            return named.attainable(self.truth)
        return self.metrics[metric].baseline.value

    def more_rows(self, metric: MetricName) -> MoreRows:
        return self.score_curves[metric].more_rows(self.unit(metric), self.is_underpowered)

    def top_is_open(self, metric: MetricName) -> bool:
        """Whether the best achievable score may well be better than its whole estimated interval.

        That is so if the learning curve is still rising or may steepen, or if there are few rows,
        unless the interval already reaches a perfect score.
        """
        ceiling = self.metrics[metric].ceiling
        if metric_named(metric).perfect in (ceiling.low, ceiling.high):
            return False
        curve = self.score_curves[metric]
        is_rising = curve.gain(math.inf).value > VERDICTS.open_gain * self.unit(metric)
        has_few_rows = round(self.effective_rows) < VERDICTS.open_rows
        return is_rising or curve.may_steepen or has_few_rows


def assess(problem: Problem, may_steepen: bool = False) -> Assessment:
    sized = problem.learning_curve()
    rows, fits = zip(*sized, strict=True)
    scale, full = problem.target_scale(), fits[-1]
    points = tuple(_point(problem, fit, size, scale) for size, fit in sized)
    # The squared critical value, plus a penalty for choosing among the columns.
    selection_penalty = 2 * math.log(len(problem.inputs.names) + 1)
    undetectable = (problem.sampling.critical**2 + selection_penalty) / problem.effective_rows
    prior = problem.curve_prior(fits, has_group_effects=may_steepen)
    may_steepen = may_steepen or problem.has_informative_text()
    extrapolator = Extrapolator(problem, rows, fits, undetectable, may_steepen, prior)
    baselines = intervals(problem.baseline_scores(), problem.truth)
    ranges, curves = {}, extrapolator.metric_curves(baselines, [each.metrics for each in points])
    for name, baseline in baselines.items():
        metric = metric_named(name)
        ceiling = curves[name].ceiling.clip(metric.signed_estimate(baseline).low)
        ceiling = metric.signed_estimate(ceiling).clip(*metric.bounds)
        ranges[name] = MetricRange(
            baseline, points[-1].metrics[name], ceiling, full.predictions.for_metric(name).threshold
        )
    limit = extrapolator.information_limit(scale).clip(0, scale.most_information)
    lost = lost_to_density(full, scale, problem.sampling.weighted_rows)
    information = Estimate(limit.value + lost.value, limit.low, limit.high + lost.high)
    information = information.clip(0, scale.most_information)
    return Assessment(
        fit=full,
        information=information,
        learnable_information=limit,
        scale=scale,
        metrics=ranges,
        curve=points,
        score_curves=curves,
        effective_rows=problem.effective_rows,
        undetectable=undetectable,
        truth=problem.truth,
        is_saturated=problem.is_saturated(full),
    )


def _point(problem: Problem, fit: Fit, rows: float, scale: TargetScale) -> CurvePoint:
    information = problem.sampling.interval(fit.information).clip(0, scale.most_information)
    return CurvePoint(round(rows), information, intervals(fit.metrics, problem.truth))
