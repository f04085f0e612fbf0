"""Under --time, a base rate or a mean that drifts is no signal."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics

import kxray

OPTIONS = {"target": "y", "time": "day", "effort": "quick"}


def drifting(seed, slope=0.0, rows=2000):
    """The chance of y falls from 0.6 to 0.03, and only `a` can matter."""
    rng = np.random.default_rng(seed)
    day, (a, b) = np.arange(rows), rng.normal(size=(2, rows))
    chance = special.expit(slope * a + 0.5 - 4 * day / rows)
    return pd.DataFrame({"day": day, "a": a, "b": b, "y": 1 * (rng.random(rows) < chance)})


@pytest.mark.parametrize("seed", range(3))
def test_noise_beats_no_baseline(seed):
    asked = ["balanced_accuracy", "macro_f1", "f1", "lift@0.2", "brier"]
    found = kxray.achievable(drifting(seed), metric=asked, **OPTIONS)
    assert found.mutual_information.low == 0
    for name, scores in found.metrics.items():
        if name in ("log_loss", "brier"):
            assert scores.reached.value >= scores.baseline.value, name
        else:
            assert scores.reached.low <= scores.baseline.high, name
    assert found.metrics["auc"].reached.low < 0.5


def test_a_level_that_steps_up_is_no_signal_for_a_number():
    rng = np.random.default_rng(1)
    table = drifting(0).assign(y=lambda t: 5.0 * (t.day > 1000) + rng.normal(size=2000))
    found = kxray.achievable(table, **OPTIONS)
    assert found.metrics["r2"].reached.value < 0 and found.mutual_information.low == 0


@pytest.mark.parametrize("groups", [None, 40])
def test_reached_is_the_mean_of_the_saved_folds_aucs_by_their_pairs(groups):
    table = drifting(0, slope=1)
    grouping = {"group": table.day % groups} if groups else {}
    found = kxray.achievable(table, **OPTIONS, **grouping)
    folds = [rows for _, rows in found.predictions.join(table.y).groupby("fold")]
    aucs = [metrics.roc_auc_score(rows.y, rows.p_1) for rows in folds]
    pairs = [rows.y.sum() * (1 - rows.y).sum() for rows in folds]
    assert found.metrics["auc"].reached.value == approx(np.average(aucs, weights=pairs))
    assert found.metrics["auc"].reached.low > 0.65 and found.mutual_information.low > 0


def test_r2_is_against_each_saved_folds_own_mean():
    table = drifting(0).assign(y=lambda t: t.a + t.b**2 + t.day / 2000)
    found = kxray.achievable(table, drop="b", **OPTIONS)
    rows = found.predictions.join(table.y).dropna()
    deviations = rows.y - rows.groupby("fold").y.transform("mean")
    expected = 1 - np.square(rows.y - rows.prediction).sum() / np.square(deviations).sum()
    assert found.metrics["r2"].reached.value == approx(expected)


def test_the_true_ranking_has_no_headroom():
    table = drifting(1, slope=0.7).assign(score=lambda t: t.a)
    found = kxray.suboptimality(table, prediction="score", metric="auc", **OPTIONS)
    assert found.metrics["auc"].headroom.low <= 0 and "use_columns" not in found.next_steps
