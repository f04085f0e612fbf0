"""Each metric against scikit-learn, and its influences against leaving rows out."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.metrics.table import LOSSES, METRICS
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
}
each_metric = pytest.mark.parametrize("metric", [*METRICS.values(), *LOSSES], ids=lambda m: m.label)


def case(metric):
    rng = np.random.default_rng(0)
    chances, weights = rng.uniform(0.05, 0.95, ROWS).round(2), rng.uniform(0.5, 2, ROWS)
    if metric.task == "regression":
        target = Numbers("y", chances + rng.normal(size=ROWS) / 3)
        return target, Prediction.of(target, chances), weights
    target = Classes("y", (rng.random(ROWS) < chances) * 1, ("no", "yes"), 1)
    return target, Prediction.of(target, np.c_[1 - chances, chances]), weights


def score(metric, target, model, weights):
    return metric.score(Truth(target, Sampling(ROWS, weights), 1 - np.eye(2)), model)


@each_metric
def test_the_score_is_scikit_learns(metric):
    target, model, weights = case(metric)
    said = model.decisions if metric.needs in ("decisions", "costs") else model.scores
    expected = PEERS[metric.label](target.outcomes, said, sample_weight=weights)
    assert score(metric, target, model, weights).value == approx(expected)


@each_metric
def test_a_rows_influence_is_the_slope_of_the_score_in_its_weight(metric):
    target, model, weights = case(metric)
    found = score(metric, target, model, weights)
    for row in range(8):
        nudged = score(metric, target, model, weights * (1 + 1e-5 * (np.arange(ROWS) == row)))
        assert (nudged.value - found.value) / 1e-5 == approx(found.influence[row], rel=1e-3)


@each_metric
def test_the_truth_itself_scores_perfectly(metric):
    target, _, weights = case(metric)
    said = target.values if metric.task == "regression" else np.eye(2)[target.codes]
    found = score(metric, target, Prediction.of(target, said), weights)
    assert found.value == approx(metric.perfect)


@pytest.mark.parametrize("name", ["auc", "average_precision", "r2", "rmse"])
def test_standard_errors_match_the_spread_over_samples(name):
    rng, metric, drawn = np.random.default_rng(0), METRICS[name], []
    for _ in range(400):
        x, noise = rng.normal(size=(2, 500))
        if metric.task == "regression":
            truth = Truth(Numbers("y", x + noise), Sampling(500))
            drawn.append(metric.score(truth, Prediction.of(truth.target, x)))
        else:
            drawn.append(metric.score(*ranked(x + noise > 0.5, x)))
    errors = [Sampling(500).standard_error(each) for each in drawn]
    assert np.mean(errors) == approx(np.std([each.value for each in drawn]), rel=0.1)


def test_a_perfect_ranking_of_three_positives_is_not_certain():
    truth, model = ranked(np.arange(1000) >= 997, np.arange(1000.0))
    assert METRICS["auc"].interval(METRICS["auc"].score(truth, model), truth).low < 0.5
