"""What pandas, Spark and the table formats mean by the files that they write."""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from kxray import InputError
from tests.support.tables import cells, loaded, saved

MIDNIGHTS = pd.date_range("2024-03-29", periods=5, tz="Europe/Berlin")


@pytest.fixture(params=["frame", "to_parquet", "to_feather", "to_csv"])
def stored(request, tmp_path):
    def store(frame):
        if request.param == "frame":
            return frame
        options = {"index": False} if request.param == "to_csv" else {}
        getattr(frame, request.param)(path := tmp_path / "table", **options)
        return path

    return store


def test_a_moment_belongs_to_the_day_of_its_own_zone(stored):
    source = stored(pd.DataFrame({"at": MIDNIGHTS}))
    assert cells(source)["at"] == list(MIDNIGHTS.tz_localize(None))
    assert len(cells(source, where="at >= '2024-04-01'")["at"]) == 2
    assert len(cells(source, where="at >= '2024-03-31T22:00:00Z'")["at"]) == 2
    assert len(cells(source, where="at > '2024-03-31 18:00-04:00' or at < '2024-03-30'")["at"]) == 2


def test_time_runs_evenly_through_a_change_of_the_clocks(stored):
    hours = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin")
    for moments, step in ((hours, 3600), (MIDNIGHTS, 86_400)):
        times = loaded(stored(pd.DataFrame({"at": moments, "x": 1})), time="at").times
        assert set(np.diff(times)) == {step}


def test_periods_and_durations_keep_their_meaning(stored):
    months, waits = pd.period_range("2023-11", periods=3, freq="M"), [0.5, 26, 1]
    source = stored(pd.DataFrame({"month": months, "wait": pd.to_timedelta(waits, "h")}))
    assert cells(source) == {"month": list(months.start_time), "wait": [1800, 93_600, 3600]}


def test_categories_of_numbers_intervals_and_an_index_of_years(tmp_path):
    bands = pd.arrays.IntervalArray.from_tuples([(0, 5), (5, 9), (0, 5)])
    frame = pd.DataFrame({"zone": pd.Categorical([10, 2, 10]), "band": bands})
    frame.set_axis(pd.RangeIndex(1990, 1993, name="year")).to_parquet(path := tmp_path / "t")
    assert cells(path) == {
        "zone": ["10", "2", "10"], "band": ["(0, 5]", "(5, 9]", "(0, 5]"],
        "year": [1990, 1991, 1992],
    }  # fmt: skip


def test_a_far_date_from_spark(tmp_path):
    ends = pd.DataFrame({"ends": np.array(["2020-05-01", "9999-12-31"], "M8[us]")})
    ends.to_parquet(path := tmp_path / "t", use_deprecated_int96_timestamps=True)
    assert cells(path)["ends"] == [datetime(2020, 5, 1), datetime(9999, 12, 31)]


@pytest.mark.parametrize("blank", [[np.nan] * 2, [None] * 2, pd.Categorical([None] * 2), []])
@pytest.mark.parametrize("filled", [["a", "b"], pd.Categorical(["a", "b"]), MIDNIGHTS[:2]])
def test_a_part_with_no_values_has_no_say_in_the_type(tmp_path, blank, filled):
    for name, values in {"0": blank, "1": filled}.items():
        pd.DataFrame({"x": values, "n": range(len(values))}).to_parquet(tmp_path / name)
    assert cells(tmp_path)["x"] == [None] * len(blank) + cells(tmp_path / "1")["x"]


def test_parts_that_disagree_are_named(tmp_path):
    for name, values in {"0": ["a"], "1": pd.Categorical(["b"])}.items():
        pd.DataFrame({"x": values}).to_parquet(tmp_path / name)
    assert cells(tmp_path) == {"x": ["a", "b"]}
    pd.DataFrame({"x": [1.5]}).to_parquet(tmp_path / "2")
    with pytest.raises(InputError, match=r"about 'x'.* double in '2'"):
        cells(tmp_path)


@pytest.mark.parametrize("mark, named, kind", [
    ("_delta_log/0.json", "", "Delta"),
    ("_delta_log/0.json", "day=1", "Delta"),
    (".hoodie/hoodie.properties", "", "Hudi"),
    ("east/.hoodie_partition_metadata", "east", "Hudi"),
    ("metadata/v1.metadata.json", "", "Iceberg"),
    ("metadata/v1.metadata.json", "data", "Iceberg"),
    ("metadata/v1.metadata.json", "data/day=1", "Iceberg"),
])  # fmt: skip
def test_the_folder_of_a_table_format_is_refused(tmp_path, mark, named, kind):
    for folder in ((tmp_path / mark).parent, tmp_path / named):
        folder.mkdir(parents=True, exist_ok=True)
    saved(tmp_path, "{}", mark)
    pd.DataFrame({"x": [1, 5]}).to_parquet(tmp_path / named / "0.parquet")
    with pytest.raises(InputError, match=kind):
        loaded(tmp_path / named)


def test_row_groups_and_batches_of_other_sizes_give_the_same_rows(streaming, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 23))).add_prefix("x")
    frame.to_parquet(path := tmp_path / "table", row_group_size=90)
    pd.testing.assert_frame_equal(loaded(path).inputs, frame)


def folder_of(path, *columns):
    for at, column in enumerate(columns):
        parquet.write_table(pa.table({"x": column, "n": [at]}), path / f"{at}.parquet")
    return path


NEAR, FAR = datetime(2024, 1, 1), datetime(9999, 12, 31)


@pytest.mark.parametrize("values, types", [
    ("ab", (pa.string(), pa.string_view())),
    ("ab", (pa.string_view(), pa.large_string())),
    ("ab", (pa.dictionary(pa.int8(), pa.string()), pa.string_view())),
    ("ab", (pa.binary_view(), pa.large_binary())),
    ((NEAR, FAR), (pa.timestamp("ns"), pa.timestamp("us"))),
    ((NEAR, FAR), (pa.timestamp("ns"), pa.date32())),
    ((NEAR, FAR), (pa.timestamp("ns", "UTC"), pa.timestamp("ms", "Etc/UTC"))),
    ((NEAR, FAR), (pa.timestamp("us", "+00:00"), pa.timestamp("us", "GMT"))),
], ids=range(8))  # fmt: skip
def test_files_may_store_the_same_values_in_different_types(tmp_path, values, types):
    folder = folder_of(tmp_path, *(pa.array([v], t) for v, t in zip(values, types, strict=True)))
    assert cells(folder)["x"] == list(values)


def test_times_with_and_without_a_zone_do_not_agree(tmp_path):
    columns = (pa.array([NEAR], pa.timestamp("us", zone)) for zone in (None, "UTC"))
    with pytest.raises(InputError, match="disagree about 'x'"):
        cells(folder_of(tmp_path, *columns))
