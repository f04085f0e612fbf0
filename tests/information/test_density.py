"""Log scores from given centres, against the closed forms of their information."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from kxray.information import density
from kxray.resampling.folds import CrossFit
from kxray.resampling.splitter import Splitter

ROWS = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows_of(folds):
    return density.Rows(CrossFit.of(folds, np.arange(ROWS)), np.ones(ROWS), np.ones(ROWS))


def some_folds(rng):
    return Splitter.of(np.zeros(ROWS)).folds(6, rng)


def information(values, centre, rng, index=None):
    rows, index = rows_of(some_folds(rng)), np.zeros(ROWS) if index is None else index
    return density.log_scores(
        [density.Forecast.of(values, centre, index, rows)], index, rows
    ).mean()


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
        density.Forecast.of(y, centre, 0 * index, rows_of(folds)) for y in (values, altered)
    )
    assert np.array_equal(before.spread[own], after.spread[own])
    assert after.spread[folds[1].test].mean() > 1.2 * before.spread[own].mean()
