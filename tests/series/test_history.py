"""Steps, repeats, gaps and samples."""

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import InputError
from tests.support.series import dated, forecast, history_of, seasonal

ROWS = 96
COUNT = np.arange(ROWS)


def every(step, **more):
    return pd.date_range("2021-01-04", periods=ROWS, freq=step, **more)


def over_summer_time(step, **more):
    return pd.date_range("2021-03-24", periods=ROWS, freq=step, **more)


def fiscal(weeks):
    """The starts of periods with these numbers of weeks. Every fifth year ends with one more."""
    lengths = np.resize([*weeks * 4, *weeks[:-1], weeks[-1] + 1], ROWS)
    return pd.Timestamp("1990-01-07") + pd.to_timedelta(7 * (lengths.cumsum() - lengths), unit="D")


TIMES = {
    "15 minutes": ("15 minutes", every("15min")),
    "a sensor's jitter": ("hour", every("h") + pd.to_timedelta(COUNT * 37 % 80, unit="s")),
    "midnights over a change of clocks": ("day", every("D", tz="Europe/Berlin").astype(str)),
    "business days": ("business day", every("B")),
    "weeks": ("week", every("W")),
    "four weeks": ("4 weeks", every("4W")),
    "month ends": ("month", every("ME")),
    "tenths of a second": ("0.1 seconds", every("100ms")),
    "4-4-5 months": ("month", fiscal((4, 4, 5) * 4)),
    "5-4-4 months": ("month", fiscal((5, 4, 4) * 4)),
    "13 periods": ("4 weeks", fiscal((4,) * 13)),
    "quarters of 16 and 12 weeks": ("quarter", fiscal((16, 12, 12, 12))),
    "3 hours by the local clock": ("3 hours", over_summer_time("3h").tz_localize("Europe/Lisbon")),
    "2 hours by UTC": ("2 hours", over_summer_time("2h", tz="UTC").tz_convert("Europe/Rome")),
    "4 hours by UTC, in local time": (
        "4 hours",
        over_summer_time("4h", tz="UTC").tz_convert("Europe/Rome").tz_localize(None),
    ),
    "quarters": ("quarter", every("QS")),
    "years": ("year", every("YS")),
    "years as numbers": ("year", 1900 + COUNT),
    "decimal years": ("month", (1990 + COUNT / 12).round(3)),
    "202101": ("month", every("MS").strftime("%Y%m").astype(int)),
    "20210104": ("day", every("D").strftime("%Y%m%d").astype(int)),
    "2021Q1": ("quarter", every("QS").to_period().astype(str)),
    "2021-W01": ("week", every("W-MON").strftime("%G-W%V")),
    "Q1/2021": ("quarter", every("QS").to_period().strftime("Q%q/%Y")),
    "2021010400": ("hour", every("h").strftime("%Y%m%d%H").astype(int)),
    "weeks from Sunday": ("week", every("W-SUN").strftime("%Y%U").astype(int)),
    "integers": ("5", 5 * COUNT),
}


@pytest.mark.parametrize("name", TIMES)
def test_the_step_is_found_despite_gaps_and_disorder(name):
    step, times = TIMES[name]
    table = pd.DataFrame({"when": times, "y": seasonal(ROWS)}).drop([5, 6, 7, 40])
    table = table.sample(frac=1, random_state=0)
    history = history_of(table)
    assert (history.clock.step, list(history.steps)) == (step, list(table.index))


@pytest.mark.parametrize(
    ("hours", "days", "zone", "seasons"),
    [
        (range(9, 17), "D", None, {8: "day", 56: "week"}),
        ([8, 9, 10, 11, 14, 15], "B", None, {6: "day", 30: "week"}),
        (range(9, 17), "B", "America/Chicago", {8: "day", 40: "week"}),
    ],
    ids=["every day", "weekdays with a lunch break", "across summer time"],
)
def test_only_opening_hours_are_steps(hours, days, zone, seasons):
    dates = pd.date_range("2021-03-01", periods=25, freq=days)
    times = pd.DatetimeIndex([day + pd.Timedelta(hours=hour) for day in dates for hour in hours])
    table = pd.DataFrame({"when": times.tz_localize(zone), "y": seasonal(len(times))}).drop(30)
    history = history_of(table)
    assert (history.clock.step, list(history.steps)) == ("hour", list(table.index))
    assert seasons.items() <= history.clock.seasons.items()


def opening(hours, days="B", start="2021-03-01", count=25):
    dates = pd.date_range(start, periods=count, freq=days)
    times = [day + pd.Timedelta(hours=hour) for day in dates for hour in hours]
    return pd.DataFrame({"when": times, "y": seasonal(len(times))})


@pytest.mark.parametrize(
    ("hours", "zone"),
    [
        ([*np.arange(9.5, 16), 16], "UTC"),
        ([10.5, 11.5, 14, 15], "UTC"),
        (range(20, 27), "UTC"),
        (np.arange(9.5, 16), "America/New_York"),
        (range(8, 17), "Australia/Sydney"),
    ],
    ids=["a short last step", "two sessions", "past midnight", "New York", "Sydney"],
)
def test_each_opening_hour_is_a_step_even_in_utc(hours, zone):
    table = opening(hours, count=35)
    table["when"] = table.when.dt.tz_localize(zone).dt.tz_convert("UTC")
    history = history_of(table)
    assert (history.clock.step, list(history.steps)) == ("hour", list(table.index))
    assert history.clock.span(len(hours)) == "1 business day"
    assert history.times[-1] == table.when.max().timestamp()


def empty_steps(table, **options):
    warnings = history_of(table, **options).dataset.warnings
    return {each.code: each.message for each in warnings if each.code in ("gaps", "opening_hours")}


