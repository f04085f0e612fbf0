"""`evaluate`, `compare` and `bias` cluster on an id that repeats, and on nothing else."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import kxray
from kxray.io.formats import reader

ROWS = np.arange(1200)
WHO = ROWS % 40
NAMES = np.array([f"k{at:02}" for at in range(60)])


def visits(**columns):
    """Forty people, whose outcomes and predictions are their own."""
    rng = np.random.default_rng(0)
    y, level = rng.integers(0, 2, 40)[WHO], rng.normal(size=40)[WHO]
    p, q = special.expit(level + y + rng.normal(0, 0.3, (2, 1200)))
    return pd.DataFrame({"y": y, "p": p, "q": q, "x": rng.normal(size=1200), **columns})


def clustered_by(table, **options):
    return kxray.evaluate(table, target="y", prediction="p", **options).clustered_by


@pytest.mark.parametrize(
    ("command", "options", "figure"),
    [
        (kxray.evaluate, {"prediction": "p"}, lambda r: r.metrics["auc"].low),
        (kxray.compare, {"prediction": ["p", "q"]}, lambda r: r.pairs[0].p_value),
        (
            kxray.bias,
            {"prediction": "p", "by": "z"},
            lambda r: r.attributes["z"].disparate_impact.low,
        ),
    ],
)
def test_a_repeated_id_is_taken_as_the_group(command, options, figure):
    table = visits(customer_id=NAMES[WHO], z=WHO % 2)
    found, grouped, random = (
        command(table, target="y", **options, **more)
        for more in ({}, {"group": "customer_id"}, {"split": "random"})
    )
    assert figure(found) == pytest.approx(figure(grouped)) != figure(random)
    assert "repeated_entities" in [notice.code for notice in found.warnings]
    assert "--split random" in found.headline and not (grouped.clustered_by or random.clustered_by)


@pytest.mark.parametrize(
    "columns",
    [
        {"who": NAMES[WHO], "height": np.sin(WHO)},
        {"who": WHO + 1000, "height": np.sin(WHO)},
        {"who": NAMES[WHO], "sex": WHO % 2, "town": WHO % 3},
        {"who": NAMES[ROWS // 30], "visit": ROWS % 30},
        {"who": np.random.default_rng(0).permutation(NAMES)[ROWS // 30]},
    ],
)
def test_an_entity_without_the_name_of_an_id(columns):
    assert clustered_by(visits(**columns)) == "who"


@pytest.mark.parametrize(
    "columns",
    [
        {"shop": NAMES[ROWS % 60]},
        {"shop": NAMES[ROWS // 20]},
        {"shop": NAMES[ROWS // 20], "stamp": ROWS % 20 * 60 + ROWS // 20},
        {"shop": NAMES[ROWS % 60], "region": ROWS % 4, "code": ROWS % 60},
        {"hour": ROWS % 24, "night": ROWS % 24 < 8, "angle": np.sin(ROWS % 24)},
        {"size": WHO, "band": WHO // 10, "is_big": WHO > 20, "log_size": np.log1p(WHO)},
        {"region_id": ROWS % 6},
        {"division_id": np.where(ROWS % 2, ROWS % 6, np.nan)},
        {"index": WHO},
        {"sales": WHO**2, "half": ROWS // 600, "third": ROWS // 400},
        {"customer_id": ROWS},
    ],
)
def test_a_category_is_no_entity(columns):
    assert clustered_by(visits(**columns)) is None


def test_an_attribute_is_no_entity_but_can_show_one():
    table = visits(who=NAMES[WHO], z=WHO % 2, area_id=ROWS % 23)
    assert kxray.bias(table.drop(columns="who"), prediction="p", by="area_id").clustered_by is None
    assert kxray.bias(table, prediction="p", by="z").clustered_by == "who"


def test_of_several_ids_the_one_that_widens_the_intervals_most_is_taken():
    table = visits(product_id=ROWS % 23, session_id=ROWS % 400, customer_id=WHO)
    assert clustered_by(table) == "customer_id"
    assert clustered_by(table, group="product_id") is None


def test_an_id_must_repeat_among_the_rows_that_are_kept():
    assert clustered_by(visits(customer_id=WHO, visit=ROWS // 40), where="visit == 1") is None


def test_rows_without_an_id_are_not_one_entity():
    table = visits(customer_id=np.where(WHO < 39, NAMES[WHO], None))
    named = table.assign(customer_id=table.customer_id.fillna(table.x.astype(str)))
    found = kxray.evaluate(table, target="y", prediction="p")
    grouped = kxray.evaluate(named, target="y", prediction="p", group="customer_id")
    assert found.metrics["auc"].low == pytest.approx(grouped.metrics["auc"].low)


@pytest.fixture
def every_file_is_large(monkeypatch):
    start = reader.Reader.__init__
    monkeypatch.setattr(reader.Reader, "__init__", lambda s, n, *, small: start(s, n, small=False))


@pytest.mark.usefixtures("every_file_is_large")
@pytest.mark.parametrize("blank", [None, "NA"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_in_a_large_file_too_rows_without_an_id_are_not_one_entity(blank, suffix, tmp_path):
    table = visits(customer_id=np.where(WHO < 39, NAMES[WHO], blank))
    getattr(table, f"to_{suffix}")(path := tmp_path / f"large.{suffix}", index=False)
    named = table.assign(customer_id=np.where(WHO < 39, NAMES[WHO], table.x.astype(str)))
    found = kxray.evaluate(path, target="y", prediction="p")
    grouped = kxray.evaluate(named, target="y", prediction="p", group="customer_id")
    assert found.metrics["auc"].low == pytest.approx(grouped.metrics["auc"].low)


@pytest.mark.usefixtures("every_file_is_large")
@pytest.mark.parametrize("name", ["customer_id", "who"])
def test_of_a_large_file_only_a_likely_id_is_read(name, tmp_path):
    table = visits(**{name: NAMES[WHO]}, height=np.sin(WHO), order_id=ROWS)
    table.to_csv(path := tmp_path / "large.csv", index=False)
    result = kxray.evaluate(path, target="y", prediction="p")
    assert result.clustered_by == name
    assert [column.name for column in result.run.input.columns] == ["y", "p"]
