import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn import metrics as peer

from kxray.stats import metrics
from kxray.stats.information import accuracy_bound, generalized_r2
from kxray.stats.sampling import Sampling

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(2, 50), st.sampled_from([0.8, 0.95]))
def test_a_mean_gets_students_interval(seed, rows, confidence):
    values, sampling = (
        np.random.default_rng(seed).normal(size=rows),
        Sampling(rows, confidence=confidence),
    )
    found = sampling.interval(sampling.mean(values))
    expected = stats.ttest_1samp(values, 0).confidence_interval(confidence)
    assert (found.low, found.high) == approx(expected)


def test_equal_clusters_agree_with_statsmodels():
    rng, clusters = np.random.default_rng(0), np.arange(200) // 10
    values = rng.normal(size=20)[clusters] + rng.normal(size=200)
    fitted = sm.OLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    sampling = Sampling(200, clusters=clusters)
    assert sampling.standard_error(sampling.mean(values)) == approx(fitted.bse[0])


def test_intervals_hold_with_few_unequal_clusters():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(8), [60, 30, 10, 5, 5, 3, 2, 1])
    sampling = Sampling(len(clusters), clusters=clusters)
    found = [sampling.interval(sampling.mean(rng.normal(size=8)[clusters])) for _ in range(500)]
    assert np.mean([estimate.low <= 0 <= estimate.high for estimate in found]) >= 0.94


@pytest.mark.parametrize("hits", [0, 3, 500, 1000])
def test_a_rate_gets_wilsons_interval(hits):
    sampling = Sampling(1000)
    found = sampling.proportion(sampling.mean(np.arange(1000) < hits))
    expected = stats.binomtest(hits, 1000).proportion_ci(method="wilson")
    assert (found.low, found.high) == approx(expected, abs=1e-4)


@given(seeds)
def test_weighted_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    weights, truth = rng.uniform(0.1, 2, 60), rng.permutation(60) % 2
    chance, sampling = rng.integers(1, 9, 60) / 9, Sampling(60, weights)
    found = metrics.of_probabilities(truth, np.column_stack([1 - chance, chance]), 1, sampling)
    found |= metrics.of_numbers(truth.astype(float), chance, sampling)
    for name, score in {
        "log_loss": peer.log_loss,
        "auc": peer.roc_auc_score,
        "average_precision": peer.average_precision_score,
        "r2": peer.r2_score,
        "rmse": peer.root_mean_squared_error,
    }.items():
        assert found[name].value == approx(score(truth, chance, sample_weight=weights))


@pytest.mark.parametrize("name", ["auc", "average_precision", "r2", "rmse"])
def test_a_scores_standard_error_is_its_spread_over_samples(name):
    rng, sampling, drawn = np.random.default_rng(0), Sampling(500), []
    for _ in range(400):
        x, noise = rng.normal(size=(2, 500))
        scores = metrics.of_ranking(x + noise > 0.5, x, sampling)
        drawn.append((scores | metrics.of_numbers(x + noise, x, sampling))[name])
    errors = [sampling.standard_error(score) for score in drawn]
    assert np.mean(errors) == approx(np.std([score.value for score in drawn]), rel=0.1)


def test_a_perfect_ranking_of_three_positives_is_not_certain():
    sampling, scores = Sampling(1000), np.arange(1000.0)
    auc = metrics.of_ranking(scores >= 997, scores, sampling)["auc"]
    assert metrics.interval("auc", auc, sampling).low < 0.5


@given(st.floats(0, 0.999))
def test_generalized_r2_is_the_squared_correlation_of_normals(correlation):
    assert generalized_r2(-np.log1p(-(correlation**2)) / 2) == approx(correlation**2)


@given(st.integers(2, 30), st.floats(0.55, 1))
def test_the_accuracy_bound_is_met_by_evenly_spread_errors(classes, accuracy):
    chances = [accuracy, *[(1 - accuracy) / (classes - 1)] * (classes - 1)]
    assert accuracy_bound(stats.entropy(chances), classes) == approx(accuracy)
