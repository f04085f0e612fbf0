import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import kxray


def alone(table, **options):
    found = kxray.select(table, target="y", max_columns=0, jobs=1, **options)
    assert found.steps == found.selected == ()
    return {each.column: each.mutual_information for each in found.univariate}


def labels(codes):
    return [f"c{code}" for code in codes]


@pytest.mark.parametrize("rho", [0.2, 0.6, 0.9])
def test_a_normal_pair_has_its_closed_form(rho):
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    found = alone(pd.DataFrame({"x": x, "y": rho * x + math.sqrt(1 - rho**2) * noise}))["x"]
    assert found.value == approx(-math.log(1 - rho**2) / 2, rel=0.05, abs=0.008)


@pytest.mark.parametrize(("rows", "rho"), [(300, 0.3), (300, 0.95), (2000, 0.995)])
def test_intervals_cover_the_truth(rows, rho):
    truth, rng, covered = -math.log(1 - rho**2) / 2, np.random.default_rng(1), 0
    for _ in range(12):
        x, noise = rng.normal(size=(2, rows))
        found = alone(pd.DataFrame({"x": x, "y": rho * x + math.sqrt(1 - rho**2) * noise}))["x"]
        covered += found.low <= truth <= found.high
    assert covered >= 10


def test_numbers_and_categories_of_any_size_are_measured_alike():
    rng, rows = np.random.default_rng(0), 5000
    table = {"number": rng.normal(size=rows)}
    y = table["number"].copy()
    for size in (2, 20, 200, 1000):
        codes, effects = rng.integers(size, size=rows), stats.zscore(rng.normal(size=size))
        table[f"of_{size}"], y = labels(codes), y + effects[codes]
        table[f"noise_{size}"] = labels(rng.integers(size, size=rows))
    # Each of the five holds a fifth of the variance.
    for name, found in alone(pd.DataFrame(table | {"y": y})).items():
        noise = name.startswith("noise")
        assert found.value == approx(
            0 if noise else -math.log(0.8) / 2, abs=0.002 if noise else 0.03
        )
        assert (found.low == 0) == noise


def test_a_label_flipped_one_time_in_ten_has_its_closed_form():
    rng = np.random.default_rng(0)
    x = rng.random(8000)
    found = alone(pd.DataFrame({"x": x, "y": (x > 0.5) ^ (rng.random(8000) < 0.1)}))["x"]
    assert found.value == approx(math.log(2) - stats.entropy([0.1, 0.9]), abs=0.02)


def test_shapes_that_a_correlation_misses_are_seen():
    rng = np.random.default_rng(0)
    y = rng.normal(size=3000)
    spike = np.where(y > 2.4, 9, rng.normal(size=3000))
    table = {
        "ripple": np.sin(25 * y) + 0.1 * rng.normal(size=3000),
        "size": y * rng.choice([-1, 1], 3000) + 0.3 * rng.normal(size=3000),
        "blanks": np.where(y > 1, np.nan, rng.normal(size=3000)),
        "spike": spike,
    }
    assert all(found.low > 0 for found in alone(pd.DataFrame(table | {"y": y})).values())


def test_a_date_is_also_read_as_its_weekday():
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(3000, size=2000), "D")
    found = alone(pd.DataFrame({"day": day, "y": day.day_of_week >= 5}))["day"]
    assert found.value == approx(stats.entropy([2, 5]), abs=0.03)


def test_units_and_skew_change_nothing():
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    found = alone(pd.DataFrame({"x": x, "skewed": 1000 * np.exp(x), "y": x + noise}))
    assert found["x"].value == approx(found["skewed"].value, abs=1e-4)


def test_noise_is_rarely_shown_to_hold_anything():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 101))).add_prefix("x")
    found = alone(table.rename(columns={"x100": "y"})).values()
    assert sum(each.low > 0 for each in found) <= 2 and max(each.value for each in found) < 0.01


def test_a_groups_own_traits_are_no_signal_when_groups_are_named():
    rng = np.random.default_rng(0)
    group = rng.integers(60, size=1500)
    table = pd.DataFrame({"group": group, "trait": rng.normal(size=60)[group]})
    table["y"] = rng.normal(size=60)[group] + 0.3 * rng.normal(size=1500)
    assert alone(table, split="random")["trait"].low > 0.3
    assert alone(table, group="group")["trait"].low == 0
