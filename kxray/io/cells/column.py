"""A column with its type, and what there is to say about how it got it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Notice
from kxray.core.vocabulary import WarningCode
from kxray.io.precedent import Convention

_SUMMER_TIME = np.timedelta64(1, "h")


@dataclass(frozen=True)
class Column:
    """`values` are floats, moments or categories of strings, with NaN or NaT for a blank."""

    name: str
    values: Any
    doubt: str | None = None  # why the values are a guess that no analysis may use
    warnings: tuple[Notice, ...] = ()
    decisions: tuple[str, ...] = ()
    conventions: tuple[Convention, ...] = ()  # what a later table of few rows may not show
    ahead: Any = None  # moments are by their own clocks, which are so far ahead of UTC

    def warned(self, code: WarningCode, message: str) -> "Column":
        return replace(self, warnings=(*self.warnings, Notice(code, (self.name,), message)))

    def following(self, *conventions: Convention) -> "Column":
        return replace(self, conventions=(*self.conventions, *conventions))

    @property
    def in_utc(self) -> Any:
        return self.values if self.ahead is None else self.values - self.ahead

    @cached_property
    def by_one_clock(self) -> Any:
        """The moments in their true order and spacing, whatever their offsets.

        Days that all begin at one time by their own clocks stay a whole day apart.
        """
        if self.ahead is None:
            return self.values
        present = ~np.isnat(self.values)
        hours, ahead = (self.values - self.values.astype("M8[D]"))[present], self.ahead[present]
        if not present.any() or ((hours == hours[0]).all() and np.ptp(ahead) <= _SUMMER_TIME):
            return self.values
        return self.in_utc + ahead.min()

    @property
    def is_labels(self) -> bool:
        return isinstance(self.values, pd.Categorical)

    @property
    def is_numbers(self) -> bool:
        return not self.is_labels and self.values.dtype.kind == "f"

    @cached_property
    def missing(self) -> int:
        return int(np.count_nonzero(pd.isna(self.values)))

    @cached_property
    def distinct(self) -> int:
        if self.is_labels:
            return len(self.values.categories)
        return len(np.unique(self.values[~pd.isna(self.values)]))

    @cached_property
    def is_whole(self) -> bool:
        """Whether the column holds only whole numbers."""
        return self.is_numbers and np.array_equal(self.values, np.rint(self.values), equal_nan=True)
