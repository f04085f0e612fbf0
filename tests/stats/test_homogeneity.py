import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from kxray.monitor.profiles import RowDesign
from kxray.stats import homogeneity

LAW = np.array([[30, 10, 5], [12, 20, 12], [4, 14, 33], [10, 10, 10]]) / 170
APART = np.outer(LAW.sum(axis=1), LAW.sum(axis=0))


def drawn(rng, law, rows):
    return rng.multinomial(rows, law.ravel() / law.sum()).reshape(law.shape).astype(float)


def cautious_p_value(table):
    kinds = ("pearson", "log-likelihood")
    return max(stats.chi2_contingency(table, False, kind).pvalue for kind in kinds)


@pytest.mark.parametrize("seed", range(3))
def test_shares_and_independence_agree_with_scipy(seed):
    table = drawn(np.random.default_rng(seed), LAW, 150)
    assert homogeneity.independence_p_value(table) == pytest.approx(cautious_p_value(table))
    assert homogeneity.equal_shares_p_value(*table[:2]) == pytest.approx(
        cautious_p_value(table[:2])
    )


def test_a_new_pattern_gets_the_p_value_of_the_log_linear_model():
    before = np.array([[60.0, 30, 30], [30, 60, 30], [30, 30, 60]])
    after = before + np.array([[0, 14, -14], [-14, 0, 14], [14, -14, 0]])
    cells = pd.DataFrame(np.ndindex(2, 3, 3), columns=["t", "r", "c"]).astype(str)
    cells["n"] = np.r_[before.ravel(), after.ravel()]
    fit = smf.glm("n ~ (t + r + c) ** 2", cells, family=sm.families.Poisson()).fit()
    expected = stats.chi2.sf(min(fit.deviance, fit.pearson_chi2), fit.df_resid)
    # Doubled, for being the better of two tests.
    found = homogeneity.association_change(before, after)
    assert found.p_value == pytest.approx(2 * expected, rel=1e-3)


def test_new_margins_are_no_change_of_association():
    before = 5000 * LAW
    after = before * np.array([[3], [1], [0.2], [1]]) * np.array([1, 0.5, 4])
    change = homogeneity.association_change(before, after)
    assert (change.p_value, change.divergence) == (pytest.approx(1, abs=0.01), 0)


@pytest.mark.parametrize("sizes", [(400, 400), (60, 5000), (5000, 60)])
def test_two_samples_of_one_law_are_rarely_told_apart(sizes):
    rng = np.random.default_rng(0)
    pairs = ([drawn(rng, LAW, rows) for rows in sizes] for _ in range(300))
    alarms = sum(homogeneity.association_change(*pair).p_value < 0.05 for pair in pairs)
    assert alarms <= stats.binom.ppf(0.99, 300, 0.05)


def test_a_loss_that_is_called_detectable_is_usually_detected():
    rng, before, level = np.random.default_rng(0), 2000 * LAW, 1e-4
    rows = next(n for n in range(20, 999, 10) if homogeneity.loss_is_detectable(before, n, level))
    found = [
        homogeneity.association_change(drawn(rng, LAW, 2000), drawn(rng, APART, rows)).p_value
        for _ in range(150)
    ]
    assert 0.65 < np.mean(np.array(found) <= level) < 0.95


def test_retention_is_one_for_the_same_pattern_and_minus_one_for_its_opposite():
    table = np.array([[400.0, 100], [100, 400]])
    others = (3 * table, np.full((2, 2), 50.0), table[::-1])
    assert [homogeneity.retained_association(table, other) for other in others] == pytest.approx(
        [1, 0, -1]
    )


def test_strength_is_the_mutual_information():
    expected = stats.entropy(LAW.ravel(), APART.ravel())
    assert homogeneity.corrected_information(1e7 * LAW) == pytest.approx(expected, abs=1e-5)


def test_the_design_effect_is_the_number_of_copies_or_kishs_figure():
    rng = np.random.default_rng(0)
    down, across = rng.integers(4, size=(2, 3000))
    copies = RowDesign(np.ones(9000), np.tile(np.arange(3000), 3))
    found = copies.tally(np.tile(down, 3), np.tile(across, 3), (4, 4))
    assert found.design_effect == pytest.approx(3, rel=0.02)
    weights = rng.choice([0.2, 1.8], 3000)
    found = RowDesign(weights, None).tally(down, across, (4, 4))
    assert found.design_effect == pytest.approx(np.mean(weights**2) / weights.mean(), rel=0.05)


def test_one_heavy_row_does_not_change_a_relation():
    rng = np.random.default_rng(0)
    down, across = rng.integers(5, size=1000), rng.integers(2, size=1000)
    weights = np.r_[3000, np.ones(999)]
    before, after = (
        RowDesign(own / own.mean(), None).tally(down, across, (5, 2)).effective
        for own in (np.ones(1000), weights)
    )
    assert after.sum() < 2 and homogeneity.association_change(before, after).p_value > 0.1
