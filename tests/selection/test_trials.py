import numpy as np
import pandas as pd

from kxray.core import Options
from kxray.information.problem import prepare
from kxray.information.univariate import univariate_information
from kxray.selection.trials import Trials
from tests.support.tables import loaded


def trials_of(table, **options):
    problem = prepare(loaded(table, target="y"), Options(**options))
    return Trials(problem, univariate_information(problem))


def rivals(overlap):
    """Two columns that say as much about the target, and are correlated by `overlap`."""
    rng = np.random.default_rng(0)
    a, b = rng.multivariate_normal([0, 0], [[1, overlap], [overlap, 1]], 1500).T
    return trials_of(pd.DataFrame({"a": a, "b": b, "y": a + b + rng.normal(size=1500)}))


def test_a_rival_that_resembles_the_leader_is_fitted_and_the_better_wins():
    trials = rivals(0.8)
    best = trials.best_next(trials.run(()), ["a", "b"])
    assert trials.was_run(["a"])
    assert trials.was_run(["b"])
    assert best.nats == max(trials.nats(["a"]), trials.nats(["b"]))


def test_an_unrelated_rival_waits_for_the_next_step():
    trials = rivals(0)
    trials.best_next(trials.run(()), ["a", "b"])
    assert trials.was_run(["a"]) != trials.was_run(["b"])


def test_among_many_columns_only_one_that_passes_the_screen_is_fitted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 60))).add_prefix("x")
    trials = trials_of(table.assign(y=table.x0 + table.x1 / 3 + rng.normal(size=1000)))
    names = list(table.columns)
    assert trials.screened_next(trials.run(["x0"]), names[1:]).names == ("x0", "x1")
    assert trials.screened_next(trials.run(["x0", "x1"]), names[2:]) is None
    assert trials.screened_next(trials.run(["x0", "x1"]), names[2:10]) is not None
