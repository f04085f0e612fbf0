import numpy as np
import pandas as pd
import pytest

from kxray.core import Options
from kxray.information.problem import prepare
from kxray.information.univariate import univariate_information
from kxray.selection.drift import drift_step
from kxray.selection.trials import Trials
from tests.support.tables import loaded


@pytest.mark.parametrize(("rise", "added"), [(2, "phase"), (0, None)])
def test_a_column_that_follows_the_level_is_found_by_its_gain_in_r2(rise, added):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 6))).add_prefix("x").assign(t=np.arange(3000))
    table["phase"] = 1.0 * (table.t > 1000)
    table["y"] = table.x0 * (1 + rise * table.phase) + rng.normal(size=3000)
    trials = trials_of(table)
    rest = [name for name in trials.problem.inputs.names if name != "x0"]
    step = drift_step(trials, trials.run(["x0"]), rest, z=3)
    assert (step and step.names[-1]) in ((added, "t") if added else (None,))


def trials_of(table):
    problem = prepare(loaded(table, target="y", time="t"), Options(effort="quick"))
    return Trials(problem, univariate_information(problem))
