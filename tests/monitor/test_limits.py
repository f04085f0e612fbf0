import numpy as np
import pytest
from scipy import stats

from kxray.monitor.feed.limits import MedianForecaster
from kxray.stats.homogeneity import loss_is_detectable, pattern_correlation

LAWS = {
    "noise": lambda rng, days: rng.normal(size=days),
    "a random walk": lambda rng, days: rng.normal(size=days).cumsum(),
    "growth": lambda rng, days: 0.5 * np.arange(days) + rng.normal(size=days),
    "weekends": lambda rng, days: 20.0 * ((np.arange(days) + 3) % 7 >= 5) + rng.normal(size=days),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("known", "ahead"), [(15, 1), (90, 1), (90, 20)])
def test_later_values_stay_within_the_limits(law, known, ahead):
    rng, times = np.random.default_rng(0), np.arange(known, dtype=float)
    forecaster = MedianForecaster(times, times[-1] + ahead, is_dated=True)
    histories = [LAWS[law](rng, known + ahead) for _ in range(200)]
    found = [(forecaster.forecast(series[:known]), series[-1]) for series in histories]
    assert (
        np.mean([abs(value - forecast.centre) > forecast.half_width for forecast, value in found])
        <= 0.03
    )
    if law in ("noise", "weekends"):
        assert np.median([forecast.half_width for forecast, _ in found]) < 7


def test_agreement_is_a_correlation_for_two_flags():
    rng = np.random.default_rng(0)
    first = rng.random(500) < 0.3
    second = rng.random(500) < np.where(first, 0.7, 0.4)
    table = stats.contingency.crosstab(first, second).count.astype(float)
    assert pattern_correlation(np.eye(2), table) == pytest.approx(
        stats.pearsonr(1.0 * first, second)[0]
    )
    assert np.isnan(pattern_correlation(np.eye(2), np.array([[5.0, 7], [0, 0]])))


def test_rows_that_round_below_zero_detect_nothing():
    assert not loss_is_detectable(np.array([[90.0, 10], [10, 90]]), -1e-14, 0.01)
