"""Each metric's best decision, against closed forms and against trying every other."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn import metrics

import kxray
from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.metrics.null_model import null_scores
from kxray.metrics.table import metric_named
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling

ROWS = 3000


def reached(table, *names, **options):
    found = kxray.achievable(table, target="y", metric=names, effort="quick", **options)
    assert found.headline_metric == found.deciding_metric == names[0]
    return found


@pytest.mark.parametrize("name", ["mae", "pinball@0.8", "mape", "rmsle", "poisson"])
def test_no_constant_beats_the_baseline(name):
    rng, metric = np.random.default_rng(0), metric_named(name)
    truth = Truth(Numbers("y", rng.lognormal(size=300)), Sampling(300, rng.uniform(0.1, 3, 300)))

    def loss(constant):
        return metric.score(truth, truth.target.prediction(np.full(300, constant))).value

    least = optimize.minimize_scalar(loss, bounds=(0.01, 9)).fun
    assert null_scores(truth, [metric])[name].value == approx(least, rel=1e-5)


def test_the_baselines_of_classes_are_those_of_the_best_guessing():
    truth = Truth(Classes("y", np.arange(100) // 80, ("no", "yes"), 1), Sampling(100))
    expected = {"f1": 2 * 0.2 / 1.2, "macro_f1": 0.5, "balanced_accuracy": 0.5, "lift@0.1": 1}
    found = null_scores(truth, map(metric_named, expected))
    assert {name: score.value for name, score in found.items()} == approx(expected)


@pytest.mark.parametrize("name", ["f1", "macro_f1", "balanced_accuracy"])
def test_no_threshold_beats_the_rule_by_much(name):
    rng, metric = np.random.default_rng(0), metric_named(name)
    risk = special.expit(1.5 * rng.normal(size=20_000) - 3)
    truth = Truth(Classes("y", 1 * (rng.random(20_000) < risk), (*"ny",), 1), Sampling(20_000))
    probabilities = np.c_[1 - risk, risk]
    rule = metric.rule(truth, probabilities)

    def score(flagged):
        return metric.score(truth, Prediction("", (), "label", decisions=1 * flagged)).value

    assert (rule(probabilities) == (risk > rule.threshold(1))).all()
    best = max(score(risk > threshold) for threshold in np.linspace(0.02, 0.6, 30))
    assert score(rule(probabilities)) > best - 0.006


def test_each_summary_of_a_lognormal_is_found_and_can_be_recomputed(tmp_path):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, ROWS))
    y = np.exp(5 + 0.7 * x + noise)
    best = {  # the normal score at which each loss is least
        "mae": (metrics.mean_absolute_error, 0),
        "pinball@0.9": (lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9), 1.2816),
        "mape": (metrics.mean_absolute_percentage_error, -1),
        "rmsle": (metrics.root_mean_squared_log_error, 0),
        "poisson": (metrics.mean_poisson_deviance, 0.5),
    }
    found = reached(pd.DataFrame({"x": x, "y": y}), *best, save_predictions=tmp_path / "p.csv")
    saved = pd.read_csv(tmp_path / "p.csv").rename(columns={"prediction": "prediction_mae"})
    for name, (loss, shift) in best.items():
        value = found.metrics[name].reached.value
        assert value == approx(loss(y, np.exp(5 + 0.7 * x + shift)), rel=0.025), name
        assert value == approx(loss(y, saved[f"prediction_{name}"]))
    assert found.metrics["r2"].reached.value == approx(metrics.r2_score(y, saved.prediction_r2))


def test_a_median_is_found_where_the_mean_and_the_spread_say_nothing():
    rng = np.random.default_rng(0)
    side = rng.choice([-1, 1], ROWS)
    y = side * (rng.gamma(0.3, size=ROWS) - 0.3)
    found = reached(pd.DataFrame({"side": side, "y": y}), "mae")
    least = np.abs(y - side * (stats.gamma(0.3).median() - 0.3)).mean()
    assert found.metrics["mae"].reached.value == approx(least, rel=0.025)


def test_a_median_is_zero_where_most_rows_are():
    rng = np.random.default_rng(0)
    buys = rng.choice([0.3, 0.9], ROWS)
    y = (rng.random(ROWS) < buys) * rng.uniform(10, 20, ROWS)
    found = reached(pd.DataFrame({"buys": buys, "y": y}), "mae")
    least = np.abs(y - (buys > 0.5) * (10 + 10 * 0.4 / 0.9)).mean()
    assert found.metrics["mae"].reached.value == approx(least, rel=0.01)


def test_a_rare_class_gets_its_threshold_and_a_goal_is_in_the_first_metric():
    rng = np.random.default_rng(0)
    flagged = rng.random(ROWS) < 0.2
    table = pd.DataFrame(
        {"x": flagged, "y": 1 * (rng.random(ROWS) < np.where(flagged, 0.35, 0.02))}
    )
    found = reached(table, "f1", "balanced_accuracy", goal="0.3")
    f1, balanced = found.metrics["f1"], found.metrics["balanced_accuracy"]
    assert f1.reached.value == approx(metrics.f1_score(table.y, flagged))
    assert balanced.reached.value == approx(metrics.balanced_accuracy_score(table.y, flagged))
    assert f1.threshold == approx(f1.reached.value / 2, abs=0.01)
    assert balanced.threshold == approx(table.y.mean(), abs=0.01)
    assert (found.goal.metric, found.goal.verdict) == ("f1", "reached")
