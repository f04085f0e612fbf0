from itertools import permutations, product

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from kxray.stats import ranks

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
@pytest.mark.parametrize(("sets", "method"), [(6, "exact"), (40, "exact"), (90, "asymptotic")])
def test_wilcoxon_agrees_with_scipy(seed, sets, method):
    a, b = np.random.default_rng(seed).normal(size=(2, sets))
    found, expected = ranks.wilcoxon(a, b), stats.wilcoxon(a, b, method=method)
    assert min(found.r_plus, found.r_minus) == expected.statistic
    assert found.p_value == approx(expected.pvalue)


@seeds
def test_wilcoxon_stays_exact_with_ties_and_zeros(seed):
    a, b = np.random.default_rng(seed).integers(0, 4, (2, 8)).astype(float)
    flips = stats.PermutationMethod(n_resamples=np.inf)
    found, expected = ranks.wilcoxon(a, b), stats.wilcoxon(a, b, "zsplit", method=flips)
    assert min(found.r_plus, found.r_minus) == expected.statistic
    assert found.p_value == approx(expected.pvalue)


def test_the_sign_test_splits_ties_and_leaves_an_odd_one_out():
    found = ranks.sign(np.repeat([1.0, -1, 0], [10, 2, 3]), np.zeros(15))
    assert (found.wins, found.losses, found.ties) == (10, 2, 3)
    assert found.p_value == approx(stats.binomtest(11, 14).pvalue)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [1, 1e-12, 100.1])
def test_differences_equal_but_for_rounding_are_ties(precision, scale):
    a, b = (np.array([[0.3, 0.7] * 5, [0.2, 0.8] * 5]) * scale).astype(precision).astype(float)
    found = ranks.wilcoxon(a, b)
    assert (found.r_plus, found.r_minus, found.p_value) == (27.5, 27.5, 1)


def test_small_but_real_differences_are_not_ties():
    scores = np.array([[0.1 + 0.2, 0.3, 0.30000001], [1e-20, 2e-20, 0], [9e6, 9e6 + 1, 9e6 + 2]])
    assert ranks.model_ranks(scores).tolist() == [[2.5, 2.5, 1], [2, 1, 3], [3, 2, 1]]


@seeds
def test_friedman_agrees_with_scipy(seed):
    scores = np.random.default_rng(seed).normal(size=(12, 4))
    found = ranks.friedman(ranks.model_ranks(scores), 0)
    chi2 = stats.friedmanchisquare(*scores.T).statistic
    f = 11 * chi2 / (12 * 3 - chi2)
    assert (found.chi2, found.f, found.p_value) == approx((chi2, f, stats.f.sf(f, 3, 33)))
    tied = ranks.friedman(ranks.model_ranks(scores.round()), 0)
    assert tied.chi2_tie_corrected == approx(stats.friedmanchisquare(*scores.round().T).statistic)


@pytest.mark.parametrize("last", [(1, 2, 3), (2, 1, 3), (3, 2, 1)])
def test_friedman_on_few_data_sets_counts_every_shuffle(last):
    placed = np.array([(1, 2, 3)] * 3 + [last], float)
    shuffles = np.array(list(product(permutations((1, 2, 3)), repeat=4)))
    exact = np.mean(shuffles.sum(axis=1).var(axis=1) >= placed.sum(axis=0).var() - 1e-9)
    assert ranks.friedman(placed, 0).p_value == approx(exact, rel=0.12)


@pytest.mark.parametrize(("models", "q"), [(3, 2.343), (4, 2.569), (10, 3.164)])
def test_the_critical_difference_follows_the_tabled_q(models, q):
    critical = ranks.critical_difference(14, models, 0.95)
    assert critical == approx(q * np.sqrt(models * (models + 1) / (6 * 14)), rel=1e-3)
    assert ranks.nemenyi(np.array([-critical, 0]), 14, models) == approx([0.05, 1])


def test_friedmans_p_value_allows_for_ties():
    scores = (np.random.default_rng(0).normal(size=(20, 4)) + np.arange(4) / 3 > 0.5) * 1.0
    scores = scores[np.ptp(scores, axis=1) > 0]
    sets, chi2 = len(scores), stats.friedmanchisquare(*scores.T).statistic
    expected = stats.f.sf((sets - 1) * chi2 / (3 * sets - chi2), 3, 3 * (sets - 1))
    with_draws = np.vstack([scores, np.ones((9, 4))])
    assert sets >= 10 and ranks.friedman(ranks.model_ranks(with_draws), 0).p_value == approx(
        expected
    )


def test_one_order_with_a_tie_has_three_arrangements():
    assert ranks.friedman(np.array([[1, 2.5, 2.5]] * 12), 0).p_value == approx(3.0**-11)


def test_nemenyi_far_in_the_tail():
    """For two models it is the normal test of a gap whose variance is 1 / sets."""
    found = ranks.nemenyi(np.array([0.2, 1.0]), 200, 2)
    assert found == approx(2 * stats.norm.sf(np.array([0.2, 1.0]) * 200**0.5), rel=1e-6, abs=0)


def test_no_p_value_is_zero():
    scores = np.arange(3.0) + np.random.default_rng(0).random((3000, 3)) / 2
    a, b, _ = scores.T
    tests = ranks.sign(a, b), ranks.wilcoxon(a, b), ranks.friedman(ranks.model_ranks(scores), 0)
    assert min(*(test.p_value for test in tests), *ranks.nemenyi(np.array([2.0]), 3000, 3)) > 0
