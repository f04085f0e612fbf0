import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from kxray.selection import search
from kxray.selection.constants import SELECTION
from tests.support import cli

SLOPES = np.array([1, 0.7, 0.45])


def normal(rows, columns, seed=0):
    """Independent inputs, and a column of noise."""
    drawn = np.random.default_rng(seed).normal(size=(rows, columns + 1))
    return pd.DataFrame(drawn[:, 1:]).add_prefix("x"), drawn[:, 0]


def select(table, **options):
    return kxray.select(table, **{"target": "y", "effort": "quick", "jobs": 1} | options)


@pytest.fixture(scope="module")
def linear():
    x, noise = normal(3000, 6)
    return x.assign(y=x.iloc[:, :3] @ SLOPES + noise)


@pytest.fixture(scope="module")
def found(linear):
    return select(linear, rank_all=True)


@pytest.fixture(scope="module")
def small():
    x, noise = normal(200, 3)
    return x.assign(y=2 * x.x1 + noise)


@pytest.fixture(scope="module")
def xor():
    x, noise = normal(600, 12)
    return x.assign(y=2 * np.sign(x.x3 * x.x11) + noise > 0)


def test_the_order_and_running_information_have_their_closed_form(found):
    variance = 1 + SLOPES @ SLOPES
    truth = np.log(variance / (variance - np.cumsum(SLOPES**2))) / 2
    assert (found.selected, found.stop) == (("x0", "x1", "x2"), "noise")
    assert [step.mutual_information.value for step in found.steps[:3]] == approx(truth, abs=0.04)
    assert [step.metrics["r2"].value for step in found.steps[:3]] == approx(
        1 - np.exp(-2 * truth), abs=0.04
    )


def test_gains_add_up_and_move_the_generalized_figures_by_formula(found):
    assert np.cumsum([step.gain.value for step in found.steps]) == approx(
        [step.mutual_information.value for step in found.steps]
    )
    for before, step in pairwise(found.steps):
        start, gain, moved = before.generalized, step.gain.value, step.generalized_gain
        assert moved.r2.value == approx((1 - start.r2.value) * (1 - math.exp(-2 * gain)))
        assert moved.rmse.value == approx(start.rmse.value * (1 - math.exp(-gain)))
        assert moved.log_likelihood.value == gain


def test_the_total_agrees_with_achievable(linear, found):
    whole = kxray.achievable(linear, target="y", features=found.selected, effort="quick", jobs=1)
    total = found.steps[2].mutual_information
    assert total.value == approx(whole.mutual_information.value, abs=0.015)


def test_steps_past_the_stop_gain_nothing(found):
    assert [step.basis for step in found.steps] == ["clear"] * 3 + ["noise"] * 3
    assert all(step.gain.low == 0 < step.gain.high < 0.02 for step in found.steps[3:])
    assert found.steps[-1].metrics["r2"].value == approx(
        found.steps[2].metrics["r2"].value, abs=0.01
    )
    assert found.remainder.low == 0 and 0.95 < found.share.low < 1


def test_a_long_ranking_ends_with_unfitted_steps_and_then_duplicates(monkeypatch):
    monkeypatch.setattr(search, "SELECTION", replace(SELECTION, fits_past_stop=1))
    x, noise = normal(400, 8)
    ranked = select(x.assign(twin=-x.x1, y=2 * x.x1 + noise), keep="x1", rank_all=True)
    last = ranked.steps[-1]
    assert (len({step.column for step in ranked.steps}), last.column) == (9, "twin")
    assert (last.gain.value, last.gain.high) == approx((0, ranked.remainder.high))


def test_nothing_is_selected_from_noise():
    x, noise = normal(600, 60)
    nothing = select(x.assign(y=noise))
    assert (nothing.selected, nothing.stop, nothing.share) == ((), "noise", None)
    assert nothing.remainder.low == 0 < nothing.remainder.high


def test_columns_that_work_only_together_are_found(xor):
    together = select(xor)
    assert set(together.selected) == {"x3", "x11"}
    assert [step.basis for step in together.steps] == ["together"] * 2
    assert together.steps[0].gain.value < 0.02 and together.steps[1].gain.value > 0.5


def test_half_of_such_a_pair_is_not_selected(xor):
    limited = select(xor, max_columns=1)
    assert (limited.selected, limited.stop) == ((), "limit") and limited.remainder.low > 0.3


def test_categories_that_work_only_together_are_found():
    codes = np.random.default_rng(0).integers(3, size=(600, 8))
    table = pd.DataFrame(np.array(list("abc"))[codes]).add_prefix("x")
    table["y"] = np.array(list("pqr"))[(codes[:, 2] + codes[:, 5]) % 3]
    together = select(table, trust="*")
    assert set(together.selected) == {"x2", "x5"}
    assert together.steps[-1].mutual_information.value == approx(math.log(3), abs=0.05)


def test_a_column_that_only_sets_the_spread_is_found():
    """About one table in thirty also gets a useless column."""
    tables = (normal(1000, 5, seed) for seed in range(4))
    chosen = [select(x.assign(y=np.exp(0.7 * x.x2) * noise)).selected for x, noise in tables]
    assert all(names[0] == "x2" for names in chosen) and sum(map(len, chosen)) <= 5


def test_a_thin_remainder_is_measured_beside_a_strong_column():
    x, noise = normal(3000, 80)
    thin = select(
        x.assign(y=2 * np.sin(2 * x.x0) + 0.05 * x.iloc[:, 1:].sum(axis=1) + noise), max_columns=1
    )
    assert 0 < thin.remainder.low <= math.log(1 + 79 * 0.05**2) / 2 <= thin.remainder.high
    assert thin.share.high < 0.95


def test_a_copy_and_a_close_relative_are_substitutes_and_not_selected(small):
    near = small.x1 + 0.25 * np.random.default_rng(1).normal(size=200)
    (step,) = select(small.assign(copy=np.exp(small.x1), near=near)).steps
    assert {step.column, *step.substitutes} == {"x1", "copy", "near"} and step.column != "near"


def test_kept_columns_come_first_in_the_order_given(small):
    kept = select(small, keep=["x2", "x0"])
    assert [(step.column, step.basis) for step in kept.steps] == [
        ("x2", "kept"),
        ("x0", "kept"),
        ("x1", "clear"),
    ]
    assert kept.stop == "exhausted"


def test_more_kept_columns_than_allowed_are_refused(small):
    with pytest.raises(kxray.InputError, match="--keep names 3 columns"):
        select(small, keep="x*", max_columns=2)


def test_order_and_workers_change_nothing(small):
    table = small.assign(copy=small.x1)
    first = select(table, keep="x[02]").to_dict()["result"]
    assert select(table.iloc[::-1, ::-1], keep="x[02]", jobs=2).to_dict()["result"] == first


def test_the_headline_and_the_names_for_a_pipe(small):
    words = ("select", "-", "-t", "y", "--effort", "quick", "--jobs", 1)
    text = small.to_csv(index=False)
    assert cli.kxray(*words, stdin=text).stdout.startswith("One of 3 columns holds ")
    assert cli.kxray(*words, "--names-only", stdin=text).stdout == "x1\n"
    ranking = cli.kxray(*words, "--names-only", "--max-columns", 0, stdin=text).stdout.split()
    assert ranking[0] == "x1" and len(ranking) == 3


def test_a_kept_column_of_noise_has_no_share():
    x, noise = normal(300, 2)
    assert select(x.assign(y=noise), keep="x0").share is None
