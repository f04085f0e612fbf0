"""Keys and times are inferred where there is one sensible answer, and refused where not."""

import pandas as pd
import pytest

from kxray.core import InputError
from kxray.related.warnings import link_warnings
from tests.support.databases import database, derived_from, linked

MAIN, TABLES = database()
ORDERS = TABLES["orders"]


def links_of(main, tables, **options):
    related = linked(main, tables, **{"as_of": "cutoff"} | options)
    return {
        link.table: (*link.columns, link.parent, *link.parent_columns) for link in related.links
    }


def warnings_of(main, tables, **options):
    related = linked(main, tables, **{"as_of": "cutoff"} | options)
    return {warning.code: warning.message for warning in link_warnings(related)}


def test_a_shared_column_is_the_key_and_a_second_hop_is_found():
    assert links_of(MAIN, TABLES) == {
        "orders": ("client", None, "client"),
        "articles": ("article", "orders", "article"),
    }
    assert "no dates in 'articles'" in warnings_of(MAIN, TABLES)["undated_table"]


def test_an_attribute_of_the_key_is_no_key():
    main, orders = (t.assign(country=t.client % 3) for t in (MAIN, ORDERS))
    articles = TABLES["articles"].assign(country=[0, 1, 2] * 2)
    assert links_of(main, {"orders": orders, "articles": articles}) == links_of(MAIN, TABLES)


def test_a_column_named_after_a_table_refers_to_its_id(tmp_path):
    MAIN.rename(columns={"client": "id"}).to_csv(path := tmp_path / "clients.csv", index=False)
    orders = ORDERS.rename(columns={"client": "client_id", "article": "article_id"})
    tables = {
        "orders": orders.assign(id=orders.index),
        "articles": TABLES["articles"].rename(columns={"article": "id"}),
    }
    assert links_of(str(path), tables) == {
        "orders": ("client_id", None, "id"),
        "articles": ("id", "orders", "article_id"),
    }


def test_undated_lines_take_the_time_of_their_order():
    orders = ORDERS[["client", "placed"]].assign(number=ORDERS.index)
    lines = pd.concat([orders, orders]).drop(columns="placed").assign(units=range(800))
    related = linked(MAIN, {"orders": orders, "lines": lines}, as_of="cutoff")
    assert related.time_of("lines").full_name == "orders.placed"


def test_a_shared_category_is_not_taken_for_a_key_that_is_spelled_otherwise():
    main, orders = (t.assign(shop=t.client % 3).reset_index() for t in (MAIN, ORDERS))
    main = main.rename(columns={"client": "client_id"})
    found = links_of(main, {"orders": orders.rename(columns={"client": "ClientID"})})
    assert found == {"orders": ("ClientID", None, "client_id")}
    with pytest.raises(InputError, match=r"shares 'shop'.*--link 'orders.client=client_id'"):
        links_of(main, {"orders": orders})


def test_a_dated_row_for_each_key_may_have_been_updated():
    profiles = ORDERS.drop_duplicates("client")
    assert "may have been updated" in warnings_of(MAIN, {"profiles": profiles})["undated_table"]


def test_the_target_is_no_key():
    main, orders = (t.assign(y=t.index % 40) for t in (MAIN, ORDERS))
    assert links_of(main, {"orders": orders}, target="y") == {"orders": ("client", None, "client")}


def test_stated_links_and_times():
    orders = ORDERS.rename(columns={"client": "buyer"}).assign(paid=ORDERS.placed)
    articles = TABLES["articles"].rename(columns={"article": "code"})
    tables, links = (
        {"orders": orders, "articles": articles},
        ("orders.buyer=client", "articles.code=orders.article"),
    )
    related = linked(MAIN, tables, as_of="cutoff", link=links, when=("orders.paid",))
    assert related.time_of("orders").name == "paid" and related.link_of("articles")[1].matched == 6
    assert any("'orders.placed': further dates" in w.message for w in link_warnings(related))


@pytest.mark.parametrize("spell", ["{:06}".format, "{:.1f}".format, " {} ".format])
def test_keys_of_another_type_match(spell):
    expected = derived_from(MAIN, TABLES, as_of="cutoff")[1]
    tables = TABLES | {"orders": ORDERS.assign(client=ORDERS.client.map(spell))}
    pd.testing.assert_frame_equal(derived_from(MAIN, tables, as_of="cutoff")[1], expected)
    assert ("merged_labels" in warnings_of(MAIN, tables)) == spell(1).startswith("0")