def test_hours_that_are_closed_every_week_are_no_gaps():
    weekdays = opening(range(9, 18), count=40)
    table = pd.concat([weekdays, opening(range(9, 13), "W-SAT", count=7)], ignore_index=True)
    assert "a day has 9 and a week has 54 steps" in empty_steps(table)["opening_hours"]
    assert "gaps" not in empty_steps(table)
    assert empty_steps(table.drop(range(90, 108)))["gaps"].startswith("5% of")
    shops = pd.concat([weekdays.assign(shop="a"), opening(range(12, 22)).assign(shop="b")])
    assert list(empty_steps(shops, series=("shop",))) == ["opening_hours"]


def test_days_without_a_sale_are_gaps_and_a_stray_date_is_named():
    sales = panel(20, 42).sample(frac=0.3, random_state=0)
    assert list(empty_steps(sales, series=("shop", "item"))) == ["gaps"]
    stray = pd.concat([dated(seasonal(100)), dated([20.0], start="2022-01-01")])
    assert "stray date: the times run from 2020-01-01 to 2022-01-01" in empty_steps(stray)["gaps"]


def test_opening_hours_keep_their_daily_season():
    table = dated(np.zeros(24 * 28), "h").query(
        "9 <= when.dt.hour < 16 and when.dt.day_of_week < 5"
    )
    horizon = forecast(table.assign(y=seasonal(len(table))), 7).horizon
    assert (horizon.span, horizon.season_names) == ("1 business day", ("day",))
    assert horizon.baselines.seasonal["rmse"].value == pytest.approx(2**0.5, rel=0.15)


def test_steps_that_are_empty_by_chance_stay_steps():
    table = dated(seasonal(5 * 1440), "min").sample(frac=0.6, random_state=0).sort_index()
    assert list(history_of(table).steps) == list(table.index - table.index[0])


@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Berlin", "2021-10-25"),
        ("Africa/Cairo", "2023-10-20"),
        ("Asia/Tehran", "2021-09-15"),
    ],
)
def test_the_hour_that_clocks_repeat_is_kept_and_said(zone, start):
    hours = pd.date_range(start, periods=300, freq="h", tz=zone)
    history = history_of(pd.DataFrame({"when": hours.tz_localize(None), "y": seasonal(300)}))
    assert (len(history.steps), history.steps.max()) == (300, 298)
    assert "clock_change" in [warning.code for warning in history.dataset.warnings]


def test_a_copied_day_is_no_change_of_clocks():
    table = dated(seasonal(60), start="2021-11-07")  # Havana had this midnight twice
    with pytest.raises(InputError, match="remove the copies"):
        history_of(pd.concat([table, table[:1]]))


@pytest.mark.parametrize("month", ["month", "mth"])
def test_a_time_in_two_columns_is_named_as_the_cause(month):
    table = pd.DataFrame({"when": 2010 + COUNT // 12, month: COUNT % 12 + 1, "y": seasonal(ROWS)})
    with pytest.raises(InputError, match=f"split over 'when' and '{month}', combine them"):
        history_of(table)


@pytest.mark.parametrize("time", [None, "year", "country", "1990"])
def test_a_column_for_each_period_is_named_as_the_cause(time):
    table = pd.DataFrame({str(1990 + n): seasonal(30, seed=n) for n in range(8)})
    table["country"] = [f"c{n}" for n in range(30)]
    with pytest.raises(InputError, match=r"a column for each period.*reshape it"):
        kxray.achievable(table, target="1997", time=time, horizon=1)


def test_a_stray_date_in_a_series_of_its_own_changes_nothing():
    table = dated(seasonal(120), "s", shop="a")
    strays = [dated([20.0], start=day, shop=day) for day in ("1900-01-01", "2200-01-01")]
    found = forecast(pd.concat([table, *strays]), series="shop")
    assert (found.horizon.seasons, found.horizon.tested_to) == ((7,), "2020-01-01 00:01:59")
    with pytest.raises(InputError, match=r"to 2200-01-01.*stray dates"):
        forecast(pd.concat([table, dated(seasonal(5), "s", "2200-01-01", shop="b")]), series="shop")


def panel(count, steps):
    own = (dated(seasonal(steps, seed=n), shop=f"s{n // 2}", item=n % 2) for n in range(count))
    return pd.concat(own, ignore_index=True)


@pytest.mark.parametrize("named", [(), ("shop",)])
def test_repeated_times_name_the_columns_that_tell_series_apart(named):
    with pytest.raises(InputError, match="pass --series shop,item"):
        history_of(panel(6, 40), series=named)


def test_a_copied_row_is_refused():
    table = dated(seasonal(60))
    with pytest.raises(InputError, match=r"first in data row 61.*remove the copies"):
        history_of(pd.concat([table, table[30:31]]))


def test_events_are_refused():
    seconds = np.random.default_rng(0).exponential(5000, 200).cumsum().round()
    table = pd.DataFrame({"when": pd.to_datetime(seconds, unit="s"), "y": seasonal(200)})
    with pytest.raises(InputError, match="Sum or average"):
        history_of(table)


@pytest.mark.parametrize(("count", "cap", "kept"), [(40, 1000, [50] * 20), (2, 60, [30, 30])])
def test_a_sample_is_of_whole_stretches_up_to_the_last_step(count, cap, kept):
    table = panel(count, 50)
    history = history_of(table, series=("shop", "item"), max_rows=cap)
    assert (list(np.bincount(history.series)), history.filled) == (kept, 1)
    assert table.when[history.dataset.inputs.index].max() == table.when.max()
