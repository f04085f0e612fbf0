"""Dates outside the years 1678 to 2261, which pandas 2 loses wherever it counts nanoseconds."""

from datetime import date

import numpy as np
import pandas as pd

from kxray.io.cells.days import read_days
from kxray.models.encoders.table import encode_column
from kxray.monitor.feed.periods import dated_periods

FAR = [date(1400, 1, 13), date(9999, 12, 31)]
COLUMN = pd.Series(np.array(FAR, "datetime64[us]"))


def test_they_are_read_but_an_impossible_day_is_not():
    read = read_days(["13/01/1400", "31/12/9999", "30/02/9999"], (), False).readings["dmy"]
    assert read.astype("datetime64[D]").tolist() == [*FAR, None]


def test_they_are_encoded_as_days_apart():
    assert encode_column(COLUMN).values.tolist() == [0, (FAR[1] - FAR[0]).days]


def test_they_have_periods():
    assert dated_periods(COLUMN, "day").names == ("1400-01-13", "9999-12-31")
