"""Codes such as -999 are blank where they are unmistakable, and refused in a target where not."""

import json

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import InputError, Options
from kxray.data.second_table import read_second_table
from tests.support.tables import described, loaded, warned


def noisy(mean, spread, *codes):
    values = np.random.default_rng(0).normal(mean, spread, 500).round(1)
    values[: len(codes)] = codes
    return values


def repeated(values, *codes):
    return np.r_[codes, np.resize(values, 500 - len(codes))].astype(float)


UNMISTAKABLE = [
    (noisy(350, 10, *[-999] * 20), [-999]),
    (noisy(0, 10, -9999), [-9999]),
    (noisy(15, 2, *[9999.9] * 3, -99.99), [-99.99, 9999.9]),
    (noisy(50, 12, 999, 999), [999]),
    (noisy(60_000, 15_000, 999_999), [999_999]),
    (noisy(0, 1, 9.96921e36), [9.96921e36]),
    (repeated([0, 1], -999, -999), [-999]),
]
DOUBTFUL = [
    (noisy(0, 2000, *[-999] * 20), ["-999"]),
    (noisy(0, 200, *[-999] * 20), ["-999"]),
    (noisy(1000, 150, *[-200] * 9), ["-200"]),
    (noisy(3, 1, 98, 98, 99, 99).round(), ["98", "99"]),
    (noisy(50, 9, -9, -8), ["-9", "-8"]),
    (repeated([0, 1], 99, 99), ["99"]),
]
HONEST = [
    noisy(70, 8, 99, 99),
    noisy(0, 300, -999),
    noisy(0, 3).round(),
    np.clip(noisy(0, 80), -100, 100),
    np.minimum(noisy(800, 150), 999),  # top-coded
    repeated([-1, 0, 1]),
    repeated([92, 95, 99]),  # years
    repeated([19, 49, 129, 999]),  # prices
    repeated([0, 999]),
    repeated(range(7, 60), -7),  # a difference that was once negative
]


@pytest.mark.parametrize("values, codes", UNMISTAKABLE)
def test_an_unmistakable_code_is_blank_unless_the_column_is_declared_numeric(values, codes):
    frame, is_code = pd.DataFrame({"x": values, "z": noisy(0, 1)}), np.isin(values, codes)
    found = loaded(frame)
    np.testing.assert_array_equal(found.inputs["x"], np.where(is_code, np.nan, values))
    assert ["read as blank" in w.message for w in warned(found, "missing_code")] == [1] * len(codes)
    np.testing.assert_array_equal(loaded(frame, numeric=("x",)).inputs["x"], values)
    assert list(loaded(frame, target="x").inputs.index) == list(np.flatnonzero(~is_code))
    assert len(loaded(frame, target="x", numeric=("x",)).inputs) == len(values)


@pytest.mark.parametrize("values, codes", DOUBTFUL)
def test_a_doubtful_code_is_a_value_in_an_input_and_refused_in_a_target(values, codes):
    frame = pd.DataFrame({"x": values})
    told = [notice.message for notice in warned(loaded(frame), "missing_code")]
    assert [message.rpartition("--na ")[2].rstrip(".") for message in told] == codes
    assert loaded(frame).inputs["x"].notna().all()
    with pytest.raises(InputError, match=f"--na x={codes[0]} .*--numeric x"):
        loaded(frame, target="x")
    assert len(loaded(frame, target="x", numeric=("x",)).target.outcomes) == len(values)
    blanked = loaded(frame, target="x", na=tuple(f"x={code}" for code in codes))
    assert len(blanked.target.outcomes) == (~np.isin(values, np.array(codes, float))).sum()


@pytest.mark.parametrize("values", HONEST)
def test_an_honest_value_is_neither_blank_nor_refused(values):
    found = loaded(pd.DataFrame({"x": values, "y": values}), target="y")
    assert found.inputs["x"].count() == len(values) and not warned(found, "missing_code")


def test_a_date_that_stands_for_never_keeps_its_place_in_time():
    found = loaded(pd.DataFrame({"x": np.array(["2020", "2021", "9999-12-31"] * 9, "M8[us]")}))
    assert "--na 9999-12-31" in warned(found, "missing_code")[0].message
    assert found.inputs["x"].notna().all()
    years = pd.DataFrame({"x": pd.date_range("1900-01-01", periods=50, freq="YS")})
    assert not warned(loaded(years), "missing_code")


def test_a_code_is_blank_only_in_the_column_where_it_stands_out(tmp_path):
    frame = pd.DataFrame({"wait": noisy(9, 2, 999, 999), "price": noisy(900, 90, 999)})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    for source in (frame, path):
        for options in ({}, {"numeric": "wait", "na": "wait=999"}):
            found = described(source, **options)
            assert (found["wait"].missing, found["price"].missing) == (2, 0)


def test_a_code_is_no_class():
    frame = pd.DataFrame({"y": ["won", "lost", "-999"] * 20, "class": [1, 2, 3, 99] * 15})
    assert loaded(frame, target="y").target.labels == ("lost", "won")
    with pytest.raises(InputError, match="--categorical class"):
        loaded(frame, target="class")
    assert "99" in loaded(frame, target="class", categorical=("class",)).target.labels


