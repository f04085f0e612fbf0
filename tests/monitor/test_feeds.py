"""`baseline --period` and `check`, on a simulated feed whose days differ."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import kxray
from sample_data.make_orders import DAYS, draw_day
from tests.support import cli
from tests.support.nights import scrambled

HISTORY = pd.concat(map(draw_day, range(DAYS)), ignore_index=True)
NIGHT = draw_day(DAYS + 1)
NARROW = ["day", "depot", "value"]  # the time of a replay grows with the columns


def made(folder, history=HISTORY, **options):
    path = folder / "base.json"
    return path, kxray.baseline(history, output=path, **{"period": "day"} | options)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return made(tmp_path_factory.mktemp("feed"), target="late", prediction="risk")[0]


def test_healthy_days_pass_whatever_their_weekday_and_weather(base):
    checked = [kxray.check(draw_day(day), baseline=base) for day in range(DAYS, DAYS + 14)]
    assert [result.status for result in checked] == ["pass"] * 14
    assert checked[0].period == "2025-04-14"
    monday, saturday = checked[0].row_count, checked[5].row_count
    assert saturday.low < 60 < saturday.high < monday.low < 120 < monday.high


FAULTS = {
    "row_count": (lambda t: t.head(55), None),  # as many as a healthy Sunday has
    "duplicate_rows": (lambda t: pd.concat([t, t]), None),
    "stale": (lambda t: t.assign(day=HISTORY.day.max()), "day"),
    "missing_category": (lambda t: t[t.depot != "south"], "depot"),
    "changed_unit": (lambda t: t.assign(value=t.value * 2.205), "value"),
    "broken_link": (lambda t: scrambled(t, "depot"), "depot"),
    "emptied_column": (lambda t: t.assign(temperature=None), "temperature"),
    "new_codes": (lambda t: t.assign(depot=t.depot.str.upper()), "depot"),
    "constant_column": (lambda t: t.assign(items=1), "items"),
    "out_of_range": (lambda t: t.assign(value=t.value.mask(t.index % 6 == 0, -1)), "value"),
    "shifted": (lambda t: t.assign(temperature=t.temperature + 40), "temperature"),
    "reversed": (lambda t: t.assign(risk=1 - t.risk), "risk"),
    "gained_signal": (lambda t: t.assign(temperature=t.temperature + 9 * t.late), "temperature"),
    "missing_column": (lambda t: t.drop(columns="day"), "day"),
    "retyped_column": (lambda t: t.assign(day="Tuesday"), "day"),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_the_first_finding_and_the_only_cause(base, code):
    damage, column = FAULTS[code]
    first, *rest = kxray.check(damage(NIGHT), baseline=base).findings
    assert (first.code, first.columns[:1]) == (code, (column,) if column else ())
    assert [finding.echo_of for finding in rest] == [0] * len(rest)


def test_flipped_labels_and_an_old_day_under_a_new_date_are_named(base):
    flipped = kxray.check(NIGHT.assign(late=1 - NIGHT.late), baseline=base).findings[0]
    assert (flipped.code, flipped.columns) == ("reversed", ("late",))
    again = kxray.check(draw_day(36).assign(day=NIGHT.day[0]), baseline=base).findings[0]
    assert again.code == "stale" and "2025-04-08" in again.message


def test_a_finding_is_in_the_columns_own_units_and_is_drawn(base, tmp_path):
    night = NIGHT.assign(value=100 * NIGHT.value)
    page = tmp_path / "page.html"
    done = cli.kxray("check", "-", "--baseline", base, "-o", page, stdin=night.to_csv(index=False))
    assert done.status == 3 and "times its usual level" in done.stderr and "cents" in done.stderr
    assert page.read_text("utf-8").count("<svg") == 2
    trace = kxray.check(night, baseline=base).findings[0].trace
    assert trace.value == pytest.approx(night.value.mean(), rel=0.03)
    assert trace.history == pytest.approx(HISTORY.groupby("day").value.mean().tolist(), rel=0.05)
    assert trace.limits[0] < trace.low < HISTORY.value.mean() < trace.high < trace.limits[1]


def test_bad_days_in_the_history_are_replayed_and_do_not_loosen_the_limits(tmp_path):
    days = [draw_day(day)[NARROW] for day in range(DAYS)]
    days[22], days[-1] = days[22].head(12), days[-1].assign(value=100 * days[-1].value)
    path, result = made(tmp_path, pd.concat(days))
    alarms = [(alarm.period, alarm.code) for alarm in result.replay.alarms]
    assert alarms == [("2025-03-25", "row_count"), ("2025-04-13", "changed_unit")]
    assert result.replay.rate.value == pytest.approx(2 / result.replay.checked)
    assert kxray.check(NIGHT, baseline=path).status == "pass"
    for code in ("row_count", "changed_unit"):
        assert kxray.check(FAULTS[code][0](NIGHT), baseline=path).findings[0].code == code


def test_an_update_needs_only_the_new_days_and_two_of_them_make_a_change_normal(tmp_path):
    path, _ = made(tmp_path, HISTORY[NARROW])
    larger = [draw_day(day, rows=400)[NARROW] for day in range(DAYS, DAYS + 15)]
    assert kxray.check(larger[-1], baseline=path).status == "fail"
    result = kxray.baseline(pd.concat(larger[:-1]), output=path, update=True)
    assert (result.feed.periods, len(result.feed.added)) == (DAYS + 14, 14)
    assert kxray.check(larger[-1], baseline=path).status == "pass"
    assert kxray.check(larger[-2], baseline=path).findings[0].code == "stale"
    again = kxray.baseline(larger[0], output=path, update=True, period="day")
    assert again.feed.periods == DAYS + 14 and again.warnings[0].code == "replaced_periods"


SPELLINGS = {
    "month first": lambda days: days.dt.strftime("%m/%d/%Y"),
    "digits": lambda days: days.dt.strftime("%Y%m%d"),
    "late in another zone": lambda days: days.dt.strftime("%Y-%m-%dT23:30:00-05:00"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_days_are_the_same_however_they_are_written(tmp_path, spelling):
    for name, table in {
        "history": HISTORY[NARROW][:1500],
        "night": NIGHT.assign(day=pd.Timestamp("2025-05-06")),
    }.items():
        table.assign(day=SPELLINGS[spelling](table.day)).to_csv(tmp_path / name, index=False)
    path, result = made(tmp_path, tmp_path / "history")
    assert result.feed.first == "2025-03-03"
    assert kxray.check(tmp_path / "night", baseline=path).period == "2025-05-06"


@pytest.mark.parametrize(
    ("every", "when"),
    [
        ("week", lambda n: pd.Timestamp("2025-01-08") + pd.Timedelta(weeks=n)),
        ("hour", lambda n: pd.Timestamp("2025-01-08 09:30") + pd.Timedelta(hours=n)),
        ("month", lambda n: pd.Timestamp("2024-01-20") + pd.DateOffset(months=n)),
        (None, lambda n: 100 + 5 * n),
        (None, lambda n: f"load {'qwertyuiopas'[n]}"),
    ],
)
def test_other_periods(tmp_path, every, when):
    *history, night = (draw_day(7 * n).assign(day=when(n)) for n in range(12))
    path, result = made(tmp_path, pd.concat(history), every=every)
    assert result.feed.periods == 11
    assert kxray.check(night, baseline=path).status == "pass"
    assert kxray.check(night.assign(day=when(3)), baseline=path).findings[0].code == "stale"
    assert kxray.check(night.drop(columns="day"), baseline=path, drop="day").status == "pass"


def test_columns_that_restate_the_calendar_raise_no_alarm(tmp_path):
    def dated(table):
        days = table.day - pd.Timedelta(days=104)  # the night is the first of a year
        return table.assign(day=days, month=days.dt.month, name=days.dt.month_name())

    path, _ = made(tmp_path, dated(HISTORY[NARROW]))
    assert kxray.check(dated(NIGHT[NARROW]), baseline=path).status == "pass"


def test_labels_that_have_not_come_leave_it_undecided(base):
    night = NIGHT.assign(late=None)
    assert kxray.check(night, baseline=base).status == "undefined"
    assert kxray.check(night, baseline=base, inputs_only=True).status == "pass"


def test_copies_are_counted_alike_without_the_labels_or_a_dropped_column(tmp_path):
    columns = ["day", "depot", "items", "late"]
    path, _ = made(tmp_path, HISTORY[columns].assign(late=HISTORY.value), target="late")
    assert kxray.check(NIGHT[columns], baseline=path, inputs_only=True).status == "pass"
    path, _ = made(tmp_path)
    doubled = kxray.check(pd.concat([NIGHT, NIGHT]), baseline=path, drop="value")
    assert doubled.findings[0].code == "duplicate_rows"


def test_rows_are_counted_as_the_history_counted_them(tmp_path):
    path, _ = made(tmp_path, HISTORY[NARROW].assign(w=HISTORY.index % 2), weight="w")
    night = NIGHT[NARROW].assign(w=NIGHT.index % 2)
    whole = kxray.check(night, baseline=path)
    assert (whole.status, whole.row_count.value) == ("pass", night.w.sum())
    sampled = kxray.check(night.assign(w=1), baseline=path, max_rows=50)
    assert sampled.row_count.value == len(night)


def test_a_few_rows_of_another_day_are_a_warning_and_two_days_are_refused(base):
    result = kxray.check(pd.concat([NIGHT, draw_day(DAYS).head(3)]), baseline=base)
    assert (result.status, result.warnings[0].code) == ("pass", "several_periods")
    with pytest.raises(kxray.InputError, match=r"spans 2 days .*--where"):
        kxray.check(pd.concat([NIGHT, draw_day(DAYS)]), baseline=base)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "day < '2025-03-06'"}, "Too few periods: 'day' has 3"),
        ({"period": "value"}, "too few to describe"),
        ({"period": "depot", "every": "week"}, "--every needs dates"),
        ({"period": None, "every": "week"}, "--every goes with --period"),
        ({"period": "dya"}, "Did you mean 'day'"),
        ({"max_rows": 1000}, "counts every row"),
        ({"metric": "f1"}, "needs something to score"),
        ({"update": True}, "There is no baseline"),
    ],
)
def test_what_makes_no_feed_is_refused(tmp_path, options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        made(tmp_path, **options)


@pytest.mark.parametrize(
    ("night", "options", "cause"),
    [
        (NIGHT[["day", "items"]], {}, "may belong to another feed"),
        (NIGHT.drop(columns="day"), {}, "needs 'day'"),
        (NIGHT, {"target": "items"}, "its --target differs"),
    ],
)
def test_an_update_that_does_not_fit_leaves_the_file_alone(base, night, options, cause):
    before = base.read_bytes()
    with pytest.raises(kxray.InputError, match=cause):
        kxray.baseline(night, output=base, update=True, **options)
    assert base.read_bytes() == before


def test_the_file_has_each_days_counts_and_no_row(tmp_path):
    lone = NIGHT.head(1).assign(value=1234.56)
    path, _ = made(tmp_path, HISTORY[NARROW])
    kxray.baseline(lone[NARROW], update=True, output=path)
    stored = json.loads(path.read_text("utf-8"))
    *days, last = stored["feed"]["deliveries"]
    assert last.keys() == {"period", "time", "rows"} and "1234" not in json.dumps(last)
    labels = next(column["labels"] for column in stored["columns"] if column["name"] == "depot")
    counts = [day["columns"]["depot"]["counts"][:3] for day in days]
    assert np.array_equal(counts, pd.crosstab(HISTORY.day, HISTORY.depot)[labels])


def test_without_a_period_inputs_alone_can_pass_and_days_that_differ_are_pointed_out(tmp_path):
    assert "--period day" in made(tmp_path, period=None)[1].warnings[0].message
    steady = HISTORY.drop(columns=["temperature", "late"])
    path, result = made(tmp_path, steady[::2], period=None)
    assert result.target is None and not result.warnings
    night = steady[1::2]
    assert kxray.check(night, baseline=path).status == "pass"
    for code in ("duplicate_rows", "missing_category", "changed_unit", "broken_link"):
        assert kxray.check(FAULTS[code][0](night), baseline=path).findings[0].code == code


def test_a_delivery_is_checked_without_loading_a_learner(base):
    night = cli.ROOT / "sample_data" / "orders_healthy.csv"
    script = (
        "import kxray, sys; kxray.check(sys.argv[1], baseline=sys.argv[2]); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, night, base], text=True).split()
    assert {"sklearn", "lightgbm"}.isdisjoint(loaded)
