import numpy as np
import pytest
from scipy import stats

from kxray.stats.normal_scores import rank_shares
from kxray.stats.sorting import ascending, sorted_by


def awkward(rng, dtype):
    """With ties, both zeros, both infinities, and blanks of either sign."""
    odd = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1e-42, -1e-42]
    values = np.r_[rng.standard_cauchy(300).round(rng.integers(4)), rng.choice(odd, 40)]
    return rng.permutation(values).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_values_ascend_as_numpy_sorts_them(seed, dtype):
    values = awkward(np.random.default_rng(seed), dtype)
    order = ascending(values)
    assert sorted(order) == list(range(len(values)))
    np.testing.assert_array_equal(values[order], np.sort(values))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_rank_shares_are_scipys_mid_ranks_with_blanks_last(seed, dtype):
    values = awkward(np.random.default_rng(seed), dtype)
    ranks = stats.rankdata(values, nan_policy="omit")
    blank = np.isnan(values)
    ranks[blank] = len(values) - (blank.sum() - 1) / 2
    assert rank_shares(values) == pytest.approx((ranks - 0.5) / len(values))


@pytest.mark.parametrize("seed", range(30))
def test_keys_order_rows_as_lexsort_does(seed):
    rng = np.random.default_rng(seed)
    keys = [rng.integers(rng.choice([1, 5, 10**9]), size=50) for _ in range(3)]
    assert list(sorted_by(*keys)) == list(np.lexsort(keys[::-1]))
