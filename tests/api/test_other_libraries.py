"""The frames of Polars and Arrow, masked arrays, and scikit-learn's settings."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kxray
from kxray.api.frames import as_frame

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 2)), columns=["a", "b"])
Y = (2 * X.a + RNG.normal(size=60)).to_numpy()
LABELS, PROBABILITY = np.where(Y > 0, "won", "lost"), 1 / (1 + np.exp(-X.a.to_numpy()))
AUC = roc_auc_score(Y > 0, PROBABILITY)


def records(columns):
    return pd.DataFrame(columns).to_records(index=False)


def dicts(columns):
    return pd.DataFrame(columns).to_dict("records")


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, pa.record_batch, records, dict, dicts])
def test_probabilities_are_matched_to_classes_by_name(make):
    found = kxray.evaluate(X, LABELS, proba=make({"won": PROBABILITY, "lost": 1 - PROBABILITY}))
    assert found.metrics["auc"].value == approx(AUC)


def test_polars_default_names_leave_the_classes_in_sorted_order():
    found = kxray.evaluate(X, LABELS, proba=pl.DataFrame(np.c_[1 - PROBABILITY, PROBABILITY]))
    assert found.metrics["auc"].value == approx(AUC)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_each_column_of_predictions_is_a_model_of_that_name(make):
    found = kxray.compare(X, pl.Series("size", Y), prediction=make({"new": 2 * X.a, "old": X.b}))
    assert found.target == "size"
    assert found.models["old"].metrics["rmse"].value == approx(root_mean_squared_error(Y, X.b))


def test_polars_types_that_arrow_lacks_keep_their_values():
    frame = pl.DataFrame({
        "small": pl.Series([1, None] * 30, dtype=pl.Int128),
        "huge": pl.Series([2**100, 2**100 + 1] * 30, dtype=pl.UInt128),
        "objects": pl.Series([complex(1, at % 2) for at in range(60)], dtype=pl.Object),
    })  # fmt: skip
    found = kxray.inspect(frame)
    assert found.to_frame()["missing"].tolist() == [30, 0, 0]
    assert set(found.examples["huge"]) == {str(2**100), str(2**100 + 1)}
    assert set(found.examples["objects"]) == {"(1+0j)", "(1+1j)"}


@pytest.mark.parametrize(
    "cells",
    [
        np.ma.masked_equal([[1, -1], [3, 4]], -1),
        np.ma.masked_equal([["p", "?"], ["q", "r"]], "?"),
        list(np.ma.masked_equal([[1.5, -1], [3, 4]], -1)),
        np.ma.array([(1, 2.0), (3, 4.0)], [("n", int), ("x", float)], mask=[(0, 1), (0, 0)]),
    ],
    ids=["integers", "strings", "a list of rows", "records"],
)
def test_masked_cells_are_blank(cells):
    assert as_frame(cells).isna().to_numpy().tolist() == [[False, True], [False, False]]


def test_masked_targets_predictions_and_weights_are_blank():
    def masked(values):
        return np.ma.array(np.r_[1e20, values[1:]], mask=np.arange(60) == 0)

    found = kxray.evaluate(X, masked(Y), prediction="a", labelled_only=True)
    assert found.metrics["rmse"].value == approx(root_mean_squared_error(Y[1:], X.a[1:]))
    found = kxray.evaluate(X, Y, prediction=masked(X.a))
    assert found.metrics["rmse"].value == approx(root_mean_squared_error(Y[1:], X.a[1:]))
    with pytest.raises(kxray.InputError, match="'weight' is blank"):
        kxray.evaluate(X, Y, prediction="a", weight=masked(Y**2))


def test_a_selector_hands_on_columns_of_any_type():
    table = X.assign(
        day=pd.date_range("2020-01-01", periods=60),
        kind=pd.Categorical(["u", "v"] * 30),
        count=pd.array([1, None, 3] * 20, "Int64"),
    )
    selector = kxray.Selector(effort="quick", keep="count", max_columns=2, jobs=1).fit(table, Y)
    expected = np.c_[X.a, [1, np.nan, 3] * 20]
    for given in (table, pl.from_pandas(table), pa.table(table)):
        np.testing.assert_array_equal(selector.transform(given), expected, strict=True)
    selector.support_[:] = True
    assert selector.transform(table)[0].tolist() == table.iloc[0].tolist()
    assert selector.set_output(transform="pandas").transform(table).equals(table)
    assert selector.set_output(transform="polars").transform(table).equals(pl.from_pandas(table))
    with pytest.raises(ValueError, match="feature names"):
        selector.transform(table.iloc[:, ::-1])


@pytest.mark.parametrize(("output", "jobs"), [("pandas", 1), ("polars", 1), ("pandas", 2)])
def test_crossval_is_the_same_under_scikit_learns_settings(output, jobs):
    table = X.assign(b=X.b.mask(X.b > 1), kind=["u", "v", "w"] * 20)
    options = {"folds": 2, "repeats": 1, "jobs": jobs, "weight": 1 + PROBABILITY}
    scaling = make_column_transformer((StandardScaler(), ["a"]), verbose_feature_names_out=False)
    # Its second step finds the column by name only if the first returns a frame.
    by_name = make_pipeline(scaling, make_column_transformer(("passthrough", ["a"])), Ridge())
    learners = ["linear", Ridge()]
    by_position = make_pipeline(scaling, Ridge())
    usual = kxray.crossval(table, Y, learner=[*learners, by_position], **options).to_frame()
    with sklearn.config_context(transform_output=output, enable_metadata_routing=True):
        learners += [by_name] * (output == "pandas")
        found = kxray.crossval(table, Y, learner=learners, **options).to_frame()
    assert found.to_numpy() == approx(usual[: len(learners)].to_numpy())
