"""A feed's history survives mistakes, stray rows, failed gates and runs at the same time."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.commands import locking
from kxray.commands.baseline import sources
from kxray.io.formats.columnar import ParquetReader
from kxray.io.formats.delimited import DelimitedReader
from kxray.monitor.feed.strays import stray_in_history
from tests.support import cli
from tests.support.deliveries import (
    as_format_2,
    date_of,
    history,
    parcels,
    recorded,
    stored_rows,
    warnings_of,
)

EIGHT_DAYS = dict.fromkeys(map(date_of, range(8)), 200)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("history"))


@pytest.fixture
def base(original, tmp_path):
    return shutil.copyfile(original, tmp_path / "feed.json")


def piped(command, table, *words):
    return cli.kxray(command, "-", *words, stdin=table.to_csv(index=False))


@pytest.mark.parametrize("table, period, cause", [
    (parcels(8), None, "Add to it with --update"),
    (history(6), "sent", "longer history"),
    (history().rename(columns={"grams": "a", "fee": "b"}), "sent", "other columns"),
])  # fmt: skip
def test_a_history_is_overwritten_only_on_request(base, table, period, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.baseline(table, period=period, output=base)
    assert stored_rows(base) == EIGHT_DAYS
    assert kxray.baseline(table, period=period, output=base, replace=True).written


@pytest.mark.parametrize(
    "text",
    ["a,b\n1,2\n", '{"format": "kxray-base', '{"format": "kxray-baseline", "format_version": 9}'],
)
def test_a_file_that_is_no_readable_baseline_is_not_overwritten(base, text):
    base.write_text(text, "utf-8")
    with pytest.raises(kxray.InputError, match="--replace"):
        recorded(base.parent)
    assert base.read_text("utf-8") == text


def test_the_same_history_or_a_later_window_can_be_recorded_again(base):
    assert stored_rows(recorded(base.parent)) == EIGHT_DAYS
    moved = kxray.baseline(history(9)[200:], period="sent", output=base)
    assert f"had '{date_of(0)}'" in warnings_of(moved)


def test_periods_are_forgotten_without_a_table_down_to_the_fewest(base):
    assert cli.kxray("baseline", "--forget", date_of(7), "-o", base).status == 0
    kxray.baseline(parcels(8), update=True, forget=date_of(0), output=base)
    for periods, cause in (([date_of(1), date_of(2)], "leave 5 periods"), ("2001", "no period")):
        with pytest.raises(kxray.InputError, match=cause):
            kxray.baseline(base, forget=periods, output=base)
    assert [*stored_rows(base)] == [date_of(day) for day in (1, 2, 3, 4, 5, 6, 8)]
    assert "needs a table" in cli.kxray("baseline", "-o", base).stderr


FULL = dict.fromkeys(range(20), 1000)


@pytest.mark.parametrize("real, stray", [
    (FULL, {-365: 1, -300: 1, 7000: 1}),
    (FULL, {-19_000: 30_000}),  # a placeholder that most rows have
    (FULL, {-1: 2, 20: 30, 45: 80}),
    (FULL, {-365: 1000, -364: 1000}),
    (FULL, dict.fromkeys(range(-365, -345), 6)),
    (FULL | {0: 30, 9: 15, 19: 300}, {}),  # partial days at the ends, and a holiday
    ({day: 1000 for day in range(20) if day != 5}, {5: 2}),
    (FULL | {8: 90, 9: 20, 10: 4, 11: 30}, {}),  # a slack season
    ({day: 3 if day % 7 > 4 else 1000 for day in range(29)}, {}),
    ({day: round(10 * 1.2**day) for day in range(50)}, {}),
    (FULL | dict.fromkeys(range(200, 210), 1000), {}),  # a feed that resumed
])  # fmt: skip
def test_stray_periods_are_told_from_small_and_distant_real_ones(real, stray):
    times, sizes = np.array(sorted((real | stray).items())).T
    assert {*times[stray_in_history(times.astype(float), sizes, "day")]} == {*stray}


def test_numbered_months_may_jump_at_the_new_year():
    months = np.array([*range(202305, 202313), 202401], float)
    assert not stray_in_history(months, np.full(9, 100), "number").any()


@pytest.mark.parametrize("spelling", [str, lambda day: int(day.replace("-", ""))])
def test_stray_rows_of_a_first_history_are_reported_and_left_out(tmp_path, spelling):
    table = pd.concat([history(), parcels(9, 2).assign(sent=["2013-05-02", "9999-12-31"])])
    path = tmp_path / "feed.json"
    result = kxray.baseline(table.assign(sent=table.sent.map(spelling)), period="sent", output=path)
    assert stored_rows(path) == EIGHT_DAYS and "2013-05-02" in warnings_of(result)


def test_an_update_takes_holidays_and_resent_days_but_no_stray_rows(base):
    strays = parcels(0, 4).assign(sent=[date_of(7), date_of(7), date_of(9), "2032-05-09"])
    result = kxray.baseline(pd.concat([parcels(8), strays]), update=True, output=base)
    assert "Left 4 rows out" in warnings_of(result)
    kxray.baseline(parcels(9, 3), update=True, output=base)
    kxray.baseline(parcels(2, 190), update=True, output=base)
    assert stored_rows(base) == EIGHT_DAYS | {date_of(2): 190, date_of(8): 200, date_of(9): 3}


@pytest.mark.parametrize(
    "table, cause",
    [(parcels(7, 20), "only 20"), (parcels(373), "far from"), (parcels(30, 1), "few")],
)
def test_a_doubtful_delivery_is_added_only_on_request(base, table, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.baseline(table, update=True, output=base)
    assert stored_rows(base) == EIGHT_DAYS
    kxray.baseline(table, update=True, replace=True, output=base)
    assert stored_rows(base)[table.sent[0]] == len(table)


def test_a_stray_period_in_an_older_baseline_does_not_make_later_days_stale(base):
    stray = {"period": "2032-01-01", "time": 22_645, "rows": 1}
    as_format_2(base, lambda stored: stored["feed"]["deliveries"].append(stray))
    result = kxray.check(parcels(8), baseline=base, accept=True)
    assert result.accepted and "2032-01-01" in warnings_of(result)
    assert stored_rows(base) == EIGHT_DAYS | {date_of(8): 200}


def test_nothing_is_written_unless_every_gate_passes(base):
    gate, new = ("--require", "input.rows > 9999", "--json"), base.with_name("new.json")
    for words in (("-o", new), ("--update", "-o", base)):
        done = piped("baseline", parcels(8), *words, *gate)
        assert (done.status, done.report["result"]["written"]) == (3, False)
    for table, words in ((parcels(8), gate), (parcels(8, 20), ["--json"])):
        done = piped("check", table, "--baseline", base, "--accept", *words)
        assert (done.status, done.report["result"]["accepted"]) == (3, False)
    wider = parcels(8).assign(tip=np.arange(200) % 9)
    assert (
        piped("check", wider, "--baseline", base, "--accept", "--fail-on", "new_column").status == 3
    )
    assert stored_rows(base) == EIGHT_DAYS and [*base.parent.iterdir()] == [base]


def test_accepting_stores_what_an_update_would(base):
    twin = shutil.copyfile(base, base.with_name("twin.json"))
    assert "Added to the baseline" in kxray.check(parcels(8), baseline=base, accept=True).headline
    kxray.baseline(parcels(8), update=True, output=twin)
    assert base.read_bytes() == twin.read_bytes()


@pytest.mark.parametrize("options", [{"max_rows": 100}, {"drop": "sent"}])
def test_a_sample_or_an_undated_table_cannot_be_accepted(base, options):
    with pytest.raises(kxray.InputError, match="--accept"):
        kxray.check(parcels(8), baseline=base, accept=True, **options)


def test_a_batch_accepts_its_files_in_turn(base):
    for day, rows in {8: 200, 9: 20, 10: 200}.items():
        parcels(day, rows).to_csv(base.with_name(f"{day:02}.csv"), index=False)
    job = '[[job]]\ncommand="check"\nfiles=["*.csv"]\nbaseline="feed.json"\naccept=true'
    (config := base.with_name("jobs.toml")).write_text(job, "utf-8")
    assert [job.exit_status for job in kxray.batch(config).jobs] == [0, 3, 0]
    assert [*stored_rows(base)][8:] == [date_of(8), date_of(10)]


def test_updates_at_the_same_time_all_count(base):
    with ThreadPoolExecutor(3) as pool:
        [*pool.map(lambda day: kxray.baseline(parcels(day), update=True, output=base), (8, 9, 10))]
    assert len(stored_rows(base)) == 11


def test_a_lock_that_is_held_too_long_is_reported(base, monkeypatch):
    monkeypatch.setattr(locking, "LONGEST_WAIT", 0)
    with locking.locked(str(base)), pytest.raises(kxray.InputError, match="another run"):
        kxray.baseline(parcels(8), update=True, output=base)


@pytest.mark.parametrize("ending, reader", [("csv", DelimitedReader), ("parquet", ParquetReader)])
def test_an_oversize_history_is_refused_before_it_is_parsed(tmp_path, monkeypatch, ending, reader):
    table = history().assign(hub='a "b"\nc')
    getattr(table, f"to_{ending}")(path := tmp_path / f"t.{ending}", index=False)
    monkeypatch.setattr(sources, "MOST_HISTORY_CELLS", table.size)
    assert kxray.baseline(path, period="sent").rows == len(table)
    monkeypatch.setattr(sources, "MOST_HISTORY_CELLS", table.size - 4)
    with pytest.raises(kxray.InputError, match="1,599 rows"):
        kxray.baseline(path, period="sent", where="grams > 0")
    monkeypatch.setattr(reader, "batches", None)
    with pytest.raises(kxray.InputError, match="1,599 rows"):
        kxray.baseline(path, period="sent")


def test_a_date_to_forget_needs_no_leading_zeros(base):
    assert kxray.baseline(base, forget="2023-5-2", output=base).feed.forgotten == (date_of(1),)
    with pytest.raises(kxray.InputError, match="Its periods run"):
        kxray.baseline(base, forget="2023/5/2", output=base)


@pytest.mark.parametrize("following, kept", [(9, [9]), (32, [31, 32])])
def test_the_next_delivery_shows_whether_a_gap_was_a_mistyped_date(base, following, kept):
    assert "no delivery between" in warnings_of(
        kxray.check(parcels(31), baseline=base, accept=True)
    )
    assert kxray.check(parcels(5), baseline=base).findings[0].code == "stale"
    assert kxray.check(parcels(following), baseline=base, accept=True).accepted
    assert [*stored_rows(base)][8:] == [date_of(day) for day in kept]


def test_a_date_far_ahead_gets_one_piece_of_advice(base):
    assert piped("check", parcels(4000), "--baseline", base).stdout.count("--update") == 1
