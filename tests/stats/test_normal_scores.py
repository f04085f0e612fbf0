import numpy as np
import pytest
from scipy import stats

from kxray.stats.normal_scores import rank_shares


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(5))
def test_rank_shares_are_scipys_mid_ranks_with_blanks_last(seed, dtype):
    rng = np.random.default_rng(seed)
    unusual = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1e-42, -1e-42]
    values = np.r_[rng.standard_cauchy(300).round(rng.integers(4)), rng.choice(unusual, 40)]
    values = rng.permutation(values).astype(dtype)
    ranks = stats.rankdata(values, nan_policy="omit")
    blank = np.isnan(values)
    ranks[blank] = len(values) - (blank.sum() - 1) / 2
    assert rank_shares(values) == pytest.approx((ranks - 0.5) / len(values))
