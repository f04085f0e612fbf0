"""`suboptimality` under the user's own metric, and with the rows that the model learned from."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import kxray
from tests.support.tables import warned


def audit(table, **options):
    return kxray.suboptimality(table, target="y", prediction="f", effort="quick", **options)


def skewed(level):
    """Exponential noise, and a model that gives a quantile of it."""
    rng = np.random.default_rng(0)
    scale = rng.uniform(1, 4, 2500)
    return pd.DataFrame({"x": scale, "y": rng.exponential(scale), "f": -scale * np.log(1 - level)})


def shops(rows, seed):
    """Each of 150 shops has its own level, which a few hundred rows cannot teach."""
    rng, levels = np.random.default_rng(seed), np.random.default_rng(9).normal(size=150)
    shop, (x, noise) = rng.integers(150, size=rows), rng.normal(size=(2, rows))
    columns = {"x": x, "shop": [f"s{at}" for at in shop], "y": x + levels[shop] + noise}
    return pd.DataFrame(columns), levels[shop]


def test_a_right_median_is_left_alone():
    result = audit(skewed(0.5), metric="mae")
    assert result.next_steps == ("stop",) and not result.segments and not result.warnings


@pytest.mark.parametrize(("level", "suited"), [(0.5, "mae"), (0.9, "pinball@0.9")])
def test_a_quantile_is_recognized_when_no_metric_is_named(level, suited):
    result = audit(skewed(level))
    assert result.suited_metric == suited
    assert f"--metric {suited}" in warned(result, "looks_like_quantile")[0].message


def test_the_threshold_that_is_advised_brings_the_gain_that_is_promised():
    rng = np.random.default_rng(0)
    risk = rng.beta(0.5, 4, 2000)
    table = pd.DataFrame({"x": risk, "y": 1 * (rng.random(2000) < risk), "f": risk})
    result = audit(table, metric="f1")
    score = result.metrics["f1"]
    before, after = (metrics.f1_score(table.y, risk >= cut) for cut in (0.5, score.threshold))
    assert result.next_steps == ("recalibrate",)
    assert score.recalibration_gain.value == approx(after - before, abs=0.02)


def test_the_training_rows_show_the_headroom_that_the_test_rows_cannot():
    (test, levels), train = shops(300, 0), shops(4000, 1)[0]
    test["f"] = test.x + levels / 2
    room = metrics.r2_score(test.y, test.x + levels) - metrics.r2_score(test.y, test.f)
    alone, trained = audit(test), audit(test, train=train[["y", "shop", "x"]])
    assert "stop" not in alone.next_steps
    assert alone.metrics["r2"].ceiling.value >= alone.metrics["r2"].model.value
    assert (trained.next_steps[0], trained.training_rows) == ("use_columns", 4000)
    assert trained.metrics["r2"].retraining_gain.value == approx(room, abs=0.03)


def test_labels_match_however_the_training_file_spells_them():
    def table(seed):
        plan = np.random.default_rng(seed).choice(["basic", "pro"], 200)
        return pd.DataFrame({"plan": plan, "y": np.where(plan == "pro", "yes", "no")})

    train = table(1).apply(lambda column: column.str.upper())
    result = audit(table(0).assign(f=0.4), train=train, trust="plan")
    assert result.training_rows == 200 and result.metrics["accuracy"].reached.value > 0.99


def test_classes_groups_and_weights_carry_over_to_the_training_rows():
    def table(seed):
        own = shops(500, seed)[0].assign(w=np.arange(500) % 3 + 1)
        return own.assign(y=np.where(own.x > 0, "high", "low"))

    train = table(1)
    train.loc[:9, "y"] = "gone"
    test = table(0).assign(f=np.linspace(0.4, 0.6, 500))
    result = audit(test, train=train, group="shop", weight="w", positive="high", trust="x")
    assert result.metrics["accuracy"].reached.value > 0.97 and result.training_rows == 490
    assert "10 rows of 'gone'" in warned(result, "train_classes")[0].message


TEST, TRAIN = shops(100, 0)[0].assign(f=0.5), shops(300, 1)[0]


def test_copies_of_training_rows_are_left_out_of_the_models_score():
    test = TEST.assign(f=np.where(TEST.index < 30, TEST.y, 0))
    result = audit(test, train=pd.concat([TRAIN, TEST[:30]]), features="x,shop")
    assert result.metrics["rmse"].model.value == approx(np.sqrt(np.mean(TEST.y[30:] ** 2)))
    assert "30 of the 100 test rows" in warned(result, "train_overlap")[0].message


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (pd.concat([TRAIN, TEST[:90]]), "overlap the test rows: 90 of those 100"),
        (TRAIN.drop(columns="shop"), "lacks 'shop'"),
        (TRAIN.drop(columns="y"), "--train: .*no column 'y'"),
        (TRAIN.assign(x="high"), "'x' holds numbers in the first table, but .* has 'high'"),
        (TRAIN[:10], "--train: Only 10 rows can be used"),
        ("nowhere.csv", "--train: .*nowhere.csv"),
    ],
)
def test_a_training_file_that_does_not_fit_is_named_as_such(train, message):
    with pytest.raises(kxray.InputError, match=message):
        audit(TEST, train=train, features="x,shop")
