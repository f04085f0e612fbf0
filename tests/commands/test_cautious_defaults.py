"""The main figure is the cautious one, and a gate must hold on both readings."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from tests.support.cli import kxray as run
from tests.support.tables import warned

ROWS = 600
QUICK = {"target": "y", "effort": "quick", "jobs": 1}
X, NOISE, EFFECTS = np.random.default_rng(0).normal(size=(3, ROWS))
HONEST = pd.DataFrame({"x": X, "y": X + NOISE})  # the true R² is a half
LEAKY = HONEST.assign(invoiced=2 * HONEST.y)
FARM = np.arange(ROWS) % 50
FARMS = pd.DataFrame({"farm_id": FARM, "x": X, "y": 2 * EFFECTS[FARM] + NOISE})
SERIES = pd.DataFrame(
    {"day": pd.date_range("2021", periods=ROWS), "x": X.cumsum(), "y": NOISE.cumsum()}
)


def gate(command, table, *words):
    return run(
        command, "-", "-t", "y", "--effort", "quick", *words, stdin=table.to_csv(index=False)
    )


def test_goals_and_scores_follow_the_table_without_its_leak():
    found = kxray.achievable(LEAKY, goal="r2=0.95", **QUICK)
    assert found.metrics["r2"].reached.value == approx(0.5, abs=0.07)
    assert found.without_leaks.metrics == found.metrics and found.goal.verdict != "reached"
    assert found.as_given.metrics["r2"].reached.value > 0.99
    assert kxray.achievable(HONEST, **QUICK).to_dict()["result"]["as_given"] is None


def test_a_table_with_nothing_but_a_leak_says_so():
    found = kxray.report(LEAKY.drop(columns="x"), **QUICK)
    assert found.sections["achievable"].headline.startswith("No input is left")
    assert found.sections["select"].selected == () and not found.skipped
    with pytest.raises(kxray.InputError, match="No input is left"):
        kxray.achievable(LEAKY[:400], test=LEAKY[400:], drop="x", **QUICK)


def test_the_gain_from_a_leak_is_not_measured():
    found = kxray.achievable(LEAKY, new="invoiced", **QUICK)
    assert found.gain.verdict == "unclear" and "not measured" in found.headline


@pytest.mark.parametrize(("command", "table", "rule", "words", "settled_by"), [
    ("achievable", LEAKY, "metrics.r2.ceiling <= 0.9", (), "--trust"),
    ("achievable", SERIES, "metrics.r2.reached >= 0.7", (), "--time 'day'"),
    ("select", LEAKY, "univariate[*].mutual_information <= 1", ("--max-columns", 0), "--trust"),
    ("crossval", FARMS, "learners.trees.metrics.r2 >= 0.2", ("--learner", "trees"), "--group"),
    ("suboptimality", LEAKY.assign(f=X), "so <= 0.1", ("-p", "f"), "--trust"),
    ("report", FARMS, "sections.achievable.metrics.r2.reached <= 0.3", (), "--split random"),
])  # fmt: skip
def test_a_gate_between_the_readings_names_what_settles_it(command, table, rule, words, settled_by):
    done = gate(command, table, *words, "--require", rule, "--json")
    assert done.status == 4 and settled_by in done.report["headline"].partition(" To settle it")[2]


def test_a_gate_that_names_a_reading_is_judged_on_that_one():
    rules = "as_given.metrics.r2.reached > 0.9", "without_leaks.metrics.r2.reached < 0.9"
    assert gate("achievable", LEAKY, "--require", rules[0], "--require", rules[1]).status == 0


def test_select_hands_on_neither_a_leak_nor_an_id():
    assert kxray.Selector(effort="quick", trust="*").fit(
        LEAKY.drop(columns="y"), LEAKY.y
    ).result_.selected == ("invoiced",)
    with pytest.warns(UserWarning, match="set aside"):
        selector = kxray.Selector(effort="quick").fit(LEAKY.drop(columns="y"), LEAKY.y)
    assert list(selector.get_feature_names_out()) == ["x"]
    assert kxray.select(FARMS, **QUICK).selected == ()
    with pytest.raises(kxray.InputError, match="--trust"):
        kxray.select(LEAKY, keep="invoiced", **QUICK)


def test_crossval_tests_a_series_on_later_periods():
    found = kxray.crossval(SERIES, learner="linear", folds=3, **QUICK)
    assert (found.split.kind, found.test) == ("time", "t_over_periods")
    assert "--folds" in warned(found, "ordered_rows")[-1].message


def test_the_users_own_split_stands():
    table = FARMS.assign(region=np.arange(ROWS) // 50)
    found = kxray.achievable(table, group="region", **QUICK)
    assert found.split.columns == ("region",) and not found.split.chosen and not found.as_given


def test_an_unlabelled_test_table_shows_whether_the_entities_recur():
    test = FARMS.drop(columns="y").assign(x=-X)
    assert kxray.achievable(FARMS, test=test, **QUICK).split.kind == "random"
    assert (
        kxray.achievable(FARMS, test=test.assign(farm_id=FARM + 50), **QUICK).split.kind == "group"
    )


def test_a_start_date_is_set_aside_unless_it_is_trusted():
    rng = np.random.default_rng(0)
    at_risk = rng.integers(1, 1000, 1500)
    table = pd.DataFrame({"joined": pd.Timestamp("2024-06-01") - pd.to_timedelta(at_risk, "D")})
    table = table.assign(x=rng.random(1500), y=rng.exponential(400, 1500) < at_risk)
    found = kxray.achievable(table, **QUICK)
    assert (
        found.metrics["auc"].reached.low < 0.5 < 0.7 < found.as_given.metrics["auc"].reached.value
    )
    assert not warned(kxray.inspect(table, target="y", trust="joined"), "time_at_risk")


@pytest.mark.parametrize("error", [18, 500])
def test_an_extreme_target_leaves_a_goal_unclear(error):
    table = HONEST.assign(y=HONEST.y.mask(HONEST.index == 6, error))
    found = kxray.report(table, goal="r2=0.9", **QUICK)
    assert found.sections["achievable"].goal.verdict == "unclear"
    assert found.next_effort == "check_data"


def test_a_goal_within_the_error_of_the_score_is_probably_met():
    goal = kxray.achievable(HONEST, **QUICK).metrics["r2"].reached.value - 0.002
    found = kxray.report(HONEST, goal=f"r2={goal}", **QUICK)
    assert found.next_effort == "model" and "probably in reach" in found.decision


def test_a_model_that_meets_the_goal_needs_no_effort_even_if_kxray_falls_short():
    goal = 1 - np.mean(NOISE**2) / np.var(HONEST.y) - 0.0005  # just under the true model's R²
    found = kxray.report(HONEST.assign(f=X), prediction="f", goal=f"r2={goal}", **QUICK)
    assert found.sections["achievable"].goal.verdict != "reached"
    assert found.next_effort == "none" and "is probably met by 'f'" in found.decision


def test_a_skipped_section_passes_no_gate_that_rests_on_it(tmp_path):
    (table := HONEST.assign(f=X)).to_csv(same := tmp_path / "train.csv", index=False)
    words = "-p", "f", "--train", same, "--json", "--require", "next_effort != model"
    done = gate("report", table, *words, "--fail-on", "train_overlap", "--fail-on", "leak")
    assert [each["status"] for each in done.report["requirements"]] == [
        "undefined",
        "undefined",
        "pass",
    ]


@pytest.mark.parametrize("typo", [
    ("--train", "absent.csv"), ("--trust", "xx"), ("--by", "side", "--favourable", "maybe"),
    ("--by", "side", "--reference", "up"), ("--positive", "maybe"),
])  # fmt: skip
def test_a_mistyped_name_in_report_is_bad_input_and_no_skipped_section(typo):
    table = HONEST[:100].assign(y=lambda t: t.y > 0, f=X[:100] > 0, side=["left", "right"] * 50)
    assert gate("report", table, "-p", "f", *typo).status == 2


def test_suboptimality_passes_no_gate_on_mostly_blank_predictions():
    table = HONEST.assign(f=np.where(X > 1, X, np.nan))
    done = gate("suboptimality", table, "-p", "f", "--require", "so <= 1")
    assert done.status == 4 and "is not null" in done.stderr


@pytest.mark.parametrize(("command", "rule"), [
    ("achievable", "metrics.r2.reached > -9"), ("select", "target_entropy > -9"),
    ("crossval", "learners[*].metrics.r2 > -9"),
])  # fmt: skip
def test_a_few_rows_pass_no_gate(command, rule):
    assert gate(command, HONEST[:24], "--require", rule).status == 4


def test_an_exact_function_with_no_named_leak_passes_a_gate_only_if_trusted():
    table = pd.DataFrame({"a": X, "b": NOISE, "c": EFFECTS}).clip(-2, 2).eval("y = a * b + c")
    words = "achievable", table, "--require", "metrics.r2.reached > 0.9"
    assert [gate(*words, *trust).status for trust in ((), ("--trust", "*"))] == [4, 0]


def test_the_headline_counts_many_blank_predictions():
    found = kxray.evaluate(
        HONEST.assign(f=np.where(FARM < 10, X, np.nan)), target="y", prediction="f"
    )
    assert "leaves out 480 of 600 rows" in found.headline


def test_inspect_without_a_target_shows_nothing_about_leaks():
    assert run("inspect", "-", "--fail-on", "leak", stdin=LEAKY.to_csv(index=False)).status == 4
