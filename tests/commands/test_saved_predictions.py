"""`reached`, recomputed by scikit-learn from the saved predictions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import kxray
from tests.support import known
from tests.support.cli import kxray as run


def saving(table, path, **options):
    found = kxray.achievable(table, target="y", effort="quick", save_predictions=path, **options)
    saved = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    reached = {name: scores.reached.value for name, scores in found.metrics.items()}
    return reached, saved, table.iloc[saved.row - 1]


@pytest.mark.parametrize("name", ["p.csv", "p.csv.gz", "p.parquet"])
def test_classes(tmp_path, name):
    reached, saved, rows = saving(known.table("telling blanks", 200), tmp_path / name)
    assert list(saved) == ["row", "fold", "prediction", "p_class 0", "p_class 1"]
    assert saved.row.tolist() == list(range(1, 201)) and set(saved.fold) == {1, 2, 3, 4}
    assert metrics.accuracy_score(rows.y, saved.prediction) == approx(reached["accuracy"])
    assert metrics.log_loss(rows.y, saved["p_class 1"]) == approx(reached["log_loss"])
    assert metrics.roc_auc_score(rows.y, saved["p_class 1"]) == approx(reached["auc"])


def test_numbers_keep_their_rows_through_filters_samples_groups_and_weights(tmp_path):
    table = known.table("a line", 600).assign(g=np.arange(600) // 6, w=1 + np.arange(600) % 3)
    table.loc[::7, "y"] = np.nan
    options = {"where": "x2 > -1", "max_rows": 300, "group": "g", "weight": "w"}
    reached, saved, rows = saving(table, tmp_path / "p.csv", **options)
    assert len(saved) == 300 and rows.x2.min() > -1
    assert saved.groupby(rows.g.to_numpy()).fold.nunique().max() == 1
    assert metrics.r2_score(rows.y, saved.prediction, sample_weight=rows.w) == approx(reached["r2"])


def test_under_time_the_folds_are_the_later_periods_in_order(tmp_path):
    table = known.table("a line", 300).assign(t=np.arange(300))
    reached, saved, rows = saving(table, tmp_path / "p.csv", time="t")
    assert saved.row.tolist() == list(range(121, 301)) and saved.fold.is_monotonic_increasing
    assert metrics.root_mean_squared_error(rows.y, saved.prediction) == approx(reached["rmse"])


@pytest.mark.parametrize("when", [np.arange(900), np.random.default_rng(1).permutation(900)])
def test_copies_of_noise_do_not_cross_time(tmp_path, when):
    noise = known.table("no signal, a number", 300).iloc[:, -5:]
    reached, *_ = saving(pd.concat([noise] * 3).assign(t=when), tmp_path / "p.csv", time="t")
    assert reached["r2"] < 0.03


def test_labels_are_spelled_as_in_the_file_but_never_run_as_formulas(tmp_path):
    labels = np.tile(["01", "+/-", "-1e3", "=1+1"], 15)
    pd.DataFrame({"x": np.arange(60) % 4, "y": labels}).to_csv(tmp_path / "t.csv", index=False)
    words = "-t", "y", "--effort", "quick", "--trust", "x", "--save-predictions", tmp_path / "p.csv"
    assert "p.csv" in run("achievable", tmp_path / "t.csv", *words).stdout.replace("\n", "")
    saved = pd.read_csv(tmp_path / "p.csv", dtype=str)
    assert saved.prediction[:4].tolist() == ["01", "+/-", "-1e3", "'=1+1"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("t.csv", "is an input"), ("p.xlsx", "CSV or Parquet"), ("no/p.csv", "folder")],
)
def test_a_bad_destination_is_refused_before_the_table_is_read(tmp_path, name, cause):
    (tmp_path / "t.csv").write_text("")
    with pytest.raises(kxray.InputError, match=cause):
        kxray.achievable(tmp_path / "t.csv", target="y", save_predictions=tmp_path / name)


@pytest.mark.parametrize("kind", [int, bool, float])
def test_predictions_of_an_event_have_the_type_of_its_column(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    time = rng.exponential(np.exp(-2 * x))
    table = pd.DataFrame({"x": x, "time": time.clip(max=5), "event": (time < 5).astype(kind)})
    result = kxray.achievable(table, target="event", duration="time", within=1, effort="quick")
    predicted = result.predictions["prediction"]
    assert predicted.dtype == table["event"].dtype
    assert (predicted == (time < 1)).mean() > 0.7
