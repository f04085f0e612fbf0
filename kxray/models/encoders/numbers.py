"""Numbers as they are, unless single precision would lose their differences."""

import numpy as np
import pandas as pd

from kxray.core import Kind
from kxray.models.encoders.encoder import Encoded


def accepts(column: pd.Series, kind: Kind | None) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def encode(column: pd.Series) -> Encoded:
    values = column.to_numpy(float, na_value=np.nan)
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    if not len(finite):
        return Encoded(np.sign(values))
    low, high = finite.min(), finite.max()
    size = max(abs(low), abs(high))
    if size > 1e15 or 0 < size < 1e-15:
        # Their squares would leave single precision. Where no unit suits all, ranks keep order.
        if np.median(np.abs(finite[finite != 0])) / size < 1e-6:
            return Encoded(pd.Series(values).rank(method="dense").to_numpy())
        values, low, high, size = values / size, low / size, high / size, 1.0
    span = high - low or 1.0
    if len(finite) < len(values):
        values = np.clip(values, low - span, high + span)  # an infinity stays the most extreme
    return Encoded(values - low if size > 1000 * span else values)
