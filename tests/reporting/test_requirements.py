import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kxray.core.errors import InputError
from kxray.core.estimate import Estimate
from kxray.reporting.gates.paths import format_path, read_path
from kxray.reporting.gates.report import judge
from kxray.reporting.gates.rules import read_rule
from kxray.reporting.gates.schema import schema_of
from kxray.reporting.gates.status import most_severe
from kxray.reporting.result import Reading
from tests.support.toy import RUN, Group, Toy

SCHEMA = schema_of(Toy)
UNMEASURED = {"a": Group(60, Estimate(0.1, 0.0, 0.2)), "b": Group(2, None)}


def judged(*expressions, **fields):
    return judge(Toy(**fields), [read_rule(expression, SCHEMA) for expression in expressions])


@pytest.mark.parametrize(
    ("expression", "status", "value"),
    [
        ("metrics.r2 >= 0.8", "pass", 0.8),
        ("metrics.r2>0.8", "fail", 0.8),
        ("  metrics.r2.low >= .75 ", "fail", 0.7),
        ("metrics.r2.high < 1e0", "pass", 0.9),
        ("metrics.r2 > -1", "pass", 0.8),
        ('groups["b.c"].rows == 30', "pass", 30),
        ("groups['b.c'].rows != 30", "fail", 30),
        ("groups[*].rate <= 0.3", "pass", [0.1, 0.3]),
        ("groups.*.rate.high <= 0.3", "fail", [0.2, 0.4]),
        ("steps[0].column == x", "pass", "x"),
        ("steps[-1].column == 'z'", "pass", "z"),
        ('steps[*].column != "two words"', "pass", ["x", "z"]),
        ("verdict == inconclusive", "fail", "a_better"),
        ("positive == 1", "pass", "1"),
        ("saturated == False", "pass", False),
    ],
)
def test_a_requirement_is_judged(expression, status, value):
    requirement = {"expression": expression, "value": value, "status": status}
    assert judged(expression).to_dict()["requirements"] == [requirement]


@pytest.mark.parametrize(
    ("expression", "fields"),
    [
        ("p_value != 1", {"p_value": None}),
        ("p_value != 1", {"p_value": math.nan}),
        ("p_value > 0", {"p_value": math.inf}),
        ("steps[*].gain > 0", {"steps": ()}),
        ("groups[*].rows > 0", {"groups": {}}),
        ("steps[2].gain > 0", {}),
        ("steps[-3].column != x", {}),
        ("groups[*].rate.high < 1", {"groups": UNMEASURED}),
        ("groups[*].extra > 0", {}),
        ("metrics.r2 > 0", {"trusted": False}),
        ("metrics.r2 > 1", {"trusted": False}),
    ],
)
def test_what_cannot_be_judged_never_passes(expression, fields):
    report = judged(expression, **fields)
    assert (report.judgements[0].status, report.exit_status) == ("undefined", 4)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("metrics.r3 > 0", "Did you mean 'metrics.r2'"),
        ("metric.auc.low > 0", "Did you mean 'metrics.auc.low'"),
        ("result.metrics.auc > 0", "Did you mean 'metrics.auc'"),
        ("groups.men.rat > 0", "Did you mean 'groups.men.rate'"),
        ("steps[1].gian > 0", "Did you mean 'steps[1].gain'"),
        ("steps.gain > 0", "Did you mean 'steps[*].gain'"),
        ("groups.a > 0", "holds several values"),
        ("steps != 0", "holds several values"),
        ("verdict != a_beter", "Did you mean 'a_better'"),
        ("verdict > 1", "== or !="),
        ("saturated != no", "true or false"),
        ("metrics.r2 != high", "not a number"),
        ("metrics.r2 != nan", "not a number"),
        ("metrics.r2 < inf", "not a number"),
        ("metrics.r2 < 1e999", "not a number"),
        ("metrics.r2 > 0,8", "not a number"),
        ("metrics.r2 > 80%", "not a number"),
        ("metrics.r2 = 1", "PATH OP VALUE"),
        ("metrics.r2", "in quotes"),
        ("0 < metrics.r2 < 1", "PATH OP VALUE"),
        ("p_value > 0 and p_value < 1", "PATH OP VALUE"),
        ("", "PATH OP VALUE"),
    ],
)
def test_a_mistake_is_refused_before_any_result_exists(expression, advice):
    with pytest.raises(InputError) as error:
        read_rule(expression, SCHEMA)
    assert advice in str(error.value)


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("groups.A.rows > 0", "Did you mean 'a'"),
        ("metrics.auc > 0", "'metrics' has no 'auc'"),
        ("gain > 0", "'result' has no 'gain'"),
    ],
)
def test_a_name_that_this_run_lacks_is_refused(expression, advice):
    with pytest.raises(InputError, match=advice):
        judged(expression)


def test_a_failing_member_outranks_an_unmeasured_one_and_is_named():
    report = judged("groups[*].rate > 0.5", groups=UNMEASURED)
    assert (report.exit_status, report.judgements[0].evidence) == (3, "found 0.1 at 'a'")


def test_rounding_never_contradicts_the_verdict():
    assert judged("p_value >= 0.05").judgements[0].evidence == "found 0.0499999"


def test_the_results_own_verdict_counts():
    assert judged("metrics.r2 > 0", status="fail").exit_status == 3
    assert judged(status="undefined").exit_status == 4
    assert judged("metrics.r2 > 1", status="undefined").exit_status == 3


def test_the_lowest_status_above_zero_wins():
    assert [most_severe(statuses) for statuses in ([], [0], [0, 4, 3], [4, 2, 3, 0])] == [
        0,
        0,
        3,
        2,
    ]


@given(st.lists(st.text() | st.integers(-99, 99), min_size=1, max_size=4))
def test_any_path_reads_back_as_spelled(steps):
    assert read_path(f"{format_path(steps)} > 1") == (tuple(steps), " > 1")


@given(st.text(alphabet="stepgain.[]*01\"'\\u<>=! -", max_size=20))
def test_any_text_is_judged_or_refused(tail):
    try:
        assert judged(f"steps{tail}").exit_status in (0, 3, 4)
    except InputError as error:
        assert "--require" in str(error)


def with_other_reading(**fields):
    reading = Reading(Toy(**fields), "with every column", "Pass --trust or --drop")
    return replace(RUN, other_readings=(reading,))


@pytest.mark.parametrize(
    ("limit", "status"),
    [(">= 0.5", "pass"), (">= 0.9", "undefined"), ("<= 0.9", "undefined"), ("<= 0.5", "fail")],
)
def test_a_requirement_is_decided_only_where_both_readings_agree(limit, status):
    run = with_other_reading(metrics={"r2": Estimate(0.99, 0.98, 1.0)})
    (judgement,) = judged(f"metrics.r2 {limit}", run=run).judgements
    assert (judgement.status, judgement.requirement.value) == (status, 0.8)
    assert ("--trust" in judgement.text) == (status == "undefined")


def test_a_name_that_only_the_other_reading_has_is_undefined_and_no_error():
    run = with_other_reading(groups={"leak": Group(60, None)})
    assert judged("groups.leak.rows <= 100", run=run).exit_status == 4
    with pytest.raises(InputError, match="has no 'laek'"):
        judged("groups.laek.rows <= 100", run=run)
