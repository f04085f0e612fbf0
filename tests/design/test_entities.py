"""Rows that repeat entities are found, with an id or without, and independent rows left alone."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from kxray.design.entities.variance import between_groups
from tests.support import known
from tests.support.tables import warned

SHOPS, VISITS = 150, 6


def panel(seed=0, **draws):
    """A third of y's variance is x's, a third the shop's own, and a third noise."""
    rng = np.random.default_rng(seed)
    shop = np.repeat(np.arange(SHOPS), VISITS)
    x, noise = rng.normal(size=(2, len(shop)))
    columns = {name: draw(rng, shop) for name, draw in draws.items()}
    return pd.DataFrame(columns).assign(x=x, y=x + rng.normal(size=SHOPS)[shop] + noise)


def named(rng, shop):
    return rng.permutation(SHOPS)[shop]


def measured(rng, shop):
    return rng.normal(size=SHOPS)[shop]


def coarse(rng, shop):
    return rng.integers(4, size=SHOPS)[shop]


def drifting(rng, shop):
    return measured(rng, shop) + 0.01 * rng.normal(size=len(shop))


def counter(rng, shop):
    return np.tile(np.arange(VISITS), SHOPS)


def entities(table, **options):
    return warned(kxray.inspect(table, target="y", **options), "repeated_entities")


@pytest.mark.parametrize(("draws", "shuffled", "columns", "sign"), [
    ({"shop_id": named}, True, {"shop_id"}, "the same 'shop_id'"),
    ({"area": measured}, True, {"area"}, "the same 'area'"),
    (dict.fromkeys("abcdef", coarse), True, set("abcdef"), "agree in"),
    (dict.fromkeys("abc", drifting), True, set("abc"), "near copies"),
    ({"a": drifting, "visit": counter}, False, {"a"}, "adjacent rows"),
])  # fmt: skip
def test_each_sign_of_an_entity_is_found_and_named(draws, shuffled, columns, sign):
    table = panel(**draws)
    (notice,) = entities(table.sample(frac=1, random_state=0) if shuffled else table)
    assert set(notice.columns) == columns and sign in notice.message


@pytest.mark.parametrize("family", ["weekends", "a slope for each level", "ripples", "chequers"])
@pytest.mark.parametrize("seed", range(2))
def test_independent_rows_are_left_alone_when_rounded_and_sorted(family, seed):
    table = known.table(family, 1500, seed)
    assert not entities(table.assign(x0=table.x0.round(2)).sort_values("x0"))


def test_entities_that_say_nothing_of_the_target_or_are_already_grouped_raise_no_warning():
    table = panel(shop_id=named, area=measured)
    assert not entities(table.assign(y=table.x + np.random.default_rng(1).normal(size=len(table))))
    assert not entities(table, group="shop_id")


def test_the_variance_between_groups_is_measured_and_a_trend_along_them_is_not():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(2000), 5)
    noise, own = rng.normal(size=(len(codes), 1)), rng.normal(size=(2000, 1))[codes]
    assert between_groups(own + noise, codes, 2).share == approx(0.5, abs=0.05)
    assert between_groups(codes[:, None] / 500 + noise, codes, 2).share == approx(0, abs=0.02)


def test_achievable_holds_entities_out_and_gives_both_scores():
    table = panel(shop_id=named, a=measured, b=measured)
    found = kxray.achievable(table, target="y", effort="quick", jobs=1)
    new = found.unseen.metrics["r2"]
    grouped = kxray.achievable(table, target="y", effort="quick", jobs=1, group="shop_id")
    assert new.low < grouped.metrics["r2"].reached.value < new.high < 0.4
    assert found.metrics["r2"].reached == new and found.as_given.metrics["r2"].reached.value > 0.45
    assert (found.split.kind, found.split.columns, found.split.chosen) == (
        "group",
        ("shop_id",),
        True,
    )
    assert (found.unseen.columns, found.unseen.entities) == (("shop_id",), SHOPS)
    assert "tested on unseen groups" in found.headline and "--split random" in found.headline
    told = kxray.achievable(table, target="y", effort="quick", jobs=1, split="random")
    assert told.metrics["r2"].reached.value > 0.45
    assert told.as_given is told.unseen is None and not warned(told, "repeated_entities")


def test_a_plain_category_stays_an_input_unless_its_rows_come_in_runs():
    table = panel(shop=lambda rng, shop: [f"s{code}" for code in named(rng, shop)])
    assert entities(table) and not entities(table.sample(frac=1, random_state=0))
    assert not entities(panel(order_hour=lambda rng, shop: shop))


@pytest.mark.parametrize("shops", [30, SHOPS])
def test_what_is_constant_within_an_entity_is_no_leak_of_its_constant_target(shops):
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.repeat(np.arange(shops), 25))
    area, is_closed = rng.normal(size=shops), rng.random(shops) < 0.5
    table = pd.DataFrame({"shop_id": shop, "area": area[shop], "y": is_closed[shop]})
    table["x"] = rng.normal(size=len(shop))
    assert entities(table) and not warned(kxray.inspect(table, target="y"), "leak")


def test_a_few_named_patients_are_entities_and_crossed_categories_are_not():
    rng = np.random.default_rng(0)
    (one, other), noise = rng.integers(15, size=(2, 900)), rng.normal(size=900)
    assert entities(pd.DataFrame({"patient": one % 7, "y": 2 * np.sin(5 * (one % 7)) + noise}))
    cells = rng.normal(size=(15, 15))[one, other]
    assert not entities(pd.DataFrame({"soil": one, "seed": other, "y": 2 * cells + noise}))


def test_coarse_traits_reveal_entities_beside_a_fine_measurement_that_drifts():
    def rounded(spread):
        return lambda rng, shop: (spread * measured(rng, shop)).round()

    def weight(rng, shop):
        return (14 * measured(rng, shop) + rng.normal(size=len(shop))).round(1)

    table = panel(a=rounded(12), b=rounded(8), c=coarse, weight=weight).round({"x": 1})
    assert set(entities(table.sample(frac=1, random_state=0))[0].columns) == set("abc")


def test_entities_are_found_behind_a_leak():
    found = kxray.inspect(panel(shop_id=named).eval("total = 2 * y"), target="y")
    roles = {column.name: column.role for column in found.run.input.columns}
    assert roles == {"shop_id": "group", "x": "input", "y": "target", "total": "ignored"}


def test_near_copies_of_noise_hold_nothing_for_new_rows():
    rng = np.random.default_rng(0)
    table = pd.concat(
        [known.numbered(rng.normal(size=(300, 5))).assign(y=rng.normal(size=300))] * 3
    )
    found = kxray.achievable(
        table + 0.01 * rng.normal(size=table.shape), target="y", effort="quick"
    )
    assert found.unseen.metrics["r2"].value < 0.05 < found.as_given.metrics["r2"].reached.value


def test_the_other_analyses_warn_too():
    table, options = panel(shop_id=named), {"target": "y", "effort": "quick", "jobs": 1}
    for found in (
        kxray.select(table, max_columns=0, **options),
        kxray.suboptimality(table.assign(f=table.x), prediction="f", **options),
        kxray.baseline(table, **options),
    ):
        assert warned(found, "repeated_entities")[0].columns == ("shop_id",)
