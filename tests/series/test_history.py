"""Steps, repeats, gaps and samples."""

import numpy as np
import pandas as pd
import pytest

from kxray.core import InputError
from tests.support.series import dated, history_of, seasonal

ROWS = 96
COUNT = np.arange(ROWS)


def every(step, **more):
    return pd.date_range("2021-01-04", periods=ROWS, freq=step, **more)


TIMES = {
    "15 minutes": ("15 minutes", every("15min")),
    "a sensor's jitter": ("hour", every("h") + pd.to_timedelta(COUNT * 37 % 80, unit="s")),
    "midnights over a change of clocks": ("day", every("D", tz="Europe/Berlin").astype(str)),
    "business days": ("business day", every("B")),
    "weeks": ("week", every("W")),
    "four weeks": ("4 weeks", every("4W")),
    "month ends": ("month", every("ME")),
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


def test_the_hour_that_clocks_repeat_is_kept_and_said():
    hours = pd.date_range("2021-10-25", periods=300, freq="h", tz="Europe/Berlin")
    history = history_of(pd.DataFrame({"when": hours.tz_localize(None), "y": seasonal(300)}))
    assert (len(history.steps), history.steps.max()) == (300, 298)
    assert "clock_change" in [warning.code for warning in history.dataset.warnings]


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
