"""A feed's statistics as arrays, and one delivery in the context of those before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.monitor.feed.control_charts import SHARE, ControlChart, Transform
from kxray.monitor.feed.limits import MedianForecaster
from kxray.monitor.record import Baseline, ColumnStatistics, Delivery, Feed

# The limits always add at least this share of the sampling variance; set by judgement.
_LEAST_SAMPLING_SHARE = 0.2


@dataclass(frozen=True)
class FeedHistory:
    base: Baseline
    feed: Feed
    deliveries: Sequence[Delivery]
    _arrays: dict[tuple[str, str | None], Floats] = field(default_factory=dict)

    @cached_property
    def periods(self) -> list[str]:
        return [delivery.period for delivery in self.deliveries]

    @cached_property
    def links(self) -> Floats:
        """[deliveries, links]: each link's agreement, or NaN."""
        unknown = [None] * len(self.feed.links)
        return np.array([delivery.links or unknown for delivery in self.deliveries], float)

    def series(self, statistic: str, column: str | None = None) -> Floats:
        """A field of every delivery, or of a `column`'s statistics in it; NaN where unknown."""
        if (statistic, column) not in self._arrays:
            records: Sequence[Delivery | ColumnStatistics] = self.deliveries
            if column is not None:
                absent = ColumnStatistics(counts=(0,) * len(self.base.profiles[column].counts))
                records = [delivery.columns.get(column, absent) for delivery in self.deliveries]
            values = [getattr(record, statistic) for record in records]
            self._arrays[statistic, column] = np.array(values, float)
        return self._arrays[statistic, column]


@dataclass(frozen=True)
class CurrentDelivery:
    """The delivery at position `at` of a history. `frame` holds its rows, if they are known."""

    history: FeedHistory
    at: int
    forecaster: MedianForecaster
    frame: pd.DataFrame | None = None
    widening: float = 1.0

    @property
    def delivery(self) -> Delivery:
        return self.history.deliveries[self.at]

    def series(self, statistic: str, column: str | None = None) -> Floats:
        """The history's series, up to and including this delivery."""
        return self.history.series(statistic, column)[: self.at + 1]

    def chart(
        self, label: str, series: Floats, scale: Transform, least: float, widening: float = 1
    ) -> ControlChart:
        """The control chart of a statistic that has no sampling error beyond the history's."""
        least, widening = least * self.widening, self.widening * widening
        periods = self.history.periods
        return ControlChart(label, series, scale, least, periods, self.forecaster, widening)

    def share(self, label: str, series: Floats, least: float, rows: Floats) -> ControlChart:
        """The control chart of a proportion, whose denominators are `rows`."""
        error = 0.5 * self.standard_error(rows)  # after the arcsine transform
        return replace(self.chart(label, series, SHARE, least), standard_error=error)

    def standard_error(self, rows: Floats) -> float:
        """The standard error of a mean of unit-variance values, beyond what the history includes.

        Past forecast errors already include the sampling variance at the usual delivery size, so
        only a smaller delivery's excess is added. They include none if the same entities recur in
        every delivery, so a minimum share is always added.
        """
        now, sizes = max(float(rows[-1]), 1), rows[:-1][rows[:-1] > 0]
        excess = 1 - now / float(np.median(sizes)) if len(sizes) else 1
        return math.sqrt(max(excess, _LEAST_SAMPLING_SHARE) / now)
