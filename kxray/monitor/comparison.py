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
    """`checked` is None when a past delivery is replayed. With `warns`, the limits are narrower."""

    base: Baseline
    checked: CheckedTable | None
    warns: bool = False

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The watched columns whose statistics are known."""

    @property
    @abstractmethod
    def periods(self) -> Sequence[str]:
        """The names of the history's deliveries, of which a single table has none."""

    @abstractmethod
    def series(self, statistic: str, column: str | None = None) -> Floats:
        """A field of `Delivery`, or of a column's statistics: its past values, then this one's."""

    @abstractmethod
    def limits(self, measure: Measure) -> Limits | None:
        """The limits of a measure, or None if too little is known of its past."""

    @abstractmethod
    def is_counter(self, profile: ColumnProfile) -> bool:
        """Whether a column is a clock or a counter, whose values are not to be compared."""

    def chart(self, measure: Measure) -> ControlChart:
        return ControlChart(measure, self)
