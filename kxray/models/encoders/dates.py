"""Encodes a date as days since the first training date, plus calendar features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, Kind
from kxray.models.encoders.encoder import EncodedColumn

_CALENDAR = ("day_of_week", "month", "day", "hour")


@dataclass(frozen=True)
class DateEncoder:
    origin: pd.Timestamp
    parts: tuple[str, ...]  # those of the weekday, month, day and hour that vary in training
    typical: pd.Timestamp | None  # the median, imputed if training had no missing dates

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        return pd.api.types.is_datetime64_any_dtype(column)

    @classmethod
    def fit(cls, column: pd.Series) -> "DateEncoder":
        parts = tuple(part for part in _CALENDAR if getattr(column.dt, part).nunique() > 1)
        typical = None if column.hasnans else column.sort_values().iloc[len(column) // 2]
        return cls(column.min(), parts, typical)

    def transform(self, column: pd.Series) -> EncodedColumn:
        if self.typical is not None:
            column = column.fillna(self.typical)
        days = (column - self.origin) / np.timedelta64(1, "D")
        parts: Floats = np.empty((len(column), len(self.parts)), np.float32)
        for position, part in enumerate(self.parts):
            parts[:, position] = getattr(column.dt, part).to_numpy(np.float32, na_value=np.nan)
        return EncodedColumn(days.to_numpy(float, na_value=np.nan), parts=parts)
