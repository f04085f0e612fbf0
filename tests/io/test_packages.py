"""The files of Stata, SPSS, SAS and Weka."""

import gzip
import os
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import kxray
from kxray.core import InputError, Options
from kxray.io.formats.opening import open_source
from kxray.io.table_format import ColumnFormat, TableFormat

SURVEY = pd.DataFrame({"sex": [1.0, 2, None], "age": [30.0, 99, 41], "town": ["Köln", "Ulm", "Ay"]})
LABELS = {"sex": {1: "Male", 2: "Female"}, "age": {99: "Refused"}}
DAY = datetime(2024, 7, 1)


def read(path, known=None, **options):
    reader = open_source(path, Options(**options), known or TableFormat())
    return reader, pa.concat_tables(reader.batches(reader.names)).to_pydict()


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_are_read_where_every_value_has_one(write, tmp_path):
    write(SURVEY, path := tmp_path / "survey", variable_value_labels=LABELS)
    reader, cells = read(path)
    assert cells == {"sex": ["Male", "Female", None], "age": [30, 99, 41], "town": [*SURVEY.town]}
    assert reader.categorical == {"sex"}
    assert "'Refused' for 99 in 'age'" in reader.warnings[0].message
    _, cells = read(path, numeric=("sex",), categorical=("age",))
    assert (cells["sex"], cells["age"]) == ([1, 2, None], ["30", "Refused", "41"])
    assert read(path, na=("sex=2",))[1]["sex"] == ["Male", None, None]
    known = TableFormat(columns={"sex": ColumnFormat("numbers"), "age": ColumnFormat("labels")})
    assert read(path, known)[1] == cells


def test_declared_missing_values_are_blank_and_shared_labels_stay_apart(tmp_path):
    labels = {"sex": {1: "Other", 2: "other"}}
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(SURVEY, path, variable_value_labels=labels, missing_ranges={"age": [99]})
    reader, cells = read(path)
    assert (cells["age"], cells["sex"]) == ([30, None, 41], ["Other (1)", "other (2)", None])
    assert any("missing values of 'age'" in decision for decision in reader.decisions)
    extended = pd.DataFrame({"x": [1.5, "a"]})
    pyreadstat.write_dta(extended, path, missing_user_values={"x": ["a"]})
    assert read(path)[1] == {"x": [1.5, None]}


@pytest.mark.parametrize("version", [114, 118])
def test_stata_dates_of_every_unit(version, tmp_path):
    units = ("tc", "td", "tw", "tm", "tq", "th")
    frame = pd.DataFrame({unit: pd.to_datetime([DAY, None]) for unit in units})
    path = tmp_path / "dates.dta"
    frame.to_stata(path, convert_dates={u: u for u in units}, write_index=False, version=version)
    assert read(path)[1] == {unit: [DAY, None] for unit in units}


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_xport])
def test_dates_of_spss_and_sas_in_several_batches(write, tmp_path, streaming):
    frame = pd.DataFrame({"x": range(1_000), "day": DAY.date(), "moment": DAY.replace(hour=9)})
    write(frame, path := tmp_path / "dates")
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert read(path)[1] == frame.assign(day=DAY).to_dict("list")


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_a_file_that_was_cut_short_is_refused(write, tmp_path):
    write(pd.DataFrame({"x": range(1_000)}), path := tmp_path / "short")
    os.truncate(path, 4_000)
    with pytest.raises(InputError, match="Check that it is whole"):
        read(path)


def test_sas_takes_its_labels_from_the_catalogue_beside_it(tmp_path):
    # ReadStat's C library wrote these two files, since pyreadstat cannot.
    for packed in (Path(__file__).parent / "sas").iterdir():
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    days = [DAY, None, datetime(1960, 1, 1)]
    assert read(tmp_path / "visits.sas7bdat")[1] == {"sex": ["Male", "Female", None], "day": days}
    (tmp_path / "formats.sas7bcat").unlink()
    assert read(tmp_path / "visits.sas7bdat")[1]["sex"] == [1, 2, None]


def test_a_transport_file_of_two_tables_is_refused(tmp_path):
    pyreadstat.write_xport(SURVEY, path := tmp_path / "two.xpt")
    path.write_bytes((content := path.read_bytes()) + content[240:])  # less the library's header
    with pytest.raises(InputError, match="several tables"):
        read(path)


@pytest.mark.parametrize("size", [4_004, 4_080])
def test_a_transport_file_that_was_cut_short_is_refused(size, tmp_path):
    pyreadstat.write_xport(pd.concat([SURVEY.assign(town="Ulm")] * 100), path := tmp_path / "short")
    os.truncate(path, size)
    with pytest.raises(InputError, match="Check that it is whole"):
        read(path)


def test_a_portable_file_of_spss_is_read(tmp_path):
    pyreadstat.write_por(SURVEY[["age"]].assign(day=DAY.date()), path := tmp_path / "survey")
    assert read(path)[1] == {"AGE": [30, 99, 41], "DAY": [DAY] * 3}


def test_a_float_of_stata_equals_the_decimal_that_was_stored(tmp_path):
    frame = pd.DataFrame({"rate": [0.1, 0.1, 0.2]}, dtype="float32")
    frame.to_stata(path := tmp_path / "rates.dta", write_index=False)
    assert kxray.inspect(path, where="rate <= 0.1").to_frame().distinct.tolist() == [1]


ARFF = f"""% {"A long description. " * 40}
@RELATION made up
@ATTRIBUTE\t'net weight'\tINTEGER
@attribute kind{{1, 2, 'r, ye'}}
@attribute note string
@attribute sown date "yyyy-MM-dd"
@data
1.5,'r, ye',süß,2024-07-01
% a comment
?,2,?,?
{{2 x, 3 2024-07-02}}
"""


def test_arff_is_read_with_its_declared_types(tmp_path):
    (path := tmp_path / "seeds").write_text(ARFF, encoding="utf-8")
    reader, cells = read(path)
    assert reader.categorical == {"kind"}
    assert cells == {
        "net weight": [1.5, None, 0],
        "kind": ["r, ye", "2", "1"],
        "note": ["süß", None, "x"],
        "sown": ["2024-07-01", None, "2024-07-02"],
    }


@pytest.mark.parametrize("line, fault", [
    ("1,3,x,?", "does not declare"), ("1,2", "one value for each"), ("x,2,x,?", "a word in"),
])  # fmt: skip
def test_a_bad_line_of_arff_is_named(tmp_path, line, fault):
    (path := tmp_path / "seeds").write_text(ARFF + line, encoding="utf-8")
    with pytest.raises(InputError, match=f"Line 12 .*{fault}"):
        read(path)
