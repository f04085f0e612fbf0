"""The table of rules: the same faults under both kinds of limit, and what only a history shows."""

import json

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support import cli
from tests.support.deliveries import as_format_2, date_of, history, parcels, recorded

DAYS, ROWS = 16, 600


def meters(day):
    """Six readings for each of 100 sites, which never vary in number. `reading` only grows."""
    rng, row = np.random.default_rng(day), np.arange(ROWS)
    return pd.DataFrame({
        "sent": date_of(day),
        "site": [f"site {n}" for n in row % 100],
        "route": 500 + row % 50,
        "tariff": rng.choice(["flat", "night", "peak"], ROWS),
        "load": rng.lognormal(3, 0.4, ROWS).round(2),
        "reading": 1000 + 7 * row + 40 * day + rng.normal(0, 5, ROWS).round(1),
        "note": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS)),
    })  # fmt: skip


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("feed"), history(DAYS, meters))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "base.json"
    kxray.baseline(meters(DAYS - 1), drop="sent", output=path)
    return path


def changed(name, value, every):
    return lambda t: t.assign(**{name: t[name].mask(t.index % every < 1, value)})


def findings(damage, base, **options):
    return kxray.check(damage(meters(DAYS)), baseline=base, **options).findings


def causes(damage, base):
    return [(f.code, *f.columns) for f in findings(damage, base) if f.echo_of is None]


SHARED = {
    "healthy": (lambda t: t, []),
    "doubled": (lambda t: pd.concat([t, t]), [("duplicate_rows",)]),
    "first blanks": (changed("load", np.nan, 20), [("emptied_column", "load")]),
    "a default": (changed("load", 20, 3), [("shifted", "load")]),
    "a code for blanks": (changed("load", -999, 25), [("out_of_range", "load")]),
    "one absurd value": (changed("load", 1e12, ROWS), [("out_of_range", "load")]),
    "a new label": (changed("tariff", "solar", 20), [("new_codes", "tariff")]),
    "a new unit": (lambda t: t.assign(load=t.load * 30), [("changed_unit", "load")]),
    "a lost label": (lambda t: t.replace("peak", "flat"), [("missing_category", "tariff")]),
}


@pytest.mark.parametrize("kind", ["feed", "table"])
@pytest.mark.parametrize("fault", SHARED)
def test_a_fault_has_one_finding_whatever_sets_the_limits(request, kind, fault):
    damage, expected = SHARED[fault]
    assert causes(damage, request.getfixturevalue(kind)) == expected


UNPRECEDENTED = {
    "5% of the rows": (lambda t: t[30:], ("row_count",)),
    "five rows twice": (lambda t: pd.concat([t, t[:5]]), ("duplicate_rows",)),
    "a label without a bin": (lambda t: t[t.site != "site 99"], ("missing_category", "site")),
    "a numeric code": (lambda t: t.replace({"route": {517: 518}}), ("missing_category", "route")),
    "three new labels": (changed("tariff", "solar", 200), ("new_codes", "tariff")),
    "one among many": (lambda t: t.replace("site 99", "site 100"), ("new_codes", "site")),
    "a new numeric code": (changed("route", 550, 200), ("new_codes", "route")),
    "filled blanks": (lambda t: t.assign(note=t.note.bfill().ffill()), ("shifted", "note")),
    "a first negative": (changed("load", -40, ROWS), ("out_of_range", "load")),
    "a total falls": (lambda t: t.assign(reading=t.reading - 45), ("changed_total", "reading")),
    "a total leaps": (lambda t: t.assign(reading=t.reading + 50), ("changed_total", "reading")),
}


@pytest.mark.parametrize("fault", UNPRECEDENTED)
def test_what_a_long_history_never_had_is_a_finding(feed, fault):
    damage, expected = UNPRECEDENTED[fault]
    assert causes(damage, feed)[0] == expected


def test_a_tolerance_lets_small_findings_pass(feed):
    assert findings(UNPRECEDENTED["a label without a bin"][0], feed, tolerance=0.03) == ()


def test_a_cause_is_named_only_if_the_evidence_singles_it_out(feed):
    def message(damage):
        return " ".join(finding.message for finding in findings(damage, feed))

    assert "loaded twice" in message(SHARED["doubled"][0])
    assert "twice" not in message(lambda t: pd.concat([t, meters(99).assign(sent=t.sent)]))
    assert "cents" in message(lambda t: t.assign(load=t.load * 100))
    assert "Check whether" not in message(SHARED["a new unit"][0])


def test_a_baseline_without_the_newer_statistics_still_judges(table, tmp_path):
    (old := tmp_path / "old.json").write_bytes(table.read_bytes())
    as_format_2(old, lambda stored: stored.pop("summary"))
    for fault in ("healthy", "doubled", "a default", "a code for blanks", "a new unit"):
        assert causes(SHARED[fault][0], old) == SHARED[fault][1]


def test_a_larger_sample_may_have_more_copies(tmp_path):
    source = pd.concat([meters(day) for day in range(4)] * 2).sample(frac=1, random_state=0)
    source = source[["load", "reading"]]
    kxray.baseline(source[:600], output=(base := tmp_path / "base.json"))
    assert kxray.check(source[600:], baseline=base).findings == ()


