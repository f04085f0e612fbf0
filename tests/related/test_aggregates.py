"""The derived columns, against values worked out by hand, by pandas and by the saved query."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kxray.io.samples import ReservoirLimits
from kxray.related import derived as deriving
from kxray.related import sources
from kxray.related.times import DAY
from kxray.related.totals import reduce_ranges
from kxray.related.windows import suitable_spans
from tests.support.databases import START, by_query, database, derived_from


def assert_query_agrees(main, tables, readable=None, **options):
    """`readable` has the tables as DuckDB gets them. The main table's `row` numbers its rows."""
    derived, _ = derived_from(main, tables, **options)
    ours = derived.values(derived.tables.main_rows, exact=True)
    theirs = (
        by_query(derived, readable or {"main_table": main, **tables})
        .astype({"row": int})
        .sort_values("row")
    )
    for name, column in ours.items():
        if column.dtype == "category":
            assert column.astype(object).fillna("").tolist() == theirs[name].fillna("").tolist()
        else:
            expected = theirs[name].astype(float).to_numpy()
            assert column.to_numpy() == pytest.approx(expected, abs=1e-9, nan_ok=True), name
    return derived


def numbered(main):
    return main.assign(row=np.arange(len(main)))


def test_by_hand():
    days = ["2024-01-01", "2024-01-21", "2024-01-21", "2024-01-31", "2024-02-10", "2024-01-30"]
    orders = pd.DataFrame({"who": list("aaaaab"), "day": days, "price": [1, 2, 4, 8, 16, np.nan]})
    main = pd.DataFrame(
        {"who": list("aabc"), "on": ["2024-01-31", "2024-02-01", "2024-01-31", "2024-01-31"]}
    )
    _, values = derived_from(main, {"orders": orders}, as_of="on")
    nan = np.nan
    expected = {
        "count_all": [3, 4, 1, 0],
        "count_last": [2, 1, 1, 0],
        "days_since_last": [10, 1, 1, nan],
        "days_since_first": [30, 31, 1, nan],
        "mean_gap_days": [20, 15, nan, nan],
        "price.sum_all": [7, 15, 0, 0],
        "price.mean_all": [7 / 3, 15 / 4, nan, nan],
        "price.last": [3, 8, nan, nan],
        "price.max_all": [4, 8, nan, nan],
        "price.sum_14d": [6, 14, 0, 0],
        "price.blank_share_all": [0, 0, 1, nan],
    }
    for name, column in expected.items():
        assert values[f"orders.{name}"].tolist() == pytest.approx(column, nan_ok=True), name


def test_windows_and_labels_against_pandas():
    main, tables = database()
    _, values = derived_from(main, tables, as_of="cutoff")
    orders = tables["orders"].merge(tables["articles"], how="left")
    for row, (client, cutoff) in enumerate(main.itertuples(index=False)):
        earlier = orders[(orders.client == client) & (orders.placed < cutoff)]
        recent = earlier[earlier.placed >= cutoff - pd.Timedelta(days=30)]
        latest = earlier[earlier.placed.isin(earlier.placed.drop_duplicates().nlargest(5))]
        expected = {
            "price.sum_30d": recent.price.sum(),
            "price.mean_last5": latest.price.mean(),
            "price.min_all": earlier.price.min(),
            "article.distinct_all": earlier.article.nunique(),
            "channel=web.count_30d": (recent.channel == "web").sum(),
            "articles.used=True.share_all": earlier.used.eq(True).mean(),
            "articles.grams.mean_30d": recent.grams.mean(),
        }
        found = [values.loc[row, f"orders.{name}"] for name in expected]
        assert found == pytest.approx([*expected.values()], rel=1e-5, abs=1e-6, nan_ok=True)


def in_zone(main, tables):
    def local(times, hours):
        universal = (times + pd.to_timedelta(hours, "h")).dt.tz_localize("UTC")
        return universal.dt.tz_convert("Asia/Kolkata")

    orders = tables["orders"].assign(placed=lambda t: local(t.placed, t.index % 24))
    return main.assign(cutoff=local(main.cutoff, 7)), tables | {"orders": orders}


def as_numbers(convert):
    def change(main, tables):
        orders = tables["orders"].assign(placed=lambda t: convert(t.placed))
        return main.assign(cutoff=convert(main.cutoff)), {
            "orders": orders.rename(columns={"placed": "cutoff"})
        }

    return change


