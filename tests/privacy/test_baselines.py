"""A baseline's file holds no personal value. Every value is made up."""

import re

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support.deliveries import as_format_2, history, parcels, recorded

PLANTED = re.compile(r"example\.org|Marrowby|\b7\d{9}\b")


def with_people(day):
    table, who = parcels(day), np.random.default_rng(day).integers(15, size=200)
    return table.assign(
        contact=[f"sender{n}@example.org" for n in who],
        last_name=[f"Marrowby{'abc'[n % 3]}" for n in who],
        phone=7_700_900_000 + 10_007 * who,
        hub=table.hub.mask(table.index % 10 == 0, "desk@example.org"),
    )


def planted_in(path):
    return PLANTED.findall(path.read_text("utf-8"))


@pytest.mark.parametrize("period", [None, "sent"])
def test_personal_columns_are_watched_without_their_values(tmp_path, period):
    table, path = history(draw=with_people), tmp_path / "base.json"
    kxray.baseline(table, period=period, drop=[] if period else "sent", output=path)
    assert planted_in(path) == []
    assert kxray.check(with_people(8), baseline=path).status == "pass"
    (finding,) = kxray.check(with_people(8).assign(phone=np.nan), baseline=path).findings
    assert (finding.code, finding.columns) == ("emptied_column", ("phone",))


@pytest.mark.parametrize(
    "target", [{"target": "last_name"}, {"target": "fee", "prediction": "guess"}]
)
def test_an_older_baseline_loses_them_when_it_is_updated(tmp_path, target):
    def scored(day):
        return with_people(day).assign(guess=lambda t: t.grams / 100 + 0.5)

    path = recorded(tmp_path, history(draw=scored), public="*", **target)
    as_format_2(path)
    assert planted_in(path)
    kxray.baseline(scored(8), update=True, output=path)
    assert planted_in(path) == []
    assert kxray.check(scored(9), baseline=path).status == "pass"


def test_new_columns_bring_none_even_if_the_report_may_show_them(tmp_path):
    path = recorded(tmp_path)
    night = with_people(8).assign(hub=parcels(8).hub)
    assert kxray.check(night, baseline=path, accept=True, public="*").accepted
    kxray.baseline(pd.concat(map(with_people, (9, 10))), update=True, output=path)
    assert planted_in(path) == []


def test_private_and_public_are_remembered(tmp_path):
    path = recorded(tmp_path, history(draw=with_people), private="gram*", public="last_name")
    kxray.baseline(with_people(8), update=True, private="hub", output=path)
    renamed = (
        with_people(9).rename(columns={"hub": "site"}).assign(grams_note=["odd", "even"] * 100)
    )
    kxray.baseline(renamed, update=True, output=path)
    stored = path.read_text("utf-8")
    assert "Marrowbya" in stored and not re.search('"east"|"odd"', stored)
    assert "heavy" not in str(kxray.check(renamed.assign(grams="heavy"), baseline=path))


def test_a_personal_filter_is_not_stored_and_must_be_given_again(tmp_path):
    where = "contact != 'sender1@example.org'"
    path = recorded(tmp_path, history(draw=with_people), where=where)
    assert planted_in(path) == []
    with pytest.raises(kxray.InputError, match="Give it again"):
        kxray.check(with_people(8), baseline=path)
    assert kxray.check(with_people(8), baseline=path, where=where, accept=True).accepted
    assert planted_in(path) == []


@pytest.mark.parametrize(
    "options",
    [{"target": "last_name"}, {"period": "contact"}, {"target_where": "phone == 7700900000"}],
)
def test_a_role_that_needs_personal_values_is_refused(options):
    with pytest.raises(kxray.InputError, match="--public"):
        kxray.baseline(history(draw=with_people), **{"period": "sent"} | options)
