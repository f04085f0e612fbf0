"""The model beside the other fits and the ceiling, on one metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.commands.suboptimality.result import ModelScore
from kxray.core import Estimate
from kxray.information.ceiling import MetricRange
from kxray.information.fit import Fit
from kxray.metrics.metric import Metric
from kxray.stats.sampling import Statistic
from kxray.study.paired_fits import PairedFits

_CEILING_MARGIN = 0.02  # a judgement, as a share of the loss that the ceiling leaves


@dataclass(frozen=True)
class MetricComparison:
    """Compares the user's model, in one metric, with kxray's fits and the best achievable score.

    The fits use the model's predictions alone (recalibration), the inputs alone, or both. Losses
    are negated, so that a higher score is always better.
    """

    fits: PairedFits
    metric: Metric

    @property
    def bounds(self) -> MetricRange:
        return self.fits.from_inputs.metrics[self.metric.name]

    @cached_property
    def perfect(self) -> float:
        return self.metric.sign * self.metric.attainable(self.fits.problem.truth)

    def score(self, fit: Fit) -> Statistic:
        return self.metric.signed_score(fit.metrics[self.metric.name])

    @cached_property
    def given(self) -> Statistic | None:
        given = self.fits.given_scores.get(self.metric.name)
        return given and self.metric.signed_score(given)

    @cached_property
    def recalibrated(self) -> Fit:
        return self._better(self.fits.combiner.recalibrated, self.fits.combiner.refit)

    @cached_property
    def with_inputs(self) -> Fit:
        return self._better(self.fits.combined, self.fits.from_inputs.fit)

    @cached_property
    def best_alone(self) -> Statistic:
        """The better score of the predictions, as given or recalibrated."""
        return max(filter(None, (self.score(self.recalibrated), self.given)), key=lambda s: s.value)

    @cached_property
    def best(self) -> Statistic:
        return max(self.best_alone, self.score(self.with_inputs), key=lambda score: score.value)

    def gain(self, fit: Fit, start: Statistic | None = None) -> Estimate:
        """The score of `fit` minus the score `start`, with a paired confidence interval.

        `start` defaults to `best_alone`. The gain is at least 0, since the user can keep the model.
        """
        shown = self.fits.problem.sampling.interval(self.score(fit) - (start or self.best_alone))
        return Estimate(shown.value, shown.low, shown.high - min(shown.value, 0)).clip(0)

    @property
    def beats_ceiling(self) -> bool:
        """Whether the user's model scores significantly above the estimated best achievable score.

        The lead must exceed sampling error by 2% of the distance from that estimate's upper bound
        to a perfect score. Such a lead casts doubt on the predictions.
        """
        top = self.metric.signed_estimate(self.bounds.ceiling).high
        if self.fits.combiner.needs_paired_scores:
            beyond = -self.headroom(self.best_alone, is_trusted=False).high
            return beyond > _CEILING_MARGIN * (self.perfect - top)
        score = self.fits.problem.sampling.interval(self.best_alone)
        return score.low > top + _CEILING_MARGIN * (self.perfect - top)

    def headroom(self, start: Statistic, is_trusted: bool = True) -> Estimate:
        """The estimated best achievable score minus the score `start`, with a confidence interval.

        It is the paired difference between kxray's fit on the inputs and `start`, plus what
        unlimited rows would add to that fit. If the model's predictions are trusted, it is at least
        the lead over `start` of the best score observed.
        """
        sampling, bounds = self.fits.problem.sampling, self.bounds
        gap = sampling.interval(self.score(self.fits.from_inputs.fit) - start)
        reached, ceiling = map(self.metric.signed_estimate, (bounds.reached, bounds.ceiling))
        likely, most = ceiling.value - reached.value, max(ceiling.high - reached.high, 0)
        room = Estimate(gap.value + likely, gap.low, gap.high + max(most, likely))
        return self._at_least(room, sampling.interval(self.best - start)) if is_trusted else room

    def summary(self, is_trusted: bool) -> ModelScore:
        """The model's score, the best achievable score, and the gain from each way to improve it.

        `is_trusted` is false if the predictions look too good to be true. If it is true, the best
        achievable score is raised to at least the best score observed.
        """
        metric, truth, ceiling = self.metric, self.fits.problem.truth, self.bounds.ceiling
        if is_trusted:
            signed = metric.signed_estimate
            shown = signed(metric.interval(metric.signed_score(self.best), truth))
            ceiling = signed(self._at_least(signed(ceiling), shown)).clip(*metric.bounds)
        if (given := self.given) is None:
            return ModelScore(None, self.bounds.reached, ceiling, None, None, None)
        # Refitting breaks ties at random, which by itself raises average precision.
        can_recalibrate = metric.name != "average_precision"
        return ModelScore(
            model=metric.interval(self.fits.given_scores[metric.name], truth),
            reached=self.bounds.reached,
            ceiling=ceiling,
            headroom=self.headroom(given, is_trusted),
            recalibration_gain=self.gain(self.recalibrated, given) if can_recalibrate else None,
            columns_gain=self.gain(self.with_inputs),
            retraining_gain=self.gain(self.fits.from_inputs.fit, given),
            threshold=self._threshold(),
        )

    def _at_least(self, estimate: Estimate, shown: Estimate) -> Estimate:
        """`estimate`, with its value and both bounds raised to at least those of `shown`.

        `shown` is what was observed with the best-scoring predictions. If they beat kxray's fit on
        the inputs, the upper bound of `shown` is first raised by that lead, since they may in turn
        fall short of the optimum by as much.
        """
        lead = max(self.best.value - self.score(self.fits.from_inputs.fit).value, 0)
        ends = max(estimate.low, shown.low), max(estimate.high, shown.high + lead)
        return Estimate(max(estimate.value, shown.value), *ends)

    def _threshold(self) -> float | None:
        """The threshold on the model's scores that flags as many rows as the recalibrated fit."""
        given, chosen = self.fits.given, self.recalibrated.predictions.for_metric(self.metric.name)
        if not self.metric.rule or given.scores is None:
            return None
        unflagged = float(np.mean(chosen.decisions != given.positive))
        return float(np.quantile(given.scores, unflagged, method="higher"))

    def _better(self, *fits: Fit) -> Fit:
        return max(fits, key=lambda fit: self.score(fit).value)
