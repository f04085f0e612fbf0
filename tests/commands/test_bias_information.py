"""The information that predictions hold about groups, and the inputs it runs through."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import kxray

ROWS = 4000


def audit(table, **options):
    return kxray.bias(table, by="z", prediction="f", jobs=1, **options).attributes["z"]


def mixture_information(shift):
    """I(z; shift·z + N(0, 1)) for a fair coin z."""

    def surprise(f):
        density = (stats.norm.pdf(f) + stats.norm.pdf(f - shift)) / 2
        return -density * np.log(density)

    return integrate.quad(surprise, -10, 10 + shift)[0] - stats.norm.entropy()


def people(seed=0):
    rng = np.random.default_rng(seed)
    z = rng.integers(0, 2, ROWS)
    skill, area, noise = rng.normal(size=(3, ROWS))
    return pd.DataFrame({"z": z, "skill": skill, "area": area + 1.5 * z, "noise": noise})


def test_a_shifted_score_matches_the_integral():
    found = audit(people().assign(f=lambda table: table.area))
    assert found.bias.low < mixture_information(1.5) < found.bias.high
    assert found.p_value < 0.001


def test_an_accurate_regression_is_not_biased_given_the_truth():
    table = people().assign(y=lambda t: 3 * t.area, f=lambda t: t.y + 0.05 * t.noise)
    found = audit(table, target="y", features="skill")
    assert found.bias.low > 0.15 and found.conditional_bias.low == 0
    assert audit(table.assign(f=table.y), target="y", features="skill").conditional_p_value == 1


def test_an_error_that_depends_on_the_group_is_bias_given_the_truth():
    table = people().assign(y=lambda t: 5 * t.skill, f=lambda t: t.y + t.noise + t.z)
    found = audit(table, target="y", features="area")
    assert found.conditional_bias.value == approx(mixture_information(1), abs=0.025)


def test_a_proxy_accounts_for_all_that_flows_through_it():
    table = people().assign(f=lambda t: (t.skill > t.area) * 1, height=lambda t: t.noise + t.z)
    found = audit(table)
    assert [proxy.column for proxy in found.proxies] == ["area", "height"]
    assert found.proxies[0].explained.value == approx(found.bias.value, abs=0.005)


def test_the_source_matrix_has_signs_and_knows_noise():
    table = people().assign(f=lambda t: (np.where(t.z, t.noise, t.skill) > 0) * 1)
    table["z"] = np.where(np.arange(ROWS) < 5, 2, table.z)
    found = audit(table.assign(area=np.random.default_rng(1).normal(size=ROWS)))
    # Over all rows the sign of either input is right three times in four.
    pooled = np.log(2) - stats.bernoulli.entropy(0.75)
    noise = found.bias_source_detail["noise"]
    assert noise["0"].signed.value == approx(-pooled, abs=0.02) and noise["0"].beyond_noise
    assert noise["1"].signed.value == approx(np.log(2) - pooled, abs=0.06)
    assert found.bias_source["noise"]["0"].value == -noise["0"].signed.value
    assert noise["2"] is None
    assert not any(found.bias_source_detail["area"][group].beyond_noise for group in "01")


def test_a_small_group_does_not_light_up_by_its_size():
    table = people().assign(z=(np.arange(ROWS) < 40) * 1, f=lambda t: t.skill + t.noise)
    cells = [row["1"] for row in audit(table).bias_source_detail.values()]
    assert not any(cell.beyond_noise for cell in cells)
    assert all(cell.signed.low < 0 < cell.signed.high for cell in cells)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_order_of_rows_and_columns_does_not_matter(axis):
    table = people().head(500).assign(f=lambda t: (t.skill > t.area) * 1)
    usual, shuffled = audit(table), audit(table.sample(frac=1, axis=axis, random_state=1))
    assert usual.p_value == shuffled.p_value
    assert usual.bias_source["skill"]["0"].high == approx(shuffled.bias_source["skill"]["0"].high)
