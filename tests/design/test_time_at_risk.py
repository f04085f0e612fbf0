import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from kxray.core import Options
from kxray.design.time_at_risk import find_time_at_risk
from kxray.models.encoded import encode_dataset
from tests.support.tables import loaded

SPAN, TODAY = 1_200, pd.Timestamp("2024-06-30")


def members(rate, rows=4_000):
    """`rate` is the probability of having left, by the days since joining."""
    rng = np.random.default_rng(0)
    days = rng.integers(1, SPAN, rows)
    left = np.where(rng.random(rows) < rate(days), "yes", "no")
    joined = TODAY - pd.to_timedelta(days, "D")
    return pd.DataFrame({"joined": joined, "x": rng.normal(size=rows), "left": left})


def finding(table, **options):
    dataset = loaded(table, target="left", **options)
    return find_time_at_risk(dataset, encode_dataset(dataset, Options(target="left", **options)))


CONSTANT_HAZARD = stats.expon(scale=600).cdf
INCIDENCES = {
    "a constant hazard in few rows": (CONSTANT_HAZARD, 400),
    "a rising hazard": (stats.weibull_min(2.5, scale=900).cdf, 1_000),
    "a falling hazard": (stats.weibull_min(0.6, scale=1_500).cdf, 4_000),
    "a rare event": (stats.expon(scale=12_000).cdf, 8_000),
    "an event that nearly all have had": (stats.expon(scale=80).cdf, 2_000),
}


@pytest.mark.parametrize("name", INCIDENCES)
def test_a_cumulative_incidence_is_recognized(name):
    found = finding(members(*INCIDENCES[name]))
    assert (found.columns, found.event) == (("joined",), "yes")


def test_either_class_may_be_the_event():
    found = finding(members(lambda days: 1 - CONSTANT_HAZARD(days)))
    assert found.event == "no" and found.latest_rate < 0.15 < 0.8 < found.earliest_rate
    assert all(flag in found.notice().message for flag in ("--duration", "--within", "--trust"))


OTHER_RATES = {
    "constant": lambda days: 0.3,
    "a linear drift": lambda days: 0.15 + 0.3 * days / SPAN,
    "a logistic drift": lambda days: special.expit(3 * days / SPAN - 1.5),
    "a step": lambda days: np.where(days < 300, 0.01, 0.4),
    "seasons": lambda days: 0.3 - 0.28 * np.cos(2 * np.pi * days / 365),
}


@pytest.mark.parametrize("name", OTHER_RATES)
def test_other_changes_in_the_rate_are_not(name):
    assert finding(members(OTHER_RATES[name]).rename(columns={"joined": "day"})) is None


def test_along_a_named_start_the_event_need_not_fall_to_zero():
    assert finding(members(lambda days: CONSTANT_HAZARD(days + 365))).columns == ("joined",)
    for rate in (*map(OTHER_RATES.get, ("constant", "a step", "seasons")), lambda d: 0.5 - d / 6e3):
        assert finding(members(rate)) is None


@pytest.mark.parametrize("name", ["date_of_birth", "last_login"])
def test_age_and_recency_are_real_effects(name):
    assert finding(members(CONSTANT_HAZARD).rename(columns={"joined": name})) is None


def test_a_year_counts_only_if_it_is_named_as_a_start():
    table = members(stats.expon(scale=1_000).cdf, 8_000)
    years = 2023 - (TODAY - table.pop("joined")).dt.days // 150
    assert finding(table.assign(hire_year=years)).columns == ("hire_year",)
    assert finding(table.assign(model_year=years)) is None


def test_columns_that_follow_the_date_go_with_it():
    table, rng = members(CONSTANT_HAZARD), np.random.default_rng(1)
    days = (TODAY - table.joined).dt.days
    table = table.assign(
        months=days // 30,
        visits=rng.poisson(days / 50 * rng.lognormal(0, 0.7, len(days))),
        intake=[f"wave {'ABCDEF'[each]}" for each in days // 200],
        price=50 + days / 100 + rng.normal(0, 5, len(days)),  # drifts, but not from zero
    )
    assert finding(table).columns == ("joined", "intake", "months", "visits")
