"""The noise models, on simulated labels whose true probabilities are known."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import average_precision_score

from kxray.data.outcomes import Classes, Numbers
from kxray.information.fit import Predictions
from kxray.label_noise.estimate import LabelNoise, why_cannot_tell
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling


def judged(outcomes, predicted, weights=None, clusters=None):
    if predicted.ndim == 1:
        target = Numbers("y", outcomes)
    else:
        count = predicted.shape[1]
        target = Classes("y", outcomes, tuple("abcdef"[:count]), 1 if count == 2 else None)
    truth = Truth(target, Sampling(len(outcomes), weights, clusters))
    return truth, target.prediction(predicted)


def flipped(transitions, rows=3000, separation=4.0, shares=None, seed=0):
    """Normal classes whose labels pass through `transitions`.

    Returns the correct classes, the given labels, and each row's probabilities of both.
    """
    rng, count = np.random.default_rng(seed), len(transitions)
    shares = np.full(count, 1 / count) if shares is None else np.array(shares)
    correct = rng.choice(count, rows, p=shares)
    shift = separation / np.sqrt(2)
    x = rng.normal(size=(rows, count)) + shift * np.eye(count)[correct]
    probabilities = special.softmax(shift * x + np.log(shares), axis=1)
    given = (np.array(transitions)[correct].cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1)
    return correct, given, probabilities, probabilities @ transitions


def uniform(count, rate):
    return np.eye(count) * (1 - rate) + (1 - np.eye(count)) * rate / (count - 1)


@pytest.mark.parametrize(
    ("transitions", "shares"),
    [
        (uniform(2, 0.1), None),
        (uniform(5, 0.2), None),
        ([[1, 0], [0.2, 0.8]], None),
        ([[0.9, 0.098, 0.002], [0.098, 0.9, 0.002], [0.05, 0.05, 0.9]], [0.49, 0.5, 0.01]),
    ],
    ids=["two classes", "five classes", "one direction", "a rare class"],
)
def test_doubts_follow_bayes_rule(transitions, shares):
    correct, given, probabilities, observed = flipped(transitions, separation=5.0, shares=shares)
    noise, rows = LabelNoise.fit(*judged(given, observed)), np.arange(len(given))
    exact = 1 - probabilities[rows, given] * np.diag(transitions)[given] / observed[rows, given]
    assert np.abs(noise.doubts - exact).mean() < 0.02
    assert noise.rate.value == pytest.approx(np.mean(correct != given), abs=0.015)
    assert 0 < noise.rate.low <= np.mean(correct != given) <= noise.rate.high
    is_flagged = noise.doubts > 0.5
    assert (noise.suggestions() != given)[is_flagged].all()
    assert np.mean((noise.suggestions() == correct)[is_flagged]) > 0.8


def test_flips_between_one_pair_rank_first_and_lie_within_the_interval():
    correct, given, _, observed = flipped([[0.8, 0.2, 0], [0, 1, 0], [0, 0, 1]], separation=5.0)
    noise = LabelNoise.fit(*judged(given, observed))
    assert noise.rate.low <= np.mean(correct != given) <= noise.rate.high
    assert average_precision_score(correct != given, noise.doubts) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_an_uncertain_outcome_is_not_called_wrong(seed):
    _, given, probabilities, _ = flipped(np.eye(2), 2000, 1.3, [0.7, 0.3], seed)
    noise = LabelNoise.fit(*judged(given, probabilities))
    assert np.mean(probabilities.argmax(axis=1) != given) > 0.2
    assert (noise.rate.low, np.mean(noise.doubts > 0.5) < 0.01) == (0, True)


def test_the_corrected_scores_are_those_of_two_normal_classes():
    _, given, _, observed = flipped(uniform(2, 0.15), 5000, separation=4.0)
    truth, prediction = judged(given, observed)
    corrected = LabelNoise.fit(truth, prediction).corrected_scores(Predictions(prediction))
    for name, exact in {"auc": stats.norm.cdf(4 / 2**0.5), "accuracy": stats.norm.cdf(2)}.items():
        assert corrected[name].value == pytest.approx(exact, abs=0.025)
        assert corrected[name].low <= exact <= corrected[name].high


def test_weights_set_the_rate_and_copies_of_a_row_add_no_certainty():
    _, noisy, _, observed = flipped(uniform(2, 0.2), 1000, separation=6.0)
    _, clean, probabilities, _ = flipped(np.eye(2), 1000, separation=6.0, seed=1)
    order = np.random.default_rng(0).permutation(2000)
    given = np.r_[noisy, clean][order]
    predicted = (np.vstack([(observed - 0.2) / 0.6, probabilities]) @ uniform(2, 0.1))[order]
    weighted = LabelNoise.fit(*judged(given, predicted, np.repeat([3.0, 1.0], 1000)[order]))
    assert weighted.rate.value == pytest.approx(0.15, abs=0.025)
    copies = np.arange(2000) % 200
    alone = LabelNoise.fit(*judged(noisy[:200], observed[:200])).rate
    copied = LabelNoise.fit(*judged(noisy[copies], observed[copies], clusters=copies)).rate
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high), abs=0.01)


def numbers(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=rows)
    return means + 0.15 * rng.normal(size=rows), means, rng


@pytest.mark.parametrize(
    "scale", [lambda x: x, np.exp, lambda x: 1e-200 * x, lambda x: np.rint(9 * x)]
)
def test_swapped_numbers_are_found_on_any_scale(scale):
    values, means, rng = numbers()
    is_swapped = rng.random(len(values)) < 0.1
    given = np.where(is_swapped, rng.permutation(values), values)
    noise = LabelNoise.fit(*judged(scale(given), scale(means)))
    assert noise.rate.value == pytest.approx(is_swapped.mean(), abs=0.025)
    assert (noise.doubts > 0.5)[np.abs(given - means) > 0.9].all()
    assert np.mean(is_swapped[noise.doubts > 0.5]) > 0.9
    assert stats.spearmanr(noise.suggestions(), means).statistic > 0.99


def test_the_corrected_r2_is_that_without_the_swaps():
    values, means, rng = numbers()
    given = np.where(rng.random(len(values)) < 0.1, rng.permutation(values), values)
    truth, prediction = judged(given, means)
    r2 = LabelNoise.fit(truth, prediction).corrected_scores(Predictions(prediction))["r2"]
    assert r2.value == pytest.approx(1 / (1 + 0.15**2), abs=0.01)


def test_a_slipped_digit_is_flagged_even_where_the_highest_value_is_expected():
    values, means, _ = numbers()
    slipped = np.r_[means.argmax(), 1, 2]
    given = 50 + values
    given[slipped] *= 10
    noise = LabelNoise.fit(*judged(given, 50 + means))
    assert set(np.flatnonzero(noise.doubts > 0.5)) == set(slipped)
    assert noise.suggestions()[slipped] == pytest.approx(50 + means[slipped], abs=0.5)


@pytest.mark.parametrize(
    ("factor", "share"), [(2.2, 0.05), (145, 0.03), (1000, 0.12), (0.01, 0.04)]
)
def test_a_wrong_unit_is_flagged_in_however_many_rows(factor, share):
    values, means, rng = numbers()
    is_wrong = rng.random(len(values)) < share
    noise = LabelNoise.fit(*judged((50 + values) * np.where(is_wrong, factor, 1), 50 + means))
    assert list(noise.doubts > 0.5) == list(is_wrong)
    assert noise.rate.value == pytest.approx(is_wrong.mean(), abs=0.005)
    assert noise.suggestions()[is_wrong] == pytest.approx(50 + means[is_wrong], abs=0.5)


def test_a_cluster_of_outliers_that_is_predicted_is_not_wrong():
    values, means, rng = numbers()
    factors = np.where(rng.random(len(values)) < 0.05, 1000, 1)
    noise = LabelNoise.fit(*judged((50 + values) * factors, (50 + means) * factors))
    assert noise.rate.low == 0 and noise.doubts.max() < 0.5


@pytest.mark.parametrize(
    "law", ["heavy tails", "upward shocks", "many zeros", "ratings", "counts", "log-normal"]
)
def test_the_shape_of_natural_errors_is_not_taken_for_wrong_values(law):
    values, means, rng = numbers()
    given = {
        "heavy tails": means + 0.3 * rng.standard_t(5, len(means)),
        "upward shocks": values + (rng.random(len(means)) < 0.08) * rng.uniform(0.5, 2, len(means)),
        "many zeros": np.exp(values) * (rng.random(len(means)) < special.expit(means)),
        "ratings": np.rint(3 + means + 0.7 * rng.normal(size=len(means))).clip(1, 5),
        "counts": rng.poisson(np.exp(means)).astype(float),
        "log-normal": np.exp(2 * means + 2 * rng.normal(size=len(means))),
    }[law]
    noise = LabelNoise.fit(*judged(given, means))
    assert noise.rate.low < 0.005 and np.mean(noise.doubts > 0.5) < 0.005


def test_few_rows_or_no_signal_cannot_tell():
    _, given, _, observed = flipped(uniform(2, 0.1))
    values, means, _ = numbers()
    assert why_cannot_tell(*judged(given, observed)) is None
    assert why_cannot_tell(*judged(values, means)) is None
    assert "99 rows" in why_cannot_tell(*judged(given[:99], observed[:99]))
    assert "predicted" in why_cannot_tell(*judged(given, observed[::-1]))
    assert "predicted" in why_cannot_tell(*judged(values, means[::-1]))
    assert "predicted" in why_cannot_tell(*judged(values, np.ones(len(values))))
    assert "reverse" in why_cannot_tell(*judged(given, observed[:, ::-1]))


def test_a_few_misspelt_labels_do_not_hide_the_signal():
    _, given, _, observed = flipped(uniform(2, 0.1))
    given[:2], rare = (2, 3), np.full((len(given), 2), 1e-4)
    rare[:2] = 0  # a row is held out, so its own class was not among the training rows
    assert why_cannot_tell(*judged(given, np.c_[observed, rare])) is None
