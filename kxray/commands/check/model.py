"""The watched model's scores: those to expect, and those that the labels show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.commands.check.comparison import Comparison
from kxray.core import Estimate, Notice, listed
from kxray.drift.expectation import Scored, around
from kxray.drift.findings import named_in
from kxray.drift.record import FEWEST_PERIODS
from kxray.metrics.table import MetricName, metric_named


@dataclass(frozen=True)
class ModelWatch:
    """A metric of the baseline's that these rows do not define is None."""

    found: Comparison

    @cached_property
    def expected(self) -> dict[MetricName, Estimate | None] | None:
        return self._whole(self._expected(self._scored)) if self._scored else None

    @cached_property
    def realised(self) -> dict[MetricName, Estimate | None] | None:
        return (
            self._whole(self._scored.realised()) if self._scored and self.found.labelled else None
        )

    def notices(self) -> Iterator[Notice]:
        if not (scored := self._scored):
            return
        columns, usable = scored.model.columns, scored.usable()
        if usable and (lacking := len(scored.frame) - len(usable.frame)):
            message = f"{lacking:,} rows were not scored: {listed(columns)} is blank or invalid."
            yield Notice("blank_prediction", columns, message)
        if usable and self.expected and not scored.model.calibration:
            message = (
                f"The expected scores take the probabilities of {listed(columns)} at their word. "
                "Make the baseline with -t, so that labels can correct them."
            )
            yield Notice("uncalibrated", columns, message)
        if not named_in(self.found.findings) & set(columns):
            yield from self._surprise(scored)

    @cached_property
    def _scored(self) -> Scored | None:
        base = self.found.base
        return (
            Scored.of(base.model, base.profiles, self.found.snapshot, self.found.options)
            if base.model
            else None
        )

    def _whole(
        self, scores: dict[MetricName, Estimate]
    ) -> dict[MetricName, Estimate | None] | None:
        stored = self.found.base.model.metrics if self.found.base.model else {}
        return {name: scores.get(name) for name in (*stored, *scores)} or None

    def _expected(self, scored: Scored) -> dict[MetricName, Estimate]:
        """In a feed, no narrower than what its past deliveries missed by."""
        found, feed = scored.expected(), self.found.base.feed
        for name, score in found.items():
            misses = [
                abs(d.errors[name]) for d in (feed.deliveries if feed else ()) if name in d.errors
            ]
            if len(misses) >= FEWEST_PERIODS:
                missed = np.quantile(misses, scored.options.confidence, method="weibull")
                margin = max(missed, score.high - score.value, score.value - score.low)
                found[name] = around(score.value, margin, name)
        return found

    def _surprise(self, scored: Scored) -> Iterator[Notice]:
        """On the first metric, and the labelled rows alone."""
        if not (self.realised and (labelled := scored.usable(labelled=True))):
            return
        name = next(iter(self.realised))
        if not ((real := self.realised[name]) and (hoped := self._expected(labelled).get(name))):
            return
        if max(real.low - hoped.high, hoped.low - real.high) > 0:
            message = (
                f"The labels show {metric_named(name).label} {real.value:.3g}, where "
                f"{hoped.value:.3g} was expected. The predictions no longer mean what they did, so "
                "do not rely on the expected scores until the baseline is made again."
            )
            yield Notice("unexpected_score", scored.model.columns, message)
