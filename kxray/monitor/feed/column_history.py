"""One column's statistics in a delivery and in those before it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats
from kxray.monitor.feed.control_charts import IDENTITY, SHARE, ControlChart, Transform
from kxray.monitor.feed.history import CurrentDelivery
from kxray.monitor.findings import Finding, FindingCode
from kxray.monitor.profiles import FEWEST_ROWS
from kxray.monitor.record import ColumnProfile


@dataclass(frozen=True)
class ColumnHistoryConstants:
    """Judgements, which benchmarks/feeds.py checks as a set."""

    regular_share: float = 0.9  # something is regular if it occurs in this share of the deliveries
    expected_rows: int = 8  # a label expected in fewer rows than this can be absent by chance
    # The smallest shift of the mean that counts, in mean absolute deviations.
    least_shift: float = 0.75
    # A column is volatile if its deliveries' total variation distance from their mean distribution
    # exceeds the sampling noise by this much.
    volatile_distance: float = 0.2
    volatile_widening: float = 1.2  # a factor on the width of a volatile column's limits


COLUMNS = ColumnHistoryConstants()


@dataclass(frozen=True)
class ColumnHistory:
    current: CurrentDelivery
    profile: ColumnProfile

    @property
    def is_target(self) -> bool:
        return self.profile is self.current.history.base.target

    @property
    def is_probability(self) -> bool:
        return self.profile.name in self.current.history.base.probability_columns

    def series(self, statistic: str) -> Floats:
        return self.current.series(statistic, self.profile.name)

    @cached_property
    def filled(self) -> Floats:
        return np.asarray(self.series("counts")[:, :-1].sum(axis=1))

    @cached_property
    def was_present(self) -> Bools:
        """A mask of the past deliveries that had the column, which may be younger than the feed."""
        return np.asarray(self.series("counts")[:-1].any(axis=1))

    @cached_property
    def usual_filled(self) -> float:
        return float(np.median(self.filled[:-1][self.was_present]))

    @cached_property
    def shares(self) -> Floats:
        """[deliveries, bins + 1]: the shares of the filled cells, with unlisted labels last."""
        filled = np.where(self.filled < FEWEST_ROWS, np.nan, self.filled)
        return np.asarray(self.series("counts")[:, :-1] / filled[:, None])

    @cached_property
    def past_shares(self) -> Floats:
        return np.asarray(self.shares[:-1][self.filled[:-1] >= FEWEST_ROWS])

    @cached_property
    def is_volatile(self) -> bool:
        """Whether its distribution varies far more than by sampling, as a temperature's does."""
        shares, rows = self.past_shares, self.usual_filled
        mean = shares.mean(axis=0)
        sampling_distance = np.sqrt(mean * (1 - mean) / (2 * math.pi * max(rows, 1))).sum()
        distance = np.quantile(np.abs(shares - mean).sum(axis=1) / 2, 0.8)
        return bool(distance - sampling_distance > COLUMNS.volatile_distance)

    @cached_property
    def is_delivery_label(self) -> bool:
        """Whether it usually has one value in a delivery, as the name of the month does."""
        return bool((self.past_shares.max(axis=1) == 1).mean() >= COLUMNS.regular_share)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether most rows usually share one value."""
        return bool((self.series("commonest")[:-1][self.was_present] > 0.5).mean() > 0.5)

    @cached_property
    def varies_between_deliveries(self) -> bool:
        """Whether its mean varies between deliveries by more than its values do within one."""
        return bool(self.mean_chart.forecast and self.mean_chart.forecast.error > self.spread)

    @cached_property
    def missing_bins(self) -> list[int]:
        """The bins that are empty now, and would not be in a delivery of this kind and size."""
        lately = self.past_shares[-14:, :-1].mean(axis=0) * self.filled[-1]
        empty = np.flatnonzero((self.shares[-1, :-1] == 0) & (lately >= COLUMNS.expected_rows / 2))
        return [at for at in empty.tolist() if self._is_missed(at)]

    def _is_missed(self, at: int) -> bool:
        # A label's history starts when it first occurs.
        shares = np.where(np.nancumsum(self.shares[:, at]) > 0, self.shares[:, at], np.nan)
        if not (usual := self.share("", shares, 0).forecast):
            return False
        lower = min(usual.centre, usual.latest)
        return (
            lower > usual.error and SHARE.inverse(lower) * self.filled[-1] >= COLUMNS.expected_rows
        )

    @property
    def turnover(self) -> float:
        """The median share of rows whose labels are gone by the next delivery."""
        shares = self.past_shares[:, :-1]
        was_common = shares[:-1] * self.usual_filled >= COLUMNS.expected_rows
        was_common[1:] &= was_common[:-1]
        departed = (shares[:-1] * was_common * (shares[1:] == 0)).sum(axis=1)
        return float(np.median(departed)) if len(departed) else 0.0

    @cached_property
    def spread(self) -> float:
        spreads = self.series("spread")[:-1]
        return float(np.median(spreads[spreads > 0])) if (spreads > 0).any() else 0.0

    @cached_property
    def mean_chart(self) -> ControlChart:
        # A column with no spread, such as a list price, may change by a quarter.
        least = COLUMNS.least_shift * self.spread or abs(self.series("level")[-2]) / 4 or math.inf
        return self.chart("mean of", self.series("level"), IDENTITY, least, 1.25 * self.spread)

    @property
    def cells(self) -> "pd.Series | None":
        return None if self.current.frame is None else self.current.frame[self.profile.name]

    def chart(
        self, label: str, series: Floats, scale: Transform, least: float, deviation: float
    ) -> ControlChart:
        """The control chart of a mean of values whose standard deviation is `deviation`."""
        widening = COLUMNS.volatile_widening if self.is_volatile else 1.0
        chart = self.current.chart(f"{label} {self.profile.name}", series, scale, least, widening)
        return replace(chart, standard_error=deviation * self.current.standard_error(self.filled))

    def share(
        self, label: str, series: Floats, least: float, *, lenient: bool = False
    ) -> ControlChart:
        chart = self.current.share(f"{self.profile.name}: {label}", series, least, self.filled)
        return replace(chart, lenient=lenient)

    def finding(self, code: FindingCode, detail: str, size: float, chart: ControlChart) -> Finding:
        return chart.finding(code, [self.profile.name], f"'{self.profile.name}' {detail}", size)
