"""Control limits for a feed, which come from the errors of forecasting its past deliveries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kxray.core import Floats
from kxray.monitor.comparison import Comparison
from kxray.monitor.control_charts import SHARE, Limits, Measure
from kxray.monitor.feed.forecasts import MedianForecast, MedianForecaster
from kxray.monitor.feed.keyed_numbers import KeyChanges
from kxray.monitor.feed.periods import Periods
from kxray.monitor.record import (
    FEWEST_PERIODS,
    Baseline,
    ColumnProfile,
    ColumnStatistics,
    Delivery,
    Feed,
)


@dataclass(frozen=True)
class HistoryLimitConstants:
    """Constants set by judgement, which benchmarks/feeds.py checks together."""

    sampling_errors: float = 4.5  # standard errors added to the limits, for a small delivery
    least_sampling_share: float = 0.2  # of the sampling variance, which the limits always add
    precedent_factor: float = 1.5  # lenient limits admit this multiple of the second largest error
    # Even where a measure caps its limits' width, they admit this multiple of the trimmed largest
    # forecast error.
    gross_factor: float = 1.25
    # A change of this many times the largest past error counts, even if it is not notable. With
    # errors as heavy-tailed as Student's t on 4 degrees of freedom, about 1 in 2,000 does so after
    # 28 deliveries.
    unprecedented_factor: float = 3
    unprecedented_errors: int = 6  # it must be this many standard errors too
    long_history: int = 14  # with fewer deliveries, a change must also be partly notable
    warning_widening: float = 0.75  # the warning limits, as a share of the control limits


HISTORY = HistoryLimitConstants()


@dataclass(frozen=True)
class FeedHistory:
    """The deliveries' statistics as arrays."""

    base: Baseline
    feed: Feed
    deliveries: Sequence[Delivery]
    _arrays: dict[tuple[str, str | None], Floats] = field(default_factory=dict)

    @cached_property
    def periods(self) -> list[str]:
        return [delivery.period for delivery in self.deliveries]

    @cached_property
    def links(self) -> Floats:
        """How strongly each monitored pair of columns (link) is associated in each delivery.

        The shape is [deliveries, links], with NaN where it is unknown. See `links.py` for the
        measure.
        """
        unknown = [None] * len(self.feed.links)
        return np.array([delivery.links or unknown for delivery in self.deliveries], float)

    def series(self, statistic: str, column: str | None = None) -> Floats:
        """A field of every delivery, or of a `column`'s statistics in it; NaN where unknown."""
        if (statistic, column) not in self._arrays:
            records: Sequence[Delivery | ColumnStatistics] = self.deliveries
            unknown = None
            if column is not None:
                profile = self.base.profiles[column]
                absent = ColumnStatistics(counts=(0,) * len(profile.counts))
                records = [delivery.columns.get(column, absent) for delivery in self.deliveries]
                if statistic == "regular_counts":
                    unknown = np.full(len(profile.regular_labels), np.nan)
            values = (getattr(record, statistic) for record in records)
            filled = [unknown if value is None else value for value in values]
            self._arrays[statistic, column] = np.array(filled, float)
        return self._arrays[statistic, column]


