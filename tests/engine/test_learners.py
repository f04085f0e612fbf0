from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import linear_model

from kxray.core.options import Options
from kxray.engine.holdout import hold_out
from kxray.engine.interactions import find_products
from kxray.engine.learners.effects import level_effects
from kxray.engine.learners.lesson import Lesson
from kxray.engine.learners.neighbours import smallest
from kxray.engine.learners.ridge import Ridge
from kxray.engine.learners.trees import Trees
from kxray.engine.plan import Layout, plan_for
from kxray.engine.problem import prepare
from kxray.engine.splits import Fold, random_blocks
from kxray.engine.stack import Blend, probabilities
from tests.support import known
from tests.support.tables import loaded


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def lesson_of(x, y, classes=0, weights=None, levels=None):
    rows, columns = x.shape
    levels = np.zeros(columns, int) if levels is None else np.array(levels)
    weights = np.ones(rows) if weights is None else weights
    plan = plan_for("normal", rows)
    return Lesson(x.astype("f4"), levels, y, classes, weights, np.arange(rows), plan, 0)


@pytest.mark.parametrize("race", [False, True])
def test_no_learner_sees_the_targets_of_the_fold_it_predicts(rng, race):
    x = np.column_stack([rng.normal(size=(400, 3)), rng.integers(80, size=400)])
    y = x[:, 0] * x[:, 1] + np.cos(x[:, 3]) + rng.normal(size=400) / 2
    lesson = lesson_of(x, y, levels=[0, 0, 0, 80])
    lesson = replace(lesson, plan=replace(lesson.plan, race=race))
    block = random_blocks(np.arange(400), y, Layout(2, 2), rng)[0]
    tested = block.folds[0].test
    altered = y.copy()
    altered[tested] = rng.normal(size=len(tested))
    before, after = (hold_out(replace(lesson, target=t), (block,), "") for t in (y, altered))
    assert before.full[:, tested] == approx(after.full[:, tested], abs=1e-3)
    assert before.full[:, block.folds[1].test] != approx(after.full[:, block.folds[1].test])


def test_folds_that_share_a_gram_matrix_agree_with_scikit_learn(rng):
    x, weights = rng.normal(size=(300, 5)), rng.uniform(0.5, 1.5, 300)
    y, rows = x[:, 0] + rng.normal(size=300), np.arange(300)
    trains = [rows[:200], rows[100:]]
    fits = Ridge(lambda terms: terms, 7.0, 1.0).fit(lesson_of(x, y, weights=weights), trains)
    for train, predict in zip(trains, fits, strict=True):
        peer = linear_model.Ridge(7).fit(x[train], y[train], weights[train])
        assert predict(rows)[:, 0] == approx(peer.predict(x), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_agrees_with_scikit_learn(rng, classes):
    x, rows = rng.normal(size=(1000, 5)), np.arange(1000)
    y = (x[:, :classes] + rng.gumbel(size=(1000, classes))).argmax(axis=1)
    lesson = lesson_of(x, y, classes)
    margins = Ridge(lambda terms: terms, 1e-3, 0.15).fit(lesson, [rows])[0](rows)
    peer = linear_model.LogisticRegression(C=1e4).fit(x, y)
    assert probabilities(margins, lesson.prior(rows)) == approx(peer.predict_proba(x), abs=0.02)


def test_trees_drop_the_columns_that_do_no_better_than_chance(rng):
    x = rng.normal(size=(6000, 40))
    lesson = lesson_of(x, np.sign(x[:, 3]) + x[:, 30] / 2 + rng.normal(size=6000) / 2)
    tuned, importance = Trees().tune(lesson, Fold(np.arange(4500), np.arange(4500, 6000)))
    assert {3, 30} <= set(tuned.recipe.columns)
    assert len(tuned.recipe.columns) < 10
    assert len(importance) == 40


def test_a_training_rows_effect_leaves_out_its_own_unit(rng):
    codes, y = rng.integers(5, size=400), rng.normal(size=(400, 1))
    y += 3 * codes[:, None]
    rows, ones = np.arange(400), np.ones(400)
    before = level_effects(codes, y, ones, rows, rows)
    y[0] += 40
    moved = (level_effects(codes, y, ones, rows, rows) - before)[codes == codes[0], 0]
    assert abs(moved[0]) < 0.15 < np.median(moved)


@pytest.mark.parametrize("width", [20, 1001, 1600, 16_384])
def test_the_search_for_neighbours_is_exact(rng, width):
    values = rng.random((7, width))
    assert (np.sort(smallest(values, 12)) == np.sort(values.argsort()[:, :12])).all()


def test_a_blend_finds_the_true_weights_and_drops_what_adds_nothing(rng):
    members = rng.normal(size=(3, 20_000, 1)).astype("f4")
    y = 0.7 * members[0, :, 0] + 0.3 * members[1, :, 0] + rng.normal(size=20_000) / 2
    blend = Blend(members, y, np.ones(20_000))
    assert blend.best_shares() == approx([0.7, 0.3, 0], abs=0.015)
    assert (blend.worth_keeping(np.full(3, 0.001)) > 0).tolist() == [True, True, False]
    assert (blend.worth_keeping(np.full(3, 0.5)) > 0).tolist() == [True, False, False]


def test_a_blend_cools_an_overconfident_classifier(rng):
    log_odds = 2 * rng.normal(size=20_000)
    y = (rng.random(20_000) < special.expit(log_odds)).astype(int)
    members = np.outer(4 * log_odds, [0, 1])[None].astype("f4")
    shares = Blend(members, y, np.ones(20_000), np.array([0.5, 0.5])).best_shares()
    assert shares == approx([0.25], abs=0.01)


@pytest.mark.parametrize("design", [{}, {"group": "g"}, {"time": "t"}, {"group": "g", "time": "t"}])
@pytest.mark.parametrize("rows", [40, 700, 3000])
def test_folds_keep_training_and_test_rows_apart(rng, design, rows):
    table = known.table("a line", rows).assign(g=rng.integers(15, size=rows), t=rng.random(rows))
    dataset = loaded(table, target="y", **design)
    problem = prepare(dataset, Options(target="y", **design))
    tested = np.concatenate([fold.test for fold in problem.folds])
    assert sorted(tested) == problem.scored.tolist()
    for block in problem.blocks:
        assert not set(block.pool) & set(block.test)
        for fold in block.folds:
            assert not set(problem.units[fold.train]) & set(problem.units[fold.test])
            if "time" in design:
                times = dataset.times[problem.order]
                assert times[fold.train].max() < times[fold.test].min()


def test_products_are_found_among_fewer_columns_than_are_asked_for(rng):
    x = rng.normal(size=(500, 2)).astype("f4")
    (product,) = find_products(x, np.sign(x[:, :1] * (x[:, 1:] - 0.2)), most=9)[:1]
    assert product.columns == (0, 1)
    assert product.cuts == approx((0, 0.2), abs=0.03)
