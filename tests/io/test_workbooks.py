import re
import struct
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from kxray import InputError
from tests.support.tables import cells, loaded, warned

UNITS = [3, 9, 4, 7, 1, 8]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    book.save(path)
    return book


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_merged_cells_fill_their_rows_but_titles_and_footnotes_do_not(path):
    body = ([region, units, units / 2] for region, units in zip("N  S  ", UNITS, strict=True))
    rows = [["Sales by region"], ["region", "2024"], [None, "units", "tons"], *body, ["1) Rounded"]]
    workbook(path, rows, merged=["A1:C1", "A2:A3", "B2:C2", "A4:A6", "A7:A9", "A10:C10"])
    halves = [units / 2 for units in UNITS]
    assert cells(path) == {"region": list("NNNSSS"), "2024 units": UNITS, "2024 tons": halves}


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_an_opendocument_sheet_is_read(tmp_path):
    header = '<table:table-cell office:value-type="string" office:string-value="units"/>'
    body = (f'<table:table-cell office:value-type="float" office:value="{n}"/>' for n in UNITS)
    rows = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in (header, *body))
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="sales">{rows}</table:table>')
    assert cells(path) == {"units": UNITS}


def test_a_hidden_sheet_is_read_only_if_asked_for(path):
    book = workbook(path, [["code"], [1], [5]])
    book.active.title, book.active.sheet_state = "lists", "hidden"
    book.active = shown = book.create_sheet("sales")
    for cell in ["units", *UNITS]:
        shown.append([cell])
    book.save(path)
    assert cells(path) == {"units": UNITS}
    assert cells(path, sheet="lists") == {"code": [1, 5]}


def test_durations_are_seconds(path):
    workbook(path, [["wait"], [timedelta(hours=26)], [timedelta(seconds=1.234)], [time(0, 5)]])
    assert cells(path) == {"wait": pytest.approx([93_600, 1.234, 300])}


def with_formulas(path, stored):
    """`stored` is what the file holds for each formula's value."""
    workbook(path, [["units", "twice"], *([n, f"=2*A{at}"] for at, n in enumerate(UNITS, 2))])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    values = iter(stored)
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", lambda _: next(values), part))
    return path


@pytest.mark.parametrize("stored", [b"<v/>", b"", b"<v>0</v>"])
def test_formulas_without_values_are_not_blanks_or_zeros(path, stored):
    with_formulas(path, [stored] * 6)
    assert warned(loaded(path), "layout")[0].columns == ("twice",)
    with pytest.raises(InputError, match="'twice' has formulas"):
        loaded(path, target="twice")


def test_formulas_with_values_are_read(path):
    with_formulas(path, [b"<v>%d</v>" % (2 * n) for n in UNITS])
    assert cells(path)["twice"] == [2 * n for n in UNITS]
    assert not warned(loaded(path), "layout")


def test_a_number_too_large_for_its_date_format_is_named(path):
    book = workbook(path, [["day"], [45_000], [-1e15]])
    book.active["A3"].number_format = "yyyy-mm-dd"
    book.save(path)
    with pytest.raises(InputError, match="format of a date"):
        cells(path)


def test_a_workbook_of_excel_97_is_read():
    """Written by xlwt, with the first two regions in one merged cell."""
    assert cells(Path(__file__).with_name("excel97.xls.gz")) == {
        "region": ["N", "N", "S"],
        "day": [datetime(2024, 3, day) for day in (14, 15, 16)],
        "units": [1.5, 2.5, 4],
    }


def half_swapped(path, days, layout):
    """The days as a spreadsheet that expects the other order of day and month imports them."""
    rows = ([datetime(d.year, d.day, d.month) if d.day <= 12 else f"{d:{layout}}"] for d in days)
    workbook(path, [["day"], *rows])
    return path


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m-%d-%y"])
def test_a_swap_of_day_and_month_is_undone(path, layout):
    days = pd.date_range("2023-04-01", "2023-06-30")
    assert cells(half_swapped(path, days, layout))["day"] == list(days)
    assert "swapped back" in warned(loaded(path), "layout")[0].message


def test_a_swap_that_the_order_of_rows_cannot_confirm_is_refused(path):
    days = pd.Series(pd.date_range("2023-01-01", "2023-12-31")).sample(150, random_state=0)
    with pytest.raises(InputError, match="swapped day and month"):
        loaded(half_swapped(path, days, "%d/%m/%Y"), target="day", task="classification")


def test_one_date_that_was_typed_as_text_swaps_nothing(path):
    months = [datetime(2023, month, 1) for month in range(1, 13)]
    workbook(path, [["day"], *([month] for month in months), ["15/12/2023"]])
    assert cells(path)["day"] == [*months, datetime(2023, 12, 15)]


def test_a_typed_date_swaps_nothing_in_a_panel_of_months(path):
    months = [datetime(2023, month, 1) for month in range(1, 13)] * 3
    workbook(path, [["day"], *([month] for month in months), ["15/12/2023"]])
    assert cells(path)["day"] == [*months, datetime(2023, 12, 15)]


def test_months_that_became_days_of_january_are_refused(path):
    months = pd.date_range("2022-01-01", periods=24, freq="MS")
    with pytest.raises(InputError, match="1 and 12 January"):
        loaded(half_swapped(path, months, ""), time="day")


def test_a_binary_workbook_is_read(tmp_path):
    """No library writes .xlsb. The numbers of its records are those of [MS-XLSB], section 2.3."""

    def record(number, body=b""):
        kind = [number] if number < 128 else [number % 128 + 128, number // 128]
        return bytes([*kind, len(body)]) + body

    def text(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    def cell(column, value):
        if isinstance(value, str):
            return record(6, struct.pack("<II", column, 0) + text(value))
        return record(5, struct.pack("<IId", column, 0, value))

    sheet = record(129) + record(148, struct.pack("<4I", 0, 2, 0, 1)) + record(145)
    for line, row in enumerate([("region", "units"), ("N", 1.5), ("S", 4)]):
        sheet += record(0, struct.pack("<I13x", line)) + b"".join(map(cell, range(2), row))
    listed = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Sales"))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"
    link = f'<Relationship Id="rId1" Target="worksheets/sheet1.bin" Type="{kind}"/>'
    with zipfile.ZipFile(path := tmp_path / "book.xlsb", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="rId1" Target="xl/workbook.bin" '
            f'Type="{kind.replace("worksheet", "officeDocument")}"/></Relationships>',
        )
        book.writestr("xl/workbook.bin", listed + record(144) + record(132))
        book.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
    assert cells(path) == {"region": ["N", "S"], "units": [1.5, 4]}