@dataclass(kw_only=True)
class HistoryComparison(Comparison):
    """The comparison of the delivery at position `at` in a history with those before it.

    `time` is the time for which its statistics are forecast, if that is known. `placed` assigns the
    checked table's rows to periods, if the table has the period column.
    """

    history: FeedHistory
    at: int
    time: float | None
    placed: Periods | None = None
    key_changes: KeyChanges | None = None  # of the checked table's rows, if the feed follows keys

    @property
    def delivery(self) -> Delivery:
        return self.history.deliveries[self.at]

    @property
    def names(self) -> list[str]:
        watched = self.checked.profiles if self.checked else self.base.profiles.values()
        return [profile.name for profile in watched if profile.name in self.delivery.columns]

    @property
    def periods(self) -> Sequence[str]:
        return self.history.periods

    def series(self, statistic: str, column: str | None = None) -> Floats:
        return self.history.series(statistic, column)[: self.at + 1]

    def is_counter(self, profile: ColumnProfile) -> bool:
        return profile.ascending

    def limits(self, measure: Measure) -> Limits | None:
        """The control limits for a measure, or None if it has too few past values.

        They are prediction limits around the forecast, widened so that a change which is too small
        to matter passes. A change matters if it is `measure.notable` or, after a long history, if
        it is several times the largest past forecast error.
        """
        scale, past = measure.scale, measure.series[:-1]
        forecast = self._forecaster.forecast(scale.forward(past), may_trend=scale is not SHARE)
        if not forecast:
            return None
        known, narrowing = past[~np.isnan(past)], HISTORY.warning_widening if self.warns else 1
        width = narrowing * measure.widening * _half_width(measure, forecast)
        unprecedented = narrowing * _unprecedented(measure, forecast)
        notable, least = narrowing * measure.notable, narrowing * measure.least
        if (lacking := HISTORY.long_history - len(known)) > 0:
            least = max(least, notable * min(lacking / (HISTORY.long_history - FEWEST_PERIODS), 1))

        def limit(start: float, sign: int) -> float:
            by_width, by_precedent = (
                scale.inverse(start + sign * x) for x in (width, unprecedented)
            )
            value = scale.inverse(start)
            by_least, by_notable = (scale.moved(value, sign * x) for x in (least, notable))
            nearer, further = (min, max) if sign > 0 else (max, min)
            return float(further(by_width, by_least, nearer(by_precedent, by_notable)))

        low, high = limit(forecast.low, -1), limit(forecast.high, 1)
        if measure.never_falls:
            low = max(low, float(known[-1]) - forecast.error)
        centre, lowest = scale.inverse(forecast.centre), scale.inverse(forecast.low)
        return Limits(centre, low, high, lowest, forecast.error)

    @cached_property
    def _forecaster(self) -> MedianForecaster:
        return MedianForecaster(self.series("time")[:-1], self.time, self.history.feed.is_dated)


def _half_width(measure: Measure, forecast: MedianForecast) -> float:
    """The half-width of a statistic's prediction interval, on its variance-stabilized scale.

    It combines the past forecast errors with the newest delivery's extra sampling error.
    """
    precedent = HISTORY.precedent_factor * forecast.second_largest_error * measure.lenient
    cap = max(measure.gross_change, HISTORY.gross_factor * forecast.error)
    historical = min(max(forecast.half_width, precedent), cap)
    return math.hypot(historical, HISTORY.sampling_errors * _standard_error(measure))


def _unprecedented(measure: Measure, forecast: MedianForecast) -> float:
    """The smallest change that counts as far beyond any past one, on the variance-stabilized scale.

    It is a multiple of the largest past forecast error. Past errors may have been small by chance,
    so it is also at least several standard errors, unless the statistic has never varied.
    """
    change = HISTORY.unprecedented_factor * forecast.largest_error
    if change and measure.rows is not None:
        error = measure.deviation / math.sqrt(max(measure.rows[-1], 1))
        return max(change, HISTORY.unprecedented_errors * error)
    return change


def _standard_error(measure: Measure) -> float:
    """The part of the newest value's standard error that past forecast errors do not include.

    Past errors already include the sampling variance of a delivery of the usual size, so this
    counts only the extra variance of a smaller delivery. But they include no sampling variance if
    the same entities recur in every delivery, so at least `least_sampling_share` of it is counted.
    """
    if (rows := measure.rows) is None:
        return measure.standard_error
    now, sizes = max(float(rows[-1]), 1), rows[:-1][rows[:-1] > 0]
    excess = 1 - now / float(np.median(sizes)) if len(sizes) else 1
    return measure.deviation * math.sqrt(max(excess, HISTORY.least_sampling_share) / now)
