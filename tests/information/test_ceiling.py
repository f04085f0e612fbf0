"""The extension of a learning curve, on curves whose limit is known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from kxray.core.estimate import Estimate
from kxray.information.ceiling import Extension
from kxray.metrics.table import METRICS
from kxray.stats.sampling import Sampling, Statistic

ROWS = 10**6


def exact(value):
    return Estimate(value, value, value)


def ceiling(metric, baseline, fewer, more, rows=ROWS):
    scores = (Statistic(value, np.zeros(100)) for value in (fewer, more))
    extension = Extension(Sampling(100), rows, growth=4, columns=5)
    return extension.of_metric(METRICS[metric], exact(baseline), exact(more), *scores)


@pytest.mark.parametrize(("metric", "baseline", "sign"), [("auc", 0.5, -1), ("log_loss", 2, 1)])
def test_power_laws_are_extended_to_their_limit(metric, baseline, sign):
    fast, slow = (
        ceiling(metric, baseline, *(0.8 + sign * 0.2 / size**rate for size in (1, 4)))
        for rate in (1, 0.5)
    )
    assert fast.value == approx(0.8)
    assert (slow.low if sign > 0 else slow.high) == approx(0.8, abs=1e-4)


def test_a_falling_curve_promises_nothing_and_no_model_need_lose_to_a_constant():
    assert ceiling("r2", 0, 0.6, 0.5).value == 0.5
    assert ceiling("r2", 0, -0.3, -0.1).value == 0
    assert ceiling("rmse", 2, 2.6, 2.2).value == 2


def test_a_ceiling_stays_within_the_metrics_range():
    assert ceiling("accuracy", 0.5, 0.6, 0.98) == Estimate(1, 0.98, 1)


def test_few_rows_leave_room_above_a_flat_curve():
    assert ceiling("r2", 0, 0, 0, rows=50).high > 0.2 > 0.001 > ceiling("r2", 0, 0, 0).high


def test_stretches_of_time_widen_the_log_loss_no_more_than_the_auc():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=4000), "t": np.arange(4000)})
    table["y"] = (table.x + rng.logistic(size=4000) > 1) * 1
    timed, plain = (
        kxray.achievable(table, target="y", effort="quick", **options).metrics["log_loss"].ceiling
        for options in ({"time": "t"}, {"drop": "t"})
    )
    assert timed.low == approx(plain.low, abs=0.03)
