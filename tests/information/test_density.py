"""Log scores from given centres, against the closed forms of their information."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from kxray.information import density
from kxray.information.error_model import HeldOutRows, LocationScaleModel
from kxray.models.numbers import NumberPredictions
from kxray.resampling.folds import FoldMembership
from kxray.resampling.splitter import Splitter

ROWS = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(values, centre, index, folds):
    """The rows, and their values, centres and spreads on the target's own scale."""
    predicted = NumberPredictions(centre, centre, centre, 0 * centre, index, atom=None)
    membership = FoldMembership.of(folds, np.arange(ROWS))
    rows = HeldOutRows(np.arange(ROWS), predicted, values, np.ones(ROWS), membership)
    model = LocationScaleModel.fit_each_scale(rows, rows.weights)[0]
    return rows, model.scale, model.predict(predicted, membership.fold)


def some_folds(rng):
    return Splitter.of(np.zeros(ROWS)).folds(6, rng)


def information(values, centre, rng, index=None, periods=None):
    index = np.zeros(ROWS) if index is None else index
    rows, scale, predicted = fitted(values, centre, index, some_folds(rng))
    scored = density.DensityRows(rows.folds, rows.weights, rows.weights, periods)
    return density.log_scores([(scale(values), predicted)], index, scored).log_scores.mean()


@pytest.mark.parametrize("noise", [2.0, 0.5, 0.1])
def test_normal_noise(rng, noise):
    centre, errors = rng.normal(size=(2, ROWS))
    values = centre + noise * errors
    truth = np.log(values.std() / (noise * errors.std()))
    assert information(values, centre, rng) == approx(truth, rel=0.03, abs=0.005)


def test_heavy_tailed_noise_is_not_taken_for_normal(rng):
    centre, law = rng.normal(size=ROWS), stats.t(3, scale=0.2)
    values = centre + law.rvs(ROWS, random_state=rng)
    truth = stats.differential_entropy(values) - law.entropy()
    assert information(values, centre, rng) == approx(truth, abs=0.04)


def test_an_index_of_the_spread_alone(rng):
    index, errors = rng.normal(size=(2, ROWS))
    values = np.exp(index / 2) * errors
    truth = stats.differential_entropy(values) - stats.norm.entropy()
    assert information(values, np.zeros(ROWS), rng, index) == approx(truth, abs=0.03)


def test_centres_and_indexes_that_are_noise_show_nothing(rng):
    values, centre, index = rng.normal(size=(3, ROWS))
    assert -0.003 < information(values, centre, rng, index) < 0.001


def test_a_folds_centres_are_kept_and_its_spread_is_set_by_other_rows(rng):
    folds, (centre, errors, index) = some_folds(rng), rng.normal(size=(3, ROWS))
    values, own = centre + errors, folds[0].test
    altered = values.copy()
    altered[own] = centre[own] + 3 * errors[own]
    before, after = (
        scale.unit * predicted.spread
        for _, scale, predicted in (fitted(y, centre, 0 * index, folds) for y in (values, altered))
    )
    assert after[own] == approx(before[own])
    assert after[folds[1].test].mean() > 1.2 * before[own].mean()


def test_a_level_that_differs_by_period_is_no_information(rng):
    periods, (signal, noise) = np.arange(ROWS) % 4, rng.normal(size=(2, ROWS))
    assert information(periods + noise, 1.0 * periods, rng) > 0.3
    assert information(periods + noise, 1.0 * periods, rng, periods=periods) == approx(0, abs=1e-3)
    within = information(periods + signal + noise, periods + signal, rng, periods=periods)
    assert within == approx(np.log(2) / 2, abs=0.02)
