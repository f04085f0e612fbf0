import numpy as np
import pytest
from pytest import approx
from scipy.spatial import ConvexHull
from sklearn.metrics import roc_curve

from kxray.stats.decisions import RocCurve, cheapest_ranges, cross_validated_decisions

seeds = pytest.mark.parametrize("seed", range(8))


def scored(seed, rows=200, strength=1.0):
    """Odd seeds have many ties and weights."""
    rng = np.random.default_rng(seed)
    is_positive = rng.random(rows) < 0.4
    scores = strength * is_positive + rng.normal(size=rows)
    if seed % 2:
        return is_positive, scores.round(1), rng.lognormal(size=rows)
    return is_positive, scores, None


@seeds
def test_the_curve_is_scikit_learns(seed):
    is_positive, scores, weights = scored(seed)
    fpr, tpr, cuts = roc_curve(is_positive, scores, sample_weight=weights, drop_intermediate=False)
    curve = RocCurve.of(is_positive, scores, weights)
    assert np.c_[curve.fpr, curve.tpr] == approx(np.c_[fpr, tpr])
    assert curve.thresholds[1:].tolist() == cuts[1:].tolist()
    assert scores.max() < curve.thresholds[0] < np.inf


@seeds
@pytest.mark.parametrize("strength", [1, 0, -1])
def test_the_hull_is_qhulls(seed, strength):
    curve = RocCurve.of(*scored(seed, strength=strength))
    # A point far below and to the right hides the lower half of the hull.
    corners = ConvexHull([*zip(curve.fpr, curve.tpr, strict=True), (2, -1)]).vertices
    assert curve.hull().tolist() == sorted(corners)[:-1]


@seeds
def test_the_cheapest_point_is_a_corner_that_no_threshold_beats(seed):
    curve = RocCurve.of(*scored(seed))
    edges = np.diff(np.c_[curve.tpr, curve.fpr][curve.hull()], axis=0)
    for false_alarms, misses in [(1, 1), (0, 1), (1, 0), (0.3, 7), *edges]:
        costs = false_alarms * curve.fpr + misses * (1 - curve.tpr)
        at = curve.cheapest(false_alarms, misses)
        assert costs[at] == approx(costs.min())
        assert at in curve.hull()


def test_thinning_keeps_both_ends_and_leaves_no_gap():
    curve = RocCurve.of(*scored(0, rows=20_000))
    kept = curve.thinned(101)
    assert (len(kept), kept[0], kept[-1]) == (101, 0, 20_000)
    assert np.diff((curve.fpr + curve.tpr)[kept]).max() < 0.021


def test_a_threshold_chosen_on_noise_gains_nothing_on_other_rows():
    own, held_out = [], []
    for seed in range(60):
        is_positive, scores = np.arange(100) < 50, np.random.default_rng(seed).normal(size=100)
        curve = RocCurve.of(is_positive, scores, None)
        own.append(np.mean((scores >= curve.thresholds[curve.cheapest(1, 1)]) != is_positive))
        flags = cross_validated_decisions(is_positive, scores, None, (1, 1), np.arange(100) % 5)
        held_out.append(np.mean(flags != is_positive))
    assert np.mean(own) < 0.46
    assert np.mean(held_out) == approx(0.5, abs=0.025)


def test_a_lone_positive_cannot_be_held_out():
    assert (
        cross_validated_decisions(
            np.arange(50) < 1, np.arange(50.0), None, (1, 1), np.arange(50) % 5
        )
        is None
    )


@seeds
def test_each_cost_range_names_the_model_that_is_cheapest_in_it(seed):
    rng = np.random.default_rng(seed)
    is_positive = rng.random(300) < 0.3
    spreads = {"a": np.where(is_positive, 2, 1), "b": np.where(is_positive, 1, 2), "c": 1.5}
    curves = {
        name: RocCurve.of(is_positive, 2 * is_positive + spread * rng.normal(size=300), None)
        for name, spread in spreads.items()
    }
    ranges = cheapest_ranges({n: c.points(c.hull()) for n, c in curves.items()}, 0.2)
    assert [span.low for span in ranges] == [0, *(span.high for span in ranges[:-1])]
    assert ranges[-1].high is None
    for span in ranges:
        ratio = (span.low + (span.high or 3 * span.low)) / 2
        costs = {n: (0.8 * c.fpr + 0.2 * ratio * (1 - c.tpr)).min() for n, c in curves.items()}
        named = [costs[name] for name in span.models] or [min(0.8, 0.2 * ratio)]
        assert max(named) == approx(min(costs.values()))
