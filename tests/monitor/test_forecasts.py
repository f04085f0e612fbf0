import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kxray.monitor.feed.forecasts import MedianForecaster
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


def test_a_trend_is_followed_across_gaps():
    times = np.array([0, 1, 2, 4, 5, 6, 7, 10, 11, 12, 13, 14.0])
    forecast = MedianForecaster(times, 17, is_dated=False).forecast(5 + 3 * times, may_trend=True)
    assert (forecast.centre, forecast.error) == (5 + 3 * 17, 0)


PEAKS = {
    "first day": pd.offsets.MonthBegin(),
    "last day": pd.offsets.MonthEnd(),
    "first working day": pd.offsets.BMonthBegin(),
    "last working day": pd.offsets.BMonthEnd(),
}


@pytest.mark.parametrize("peak", PEAKS)
def test_a_usual_peak_at_the_turn_of_a_month_is_forecast_on_that_day_alone(peak):
    days = pd.date_range("2022-01-01", "2022-12-31")
    times = (days - pd.Timestamp(0)).days.to_numpy(float)
    series = 10.0 * np.array([PEAKS[peak].is_on_offset(day) for day in days])
    for at in (at for at in range(150, 365) if not 4 < days[at].day < 27):
        forecast = MedianForecaster(times[:at], times[at], is_dated=True).forecast(series[:at])
        assert forecast.low <= series[at] <= forecast.high and forecast.largest_error == 0
