import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.design.clocks import known_times
from tests.support.tables import warned

ROWS = 600
RNG = np.random.default_rng(0)
PLAIN = pd.DataFrame(RNG.normal(size=(ROWS, 4)), columns=list("abcy")).eval("y = y + 3 * a")
WALKS = PLAIN.cumsum()
DAYS = pd.date_range("2020-01-01", periods=ROWS)


def codes(table, **options):
    return {warning.code for warning in kxray.inspect(table, target="y", **options).warnings}


def message(table, code, **options):
    return warned(kxray.inspect(table, target="y", **options), code)[0].message


def test_a_plain_table_has_no_warning():
    assert not codes(PLAIN)


@pytest.mark.parametrize("table", [WALKS, WALKS.assign(y=WALKS.y > WALKS.y.median())])
def test_a_series_is_noticed(table):
    assert "later rows were predicted" in message(table, "ordered_rows")


def test_a_series_sorted_by_its_calendar_is_noticed():
    table = WALKS[["y"]].assign(year=DAYS.year, month=DAYS.month, day=DAYS.day)
    assert "later rows were predicted" in message(table, "ordered_rows")


def test_a_shuffled_series_is_noticed_by_its_dates():
    shuffled = WALKS.assign(day=DAYS).sample(frac=1, random_state=0)
    assert "order of 'day'" in message(shuffled, "ordered_rows")


def test_a_level_that_wanders_under_noise_is_split_by_date_and_a_season_is_not():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(1000), 3)
    table = pd.DataFrame({"day": pd.date_range("2020", periods=1000)[day], "x": rng.random(3000)})
    noise, level = rng.normal(size=3000), rng.normal(size=1000).cumsum()
    wandering = table.assign(y=level[day] / level.std() + 1.5 * noise)
    assert "later rows were predicted" in message(wandering, "ordered_rows")
    assert "ordered_rows" not in codes(table.assign(y=(table.day.dt.day_of_week > 4) + noise))


@pytest.mark.parametrize("seed", range(4))
def test_stretches_of_one_series_are_not_taken_for_entities(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, ROWS)).cumsum(axis=1)
    found = codes(pd.DataFrame({"day": DAYS.where(np.arange(ROWS) % 37 > 0), "x": x, "y": y}))
    assert "ordered_rows" in found and "repeated_entities" not in found


def test_a_far_placeholder_is_no_time():
    days = pd.Series(np.array(["2020-01-02", "9999-12-31", "NaT"], "datetime64[us]"))
    assert np.isnan(known_times(days)).tolist() == [False, True, True]


def test_stacked_series_are_split_by_their_dates_and_not_by_the_file():
    stacked = WALKS.assign(day=np.tile(DAYS[:200], 3), store=np.repeat(list("pqr"), 200))
    assert "order of 'day'" in message(stacked, "ordered_rows")


def test_with_time_only_a_wandering_target_is_noticed():
    assert "--horizon" in message(WALKS.assign(day=DAYS), "ordered_rows", time="day")
    assert "ordered_rows" not in codes(PLAIN.rolling(6).mean().assign(day=DAYS), time="day")


@pytest.mark.parametrize("table", [
    PLAIN.sort_values("y"),
    PLAIN.sort_values("a"),
    PLAIN.assign(y=PLAIN.y > 0).sort_values("y"),
    PLAIN.assign(day=DAYS),
    PLAIN.assign(shop=np.arange(ROWS) % 3).sort_values(["shop", "y"]),
    PLAIN.assign(y=PLAIN.y > 0, shop=list("pqrs") * 150).sort_values(["shop", "y"]),
    pd.concat([PLAIN[20:].sort_values("y"), PLAIN[:20]]),
    PLAIN.assign(a=PLAIN.a.round(1), y=PLAIN.a.round(1) + PLAIN.b / 99).sort_values("a"),
    # Dates that one class has, that stand in for a blank, and that the target is computed from.
    PLAIN.assign(y=PLAIN.y > 0, day=DAYS.where(PLAIN.y > 0)),
    PLAIN.assign(y=PLAIN.y > 0, day=DAYS.where(PLAIN.y > 0, pd.Timestamp("2199-12-31"))),
    PLAIN.assign(y=np.arange(ROWS) / 365, day=DAYS).sample(frac=1, random_state=0),
])  # fmt: skip
def test_a_table_that_is_only_sorted_is_no_series(table):
    assert "ordered_rows" not in codes(table)


def test_copied_rows_are_counted():
    assert "100 of 700" in message(pd.concat([PLAIN, PLAIN[:100]]), "duplicate_rows")


def test_an_outlier_is_named_by_row_and_value():
    table = PLAIN.assign(y=PLAIN.y.where(PLAIN.index != 41, 8765))
    assert "8765, in data row 42" in message(table, "outlier")


@pytest.mark.parametrize("target", [np.exp(PLAIN.y / 4), PLAIN.y.clip(0), PLAIN.y * 1e200])
def test_skew_zeros_and_scale_are_no_outliers(target):
    assert "outlier" not in codes(PLAIN.assign(y=target))


def test_a_rare_class_is_named():
    labels = ["odd"] * 3 + ["a", "b", "b"] * 199
    assert "'odd' has only 3 rows" in message(PLAIN.assign(y=labels), "rare_class")


@pytest.mark.parametrize("table, options, finding", [
    (PLAIN[:50], {}, "only 50 rows"),
    (PLAIN[:10], {}, "Only 10 rows"),
    (PLAIN.assign(shop=np.arange(ROWS) % 12), {"group": "shop"}, "only 12 groups"),
    # Kish's count is (30 * 1e6 + 570)² / (30 * 1e12 + 570).
    (PLAIN.assign(w=[1e6] * 30 + [1] * 570), {"weight": "w"}, "count as about 30,"),
    # And here 600² / (300² + 100 * 3²).
    (PLAIN.assign(shop=(np.arange(ROWS) // 3).clip(0, 100)), {"group": "shop"}, "count as 4 of"),
])  # fmt: skip
def test_too_little_to_go_on(table, options, finding):
    assert finding in message(table, "few_rows", **options)


def test_sorted_runs_that_take_turns_are_no_series():
    """As the diamonds of ggplot2 are: by price, with a batch of cheap ones now and then."""
    y = np.sort(RNG.random(4000))
    noise = RNG.normal(size=(3, 4000)) / 30
    table = pd.DataFrame({"y": y, "a": y + noise[0], "b": y + noise[1], "c": y + noise[2]})
    turns = np.arange(4000).reshape(2, 20, 100).swapaxes(0, 1).ravel()
    assert "ordered_rows" not in codes(table.iloc[turns])
