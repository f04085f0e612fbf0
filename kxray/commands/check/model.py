"""The monitored model's expected scores, and its realised scores on labelled rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import Estimate, Notice, listed
from kxray.metrics.table import MetricName, metric_named
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.expected_scores import ScoredRows, interval_around
from kxray.monitor.findings import Finding, named_in
from kxray.monitor.record import FEWEST_PERIODS


@dataclass(frozen=True)
class ModelMonitor:
    """Computes the user's model's expected and realised scores on the checked table.

    A metric of the baseline that is undefined on these rows maps to None.
    """

    checked: CheckedTable
    findings: Sequence[Finding]

    @cached_property
    def expected(self) -> dict[MetricName, Estimate | None] | None:
        return self._with_undefined(self._expected(self._scored)) if self._scored else None

    @cached_property
    def realised(self) -> dict[MetricName, Estimate | None] | None:
        scored = self._scored if self.checked.labelled else None
        return self._with_undefined(scored.realised()) if scored else None

    def notices(self) -> Iterator[Notice]:
        if not (scored := self._scored):
            return
        columns, usable = scored.model.columns, scored.usable()
        if usable and (lacking := len(scored.frame) - len(usable.frame)):
            message = f"{lacking:,} rows were not scored: {listed(columns)} is blank or invalid."
            yield Notice("blank_prediction", columns, message)
        if usable and self.expected and not scored.model.calibration:
            message = (
                f"The expected scores assume that the probabilities of {listed(columns)} are "
                "calibrated. Make the baseline with -t, so that labels can calibrate them."
            )
            yield Notice("uncalibrated", columns, message)
        if not named_in(self.findings) & set(columns):
            yield from self._unexpected_score(scored)

    @cached_property
    def _scored(self) -> ScoredRows | None:
        base, options = self.checked.base, self.checked.options
        if not base.model:
            return None
        table = self.checked.monitored
        skipped = [*self.checked.skipped.difference(base.model.columns, [options.target])]
        table = replace(table, frame=table.frame.drop(columns=skipped, errors="ignore"))
        return ScoredRows.of(base.model, base.profiles, table, options)

    def _with_undefined(
        self, scores: dict[MetricName, Estimate]
    ) -> dict[MetricName, Estimate | None] | None:
        stored = self.checked.base.model.metrics if self.checked.base.model else {}
        return {name: scores.get(name) for name in (*stored, *scores)} or None

    def _expected(self, scored: ScoredRows) -> dict[MetricName, Estimate]:
        """The scores that the model is expected to have on these rows, estimated without labels.

        With enough past deliveries, each interval's half-width is at least the `confidence`
        quantile of |realised − expected score| over those deliveries.
        """
        scores, feed = scored.expected(), self.checked.base.feed
        deliveries = feed.deliveries if feed else ()
        for name, score in scores.items():
            errors = [abs(past.errors[name]) for past in deliveries if name in past.errors]
            if len(errors) >= FEWEST_PERIODS:
                past_error = np.quantile(errors, scored.options.confidence, method="weibull")
                margin = max(past_error, score.high - score.value, score.value - score.low)
                scores[name] = interval_around(score.value, margin, name)
        return scores

    def _unexpected_score(self, scored: ScoredRows) -> Iterator[Notice]:
        """A warning if the first metric's realised and expected intervals do not overlap."""
        if not (self.realised and (labelled := scored.usable(labelled=True))):
            return
        name = next(iter(self.realised))
        realised, expected = self.realised[name], self._expected(labelled).get(name)
        if not (realised and expected):
            return
        if max(realised.low - expected.high, expected.low - realised.high) > 0:
            message = (
                f"The labels show {metric_named(name).label} {realised.value:.3g}, where "
                f"{expected.value:.3g} was expected. The model's calibration has changed, so do "
                "not rely on the expected scores until the baseline is made again."
            )
            yield Notice("unexpected_score", scored.model.columns, message)
