"""One column's statistics in the baseline and in the checked table, with control charts of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats
from kxray.monitor.comparison import Comparison
from kxray.monitor.control_charts import IDENTITY, LOG, SHARE, ControlChart, Measure, Transform
from kxray.monitor.findings import Finding, FindingCode
from kxray.monitor.profiles import FEWEST_ROWS, distribution
from kxray.monitor.record import ColumnProfile

# What a column holds, which decides the rules that apply. "keys" are identifiers and personal
# values. In a column of "other" contents only the blanks can be compared.
Contents = Literal["numbers", "labels", "text", "dates", "keys", "other"]


@dataclass(frozen=True)
class WatchedColumnConstants:
    """Thresholds set by judgement, which benchmarks/feeds.py checks together."""

    regular_share: float = 0.9  # something is regular if it occurs in this share of the deliveries
    recent_periods: int = 14  # the deliveries that give the usual distribution
    expected_rows: int = 8  # a label expected in fewer rows than this can be absent by chance
    fewest_faulty_rows: int = 3  # fewer blank, repeated or unfamiliar cells are never a finding
    notable_shift: float = 0.75  # of the mean, in mean absolute deviations
    # A column is volatile if its deliveries' total variation distance from their mean distribution
    # exceeds the sampling noise by this much.
    volatile_distance: float = 0.2
    volatile_widening: float = 1.2  # a factor on the width of a volatile column's limits


COLUMNS = WatchedColumnConstants()
_CONTENTS: dict[str, Contents] = {
    "numeric": "numbers",
    "categorical": "labels",
    "text": "text",
    "datetime": "dates",
    "identifier": "keys",
}


def known_past(shares: Floats) -> Floats:
    """The rows of `shares` that belong to past deliveries and have no NaN.

    `shares` is [deliveries, categories]. Its last row is the checked table, and is left out.
    """
    return np.asarray(shares[:-1][~np.isnan(shares[:-1]).any(axis=1)])


@dataclass(frozen=True)
class WatchedColumn:
    """One column's statistics over time, which the rules for columns take as their input.

    Each array has a row for the baseline, or for each past delivery, and a last row for the table
    that is being checked.
    """

    comparison: Comparison
    profile: ColumnProfile

    @property
    def is_target(self) -> bool:
        return self.profile is self.comparison.base.target

    @property
    def is_probability(self) -> bool:
        return self.profile.name in self.comparison.base.probability_columns

    @property
    def has_history(self) -> bool:
        return bool(self.comparison.periods)

    @cached_property
    def contents(self) -> Contents:
        """What the column holds, which decides the rules that apply to it."""
        contents = _CONTENTS.get(self.profile.read_as, "other")
        if self.filled[-1] < FEWEST_ROWS or not len(self.past_shares):
            return "other"
        if contents == "labels" and self._is_period_label:
            return "other"
        is_counter = contents == "numbers" and self.comparison.is_counter(self.profile)
        return "other" if is_counter else contents

    @property
    def cells(self) -> "pd.Series | None":
        """The column's cells in the checked table, or None when a past delivery is backtested."""
        checked = self.comparison.checked
        return checked.monitored.frame[self.profile.name] if checked else None

    def series(self, statistic: str) -> Floats:
        return self.comparison.series(statistic, self.profile.name)

    @cached_property
    def filled(self) -> Floats:
        """The number of cells that are not blank, in each delivery."""
        return np.asarray(self.series("counts")[:, :-1].sum(axis=1))

    @cached_property
    def was_present(self) -> Bools:
        """A mask of the past deliveries that had this column."""
        return np.asarray(self.series("counts")[:-1].any(axis=1))

    @cached_property
    def usual_filled(self) -> float:
        return float(np.median(self.filled[:-1][self.filled[:-1] >= FEWEST_ROWS]))

    @cached_property
    def shares(self) -> Floats:
        """Each bin's share of the cells that are not blank, as [deliveries, bins + 1].

        The last entry is for the labels that have no bin. A delivery with too few cells has NaN.
        """
        filled = np.where(self.filled < FEWEST_ROWS, np.nan, self.filled)
        return np.asarray(self.series("counts")[:, :-1] / filled[:, None])

    @cached_property
    def past_shares(self) -> Floats:
        return np.asarray(self.shares[:-1][self.filled[:-1] >= FEWEST_ROWS])

    @cached_property
    def usual_shares(self) -> Floats:
        return np.asarray(self.past_shares[-COLUMNS.recent_periods :].mean(axis=0))

    def distance(self, shares: Floats) -> float:
        """The total variation distance between these bin `shares` and their recent past mean."""
        return float(np.abs(shares - self.usual_shares).sum() / 2)

    def distance_left_by(self, undo: Callable[[pd.Series], pd.Series]) -> float:
        """The fraction of the change in distribution that is left after `undo` maps the cells.

        It is the total variation distance from the usual bin shares after `undo`, divided by that
        distance before. Near 0, the fault that `undo` reverses explains the change.
        """
        checked = self.comparison.checked
        assert checked
        cells = undo(checked.monitored.frame[self.profile.name])
        counts = distribution(self.profile, cells, checked.monitored.design).counts[:-1]
        return self.distance(counts / counts.sum()) / (self.distance(self.shares[-1]) or 1e-9)

    @cached_property
    def is_volatile(self) -> bool:
        """Whether its distribution varies between deliveries far beyond sampling error.

        A daily temperature does so, for example.
        """
        shares, rows = self.past_shares, self.usual_filled
        mean = shares.mean(axis=0)
        sampling_distance = np.sqrt(mean * (1 - mean) / (2 * math.pi * rows)).sum()
        distance = np.quantile(np.abs(shares - mean).sum(axis=1) / 2, 0.8)
        return bool(distance - sampling_distance > COLUMNS.volatile_distance)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether one value fills over half of the rows in most past deliveries."""
        return bool((self.series("commonest")[:-1][self.was_present] > 0.5).mean() > 0.5)

    @cached_property
    def missing_bins(self) -> list[int]:
        """The positions of the bins that are empty now, although rows were expected in them."""
        return self.missing_among(self.shares[:, :-1])

    def missing_among(self, shares: Floats) -> list[int]:
        """The positions of the categories that have no rows now, but steadily had some before.

        `shares` is [deliveries, categories], with NaN for a delivery in which they are unknown.
        """
        if not len(past := known_past(shares)):
            return []
        expected = past[-COLUMNS.recent_periods :].mean(axis=0) * self.filled[-1]
        empty = np.flatnonzero((shares[-1] == 0) & (expected >= COLUMNS.expected_rows / 2))
        return [at for at in empty.tolist() if self._is_steadily_present(shares[:, at])]

    @cached_property
    def spread(self) -> float:
        """The column's usual mean absolute deviation: the median of the past ones above 0."""
        spreads = self.series("spread")[:-1]
        return float(np.median(spreads[spreads > 0])) if (spreads > 0).any() else 0.0

    def mean(self, **traits: Any) -> ControlChart:
        """The control chart of the winsorized mean. `traits` are fields of `Measure`."""
        levels = self.series("level")
        # If all rows share one value, as with a list price, a change under 25% is no finding.
        least = 0 if self.spread else abs(levels[-2]) / 4 or math.inf
        sizes = {"notable": COLUMNS.notable_shift * self.spread, "least": least}
        deviation = 1.25 * (self.spread or self.series("spread")[-1])
        return self.average("mean of", levels, IDENTITY, deviation=deviation, **sizes | traits)

    def magnitude(self, label: str, factor: float) -> ControlChart | None:
        """The control chart of the geometric mean of |x| for x ≠ 0; None if the baseline has none.

        The limits include at least the range from 1 / `factor` to `factor` times the usual value.
        """
        if not (usual := self.profile.magnitude):
            return None
        rows = self.filled * min(usual.rows / sum(self.profile.counts[:-1]), 1)
        sizes, least = np.exp(self.series("magnitude")), math.log(factor)
        return self.average(label, sizes, LOG, least=least, deviation=usual.sd_log, rows=rows)

    def average(self, label: str, series: Floats, scale: Transform, **traits: Any) -> ControlChart:
        """The control chart of `series`, which has one statistic of the column for each delivery.

        By default it is treated as a mean over the non-blank cells. The limits are computed after
        the transform `scale`, and `traits` are further fields of `Measure`.
        """
        traits.setdefault("rows", self.filled)
        traits.setdefault("widening", COLUMNS.volatile_widening if self.is_volatile else 1)
        label = f"{label} {self.profile.name}"
        return self.comparison.chart(Measure(label, series, scale, **traits))

    def share(self, label: str, series: Floats, **traits: Any) -> ControlChart:
        """The control chart of a proportion, whose denominator is the cells that are not blank."""
        traits.setdefault("rows", self.filled)
        label = f"{self.profile.name}: {label}"
        return self.comparison.chart(Measure(label, series, SHARE, **traits))

    def finding(self, code: FindingCode, detail: str, size: float, chart: ControlChart) -> Finding:
        return chart.finding(code, [self.profile.name], f"'{self.profile.name}' {detail}", size)

    @property
    def _is_period_label(self) -> bool:
        """Whether the column labels the period, as a month's name does.

        It then has a single label in nearly every delivery, but not the same label in all.
        """
        if not self.has_history:
            return False
        is_single = self.series("commonest")[:-1][self.filled[:-1] >= FEWEST_ROWS] == 1
        labels = set(self.past_shares[is_single].argmax(axis=1))
        varies = len(labels) > 1 or self.profile.bins in labels
        return bool(varies and is_single.mean() >= COLUMNS.regular_share)

    def _is_steadily_present(self, shares: Floats) -> bool:
        # A label's history starts when it first occurs.
        shares = np.where(np.nancumsum(shares) > 0, shares, np.nan)
        if not (usual := self.share("", shares).limits):
            return False
        is_steady = usual.lowest > SHARE.inverse(usual.error)
        return is_steady and usual.lowest * self.filled[-1] >= COLUMNS.expected_rows
