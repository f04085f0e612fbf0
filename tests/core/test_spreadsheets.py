import codecs
import csv
import io
import os

import pandas as pd
import pytest

from kxray.core.spreadsheets import csv_text, write_csv

FORMULAS = ["=1+1", "+ve", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1+2", "+1-555-0100", "-1e"]
HARMLESS = ["-5", "-1e-05", "+1.5E3", "-.5", "-$1,200.50", "-5%", "-", "++", "+/-", "a=b", "'x"]


def read(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_only_what_a_spreadsheet_would_run_gets_an_apostrophe():
    assert read(csv_text([FORMULAS, HARMLESS])) == [[f"'{x}" for x in FORMULAS], HARMLESS]
    assert read(csv_text([FORMULAS], exact=True)) == [FORMULAS]


def test_no_line_break_lets_a_formula_out_of_its_cell():
    rows = [[f"a{end}=1+1"] for end in ("\r", "\n", "\r\n")]
    assert read(csv_text(rows)) == rows


def test_numbers_and_blanks():
    assert csv_text([[-1, -1e-20, None], [None]]) == '-1,-1e-20,\n""\n'


@pytest.mark.parametrize(("name", "mark"), [("age", b""), ("年齢", codecs.BOM_UTF8)])
def test_a_file_has_a_byte_order_mark_only_if_excel_needs_one(tmp_path, name, mark):
    write_csv(path := tmp_path / "t.csv", f"{name}\n1\n")
    assert path.read_bytes() == mark + f"{name}\n1\n".encode()
    assert list(pd.read_csv(path)) == [name]


def test_a_pipe_never_has_one():
    reader, writer = os.pipe()
    write_csv(f"/dev/fd/{writer}", "年齢\n")
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        assert pipe.read() == "年齢\n".encode()
