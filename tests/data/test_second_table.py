"""The table of --test or --train has the main table's inputs, classes and groups."""

import numpy as np
import pandas as pd
import pytest

from kxray.core import InputError, Options
from kxray.data import second_table
from kxray.data.dataset import load_dataset
from kxray.data.second_table import read_second_table
from tests.support.tables import as_lists, saved, warned

MAIN = pd.DataFrame({
    "Age": np.arange(60) % 40 + 5.5,
    "shop": ["7", "8", "B9"] * 20,
    "term": ["2024-P1", "2024-P3"] * 30,
    "w": np.arange(60) % 3 + 1,
    "y": ["no", "no", "no", "yes"] * 15,
})  # fmt: skip


def read(second, main=MAIN, cap=None, apply_where=False, **options):
    options = Options(**{"target": "y", **options})
    like = load_dataset(main, options)
    return read_second_table(second, like, options, "--test", cap, apply_where=apply_where)


def test_every_row_has_inputs_and_a_new_class_is_coded_after_the_known_ones(tmp_path):
    text = "Y,extra,SHOP,age\nTRUE,a,7.0,1\n,b,8,2\nmaybe,c,9,3\nYes,d,7,4\n?,e,7,5\n"
    table = read(saved(tmp_path, text), drop=("w", "term"))
    assert as_lists(table.inputs) == {"Age": [1, 2, 3, 4, 5], "shop": ["7", "8", "9", "7", "7"]}
    assert list(table.inputs.columns) == list(table.labelled.inputs.columns) == ["Age", "shop"]
    target = table.labelled.target
    assert list(table.labelled.inputs.index) == [0, 2, 3]
    assert (list(target.codes), target.labels, target.positive) == (
        [1, 2, 1],
        ("no", "yes", "maybe"),
        1,
    )
    assert {w.code for w in table.warnings} == {"blank_target", "new_column"}
    assert all(w.message.startswith("In the --test file: ") for w in table.warnings)


@pytest.mark.parametrize("second", [MAIN.drop(columns=["y", "w"]), MAIN.assign(y=None, w=None)])
def test_a_table_without_labels_needs_no_weights(second):
    table = read(second, weight="w", group="shop")
    assert table.labelled is None and len(table.inputs) == 60
    assert list(table.group_names) == list(MAIN.shop)


def test_groups_times_and_weights_are_comparable_with_the_main_tables():
    second = pd.DataFrame({
        "Age": 1, "shop": [8, 99, 8, 7], "term": ["2024-P3", "2024-P2", "2025-P1", "2024-P1"],
        "w": [1, 2, 3, None], "y": ["no", "no", "yes", None],
    })  # fmt: skip
    labelled = read(second, group="shop", time="term", weight="w").labelled
    assert list(labelled.group_names[labelled.groups]) == ["8", "99", "8"]
    assert list(labelled.take(np.array([1]), None).group_names) == ["99"]
    assert list(labelled.weights) == [1, 2, 3]
    assert 0 < labelled.times[1] < labelled.times[0] == 1 < labelled.times[2]


def test_only_the_weight_is_required_of_a_labelled_table():
    roles = {"group": "shop", "time": "term", "weight": "w"}
    labelled = read(MAIN.drop(columns=["shop", "term"]), **roles).labelled
    assert labelled.groups is None and labelled.times is None
    with pytest.raises(InputError, match=r"--test: .* not the --weight column 'w'"):
        read(MAIN.drop(columns="w"), **roles)


def test_a_missing_input_is_named():
    with pytest.raises(InputError, match="--test: 'DataFrame' lacks 'shop'"):
        read(MAIN.drop(columns="shop"))
    with pytest.raises(InputError, match="lacks 'Age'"):
        read(MAIN.assign(age=1, AGE=2).drop(columns="Age"))


def test_where_applies_on_request_if_the_columns_are_there():
    adults = {"where": "age >= 18", "drop": ("Age",)}
    assert len(read(MAIN, **adults).inputs) == 60
    table = read(MAIN, apply_where=True, **adults)
    assert list(table.inputs.index) == list(MAIN.index[MAIN.Age >= 18])
    assert "removed 26 of the 60 rows" in warned(table, "unmatched_rows")[0].message
    table = read(MAIN.drop(columns="Age"), apply_where=True, **adults)
    assert len(table.inputs) == 60 and "not applied" in warned(table, "unmatched_rows")[0].message


def test_target_where():
    rule = {"target": "age > 20", "target_where": "age > 20"}
    target = read(MAIN[14:17], **rule).labelled.target
    assert [target.labels[code] for code in target.codes] == ["False", "True", "True"]
    assert read(MAIN.drop(columns="Age"), **rule).labelled is None


def test_a_numeric_target_stays_numeric_with_two_values():
    assert list(read(MAIN[:2].assign(Age=[0, 1]), target="Age").labelled.target.values) == [0, 1]


def test_a_sample_prefers_labelled_rows():
    table = read(MAIN.assign(y=MAIN.y[:30]), cap=20)
    assert len(table.inputs) == 20 and table.inputs.index.max() < 30
    assert table.inputs.index.equals(table.labelled.inputs.index)


def test_too_large_a_table_is_refused(monkeypatch):
    monkeypatch.setattr(second_table, "MOST_HISTORY_CELLS", 100)
    with pytest.raises(InputError, match="allows 20 rows of 5 columns"):
        read(MAIN)
