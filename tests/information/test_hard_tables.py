"""Tables on which a simpler estimator finds signal that is not there, or misses what is."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import kxray
from kxray.core import Options
from kxray.information.ceiling import assess
from kxray.information.problem import prepare
from tests.support import known
from tests.support.known import numbered
from tests.support.tables import loaded, warned


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def achievable(table, effort="quick", **options):
    return kxray.achievable(table, target="y", trust="*", effort=effort, jobs=1, **options)


def problem_of(table, **options):
    """For the tests that need none of the guards."""
    return prepare(loaded(table, target="y", **options), Options(effort="quick"))


def information(table, **options):
    return assess(problem_of(table, **options)).information


def reached(table, metric, **options):
    return problem_of(table, **options).fit().metrics[metric].value


@pytest.mark.parametrize(
    "family",
    [
        "300 levels",
        "weekends",
        "uneven noise",
        "noise alone varies",
        "parity of three",
        "heavy tails",
    ],
)
def test_known_truths_are_found(family):
    truth, found = known.truth(family, 50_000), achievable(known.table(family, 3000))
    assert found.mutual_information.value == approx(truth.information, abs=0.06)
    assert found.metrics[found.headline_metric].ceiling.value == approx(truth.score, abs=0.04)


@pytest.mark.parametrize("family", ["no signal, a number", "no signal, a class"])
def test_no_signal_is_seldom_claimed(family):
    lows = [information(known.table(family, 120, seed).iloc[:, -6:]).low for seed in range(8)]
    assert np.count_nonzero(lows) <= 1


def test_a_category_of_many_levels_does_not_echo_the_target(rng):
    table = pd.DataFrame({"tag": rng.integers(400, size=2000), "y": rng.normal(size=2000)})
    assert information(table, categorical=("tag",)).value < 0.01


def test_copied_rows_are_not_signal(rng):
    once = numbered(rng.normal(size=(400, 5))).assign(y=rng.normal(size=400))
    found = achievable(pd.concat([once] * 3))
    assert found.mutual_information.value < 0.02
    assert warned(found, "duplicate_rows")


def test_a_table_of_few_cells_keeps_its_signal(rng):
    cells = rng.integers(3, size=(900, 2))
    found = achievable(numbered(cells).assign(y=np.where(cells.sum(axis=1) % 2, "odd", "even")))
    assert found.metrics["accuracy"].reached.value == 1
    assert not warned(found, "duplicate_rows")


def test_groups_are_not_signal(rng):
    group = rng.integers(100, size=1500)
    table = numbered(rng.normal(size=(100, 4))[group] + 0.05 * rng.normal(size=(1500, 4)))
    table = table.assign(y=rng.normal(size=100)[group] + 0.3 * rng.normal(size=1500), g=group)
    assert information(table.drop(columns="g")).low > 0.5
    assert information(table, group="g").low == 0


def test_a_mostly_zero_target(rng):
    x = rng.normal(size=(4000, 3))
    y = (x[:, 0] > 1) * np.exp(x[:, 1] + rng.normal(size=4000))
    share = special.ndtr(-1)
    truth = stats.bernoulli(share).entropy() + share * np.log(2) / 2
    assert information(numbered(x).assign(y=y)).value == approx(truth, abs=0.04)


def test_wild_values_do_not_hide_the_rest(rng):
    x = rng.normal(size=(2000, 3))
    y = x[:, 0] + rng.normal(size=2000)
    y[:2] = 1e8, -1e6
    found = achievable(numbered(x).assign(y=y))
    assert found.mutual_information.value == approx(np.log(2) / 2, abs=0.05)
    assert warned(found, "outlier")


def test_two_branches_carry_information_that_r2_cannot_see(rng):
    x = rng.random((2000, 2))
    y = rng.choice([-1, 1], 2000) * (1 + 4 * x[:, 0] + 0.3 * rng.normal(size=2000))
    truth = stats.differential_entropy(np.abs(y)) - stats.norm(0, 0.3).entropy()
    found = achievable(numbered(x).assign(y=y))
    assert found.mutual_information.value == approx(truth, abs=0.12)
    assert found.metrics["r2"].reached.value == approx(0, abs=0.01)


def test_more_columns_than_rows(rng):
    x = rng.normal(size=(100, 400))
    assert information(numbered(x).assign(y=rng.normal(size=100))).low == 0
    y = x[:, 5] + x[:, 250] + 0.5 * rng.normal(size=100)
    assert reached(numbered(x).assign(y=y), "r2") > 0.75


def test_ratings_have_a_shannon_entropy_that_caps_information(rng):
    x = rng.normal(size=(1000, 2))
    y = np.digitize(x[:, 0] + x[:, 1], [-1.5, -0.5, 0.5, 1.5])
    found = achievable(numbered(x).assign(y=y), task="regression")
    assert found.target_entropy.value == approx(stats.entropy(np.bincount(y)))
    assert 1 < found.mutual_information.high <= found.target_entropy.value


def test_a_cusp_along_an_oblique_direction_saturates(rng):
    x = rng.uniform(-1, 1, (3000, 6))
    found = achievable(numbered(x).assign(y=np.abs(x.sum(axis=1)) ** 0.5), effort="normal")
    assert found.metrics["r2"].reached.value > 0.995
    assert warned(found, "saturated")


def test_ten_categories_on_150_rows(rng):
    level = rng.integers(10, size=150)
    table = pd.DataFrame({"kind": level, "y": rng.normal(size=10)[level]})
    found = achievable(table, categorical="kind", task="regression")
    assert found.metrics["r2"].reached.value > 0.99


def test_more_classes_than_trees_are_grown_for(rng):
    label = rng.integers(30, size=900)
    table = numbered(3 * rng.normal(size=(30, 6))[label] + rng.normal(size=(900, 6)) / 3)
    assert reached(table.assign(y=label), "accuracy", task="classification") > 0.98


def test_the_interval_holds_for_noise_with_sharp_edges(rng):
    """x uniform on a unit range plus uniform noise of width w ≥ 1 holds 1 / (2w) nats."""
    x = rng.random(5000)
    found = information(pd.DataFrame({"x": x, "y": x + rng.uniform(-0.75, 0.75, 5000)}))
    assert found.low < 1 / 3 < found.high < found.low + 0.1


@pytest.mark.parametrize("seed", range(4))
def test_a_centre_that_is_only_noise_does_not_hide_two_branches(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(3000)
    y = rng.choice([-1, 1], 3000) * (1 + 4 * x + 0.3 * rng.normal(size=3000))
    truth = stats.differential_entropy(np.abs(y)) - stats.norm(0, 0.3).entropy()
    fit = problem_of(pd.DataFrame({"x": x, "y": y})).fit(light=True)
    assert fit.information.value == approx(truth, abs=0.15)