@pytest.mark.parametrize(("mark", "decimal"), [(",", "."), (".", ","), ("\xa0", ".")])
def test_keys_with_thousands_marks_match(mark, decimal):
    main, orders = (t.assign(client=t.client + 890) for t in (MAIN, ORDERS[["client", "placed"]]))
    marked = orders.assign(client=[f"{key:,}".replace(",", mark) for key in orders.client])
    plain, found = (
        derived_from(main, {"orders": t}, as_of="cutoff", decimal=decimal)[1]
        for t in (orders, marked)
    )
    pd.testing.assert_frame_equal(found, plain)


def test_keys_that_differ_only_in_zeros_stay_apart():
    main = pd.DataFrame({"code": ["007", "7", "08"]})
    events = pd.DataFrame({"code": ["007", "7", "7", "8"], "size": [1, 2, 3, 4]})
    assert derived_from(main, {"events": events})[1]["events.count"].tolist() == [1, 2, 0]


def test_utc_beside_no_zone_is_reported():
    for placed in (ORDERS.placed.dt.tz_localize("UTC"), ORDERS.placed.dt.strftime("%FT%TZ")):
        assert (
            "taken as UTC"
            in warnings_of(MAIN, {"orders": ORDERS.assign(placed=placed)})["time_zone"]
        )


def test_rows_without_a_time_are_reported():
    orders = ORDERS.assign(placed=ORDERS.placed.mask(ORDERS.index < 7))
    assert "Left out 7 rows of 'orders'" in warnings_of(MAIN, {"orders": orders})["blank_time"]


REFUSALS = {
    "no cutoff": ({}, {"as_of": None}, "--as-of"),
    "years without a cutoff": (
        {"placed": None, "year": 2000 + ORDERS.index % 9},
        {"as_of": None},
        "dated by 'year'",
    ),
    "unreadable dates": (
        {"placed": None, "order_date": "week " + ORDERS.article},
        {},
        "needs dates or numbers",
    ),
    "numbers with no time": ({"placed": None}, {"as_of": "40"}, "--when 'orders.COLUMN'"),
    "no match": (
        {"client": ORDERS.client + 900},
        {},
        "No 'client' \\(such as '1000'\\) of 'orders'",
    ),
    "no key": ({"client": None}, {}, "no key in common.*--link"),
    "two dates": ({"paid": ORDERS.placed}, {}, "--when 'orders.placed'"),
    "a zone on one side": (
        {"placed": ORDERS.placed.dt.tz_localize("Asia/Tokyo")},
        {},
        "have a time zone",
    ),
    "a number for a date": ({}, {"as_of": "2023"}, "are numbers"),
    "an ambiguous cutoff": ({}, {"as_of": "04/05/2023"}, "day or the month first"),
    "a mistyped cutoff": ({}, {"as_of": "cutof"}, "Did you mean 'cutoff'"),
    "a mistyped table": ({}, {"when": ("order.placed",)}, "Did you mean 'orders'"),
    "no earlier event": ({}, {"as_of": "2001-01-01"}, "no row has an event before"),
    "a word among numbers": ({"price": ["lots", *map(str, range(399))]}, {}, "'orders.price'"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(case):
    changes, options, message = REFUSALS[case]
    orders = ORDERS.assign(**changes).dropna(axis=1, how="all")
    with pytest.raises(InputError, match=message):
        derived_from(MAIN, {"orders": orders}, **{"as_of": "cutoff"} | options)


def test_two_possible_keys_are_refused():
    main, orders = (t.assign(branch=t.index % 29) for t in (MAIN, ORDERS))
    with pytest.raises(InputError, match=r"could be 'client' and 'branch'.*--link"):
        linked(main, {"orders": orders}, as_of="cutoff")


def test_a_description_with_a_repeated_key_is_refused():
    articles = pd.concat([TABLES["articles"], TABLES["articles"][:1]])
    with pytest.raises(InputError, match="repeats both in 'articles', as 'a' does"):
        linked(MAIN, TABLES | {"articles": articles}, as_of="cutoff")


def test_too_many_tables_are_refused_before_any_is_read():
    with pytest.raises(InputError, match="up to 20 tables"):
        linked(MAIN, [f"absent{number}.csv" for number in range(21)])
