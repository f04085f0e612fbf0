"""(X, y), and results in a notebook."""

import pickle

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import kxray
from kxray.core import InputError
from tests.support import cli

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)), RNG.permutation(200) + 500, ["x0", "x1"])
Y = pd.Series(1 * (X.x0 + RNG.normal(size=200) > 0), name="y")
CHANCE = 1 / (1 + np.exp(-1.7 * X.x0))


@pytest.fixture(scope="module")
def named():
    return kxray.achievable(X.assign(y=Y), target="y", effort="quick")


@pytest.mark.parametrize(
    ("table", "y"),
    [
        (X, Y),
        (X, Y.to_frame()),
        (X.assign(y=Y), Y),
        (X.to_numpy(), Y.to_numpy()[:, None]),
        (X.to_numpy().tolist(), list(Y)),
        (X.to_records(index=False), Y),
        (pa.table(dict(X.items())), pa.array(Y)),
    ],
    ids=["pandas", "a frame", "its own column", "NumPy", "lists", "records", "Arrow"],
)
def test_every_kind_of_table_gives_the_same_result(named, table, y):
    assert kxray.achievable(table, y, effort="quick").metrics == named.metrics


def test_polars_keeps_its_types():

    table = pd.read_csv(cli.CHURN, parse_dates=["signup_date"])
    frame = polars.from_pandas(table).cast({"contract": polars.Categorical})
    ours = kxray.inspect(frame.drop("churn"), frame["churn"]).to_frame()
    pd.testing.assert_frame_equal(
        ours, kxray.inspect(table, target="churn").to_frame().loc[ours.index]
    )


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, Y[:150]), {}, "y has 150 values, and the table 200 rows"),
        ((X, Y.sort_index()), {}, "index of y differs"),
        ((X, Y), {"weight": np.ones(3)}, "weight has 3 values"),
        ((X, Y), {"target": "x0"}, "both give the target"),
        ((X, X), {}, "one column"),
        ((X, "x0"), {}, "target='x0'"),
        ((cli.CHURN, Y), {}, "With a path"),
        ((np.zeros((9, 2, 2)), Y), {}, "3 dimensions"),
        ((X, Y), {"metrik": "auc"}, "Did you mean 'metric'"),
    ],
)
def test_what_does_not_line_up_is_refused(arguments, options, message):
    with pytest.raises(InputError, match=message):
        kxray.achievable(*arguments, **options)


def test_predictions_are_indexed_like_the_table_and_compare_with_y():
    before = X.copy()
    found = kxray.achievable(X, Y.mask(X.x1 > 1.5), effort="quick")
    said = found.predictions
    assert said.index.equals(X.index) and said.prediction.isna().equals(X.x1 > 1.5)
    said = said.dropna()
    expected = accuracy_score(Y[said.index], said.prediction)
    assert found.metrics["accuracy"].reached.value == approx(expected)
    pd.testing.assert_frame_equal(X, before)


def test_a_models_output_can_be_given_as_it_comes():
    chances = np.c_[1 - CHANCE, CHANCE]
    found = kxray.evaluate(X, Y, proba=chances)
    assert found.metrics["log_loss"].value == approx(log_loss(Y, chances))
    found = kxray.compare(X, Y, prediction={"ours": CHANCE, "theirs": X.x1.to_numpy()})
    assert found.models["ours"].metrics["auc"].value == approx(roc_auc_score(Y, CHANCE))
    test, train = (X[:100], Y[:100]), (X[100:], Y[100:])
    found = kxray.suboptimality(*test, prediction=CHANCE[:100], train=train, effort="quick")
    assert found.training_rows == 100


def test_a_result_shows_itself(named):
    auc = named.metrics["auc"].reached
    assert list(named.to_frame().loc["auc", ["reached", "reached_low"]]) == [auc.value, auc.low]
    assert named.headline == named.to_dict()["headline"]
    assert all(named.headline in text for text in (str(named), repr(named)))
    assert pickle.loads(pickle.dumps(named)) == named


def test_warnings_are_visible_and_names_stay_text():
    found = kxray.inspect(X.assign(**{"<b>\n": Y}), Y.rename("y"))
    page = found._repr_html_()
    assert "(leak)" in repr(found) and "<code>leak</code>" in page
    assert "&lt;b&gt;" in page and "\n" not in found.headline
    assert not any(word in page for word in (":root", "body {", "&amp; {", "<html"))


QUICK = {"target": "y", "effort": "quick"}
MODEL = {"target": "y", "prediction": "p"}
CALLS = {
    "report": QUICK,
    "select": QUICK,
    "explain": {**QUICK, "prediction": "p"},
    "scenario": {"rows": 3},
    "suboptimality": QUICK | MODEL,
    "bias": MODEL | {"by": "side"},
    "evaluate": MODEL,
    "crossval": {**QUICK, "learner": "linear", "repeats": 1},
    "compare": {"target": "y", "prediction": ["p", "x1"]},
    "baseline": QUICK,
}


@pytest.mark.parametrize("name", CALLS)
def test_every_result_has_a_frame_and_a_short_repr(name):
    table = X.assign(y=Y, p=CHANCE, side=np.where(X.x1 > 0, "left", "right"))
    found = getattr(kxray, name)(table, **CALLS[name])
    assert len(found.to_frame()) and len(repr(found).splitlines()) < 8
