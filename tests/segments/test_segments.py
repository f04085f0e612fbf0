import numpy as np
import pandas as pd
import pytest

from kxray.core.options import Options
from kxray.data.dataset import load_raw_table
from kxray.segments.search import find_segments
from kxray.stats.sampling import Sampling

ROWS = 3000


def table(seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    inputs = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows).astype(float),
            "plan": pd.Categorical(rng.choice(["basic", "plus", "pro", None], rows)),
            "spend (usd)": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(3, 1, rows)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "blank": np.full(rows, np.nan),
        }
    )
    return inputs, rng.normal(size=rows)


def test_a_planted_segment_is_named_counted_and_measured():
    inputs, noise = table()
    planted = (inputs.age >= 50) & (inputs.plan == "pro")
    (found,) = find_segments(inputs, noise + 2 * planted.to_numpy(), Sampling(ROWS), 0)
    cut = int(found.rule.split()[2])
    assert found.rule == f"age >= {cut} and plan == 'pro'"
    assert abs(cut - 50) <= 2
    assert found.rows == ((inputs.age >= cut) & (inputs.plan == "pro")).sum()
    assert found.difference.value == pytest.approx(2, abs=0.25)
    assert found.elsewhere == pytest.approx(0, abs=0.1)


def test_blanks_dates_and_both_directions():
    inputs, noise = table()
    effect = 2.0 * inputs["spend (usd)"].isna() - 2 * (inputs.joined < "2020-07-01")
    found = find_segments(inputs, noise + effect.to_numpy(), Sampling(ROWS), 0, both_ways=True)
    assert any("`spend (usd)` is null" in s.rule and s.difference.low > 0 for s in found)
    assert any("joined < '2020-0" in s.rule and s.difference.high < 0 for s in found)


@pytest.mark.parametrize("shift", [0, 5])
def test_a_difference_that_is_the_same_everywhere_names_no_segment(shift):
    tables = (table(seed, 400) for seed in range(15))
    alarms = [bool(find_segments(x, noise + shift, Sampling(400), 0)) for x, noise in tables]
    assert sum(alarms) <= 2
    assert not find_segments(table()[0], np.full(ROWS, shift * 0.1), Sampling(ROWS), 0)


def test_copies_of_a_few_rows_do_not_confirm_each_other():
    inputs, noise = table(rows=60)
    copies = np.repeat(np.arange(60), 50)
    sampling = Sampling(ROWS, clusters=copies)
    assert not find_segments(inputs.iloc[copies], noise[copies], sampling, 0)


def test_the_order_of_rows_and_columns_does_not_matter():
    inputs, noise = table()
    differences = noise + (inputs.age < 30).to_numpy()
    order = np.random.default_rng(1).permutation(ROWS)
    first = find_segments(inputs, differences, Sampling(ROWS), 0)[0]
    second = find_segments(inputs.iloc[order, ::-1], differences[order], Sampling(ROWS), 0)[0]
    assert first.rule == second.rule
    assert first.difference.value == pytest.approx(second.difference.value)


def test_where_keeps_exactly_the_rows_of_a_rule():
    inputs, noise = table()
    inputs["plan"] = inputs.plan.cat.rename_categories({"pro": "o'pro"})
    planted = (inputs.plan == "o'pro", inputs["spend (usd)"] > 60, inputs.joined < "2020-04-01")
    found = find_segments(inputs, noise + 2 * sum(planted).to_numpy(), Sampling(ROWS), 0)
    assert {name for s in found for name in s.columns} == {"plan", "spend (usd)", "joined"}
    for segment in found:
        assert len(load_raw_table(inputs, Options(where=segment.rule)).frame) == segment.rows
