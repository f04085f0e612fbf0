"""A feed's baseline follows new, renamed and dropped columns and labels, without the old rows."""

import json

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support.deliveries import date_of, history, parcels, recorded, warnings_of


@pytest.fixture
def base(tmp_path):
    return recorded(tmp_path)


def codes(table, base):
    return [(f.code, *f.columns) for f in kxray.check(table, baseline=base).findings]


def test_a_new_column_is_accepted_and_then_watched(base):
    def wider(day):
        return parcels(day).assign(stops=np.random.default_rng(-day % 99).poisson(30, 200))

    assert all(kxray.check(wider(day), baseline=base, accept=True).accepted for day in range(8, 14))
    assert codes(wider(14).assign(stops=np.nan), base) == [("emptied_column", "stops")]
    assert codes(parcels(14), base) == [("missing_column", "stops")]


def test_a_renamed_column_keeps_its_history(base):
    def renamed(day):
        return parcels(day).rename(columns={"grams": "mass"})

    assert codes(renamed(8), base) == [("missing_column", "grams")]
    updated = kxray.baseline(renamed(8), update=True, output=base)
    assert "'grams' was renamed to 'mass'" in warnings_of(updated)
    assert codes(renamed(9), base) == []
    assert codes(renamed(9).assign(mass=lambda t: t.mass / 1000), base) == [
        ("changed_unit", "mass")
    ]


def test_a_dropped_column_is_not_required_but_is_judged_if_it_returns(base):
    kxray.baseline(parcels(8).drop(columns="fee"), update=True, output=base)
    assert codes(parcels(9).drop(columns="fee"), base) == []
    assert codes(parcels(9).assign(fee=lambda t: 100 * t.fee), base) == [("changed_unit", "fee")]


def test_a_period_that_is_resent_with_fewer_columns_keeps_the_others(base):
    before = base.read_bytes()
    kxray.baseline(parcels(7)[["sent", "hub"]], update=True, output=base)
    assert base.read_bytes() == before


def test_a_label_that_lasts_becomes_normal_and_may_not_vanish(tmp_path):
    def scored(day):
        return parcels(day).assign(cost=lambda t: t.fee + t.index % 3, guess=lambda t: t.fee + 1)

    def with_depot(day):
        return scored(day).assign(hub=lambda t: t.hub.mask(t.index % 5 == 0, "north"))

    base = recorded(tmp_path, history(draw=scored), target="cost", prediction="guess")
    kxray.baseline(with_depot(8), update=True, output=base)
    assert "north" not in base.read_text("utf-8")
    kxray.baseline(with_depot(9), update=True, output=base)
    last = json.loads(base.read_text("utf-8"))["feed"]["deliveries"][-1]
    assert last["columns"]["hub"]["counts"][3:] == [40, 0, 0]
    kxray.baseline(pd.concat(map(with_depot, range(10, 22))), update=True, output=base)
    assert codes(with_depot(22), base) == []
    assert codes(scored(22), base) == [("missing_category", "hub")]


def test_a_column_of_one_night_is_not_required(base):
    assert kxray.check(
        parcels(8).assign(trace=lambda t: t.fee / 3), baseline=base, accept=True
    ).accepted
    assert codes(parcels(9), base) == []


def test_a_column_that_one_run_drops_is_neither_learned_nor_let_go(base):
    for table in (
        parcels(8).drop(columns="fee"),
        *(parcels(d).assign(fee=987000 + np.arange(200)) for d in (9, 10)),
    ):
        assert kxray.check(table, baseline=base, accept=True, drop="fee").accepted
    assert codes(parcels(11).drop(columns="fee"), base) == [("missing_column", "fee")]
    assert "987000" not in base.read_text("utf-8")


@pytest.mark.parametrize("order", [(8, 9), (9, 8)])
def test_forgetting_undoes_a_new_name_column_and_label(base, order):
    before = json.loads(base.read_text("utf-8"))
    for day in (8, 9):
        table = parcels(day).rename(columns={"grams": "mass"}).assign(kind=["a", "b"] * 100)
        kxray.baseline(table.replace({"hub": {"port": "dock"}}), update=True, output=base)
    assert "dock" in base.read_text("utf-8")
    results = [kxray.baseline(base, forget=date_of(day), output=base) for day in order]
    assert "'mass' is called 'grams' again" in warnings_of(results[-1])
    after = json.loads(base.read_text("utf-8"))
    assert after["columns"] == before["columns"]
    assert after["feed"]["deliveries"] == before["feed"]["deliveries"]


@pytest.mark.parametrize("mix_up", [
    lambda t: t.rename(columns={"grams": "phone", "phone": "grams"}),
    lambda t: t.rename(columns={"hub": "phone", "phone": "hub"}),
    lambda t: t.assign(grams=t.grams.mask(t.index == 3, t.phone)),
])  # fmt: skip
def test_personal_cells_in_another_column_are_not_stored(tmp_path, mix_up):
    def called(day):
        return parcels(day).assign(slot=np.arange(200), phone=7700900100 + np.arange(200) % 10)

    base = recorded(tmp_path, history(draw=called), key="slot")
    for day in (8, 9):
        result = kxray.baseline(mix_up(called(day)), update=True, output=base)
    assert "look personal" in warnings_of(result)
    assert "770090" not in base.read_text("utf-8")
