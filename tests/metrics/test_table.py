"""Each metric against scikit-learn, and its influences against leaving rows out."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics

from kxray.data.outcomes import Classes, Numbers
from kxray.metrics.table import LOSSES, METRICS, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling
from tests.support.rankings import ranked

ROWS = 400
PEERS = {
    "R²": metrics.r2_score,
    "RMSE": metrics.root_mean_squared_error,
    "squared error": metrics.mean_squared_error,
    "absolute error": metrics.mean_absolute_error,
    "accuracy": metrics.accuracy_score,
    "error rate": metrics.zero_one_loss,
    "cost per row": metrics.zero_one_loss,
    "log loss": metrics.log_loss,
    "Brier score": metrics.brier_score_loss,
    "AUC": metrics.roc_auc_score,
    "avg precision": metrics.average_precision_score,
    "MAE": metrics.mean_absolute_error,
    "MASE": lambda y, predictions, **weights: metrics.mean_absolute_error(
        y / 2, predictions / 2, **weights
    ),
    "MAPE": metrics.mean_absolute_percentage_error,
    "RMSLE": metrics.root_mean_squared_log_error,
    "Poisson deviance": metrics.mean_poisson_deviance,
    "pinball loss at 0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
    "balanced accuracy": metrics.balanced_accuracy_score,
    "F1": metrics.f1_score,
    "macro F1": partial(metrics.f1_score, average="macro"),
}
SMOOTH = [*METRICS.values(), *LOSSES, metric_named("pinball@0.9")]
each_metric = pytest.mark.parametrize("metric", SMOOTH, ids=lambda m: m.label)


def case(metric):
    rng = np.random.default_rng(0)
    probabilities, weights = rng.uniform(0.05, 0.95, ROWS).round(2), rng.uniform(0.5, 2, ROWS)
    if metric.task == "regression":
        target = Numbers(
            "y", probabilities * rng.lognormal(size=ROWS), naive_errors=np.full(ROWS, 2.0)
        )
        return target, target.prediction(probabilities), weights
    target = Classes("y", (rng.random(ROWS) < probabilities) * 1, ("no", "yes"), 1)
    return target, target.prediction(np.c_[1 - probabilities, probabilities]), weights


def score(metric, target, model, weights):
    return metric.score(Truth(target, Sampling(ROWS, weights), 1 - np.eye(2)), model)


@each_metric
def test_the_score_is_scikit_learns(metric):
    target, model, weights = case(metric)
    predictions = model.decisions if metric.needs in ("decisions", "costs") else model.scores
    expected = PEERS[metric.label](target.outcomes, predictions, sample_weight=weights)
    assert score(metric, target, model, weights).value == approx(expected)


@each_metric
def test_a_rows_influence_is_the_slope_of_the_score_in_its_weight(metric):
    target, model, weights = case(metric)
    found = score(metric, target, model, weights)
    for row in range(8):
        nudged = score(metric, target, model, weights * (1 + 1e-5 * (np.arange(ROWS) == row)))
        assert (nudged.value - found.value) / 1e-5 == approx(found.influence[row], 1e-3, 1e-9)


@each_metric
def test_the_truth_itself_scores_perfectly(metric):
    target, _, weights = case(metric)
    predictions = target.values if metric.task == "regression" else np.eye(2)[target.codes]
    found = score(metric, target, target.prediction(predictions), weights)
    assert found.value == approx(metric.perfect)


@pytest.mark.parametrize("name", ["auc", "macro_f1", "balanced_accuracy", "brier"])
def test_several_classes_are_scored_as_scikit_learn_does(name):
    rng = np.random.default_rng(0)
    probabilities, weights = rng.dirichlet([1, 2, 3], ROWS), rng.uniform(0.5, 2, ROWS)
    target = Classes(
        "y", (rng.random((ROWS, 1)) > probabilities.cumsum(axis=1)).sum(axis=1), (*"abc",)
    )
    model, metric = target.prediction(probabilities), metric_named(name)
    peer = partial(PEERS[metric.label], **{"multi_class": "ovr"} if name == "auc" else {})
    predictions = model.decisions if metric.needs == "decisions" else probabilities
    found = score(metric, target, model, weights)
    if name == "brier":
        pytest.importorskip("sklearn", minversion="1.7", reason="it scores only two classes")
    assert found.value == approx(peer(target.codes, predictions, sample_weight=weights))
    nudged = score(metric, target, model, weights * (1 + 1e-5 * (np.arange(ROWS) == 0)))
    assert (nudged.value - found.value) / 1e-5 == approx(found.influence[0], rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_top_of_a_ranking_is_counted_as_sorting_would(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=ROWS)
    happened = rng.random(ROWS) < special.expit(2 * x - 1)
    top, case = happened[np.argsort(-x)[: ROWS // 10]], ranked(happened, x)
    precision, recall, _ = metrics.precision_recall_curve(happened, x)
    expected = {
        "lift@0.1": top.mean() / happened.mean(),
        "recall@0.1": top.sum() / happened.sum(),
        "recall_at_precision@0.75": recall[precision >= 0.75].max(),
    }
    assert {name: metric_named(name).score(*case).value for name in expected} == approx(expected)


def test_ties_at_the_cut_share_their_place_and_a_weight_is_so_many_copies():
    happened, x, copies = (
        np.array([1, 1, 0, 0, 0]) > 0,
        np.array([2, 1, 1, 1, 0.0]),
        [1, 3, 2, 1, 4],
    )
    # The top two of five are the first row, and a third of each of the next three.
    assert metric_named("recall@0.4").score(*ranked(happened, x)).value == approx((1 + 1 / 3) / 2)
    truth, model = ranked(happened, x)
    weighted = Truth(truth.target, Sampling(5, np.array(copies, float)))
    for metric in map(metric_named, ["lift@0.4", "recall_at_precision@0.55"]):
        repeated = metric.score(*ranked(happened.repeat(copies), x.repeat(copies)))
        assert metric.score(weighted, model).value == approx(repeated.value)


@pytest.mark.parametrize("name", ["lift@0.1", "recall@0.3", "recall_at_precision@0.6"])
def test_intervals_at_the_top_of_a_ranking_hold_the_truth(name):
    rng, metric = np.random.default_rng(0), metric_named(name)

    def drawn(rows):
        x = rng.normal(size=rows)
        return ranked(rng.random(rows) < special.expit(1.5 * x - 2), x)

    true = metric.score(*drawn(300_000)).value
    found = [metric.interval(metric.score(t, m), t) for t, m in (drawn(1500) for _ in range(200))]
    assert 0.9 <= np.mean([each.low <= true <= each.high for each in found]) <= 0.99


@pytest.mark.parametrize("name", ["auc", "average_precision", "r2", "rmse"])
def test_standard_errors_match_the_spread_over_samples(name):
    rng, metric, drawn = np.random.default_rng(0), METRICS[name], []
    for _ in range(400):
        x, noise = rng.normal(size=(2, 500))
        if metric.task == "regression":
            truth = Truth(Numbers("y", x + noise), Sampling(500))
            drawn.append(metric.score(truth, truth.target.prediction(x)))
        else:
            drawn.append(metric.score(*ranked(x + noise > 0.5, x)))
    errors = [Sampling(500).standard_error(each) for each in drawn]
    assert np.mean(errors) == approx(np.std([each.value for each in drawn]), rel=0.1)


def test_a_perfect_ranking_of_three_positives_is_not_certain():
    truth, model = ranked(np.arange(1000) >= 997, np.arange(1000.0))
    assert METRICS["auc"].interval(METRICS["auc"].score(truth, model), truth).low < 0.5
