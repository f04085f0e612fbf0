import numpy as np
import pytest
from pytest import approx

from kxray.stats.rates import average, calibration_gap, rate, ratio
from kxray.stats.sampling import Sampling


def rate_of(hits, rows):
    return rate(np.arange(rows) < hits, Sampling(rows))


def test_what_cannot_be_measured_is_none():
    assert rate(np.ones(5, bool), Sampling(5), among=np.zeros(5, bool)) is None
    assert average(np.ones(1), Sampling(1)) is None
    assert ratio(rate_of(3, 10), rate_of(0, 10)) is None


def test_a_ratio_is_close_to_the_score_interval_of_statsmodels():
    from statsmodels.stats.proportion import confint_proportions_2indep

    found = ratio(rate_of(90, 300), rate_of(250, 500))
    ends = confint_proportions_2indep(90, 300, 250, 500, compare="ratio", method="score")
    assert (found.value, found.low, found.high) == approx((0.6, *ends), abs=0.003)


def test_a_ratio_of_no_events_still_has_room_above():
    found = ratio(rate_of(0, 10), rate_of(50, 100))
    assert found.value == found.low == 0 and found.high > 0.5


@pytest.mark.parametrize(
    ("rows", "top", "bottom"), [(15, 0.2, 0.5), (60, 0.9, 0.95), (300, 0.03, 0.05)]
)
def test_the_interval_of_a_ratio_covers(rows, top, bottom):
    rng = np.random.default_rng(0)
    pairs = zip(rng.binomial(rows, top, 500), rng.binomial(400, bottom, 500), strict=True)
    found = [ratio(rate_of(a, rows), rate_of(b, 400)) for a, b in pairs]
    assert np.mean([each.low <= top / bottom <= each.high for each in found]) >= 0.93


def test_a_few_rows_without_the_event_do_not_prove_miscalibration():
    stated = np.linspace(0.04, 0.06, 12)
    found = calibration_gap(stated, np.zeros(12, bool), Sampling(12))
    assert found.value == approx(0.05) and found.low < 0
