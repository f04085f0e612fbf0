import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import kxray
from tests.support.tables import warned

ROWS = 1_000
RNG = np.random.default_rng(0)
HONEST = pd.DataFrame(RNG.normal(size=(ROWS, 5)), columns=list("abcde"))
NOISE = RNG.normal(size=ROWS)
NUMBER = HONEST.a + HONEST.b**2 + RNG.normal(size=ROWS)
CLASS = NUMBER > 1
RATING = pd.qcut(NUMBER, 30, labels=False)


def leaks(table, target="y"):
    return {name for w in warned(kxray.inspect(table, target=target), "leak") for name in w.columns}


ALONE = {
    "a copy": (NUMBER, NUMBER),
    "a logarithm, upside down": (np.exp(NUMBER), -NUMBER),
    "a copy with a little noise": (NUMBER, NUMBER + NOISE / 20),
    "a copy with blanks": (NUMBER, NUMBER.where(NOISE < 0.5)),
    "bands": (NUMBER, pd.qcut(NUMBER, 3, labels=["low", "mid", "high"])),
    "many bands of a skewed number": (np.exp(NUMBER), pd.qcut(NUMBER, 8, labels=False)),
    "words for numbers": (RATING, [f"grade {7 * rating % 30}" for rating in RATING]),
    "words for classes": (CLASS, np.where(CLASS, "gone", "here")),
    "a flag that is sometimes wrong": (CLASS, CLASS ^ (NOISE > 2)),
    "many reasons": (CLASS, [f"r{2 * (row % 80) + gone}" for row, gone in enumerate(CLASS)]),
    "what the classes were cut from": (CLASS, NUMBER),
    "blank for one class": (CLASS, pd.Series(NOISE).where(CLASS)),
    "filled in for some of one class": (CLASS, pd.Series(NOISE).where(CLASS & (NOISE > 0))),
    "blank where the amount is zero": (NUMBER.where(CLASS, 0), pd.Series(NOISE).where(CLASS)),
    "a copy of a rare class": (NUMBER > 7, np.where(NUMBER > 7, "fraud", "fine")),
}


@pytest.mark.parametrize("name", ALONE)
def test_a_column_that_gives_the_target_away_is_named(name):
    target, leak = ALONE[name]
    assert leaks(HONEST.assign(y=target, leak=leak)) == {"leak"}


TOGETHER = {
    "sum": (NUMBER, NOISE, NUMBER - NOISE),
    "product": (np.exp(NUMBER), np.exp(NOISE), np.exp(NUMBER - NOISE)),
    "comparison": (CLASS, 2 * NOISE, 2 * NOISE + NUMBER - 1),
    "either but not both": (CLASS, NOISE > 0, CLASS ^ (NOISE > 0)),
}


@pytest.mark.parametrize("name", TOGETHER)
def test_a_pair_that_gives_the_target_away_is_named(name):
    target, one, other = TOGETHER[name]
    assert leaks(HONEST.assign(y=target, one=one, other=other)) == {"one", "other"}


def test_a_strong_factor_is_no_recoding_of_the_target():
    dose = np.arange(ROWS) % 6
    assert not leaks(HONEST.assign(dose=dose, y=dose + NOISE / 10))


def test_the_parts_of_a_total_are_named():
    parts = np.random.default_rng(1).gamma(2, size=(ROWS, 4)).round(2)
    table = HONEST.join(pd.DataFrame(parts, columns=list("pqrs"))).assign(y=parts @ [1, 1, 2, -1])
    assert leaks(table) == set("pqrs") and not leaks(table.assign(y=table.y + NOISE))


def test_an_exact_law_with_arbitrary_weights_is_no_leak():
    assert not leaks(HONEST.assign(y=HONEST @ [1, 0.8, -0.65, 0.55, 0.3]))


def test_the_factors_of_a_product_are_named():
    factors = pd.DataFrame(np.random.default_rng(1).gamma(4, size=(ROWS, 3)), columns=list("pqr"))
    assert leaks(HONEST.join(factors).eval("y = p * q / r")) == set("pqr")


def test_a_shared_trend_is_no_leak_but_a_logarithm_of_a_series_is():
    growth = np.exp((0.01 + 0.003 * HONEST[["a", "b"]]).cumsum())
    table = growth.rename(columns={"a": "y"}).assign(day=pd.date_range("2020", periods=ROWS))
    assert leaks(table.assign(leak=np.log(table.y))) == {"leak"}


def test_a_leak_is_set_aside_unless_it_is_trusted():
    table = HONEST.assign(y=NUMBER, one=NOISE, other=NUMBER - NOISE)
    for trust, unused in (((), {"one", "other"}), ("one", {"other"}), ("*", set())):
        found = kxray.inspect(table, target="y", trust=trust)
        assert {c.name for c in found.run.input.columns if c.role == "ignored"} == unused
        assert {name for w in warned(found, "leak") for name in w.columns} == unused


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_easy_honest_tables_have_no_leak_and_no_order(name):
    found = kxray.inspect(getattr(datasets, f"load_{name}")(as_frame=True).frame, target="target")
    assert not warned(found, "leak") and not warned(found, "ordered_rows")


@pytest.mark.parametrize("rows, columns", [(20, 300), (30, 300), (300, 30)])
@pytest.mark.parametrize("classes", [True, False])
def test_chance_makes_no_leak(rows, columns, classes):
    rng = np.random.default_rng(rows)
    values = rng.normal(size=(rows, columns))
    values[:, ::3] = values[:, ::3] > 0
    table = pd.DataFrame(values).add_prefix("x").mask(rng.random(values.shape) < 0.1)
    target = rng.normal(size=rows)
    assert not leaks(table.assign(y=target > 0.5 if classes else target))


def test_copies_of_rows_make_no_leak():
    assert not leaks(pd.concat([HONEST.assign(y=NOISE)[:100]] * 8))


def test_the_order_of_rows_and_columns_does_not_matter():
    table = HONEST.assign(y=NUMBER, one=NOISE, other=NUMBER - NOISE)
    assert leaks(table.sort_values("y").iloc[:, ::-1]) == {"one", "other"}
