"""A few rows may not show what a long table did, so `check` reads them as the baseline was read."""

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core.options import Options
from kxray.data.dataset import load_raw_table
from kxray.io.formats.delimited import DelimitedReader
from kxray.io.rows import OpenSource
from kxray.monitor.storage import read_baseline, restored_schema
from tests.support.tables import as_lists, saved, warned

DAYS = pd.date_range("2024-01-01", periods=60)
MANY = [str(3 * number) for number in range(60)]


def table(tmp_path, words, above=""):
    rows = "".join(f"{word};{at % 3}\n" for at, word in enumerate(words))
    return saved(tmp_path, f"x;n\n{above}{rows}")


@pytest.fixture
def later(tmp_path):
    def read(before, words, above="", **options):
        kxray.baseline(table(tmp_path, before, above), output=(base := tmp_path / "base.json"))
        schema, options = restored_schema(read_baseline(str(base))), Options(**options)
        return load_raw_table(OpenSource(table(tmp_path, words, above), options, schema), options)

    return read


@pytest.mark.parametrize("before, words, values", [
    (DAYS.strftime("%d/%m/%Y"), ["02/03/2024"] * 2, [pd.Timestamp("2024-03-02")] * 2),
    (DAYS.strftime("%m/%d/%Y"), ["02/03/2024"] * 2, [pd.Timestamp("2024-02-03")] * 2),
    (DAYS.strftime("%y-%m-%d"), ["24-03-02"] * 2, [pd.Timestamp("2024-03-02")] * 2),
    ([f"1.{n:03},5" for n in range(60)], ["1.234", "2.500"], [1234, 2500]),
    ([f"{n}.25" for n in range(60)], ["1.234", "2.500"], [1.234, 2.5]),
    (["1.10", "1.1", "2.0.1"] * 20, ["1.10", "1.1"], ["1.10", "1.1"]),
    ([*MANY, "<1"], ["<1", "3", "<1"], [1, 3, 1]),
    ([*MANY, "7 p"], ["7 p"] * 5, [7] * 5),
    ([*MANY[1:], "(5)", "-"], ["-", "3"], [0, 3]),
])  # fmt: skip
def test_cells(later, before, words, values):
    found = later(before, words)
    assert as_lists(found.frame)["x"] == values
    assert not found.warnings


def test_a_second_row_of_the_header(later):
    found = later(["a", "b"] * 30, ["a", "b"], above="Answer;Count\n")
    assert as_lists(found.frame) == {"x": ["a", "b"], "n": [0, 1]}


def test_dates_that_can_only_be_read_the_other_way_are_pointed_out(later):
    found = later(DAYS.strftime("%d/%m/%Y"), ["03/13/2024", "03/02/2024"])
    assert list(found.frame["x"].dt.day) == [13, 2]
    assert "baseline had the day first" in warned(found, "layout")[0].message


def test_the_same_sheet_and_order_reach_check(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"day": rng.choice(DAYS, 900), "x": rng.normal(size=900)})
    rows["day"] = rows["day"].dt.strftime("%d/%m/%Y")
    rows.to_excel(path := tmp_path / "book.xlsx", sheet_name="Rows", index=False)
    kxray.baseline(path, output=(base := tmp_path / "base.json"))
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["new"]}).to_excel(book, sheet_name="Cover")
        rows.assign(day="02/03/2024").to_excel(book, sheet_name="Rows", index=False)
    checked = kxray.check(path, baseline=base)
    assert checked.run.input.rows == 900 and not warned(checked, "ambiguous")


def test_a_reading_option_overrides_the_baselines_convention(later):
    found = later([f"{n},25" for n in range(60)], ["1.234", "2.500"], decimal=".")
    assert as_lists(found.frame)["x"] == [1.234, 2.5]


@pytest.mark.parametrize("period", [None, "x"])
def test_baseline_passes_over_its_file_once(tmp_path, monkeypatch, period):
    passes, batches = [], DelimitedReader.batches
    monkeypatch.setattr(DelimitedReader, "batches", lambda *a: passes.append(a) or batches(*a))
    assert kxray.baseline(table(tmp_path, [*DAYS[:10].date] * 60), period=period).rows == 600
    assert len(passes) == 1


@pytest.mark.parametrize("period", [None, "day"])
@pytest.mark.parametrize("padded_rows", [1, 100])
def test_numbers_that_all_gain_leading_zeros_are_a_retyped_column(tmp_path, period, padded_rows):
    rows = pd.DataFrame({"day": np.arange(700) // 100, "code": np.arange(700) % 7})
    kxray.baseline(rows[:600], period=period, output=(base := tmp_path / "base.json"))
    codes = [
        f"{code:03}" if at < padded_rows else str(code) for at, code in enumerate(rows.code[600:])
    ]
    rows[600:].assign(code=codes).to_csv(night := tmp_path / "night.csv", index=False)
    findings = kxray.check(night, baseline=base).findings
    assert [f.code for f in findings] == ["retyped_column"] * (padded_rows > 1)
    kxray.baseline(rows[:600], period=period, numeric="code", output=base)
    forced = kxray.check(night, baseline=base).findings
    assert "retyped_column" not in [finding.code for finding in forced]


def test_a_period_whose_dates_are_ambiguous_is_refused(tmp_path):
    days = [f"0{day}/03/2024" for day in range(1, 9)] * 20
    with pytest.raises(kxray.InputError, match="--date-order"):
        kxray.baseline(table(tmp_path, days), period="x")


def test_a_feed_counts_every_row_and_so_does_not_warn_of_a_sample():
    rows = pd.DataFrame({"day": np.arange(21_000) // 3000, "x": np.arange(21_000) % 7})
    result = kxray.baseline(rows, period="day", effort="quick")
    assert result.rows == 21_000 and not warned(result, "sampled")
