import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from kxray import InputError, crossval
from tests.support.cli import kxray

NEAREST = KNeighborsRegressor(1)
OWN_LEARNERS = """
from sklearn.dummy import DummyRegressor

class Broken(DummyRegressor):
    def fit(self, X, y):
        raise RuntimeError("out of cheese")

class Talkative(DummyRegressor):
    def fit(self, X, y):
        print("epoch 1")
        return super().fit(X, y)

def nothing():
    return None
"""


def line(rows=100, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": 2 * x + noise})


def of(table, learner, **options):
    return crossval(table, target="y", learner=learner, jobs=1, **{"effort": "quick"} | options)


def error(table, learner, **options):
    (errors,) = of(table, learner, **options).learners.values()
    return errors.generalization_error


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """Runs the command line in a folder that holds the module `own_learners`."""
    (tmp_path / "own_learners.py").write_text(OWN_LEARNERS)
    line().to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    words = ("crossval", "rows.csv", "-t", "y", "--json", "--repeats", 1, "--jobs", 1)
    yield lambda learner: kxray(*words, "--learner", learner)
    sys.modules.pop("own_learners", None)


def test_leaving_one_out_agrees_with_scikit_learn():
    table, how = line(24), {"scoring": "neg_mean_squared_error", "return_train_score": True}
    expected = cross_validate(LinearRegression(), table[["x"]], table.y, cv=LeaveOneOut(), **how)
    found = of(table, LinearRegression(), folds=24)
    errors, test, train = (
        found.learners["LinearRegression"],
        *(-expected[key].mean() for key in ("test_score", "train_score")),
    )
    assert (found.splits, found.training_rows) == (24, 23)
    assert errors.generalization_error.value == approx(test, rel=1e-5)
    assert errors.training_error.value == approx(train, rel=1e-5)
    assert errors.optimism.value == approx(test - train, rel=1e-4)


def test_learners_get_the_corrected_resampled_t_test():
    found = of(line(), ["linear", NEAREST], repeats=3)
    a, b = (np.array(errors.split_errors) for errors in found.learners.values())
    t = (a - b).mean() / np.sqrt((1 / 15 + 20 / 80) * (a - b).var(ddof=1))
    assert found.pairs[0].difference.value == approx((a - b).mean())
    assert found.pairs[0].p_value == approx(2 * stats.t.sf(abs(t), 14))


def test_learners_share_the_splits_so_that_swapping_them_mirrors_the_result():
    forth, back = (of(line(), order) for order in (["baseline", NEAREST], [NEAREST, "baseline"]))
    assert forth.learners == back.learners
    assert forth.pairs[0].difference == back.pairs[0].difference.map(np.negative)
    assert forth.pairs[0].p_value == back.pairs[0].p_value
    assert of(line(), [NEAREST, NEAREST]).pairs[0].p_value == 1


def test_the_interval_holds_the_known_error_of_a_line():
    found = error(line(2000), "linear")
    assert found.low < 1 < found.high < found.low + 0.4


@pytest.mark.parametrize("loss", ["zero_one", "log", "squared"])
def test_built_in_learners_take_blanks_labels_and_three_classes(loss):
    table = line(300).assign(plan=["basic", "pro", None] * 100)
    table["y"] = np.where(table.plan == "pro", "c", np.where(table.y > 0, "a", "b"))
    table.loc[::9, "x"] = None
    found = of(table, None, loss=loss, folds=3)
    errors = {name: own.generalization_error for name, own in found.learners.items()}
    assert errors["baseline"].value == approx(np.log(3) if loss == "log" else 2 / 3, abs=0.04)
    assert max(errors["linear"].high, errors["trees"].high) < errors["baseline"].low


def test_groups_stay_on_one_side():
    table = line(40).assign(g=range(40), y=np.random.default_rng(1).normal(size=40))
    table = pd.concat([table.assign(x=table.x + 1e-5 * k, y=table.y + k / 100) for k in range(5)])
    assert error(table, NEAREST, drop="g").value < 0.1
    assert error(table, NEAREST, group="g").value > 1


def test_time_tests_on_later_rows_only():
    steps = np.arange(200)
    table = pd.DataFrame({"t": steps, "x": np.sqrt(steps + 0.5), "y": steps + 0.5})
    # Four periods of 30 rows, each predicted by the last row before it.
    assert error(table, NEAREST, time="t", trust="x", loss="absolute").value == approx(
        15.5, abs=0.5
    )
    assert error(table, NEAREST, drop="t", trust="x", split="random", loss="absolute").value < 1.5


def test_a_drifting_base_rate_earns_no_score_and_groups_add_no_periods():
    rng, day = np.random.default_rng(0), np.arange(2000)
    table = pd.DataFrame({"day": day, "x": rng.normal(size=2000), "g": rng.integers(60, size=2000)})
    table["y"] = rng.random(2000) < 0.9 - 0.85 * day / 2000
    options = {"target": "y", "time": "day", "learner": "baseline", "loss": "log", "jobs": 1}
    whole = crossval(table, **options).learners["baseline"]
    grouped = crossval(table, group="g", **options).learners["baseline"]
    assert whole.metrics["auc"].value == grouped.metrics["auc"].value == 0.5
    assert (len(whole.split_errors), len(grouped.split_errors)) == (4, 12)
    # Student's interval over four periods, however many folds each has.
    half_width = stats.t.ppf(0.975, 3) * stats.sem(whole.split_errors)
    for error in (whole.generalization_error, grouped.generalization_error):
        assert error.high - error.value == approx(half_width, rel=0.1)


def test_weights_count_in_fitting_and_in_scoring():
    table = line(400).assign(y=[0.0, 10.0] * 200, w=[9, 1] * 200)
    # The weighted mean is 1, which misses by 1 nine times in ten and by 9 once.
    assert error(table, "baseline", weight="w", task="regression").value == approx(9, rel=0.01)


def test_a_column_transformer_sees_the_columns_by_name():
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression())
    with_noise = line().assign(other=line(seed=1).x)
    assert error(with_noise, model).value == approx(error(line(), "linear").value, rel=0.1)


