"""With periods, every metric compares rows only within a period."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics

from kxray.data.outcomes import Classes, Numbers
from kxray.metrics.null_model import null_prediction, null_scores
from kxray.metrics.ranking import misrankings
from kxray.metrics.table import FAMILIES, METRICS, metric_named
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling

NAMES = [*METRICS, *(f"{family[:-1]}{0.8 if family[-1] in 'PQ' else 0.2}" for family in FAMILIES)]
MANY_CLASSES = ["auc", "balanced_accuracy", "macro_f1", "log_loss", "accuracy"]
CASES = [(name, 2) for name in NAMES] + [(name, 3) for name in MANY_CLASSES]
each_case = pytest.mark.parametrize(("name", "classes"), CASES)
CODES = np.array([7, -1, 40, 3])
DRIFT = np.array([-1.5, -0.7, 0, 0.6])


def sample(name, classes, rng, rows=600, signal=1.0, drift=DRIFT, intercepts=DRIFT, noise=1.0):
    """A target that drifts by period, and predictions from `noise` × an input plus intercepts."""
    period = rng.choice(4, rows, p=[0.15, 0.2, 0.3, 0.35])
    x, sampling = rng.normal(size=rows), Sampling(rows, rng.uniform(0.5, 2, rows))
    true, predicted = signal * x + drift[period], noise * x + intercepts[period]
    if metric_named(name).task == "regression":
        values = np.exp(0.3 * (true + rng.normal(size=rows)))
        target, predictions = Numbers("y", values, np.full(rows, 2.0)), np.exp(0.3 * predicted)
    else:
        slopes = np.arange(classes)
        codes = (np.outer(true, slopes) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
        target = Classes("y", codes, (*"abc"[:classes],), 1 if classes == 2 else None)
        predictions = special.softmax(np.outer(predicted, slopes), axis=1)
    return Truth(target, sampling, periods=CODES[period]), target.prediction(predictions)


def lead_over_baseline(name, truth, model):
    metric = metric_named(name)
    return metric.signed_score(metric.score(truth, model) - null_scores(truth, [metric])[name])


@each_case
def test_no_constant_for_each_period_beats_the_baseline(name, classes):
    rng = np.random.default_rng(0)
    for _ in range(10):
        drift = rng.normal(size=4)
        for intercepts in (drift, drift + rng.normal(size=4)):
            truth, model = sample(name, classes, rng, drift=drift, intercepts=intercepts, noise=0)
            assert lead_over_baseline(name, truth, model).value <= 1e-12


@each_case
def test_noise_with_the_true_intercepts_does_not_beat_the_baseline(name, classes):
    rng = np.random.default_rng(0)
    for noise in (0.01, 0.1, 1):
        drift = rng.uniform(-2, 1, 4)
        truth, model = sample(name, classes, rng, 6000, 0, drift, drift, noise)
        lead = lead_over_baseline(name, truth, model)
        assert lead.value <= 3 * truth.sampling.standard_error(lead) + 1e-12


@each_case
def test_one_period_is_the_same_as_none(name, classes):
    truth, model = sample(name, classes, np.random.default_rng(0))
    metric, figures = metric_named(name), []
    for each in (replace(truth, periods=None), replace(truth, periods=np.full(600, 5))):
        scores = metric.score(each, model), null_scores(each, [metric])[name]
        ends = [end for s in scores for end in vars(metric.interval(s, each)).values()]
        figures.append([*ends, metric.attainable(each)])
    assert figures[0] == approx(figures[1])


def pairs(codes, weights):
    totals = np.bincount(codes, weights)
    return (totals.sum() ** 2 - totals @ totals) / 2


def recall_at_precision(codes, scores, sample_weight):
    precision, recall, _ = metrics.precision_recall_curve(
        codes, scores, sample_weight=sample_weight
    )
    return recall[precision >= 0.8].max()


def recall_in_top(codes, scores, sample_weight):
    order = np.argsort(-scores)
    flagged, caught = (np.r_[0, (sample_weight * v)[order].cumsum()] for v in (1, codes))
    return np.interp(0.2 * flagged[-1], flagged, caught) / caught[-1]


def mean_over_periods(peer, period_weight, truth, codes, predictions):
    weights = truth.sampling.weights
    periods = [truth.periods == code for code in CODES]
    values = [peer(codes[p], predictions[p], sample_weight=weights[p]) for p in periods]
    return np.average(values, weights=[period_weight(codes[p], weights[p]) for p in periods])


@pytest.mark.parametrize(
    ("name", "classes", "peer", "period_weight"),
    [
        ("auc", 2, metrics.roc_auc_score, pairs),
        ("average_precision", 2, metrics.average_precision_score, np.dot),
        ("f1", 2, metrics.f1_score, np.dot),
        ("recall@0.2", 2, recall_in_top, np.dot),
        ("lift@0.2", 2, lambda *given, **weights: 5 * recall_in_top(*given, **weights), np.dot),
        ("recall_at_precision@0.8", 2, recall_at_precision, np.dot),
        ("balanced_accuracy", 2, metrics.balanced_accuracy_score, pairs),
        ("balanced_accuracy", 3, metrics.balanced_accuracy_score, pairs),
        ("macro_f1", 3, partial(metrics.f1_score, average="macro"), pairs),
    ],
)
def test_the_score_is_a_weighted_mean_of_scikit_learns(name, classes, peer, period_weight):
    truth, model = sample(name, classes, np.random.default_rng(0))
    metric = metric_named(name)
    predictions = model.decisions if metric.needs == "decisions" else model.scores
    expected = mean_over_periods(peer, period_weight, truth, truth.codes, predictions)
    assert metric.score(truth, model).value == approx(expected)


def test_the_auc_of_many_classes_weighs_the_periods_for_each_class():
    truth, model = sample("auc", 3, np.random.default_rng(0))
    areas = [
        mean_over_periods(metrics.roc_auc_score, pairs, truth, 1 * (truth.codes == code), column)
        for code, column in enumerate(model.per_class.T)
    ]
    assert METRICS["auc"].score(truth, model).value == approx(np.mean(areas))


# Influences at the top of a ranking are smoothed over thresholds, so they are no exact slopes.
@pytest.mark.parametrize(
    ("name", "classes"), [case for case in CASES if not case[0].startswith(("lift", "recall"))]
)
def test_a_rows_influence_is_the_slope_of_the_score_in_its_weight(name, classes):
    truth, model = sample(name, classes, np.random.default_rng(0))
    metric = metric_named(name)
    score = metric.score(truth, model)
    for row in range(6):
        weights = truth.sampling.weights * (1 + 1e-5 * (np.arange(600) == row))
        nudged = metric.score(replace(truth, sampling=Sampling(600, weights)), model)
        assert (nudged.value - score.value) / 1e-5 == approx(score.influence[row], 1e-3, 1e-9)


@pytest.mark.parametrize(
    "name", ["auc", "average_precision", "lift@0.2", "f1", "balanced_accuracy", "macro_f1", "r2"]
)
def test_standard_errors_match_the_spread_over_samples_of_weighted_clusters(name):
    rng, metric, drawn = np.random.default_rng(0), metric_named(name), []
    for _ in range(200):
        truth, model = sample(name, 2, rng, rows=500)
        clusters = np.arange(500).repeat(rng.integers(1, 4, 500))
        truth, model = truth.take(clusters), model.take(clusters)
        truth = replace(truth, sampling=replace(truth.sampling, clusters=clusters))
        both = metric.score(truth, model), lead_over_baseline(name, truth, model)
        drawn.append([(each.value, truth.sampling.standard_error(each)) for each in both])
    values, errors = np.transpose(drawn)
    assert errors.mean(axis=1) == approx(values.std(axis=1), rel=0.15)


def labelled(codes, scores, periods):
    target, scores = Classes("y", np.array(codes), ("no", "yes"), 1), np.array(scores)
    truth = Truth(target, Sampling(len(codes)), periods=np.array(periods))
    return truth, target.prediction(np.c_[1 - scores, scores])


@pytest.mark.parametrize("name", ["auc", "average_precision", "balanced_accuracy", "macro_f1"])
def test_periods_of_one_class_change_neither_a_score_nor_its_baseline(name):
    rng, metric = np.random.default_rng(0), metric_named(name)
    codes = [*rng.integers(0, 2, 40), *[0] * 20, *[1] * 20]
    truth, model = labelled(codes, rng.random(80), np.arange(80) // 20)
    mixed, pure = np.arange(40), np.arange(40, 80)
    assert metric.score(truth.take(pure), model.take(pure)) is None
    assert null_scores(truth.take(pure), [metric]) == {}
    figures, ends = [], []
    for each, predictions in ((truth, model), (truth.take(mixed), model.take(mixed))):
        interval = metric.interval(metric.score(each, predictions), each)
        figures.append([interval.value, null_scores(each, [metric])[name].value])
        ends.append([interval.low, interval.high])
    assert figures[0] == approx(figures[1])
    assert ends[0] == approx(ends[1], abs=0.01)


def test_one_positive_that_is_ranked_against_anything_gives_no_interval():
    truth, model = labelled([0, 0, 1, 1, 1], [0.1, 0.3, 0.2, 0.9, 0.9], [0, 0, 0, 1, 1])
    interval = METRICS["auc"].interval(METRICS["auc"].score(truth, model), truth)
    assert (interval.value, interval.low, interval.high) == (0.5, 0, 1)


def test_r2_counts_the_errors_of_a_period_whose_target_is_constant():
    target = Numbers("y", np.array([0, 4, 9, 9.0]))
    truth = Truth(target, Sampling(4), periods=np.array([0, 0, 1, 1]))
    model = target.prediction(np.array([1, 3, 8, 9.0]))
    assert METRICS["r2"].score(truth, model).value == approx(1 - 3 / 8)
    assert null_prediction(truth).scores == approx([2, 2, 9, 9])
    assert METRICS["r2"].score(replace(truth, periods=np.array([0, 1, 2, 2])), model) is None


def test_the_attainable_recall_is_limited_in_each_period():
    truth, _ = labelled([1, 0, 0, 0, 1, 1, 1, 0], [0.5] * 8, [0] * 4 + [1] * 4)
    assert metric_named("recall@0.5").attainable(truth) == approx((1 + 2) / 4)
    assert truth.period_class_shares[:, 1] == approx([0.25] * 4 + [0.75] * 4)


def test_misrankings_average_one_minus_the_auc_and_ignore_the_intercepts():
    truth, model = sample("auc", 2, np.random.default_rng(0))
    losses = misrankings(truth, model)
    assert truth.sampling.mean(losses).value == approx(1 - METRICS["auc"].score(truth, model).value)
    assert misrankings(truth, replace(model, scores=model.scores + truth.periods)) == approx(losses)
