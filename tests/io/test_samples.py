import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import kxray
from kxray import InputError
from kxray.core.options import Options
from kxray.data.dataset import load_dataset
from tests.support.tables import cells, loaded, saved, warned

ROWS = 6_000
TABLE = pd.DataFrame({
    "x": np.arange(ROWS) + 0.5,
    "holed": np.where(np.arange(ROWS) % 3, np.arange(ROWS) % 5, np.nan),
    "y": np.where(np.arange(ROWS) % 2, "a", "b"),
})  # fmt: skip


@pytest.fixture(scope="module", params=["csv", "parquet", "frame"])
def source(request, tmp_path_factory):
    if request.param == "frame":
        return TABLE
    is_csv = request.param == "csv"
    content = TABLE.to_csv(index=False, na_rep="NA") if is_csv else TABLE.to_parquet()
    return saved(tmp_path_factory.mktemp("source"), content)


def test_a_streamed_sample_is_uniform_seeded_and_reported(streaming, source):
    found = loaded(source, cap=600)
    assert stats.kstest(found.inputs.x / ROWS, "uniform").pvalue > 0.01
    assert (found.inputs.x == found.inputs.index + 0.5).all()
    assert found.inputs.equals(loaded(source, cap=600).inputs)
    assert not found.inputs.equals(loaded(source, cap=600, seed=1).inputs)
    assert (found.summary.rows, found.summary.rows_used) == (ROWS, 600)
    assert "600 of the 6,000" in warned(found, "sampled")[0].message


def test_blanks_are_counted_in_every_row(streaming, source):
    assert [column.missing for column in loaded(source, cap=600).summary.columns] == [0, 2_000, 0]


def test_the_sample_is_drawn_after_where_and_from_rows_with_a_target(streaming, source):
    found = loaded(source, cap=600, where="x > 3000", target="holed")
    assert len(found.inputs) == 600 and found.inputs.x.min() > 3000
    assert "1,000 of 3,000" in warned(found, "blank_target")[0].message


def test_without_a_cap_every_row_is_kept(streaming, source):
    found = loaded(source)
    assert found.inputs.x.tolist() == TABLE.x.tolist() and not warned(found, "sampled")


def test_a_table_that_fits_in_memory_gives_one_sample_in_any_order():
    shuffled = TABLE.sample(frac=1, random_state=0)[["y", "x", "holed"]]
    assert set(loaded(TABLE, cap=500).inputs.x) == set(loaded(shuffled, cap=500).inputs.x)


RARE = TABLE.assign(y=TABLE.y.where(TABLE.index % 600 != 7, "fraud"))  # 10 rows


def by_class(source, cap=600, **options):
    return load_dataset(source, Options(target="y", **options), cap=cap, by_class=True)


@pytest.fixture(params=["whole", "streamed"])
def read_either_way(request):
    if request.param == "streamed":
        request.getfixturevalue("streaming")


@pytest.mark.parametrize("as_csv", [False, True])
def test_a_sample_by_class_keeps_a_rare_one_at_its_true_share(read_either_way, tmp_path, as_csv):
    found = by_class(saved(tmp_path, RARE.to_csv(index=False)) if as_csv else RARE)
    codes = found.target.codes
    assert (len(codes), np.bincount(codes)[2]) == (600, 10)
    assert np.bincount(codes, found.weights) == approx([2_990, 3_000, 10])
    assert stats.kstest(found.inputs.x / ROWS, "uniform").pvalue > 0.01
    assert "more than their share of 'fraud'" in warned(found, "sampled")[0].message


def test_a_rare_class_with_rows_to_spare_gets_its_quota(read_either_way):
    found = by_class(TABLE.assign(y=1 * (TABLE.index % 20 == 0)), cap=400)
    assert np.bincount(found.target.codes).tolist() == [350, 50]
    assert np.bincount(found.target.codes, found.weights) == approx([5_700, 300])


def test_a_sample_with_enough_of_every_class_stays_uniform(read_either_way):
    found = by_class(TABLE)
    assert found.weights is None and found.inputs.equals(loaded(TABLE, 600, target="y").inputs)


def test_a_uniform_sample_has_none_of_the_rows_held_for_a_rare_class(streaming):
    found = loaded(RARE, 600, target="y")
    assert found.weights is None and found.inputs.index.equals(loaded(RARE, 600).inputs.index)


def test_a_sample_by_class_ignores_the_order_of_rows_and_keeps_their_weights():
    table = RARE.assign(w=3)
    found, shuffled = (
        by_class(t, weight="w") for t in (table, table.sample(frac=1, random_state=0))
    )
    assert set(found.inputs.x) == set(shuffled.inputs.x)
    assert found.weights.sum() == approx(3 * ROWS)


def test_a_sample_by_class_predicts_a_test_table_at_the_true_rate(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=ROWS), "y": 1 * (TABLE.index % 50 == 0)})
    options = {"max_rows": 200, "effort": "quick", "save_predictions": tmp_path / "p.csv"}
    kxray.achievable(table[:5_000], target="y", test=table[5_000:], **options)
    assert pd.read_csv(tmp_path / "p.csv").p_1.mean() == approx(0.02, abs=0.015)


def test_only_the_needed_columns_of_a_large_file_are_read(tmp_path, request):
    def columns_read():
        dataset = load_dataset(path, Options(target="y"), inputs=False)
        return [column.name for column in dataset.summary.columns]

    path = saved(tmp_path, TABLE.to_csv(index=False))
    assert columns_read() == ["x", "holed", "y"]
    request.getfixturevalue("streaming")
    assert columns_read() == ["y"]


@pytest.mark.parametrize("early, late, first, last", [
    ("12", "007", "12", "007"),
    ("1.10", "V10", "1.10", "V10"),
    ("12", '"1,5"', 12, 1.5),
    ("1.5", "NA", 1.5, None),
    ("12", "NA", 12, None),
    ("NA", "1.5", None, 1.5),
])  # fmt: skip
def test_late_cells_count_as_much_as_early_ones(streaming, tmp_path, early, late, first, last):
    text = "x,other\n" + f"{early},same\n" * 3_000 + f"{late},same\n" * 3_000
    found = cells(saved(tmp_path, text))["x"]
    assert found == [first] * 3_000 + [last] * 3_000


@pytest.mark.parametrize("label, line", [("one line", 5_002), ("two\nlines", 10_002)])
def test_a_late_stray_word_is_named_by_its_line(streaming, tmp_path, label, line):
    text = TABLE.assign(y=label).to_csv(index=False).replace("5000.5", "tall")
    with pytest.raises(InputError, match=f"line {line} has 'tall'"):
        loaded(saved(tmp_path, text))