def test_no_error_seen_is_not_no_error():
    table = line(60).assign(y=lambda rows: rows.x > 0, x=lambda rows: rows.x + 5 * (rows.x > 0))
    found = error(table, "linear", trust="x")
    assert found.value == 0
    assert found.high > 3 / 60


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("no_such_module:make", "No module named 'no_such_module'"),
        ("own_learners:absent", "has no attribute 'absent'"),
        ("own_learners:nothing", "not an estimator"),
        ("own_learners:Broken", "RuntimeError: out of cheese"),
        ("sklearn.svm:SVC", "not made for regression"),
        ("tress", "Did you mean 'trees'?"),
    ],
)
def test_a_faulty_learner_exits_2_with_its_own_error(own_module, learner, message):
    done = own_module(learner)
    assert done.status == 2
    assert message in " ".join(done.stderr.split())


def test_what_a_learner_prints_stays_out_of_the_report(own_module):
    done = own_module("own_learners:Talkative")
    assert list(done.report["result"]["learners"]) == ["own_learners:Talkative"]
    assert "epoch 1" in done.stderr


def test_a_learners_warning_is_passed_on_once():
    class Uneasy(DummyRegressor):
        def fit(self, inputs, y):
            warnings.warn("did not converge", stacklevel=1)
            return super().fit(inputs, y)

    found = [n.message for n in of(line(), Uneasy()).warnings if n.code == "learner_warning"]
    assert found == ["A learner gave a UserWarning: did not converge"]


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("linear", {"loss": "log"}, "does not apply to regression"),
        ("linear", {"time": "n", "repeats": 3}, "--time fixes the splits"),
        ("linear", {"group": "n", "folds": 30}, "more than the 20 groups"),
        (NEAREST, {"weight": "n"}, "takes no sample_weight"),
        (["linear", "linear"], {}, "given twice"),
    ],
)
def test_refusals(learner, options, message):
    with pytest.raises(InputError, match=message):
        of(line().assign(n=np.arange(100) // 5 + 1), learner, **options)
