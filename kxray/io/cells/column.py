"""A parsed column: its values, and the decisions and warnings that came of parsing it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Notice
from kxray.core.vocabulary import WarningCode
from kxray.io.table_format import Convention, NumberRange

_DAYLIGHT_SAVING_SHIFT = np.timedelta64(1, "h")


@dataclass(frozen=True)
class ParsedColumn:
    """A column of floats, timestamps or labels, with one value for each row."""

    name: str
    values: Any  # floats (NaN if missing), local datetime64 (NaT) or a Categorical of strings
    unusable_reason: str | None = None  # if set, the values are only a guess, and this says why
    warnings: tuple[Notice, ...] = ()
    decisions: tuple[str, ...] = ()  # how the text was parsed, in words for `kxray inspect`
    conventions: tuple[Convention, ...] = ()  # the same, in a form to apply to another table
    utc_offsets: Any = None  # timedelta64 for each row: local time minus UTC, if the source says
    blanked_codes: tuple[float, ...] = ()  # missing-value codes, such as -999, that are now blank
    number_range: NumberRange = field(default_factory=NumberRange)  # if the cells are numbers
    is_single_precision: bool = False  # whether the source stores the numbers in 32 bits
    # The column before codes were made blank and day numbers became dates, if either was done.
    as_stored: "ParsedColumn | None" = None

    def with_warning(self, code: WarningCode, message: str) -> "ParsedColumn":
        return replace(self, warnings=(*self.warnings, Notice(code, (self.name,), message)))

    def with_conventions(self, *conventions: Convention) -> "ParsedColumn":
        return replace(self, conventions=(*self.conventions, *conventions))

    def with_decisions(self, *decisions: str) -> "ParsedColumn":
        return replace(self, decisions=(*self.decisions, *decisions))

    def as_unusable(self, reason: str) -> "ParsedColumn":
        return replace(self, unusable_reason=reason)

    @property
    def in_utc(self) -> Any:
        """The timestamps in UTC, or as they are if the source gives no offsets."""
        return self.values if self.utc_offsets is None else self.values - self.utc_offsets

    @cached_property
    def at_common_offset(self) -> Any:
        """The timestamps at one common UTC offset, so that their order and spacing are true.

        Daily data is the exception. If all rows have the same local time of day, and their offsets
        differ only by daylight saving, the local times are returned, which stay 24 hours apart.
        """
        if self.utc_offsets is None:
            return self.values
        present = ~np.isnat(self.values)
        time_of_day = (self.values - self.values.astype("M8[D]"))[present]
        offsets = self.utc_offsets[present]
        if not present.any() or (
            (time_of_day == time_of_day[0]).all() and np.ptp(offsets) <= _DAYLIGHT_SAVING_SHIFT
        ):
            return self.values
        return self.in_utc + offsets.min()

    @property
    def is_labels(self) -> bool:
        return isinstance(self.values, pd.Categorical)

    @property
    def is_numbers(self) -> bool:
        return not self.is_labels and self.values.dtype.kind == "f"

    @cached_property
    def missing(self) -> int:
        """The number of missing values."""
        return int(np.count_nonzero(pd.isna(self.values)))

    @cached_property
    def distinct(self) -> int:
        """The number of distinct values, not counting missing ones."""
        if self.is_labels:
            return len(self.values.categories)
        return len(np.unique(self.values[~pd.isna(self.values)] if self.missing else self.values))

    @cached_property
    def is_whole(self) -> bool:
        """Whether the column holds only whole numbers."""
        return self.is_numbers and np.array_equal(self.values, np.rint(self.values), equal_nan=True)
