"""Where the model stands on one metric: beside each rival, and below the ceiling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.result import ModelScore
from kxray.core import Estimate
from kxray.information.ceiling import MetricRange
from kxray.information.fit import Fit
from kxray.metrics.metric import Metric
from kxray.stats.sampling import Statistic

_CLEARLY_BEYOND = 0.02  # a judgement, as a share of the loss that the ceiling leaves


@dataclass(frozen=True)
class Standing:
    """Statistics here are signed, so that more is better."""

    fits: PairedFits
    metric: Metric

    @property
    def bounds(self) -> MetricRange:
        return self.fits.from_inputs.metrics[self.metric.name]

    @cached_property
    def perfect(self) -> float:
        return self.metric.sign * self.metric.attainable(self.fits.problem.truth)

    def merit(self, found: Fit) -> Statistic:
        return self.metric.signed_score(found.metrics[self.metric.name])

    @cached_property
    def own(self) -> Statistic | None:
        given = self.fits.own.get(self.metric.name)
        return given and self.metric.signed_score(given)

    @cached_property
    def recalibrated(self) -> Fit:
        return self._better(self.fits.recalibrated, self.fits.refit)

    @cached_property
    def rival(self) -> Fit:
        """The better fit that uses the inputs."""
        return self._better(self.fits.combined, self.fits.from_inputs.fit)

    @cached_property
    def best_alone(self) -> Statistic:
        """The best that the predictions gave without the inputs."""
        return max(filter(None, (self.merit(self.recalibrated), self.own)), key=lambda s: s.value)

    @cached_property
    def best(self) -> Statistic:
        return max(self.best_alone, self.merit(self.rival), key=lambda score: score.value)

    def gain(self, found: Fit, start: Statistic | None = None) -> Estimate:
        """By default over the predictions alone. The model can be kept, so there is no loss."""
        shown = self.fits.problem.sampling.interval(self.merit(found) - (start or self.best_alone))
        return Estimate(shown.value, shown.low, shown.high - min(shown.value, 0)).clip(0)

    @property
    def beats_ceiling(self) -> bool:
        """Whether even the low end of the model's score is clear of the ceiling's high end."""
        top = self.metric.signed_estimate(self.bounds.ceiling).high
        if (
            self.fits.problem.options.horizon
        ):  # rough spells widen both intervals, but not their difference
            beyond = -self.headroom(self.best_alone, is_trusted=False).high
            return beyond > _CLEARLY_BEYOND * (self.perfect - top)
        score = self.fits.problem.sampling.interval(self.best_alone)
        return score.low > top + _CLEARLY_BEYOND * (self.perfect - top)

    def headroom(self, start: Statistic, is_trusted: bool = True) -> Estimate:
        """From a score to the ceiling: the paired gap, and what more rows promise."""
        sampling, bounds = self.fits.problem.sampling, self.bounds
        gap = sampling.interval(self.merit(self.fits.from_inputs.fit) - start)
        reached, ceiling = map(self.metric.signed_estimate, (bounds.reached, bounds.ceiling))
        likely, most = ceiling.value - reached.value, max(ceiling.high - reached.high, 0)
        room = Estimate(gap.value + likely, gap.low, gap.high + max(most, likely))
        return self._above(room, sampling.interval(self.best - start)) if is_trusted else room

    def score(self, is_trusted: bool) -> ModelScore:
        """If the predictions are trusted, the ceiling lies above them too."""
        metric, truth, ceiling = self.metric, self.fits.problem.truth, self.bounds.ceiling
        if is_trusted:
            shown = metric.signed_estimate(metric.interval(metric.signed_score(self.best), truth))
            ceiling = metric.signed_estimate(
                self._above(metric.signed_estimate(ceiling), shown)
            ).clip(*metric.bounds)
        if (own := self.own) is None:
            return ModelScore(None, self.bounds.reached, ceiling, None, None, None)
        # Refitting breaks ties at random, which by itself raises average precision.
        can_recalibrate = metric.name != "average_precision"
        return ModelScore(
            model=metric.interval(self.fits.own[metric.name], truth),
            reached=self.bounds.reached,
            ceiling=ceiling,
            headroom=self.headroom(own, is_trusted),
            recalibration_gain=self.gain(self.recalibrated, own) if can_recalibrate else None,
            columns_gain=self.gain(self.rival),
            retraining_gain=self.gain(self.fits.from_inputs.fit, own),
            threshold=self._threshold(),
        )

    def _above(self, estimate: Estimate, shown: Estimate) -> Estimate:
        """What beats kxray's learners shows that they missed something, and may miss as much."""
        lead = max(self.best.value - self.merit(self.fits.from_inputs.fit).value, 0)
        ends = max(estimate.low, shown.low), max(estimate.high, shown.high + lead)
        return Estimate(max(estimate.value, shown.value), *ends)

    def _threshold(self) -> float | None:
        """On the model's own scores, the one that flags as many rows as recalibrating did."""
        given, chosen = self.fits.given, self.recalibrated.predictions.for_metric(self.metric.name)
        if not self.metric.rule or given.scores is None:
            return None
        left = float(np.mean(chosen.decisions != given.positive))
        return float(np.quantile(given.scores, left, method="higher"))

    def _better(self, *found: Fit) -> Fit:
        return max(found, key=lambda each: self.merit(each).value)
