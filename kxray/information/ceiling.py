"""From what the learners reached at several sizes to what any model could."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Estimate, Floats, Notice
from kxray.information.curve import CurvePosterior, CurvePrior
from kxray.information.fit import Fit
from kxray.information.generalized import TargetScale
from kxray.information.outlook import MoreRows, Outlook
from kxray.information.problem import Problem
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic

# Judgements. The top is open with fewer effective rows, or a curve that still promises this much,
# in units like those of R².
_FEW_ROWS, _STILL_CLIMBING = 1000, 0.08
_TOO_MUCH_HIDDEN = 0.02


@dataclass(frozen=True)
class MetricRange:
    baseline: Estimate  # with no inputs; for a series, of the better naive forecast
    reached: Estimate  # by kxray's learners, on held-out rows
    ceiling: Estimate  # by the best model, with unlimited rows
    threshold: float | None = None  # the probability from which the learners chose the positive


@dataclass(frozen=True)
class CurvePoint:
    """What the learners reached from so many training rows."""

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
    outlooks: dict[MetricName, Outlook]
    effective_rows: float
    hidden: float  # nats that so few rows could hide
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
        """What verdicts rest on. Accuracy would miss a change in the odds of a rare class."""
        usual = (*self.truth.leading_metrics, "r2", "auc", "log_loss")
        return next(name for name in usual if name in self.metrics)

    @property
    def is_thin(self) -> bool:
        """Whether the rows are too few to show that something is of little help."""
        return generalized_r2(self.hidden) > _TOO_MUCH_HIDDEN

    def forecast(self, growth: float) -> dict[MetricName, Estimate]:
        return {
            m.name: m.signed_estimate(self.outlooks[m.name].forecast(growth)).clip(*m.bounds)
            for m in map(metric_named, self.outlooks)
        }

    def unit(self, metric: MetricName) -> float:
        """A change in this metric that is as large as a whole point of R²."""
        named = metric_named(metric)
        if named.higher_is_better:
            return named.attainable(self.truth)
        return self.metrics[metric].baseline.value

    def more_rows(self, metric: MetricName) -> MoreRows:
        return self.outlooks[metric].more_rows(self.unit(metric), self.is_thin)

    def top_is_open(self, metric: MetricName) -> bool:
        """Whether the best model may well lie beyond even the ceiling's interval."""
        ceiling = self.metrics[metric].ceiling
        if metric_named(metric).perfect in (ceiling.low, ceiling.high):
            return False
        outlook = self.outlooks[metric]
        climbs = outlook.gain(math.inf).value > _STILL_CLIMBING * self.unit(metric)
        return climbs or outlook.may_steepen or round(self.effective_rows) < _FEW_ROWS


def assess(problem: Problem, may_steepen: bool = False) -> Assessment:
    sized = problem.learning_curve()
    rows, fits = zip(*sized, strict=True)
    scale, full = problem.target_scale(), fits[-1]
    points = tuple(_point(problem, fit, size, scale) for size, fit in sized)
    # A test's threshold, and the cost of naming a column.
    naming = 2 * math.log(len(problem.inputs.names) + 1)
    hidden = (problem.sampling.critical**2 + naming) / problem.effective_rows
    may_steepen = may_steepen or problem.has_informative_text()
    extension = _Extension(problem, rows, hidden, may_steepen, problem.curve_prior())
    ranges, outlooks = {}, {}
    for name, baseline in intervals(problem.baseline_scores(), problem.truth).items():
        metric, shown = metric_named(name), [point.metrics[name] for point in points]
        scores = [fit.metrics[name] for fit in fits]
        outlooks[name] = outlook = extension.of_metric(metric, baseline.value, scores, shown)
        ceiling = outlook.ceiling.clip(metric.signed_estimate(baseline).low)
        ceiling = metric.signed_estimate(ceiling).clip(*metric.bounds)
        ranges[name] = MetricRange(
            baseline, shown[-1], ceiling, full.predictions.for_metric(name).threshold
        )
    information = extension.of_information(fits, scale).clip(0, scale.most_information)
    return Assessment(
        fit=full,
        information=information,
        scale=scale,
        metrics=ranges,
        curve=points,
        outlooks=outlooks,
        effective_rows=problem.effective_rows,
        hidden=hidden,
        truth=problem.truth,
        is_saturated=problem.is_saturated(full),
    )


@dataclass(frozen=True)
class _Extension:
    problem: Problem
    rows: Sequence[float]
    hidden: float
    may_steepen: bool
    prior: CurvePrior

    def of_metric(
        self, metric: Metric, baseline: float, scores: list[Statistic], shown: list[Estimate]
    ) -> Outlook:
        perfect = metric.attainable(self.problem.truth)
        start, power = abs(perfect - baseline), metric.curve_power
        # A share of the largest, so that a square cannot overflow.
        unit = max(start, *(abs(perfect - score.value) for score in scores)) or 1
        gaps = [Statistic(abs(perfect - s.value) / unit, s.influence / unit) for s in scores]
        shortfalls = [
            Statistic(gap.value**power, gap.influence * power * gap.value ** (power - 1))
            for gap in gaps
        ]
        left, shares = min(gaps[-1].value * unit, start), np.divide(self.rows, self.rows[-1])

        def after(falls: Floats) -> Floats:
            return np.asarray(metric.sign * perfect - left * np.exp(-falls / power))

        return Outlook(
            self._curve(shortfalls, (start / unit) ** power),
            list(zip(shares, map(metric.signed_estimate, shown), strict=True)),
            metric.sign * baseline,
            after,
            metric.gain_from_information(shown[-1].value, self.hidden),
            self.problem.sampling.confidence,
            self.may_steepen,
        )

    def of_information(self, fits: Sequence[Fit], scale: TargetScale) -> Estimate:
        """What is left is the log loss for classes, and for numbers 1 − generalized R²."""
        sampling, nats = self.problem.sampling, [fit.information for fit in fits]
        reached, top = sampling.interval(nats[-1]).clip(0), max(nats[-1].value, 0)
        if scale.classes:
            entropy, lost = scale.most_information, 0.0
            shortfalls = [Statistic(max(entropy - n.value, 0), n.influence) for n in nats]
            curve = self._curve(shortfalls, entropy)

            def after(falls: Floats) -> Floats:
                return np.asarray(entropy - max(entropy - top, 0) * np.exp(-falls))
        else:
            lefts = [math.exp(-2 * max(each.value, 0)) for each in nats]
            pairs = zip(lefts, nats, strict=True)
            curve = self._curve([Statistic(left, 2 * left * n.influence) for left, n in pairs], 1)
            # Even from the true centre, estimating the noise's shape loses up to this share.
            lost = top * (0.01 + 1.5 / sampling.weighted_rows**0.5)

            def after(falls: Floats) -> Floats:
                return top + falls / 2

        doubts = self.hidden, sampling.confidence, self.may_steepen
        found = Outlook(curve, [(1, reached)], 0, after, *doubts).ceiling
        return Estimate(found.value + lost / 4, found.low, found.high + lost)

    def _curve(self, shortfalls: list[Statistic], start: float) -> CurvePosterior:
        sample = self.problem.sampling, self.problem.effective_rows
        return CurvePosterior.through(self.rows, shortfalls, start, *sample, self.prior)


def _point(problem: Problem, fit: Fit, rows: float, scale: TargetScale) -> CurvePoint:
    information = problem.sampling.interval(fit.information).clip(0, scale.most_information)
    return CurvePoint(round(rows), information, intervals(fit.metrics, problem.truth))
