"""`--period file`: each file is a delivery, dated by its name."""

from datetime import datetime

import pytest

import kxray
from kxray.io.formats.file_dates import dates_in
from tests.support.deliveries import date_of, history, parcels, stored_rows, warnings_of


@pytest.mark.parametrize("name", [
    "a_2024-01-29.csv", "20240129.csv.gz", "v2_2024_01_29.csv", "01-29-2024.csv", "29.1.2024.xlsx",
    "29012024.csv", "date=2024-01-29/part-00017.parquet", "2024/01/29/a.csv", "29Jan2024.csv",
    "year=2024/month=1/day=29/0.parquet", "January 29, 2024.csv", "2023-12-01/2024-01-29.csv",
    "20240129T0630Z.json", "2024-01-29_to_2024-02-04.csv", "shop1234_20240129063000.csv",
])  # fmt: skip
def test_a_date_is_found_in_its_common_spellings(name):
    assert dates_in([name], None)[0][0].date() == datetime(2024, 1, 29).date()


def test_the_order_of_day_and_month_comes_from_other_names_or_the_user():
    march = datetime(2024, 3, 2)
    assert dates_in(["03-02-2024", "03-13-2024"], None) == ([march, datetime(2024, 3, 13)], "mdy")
    assert dates_in(["02-03-2024"], "dmy") == ([march], "dmy")
    assert dates_in(["2024-03", "2024-03-02_07"], None)[0] == [
        march.replace(day=1),
        march.replace(hour=7),
    ]


@pytest.mark.parametrize("names, cause", [
    (["03-02-2024"], "--date-order"),
    (["13-02-2024", "02-14-2024"], "Name the files alike"),
    (["2024-01-29.csv", "notes.txt"], "'notes.txt' has no date"),
    (["2024-02-31.csv"], "has no date"),
])  # fmt: skip
def test_names_that_give_no_single_date_are_refused(names, cause):
    with pytest.raises(kxray.InputError, match=cause):
        dates_in(names, None)


def saved(folder, day, table=None):
    folder.mkdir(exist_ok=True)
    table = (parcels(day) if table is None else table).drop(columns="sent")
    path = folder / f"parcels_05-{day + 1:02}-2023.{'csv' if day % 2 else 'parquet'}"
    (table.to_csv if day % 2 else table.to_parquet)(path, index=False)
    return path


@pytest.mark.parametrize("pattern", ["", "/parcels_*"])
def test_files_whose_formats_and_columns_differ_make_a_history(tmp_path, pattern):
    for day in range(8):
        table = parcels(day).assign(file="x")
        saved(tmp_path / "in", day, table.assign(old=table.index % 4) if day < 3 else table)
    base = tmp_path / "feed.json"
    kxray.baseline(f"{tmp_path}/in{pattern}", period="file", date_order="mdy", output=base)
    night = saved(tmp_path, 9, parcels(9).assign(file="x"))
    assert kxray.check(night, baseline=base, accept=True).accepted
    assert kxray.check(night, baseline=base).findings[0].code == "stale"
    kxray.baseline(saved(tmp_path, 8), period="file", update=True, output=base)
    assert stored_rows(base) == dict.fromkeys(map(date_of, range(10)), 200)
    with pytest.raises(kxray.InputError, match="has no date"):
        kxray.check(night.rename(tmp_path / "tonight.csv"), baseline=base)


def test_a_batch_takes_a_glob_as_one_history(tmp_path):
    for day in range(12, 18):
        saved(tmp_path, day)
    job = '[[job]]\ncommand="baseline"\nfiles=["parcels_*"]\nperiod="file"\noutput="feed.json"'
    (config := tmp_path / "jobs.toml").write_text(job, "utf-8")
    kxray.batch(config)
    assert len(stored_rows(tmp_path / "feed.json")) == 6


def test_a_column_named_file_is_still_a_period(tmp_path):
    history().rename(columns={"sent": "file"}).to_parquet(path := tmp_path / "2020-01-01.parquet")
    assert {kxray.baseline(x, period="file").feed.first for x in (path, tmp_path)} == {date_of(0)}


@pytest.mark.parametrize("pattern", ["", "/parcels_*"])
def test_a_file_without_bytes_is_reported(tmp_path, pattern):
    for day in range(12, 19):
        last = saved(tmp_path, day)
    last.write_bytes(b"")
    result = kxray.baseline(f"{tmp_path}{pattern}", period="file")
    assert result.feed.periods == 6 and last.name in warnings_of(result)
