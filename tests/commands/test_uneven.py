"""Uneven weights and few groups count for what they are worth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from tests.support.cli import kxray as run
from tests.support.tables import warned

ROWS = 300
RNG = np.random.default_rng(1)
X = RNG.normal(size=ROWS)
TABLE = pd.DataFrame({
    "x": X, "y": X + RNG.normal(size=ROWS) > 0, "p": 1 / (1 + np.exp(-X)),
    "f": RNG.random(ROWS) < 0.6, "z": RNG.choice(["a", "b"], ROWS),
    "site": np.arange(ROWS) // 15, "w": [1000] + [1] * (ROWS - 1),
})  # fmt: skip
IN_ONE_SITE = TABLE.assign(z=np.where(TABLE.site == 0, "b", "a"), f=TABLE.f | (TABLE.site == 0))
AUDIT = {"by": "z", "prediction": "f", "features": "x", "jobs": 1}


def test_a_group_in_one_cluster_has_no_ratio_and_passes_no_gate():
    found = kxray.bias(IN_ONE_SITE, group="site", **AUDIT).attributes["z"]
    lone = found.groups["b"]
    assert lone.selection_rate.low < 0.05 and lone.impact_ratio is None
    assert found.p_value > 0.05 and found.bias_source["x"]["b"] is None
    gate = "--require", "attributes.z.disparate_impact.high >= 0.8"
    words = "-p", "f", "--by", "z", "--group", "site", "--features", "x", *gate
    assert run("bias", "-", *words, stdin=IN_ONE_SITE.to_csv(index=False)).status == 4


def test_a_sure_shortfall_shows_beside_a_group_without_a_ratio():
    z = np.select([TABLE.site == 0, TABLE.site < 10], ["b", "c"], "a")
    table = TABLE.assign(z=z, f=(z != "c") ^ (np.arange(ROWS) % 10 == 0))
    impact = kxray.bias(table, group="site", **AUDIT).attributes["z"].disparate_impact
    assert impact.low == 0 and impact.high < 0.8


def test_one_heavy_row_proves_no_bias():
    found = kxray.bias(TABLE, weight="w", **AUDIT)
    assert found.attributes["z"].p_value > 0.1 and not found.attributes["z"].proxies
    # Kish's count is 1299² / (1000² + 299), and 1000 / 1299 is 77%.
    assert "about 2, and the heaviest, on data row 1, holds 77.0%" in (
        warned(found, "uneven_weights")[0].message
    )


def test_ordinary_weights_get_no_warning():
    table = TABLE.assign(w=np.exp(X / 2))
    assert not kxray.evaluate(table, target="y", prediction="p", weight="w").warnings


@pytest.mark.parametrize("command", [kxray.achievable, kxray.crossval, kxray.select])
def test_nothing_is_learned_from_rows_that_count_as_two(command):
    with pytest.raises(kxray.InputError, match=r"300 rows count as about 2, .* Cap the largest"):
        command(TABLE, target="y", features="x", weight="w")


def test_a_row_with_nearly_all_the_weight_is_refused():
    with pytest.raises(kxray.InputError, match=r"One row holds 100\.0% of the weight"):
        kxray.evaluate(TABLE.assign(w=TABLE.w**6), target="y", prediction="p", weight="w")


def test_a_class_in_two_groups_is_not_well_known():
    table = TABLE.assign(site=np.where(TABLE.y, np.arange(ROWS) % 2, np.arange(ROWS) + 2))
    found = kxray.evaluate(table, target="y", prediction="p", group="site", metric="f1")
    for estimate in (found.metrics["f1"], found.metrics["auc"], found.classes["True"].recall):
        assert estimate.high - estimate.low > 0.5


def test_the_scale_of_the_weights_changes_nothing():
    options = {"target": "y", "features": "x", "weight": "w", "learner": "linear", "repeats": 1}
    plain, huge = (
        kxray.crossval(TABLE.assign(w=np.exp(X) * scale), **options).learners["linear"]
        for scale in (1, 1e300)
    )
    assert huge.split_errors == approx(plain.split_errors)
