"""`outcomes` against pandas, and what it leaves out."""

import io

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support.cli import kxray as cli
from tests.support.databases import START, database

LOG = database(orders=1500)[1]["orders"]
LAST_DAY = LOG.placed.max()


def task_of(log, **options):
    return kxray.outcomes(log, **{"on": "client", "within": "30d"} | options)


def test_counts_and_sums_against_pandas():
    log = pd.concat([LOG, LOG[-1:].assign(client=7, placed=LAST_DAY - pd.Timedelta(days=60))])
    task, window = task_of(log, sum="price").to_frame(), pd.Timedelta(days=30)
    assert task.cutoff.unique().tolist() == [LAST_DAY - times * window for times in (4, 3, 2, 1)]
    for cutoff, rows in task.set_index("client").groupby("cutoff"):
        assert rows.index.tolist() == sorted(set(log.client[log.placed < cutoff]))
        inside = log[(log.placed >= cutoff) & (log.placed < cutoff + window)]
        totals = inside.groupby("client").price.agg(["size", "sum"]).reindex(rows.index).fillna(0)
        assert rows[["events", "sum_price"]].to_numpy() == pytest.approx(totals.to_numpy())


def test_the_command_prints_csv():
    words = ("outcomes", "-", "--on", "client", "--within", "4w", "--where", "channel == 'web'")
    done = cli(*words, "--cutoffs", 2, stdin=LOG.to_csv(index=False))
    task, web = pd.read_csv(io.StringIO(done.stdout)), LOG[LOG.channel == "web"]
    assert list(task) == ["client", "cutoff", "events"] and task.cutoff.nunique() == 2
    assert (
        task.events.sum()
        == ((web.placed >= task.cutoff.min()) & (web.placed < web.placed.max())).sum()
    )


def test_a_mistyped_date_does_not_stretch_the_log():
    strays = LOG[:2].assign(placed=pd.to_datetime(["2203-05-01", "1970-01-01"]))
    found, clean = task_of(pd.concat([LOG, strays])), task_of(LOG)
    assert found.to_csv() == clean.to_csv() and "mistyped" in found.warnings[0].message


def test_a_window_in_which_the_log_stopped_is_left_out():
    age = (LAST_DAY - LOG.placed).dt.days
    found = task_of(LOG[~age.between(40, 52)])
    ages = [(LAST_DAY - pd.Timestamp(each.cutoff)).days for each in found.cutoffs]
    assert ages == [120, 90, 30] and found.warnings[0].code == "gaps"


def test_overlapping_windows_say_when_they_end():
    task = task_of(LOG, step="10d").to_frame()
    assert task.cutoff.nunique() == 11 and (task.until - task.cutoff == pd.Timedelta(days=30)).all()


@pytest.mark.parametrize("written", ["%Y-%m", "%Y-%m-%d"])
def test_calendar_months(written):
    task = task_of(LOG.assign(placed=LOG.placed.dt.strftime(written)), within="1mo").to_frame()
    by_month = LOG.placed.dt.month.value_counts()
    assert (
        task.groupby(task.cutoff.dt.month).events.sum().to_dict() == by_month[[4, 5, 6]].to_dict()
    )


def test_times_that_are_years():
    log = LOG.assign(year=2000 + (LOG.placed - START).dt.days // 20)
    task = task_of(log.drop(columns="placed"), within=2).to_frame()
    assert task.cutoff.unique().tolist() == [2002, 2004]
    assert task.events.sum() == log.year.between(2002, 2005).sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "60"}, "as in 60d"),
        ({"within": "200d"}, "Shorten --within"),
        ({"within": "12h"}, "gives only the day"),
        ({"sum": "channel"}, "needs numbers"),
        ({"when": "channel"}, "needs dates or numbers"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(kxray.InputError, match=message):
        task_of(LOG, **options)


@pytest.mark.parametrize("target", [{"target_where": "events == 0"}, {"target": "sum_price"}])
def test_other_outcomes_are_no_inputs(target):
    task = task_of(LOG, within="7d", sum="price").to_frame()
    found = kxray.inspect(task.assign(size=np.arange(len(task)) % 7), **target)
    inputs = {column.name for column in found.run.input.columns if column.role == "input"}
    assert "size" in inputs and inputs.isdisjoint({"events", "sum_price"})
