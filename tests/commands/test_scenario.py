import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kxray
from tests.support import cli

AWKWARD = (
    'zip,price,note,when,a=b\n01234,1.50,"one, two",13/02/2024,1\n'
    '98765,2.25,"say ""hi""",01/03/2024,2\n00501,,=1+1,25/12/2023,3\n'
)


@pytest.fixture
def awkward(tmp_path):
    (path := tmp_path / "awkward.csv").write_text(AWKWARD)
    return path


@pytest.fixture(scope="module")
def linked():
    x = np.random.default_rng(0).normal(size=2000)
    return pd.DataFrame({"x": x, "double": 2 * x, "count": np.arange(2000) % 7})


def drawn(source, **options):
    return pd.read_csv(io.StringIO(kxray.scenario(source, **options).to_csv()))


def test_cells_come_out_as_the_file_spells_them(awkward):
    written = cli.kxray("scenario", awkward, "--rows", 3, "--exact").stdout
    assert sorted(csv.reader(io.StringIO(written))) == sorted(csv.reader(io.StringIO(AWKWARD)))


def test_formulas_stay_text_unless_a_model_needs_the_exact_cells(tmp_path):
    table = "@größe,change\n=1+1,-1e-05\nplain,-2\n"
    words = "scenario", "-", "--rows", 2, "-o", tmp_path / "rows.csv"
    assert "--exact" in cli.kxray(*words, stdin=table).stderr
    header, *rows = words[-1].read_text(encoding="utf-8").split()
    assert (header, set(rows)) == ("\ufeff'@größe,change", {"'=1+1,-1e-05", "plain,-2"})
    assert "--exact" not in cli.kxray(*words, "--exact", stdin=table).stderr
    assert sorted(words[-1].read_text(encoding="utf-8").split()) == sorted(table.split())


def test_a_european_file_gives_the_rows_of_a_clean_one():
    european = "price;count;note\n1.200,5;NA;a\n3,25;2;b\n0,5;3;c\n"
    clean = "price,count,note\n1200.5,,a\n3.25,2,b\n0.5,3,c\n"
    written = cli.kxray("scenario", "-", "--rows", 3, stdin=european).stdout
    assert sorted(written.split()) == sorted(clean.split())


def test_rows_stay_whole_and_repeat_only_when_they_must(linked):
    rows = drawn(linked, rows=5000)
    assert np.allclose(rows.double, 2 * rows.x)
    assert set(rows.x.value_counts()) == {2, 3}


def test_independent_keeps_each_column_and_breaks_their_ties(linked):
    rows = drawn(linked, rows=2000, independent=True)
    assert np.allclose(np.sort(rows.x), np.sort(linked.x))
    assert abs(rows.x.corr(rows.double)) < 0.08


def test_a_range_is_uniform_and_leaves_other_columns_as_they_were(linked):
    rows = drawn(linked, rows=2000, range="x=-9:-5")
    assert stats.kstest(rows.x, stats.uniform(-9, 4).cdf).pvalue > 0.01
    assert rows.double.equals(drawn(linked, rows=2000).double)


def test_whole_numbers_stay_whole_unless_an_end_has_a_point(linked):
    assert set(drawn(linked, range="count=10:12")["count"]) == {10, 11, 12}
    assert drawn(linked, range="count=10.0:12")["count"].nunique() > 900


def test_dates_are_drawn_in_the_files_own_format(awkward):
    rows = drawn(awkward, rows=50, range="when=2030-01-30:2030-02-01")
    assert set(rows.when) == {"30/01/2030", "31/01/2030", "01/02/2030"}


def test_set_fixes_a_value_or_a_blank(awkward):
    rows = drawn(awkward, set=["a=b=7", "Price=", "note=ONE, TWO"])
    assert set(rows["a=b"]) == {7} and rows.price.isna().all() and set(rows.note) == {"one, two"}


def test_a_label_never_seen_is_written_with_a_warning():
    found = kxray.scenario(cli.CHURN, rows=1, set="contract=monthy", features="contract")
    assert found.rows == (("monthy",),)
    assert any("Did you mean 'monthly'" in notice.message for notice in found.warnings)


def test_the_target_and_dropped_columns_are_left_out(linked):
    assert kxray.scenario(linked, target="double", drop="c*").columns == ("x",)


def test_the_seed_decides_the_rows(linked):
    assert kxray.scenario(linked).rows == kxray.scenario(linked).rows
    assert kxray.scenario(linked).rows != kxray.scenario(linked, seed=1).rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"set": "age"}, "takes COL=VALUE"),
        ({"set": "aeg=3"}, "Did you mean 'age'"),
        ({"set": "age=old"}, "holds numbers"),
        ({"set": "age=3", "range": "age=1:2"}, "changed twice"),
        ({"set": "age=3", "drop": "age"}, "left out"),
        ({"range": "age=9:1"}, "backwards"),
        ({"range": "age=1:inf"}, "two numbers"),
        ({"range": "signup_date=1:2"}, "two dates"),
        ({"range": "contract=1:2"}, "holds labels"),
        ({"drop": "*"}, "No column is left"),
        ({"rows": 10**9}, "Lower --rows"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.scenario(cli.CHURN, **options)
