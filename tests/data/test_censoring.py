import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score

import kxray
from kxray import InputError
from tests.support.tables import loaded, saved, warned

EVENT = {"target": "left", "duration": "days", "within": 200}
RISK = 1 - np.exp(-200 / 400)


def members(rows=6_000, seed=0):
    """Everyone has one hazard, and observation ends on one day. `observed` is the time to then."""
    rng = np.random.default_rng(seed)
    observed, life = rng.integers(1, 600, rows), np.ceil(rng.exponential(400, rows))
    table = {"x": rng.normal(size=rows), "days": np.minimum(observed, life)}
    return pd.DataFrame(table | {"left": 1 * (life <= observed)}), observed


TABLE, OBSERVED = members()
JOINED = pd.Timestamp("2024-06-30") - pd.to_timedelta(OBSERVED, "D")


def share(dataset):
    return np.average(dataset.target.codes == dataset.target.positive, weights=dataset.weights)


def kaplan_meier(table, within):
    times = stats.CensoredData.right_censored(table.days, table.left == 0)
    return stats.ecdf(times).cdf.evaluate(within)


@pytest.mark.parametrize("step", [1, 100])
def test_the_share_of_events_is_the_kaplan_meier_estimate_even_with_ties(step):
    table = TABLE.assign(days=TABLE.days // step * step)
    found = loaded(table, **EVENT)
    assert share(found) == approx(kaplan_meier(table, 200), abs=1e-12)
    assert (found.target.name, list(found.inputs)) == ("left within 200", ["x"])
    censored = ((table.days < 200) & (table.left == 0)).sum()
    assert f"{censored:,} of 6,000 rows" in warned(found, "censored")[0].message


def test_a_weight_counts_as_so_many_rows():
    table = TABLE.assign(w=1 + 2 * (TABLE.days > 100))
    repeated = table.loc[table.index.repeat(table.w)]
    assert share(loaded(table, weight="w", **EVENT)) == approx(kaplan_meier(repeated, 200))


STARTS = {
    "the date": JOINED,
    "a number that rises with it": np.random.default_rng(1).normal(-OBSERVED, 60),
    "a late plan": np.where((OBSERVED < 230) & (TABLE.index % 3 > 0), "new", "basic"),
}


@pytest.mark.parametrize("name", STARTS)
def test_what_tells_the_time_of_observation_does_not_predict_the_outcome(name):
    found = loaded(TABLE.assign(start=STARTS[name]), **EVENT)
    ranks = stats.rankdata(np.asarray(STARTS[name]))[found.inputs.index]
    auc = roc_auc_score(found.target.codes, ranks, sample_weight=found.weights)
    assert auc == approx(0.5, abs=0.03) and share(found) == approx(RISK, abs=0.02)
    assert "depends on 'start'" in warned(found, "censored")[0].message


def test_columns_that_were_recorded_afterwards_do_not_move_the_share():
    later = TABLE.assign(
        months=TABLE.days // 30,
        spent=TABLE.days * np.exp(TABLE.x / 2),
        reason=np.where(TABLE.left, "price", "none given"),
        last_seen=JOINED + pd.to_timedelta(TABLE.days.to_numpy(), "D"),
    )
    assert share(loaded(later, **EVENT)) == approx(kaplan_meier(TABLE, 200))


@pytest.mark.parametrize("hours", [0, 5])
@pytest.mark.parametrize("as_text", [False, True])
def test_with_time_spans_the_limit_is_in_days(tmp_path, hours, as_text):
    table = TABLE.assign(days=pd.to_timedelta(24 * TABLE.days - hours, "h"))
    found = loaded(saved(tmp_path, table.to_csv(index=False)) if as_text else table, **EVENT)
    assert share(found) == approx(kaplan_meier(TABLE.assign(days=TABLE.days - hours / 24), 200))
    assert found.target.name == "left within 200 days"


@pytest.mark.parametrize("labels, options", [
    (["alive", "dead"], {}),
    ([1, 2], {"positive": "2"}),
    ([1, 2], {"target": "left == 2", "target_where": "left == 2"}),
])  # fmt: skip
def test_the_event_is_named_and_need_not_be_the_rarer(labels, options):
    table = TABLE[(TABLE.left == 1) | (TABLE.index % 4 == 0)]
    found = loaded(table.assign(left=np.take(labels, table.left)), **EVENT | options)
    assert share(found) == approx(kaplan_meier(table, 200))


@pytest.mark.parametrize("columns, options, message", [
    ({}, {"within": None}, "go together"),
    ({}, {"duration": None}, "go together"),
    ({}, {"horizon": 1}, "--horizon"),
    ({}, {"within": 700}, "beyond the follow-up"),
    ({}, {"within": 0.5}, "before the first event"),
    ({"days": TABLE.days - 2}, {}, "0 or more"),
    ({"days": np.nan}, {}, "blank in every row"),
    ({"days": JOINED}, {}, "holds dates"),
    ({"left": TABLE.index % 3}, {}, "--target-where"),
    ({"left": TABLE.left + 1}, {}, "--positive"),
    ({"censored": 1 - TABLE.left}, {"target": "censored"}, "--positive"),
])  # fmt: skip
def test_refusals(columns, options, message):
    with pytest.raises(InputError, match=message):
        loaded(TABLE.assign(**columns), **EVENT | options)


def test_a_test_table_has_censoring_weights_of_its_own():
    test, options = members(2_000, seed=1)[0], EVENT | {"effort": "quick", "max_rows": 600}
    accuracy = kxray.achievable(TABLE, test=test, **options).metrics["accuracy"]
    assert accuracy.baseline.value == approx(1 - kaplan_meier(test, 200))
    with pytest.raises(InputError, match="not the --duration column"):
        kxray.achievable(TABLE, test=test.drop(columns="days"), **options)


def test_a_total_up_to_the_end_of_observation_is_a_leak_and_a_strong_risk_factor_is_not():
    rng = np.random.default_rng(0)
    risk, price = rng.normal(size=1500), rng.uniform(1, 3, 1500)
    life, observed = rng.exponential(500 * np.exp(-1.5 * risk)), rng.uniform(0, 1200, 1500)
    table = pd.DataFrame(
        {"safety": -risk, "days": np.minimum(life, observed), "y": life < observed}
    )
    found = kxray.inspect(
        table.assign(paid=price * table.days), target="y", duration="days", within=300
    )
    assert [notice.columns for notice in warned(found, "leak")] == [("paid",)]
