"""`select` and `suboptimality` with --horizon."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import signal

import kxray
from kxray.core import InputError
from tests.support.series import dated, forecast, pattern, seasonal

NOISE = np.random.default_rng(1).normal(size=(3, 900))
WEEKS = seasonal(500)


def test_only_an_input_that_leads_the_target_adds_to_its_past():
    y = seasonal(900) + 2 * np.roll(NOISE[0], 4)
    table = dated(y, early=NOISE[0], echo=np.roll(y, 1), noise=NOISE[1])
    result = forecast(table, 2, kxray.select)
    assert result.selected == ("early",)
    assert result.steps[0].gain.value == approx(np.log(5) / 2, abs=0.2)


def test_the_lags_of_an_autoregression_are_named():
    y = signal.lfilter([1], [1, -0.5, 0, 0, 0, -0.4], NOISE[2])
    assert [lag.steps for lag in forecast(dated(y), 1, kxray.select).lags] == [1, 5]


def audit(given, y=WEEKS, horizon=3, **options):
    return forecast(
        dated(y, given=given), horizon, kxray.suboptimality, prediction="given", **options
    )


@pytest.mark.parametrize(
    ("given", "step"),
    [
        (pattern(500), "stop"),
        (pattern(500) + 3, "recalibrate"),
        (pd.Series(WEEKS).shift(7), "use_columns"),
        ((pattern(500) + WEEKS) / 2, "check_predictions"),
    ],
    ids=["the best", "biased", "last week's", "peeking"],
)
def test_a_forecast_gets_the_advice_that_suits_it(given, step):
    result = audit(given)
    assert result.next_steps == (step,)
    assert [each.column for each in result.unused] == ["y"] * (step == "use_columns")


def test_rows_without_a_forecast_are_history_and_all_others_are_judged():
    given = pd.Series(WEEKS).shift(7).where(np.arange(500) >= 440)
    result = audit(given)
    assert result.horizon.tested_rows == 60
    assert result.metrics["rmse"].model.value == approx(np.sqrt(((WEEKS - given) ** 2).mean()))
    assert result.metrics["rmse"].reached.value == approx(1, abs=0.2)


def test_a_stale_class_is_told_to_use_the_past():
    states = pd.Series(np.array(list("abc"))[(NOISE[0] > 1.3).cumsum() % 3])
    result = audit(states.shift(5), states, horizon=1)
    assert result.next_steps == ("use_columns",)
    assert result.metrics["accuracy"].reached.value == approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [(np.nan, {}, "Too few of the later rows"), (WEEKS, {"train": "old.csv"}, "same file")],
)
def test_what_cannot_be_audited_is_refused(given, options, message):
    with pytest.raises(InputError, match=message):
        audit(given, **options)