def test_a_double_load_shows_where_copies_are_normal(tmp_path):
    def coarse(day):
        return parcels(day, 2000).assign(fee=lambda t: t.fee.round()).drop(columns="grams")

    base = recorded(tmp_path, history(draw=coarse))
    doubled = kxray.check(pd.concat([coarse(8)] * 2), baseline=base)
    assert doubled.findings[0].code == "duplicate_rows"


def test_a_label_that_an_update_brings_is_watched_but_a_personal_one_is_not_stored(tmp_path):
    def shops(day, count):
        names = [*(f"shop {n}" for n in range(count)), "desk@example.org"]
        return pd.DataFrame({"sent": date_of(day), "shop": names * 12, "x": np.float32(day % 2)})

    base = recorded(tmp_path, pd.concat(shops(day, 70) for day in range(6)))
    kxray.baseline(pd.concat(shops(day, 71) for day in range(6, 22)), update=True, output=base)
    assert "example.org" not in base.read_text("utf-8")
    assert "'shop 70'" in kxray.check(shops(22, 70), baseline=base).findings[0].message


def test_one_of_hundreds_of_labels_may_not_vanish(tmp_path):
    def lockers(day):
        return parcels(day, 300).assign(locker=[f"L{n}" for n in range(300)])

    base = recorded(tmp_path, history(14, lockers))
    (finding,) = kxray.check(lockers(14)[1:], baseline=base).findings
    assert finding.code == "missing_category" and "'L0'" in finding.message


def test_the_counts_of_regular_labels_are_kept_for_the_latest_deliveries_only(tmp_path):
    def codes(day):
        return pd.DataFrame({"sent": date_of(day), "code": np.arange(12) % 4})

    kxray.baseline(codes(61), update=True, output=(base := recorded(tmp_path, history(61, codes))))
    deliveries = json.loads(base.read_text("utf-8"))["feed"]["deliveries"]
    counts = [delivery["columns"]["code"].get("regular_counts") for delivery in deliveries]
    assert counts == [None] * 2 + [[3] * 4] * 60


EMPTY = {
    "header.csv": lambda path: meters(0)[:0].to_csv(path, index=False),
    "none.parquet": lambda path: meters(0)[:0].to_parquet(path),
    "nothing.csv": lambda path: path.touch(),
}


@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_delivery_fails_with_a_report(feed, tmp_path, name):
    EMPTY[name](path := tmp_path / name)
    report = tmp_path / "report.json"
    assert cli.kxray("check", path, "--baseline", feed, "--accept", "-o", report).status == 3
    result = json.loads(report.read_text("utf-8"))["result"]
    assert (result["findings"][0]["code"], result["accepted"]) == ("row_count", False)


@pytest.mark.parametrize("every", [1, 3])
def test_a_date_far_ahead_is_a_finding(feed, every):
    (finding,) = findings(changed("sent", "2032-05-17", every), feed, accept=True)
    assert finding.code == "future_period"


def test_a_sample_of_a_few_rows_is_undecided_and_a_larger_one_passes(feed):
    statuses = [kxray.check(meters(DAYS), baseline=feed, max_rows=n).status for n in (4, 30, 200)]
    assert statuses == ["undefined", "undefined", "pass"]


LONG = "Returned by the customer without the original packaging"


def baskets(day):
    """Lines of 80 baskets, each in one shop. Most lines are from the north, and heavier."""
    rng = np.random.default_rng(day)
    shops = rng.choice([11, 12, 13, 14, 15, 16], 80, p=[0.25, *[0.15] * 5])
    shop = shops.repeat(rng.geometric(0.07, 80))
    is_north = rng.random(len(shop)) < 0.85
    return pd.DataFrame({
        "sent": date_of(day),
        "shop": shop,
        "area": np.where(is_north, "north", rng.choice(["south", "isles"], len(shop))),
        "kilos": rng.lognormal(np.where(is_north, 2, 1), 0.3),
        "price": np.where(rng.random(len(shop)) < 0.4, 5, rng.uniform(1, 9, len(shop)).round(2)),
        "reason": rng.choice([LONG, "Damaged"], len(shop)),
    })  # fmt: skip


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("shops"), history(DAYS, baskets))


@pytest.mark.parametrize("damage, words", [
    (lambda t: t[t.shop != 11], "'shop' has no rows with '11'"),
    (lambda t: t.assign(price=t.price.mask(t.index % 5 == 0, 4.5)), "'price' has one value, 4.5,"),
    (lambda t: t[t.area != "north"], "'area' has no rows with 'north'"),
    (lambda t: t.replace({"reason": {LONG: LONG + " (B)"}}), "packaging (B)'"),
])  # fmt: skip
def test_the_first_finding_names_the_fault_in_a_feed_of_clustered_rows(shops, damage, words):
    assert kxray.check(baskets(DAYS), baseline=shops).status == "pass"
    assert words in kxray.check(damage(baskets(DAYS)), baseline=shops).findings[0].message


def test_the_link_of_a_binned_identifier_breaks_only_if_next_to_nothing_is_left(tmp_path):
    def visits(day, shuffled=0.0):
        rng = np.random.default_rng(day)
        member = rng.integers(0, 400, 2000)
        branch = np.where(rng.random(2000) < shuffled, rng.permutation(member), member) // 100
        return pd.DataFrame({"sent": date_of(day), "member_id": member, "branch": branch})

    base = recorded(tmp_path, history(draw=visits))
    assert kxray.check(visits(8, shuffled=0.75), baseline=base).status == "pass"
    assert kxray.check(visits(8, shuffled=1), baseline=base).findings[0].code == "broken_link"
