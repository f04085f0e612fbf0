import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.calibration import calibration_curve

from kxray.stats.rates import calibration
from kxray.stats.sampling import Sampling


def drawn(seed, rows=1000):
    rng = np.random.default_rng(seed)
    probabilities = rng.random(rows)
    return probabilities, rng.random(rows) < probabilities


@pytest.mark.parametrize("seed", range(3))
def test_the_bins_are_scikit_learns(seed):
    stated, happened = drawn(seed)
    observed, predicted = calibration_curve(happened, stated, n_bins=10, strategy="quantile")
    found = calibration(stated, happened, Sampling(1000))
    assert [part.observed.value for part in found.bins] == approx(observed)
    assert [part.predicted for part in found.bins] == approx(predicted)
    assert found.error == approx(np.abs(observed - predicted).mean())


def test_overconfidence_is_found_though_the_mean_is_right():
    stated, happened = drawn(0)
    found = calibration(stated**3 / (stated**3 + (1 - stated) ** 3), happened, Sampling(1000))
    assert found.p_value < 1e-6
    assert found.gap.low < 0 < found.gap.high


@pytest.mark.parametrize("events", [0, 12, 30, 100])
def test_one_probability_gets_the_binomial_test(events):
    found = calibration(np.full(100, 0.2), np.arange(100) < events, Sampling(100))
    tail = min(stats.binom.cdf(events, 100, 0.2), stats.binom.sf(events - 1, 100, 0.2))
    assert len(found.bins) == 1
    assert found.p_value == approx(2 * tail)


def test_copies_in_one_group_add_no_evidence():
    stated, happened = np.full(400, 0.5), np.arange(400) < 280
    assert calibration(stated, happened, Sampling(400)).p_value < 1e-6
    assert calibration(stated, happened, Sampling(400, clusters=np.arange(400) // 40)).p_value > 0.2
