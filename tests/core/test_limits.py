"""Options whose size would exhaust time or memory are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import kxray

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["x", "y"])
QUANTILES = [f"pinball@{percent / 100}" for percent in range(1, 52)]


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("achievable", {"metric": ",".join(QUANTILES)}, "--metric takes up to 50"),
        ("compare", {"metric": QUANTILES}, "--metric takes up to 50"),
        ("report", {"rows": range(20, 10**12)}, "--rows takes up to 100"),
        ("achievable", {"season": range(2, 13)}, "--season takes up to 10"),
        ("achievable", {"jobs": 10**6}, "at most 1,024"),
        ("achievable", {"confidence": 1 - 1e-16}, "at most 0.999999"),
        ("baseline", {"rule": ["x < 9"] * 1001}, "--rule takes up to 1,000"),
        ("crossval", {"learner": [DummyRegressor()] * 51}, "--learner takes up to 50"),
        ("crossval", {"folds": 100, "repeats": 101}, "10,100 splits.*up to 10,000"),
    ],
)
def test_too_many_are_refused(command, options, message):
    with pytest.raises(kxray.InputError, match=message):
        getattr(kxray, command)(TABLE, target="y", **options)


def test_the_limit_itself_is_allowed():
    found = kxray.evaluate(TABLE, target="y", prediction="x", metric=QUANTILES[:50])
    assert set(QUANTILES[:50]) <= found.metrics.keys()
