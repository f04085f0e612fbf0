"""A date as days since the first, with its weekday, month, day and hour."""

import numpy as np
import pandas as pd

from kxray.core import Kind
from kxray.models.encoders.encoder import Encoded


def accepts(column: pd.Series, kind: Kind | None) -> bool:
    return pd.api.types.is_datetime64_any_dtype(column)


def encode(column: pd.Series) -> Encoded:
    days, dates = (column - column.min()) / np.timedelta64(1, "D"), column.dt
    parts = pd.concat([dates.day_of_week, dates.month, dates.day, dates.hour], axis=1)
    varying = parts.loc[:, parts.nunique().to_numpy() > 1].to_numpy(np.float32, na_value=np.nan)
    return Encoded(days.to_numpy(float, na_value=np.nan), parts=varying)
