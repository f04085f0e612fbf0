import numpy as np
import pytest

from kxray.stats.binning import category_bins, rank_bins, rank_edges


def test_distinct_values_fill_equal_bins_in_order():
    values = np.random.default_rng(0).permutation(1000).astype(float)
    assert (rank_bins(np.exp(values / 10), 10).codes == values // 100).all()


def test_a_common_value_stands_alone_and_the_rest_share_the_other_bins():
    bins = rank_bins(np.r_[np.zeros(9000), np.arange(1.0, 901)], 10)
    assert list(np.bincount(bins.codes)) == [9000] + [100] * 9


def test_blanks_get_the_last_bin():
    bins = rank_bins(np.array([3, np.nan, np.inf, 1], np.float32), 8)
    assert (list(bins.codes), bins.count, bins.ordered) == ([1, 3, 2, 0], 4, 3)
    assert rank_bins(np.full(5, np.nan), 8).count == 1


@pytest.mark.parametrize("seed", range(20))
def test_bins_are_never_empty_and_never_split_ties(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.zipf(1.1 + rng.random(), 400).astype(float))
    most = int(rng.integers(1, 30))
    bins = rank_bins(values, most)
    steps = np.diff(bins.codes)
    assert set(steps) <= {0, 1} and not steps[np.diff(values) == 0].any()
    assert bins.codes[-1] + 1 == bins.count <= 2 * most + 1


def test_the_rarest_categories_share_a_bin():
    bins = category_bins(np.array([7, 7, 7, 2, 2, 5, 9]), 3)
    assert (list(bins.codes), bins.count) == ([0, 0, 0, 1, 1, 2, 2], 3)


def test_a_sample_places_the_edges_unless_it_would_miss_a_rare_value():
    values = np.random.default_rng(0).random(20_000)
    assert np.bincount(rank_bins(values, 10, 5000).codes) == pytest.approx([2000] * 10, rel=0.15)
    assert rank_bins(np.r_[np.arange(9000.0) % 3, 7], 10, 5000).count == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [np.abs, np.exp, np.round, lambda x: 1e6 + x, lambda x: x**15])
def test_long_columns_get_the_bins_of_a_binary_search(shape, dtype):
    values = shape(3 * np.random.default_rng(0).normal(size=30_000)).astype(dtype)
    expected = np.digitize(values, rank_edges(values, 100))
    assert np.array_equal(rank_bins(values, 100).codes, expected)
