import tracemalloc

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import mutual_info_score

from kxray.stats.grouping import GroupedRows
from kxray.stats.information import information
from kxray.stats.sampling import Sampling


def dependence(groups, outcome, given=None, shuffles=199, **design):
    grouping = GroupedRows(groups, Sampling(len(groups), **design))
    return grouping.dependence(outcome, given, shuffles)[0]


def test_permuting_weighted_rows_holds_under_a_byte_a_row_and_permutation():
    rng, rows, permutations = np.random.default_rng(0), 5_000, 1999
    groups, outcome = rng.integers(0, 3, (2, rows))
    tracemalloc.start()
    dependence(groups, outcome, shuffles=permutations, weights=rng.uniform(1, 2, rows))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows * permutations


def test_weighted_tables_are_those_of_plainly_permuted_groups():
    rng = np.random.default_rng(0)
    (groups, cells), weights = rng.integers(0, 3, (2, 6_000)), rng.uniform(1, 2, 6_000)
    grouping = GroupedRows(groups, Sampling(len(groups), weights), seed=5)
    relative = weights / np.array([stats.gmean(weights[groups == g]) for g in range(3)])[groups]
    shuffler = np.random.default_rng(5)
    for table in grouping.random_tables(cells, 3, stream=0):
        totals = np.histogram2d(shuffler.permutation(groups), cells, 3, weights=relative)[0]
        assert table == approx(totals * (grouping.shares / totals.sum(axis=1))[:, None])


def test_the_plug_in_agrees_with_scikit_learn():
    counts = np.random.default_rng(0).integers(0, 9, (4, 5))
    assert information(counts / counts.sum()) == approx(
        mutual_info_score(None, None, contingency=counts)
    )


def test_conditional_information_is_the_mean_over_strata():
    groups, outcome, given = np.random.default_rng(0).integers(0, 3, (3, 300))
    each = [
        (given == s).mean() * mutual_info_score(groups[given == s], outcome[given == s])
        for s in range(3)
    ]
    assert dependence(groups, outcome, given).plug_in == approx(sum(each))


@pytest.mark.parametrize("design", [{}, {"weights": np.full(40, 3.0)}, {"clusters": np.arange(40)}])
def test_shuffling_two_equal_groups_is_fishers_test(design):
    groups, outcome = np.repeat([0, 1], 20), np.repeat([0, 1, 0, 1], [13, 7, 7, 13])
    exact = stats.fisher_exact([[13, 7], [7, 13]]).pvalue
    assert dependence(groups, outcome, shuffles=1999, **design).p_value == approx(exact, abs=0.02)


def test_many_cells_do_not_invent_information():
    groups, outcome = np.random.default_rng(0).integers(0, 12, (2, 400))
    found = dependence(groups, outcome)
    assert found.plug_in > 0.1 and found.value == approx(0, abs=0.04)


def test_copies_of_a_row_add_no_evidence_once_they_are_clustered():
    rng = np.random.default_rng(1)
    groups, outcome = rng.integers(0, 2, 100), rng.integers(0, 3, 100)
    once = dependence(groups, outcome, shuffles=1999)
    copied = groups.repeat(30), outcome.repeat(30)
    clustered = dependence(*copied, shuffles=1999, clusters=np.arange(100).repeat(30))
    assert dependence(*copied).p_value < 0.01 < once.p_value
    assert clustered.p_value == approx(once.p_value, abs=0.05)
    assert clustered.standard_error == approx(once.standard_error)


@pytest.mark.parametrize("groups", [2, 7])
def test_random_tables_move_whole_clusters_and_keep_each_groups_share(groups):
    clusters = np.arange(groups * 20).repeat(3)
    grouping = GroupedRows(clusters % groups, Sampling(len(clusters), clusters=clusters))
    # With a cell for each cluster, a table shows which group each cluster was given.
    tables = grouping.random_tables(clusters, groups * 20, stream=0)
    assert ((tables > 0).sum(axis=1) == 1).all()
    assert tables.sum(axis=2) == approx(1 / groups)
    assert (tables[:, 0] > 0).mean(axis=0) == approx(1 / groups, abs=0.12)
    assert len(np.unique(tables, axis=0)) == len(tables)


def test_a_constant_outcome_holds_nothing():
    found = dependence(np.arange(50) % 2, np.zeros(50, int))
    assert (found.p_value, found.extrapolated_p_value, found.estimate(2, 0.95).high) == (
        1,
        1,
        approx(0),
    )


@pytest.mark.parametrize("gap", [0, 0.1, 0.5])
def test_the_interval_covers(gap):
    rng, rates = np.random.default_rng(0), np.array([0.3, 0.3 + gap])
    truth = stats.bernoulli.entropy(rates.mean()) - stats.bernoulli.entropy(rates).mean()
    covered = 0
    for _ in range(200):
        groups = rng.integers(0, 2, 400)
        found = dependence(groups, (rng.random(400) < rates[groups]) * 1).estimate(1.96, 0.95)
        covered += found.low <= truth <= found.high
    assert covered >= 183
