"""What trees and neighbours are given where a trial says that it pays, and only there."""

import numpy as np
import pandas as pd
import pytest

from kxray.core import Options
from kxray.information.problem import prepare
from kxray.models.encoders.table import encode
from kxray.models.learners import trees
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.distance import learn_distance
from kxray.models.learners.tree_features import Cells, Contrast
from tests.support.known import numbered
from tests.support.learning import training_set, tuning_of
from tests.support.tables import loaded

ROWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chosen(x, signal, rng):
    """The features that the trees take, and the share of the signal's variance that they miss."""
    tuned = trees.tune(tuning_of(x, signal + 0.5 * rng.normal(size=ROWS), 3000))
    missed = np.mean((tuned.margins[:, 0] - signal[3000:]) ** 2) / signal.var()
    return [(type(each), set(each.columns)) for each in tuned.learner.features], missed


def test_the_gap_between_two_columns_that_go_together_is_found(rng):
    x, gap = rng.normal(size=(ROWS, 4)), rng.normal(size=ROWS)
    x[:, 1] = x[:, 0] + 0.01 * gap
    features, missed = chosen(x, gap, rng)
    assert features[0] == (Contrast, {0, 1}) and missed < 0.05


def test_codes_stored_as_integers_are_learned_by_value(rng):
    codes = rng.integers(700, size=ROWS)
    x = np.c_[codes, rng.normal(size=(ROWS, 9))]
    features, missed = chosen(x, rng.normal(size=700)[codes], rng)
    assert features[0] == (Cells, {0}) and missed < 0.25


def test_what_belongs_to_a_pair_of_values_is_found(rng):
    x = rng.integers(20, size=(ROWS, 4))
    features, missed = chosen(x, rng.normal(size=(20, 20))[x[:, 1], x[:, 3]], rng)
    assert features[0] == (Cells, {1, 3}) and missed < 0.15


def test_a_plain_signal_gets_no_features(rng):
    x = rng.normal(size=(ROWS, 5)).round(1)
    assert chosen(x, np.sign(x[:, 0]), rng)[0] == []


def test_a_learned_distance_turns_towards_the_direction_that_counts(rng):
    x, direction = rng.normal(size=(1500, 4)), np.array([1, -1, 0, 0]) / 2**0.5
    start = Projection(lambda features: features, np.eye(4, dtype="f4"))
    axes = learn_distance(training_set(x, np.sin(3 * x @ direction)), start).axes
    lengths = np.linalg.norm(axes, axis=0)
    assert abs(axes[:, 0] @ direction) > 0.99 * lengths[0] and lengths[0] > 5 * lengths[1]


def test_symbols_are_counted_along_numbered_columns_in_the_order_of_their_numbers(rng):
    bases = rng.choice(list("ACGT"), (50, 16))
    frame = pd.DataFrame(bases, columns=[f"at_{place}" for place in range(-8, 8)])
    counts = encode(frame.sample(frac=1, axis=1, random_state=0)).model_matrix().values[:, 16:]
    assert counts.shape[1] == 4 * 6
    assert (counts == (bases[:, :8] == "G").sum(axis=1, keepdims=True)).all(axis=0).any()


@pytest.mark.parametrize("as_labels", [False, True])
def test_one_column_can_name_one_of_many_classes(rng, as_labels):
    codes = rng.integers(40, size=1200)
    named = pd.Series(codes).map("z{}".format) if as_labels else codes + rng.random(1200) / 2
    table = numbered(rng.random((1200, 8))).assign(z=named, y=[f"c{code}" for code in codes])
    problem = prepare(loaded(table, target="y"), Options(effort="quick"))
    assert problem.fit().metrics["accuracy"].value > 0.99
