"""Finds personal values in a delivery's ordinary columns, as when two headers are swapped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Bools, Ints
from kxray.data.dataset import RawTable
from kxray.io.personal.columns import header_test, looks_personal
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.profiles import label_codes
from kxray.monitor.record import Baseline, ColumnProfile
from kxray.monitor.table import as_kind


@dataclass(frozen=True)
class MisplacedValues:
    """Finds the columns of a new delivery into which personal values seem to have moved.

    Only unfamiliar cells are examined: those outside the baseline's range or labels. A bare phone
    number looks personal only under a header such as "phone", so these cells are also judged under
    the header of each column from which they may have come.
    """

    base: Baseline
    table: RawTable
    policy: StoragePolicy

    def columns_by_delivery(self, deliveries: list[Ints]) -> list[set[str]]:
        """For each delivery, the names of the columns whose unfamiliar cells look personal.

        `deliveries` has the row positions of each delivery.
        """
        found = [set[str]() for _ in deliveries]
        for name, profile in self.base.profiles.items():
            if name in self.policy.stated or (is_odd := self._unfamiliar(name, profile)) is None:
                continue
            for names, rows in zip(found, deliveries, strict=True):
                if is_odd[rows].any() and self._are_personal(profile, rows, rows[is_odd[rows]]):
                    names.add(name)
        return found

    def _are_personal(self, profile: ColumnProfile, rows: Ints, odd_rows: Ints) -> bool:
        odd = self._cells(profile.name, odd_rows)
        are_most = 2 * len(odd) > len(self._cells(profile.name, rows))
        # A new label is judged by itself before it is stored, so this test is for numbers.
        if are_most and profile.span and _look_personal(profile.name, odd):
            return True
        return any(
            odd.isin(self._cells(source, rows)).any()
            or (are_most and self._has_moved(source, profile, rows))
            for source in self._possible_sources
            if _look_personal(source, odd)
        )

    @cached_property
    def _possible_sources(self) -> list[str]:
        """The columns whose names suggest personal data, and whose values are not stored."""
        unstored = (name for name, profile in self.base.profiles.items() if not profile.has_bins)
        names = (*unstored, *self.base.ignored)
        return [name for name in names if header_test(name) and name not in self.policy.public]

    def _has_moved(self, source: str, target: ColumnProfile, rows: Ints) -> bool:
        """Whether the personal values of the column `source` seem to have left it, in these rows.

        Its cells must no longer look personal. Unless the baseline marks `source` as personal, most
        of them must also fit the range or labels of `target`, as if the two had been swapped.
        """
        if _look_personal(source, self._cells(source, rows)):
            return False
        if source in self.base.profiles and self.base.profiles[source].personal:
            return True
        is_odd = self._unfamiliar(source, target)
        return is_odd is not None and bool(is_odd[rows].mean() < 0.5)

    def _unfamiliar(self, name: str, profile: ColumnProfile) -> Bools | None:
        """A mask of the rows in which the column `name` is outside `profile`'s range or labels.

        It is None if the profile stores neither, or if the column is missing or of another type.
        """
        if name not in self.table.frame or (profile.span is None and profile.labels is None):
            return None
        if (column := as_kind(self.table, name, profile.read_as)) is None:
            return None
        if span := profile.span:
            return np.asarray((column < span.low) | (column > span.high))
        known = (*(profile.labels or ()), *profile.regular_labels)
        return np.asarray(label_codes(known, column) == len(known))

    def _cells(self, name: str, rows: Ints) -> pd.Series:
        """The filled cells of these rows as they are written; none if the column is missing."""
        text = self.table.text
        return text[name].iloc[rows].dropna().astype(str) if name in text else pd.Series()


def _look_personal(header: str, cells: pd.Series) -> bool:
    return bool(len(cells)) and looks_personal(header, pa.array(cells.tolist(), pa.string()))
