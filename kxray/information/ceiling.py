"""Estimates the best achievable scores, by extrapolating the learners' learning curve."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats, Notice
from kxray.information.curve import CurvePosterior, CurvePrior
from kxray.information.fit import Fit
from kxray.information.generalized import TargetScale
from kxray.information.problem import Problem
from kxray.information.score_curve import VERDICTS, MoreRows, ScoreCurve
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic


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
        """The metric that verdicts rest on. Accuracy would miss a change in a rare class."""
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
        """The change in this metric that is comparable to a change of 1 in R²."""
        named = metric_named(metric)
        if named.higher_is_better:
            return named.attainable(self.truth)
        return self.metrics[metric].baseline.value

    def more_rows(self, metric: MetricName) -> MoreRows:
        return self.score_curves[metric].more_rows(self.unit(metric), self.is_underpowered)

    def top_is_open(self, metric: MetricName) -> bool:
        """Whether the best model may well lie beyond even the ceiling's interval."""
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
    may_steepen = may_steepen or problem.has_informative_text()
    extrapolator = _Extrapolator(
        problem, rows, fits, undetectable, may_steepen, problem.curve_prior()
    )
    ranges, curves = {}, {}
    for name, baseline in intervals(problem.baseline_scores(), problem.truth).items():
        metric, estimates = metric_named(name), [point.metrics[name] for point in points]
        curves[name] = curve = extrapolator.metric_curve(metric, baseline.value, estimates)
        ceiling = curve.ceiling.clip(metric.signed_estimate(baseline).low)
        ceiling = metric.signed_estimate(ceiling).clip(*metric.bounds)
        ranges[name] = MetricRange(
            baseline, estimates[-1], ceiling, full.predictions.for_metric(name).threshold
        )
    information = extrapolator.information_limit(scale).clip(0, scale.most_information)
    return Assessment(
        fit=full,
        information=information,
        scale=scale,
        metrics=ranges,
        curve=points,
        score_curves=curves,
        effective_rows=problem.effective_rows,
        undetectable=undetectable,
        truth=problem.truth,
        is_saturated=problem.is_saturated(full),
    )


@dataclass(frozen=True)
class _Extrapolator:
    """Extrapolates the learning curves of one problem."""

    problem: Problem
    rows: Sequence[float]
    fits: Sequence[Fit]
    undetectable: float
    may_steepen: bool
    prior: CurvePrior

    def metric_curve(
        self, metric: Metric, baseline: float, estimates: list[Estimate]
    ) -> ScoreCurve:
        perfect = metric.attainable(self.problem.truth)
        start, power = abs(perfect - baseline), metric.curve_power
        # Gaps are divided by the largest one, so that their squares cannot overflow.
        gaps = [abs(perfect - fit.metrics[metric.name].value) for fit in self.fits]
        unit = max(start, *gaps) or 1
        shortfall, shares = min(gaps[-1], start), np.divide(self.rows, self.rows[-1])

        def shortfall_of(fit: Fit) -> Statistic:
            score = fit.metrics[metric.name]
            gap = abs(perfect - score.value) / unit
            return Statistic(gap**power, score.influence / unit * power * gap ** (power - 1))

        def score_after(reductions: Floats) -> Floats:
            return np.asarray(metric.sign * perfect - shortfall * np.exp(-reductions / power))

        return ScoreCurve(
            posterior=self._posterior(shortfall_of, (start / unit) ** power),
            points=list(zip(shares, map(metric.signed_estimate, estimates), strict=True)),
            floor=metric.sign * baseline,
            score_after=score_after,
            undetectable=metric.gain_from_information(estimates[-1].value, self.undetectable),
            confidence=self.problem.sampling.confidence,
            may_steepen=self.may_steepen,
        )

    def information_limit(self, scale: TargetScale) -> Estimate:
        """Extrapolates the information to unlimited rows.

        The power law is fitted to the log loss for classes, and to 1 − generalized R² for numbers.
        """
        sampling, nats = self.problem.sampling, self.fits[-1].information
        reached, top = sampling.interval(nats).clip(0), max(nats.value, 0)
        if scale.classes:
            entropy, lost = scale.most_information, 0.0

            def log_loss(fit: Fit) -> Statistic:
                return Statistic(max(entropy - fit.information.value, 0), fit.information.influence)

            posterior = self._posterior(log_loss, entropy)

            def score_after(reductions: Floats) -> Floats:
                return np.asarray(entropy - max(entropy - top, 0) * np.exp(-reductions))
        else:
            posterior = self._posterior(_unexplained_share, 1)
            # Even with the true conditional mean, estimating the error density loses up to this
            # much.
            lost = top * (0.01 + 1.5 / sampling.weighted_rows**0.5)

            def score_after(reductions: Floats) -> Floats:
                return top + reductions / 2

        limit = ScoreCurve(
            posterior=posterior,
            points=[(1, reached)],
            floor=0,
            score_after=score_after,
            undetectable=self.undetectable,
            confidence=sampling.confidence,
            may_steepen=self.may_steepen,
        ).ceiling
        return Estimate(limit.value + lost / 4, limit.low, limit.high + lost)

    def _posterior(self, shortfall_of: Callable[[Fit], Statistic], start: float) -> CurvePosterior:
        """Where several blocks predict the same rows, a point is the mean of their own scores.

        Their spread adds to its error, and the gain from averaging them is counted apart.
        """
        samples = [list(map(shortfall_of, fit.by_block or [fit])) for fit in self.fits]
        points = [Statistic.mean_of(sample) for sample in samples]
        values = [[each.value for each in sample] for sample in samples]
        variances = [np.var(each, ddof=1) / len(each) if each[1:] else 0 for each in values]
        sampling, effective = self.problem.sampling, self.problem.effective_rows
        posterior = CurvePosterior.fit(
            self.rows, points, start, sampling, effective, self.prior, np.array(variances)
        )
        if 0 < (averaged := shortfall_of(self.fits[-1]).value) < points[-1].value:
            return posterior.after_reduction(math.log(points[-1].value / averaged))
        return posterior


def _unexplained_share(fit: Fit) -> Statistic:
    """1 − generalized R²."""
    share = math.exp(-2 * max(fit.information.value, 0))
    return Statistic(share, 2 * share * fit.information.influence)


def _point(problem: Problem, fit: Fit, rows: float, scale: TargetScale) -> CurvePoint:
    information = problem.sampling.interval(fit.information).clip(0, scale.most_information)
    return CurvePoint(round(rows), information, intervals(fit.metrics, problem.truth))
