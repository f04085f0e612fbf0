"""The search's decisions, given fits whose information is constructed."""

import numpy as np
import pandas as pd

from kxray.core import Options
from kxray.information.fit import Fit, Predictions
from kxray.information.problem import prepare
from kxray.information.univariate import univariate_information
from kxray.selection.search import ForwardSelection
from kxray.selection.steps import running_figures
from kxray.selection.trials import Trials
from kxray.stats.sampling import Statistic
from tests.support.tables import loaded

ROWS = 2000
ERROR = 0.001  # the standard error of the gain from one more column


def search_with(nats, columns=3, effort="quick"):
    """The target depends on x0 alone, but a fit of any columns scores `nats(names)`."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(ROWS, columns))).add_prefix("x")
    table = loaded(x.assign(y=2 * x.x0 + rng.normal(size=ROWS)), target="y")
    problem = prepare(table, Options(effort=effort))
    influence = np.resize([1, -1], ROWS) * ERROR / np.sqrt(ROWS)

    def fit(problem):
        names, y = problem.inputs.names, problem.target.outcomes
        design = np.c_[np.ones(ROWS), problem.inputs.matrix]
        fitted = design @ np.linalg.lstsq(design, y)[0]
        information = Statistic(nats(set(names)), len(names) * influence)
        predictions = Predictions(problem.target.prediction(fitted))
        return Fit(information, {}, predictions, (y - fitted)[:, None])

    return ForwardSelection(Trials(problem, univariate_information(problem), fit))


def bases(steps):
    return [(step.column, step.basis) for step in steps]


def test_a_lucky_fit_does_not_select_a_useless_column():
    """Any second column gains 80 standard errors, but so does a shuffled copy of it."""
    search = search_with(lambda names: 0.8 * ("x0" in names) + 0.08 * (len(names) == 2))
    search.advance(3)
    assert bases(search.path) == [("x0", "clear")]


def test_thorough_tries_every_column_at_each_step():
    tried = []
    search = search_with(lambda names: tried.append(names) or 0.8 * ("x0" in names), 3, "thorough")
    search.advance(3)
    assert bases(search.path) == [("x0", "clear")]
    assert all(names in tried for names in ({"x0"}, {"x1"}, {"x2"}, {"x0", "x1"}, {"x0", "x2"}))


def test_a_clear_remainder_belongs_to_the_last_column():
    search = search_with(lambda names: 0.8 * ("x0" in names) + 2.5 * ERROR * ("x1" in names), 2)
    assert search.advance(2) == "exhausted"
    assert bases(search.path) == [("x0", "clear"), ("x1", "faint")]
    # Its gain is short of the search's three standard errors, but its interval is above zero.
    problem = search.trials.problem
    steps = running_figures(search.path, [(), ()], None, {}, problem.truth, problem.target_scale())
    assert steps[1].basis == "clear" and steps[1].gain.low > 0


def test_a_gain_of_one_standard_error_is_noise():
    search = search_with(lambda names: 0.8 * ("x0" in names) + ERROR * ("x1" in names), 2)
    assert (search.advance(2), bases(search.path)) == ("noise", [("x0", "clear")])


def test_a_long_ranking_fits_only_fifteen_steps_past_the_stop():
    search = search_with(lambda names: 0.8 * ("x0" in names), 20)
    search.advance(20)
    assert (len(search.rank_rest(20)), len(search.path)) == (4, 16)


def test_a_large_gain_that_no_screen_foresaw_must_replicate_too():
    search = search_with(lambda names: 0.6 * ("x0" in names) + 0.3 * (len(names) == 2))
    search.advance(3)
    assert bases(search.path) == [("x0", "clear")]
