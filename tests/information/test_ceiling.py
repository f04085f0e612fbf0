"""The extension of a learning curve, on curves and tables whose future is known."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import kxray
from kxray.core.estimate import Estimate
from kxray.data.outcomes import Numbers
from kxray.information.curve import CurvePosterior, column_prior
from kxray.information.curve_signs import change_ratio
from kxray.information.fit import Fit, Predictions
from kxray.information.score_curve import ScoreCurve
from kxray.stats.sampling import Sampling, Statistic
from tests.support import known

SHARES = (0.125, 0.5, 1)


def score_curve(scores, noise=0.002, rows=5000):
    """Of an R². The points' errors are unrelated, each of this size."""
    errors = np.eye(100)[:3] * noise
    shortfalls = [Statistic(1 - score, error) for score, error in zip(scores, errors, strict=True)]
    curve = CurvePosterior.fit(SHARES, shortfalls, 1, Sampling(100), rows, column_prior())
    points = [Estimate(score, score - 2 * noise, score + 2 * noise) for score in scores]
    shortfall = 1 - max(scores[-1], 0)
    shown = list(zip(SHARES, points, strict=True))
    return ScoreCurve(
        curve, shown, 0, lambda reductions: 1 - shortfall * np.exp(-reductions), 0, 0.95
    )


def power_law(limit, size, exponent):
    return [limit - size / share**exponent for share in SHARES]


@pytest.mark.parametrize("exponent", [0.5, 1])
def test_a_power_laws_limit_is_within_the_ceiling(exponent):
    ceiling = score_curve(power_law(0.7, 0.01, exponent)).ceiling
    assert ceiling.low < 0.7 < ceiling.high < 0.75


def test_of_two_equal_last_rises_the_one_that_bends_more_promises_less():
    straight, bent = (score_curve([first, 0.59, 0.6], 0.0005).ceiling for first in (0.568, 0.5))
    assert straight.value - 0.6 > 2 * (bent.value - 0.6) > 0


def test_a_curve_that_may_steepen_has_a_higher_top_and_the_same_value():
    plain = score_curve((0.5, 0.56, 0.59))
    usual, steeper = plain.forecast(8), replace(plain, may_steepen=True).forecast(8)
    assert (steeper.value, steeper.low) == (usual.value, usual.low) and steeper.high > usual.high


def test_a_falling_curve_promises_nothing_and_no_model_need_lose_to_a_constant():
    assert score_curve([0.7, 0.6, 0.5]).ceiling.value == approx(0.5, abs=0.002)
    assert score_curve([-0.9, -0.3, -0.1]).ceiling.value == approx(0, abs=0.002)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(-0.5, 1), min_size=3, max_size=3), st.floats(0, 0.1))
def test_forecasts_rise_from_what_was_reached_to_a_ceiling_that_is_possible(scores, noise):
    found = score_curve(scores, noise)
    values = [found.forecast(growth).value for growth in (1, 2, 10, 1e4, math.inf)]
    assert values[0] == scores[-1] and values[-1] == found.ceiling.value <= 1
    assert (np.diff(values) >= -1e-12).all()


@pytest.mark.parametrize(("scores", "noise", "is_thin", "verdict"), [
    ((0.5, 0.56, 0.59), 0.002, False, "would_help"),
    ((0.598, 0.6, 0.6), 0.001, False, "little_help"),
    ((0.598, 0.6, 0.6), 0.001, True, "unclear"),
    ((0.598, 0.6, 0.6), 0.03, False, "unclear"),
    ((0.96, 0.98, 0.99), 0.0005, False, "would_help"),
])  # fmt: skip
def test_little_help_takes_evidence(scores, noise, is_thin, verdict):
    assert score_curve(scores, noise, rows=1000).more_rows(1, is_thin) == verdict


def test_the_rows_that_a_goal_takes_are_those_whose_forecast_it_is():
    found = score_curve((0.5, 0.56, 0.59))
    verdict, growth = found.goal_verdict(found.forecast(3).value, is_open=False)
    assert verdict == "more_rows" and growth.value == approx(3, rel=0.1)


def test_goals_that_are_too_close_to_call_are_unclear():
    found = score_curve((0.5, 0.56, 0.59))
    beyond = found.ceiling.high + 0.75 * (found.ceiling.high - 0.59)
    goals = 0.55, 0.5895, 0.5905, found.ceiling.value, beyond
    verdicts = [found.goal_verdict(goal, is_open=False)[0] for goal in goals]
    assert verdicts == ["reached", "unclear", "more_rows", "unclear", "new_columns"]
    assert score_curve((0.59, 0.59, 0.59)).goal_verdict(0.5895, is_open=False)[0] == "unclear"
    assert found.goal_verdict(beyond, is_open=True)[0] == "unclear"


def test_the_chance_of_a_goal_falls_as_it_rises_and_is_even_at_the_ceiling():
    found = score_curve((0.5, 0.56, 0.59))
    chances = [found.chance_of(goal) for goal in (0, 0.58, found.forecast(1000).value, 0.9)]
    assert chances == approx([1, 1, 0.5, 0], abs=0.03)


def test_each_sign_of_gains_to_come_steepens_the_prior():
    signs = {"change_ratio": 0.6}, {"neighbours_share": 0.5}, {"has_group_effects": True}
    assert all(column_prior(**sign).slope_factor > column_prior().slope_factor for sign in signs)


def test_the_change_ratio_of_means_is_that_of_their_squared_differences():
    def fit(offset):
        means = Numbers("y", np.zeros(4)).prediction(np.arange(4.0) + offset)
        return Fit(Statistic(0, np.zeros(4)), {}, Predictions(means), np.zeros((4, 1)))

    assert change_ratio([fit(3), fit(-2), fit(0)], Sampling(4)) == approx(4 / 9)


def test_many_small_slopes_gain_what_least_squares_would():
    """With p slopes and n rows, least squares leaves the noise times 1 + p / (n - p - 1)."""
    table = known.table("a hundred small slopes", 1200)
    found = kxray.achievable(table, target="y", effort="quick", rows=6000, jobs=1)
    ahead = found.forecast[0].metrics
    assert ahead["r2"].low < 1 - 0.5 * (1 + 100 / 4399) < ahead["r2"].high
    assert found.more_rows == "would_help" and len(found.learning_curve) == 3
    spread = found.metrics["rmse"].baseline.value
    assert 1 - (ahead["rmse"].value / spread) ** 2 == approx(ahead["r2"].value, abs=0.005)


def test_time_neither_widens_the_log_loss_nor_takes_staleness_for_few_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=4000), "t": np.arange(4000)})
    table["y"] = (table.x + rng.logistic(size=4000) > 1) * 1
    timed, plain = (
        kxray.achievable(table, target="y", effort="quick", **options).metrics["log_loss"].ceiling
        for options in ({"time": "t"}, {"drop": "t"})
    )
    assert timed.low == approx(plain.low, abs=0.03)
    drifting = table.assign(y=table.x * (1 + table.t / 1000) + rng.normal(size=4000))
    scores = kxray.achievable(drifting, target="y", effort="quick", time="t").metrics["r2"]
    assert scores.ceiling.value < scores.reached.value + 0.02


def test_a_gain_from_averaging_does_not_raise_the_limit():
    slope, exponent = np.array([[0.3]]), np.array([[0.5]])
    curve = CurvePosterior(np.ones((1, 1)), slope, exponent, has_risen=True)
    averaged = curve.after_reduction(0.1)
    assert averaged.log_reductions(1).item() == 0
    assert averaged.log_reductions(np.inf).item() == approx(0.3 / 0.5 - 0.1)
