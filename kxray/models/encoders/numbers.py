"""Encodes numbers as they are, unless single precision would lose their differences."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Floats, Kind
from kxray.models.encoders.encoder import EncodedColumn

_SQUARABLE = 1e15  # a bound on magnitudes (and inverses) that are safe to square in float32


@dataclass(frozen=True)
class NumberEncoder:
    """Encodes a number as value / `unit`, clipped to `bounds`, minus `offset`.

    If `knots` is set, the number is encoded as its rank among them instead.
    """

    bounds: tuple[float, float]  # the training range, widened by its own length on either side
    unit: float = 1.0
    offset: float = 0.0
    knots: Floats | None = None  # the distinct training values, if no one unit suits them all
    # The value used for a missing entry: NaN if the training data had any, else the training mean.
    blank: float = np.nan

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        return pd.api.types.is_numeric_dtype(column)

    @classmethod
    def fit(cls, column: pd.Series) -> "NumberEncoder":
        values = column.to_numpy(float, na_value=np.nan)
        is_finite = np.isfinite(values)
        if not is_finite.any():
            return cls(bounds=(-1, 1))
        encoder = cls._for_range(values if is_finite.all() else values[is_finite])
        if np.isnan(values).any():
            return encoder
        return replace(encoder, blank=float(encoder._scaled(values).mean()))

    @classmethod
    def _for_range(cls, finite: Floats) -> "NumberEncoder":
        low, high = float(finite.min()), float(finite.max())
        size, unit = max(abs(low), abs(high)), 1.0
        if size > _SQUARABLE or 0 < size < 1 / _SQUARABLE:
            if np.median(np.abs(finite[finite != 0])) / size < 1e-6:
                return cls((low, high), knots=np.unique(finite))
            low, high, size, unit = low / size, high / size, 1.0, size
        span = high - low or 1.0
        return cls((low - span, high + span), unit, offset=low if size > 1000 * span else 0.0)

    def transform(self, column: pd.Series) -> EncodedColumn:
        values = self._scaled(column.to_numpy(float, na_value=np.nan))
        values[np.isnan(values)] = self.blank
        return EncodedColumn(values)

    def _scaled(self, values: Floats) -> Floats:
        if self.knots is not None:
            return np.where(np.isnan(values), np.nan, self.knots.searchsorted(values) + 1.0)
        with np.errstate(over="ignore"):
            return np.asarray((values / self.unit).clip(*self.bounds) - self.offset)
