import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import NormalIndPower

from kxray.metrics import ranking
from kxray.stats.sampling import Sampling
from kxray.stats.significance import (
    Measurement,
    corrected_resampled_mean,
    growth_needed,
    holm,
    measure,
    measure_ranking,
    ranking_interval,
    sign_test,
)
from tests.support.rankings import ranked

seeds = pytest.mark.parametrize("seed", range(5))


def auc(is_positive, scores):
    return ranking.auc(*ranked(is_positive, scores))


def wins(is_positive, scores):
    """DeLong's kernel, for each positive and negative row."""
    return (np.sign(scores[is_positive, None] - scores[~is_positive]) + 1) / 2


@seeds
def test_a_mean_of_plain_rows_is_students_t(seed):
    values = np.random.default_rng(seed).normal(0.3, size=12 + seed)
    sampling, expected = Sampling(len(values)), stats.ttest_1samp(values, 0)
    found = measure(sampling.mean(values), sampling)
    interval = found.interval(0.9)
    assert found.p_value == approx(expected.pvalue)
    assert found.one_sided_p_value == approx(
        stats.ttest_1samp(values, 0, alternative="greater").pvalue
    )
    assert (interval.low, interval.high) == approx(expected.confidence_interval(0.9))


@seeds
def test_equal_groups_give_the_cluster_robust_test_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(15), 6)
    values = rng.normal(size=15)[groups] + rng.normal(size=90)
    fit = sm.OLS(values, np.ones(90)).fit("pinv", "cluster", {"groups": groups}, use_t=True)
    sampling = Sampling(90, clusters=groups)
    found = measure(sampling.mean(values), sampling)
    assert (found.error, found.p_value) == approx((fit.bse[0], fit.pvalues[0]))


@seeds
def test_the_error_of_two_aucs_difference_is_delongs(seed):
    rng = np.random.default_rng(seed)
    is_positive = rng.random(80) < 0.3
    a, b = (is_positive + rng.normal(size=(2, 80))).round(1)
    gap = wins(is_positive, a) - wins(is_positive, b)
    variance = sum(side.var(ddof=1) / len(side) for side in (gap.mean(0), gap.mean(1)))
    found = measure_ranking(auc(is_positive, a) - auc(is_positive, b), Sampling(80), is_positive)
    assert (found.value, found.error**2) == approx((gap.mean(), variance))


def test_the_auc_interval_covers_with_few_positives():
    rng, is_positive = np.random.default_rng(0), np.arange(200) < 12
    truth = stats.norm.cdf(1.5 / np.sqrt(2))
    drawn = (auc(is_positive, 1.5 * is_positive + rng.normal(size=200)) for _ in range(400))
    intervals = [ranking_interval(found, Sampling(200), is_positive) for found in drawn]
    assert 0.92 <= np.mean([found.low <= truth <= found.high for found in intervals]) <= 0.99


def test_a_flawless_ranking_of_three_positives_is_not_sure():
    is_positive = np.arange(1000) < 3
    found = ranking_interval(auc(is_positive, is_positive * 1.0), Sampling(1000), is_positive)
    assert found.low < 0.7
    assert found.value == approx(1)


@pytest.mark.parametrize(("won", "lost"), [(0, 5), (9, 1), (7, 7), (7, 8), (150, 86), (5200, 5000)])
def test_the_sign_test_is_the_exact_binomial(won, lost):
    assert sign_test(won, lost) == approx(stats.binomtest(won, won + lost).pvalue)


@seeds
def test_holm_agrees_with_statsmodels(seed):
    p_values = (np.random.default_rng(seed).random(8) ** 3).round(2)
    assert holm(p_values) == approx(multipletests(p_values, method="holm")[1])


def test_overlap_widens_the_error_as_nadeau_and_bengio_say():
    values = np.random.default_rng(0).normal(size=20)
    assert corrected_resampled_mean(values, 0).error == approx(stats.sem(values))
    assert corrected_resampled_mean(values, 1 / 4).error == approx(
        stats.sem(values) * np.sqrt(1 + 20 / 4)
    )


def test_planned_rows_agree_with_statsmodels():
    rows = NormalIndPower().solve_power(effect_size=0.1, alpha=0.05, power=0.8, ratio=0)
    assert 100 * growth_needed(1 / np.sqrt(100), 0.1, 0.95) == approx(rows, rel=1e-3)


def test_with_no_spread_only_the_signs_are_evidence():
    assert Measurement(0, 0, 9).p_value == 1
    assert Measurement(2, 0, 4).p_value == approx(stats.binomtest(5, 5).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_an_interval_as_tested_holds_zero_exactly_when_the_test_does(seed):
    rng = np.random.default_rng(seed)
    for value, exactness, pairs in rng.uniform([-4, 0.3, 1], [4, 3, 20], (100, 3)):
        measured = Measurement(value, 1, 50)
        p = min(measured.p_value * exactness, 1)
        adjusted = min(p * int(pairs), 1)
        found = measured.interval_matching_test(0.95, p, adjusted)
        assert (found.low <= 0 <= found.high) == (adjusted >= 0.05)
