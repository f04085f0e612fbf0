import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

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


@given(st.floats(0, 0.999))
def test_generalized_r2_is_the_squared_correlation_of_normals(correlation):
    assert generalized_r2(-np.log1p(-(correlation**2)) / 2) == approx(correlation**2)


@given(st.integers(2, 30), st.floats(0.55, 1))
def test_the_accuracy_bound_is_met_by_evenly_spread_errors(classes, accuracy):
    probabilities = [accuracy, *[(1 - accuracy) / (classes - 1)] * (classes - 1)]
    assert accuracy_bound(stats.entropy(probabilities), classes) == approx(accuracy)


def test_a_heavy_row_does_not_hide_its_own_variance():
    """The variance of a weighted mean of unit variances is the sum of the squared shares."""
    rng, sampling = np.random.default_rng(0), Sampling(300, np.r_[1000.0, np.ones(299)])
    errors = [sampling.standard_error(sampling.mean(rng.normal(size=300))) for _ in range(2000)]
    assert np.mean(np.square(errors)) == approx((1000**2 + 299) / 1299**2, rel=0.1)


@pytest.mark.parametrize("groups", [1, 2, 3])
def test_a_few_clusters_that_agree_are_not_sure(groups):
    """Half of all clusters have a rate of 2% and half of 98%, so the true rate is a half."""
    sampling = Sampling(100 * groups, clusters=np.arange(groups).repeat(100))
    hits = np.arange(sampling.rows) % 100 >= 2 - (sampling.clusters == 1)
    assert sampling.proportion(sampling.mean(hits)).low < 0.5


def test_clusters_with_equal_means_count_no_more_than_independent_rows():
    values, sampling = np.arange(60.0) % 10, Sampling(60, clusters=np.arange(60) // 10)
    assert sampling.standard_error(sampling.mean(values)) == approx(values.std() / 60**0.5)


def test_each_code_has_kishs_count_of_its_clusters():
    clusters = np.array([0, 0, 0, 50, 50, 7])
    sizes = Sampling(6, clusters=clusters).sizes(np.array([0, 0, 2, 0, 2, 2]))
    assert sizes == approx([3**2 / (2**2 + 1), 0, 3])


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_without_information_the_accuracy_bound_is_that_of_guessing(classes):
    assert accuracy_bound(np.log(classes) + 0.1, classes) == 1 / classes
    assert accuracy_bound(np.log(classes), classes) == approx(1 / classes)