@pytest.mark.parametrize("values, option, options, distinct", [
    (["won", "lost", "NA"] * 9, "--na y=NA", {"na": ("y=NA",)}, 2),
    (["won", "lost", "?"] * 9, "--categorical y", {"categorical": ("y",)}, 3),
    (["$5", "€7", "$9"] * 9, "--numeric 'y'", {"numeric": ("y",)}, 3),
    ([*map(str, range(40)), *"abcdefg"], "--numeric 'y'", {"numeric": ("y",)}, 40),
])  # fmt: skip
def test_a_target_that_can_be_read_in_two_ways_is_refused(values, option, options, distinct):
    frame = pd.DataFrame({"y": values})
    with pytest.raises(InputError, match=option):
        loaded(frame, target="y")
    assert len(set(loaded(frame, target="y", **options).target.outcomes)) == distinct


@pytest.mark.parametrize("classes", [("EU", "NA", "SA"), ("Mild", "None", "Severe")])
def test_a_class_that_only_looks_like_a_blank_is_kept(classes):
    assert loaded(pd.DataFrame({"y": classes * 9}), target="y").target.labels == classes


def test_a_second_target_is_doubted_only_outside_the_range_of_the_first():
    second, options = pd.DataFrame({"y": [1, 2, 3, 99, 99], "x": 1.5}), Options(target="y")
    wide, narrow = (
        loaded(pd.DataFrame({"y": noisy(0, sd), "x": noisy(0, 1)}), target="y") for sd in (80, 2)
    )
    assert len(read_second_table(second, wide, options, "--test").inputs) == 5
    with pytest.raises(InputError, match="--na y=99"):
        read_second_table(second, narrow, options, "--test")


def test_a_coded_prediction_is_left_out():
    y = noisy(50, 10)
    found = kxray.evaluate(
        pd.DataFrame({"y": y, "p": np.r_[-999, y[1:] + 2]}), target="y", prediction="p"
    )
    assert found.metrics["rmse"].value == pytest.approx(2)


@pytest.mark.parametrize("where, rows", [
    ("age is null", 2000), ("age > 50", 900), ("not age > 50", 4100),
    ("age == 999", 2000), ("age < 999", 3000), ("age in (20, 999)", 2100),
])  # fmt: skip
def test_where_sees_the_blanks_in_every_batch(tmp_path, streaming, where, rows):
    age = np.r_[np.resize(np.r_[20:41, 61:70], 3000), [999] * 2000]
    pd.DataFrame({"age": age, "x": np.arange(5000) / 7}).to_csv(tmp_path / "t.csv", index=False)
    found = loaded(tmp_path / "t.csv", where=where, features=("age", "x"))
    assert len(found.inputs) == rows
    assert "age" not in found.inputs or not (found.inputs["age"] == 999).any()


def test_a_second_table_is_judged_by_the_range_of_the_first():
    first = {"coded": noisy(9, 2, 999), "clean": noisy(9, 2), "wide": noisy(0, 2000)}
    second = pd.DataFrame({"coded": 999, "clean": [-999, 8, 9], "wide": [-999, 8, 9]})
    read = read_second_table(second, loaded(pd.DataFrame(first)), Options(), "--test")
    assert read.inputs.isna().sum().to_dict() == {"coded": 3, "clean": 1, "wide": 0}


def delivery(seed, coded_share):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(50, 5, (2, 1500))
    return pd.DataFrame({"x": np.where(rng.random(1500) < coded_share, -999, x), "z": z})


@pytest.mark.parametrize("then, now, findings", [
    (0, 0.2, ["out_of_range"]), (0.2, 0.2, []), (0.2, 0.6, ["emptied_column"]),
])  # fmt: skip
def test_check_finds_a_code_that_is_new_or_commoner(tmp_path, then, now, findings):
    kxray.baseline(delivery(0, then), output=tmp_path / "base.json")
    found = kxray.check(delivery(1, now), baseline=tmp_path / "base.json")
    assert [finding.code for finding in found.findings] == findings
    (warning,) = warned(found, "missing_code")
    assert ("used as a value" in warning.message) == (then == 0)


def test_a_baseline_that_stored_a_code_as_a_value_goes_on_doing_so(tmp_path):
    kxray.baseline(delivery(0, 0.2), numeric="x", output=(path := tmp_path / "base.json"))
    stored = json.loads(path.read_text())
    del stored["settings"]["numeric"]
    path.write_text(json.dumps(stored))
    assert kxray.check(delivery(1, 0.2), baseline=path).status == "pass"


def test_a_scenario_has_the_cells_that_the_model_is_used_to():
    frame = pd.DataFrame({"x": noisy(9, 2, *[-999] * 100), "date": np.arange(500) + 45_000})
    rows = kxray.scenario(frame, rows=500, set="date=45100").rows
    assert sum(float(x) == -999 for x, _ in rows) == 100 and {day for _, day in rows} == {"45100"}
