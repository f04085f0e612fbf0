"""A spreadsheet's day numbers are dates, if the column's name and range both say so."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import InputError, Options
from kxray.data.second_table import read_second_table
from tests.support.tables import cells, described, loaded, saved, warned

DAYS = np.arange(45_292, 45_492)  # Excel's 45292 is 1 January 2024


@pytest.mark.parametrize("name", ["date", "OrderDate", "start_date", "birthdate", "created_at"])
def test_day_numbers_are_dates_unless_declared_numeric(name):
    frame = pd.DataFrame({name: DAYS})
    assert cells(frame)[name] == list(pd.date_range("2024-01-01", periods=200))
    assert "45292 is 2024-01-01" in warned(loaded(frame), "serial_dates")[0].message
    assert cells(frame, numeric=(name,))[name] == list(DAYS)


def test_a_fraction_is_the_time_of_day_and_a_code_is_blank(tmp_path):
    path = saved(tmp_path, "Datum;n\n45292,75;1\n45293,333333;2\n-999;3\n")
    assert cells(path)["Datum"] == [datetime(2024, 1, 1, 18), datetime(2024, 1, 2, 8), None]


@pytest.mark.parametrize("name, values", [
    ("date", [21_915, 22_300, 23_400]),  # SAS and Stata
    ("date", [18_262, 19_000, 19_723]),  # R
    ("date", [20_240_101, 20_240_215, 20_240_330]),
    ("date", [50_101, 50_215, 50_330]),  # 050101, less its zero
    ("date", [58_849, 58_900, 59_000]),  # modified Julian days
    ("salary", [45_292, 41_000, 38_000]),
    ("sales_to_date", [45_292, 41_000, 38_000]),
    ("votes_for_candidate", [45_292, 41_000, 38_000]),
])  # fmt: skip
def test_other_numbers_stay_numbers(name, values):
    assert cells(pd.DataFrame({name: values}))[name] == values


def test_a_target_is_never_a_serial_date():
    assert list(loaded(pd.DataFrame({"date": DAYS}), target="date").target.outcomes) == list(DAYS)


@pytest.mark.parametrize("where", ["date >= '2024-02-01'", "date >= 45323"])
def test_where_takes_a_date_or_a_day_number(where):
    assert len(loaded(pd.DataFrame({"date": DAYS}), where=where).inputs) == 200 - 31


@pytest.mark.parametrize("written", [[45_292, 400], ["45292", "400"], ["2024-01-01", "1901-02-03"]])
def test_a_second_table_may_have_day_numbers_or_dates(written):
    like = loaded(pd.DataFrame({"date": DAYS}))
    read = read_second_table(pd.DataFrame({"date": written}), like, Options(), "--test")
    assert list(read.inputs["date"]) == [datetime(2024, 1, 1), datetime(1901, 2, 3)]
    with pytest.raises(InputError, match="--na -5 "):
        read_second_table(pd.DataFrame({"date": [45_292, -5]}), like, Options(), "--test")


@pytest.mark.parametrize("stored_as_numbers", [False, True])
def test_check_reads_day_numbers_as_its_baseline_did(tmp_path, stored_as_numbers):
    rng, path = np.random.default_rng(0), tmp_path / "base.json"
    first, later = (
        pd.DataFrame({"date": rng.choice(DAYS, 1500), "x": rng.normal(size=1500)}) for _ in "ab"
    )
    kxray.baseline(first, output=path, numeric=["date"] * stored_as_numbers)
    stored = json.loads(path.read_text())
    stored["settings"].pop("numeric", None)
    path.write_text(json.dumps(stored))
    found = kxray.check(later, baseline=path)
    assert found.status == "pass"
    assert found.run.input.columns[0].kind == ("numeric" if stored_as_numbers else "datetime")
    assert described(later)["date"].kind == "datetime"
