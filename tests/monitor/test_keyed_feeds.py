"""With --key, each row of a feed is compared with its own last values."""

import json
import shutil

import pandas as pd
import pytest

import kxray
from kxray.monitor.feed import keyed_numbers
from tests.support.deliveries import date_of, history, meters, recorded, warnings_of

DAYS = 16


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("meters"), history(DAYS, meters), key="meter")


@pytest.fixture
def base(original, tmp_path):
    return shutil.copy(original, tmp_path / "feed.json")


def last_values(base):
    return json.loads(base.read_text())["feed"].get("last_values")


def keyed_findings(table, base):
    findings = kxray.check(table, baseline=base).findings
    return [(f.code, *f.columns, f.rows) for f in findings if "key" in f.code]


def test_a_gone_key_a_fall_and_a_jump_are_found_in_one_row(base):
    table = meters(DAYS).iloc[::-1].reset_index(drop=True)
    assert kxray.check(table, baseline=base).status == "pass"
    assert kxray.check(meters(DAYS + 5), baseline=base).status == "pass"
    table.loc[4, "reading"] -= 30
    table.loc[6, "load"] *= 2.5
    assert sorted(keyed_findings(table.head(99), base)) == [
        ("changed_key", "load", (7,)),
        ("changed_key", "reading", (5,)),
        ("missing_keys", "meter", None),
    ]


def test_a_small_value_that_drops_to_zero_is_found_beside_large_ones(tmp_path):
    def uneven(day):
        return meters(day).assign(load=lambda t: t.load.mask(t.index < 3, 40 * t.load))

    base, table = recorded(tmp_path, history(DAYS, uneven), key="meter"), uneven(DAYS)
    table.loc[50, "load"] = 0
    assert keyed_findings(table, base) == [("changed_key", "load", (51,))]


def test_only_the_latest_numbers_are_kept_and_the_report_says_so(base):
    result = kxray.baseline(meters(DAYS), output=base, update=True)
    stored = last_values(base)
    assert "under hashed keys" in " ".join(str(result).split()) and result.hashed_keys == 100
    assert sorted(stored["numbers"]["reading"]) == sorted(meters(DAYS).reading)
    assert "M0" not in json.dumps(stored) and stored["period"] == date_of(DAYS)


def test_the_last_values_follow_the_latest_period(base):
    assert kxray.check(meters(DAYS), baseline=base, accept=True).accepted
    accepted = last_values(base)
    kxray.baseline(meters(3).assign(reading=1.0), output=base, update=True)
    kxray.baseline(meters(DAYS).drop(columns="load"), output=base, update=True)
    assert last_values(base) == accepted
    kxray.baseline(output=base, forget=date_of(DAYS))
    assert last_values(base).keys() == {"salt"}
    assert "only after the next one" in warnings_of(kxray.check(meters(DAYS), baseline=base))
    kxray.baseline(meters(DAYS), output=base, update=True)
    assert last_values(base) == accepted


def test_nothing_is_kept_of_personal_columns_or_of_keys_that_do_not_recur(base, tmp_path):
    kxray.baseline(meters(DAYS), output=base, update=True, private="load")
    assert [*last_values(base)["numbers"]] == ["reading"]
    kxray.baseline(meters(DAYS + 1), output=base, update=True, private="meter")
    assert last_values(base) is None
    table = history(9, meters).assign(meter=lambda t: t.meter + t.sent)
    base = recorded(tmp_path, table.head(800), key="meter", replace=True)
    assert last_values(base) is None and keyed_findings(table.tail(100), base) == []


def test_beyond_the_size_limit_the_same_sample_of_keys_is_followed(tmp_path, monkeypatch):
    monkeypatch.setattr(keyed_numbers, "MOST_KEYED_CELLS", 90)
    base = recorded(tmp_path, history(DAYS, meters), key="sent,meter")
    assert len(last_values(base)["hashes"]) == 30
    assert keyed_findings(meters(DAYS), base) == []
    others = pd.concat([meters(DAYS).head(50), meters(DAYS).head(50).assign(meter=range(50))])
    assert ("missing_keys", "meter", None) in keyed_findings(others, base)
