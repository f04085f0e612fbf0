"""Compares a table's statistics with the baseline's, and sets their control limits.

A baseline without periods is like a history of one delivery. So the rules read the same series
from either kind, and only the limits differ: see `sample.py` and `feed/history.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from kxray.core import Floats
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.control_charts import ControlChart, Limits, Measure
from kxray.monitor.record import Baseline, ColumnProfile


@dataclass(kw_only=True)
class Comparison(ABC):
    """A table's statistics beside the baseline's, and the source of their control limits.

    `checked` is None when a past delivery is being backtested from its stored statistics. If
    `warns` is set, the narrower warning limits are used.
    """

    base: Baseline
    checked: CheckedTable | None
    warns: bool = False

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the monitored columns for which the table being checked has statistics."""

    @property
    @abstractmethod
    def periods(self) -> Sequence[str]:
        """The names of a feed's deliveries. It is empty for a baseline without periods."""

    @abstractmethod
    def series(self, statistic: str, column: str | None = None) -> Floats:
        """A statistic's past values, followed by its value in the checked table.

        `statistic` names a field of `Delivery` or, if a `column` is given, of `ColumnStatistics`.
        """

    @abstractmethod
    def limits(self, measure: Measure) -> Limits | None:
        """The control limits for a measure, or None if it has too few past values."""

    @abstractmethod
    def is_counter(self, profile: ColumnProfile) -> bool:
        """Whether a column is a timestamp or a counter, whose values are expected to change."""

    def chart(self, measure: Measure) -> ControlChart:
        return ControlChart(measure, self)
