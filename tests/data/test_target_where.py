"""--target-where."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import InputError
from tests.support import cli
from tests.support.tables import loaded

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.choice([1, 2, 3, np.nan], 200),
        "b": RNG.choice([1, 2, 3, np.nan], 200),
        "kind": RNG.choice(["x", "y", None], 200),
        "other": RNG.normal(size=200),
    }
)


@pytest.mark.parametrize(
    "expression",
    [
        "a > 1",
        "not a > 1",
        "a > b",
        "a > 1 or b > 2",
        "a > 1 and not (b = 2 or kind = 'x')",
        "kind not in ('x', 'z')",
        "a is null or b < 2",
    ],
)
def test_a_blank_leaves_it_open_as_in_sql(expression):
    with sqlite3.connect(":memory:") as database:
        TABLE.to_sql("t", database)
        expected = pd.read_sql(f"select {expression} as y from t", database).y.dropna()
    dataset = loaded(TABLE, target=expression, target_where=expression)
    assert list(dataset.inputs.index) == list(expected.index)
    assert list(dataset.target.codes == dataset.target.positive) == list(expected == 1)
    assert {name for name in TABLE if name in expression.split()}.isdisjoint(dataset.inputs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_where": "c > 1"}, "--target-where: there is no column 'c'"),
        ({"target_where": "kind > 1"}, "--target-where: 'kind' holds labels"),
        ({"target_where": "a >"}, "--target-where cannot be understood"),
        ({"target_where": "a > 1", "target": "b"}, "both name the target"),
        ({"target_where": "a > 1", "features": "a,b"}, "compares 'a'"),
        ({"target_where": "other > 100"}, "same value in every row"),
    ],
)
def test_what_cannot_be_a_target_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        kxray.achievable(TABLE, **options)


@pytest.mark.parametrize("period", [{}, {"period": "day"}])
def test_a_baseline_keeps_it_and_a_night_may_lack_its_labels(tmp_path, period):
    orders, file = pd.read_csv(cli.ROOT / "sample_data" / "orders.csv"), tmp_path / "base.json"
    is_last = orders.day == orders.day.max()
    history, night = (orders[~is_last], orders[is_last]) if period else (orders[::2], orders[1::2])
    made = kxray.baseline(history, target_where="late > 0", effort="quick", output=file, **period)
    assert "late" not in [each.column for each in made.columns]
    checked = kxray.check(night, baseline=file)
    assert (checked.findings, checked.labelled_rows, checked.warnings) == ((), len(night), ())
    assert kxray.check(night.drop(columns="late"), baseline=file, inputs_only=True).status == "pass"
