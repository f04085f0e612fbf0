"""Held-out predictions are those of a fitted blend, and owe nothing to the held-out targets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from kxray.core.options import Options
from kxray.core.parallel import workers
from kxray.information.problem import prepare
from kxray.models.cross_validation import FULL_FIT, cross_fit_classes
from kxray.models.numbers import cross_fit_numbers
from kxray.models.plan import LIGHT, Tier
from sample_data.make_tickets import SMALL_TALK
from tests.support.tables import loaded

ROWS = 480
TARGETS = {
    "a number": lambda signal, noise: signal + noise,
    "a skewed number": lambda signal, noise: np.exp(signal + noise),
    "mostly zero": lambda signal, noise: np.maximum(signal + noise, 0) ** 2,
    "three classes": lambda signal, noise: np.array(list("abc"))[
        np.digitize(signal + noise, [-1, 1])
    ],
}


def table_of(target, seed):
    """A product, many levels, a text and uneven noise, so that every stage has work."""
    rng = np.random.default_rng(seed)
    x, level = rng.normal(size=(3, ROWS)), rng.integers(70, size=ROWS)
    signal, noise = x[0] + np.sign(x[0] * x[1]) + np.cos(level), rng.normal(size=ROWS)
    columns = {"a": x[0], "b": x[1], "c": x[2], "level": level.astype(str) + "x"}
    hints = np.where(signal > 0, "up ", "down ").astype(object)
    columns["note"] = hints + [" ".join(rng.choice(SMALL_TALK, 6)) for _ in range(ROWS)]
    design = {"g": rng.integers(60, size=ROWS), "t": rng.permutation(ROWS)}
    return pd.DataFrame(columns | design).assign(y=TARGETS[target](signal, noise * (x[2] > 0)))


def problem_of(table, **options):
    options = {"target": "y", "drop": ("g", "t"), "jobs": 1} | options
    return prepare(loaded(table, **options), Options(**options))


def cross_fitted(problem, blocks, tier=Tier.LIGHT):
    """From small learners."""
    small = {"most_rounds": 5, "network_steps": 10, "centres": 20, "curved_columns": 3}
    plan = replace(LIGHT, tier=tier, prunes=False, **small)
    cv, target = replace(problem.cross_validation(), plan=plan, blocks=blocks), problem.target
    with workers(problem.options):
        if target.class_count:
            return cross_fit_classes(cv.with_learning_curve(), target.codes, target.class_count)
        return cross_fit_numbers(cv.with_learning_curve(), target.values)


def as_columns(predicted):
    if isinstance(predicted, np.ndarray):
        return predicted
    return np.column_stack([own for name, own in vars(predicted).items() if name != "atom"])


def forecasts(fitted):
    """All that is predicted for each row, at every size of training set."""
    return np.hstack([as_columns(predicted) for predicted in fitted.held_out.values()])


@pytest.mark.parametrize(
    ("seed", "target", "design"),
    [
        (0, "a number", {}),
        (1, "a skewed number", {"group": "g"}),
        (2, "mostly zero", {"drop": ("g", "t", "level", "note")}),
        (3, "three classes", {}),
        (4, "three classes", {"drop": ("g", "t", "level", "note")}),
    ],
)
def test_a_folds_forecasts_are_its_blends_and_its_own_targets_do_not_move_them(
    seed, target, design
):
    problem = problem_of(table_of(target, seed), **design)
    block = problem.blocks[seed % 4]
    own, other = block.folds[0].test, block.folds[1].test
    outcomes = problem.target.outcomes.copy()
    outcomes[own] = (
        outcomes[own][::-1] if target == "three classes" else 50 * outcomes[own][::-1] + 9
    )
    altered = problem.with_target(problem.target.with_outcomes(outcomes))
    fitted, refitted = (cross_fitted(each, (block,), Tier.FULL) for each in (problem, altered))
    before, after = forecasts(fitted), forecasts(refitted)
    assert after[own] == approx(before[own], rel=1e-5, abs=1e-6)
    assert after[other] != approx(before[other], abs=1e-3)
    for fold, blend in zip(block.folds, fitted.blends, strict=True):
        predicted = blend.predict(problem.inputs.model_matrix().take(fold.test))
        assert predicted == approx(
            as_columns(fitted.held_out[FULL_FIT])[fold.test], rel=1e-3, abs=1e-4
        )


@pytest.mark.parametrize(("seed", "target"), list(enumerate(TARGETS)))
def test_later_targets_do_not_move_earlier_forecasts(seed, target):
    table = table_of(target, seed)
    is_late = table.t >= 0.72 * ROWS  # within the third of four periods
    reversed_late = table.y.mask(is_late, table.y[::-1].to_numpy())
    design = {"time": "t", "group": "g" if seed == 0 else None}
    first, second = (problem_of(table.assign(y=y), **design) for y in (table.y, reversed_late))
    assert (first.order == second.order).all()
    before, after = (
        forecasts(cross_fitted(problem, problem.blocks)) for problem in (first, second)
    )
    times = table.t.to_numpy()[first.order]
    earlier, latest = (times >= 0.4 * ROWS + 1) & (times < 0.84 * ROWS), times > 0.86 * ROWS
    assert np.array_equal(before[earlier], after[earlier])
    assert not np.array_equal(before[latest], after[latest])


def test_a_blend_screens_new_rows_as_it_did_its_held_out_ones():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(ROWS, 30))).add_prefix("noise")
    problem = problem_of(table_of("a skewed number", 0).join(noise), drop=("note",))
    problem = problem.with_inputs(replace(problem.inputs, derived=frozenset(problem.inputs.names)))
    block = problem.blocks[0]
    fitted, tested = cross_fitted(problem, (block,)), block.folds[0].test
    blend, inputs = fitted.blends[0], problem.inputs.model_matrix().take(tested)
    assert all(len(models.screening.columns) < 20 for models in blend.base_models)
    held_out = as_columns(fitted.held_out[FULL_FIT])[tested]
    assert blend.predict(inputs) == approx(held_out, rel=1e-3, abs=1e-4)
