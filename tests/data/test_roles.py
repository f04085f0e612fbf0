import numpy as np
import pandas as pd
import pytest

from kxray import InputError
from kxray.io.limits import MOST_CLASSES
from kxray.io.names import find_column, match_columns
from tests.support.tables import described, loaded, warned

ROWS = 300
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({
    "ticket": [f"T{row}" if row != 5 else None for row in range(ROWS)],
    "n": RNG.permutation(ROWS),
    "customer_id": RNG.choice(10**7, ROWS, replace=False),
    "income": RNG.choice(10**7, ROWS, replace=False),
    "mass": RNG.normal(size=ROWS),
    "remark": [f"the parcel came on day {row}" for row in range(ROWS)],
    "same": 1,
    "nothing": None,
    "ticked": np.where(np.arange(ROWS) % 2, "x", None),
    "y": RNG.choice(["stay", "go"], ROWS, p=[0.7, 0.3]),
})  # fmt: skip


def test_what_cannot_predict_is_set_aside_and_named():
    found = loaded(TABLE, target="y")
    assert list(found.inputs) == ["income", "mass", "remark", "ticked"]
    assert {warning.code: warning.columns for warning in found.warnings} == {
        "identifier": ("ticket", "n", "customer_id"),
        "constant": ("same",),
        "empty": ("nothing",),
    }


@pytest.mark.parametrize("option, kind", [
    ("features", "numeric"), ("numeric", "numeric"), ("categorical", "categorical"),
])  # fmt: skip
def test_naming_a_column_overrides_its_kind(option, kind):
    column = described(TABLE, **{option: "n"})["n"]
    assert (column.kind, column.role) == (kind, "input")


def test_an_identifier_that_repeats_is_left_to_the_search_for_entities():
    dataset = loaded(TABLE[["mass", "y"]].assign(shop_id=np.arange(ROWS) % 30), target="y")
    assert "shop_id" in dataset.inputs and not warned(dataset, "identifier")


@pytest.mark.parametrize("patterns, found", [
    (["AGE"], ("age",)),
    (["unit_price"], ("Unit Price",)),
    (["x?", "age"], ("x1", "x2", "age")),
    (["age, x1"], ("age", "x1")),
    (["a,b"], ("a,b",)),
    (["p[usd]"], ("p[usd]",)),
])  # fmt: skip
def test_names_lists_and_globs(patterns, found):
    names = ["age", "Unit Price", "x1", "x2", "a,b", "p[usd]"]
    assert match_columns(patterns, names, "--drop") == found


def test_a_name_in_another_case_must_be_unambiguous():
    assert find_column("Age", ["Age", "AGE"], "--target") == "Age"
    with pytest.raises(InputError, match="could be 'Age' and 'AGE'"):
        find_column("age", ["Age", "AGE"], "--target")


@pytest.mark.parametrize("name, values, task", [
    ("y", [0, 1], "classification"),
    ("y", [1.5, 2.5, 4.0], "regression"),
    ("stars", [1, 2, 3, 4, 5], "regression"),
    ("class", [1, 2, 3, 4, 5], "classification"),
    ("y", [0, 1, 2], "classification"),
])  # fmt: skip
def test_the_task_is_inferred_and_can_be_overridden(name, values, task):
    table = TABLE[["mass"]].assign(**{name: np.resize(values, ROWS)})
    other = "regression" if task == "classification" else "classification"
    assert loaded(table, target=name).target.task == task
    assert loaded(table, target=name, task=other).target.task == other


@pytest.mark.parametrize("values, given, positive", [
    (["no", "YES", "YES"], None, "YES"),
    ([0, 1, 1], None, "1"),
    (["stay", "stay", "go"], None, "go"),
    (["stay", "stay", "go"], "STAY", "stay"),
])  # fmt: skip
def test_the_positive_class(values, given, positive):
    target = loaded(TABLE.assign(y=np.resize(values, ROWS)), target="y", positive=given).target
    assert target.labels[target.positive] == positive


def test_rows_without_a_target_are_left_out_and_counted():
    found = loaded(TABLE.assign(y=TABLE.y.where(TABLE.index >= 7)), target="y")
    assert found.summary.rows_used == ROWS - 7
    assert "7 of 300" in warned(found, "blank_target")[0].message


@pytest.mark.parametrize("options, message", [
    ({"target": "mas"}, "Did you mean 'mass'"),
    ({"target": "nothing"}, "blank in every row"),
    ({"target": "y", "task": "regression"}, "needs numbers"),
    ({"target": "y", "group": "y"}, "both the target and --group"),
    ({"target": "y", "weight": "mass"}, "0 or more"),
    ({"target": "y", "time": "remark"}, "dates or numbers"),
    ({"target": "y", "positive": "gone"}, "Did you mean 'go'"),
    ({"numeric": ("n",), "categorical": ("n",)}, "Choose one"),
])  # fmt: skip
def test_impossible_roles_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        loaded(TABLE, **options)


def test_too_many_classes_are_refused():
    table = pd.DataFrame({"y": [f"c{code}" for code in range(MOST_CLASSES + 1)]})
    with pytest.raises(InputError, match="1,001 classes"):
        loaded(table, target="y")
