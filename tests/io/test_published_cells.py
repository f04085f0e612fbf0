"""Flags, dashes, codes for missing, dates and ids as their publishers write them."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import Options
from kxray.data.second_table import read_second_table
from tests.support.tables import cells, described, loaded, saved, warned

NOW = date.today().year


@pytest.fixture
def column(tmp_path):
    def save(*words, name="x"):
        return saved(tmp_path, f"{name}\tother\n" + "".join(f"{w}\tsame\n" for w in words))

    return save


@pytest.mark.parametrize("words, numbers, code", [
    (["12.5 e", "13 bp", ": ", ": c", "14 "], [12.5, 13, None, None, 14], "flags"),
    (["12,5 p", "13,25 p"], [12.5, 13.25], "flags"),
    (["1,200.5r", "13*", "14 (p)", "15[note 2]", "16E", "17"], [1200.5, *range(13, 18)], "flags"),
    (["12¹", "13", "14²⁾"], [12, 13, 14], "flags"),
    (["12", "(D)", "[x]", "13", "(NA)"], [12, None, None, 13, None], "flags"),
    (["12", ":", "13"], [12, None, 13], None),
    ([" $-   ", " $1,013.50 ", "$ -", " $(5.00)"], [0, 1013.5, 0, -5], None),
    (["- €", "1.013,50 €", "12,- €"], [0, 1013.5, 12], None),
    ([" -   ", " 13.50 ", " 7.25 "], [0, 13.5, 7.25], "ambiguous"),
    (["-", "(13.50)", "7.25"], [0, -13.5, 7.25], "ambiguous"),
    (["-", "$13", "$7"], [None, 13, 7], "ambiguous"),
    (["-", "(13.50)", "0.00"], [None, -13.5, 0], None),
    (["26:15:00", "0:45:30", "1 day, 2:00:00"], [94_500, 2730, 93_600], None),
    (["1 days 02:00:00", "-1 days +23:00:00"], [93_600, -3600], None),
    (["59:30", "1:02:10", "21:05"], [3570, 3730, 1265], None),
])  # fmt: skip
def test_numbers(column, words, numbers, code):
    path = column(*words)
    assert cells(path)["x"] == numbers
    told = [notice.code for notice in loaded(path).warnings if notice.columns == ("x",)]
    assert told == ([code] if code else [])


def test_a_column_that_is_all_withheld_is_empty(column):
    assert described(column(": z", ":", ": c"))["x"].kind == "empty"


def test_a_padded_dash_is_zero_beside_a_footnote_too(tmp_path):
    path = saved(tmp_path, "item,due\npen, -   \nink, 2.50 \ncap, 3.75 \n\nSource: the ledger\n")
    assert cells(path)["due"] == [0, 2.5, 3.75]
    assert cells(path, na=("-",))["due"] == [None, 2.5, 3.75]


@pytest.mark.parametrize("words", [
    ["12a", "12b", "14", "15c", "16a"],
    ["5 d", "30 s", "2 d", "45 s"],
    ["720p", "1080p"] * 5,
    ["3*", "4*", "5*"] * 4,
    ["Market 12", "Junior 14", "Decimal 2012"],
    ["2008/09", "2009/10", "2010/11"],
    ["Mar 12 10:30", "Apr 13 11:15"],
    ["50:50", "70:30"],
    [f"Mar-{day:02}" for day in range(1, 20)],
])  # fmt: skip
def test_what_only_resembles_them_stays_labels(column, words):
    assert cells(column(*words * 3))["x"] == words * 3


@pytest.mark.parametrize("word, moment", [
    *((word, (2012, 3, 1)) for word in
      ("Mar-12", "Mar '12", "2012 Mar", "2012-March", "March, 2012", "03/2012",
       "2012/03", "2012年3月")),
    *((word, (2012, 3, 15)) for word in
      ("2012-Mar-15", "15MAR2012", "15th of March 2012", "2012. 3. 15.", "2012년 3월 15일")),
    *((word, (2012, 3, 15, 21, 30)) for word in (
        "2012/03/15 09:30:00 PM GMT+1", "3/15/2012 9:30 p.m. EST", "March 15, 2012 at 9:30\u202fPM",
        "Thu Mar 15 21:30:00 PDT 2012", "Thu Mar 15 21:30:00 +0000 2012", "20120315T213000Z",
        "Thu Mar 15 2012 21:30:00 GMT+0100 (Central European Time)", "15MAR2012:21:30:00",
        "2012-03-15T21:30+01:00[Europe/Berlin]", "2012-03-15 21:30:00,000 -0800 PST",
    )),
    ("15/03/2012 9 PM", (2012, 3, 15, 21)),
    ("31/12/9999", (9999, 12, 31)),
])  # fmt: skip
def test_dates(column, word, moment):
    assert cells(column(word, "NA", word))["x"] == [datetime(*moment), None, datetime(*moment)]


@pytest.mark.parametrize("name, years, is_told", [
    ("x", range(NOW - 70, NOW - 30), True),
    ("x", range(NOW - 95, NOW - 10), True),
    ("x", range(NOW - 3, NOW + 9), False),
    ("x", range(NOW - 5, NOW + 29), True),
    ("x", [NOW - 56, NOW - 1], True),
    ("DOB", range(NOW - 98, NOW - 80), True),
    ("x", range(NOW - 35, NOW), False),
])  # fmt: skip
def test_years_of_two_digits(column, name, years, is_told):
    path = column(*(f"03/15/{year % 100:02}" for year in years), name=name)
    assert [moment.year for moment in cells(path)[name]] == list(years)
    assert bool(warned(loaded(path), "century")) == is_told


@pytest.mark.parametrize("layout", ["%d %b %y", "%y%m%d"])
def test_nobody_is_born_later_this_year(column, layout):
    soon = date.today() + timedelta(days=2)
    others = [date(NOW - age, 1 + age % 12, 13 + age % 15) for age in range(30, 70)]
    path = column(*(day.strftime(layout) for day in (soon, *others)), name="birth_date")
    expected = [soon.replace(year=soon.year - 100), *others]
    assert [moment.date() for moment in cells(path)["birth_date"]] == expected


def test_a_year_of_four_digits_keeps_its_century_among_births(column):
    soon = date.today() + timedelta(days=2)
    others = (date(NOW - age, 1 + age % 12, 13).strftime("%d %b %y") for age in range(30, 70))
    path = column(soon.strftime("%d %b %Y"), *others, name="birth_date")
    assert cells(path)["birth_date"][0].date() == soon


def test_a_year_of_two_digits_may_come_first(column):
    days = pd.date_range("2021-11-01", periods=200)
    assert cells(column(*days.strftime("%y/%m/%d")))["x"] == list(days)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize("name, values, kind", [
    ("Index", RNG.normal(10_000, 3000, 300), "numeric"),
    ("price_per_key", RNG.lognormal(12, 0.6, 300), "numeric"),
    ("ID card fees", RNG.uniform(1000, 90_000, 300), "numeric"),
    ("ID", RNG.uniform(1000, 4000, 300), "numeric"),
    ("index", RNG.choice(1500, 300, replace=False), "identifier"),
    ("customer_key", RNG.uniform(1e8, 1e9, 300), "identifier"),
    ("customer_id", RNG.uniform(0, 1e6, 300), "identifier"),
    ("id", RNG.uniform(0, 1e6, 300), "identifier"),
])  # fmt: skip
def test_a_name_alone_does_not_make_a_measurement_an_identifier(name, values, kind):
    frame = pd.DataFrame({name: values.round(), "y": np.arange(300) % 3})
    assert described(frame)[name].kind == kind
    assert warned(loaded(frame), "identifier")[0].columns == (name,)


@pytest.mark.parametrize("words, numbers", [
    (["1.38M", "950.25K", "2.01B", "-", "870"], [1_380_000, 950_250, 2_010_000_000, None, 870]),
    (["1,38M", "950,25K", "2M", "3K", "4K"], [1_380_000, 950_250, 2e6, 3e3, 4e3]),
    (["$2bn", "$15m", "($3k)", "$1.1 trillion", "$0"], [2e9, 15e6, -3e3, 1.1e12, 0]),
    (["1.2 bn", "3 bn", "0.4 bn", "7 bn", "9 bn"], [1.2e9, 3e9, 4e8, 7e9, 9e9]),
    (["'-47", "'+3.5", "12"], [-47, 3.5, 12]),
    (["'-0.12", "'-0.5"], [-0.12, -0.5]),
    (["007.50", "012.25", "110.00"], [7.5, 12.25, 110]),
    (["1.1", "1.10", "12.25"], [1.1, 1.1, 12.25]),
])  # fmt: skip
def test_scales_apostrophes_and_padding(column, words, numbers):
    assert cells(column(*words))["x"] == numbers


@pytest.mark.parametrize("form", ["{} kg", "{}km/h", "{} °C", "{} CC"])
def test_a_unit_in_every_cell_is_left_off(column, form):
    numbers = [tenths / 10 for tenths in range(-15, 300, 10)]
    assert cells(column(*map(form.format, numbers), "n/a"))["x"] == [*numbers, None]


def test_a_baseline_keeps_its_unit(tmp_path):
    masses = pd.Series(np.arange(200) % 50 + 0.5)
    first, same, other = (
        pd.DataFrame({"mass": masses.map(f"{{}} {unit}".format), "y": np.arange(200) % 3})
        for unit in ("kg", "KG", "lb")
    )
    kxray.baseline(first, output=tmp_path / "b.json")
    assert not kxray.check(same, baseline=tmp_path / "b.json").findings
    assert kxray.check(other, baseline=tmp_path / "b.json").findings


def test_a_scale_that_could_be_a_unit_gets_a_warning(column):
    found = loaded(column(*(f"{kelvin}K" for kelvin in range(200, 900, 30))))
    assert "200K is 200,000" in warned(found, "ambiguous")[0].message


@pytest.mark.parametrize("words", [
    ["2K", "4K", "8K"],
    ["1M", "3M", "6M", "9M", "1Y", "2Y"],
    [f"{seat}B" for seat in range(1, 30)],
    [f"1.{height}m" for height in range(50, 80)],
    ["8 GB", "16 GB", "32 GB"],
    [*(f"{mass} kg" for mass in range(50, 90)), "150 lb"],
    ["512B", "1.2K", "3.4M", "96B", "7.7K", "18K"],
    ["038.1", "038.10", "250", "250.0", "250.00"],
    ["038.1", "038.10", "V45.81", "401.9"],
    ["01.1", "01.11", "10.1", "10.10"],
])  # fmt: skip
def test_sizes_units_and_dotted_codes_stay_as_written(column, words):
    assert cells(column(*words * 2))["x"] == words * 2


def test_dotted_codes_may_show_their_zeros_late_in_a_large_file(tmp_path, streaming):
    codes = ["250.0", "250.00", "401.9"] * 900 + ["038.1", "038.10"]
    path = saved(tmp_path, "code,n\n" + "".join(f"{code},1\n" for code in codes))
    assert cells(path)["code"] == codes


@pytest.mark.parametrize("values, kind", [
    (np.arange(120), "identifier"),
    (RNG.choice(50_000, 120, replace=False), "identifier"),
    (np.arange(120) % 60, "identifier"),
    (1900 + np.arange(120), "numeric"),
    (2010 + np.arange(120) // 12, "numeric"),
    (1 + np.arange(120) % 12, "numeric"),
    (201001 + np.arange(120) // 12 * 100 + np.arange(120) % 12, "numeric"),
    (RNG.integers(18, 90, 120), "numeric"),
    (RNG.normal(50_000, 8_000, 120).round(), "numeric"),
    (RNG.integers(0, 101, 120), "numeric"),
], ids=range(10))  # fmt: skip
def test_an_unnamed_column_is_set_aside_only_if_it_numbers_the_rows(tmp_path, values, kind):
    path = saved(tmp_path, ",y\n" + "".join(f"{value:.0f},1.5\n" for value in values))
    assert described(path)["column_1"].kind == kind


@pytest.mark.parametrize("name, words", [
    ("diagnosis", ["250.0", "250.00", "401.9", "486"]),
    ("version", ["1.1", "1.10", "12.2"]),
    ("x", [*(f"{250 + n}.{n % 9}" for n in range(25)), "250.00", "V45.8"]),
    ("temperature", [f"{270 + n}.5K" for n in range(25)]),
    ("x", [f"'+4420794600{n}" for n in range(10, 14)]),
])  # fmt: skip
def test_codes_units_and_telephone_numbers_stay_as_written(column, name, words):
    assert cells(column(*words * 2, name=name))[name] == words * 2


def test_a_name_alone_does_not_make_numbers_codes(column):
    assert cells(column("1234", "1234.0", "77", name="code"))["code"] == [1234, 1234, 77]
    assert cells(column("0.5", "0.25", "1", name="dx"))["dx"] == [0.5, 0.25, 1]


def test_categorical_keeps_final_zeros_in_a_second_table_too(tmp_path):
    options = {"target": "y", "categorical": ("x",)}
    main = loaded(saved(tmp_path, "x,y\n" + "250.0,1\n250.00,0\n401.9,1\n" * 9), **options)
    second = saved(tmp_path, "x,y\n250.00,1\n401.90,0\n", "second.csv")
    found = read_second_table(second, main, Options(**options), "--test", None)
    assert main.inputs.x.nunique() == 3 and list(found.inputs.x) == ["250.00", "401.90"]