def with_lines_and_profiles(main, tables):
    rng, orders = np.random.default_rng(1), tables["orders"].drop(columns="article")
    lines = pd.DataFrame(
        {
            "order_id": rng.integers(400, size=700),
            "article": rng.choice(list("abc"), 700),
            "units": rng.integers(1, 5, 700),
        }
    )
    returns = pd.DataFrame(
        {"order_id": range(0, 400, 3), "sent": orders.placed[::3].to_numpy() + pd.Timedelta(days=9)}
    )
    profiles = pd.DataFrame(
        {"client": range(100, 120), "tier": list("xy") * 10, "height": rng.random(20)}
    )
    articles = tables["articles"].assign(launched=START + pd.to_timedelta(np.arange(6) * 20, "D"))
    return main, {
        "orders": orders.assign(order_id=range(400)),
        "lines": lines,
        "returns": returns,
        "profiles": profiles,
        "articles": articles,
    }


def with_odd_names(main, tables):
    orders = tables["orders"].rename(columns={"price": 'a "b"\n-- {x}', "channel": "key"})
    orders["key"] = orders["key"].replace({"post": "'); DROP TABLE t; --\nx"})
    return main, {'my "orders"; --': orders}


VARIANTS = {
    "plain": lambda *given: given,
    "zones": in_zone,
    "a cutoff within a day": lambda main, tables: (
        main.assign(cutoff=main.cutoff + pd.Timedelta(hours=9)),
        tables,
    ),
    "years": as_numbers(lambda times: 1990 + (times - START).dt.days // 5),
    "yyyymmdd": as_numbers(lambda times: times.dt.strftime("%Y%m%d").astype(int)),
    "unix time": as_numbers(lambda times: (times - pd.Timestamp("1970")) // pd.Timedelta("1s") + 7),
    "months": lambda main, tables: (
        main,
        {
            "orders": tables["orders"].assign(
                placed=lambda t: t.placed.dt.to_period("M").dt.start_time
            )
        },
    ),
    "local midnights": lambda main, tables: (
        main,
        {
            "orders": tables["orders"].assign(
                placed=lambda t: (t.placed - pd.Timedelta(hours=2)).dt.tz_localize("UTC")
            )
        },
    ),
    "placeholders": lambda main, tables: (
        main,
        {
            "orders": tables["orders"].assign(
                placed=lambda t: t.placed.mask(t.index < 30, pd.Timestamp("1900"))
            )
        },
    ),
    "no dates": lambda main, tables: (
        main,
        tables | {"orders": tables["orders"].drop(columns="placed")},
    ),
    "padded keys": lambda main, tables: (
        main.assign(client=main.client.map("{:06}".format)),
        tables,
    ),
    "details and descriptions": with_lines_and_profiles,
    "odd names": with_odd_names,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_query_gives_every_column(variant):
    main, tables = VARIANTS[variant](*database(2))
    derived = assert_query_agrees(numbered(main), tables, as_of="cutoff")
    assert all(derived.of_table(name) for name in tables)


def test_the_query_follows_a_key_of_two_columns():
    main, tables = database()
    main, orders = numbered(main.assign(way="web")), {"orders": tables["orders"]}
    links = ("orders.client=client", "orders.channel=way")
    derived = assert_query_agrees(main, orders, as_of="2023-06-01", link=links)
    assert derived.tables.links[0].columns == ("client", "channel")


def test_the_query_cleans_a_csv_as_kxray_did(tmp_path):
    main, tables = database(3)
    orders = tables["orders"].assign(
        price=lambda t: t.price.abs().mask(t.index % 17 == 0, -9999).astype(object).fillna("NA"),
        channel=lambda t: t.channel.mask(t.index % 7 == 0, "WEB").mask(
            t.index % 11 == 0, "unknown"
        ),
    )
    paths = {"task": tmp_path / "task.csv", "orders": tmp_path / "orders.csv"}
    numbered(main).to_csv(paths["task"], index=False)
    orders.to_csv(paths["orders"], index=False)
    options = {"as_of": "cutoff", "na": ("unknown",)}
    derived = assert_query_agrees(str(paths["task"]), [str(paths["orders"])], paths, **options)
    assert derived.tables.sources["orders"].cleanings["price"].blank_numbers >= {-9999}


def test_nothing_from_a_keys_last_cutoff_on_matters():
    main, tables = database(4)
    orders = tables["orders"]
    is_early = orders.placed < orders.client.map(main.groupby("client").cutoff.max())
    late = pd.concat([orders[~is_early]] * 9).assign(price=1e7, channel="new", article="a")
    changed = tables | {"orders": pd.concat([orders[is_early], late])}
    before, after = (derived_from(main, each, as_of="cutoff")[1] for each in (tables, changed))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_neither_order_nor_threads_nor_streaming_matters(monkeypatch):
    main, tables = database(5, orders=3000)
    tables["orders"]["price"] *= np.random.default_rng(0).lognormal(0, 6, 3000)

    def exact_values(tables, jobs):
        derived, _ = derived_from(main, tables, as_of="cutoff", jobs=jobs)
        return derived.values(derived.tables.main_rows, exact=True), derived.tables

    whole, _ = exact_values(tables, 1)
    monkeypatch.setattr(sources, "_SAMPLED_CELLS", 2000)
    monkeypatch.setattr("kxray.io.formats.reader.BATCH_CELLS", 2000)
    limits = "kxray.io.samples.RESERVOIR_LIMITS"
    monkeypatch.setattr(limits, ReservoirLimits(whole_table_cells=1000, min_sample_rows=100))
    streamed, related = exact_values(
        {n: t.sample(frac=1, random_state=0) for n, t in tables.items()}, 3
    )
    assert related.sources["orders"].sample.rows.is_sample
    pd.testing.assert_frame_equal(whole, streamed, check_exact=True)


@pytest.mark.parametrize(
    ("times", "cutoff"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-02", "2024-01-03 08:30"], "2024-01-02 15:00"),
        (["2023-12", "2024-01", "2024-01", "2024-02"], "2024-01-10"),
        (["2023-01-01", "2024-01-01", "2024-01-01", "2025-01-01"], "2024-06-01"),
        (
            ["2024-03-01T23:00Z", "2024-04-01T22:00Z", "2024-04-01T22:00Z", "2024-04-05T22:00Z"],
            "2024-04-02",
        ),
        (["2024-01-01", "1900-01-01", "1970-01-01", "2024-01-05"], "2024-01-02"),
    ],
    ids=["days", "months", "years", "local midnights", "placeholders"],
)
def test_an_event_that_may_be_after_the_cutoff_is_not_seen(times, cutoff):
    orders = pd.DataFrame({"who": list("aabb"), "day": times})
    _, values = derived_from(pd.DataFrame({"who": list("ab")}), {"orders": orders}, as_of=cutoff)
    assert values["orders.count_all"].tolist() == [1, 0]


def test_past_the_limit_the_usual_columns_stay(monkeypatch):
    monkeypatch.setattr(deriving, "MOST_DERIVED_COLUMNS", 40)
    derived, values = derived_from(*database(), as_of="cutoff")
    assert len(values.columns) <= 40 and "orders.days_since_last" in values
    assert "Up to 40 columns" in derived.warnings[0].message


def test_personal_values_are_counted_and_never_named():
    main, tables = database()
    orders = tables["orders"].assign(email=lambda t: t.article + "@mail.test")
    _, values = derived_from(main, {"orders": orders}, as_of="cutoff", private=("orders.article",))
    assert not [name for name in values if "@" in name or "article=" in name]
    assert "orders.article.distinct_all" in values


@settings(max_examples=30)
@given(st.lists(st.integers(-99, 99), min_size=1, max_size=40), st.data())
def test_ranges_are_reduced_as_slices_are(values, data):
    ends = np.array(data.draw(st.lists(st.integers(0, len(values)), min_size=1, max_size=9)))
    starts, array = ends // 3, np.array(values, float)
    slices = [values[start:end] for start, end in zip(starts, ends, strict=True)]
    assert reduce_ranges(np.add, array, starts, ends, 0).tolist() == [*map(sum, slices)]
    highest = [max(each, default=-100) for each in slices]
    assert reduce_ranges(np.fmax, array, starts, ends, -100).tolist() == highest


@pytest.mark.parametrize(
    ("recent", "oldest", "is_date", "names"),
    [
        (DAY / 2000, DAY / 3, True, "1min 10min 1h 3h 6h"),
        (4 * DAY, 300 * DAY, True, "7d 14d 30d 90d 180d"),
        (1, 15, False, "1y 2y 3y 5y 10y"),
    ],
)
def test_windows_suit_the_time_scale(recent, oldest, is_date, names):
    spans = suitable_spans(np.array([recent]), np.array([oldest]), np.array([2001.0]), is_date)
    assert [window.name for window in spans] == names.split()
