from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import linear_model

from kxray.models.encoders.target_means import TargetEncoder
from kxray.models.interactions import find_products
from kxray.models.learners import trees
from kxray.models.learners.ridge import Ridge
from kxray.models.learners.table import LEARNERS
from kxray.models.responses import Responses
from kxray.models.weights import WeightProblem, probabilities
from tests.support.learning import training_set, tuning_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_at_the_row_cap_every_fold_gets_the_cap_and_a_smaller_fit_its_share(rng):
    x, rows = rng.normal(size=(900, 3)), np.arange(900)
    y = x[:, 0] + rng.normal(size=900)
    data = training_set(x, y)
    data = replace(data, plan=replace(data.plan, dense_rows=200))
    trains = [rows[rows % 3 != fold] for fold in range(3)]
    for share, size in ((1, 200), (0.4, 80)):
        fits = Ridge(lambda terms: terms, 7.0, 1.0).fit_subsets(
            replace(data, row_share=share), trains
        )
        for train, model in zip(trains, fits, strict=True):
            peer = linear_model.Ridge(7).fit(x[train[:size]], y[train[:size]])
            assert model.predict(x)[:, 0] == approx(peer.predict(x), abs=1e-3)


def test_folds_that_share_a_gram_matrix_agree_with_scikit_learn(rng):
    x, weights = rng.normal(size=(300, 5)), rng.uniform(0.5, 1.5, 300)
    y, rows = x[:, 0] + rng.normal(size=300), np.arange(300)
    trains = [rows[:200], rows[100:]]
    fits = Ridge(lambda terms: terms, 7.0, 1.0).fit_subsets(
        training_set(x, y, weights=weights), trains
    )
    for train, model in zip(trains, fits, strict=True):
        peer = linear_model.Ridge(7).fit(x[train], y[train], weights[train])
        assert model.predict(x)[:, 0] == approx(peer.predict(x), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_agrees_with_scikit_learn(rng, classes):
    x = rng.normal(size=(1000, 5))
    y = (x[:, :classes] + rng.gumbel(size=(1000, classes))).argmax(axis=1)
    data = training_set(x, y, classes)
    margins = Ridge(lambda terms: terms, 1e-3, 0.15).fit(data).predict(x)
    peer = linear_model.LogisticRegression(C=1e4).fit(x, y)
    assert probabilities(margins, data.prior) == approx(peer.predict_proba(x), abs=0.02)


def test_trees_drop_the_columns_that_do_no_better_than_chance(rng):
    x = rng.normal(size=(6000, 40))
    tuning = tuning_of(x, np.sign(x[:, 3]) + x[:, 30] / 2 + rng.normal(size=6000) / 2, 4500)
    kept = np.delete(np.arange(40), trees.tune(tuning).learner.ignored)
    assert {3, 30} <= set(kept) and len(kept) < 10
    assert set(np.argsort(tuning.importance)[-2:]) == {3, 30}


def test_a_training_rows_target_mean_leaves_out_its_own_part(rng):
    codes, y = rng.integers(5, size=400), rng.normal(size=(400, 1))
    y += 3 * codes[:, None]
    responses = Responses(y, np.ones(400), np.arange(400) % 8)
    before = TargetEncoder.fit_transform(codes, responses)[1]
    y[0] += 40
    moved = (TargetEncoder.fit_transform(codes, responses)[1] - before)[codes == codes[0], 0]
    assert abs(moved[0]) < 0.15 < np.median(moved)


def test_a_blend_finds_the_true_weights_and_drops_what_adds_nothing(rng):
    members = rng.normal(size=(3, 20_000, 1)).astype("f4")
    y = 0.7 * members[0, :, 0] + 0.3 * members[1, :, 0] + rng.normal(size=20_000) / 2
    blend = WeightProblem(members, y, np.ones(20_000))
    assert blend.best_weights() == approx([0.7, 0.3, 0], abs=0.015)
    assert blend.backward_elimination(np.full(3, 0.001)) == [0, 1]
    assert blend.backward_elimination(np.full(3, 0.5)) == [0]


def test_a_blend_cools_an_overconfident_classifier(rng):
    log_odds = 2 * rng.normal(size=20_000)
    y = (rng.random(20_000) < special.expit(log_odds)).astype(int)
    members = np.outer(4 * log_odds, [0, 1])[None].astype("f4")
    shares = WeightProblem(members, y, np.ones(20_000), np.array([0.5, 0.5])).best_weights()
    assert shares == approx([0.25], abs=0.01)


def test_a_blend_does_not_chase_a_drifting_level_with_its_weights(rng):
    signal = rng.normal(size=5000)
    lagging = (signal + 1)[None, :, None].astype("f4")
    target = 0.8 * signal + 3 + rng.normal(size=5000) / 5
    assert WeightProblem(lagging, target, np.ones(5000)).best_weights() == approx([1.9], abs=0.05)
    assert WeightProblem(lagging, target, np.ones(5000), drifts=True).best_weights() == approx(
        [0.8], abs=0.02
    )


def test_products_are_found_among_fewer_columns_than_are_asked_for(rng):
    x = rng.normal(size=(500, 2)).astype("f4")
    (product,) = find_products(x, np.sign(x[:, :1] * (x[:, 1:] - 0.2)), most=9)[:1]
    assert product.columns == (0, 1)
    assert product.cuts == approx((0, 0.2), abs=0.03)


def test_every_model_predicts_a_row_from_its_own_features_alone(rng):
    x = rng.normal(size=(6000, 40)).astype("f4")  # so wide that the trees are given decoys
    tuning = tuning_of(x, np.sin(x[:, :3].sum(axis=1)) + rng.normal(size=6000) / 2, 4500)
    tuning.train = replace(tuning.train, plan=replace(tuning.train.plan, prunes=False, centres=60))
    for name, kind in LEARNERS.items():
        if tuned := kind.tune(tuning):
            tuning.tuned[name] = tuned
            alone = tuned.model.predict(x[:4549:-7])
            assert alone == approx(tuned.margins[:49:-7], abs=1e-4), name
    assert set(LEARNERS) - set(tuning.tuned) == {"text"}


def test_of_more_columns_than_rows_trees_split_on_the_likeliest(rng):
    x = rng.normal(size=(500, 1500))
    tuning = tuning_of(x, np.abs(x[:, 7]) + x[:, 1400] / 2 + rng.normal(size=500) / 4, 350)
    assert len(trees.tune(tuning).learner.ignored) >= 1000
    assert set(np.argsort(tuning.importance)[-2:]) == {7, 1400}
