"""From what the learners reached to what any model could: the learning curve, extended.

If the distance to the ceiling falls as rows^−a, and going from the pilots' rows to the folds'
(r times as many) gained d, then d / (r^a − 1) remains.
"""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from kxray.core.estimate import Estimate
from kxray.core.result import Notice
from kxray.core.vocabulary import Metric
from kxray.data.dataset import Classes
from kxray.engine.fitting import Fit, baseline_metrics, fit_by_size
from kxray.engine.generalized import TargetScale
from kxray.engine.problem import Problem
from kxray.stats import metrics
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic

# The exponent a: as it typically is for these learners, and as slow as it plausibly gets.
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
    metrics: dict[Metric, Estimate]


@dataclass(frozen=True)
class Assessment:
    fit: Fit
    information: Estimate
    scale: TargetScale
    metrics: dict[Metric, MetricRange]
    curve: tuple[CurvePoint, ...]
    still_rising: bool  # the learning curve climbs by more than chance
    warnings: tuple[Notice, ...]

    @property
    def entropy(self) -> Estimate:
        return self.scale.entropy


def assess(problem: Problem) -> Assessment:
    full, pilot = fit_by_size(problem)
    scale = TargetScale.of(problem)
    fewer = fmean(len(block.pilot.train) for block in problem.blocks)
    more = fmean(len(fold.train) for fold in problem.folds)
    curve = (_point(problem, pilot, fewer, scale), _point(problem, full, more, scale))
    extension = _Extension(problem, more / fewer)
    ranges = {
        metric: extension.of_metric(metric, baseline, pilot, full)
        for metric, baseline in baseline_metrics(problem).items()
    }
    information = extension.of_information(pilot, full).clip(0, scale.most_information)
    warnings = _saturation(problem) if full.saturated and not scale.discrete else ()
    rising = problem.sampling.interval(full.information - pilot.information).low > 0
    return Assessment(full, information, scale, ranges, curve, rising, warnings)


@dataclass(frozen=True)
class _Extension:
    problem: Problem
    growth: float

    @property
    def unseen(self) -> float:
        """Nats that so few rows could hide: about the price of finding one more column."""
        sampling, columns = self.problem.sampling, len(self.problem.inputs.names)
        return (sampling.critical**2 + 2 * math.log(columns + 1)) / sampling.effective_units

    def of_information(self, pilot: Fit, full: Fit) -> Estimate:
        reached = self.problem.sampling.interval(full.information)
        gained = self._gain(pilot.information, full.information, floor=0)
        found = self._extended(reached.clip(0), gained, self.unseen)
        if isinstance(self.problem.target, Classes):
            return found
        # Even from the true centre, estimating the noise's shape loses up to this share.
        lost = found.value * (0.01 + 1.5 / self.problem.sampling.rows**0.5)
        return Estimate(found.value + lost / 4, found.low, found.high + lost)

    def of_metric(self, metric: Metric, baseline: Statistic, pilot: Fit, full: Fit) -> MetricRange:
        sampling = self.problem.sampling
        start = metrics.interval(metric, baseline, sampling)
        reached = metrics.interval(metric, full.metrics[metric], sampling)
        unseen = {
            "r2": (1 - reached.value) * generalized_r2(self.unseen),
            "rmse": reached.value * -math.expm1(-self.unseen),
            "log_loss": self.unseen,
        }.get(metric, 0.0)
        if metric in metrics.LOSSES:
            gained = self._gain(-pilot.metrics[metric], -full.metrics[metric], -baseline.value)
            floor = reached.clip(highest=max(start.value, reached.low)).map(lambda loss: -loss)
            ceiling = self._extended(floor, gained, unseen).map(lambda score: -score)
            ceiling = Estimate(min(ceiling.value, start.value), ceiling.low, reached.high)
        else:
            gained = self._gain(pilot.metrics[metric], full.metrics[metric], baseline.value)
            ceiling = self._extended(reached, gained, unseen).clip(start.low)
            ceiling = Estimate(max(ceiling.value, start.value), ceiling.low, ceiling.high)
        return MetricRange(start, reached, ceiling.clip(*metrics.RANGES[metric]))

    def _gain(self, fewer: Statistic, more: Statistic, floor: float) -> tuple[float, float]:
        """The rise of the curve and its standard error. Doing worse than no inputs is no lower."""
        rise = max(more.value, floor) - max(fewer.value, floor)
        return max(rise, 0.0), self.problem.sampling.standard_error(more - fewer)

    def _extended(self, reached: Estimate, gained: tuple[float, float], unseen: float) -> Estimate:
        rise, error = gained
        likely = rise / (self.growth**_TYPICAL_RATE - 1)
        most = rise / (self.growth**_SLOW_RATE - 1)
        margin = float(
            np.hypot(reached.high - reached.value, self.problem.sampling.critical * error)
        )
        return Estimate(
            reached.value + likely, reached.low, reached.value + most + max(margin, unseen)
        )


def _point(problem: Problem, fit: Fit, rows: float, scale: TargetScale) -> CurvePoint:
    sampling = problem.sampling
    return CurvePoint(
        round(rows),
        sampling.interval(fit.information).clip(0, scale.most_information),
        {name: metrics.interval(name, score, sampling) for name, score in fit.metrics.items()},
    )


def _saturation(problem: Problem) -> tuple[Notice, ...]:
    name = problem.target.name
    message = (
        f"'{name}' is, or nearly is, an exact function of the inputs. Its information may be "
        'infinite, so read that figure as "at least". Check that no input is computed from it.'
    )
    return (Notice("saturated", (name,), message),)
