"""From what the learners reached to what any model could: the learning curve, extended.

If the distance to the ceiling falls as rows^−a, and going from the tuning splits' rows to the
folds' (r times as many) gained d, then d / (r^a − 1) remains.
"""

import math
from dataclasses import dataclass
from statistics import fmean

from kxray.core import Estimate, Notice
from kxray.data.outcomes import Classes
from kxray.information.fitting import Fit, fit_by_size, without_inputs
from kxray.information.generalized import TargetScale
from kxray.metrics.metric import Metric
from kxray.metrics.table import METRICS, MetricName, intervals
from kxray.models.problem import Problem
from kxray.stats.sampling import Sampling, Statistic

# The exponent a: 1 for a model with a fixed number of parameters, and 1/2 for a twice
# differentiable function of four columns, where a = 4 / (4 + columns) (Stone, 1982).
_TYPICAL_RATE, _SLOW_RATE = 1.0, 0.5


@dataclass(frozen=True)
class MetricRange:
    baseline: Estimate  # with no inputs
    reached: Estimate  # by kxray's learners, on held-out rows
    ceiling: Estimate  # by the best model, with unlimited rows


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
    still_rising: bool  # the learning curve climbs by more than chance
    warnings: tuple[Notice, ...]


def assess(problem: Problem) -> Assessment:
    (full, smaller), constant = fit_by_size(problem), without_inputs(problem)
    scale, sampling = TargetScale.of(problem), problem.sampling
    fewer = fmean(len(block.tuning.train) for block in problem.blocks)
    more = fmean(len(fold.train) for fold in problem.folds)
    curve = (_point(problem, smaller, fewer, scale), _point(problem, full, more, scale))
    growth = more / max(fewer, 1)
    extension = Extension(sampling, problem.effective_rows, growth, len(problem.inputs.names))
    ranges = {}
    for name, baseline in intervals(constant.metrics, problem.truth).items():
        reached, pair = curve[-1].metrics[name], (smaller.metrics[name], full.metrics[name])
        ceiling = extension.of_metric(METRICS[name], baseline, reached, *pair)
        ranges[name] = MetricRange(baseline, reached, ceiling)
    is_number = not isinstance(problem.target, Classes)
    information = extension.of_information(smaller.information, full.information, is_number)
    warnings = _saturation(problem) if full.saturated and not scale.discrete else ()
    rising = sampling.interval(full.information - smaller.information).low > 0
    information = information.clip(0, scale.most_information)
    return Assessment(full, information, scale, ranges, curve, rising, warnings)


@dataclass(frozen=True)
class Extension:
    """Extends two points of a learning curve, the second with `growth` times the rows."""

    sampling: Sampling
    effective_rows: float
    growth: float
    columns: int

    @property
    def unseen(self) -> float:
        """Nats that so few rows could hide: a test's threshold, and the cost of naming a column."""
        return (self.sampling.critical**2 + 2 * math.log(self.columns + 1)) / self.effective_rows

    def of_information(self, fewer: Statistic, more: Statistic, is_number: bool) -> Estimate:
        found = self._extended(self.sampling.interval(more).clip(0), fewer, more, 0, self.unseen)
        # Even from the true centre, estimating the noise's shape loses up to this share.
        lost = found.value * (0.01 + 1.5 / self.sampling.rows**0.5) * is_number
        return Estimate(found.value + lost / 4, found.low, found.high + lost)

    def of_metric(
        self, metric: Metric, baseline: Estimate, reached: Estimate, *scores: Statistic
    ) -> Estimate:
        """`scores` are those from fewer rows and from more. No model need do worse than none."""
        start, (fewer, more) = metric.signed(baseline), map(metric.merit, scores)
        unseen = metric.improvement(reached.value, self.unseen)
        found = self._extended(metric.signed(reached), fewer, more, start.value, unseen)
        return metric.signed(found.clip(start.low)).clip(*metric.bounds)

    def _extended(
        self, reached: Estimate, fewer: Statistic, more: Statistic, floor: float, unseen: float
    ) -> Estimate:
        top = max(reached.value, floor)
        rise = max(top - max(fewer.value, floor), 0)
        likely, most = (rise / (self.growth**rate - 1) for rate in (_TYPICAL_RATE, _SLOW_RATE))
        of_rise = self.sampling.critical * self.sampling.standard_error(more - fewer)
        margin = max(math.hypot(reached.high - reached.value, of_rise), unseen)
        return Estimate(top + likely, reached.low, top + most + margin)


def _point(problem: Problem, fit: Fit, rows: float, scale: TargetScale) -> CurvePoint:
    information = problem.sampling.interval(fit.information).clip(0, scale.most_information)
    return CurvePoint(round(rows), information, intervals(fit.metrics, problem.truth))


def _saturation(problem: Problem) -> tuple[Notice, ...]:
    name = problem.target.name
    message = (
        f"'{name}' is, or nearly is, an exact function of the inputs. Its information may be "
        'infinite, so read that figure as "at least". Check that no input is computed from it.'
    )
    return (Notice("saturated", (name,), message),)
