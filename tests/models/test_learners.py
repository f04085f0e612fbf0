from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special
from sklearn import linear_model

from kxray.models.blend import Blend, _minimum, probabilities
from kxray.models.encoders.categories import TargetMeans
from kxray.models.encoders.encoder import TrainingSide
from kxray.models.interactions import find_products
from kxray.models.learners import trees
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.learners.ridge import Ridge
from kxray.models.plan import plan_for
from kxray.models.training import TrainingData
from kxray.resampling.folds import Fold
from kxray.resampling.splitter import Splitter


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def data_of(x, y, classes=0, weights=None):
    rows, columns = x.shape
    weights = np.ones(rows) if weights is None else weights
    known = Splitter.of(y), plan_for("normal", rows), 0
    return TrainingData(x.astype("f4"), np.zeros(columns, int), y, classes, weights, *known)


def test_at_the_row_cap_every_fold_gets_the_cap_and_a_smaller_fit_its_share(rng):
    x, rows = rng.normal(size=(900, 3)), np.arange(900)
    y = x[:, 0] + rng.normal(size=900)
    data = data_of(x, y)
    data = replace(data, plan=replace(data.plan, dense_rows=200))
    trains = [rows[rows % 3 != fold] for fold in range(3)]
    for share, size in ((1, 200), (0.4, 80)):
        fits = Ridge(lambda terms: terms, 7.0, 1.0).fit(replace(data, row_share=share), trains)
        for train, predict in zip(trains, fits, strict=True):
            peer = linear_model.Ridge(7).fit(x[train[:size]], y[train[:size]])
            assert predict(rows)[:, 0] == approx(peer.predict(x), abs=1e-3)


def test_folds_that_share_a_gram_matrix_agree_with_scikit_learn(rng):
    x, weights = rng.normal(size=(300, 5)), rng.uniform(0.5, 1.5, 300)
    y, rows = x[:, 0] + rng.normal(size=300), np.arange(300)
    trains = [rows[:200], rows[100:]]
    fits = Ridge(lambda terms: terms, 7.0, 1.0).fit(data_of(x, y, weights=weights), trains)
    for train, predict in zip(trains, fits, strict=True):
        peer = linear_model.Ridge(7).fit(x[train], y[train], weights[train])
        assert predict(rows)[:, 0] == approx(peer.predict(x), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_agrees_with_scikit_learn(rng, classes):
    x, rows = rng.normal(size=(1000, 5)), np.arange(1000)
    y = (x[:, :classes] + rng.gumbel(size=(1000, classes))).argmax(axis=1)
    data = data_of(x, y, classes)
    margins = Ridge(lambda terms: terms, 1e-3, 0.15).fit(data, [rows])[0](rows)
    peer = linear_model.LogisticRegression(C=1e4).fit(x, y)
    assert probabilities(margins, data.prior(rows)) == approx(peer.predict_proba(x), abs=0.02)


def test_trees_drop_the_columns_that_do_no_better_than_chance(rng):
    x = rng.normal(size=(6000, 40))
    data = data_of(x, np.sign(x[:, 3]) + x[:, 30] / 2 + rng.normal(size=6000) / 2)
    tuning = Tuning(data, Fold(np.arange(4500), np.arange(4500, 6000)), np.ones(40))
    kept = np.delete(np.arange(40), trees.tune(tuning).model.ignored)
    assert {3, 30} <= set(kept) and len(kept) < 10
    assert set(np.argsort(tuning.importance)[-2:]) == {3, 30}


def test_a_training_rows_target_mean_leaves_out_its_own_part(rng):
    codes, y = rng.integers(5, size=400), rng.normal(size=(400, 1))
    y += 3 * codes[:, None]
    side = TrainingSide(np.arange(400), y, np.ones(400), np.arange(400) % 8)
    before = TargetMeans(codes).features(side)
    y[0] += 40
    moved = (TargetMeans(codes).features(side) - before)[codes == codes[0], 0]
    assert abs(moved[0]) < 0.15 < np.median(moved)


def test_a_blend_finds_the_true_weights_and_drops_what_adds_nothing(rng):
    members = rng.normal(size=(3, 20_000, 1)).astype("f4")
    y = 0.7 * members[0, :, 0] + 0.3 * members[1, :, 0] + rng.normal(size=20_000) / 2
    blend = Blend(members, y, np.ones(20_000))
    assert blend.best_shares() == approx([0.7, 0.3, 0], abs=0.015)
    assert blend.worth_keeping(np.full(3, 0.001)) == [0, 1]
    assert blend.worth_keeping(np.full(3, 0.5)) == [0]


def test_a_blend_cools_an_overconfident_classifier(rng):
    log_odds = 2 * rng.normal(size=20_000)
    y = (rng.random(20_000) < special.expit(log_odds)).astype(int)
    members = np.outer(4 * log_odds, [0, 1])[None].astype("f4")
    shares = Blend(members, y, np.ones(20_000), np.array([0.5, 0.5])).best_shares()
    assert shares == approx([0.25], abs=0.01)


def test_a_blend_does_not_chase_a_drifting_level_with_its_weights(rng):
    signal = rng.normal(size=5000)
    lagging = (signal + 1)[None, :, None].astype("f4")
    target = 0.8 * signal + 3 + rng.normal(size=5000) / 5
    assert Blend(lagging, target, np.ones(5000)).best_shares() == approx([1.9], abs=0.05)
    assert Blend(lagging, target, np.ones(5000), drifts=True).best_shares() == approx(
        [0.8], abs=0.02
    )


def test_products_are_found_among_fewer_columns_than_are_asked_for(rng):
    x = rng.normal(size=(500, 2)).astype("f4")
    (product,) = find_products(x, np.sign(x[:, :1] * (x[:, 1:] - 0.2)), most=9)[:1]
    assert product.columns == (0, 1)
    assert product.cuts == approx((0, 0.2), abs=0.03)


@pytest.mark.parametrize("seed", range(30))
def test_the_blends_weights_are_those_of_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    members = rng.normal(size=(40, 1)) + rng.normal(size=(40, seed % 8 + 1)) * rng.random()
    target = members @ rng.normal(size=members.shape[1]) + rng.normal(size=40)
    found = _minimum(members.T @ members, members.T @ target)
    assert found == pytest.approx(optimize.nnls(members, target)[0], abs=1e-4)


def test_a_tuned_model_predicts_each_row_once_and_answers_in_any_order():
    asked = []
    tuned = Tuned(None, lambda rows: asked.extend(rows) or 2.0 * rows[:, None])
    for rows in (np.array([5, 1, 3]), np.array([3, 0, 5, 9]), np.array([9, 1])):
        assert (tuned.predict(rows)[:, 0] == 2 * rows).all()
    assert sorted(asked) == [0, 1, 3, 5, 9]


def test_of_more_columns_than_rows_trees_split_on_the_likeliest(rng):
    x = rng.normal(size=(500, 1500))
    data = data_of(x, np.abs(x[:, 7]) + x[:, 1400] / 2 + rng.normal(size=500) / 4)
    tuning = Tuning(data, Fold(np.arange(350), np.arange(350, 500)), np.ones(1500))
    assert len(trees.tune(tuning).model.ignored) >= 1000
    assert set(np.argsort(tuning.importance)[-2:]) == {7, 1400}
