"""No finding depends on the unit of the target."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import kxray
from tests.support.tables import warned

X, NOISE = np.random.default_rng(0).normal(size=(2, 300))
NUMBERS = pd.DataFrame({"y": X + NOISE / 3, "a": X, "b": X * (X < 0.5)})
scales = pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e40])


def table(scale):
    return (NUMBERS * scale).assign(x=X)


@scales
def test_compare_gives_the_paired_t_test(scale):
    found = kxray.compare(table(scale), target="y", prediction=["a", "b"])
    losses = ((NUMBERS.y - NUMBERS[model]) ** 2 for model in "ab")
    (pair,) = found.pairs
    assert pair.p_value == approx(stats.ttest_rel(*losses).pvalue, rel=1e-6, abs=0)
    assert pair.verdict == "a_better" and pair.segments
    assert found.models["a"].metrics["rmse"].value / scale == approx(np.mean(NOISE**2) ** 0.5 / 3)
    assert bool(warned(found, "tiny_unit")) == (scale == 1e-300)


def cross_validated(frame):
    found = kxray.crossval(frame, target="y", features="x", folds=3, repeats=1, jobs=1)
    scores = [learner.metrics["r2"].value for learner in found.learners.values()]
    return [*scores, *(pair.p_value for pair in found.pairs)]


def test_crossval_finds_the_same_at_any_size_or_offset():
    plain = cross_validated(table(1))
    for frame in (table(1e-300), table(1e40), table(1).eval("y = y + 1e9")):
        assert cross_validated(frame) == approx(plain, rel=1e-3)


def test_the_best_constant_for_relative_errors_is_the_same():
    options = {"target": "y", "prediction": "a", "metric": "mape"}
    plain, tiny = (kxray.evaluate(table(scale), **options) for scale in (1, 1e-300))
    assert tiny.baseline_metrics == approx(plain.baseline_metrics)
