import numpy as np
import pandas as pd
import pytest

from kxray.stats.shuffles import Shuffles


@pytest.mark.parametrize(("groups", "digits"), [(2, 5), (3, 3), (7, 2), (300, 1)])
def test_packed_shuffles_tally_as_each_would_alone(groups, digits):
    rng = np.random.default_rng(groups)
    codes, units = np.arange(10_000) % groups, rng.integers(10_000, size=30_000)
    cells, weights = rng.integers(4, size=len(units)), rng.random(len(units))
    shuffles = Shuffles.of(codes, 7, np.random.default_rng(1))
    tallies = list(shuffles.tallies(weights, cells, 4, units))
    assert (shuffles.digits, len(tallies)) == (digits, 7)
    again = np.random.default_rng(1)
    for tally in tallies:
        alone = pd.crosstab(again.permutation(codes)[units], cells, weights, aggfunc="sum")
        assert tally == pytest.approx(alone.fillna(0).to_numpy())
