"""Quarters, weeks and dates in digits, and the dates that cannot be read."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from kxray import InputError
from kxray.core import Options
from kxray.data.roles import ColumnRequest
from kxray.data.schema import Schema
from kxray.data.second_table import read_second_table
from kxray.data.typed_table import read_table
from kxray.io.rows import OpenSource
from kxray.io.table_format import ColumnFormat
from tests.support.tables import cells, described, loaded, saved, warned

HOURS = pd.date_range("2014-10-21", periods=60, freq="h")
DAYS = pd.date_range("2023-01-01", periods=70)
SUNDAYS = pd.date_range("2021-01-03", periods=280, freq="W-SUN")
WEDNESDAYS = SUNDAYS + pd.Timedelta(days=3)
CDC_WEEKS = [f"{day.year}-W{(day.day_of_year - 1) // 7 + 1:02}" for day in WEDNESDAYS]


def table(values, name="x"):
    return pd.DataFrame({name: list(values), "y": np.arange(len(values)) % 7 / 2})


@pytest.mark.parametrize("label, start", [
    *((label, (2020, 7, 1)) for label in (
        "Q3 2020", "Q3/2020", "2020 Q3", "2020Q3", "2020-T3", "3Q2020", "3Q20", "Q3'20", "2020K3",
        "3. Quartal 2020", "3e trimestre 2020", "2020-S2", "H2 2020", "2020M07", "07.2020",
    )),
    *((label, (2024, 1, 29)) for label in ("2024-W05", "2024W5", "KW 05/2024", "Week 5, 2024")),
])  # fmt: skip
def test_a_period_is_its_first_day(label, start):
    assert cells(table([label, "NA"]))["x"] == [datetime(*start), None]


@pytest.mark.parametrize("labels, starts", [
    (SUNDAYS.strftime("%G-W%V"), SUNDAYS - pd.Timedelta(days=6)),
    (CDC_WEEKS, SUNDAYS),
    (SUNDAYS.strftime("%Y-W%U"), SUNDAYS),
    (SUNDAYS.strftime("%Y-W%W"), SUNDAYS - pd.Timedelta(days=6)),
], ids=["ISO", "CDC", "%U", "%W"])  # fmt: skip
def test_weeks_are_read_in_the_calendar_that_has_them_all(labels, starts):
    assert cells(table(labels))["x"] == list(starts)


def test_a_second_table_keeps_the_calendar_and_the_layout():
    hours = pd.date_range("2023-09-04", periods=280, freq="h").strftime("%Y%m%d%H").astype(int)
    main, options = table(CDC_WEEKS).assign(hour=hours), Options(target="y")
    second = pd.DataFrame({"x": ["2024-W05"], "hour": [2024010203]})
    inputs = read_second_table(second, loaded(main, target="y"), options, "--test", None).inputs
    assert list(inputs.iloc[0]) == [datetime(2024, 1, 28), datetime(2024, 1, 2, 3)]


@pytest.mark.parametrize("name, layout, moments", [
    ("x", "%Y%m%d%H", HOURS), ("x", "%Y%m%d%H%M", HOURS), ("x", "%Y%m%d%H%M%S", HOURS),
    ("hour", "%y%m%d%H", HOURS), ("date", "%d%m%Y", DAYS), ("date", "%m%d%Y", DAYS),
    ("date", "%y%m%d", DAYS), ("date", "%d%m%y", DAYS),
])  # fmt: skip
def test_dates_in_digits(name, layout, moments):
    written = moments.strftime(layout)
    assert cells(table(written, name))[name] == list(moments)
    assert cells(table(written.astype(int), name))[name] == list(moments)


@pytest.mark.parametrize("name, values", [
    ("phone", [2025550100 + 37 * n for n in range(60)]),
    ("invoice", [2023090400 + 100 * day + n for day in range(4) for n in range(1, 16)]),
    ("timestamp", [1_700_000_000 + 3_600 * n for n in range(60)]),
    ("date", DAYS[:31].strftime("%Y%m%d").astype(int)),
    ("week", [202400 + week for week in range(1, 53)] + [202501]),
    ("question", [f"Q{n % 4 + 1}_1{n % 3}" for n in range(60)]),
    ("car", ["M3 2020", "M5 2019"] * 30),
])  # fmt: skip
def test_what_only_resembles_them_is_kept_as_written(name, values):
    found = loaded(table(values, name))
    assert list(found.inputs[name]) == list(values) and not found.warnings


def test_where_takes_the_columns_own_spelling_or_a_date():
    weeks, hours = table(CDC_WEEKS), table(HOURS.strftime("%Y%m%d%H"))
    assert list(loaded(weeks, where="x == '2025-W53'").inputs.index) == [260]
    assert len(cells(weeks, where="x < '2021W11'")["x"]) == 10
    for where in ("x < 2014102200", "x < '2014-10-22'"):
        assert cells(hours, where=where)["x"] == list(HOURS[:24])


def test_periods_stay_labels_as_classes_and_as_groups():
    frame, by = table(["Q1 2020", "Q2 2020"] * 30), ColumnRequest("by", "--by", ("x",), "protected")
    assert loaded(frame, target="x").target.labels == ("Q1 2020", "Q2 2020")
    assert list(read_table(frame, Options(), [by]).columns["x"].values) == list(frame.x)


@pytest.mark.parametrize("name, values, cause", [
    ("x", DAYS.strftime("%Y_%m_%d"), "such as '2023_"),
    ("x", DAYS[:31].strftime("%d janv. %Y"), "janv"),
    ("x", HOURS.strftime("%Y%m%d-%H%M%S"), "such as '201410"),
    ("x", DAYS.strftime("%YM%mD%d"), "such as '2023M"),
    ("x", DAYS[:31].strftime("%d января %Y"), "января"),
    ("x", [f"{y} {q}" for y in range(2000, 2012) for q in ("I", "II", "IV")], "such as '20"),
    ("date", [f"/Date({day.value // 10**6})/" for day in DAYS], "such as '/Date"),
    ("x", [f"{year}/{year % 100 + 1}" for year in range(1960, 1990)], "such as '19"),
    ("date", DAYS.strftime("%Y%j"), "such as 2023001"),
    ("date", DAYS[:20].strftime("%y%m%d"), "YYMMDD or DDMMYY"),
    ("x", [f"{y}{q}" for y in range(2000, 2012) for q in ("", " Q1", " Q2")], "mixes periods"),
    ("x", [f"{y}-W{w:02}" for y in range(2015, 2019) for w in range(1, 54)], "no calendar"),
])  # fmt: skip
def test_dates_that_cannot_be_read_are_called_so(name, values, cause):
    (warning,) = loaded(frame := table(values, name)).warnings
    assert warning.code == "unread_date" and cause in warning.message
    assert described(frame)[name].kind != "identifier"


def test_time_says_that_it_cannot_read_the_dates():
    with pytest.raises(InputError, match="dates that kxray cannot read"):
        loaded(table(DAYS.strftime("%d_%m_%Y")), time="x")


def test_an_identifier_may_hold_a_year(tmp_path):
    path = saved(tmp_path, table([f"INV-2024-{n:03}" for n in range(60)]).to_csv(index=False))
    assert warned(loaded(path), "identifier")[0].columns == ("x",)


def test_a_baseline_reads_a_table_as_it_read_its_own():
    frame = table(CDC_WEEKS[200:]).assign(
        hour=pd.date_range("2023-09-04", periods=80, freq="h").strftime("%Y%m%d%H"),
        volume=[f"{n % 9}.5{'KM'[n % 2]}" for n in range(80)],
        change=[f"'-{n % 5}" for n in range(80)],
        code=["038.1", "038.10"] * 40,
    )
    schema = loaded(frame).schema
    conventions = {name: known.conventions for name, known in schema.columns.items()}

    def types(conventions):
        formats = {name: ColumnFormat(conventions=used) for name, used in conventions.items()}
        source = OpenSource(frame, Options(), Schema(columns=formats, binding=False))
        return "".join(c.values.dtype.kind for c in read_table(source, Options()).columns.values())

    assert types(conventions | {"code": ("labels",)}) == "MfMffO"
    assert types(dict.fromkeys(conventions, ())) == "OffOOf"


@pytest.mark.parametrize("name, label, start", [
    ("week", "23W01", (2023, 1, 2)), ("x", "20Q3", (2020, 7, 1)), ("period", "2H20", (2020, 7, 1)),
    ("quarter", "Q32020", (2020, 7, 1)), ("x", "2024-W05-3", (2024, 1, 31)),
    ("x", "2020W535", (2021, 1, 1)), ("x", "20230904T1430Z", (2023, 9, 4, 14, 30)),
    ("x", "20230904:1430", (2023, 9, 4, 14, 30)), ("x", "2023090414:30", (2023, 9, 4, 14, 30)),
    ("x", "20230904 14", (2023, 9, 4, 14)),
])  # fmt: skip
def test_compact_spellings(name, label, start):
    assert cells(table([label, "NA"], name))[name] == [datetime(*start), None]


@pytest.mark.parametrize("labels", [["1h30", "2h15"], ["2023-W53-1", "2023-W54-1"]])
def test_durations_and_impossible_weeks_are_not_dates(labels):
    assert cells(table(labels, "time"))["time"] == labels


def test_hours_may_run_from_1_to_24():
    written = [f"{hour:%Y%m%d}{hour.hour + 1:02}" for hour in HOURS]
    assert cells(table(written))["x"] == list(HOURS + pd.Timedelta(hours=1))


def test_swapped_dates_are_refused_in_a_csv_made_from_the_workbook():
    written = [f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in DAYS]
    with pytest.raises(InputError, match="swapped day and month"):
        loaded(table(written), time="x")
