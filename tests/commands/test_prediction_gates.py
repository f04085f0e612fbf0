"""A requirement on given predictions passes only on what the rows show."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from kxray.commands import command_named
from kxray.commands.job import plan

FOUR_FIFTHS = "attributes.z.disparate_impact >= 0.8"


def judged(command, table, rule=None, fail_on=(), **options):
    job = plan(command_named(command), table, options, [rule] if rule else [], fail_on)
    (judgement,) = job.run().judgements
    return judgement


def scored(rows=1000, blanks=0):
    """Right in 9 rows of 10. The blanks replace right predictions."""
    y = np.arange(rows) // 10 % 2
    is_wrong = np.arange(rows) % 10 == 0
    p = np.where(y ^ is_wrong, 0.8, 0.2)
    p[np.flatnonzero(~is_wrong)[:blanks]] = np.nan
    return pd.DataFrame({"y": y, "p": p, "q": np.where(np.arange(rows) % 4, y, 1 - y) * 0.6 + 0.2})


def decisions(**groups):
    """A table from each group's favourable decisions, other decisions and blanks."""
    cells = [
        (z, f) for z, counts in groups.items() for f in np.repeat([1, 0, np.nan], [*counts, 0][:3])
    ]
    return pd.DataFrame(cells, columns=["z", "f"])


def audit_gate(table, rule=FOUR_FIFTHS, **options):
    return judged("bias", table, rule, **{"prediction": "f", "by": "z", "favourable": 1} | options)


@pytest.mark.parametrize(
    ("blanks", "rule", "status"),
    [
        # With 20 blanks, the accuracy on all the rows lies between 0.88 and 0.90.
        (20, "metrics.accuracy >= 0.879", "pass"),
        (20, "metrics.accuracy >= 0.881", "undefined"),
        (20, "metrics.accuracy >= 0.899", "undefined"),
        (20, "metrics.accuracy >= 0.901", "fail"),
        (20, 'classes["1"].rows <= 495', "pass"),
        (800, "metrics.accuracy >= 0.01", "undefined"),
        (800, "input.rows_used >= 500", "fail"),
    ],
)
def test_blanks_matter_only_if_they_could_overturn_a_requirement(blanks, rule, status):
    assert (
        judged("evaluate", scored(blanks=blanks), rule, target="y", prediction="p").status == status
    )


def test_the_advice_on_blanks_works():
    options = {"target": "y", "prediction": "p"}
    table, rule = scored(blanks=600), "metrics.accuracy >= 0.7"
    assert "--where 'p is not null'" in judged("evaluate", table, rule, **options).evidence
    assert judged("evaluate", table, rule, where="p is not null", **options).status == "pass"


@pytest.mark.parametrize("kind", ["numbers", "labels", "proba"])
@pytest.mark.parametrize(("blanks", "status"), [(2, "pass"), (150, "undefined")])
def test_blanks_of_every_kind_of_prediction(kind, blanks, status):
    y, is_given = np.arange(600) % 3, np.arange(600) >= blanks
    rule, options = "metrics.accuracy >= 0.9", {"prediction": "p"}
    table = pd.DataFrame({"p": np.array(list("abc"))[y]})
    if kind == "proba":
        table = pd.DataFrame(0.1 + 0.7 * np.eye(3)[y], columns=["p_a", "p_b", "p_c"])
        options = {"proba": "p_*"}
    truth = np.array(list("abc"))[y]
    if kind == "numbers":
        truth, rule = np.sin(np.arange(600)), "metrics.r2 >= 0.9"
        table = pd.DataFrame({"p": truth + 0.01})
    table = table.where(pd.Series(is_given), axis=0).assign(y=truth)
    assert judged("evaluate", table, rule, target="y", **options).status == status


@pytest.mark.parametrize(("blanks", "status"), [(20, "pass"), (200, "undefined")])
def test_a_model_does_not_win_by_leaving_rows_blank(blanks, status):
    options = {"target": "y", "prediction": ["p", "q"], "metric": "accuracy"}
    rule = "pairs[0].verdict == a_better"
    assert judged("compare", scored(blanks=blanks), rule, **options).status == status


@pytest.mark.parametrize(
    ("groups", "status"),
    [
        ({"a": (600, 400), "b": (560, 420, 20)}, "pass"),
        ({"a": (600, 400), "b": (400, 300, 300)}, "undefined"),
        ({"a": (3000, 2000), "b": (3000, 2000), "c": (90, 60, 50)}, "undefined"),
        ({"a": (600, 400), "b": (600, 400), "c": (0, 0, 100)}, "undefined"),
        ({"a": (600, 400), "b": (200, 780, 20)}, "fail"),
        # Both extremes fail, but the blanks might also have made the rates equal.
        ({"a": (600, 400), "b": (20, 80, 400)}, "undefined"),
        ({"a": (600, 0, 100), "b": (600, 0, 300)}, "undefined"),
    ],
)
def test_blanks_in_one_group(groups, status):
    assert audit_gate(decisions(**groups)).status == status


def test_explain_needs_nearly_every_prediction():
    x = np.random.default_rng(0).normal(size=200)
    table = pd.DataFrame({"x": x, "p": np.where(x > 0, 10 * x, np.nan)})
    options = {"prediction": "p", "effort": "quick", "jobs": 1}
    assert "no prediction" in judged("explain", table, "fidelity.r2 >= 0", **options).evidence


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda t: t.iloc[8:12], {}, "only 4 rows"),
        (lambda t: t.assign(w=np.where(t.index % 201, 1e-6, 1)), {"weight": "w"}, "count as 5"),
        (lambda t: t.assign(g=t.index // 200), {"group": "g"}, "only 5 groups"),
        (lambda t: t.assign(user_id=t.index // 200), {}, "--split random"),
        (lambda t: t[(t.y == 0) | (t.index < 14)], {}, "independent rows of '1'"),
    ],
)
def test_too_few_rows(change, options, reason):
    table, options = change(scored()), {"target": "y", "prediction": "p"} | options
    judgement = judged("evaluate", table, "metrics.auc >= 0.5", **options)
    assert judgement.status == "undefined" and reason in judgement.evidence
    assert judged("evaluate", table, "classes[*].rows >= 1", **options).status == "pass"


def test_a_rare_class_leaves_the_accuracy_judgeable():
    table = scored().query("y == 0 or index < 14")
    rule = "metrics.accuracy >= 0.8"
    assert judged("evaluate", table, rule, target="y", prediction="p").status == "pass"


@pytest.mark.parametrize(("limit", "status"), [(0.5, "pass"), (0.89, "undefined")])
def test_on_a_few_groups_a_requirement_must_hold_across_the_interval(limit, status):
    table, rule = scored().assign(g=np.arange(1000) // 50), f"metrics.accuracy >= {limit}"
    assert judged("evaluate", table, rule, target="y", prediction="p", group="g").status == status


def test_a_guess_at_what_high_scores_mean_is_a_reading():
    table, options = scored().assign(y=lambda t: 2 - t.y), {"target": "y", "prediction": "p"}
    assert "--positive" in judged("evaluate", table, "metrics.auc >= 0.8", **options).evidence
    assert judged("evaluate", table, "metrics.auc >= 0.8", positive=1, **options).status == "pass"


@pytest.mark.parametrize("code", ["test_shift", "train_overlap", "repeated_entities"])
def test_a_check_that_was_not_made_does_not_pass(code):
    options = {"target": "y", "prediction": "p", "split": "random"}
    assert judged("evaluate", scored(), fail_on=[code], **options).status == "undefined"


@pytest.mark.parametrize(
    ("b", "statuses"),
    [
        ((830, 170), ["undefined", "pass", "fail"]),
        ((950, 50), ["pass"] * 3),
        ((50, 950), ["fail"] * 3),
    ],
)
def test_each_favourable_decision_is_a_reading(b, statuses):
    table, options = decisions(a=(950, 50), b=b), {"prediction": "f", "by": "z"}
    stated = [{}, {"favourable": 1}, {"favourable": 0}]
    found = [judged("bias", table, FOUR_FIFTHS, **options, **each) for each in stated]
    assert [judgement.status for judgement in found] == statuses
    assert ("--favourable" in found[0].evidence) == (statuses[0] == "undefined")


@pytest.mark.parametrize(
    ("groups", "status"),
    [
        ({"a": (600, 400), "b": (3, 1)}, "undefined"),
        ({"a": (600, 400), "b": (600, 400), "few": (1, 5)}, "undefined"),
        ({"a": (600, 400), "b": (600, 400), "few": (9, 1)}, "pass"),
        ({"a": (60, 40), "b": (60, 40), "few": (10, 0)}, "undefined"),
        ({"a": (600, 400), "b": (300, 700), "few": (2, 2)}, "fail"),
        ({"a": (600, 400), "b": (600, 400), "few": (0, 25)}, "fail"),
    ],
)
def test_a_handful_of_rows_decides_no_verdict(groups, status):
    assert audit_gate(decisions(**groups)).status == status


def test_counts_of_a_small_group_are_judged():
    table = decisions(a=(600, 400), b=(3, 1))
    assert audit_gate(table, "attributes.z.groups.b.rows >= 30").status == "fail"
    assert audit_gate(table, "attributes.z.groups.b.selected == 3").status == "pass"


def test_an_error_rate_among_a_few_positives_does_not_pass():
    table = decisions(a=(500, 500), b=(3, 997)).assign(y=lambda t: t.f)
    rule = "attributes.z.groups[*].false_negative_rate <= 0.1"
    assert audit_gate(table, rule, target="y").status == "undefined"


def test_ratios_divide_by_the_highest_rate_of_a_known_group_with_two_percent_of_the_rows():
    table = decisions(a=(114, 86), b=(1500, 1500), c=(675, 825), rare=(70, 0), Declined=(200, 0))
    found = kxray.bias(table, prediction="f", by="z").attributes["z"]
    assert found.reference == "a" and found.unknown == 200
    assert found.groups["c"].impact_ratio.value == approx(0.45 / 0.57)
    assert found.groups["rare"].impact_ratio.value == approx(1 / 0.57)
    # The true rate of 'a' may be below that of 'b', so its own ratio may be below 1.
    assert found.groups["a"].impact_ratio.low < 1


def test_the_scoring_rate_counts_scores_above_the_median_and_not_at_it():
    scores = [1, 2, 3, 3] * 10 + [3, 3, 4, 5] * 10 + [5, 1]
    table = pd.DataFrame({"s": scores, "z": ["a"] * 40 + ["b"] * 40 + [None] * 2})
    table["sex"] = ["f", "m"] * 41
    found = kxray.bias(table, prediction="s", by="z,sex", threshold="median", intersect=True)
    assert found.threshold == approx(3) and found.attributes["z & sex"].unknown == 2
    assert [group.selected for group in found.attributes["z"].groups.values()] == [0, 20, 1]


def benchmark(score="rmse", datasets=14):
    factors = {"small": 1, "middle": 1.2, "large": 2}
    rows = [
        (f"d{d}", m, (d + 1) * factor) for d in range(datasets) for m, factor in factors.items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "model", score])


@pytest.mark.parametrize(
    ("names", "best", "direction"),
    [
        ("rmse|test_RMSE|Log Loss|logloss|errorRate|MAE (kg)|fit_time|sMAPE|nll", "small", "named"),
        ("neg_log_likelihood|false_negative_rate", "small", "named"),
        ("accuracy|roc_auc|R2|macro-F1|neg_mean_squared_error", "large", "named"),
        ("score|value|error_reduction|timeliness", "large", "assumed"),
    ],
)
def test_the_name_of_a_score_gives_its_direction(names, best, direction):
    for name in names.split("|"):
        result = kxray.rank(benchmark(name))
        assert result.headline.startswith(best) and result.direction == direction, name


def test_a_column_of_metrics_gives_each_data_set_its_direction():
    table = benchmark("value").assign(metric=lambda t: np.where(t.index < 21, "rmse", "auc"))
    table.loc[table.metric == "auc", "value"] **= -1
    wide = table.pivot_table("value", ["metric", "dataset"], "model").reset_index()
    for layout in (table, wide):
        assert kxray.rank(layout).average_ranks["small"] == 1
    with pytest.raises(kxray.InputError, match="cannot be averaged"):
        kxray.rank(pd.concat([table, table.assign(metric="mae")]))


def test_the_headers_of_a_wide_table_can_name_the_loss():
    wide = benchmark().pivot_table("rmse", "dataset", "model").add_suffix("_rmse").reset_index()
    assert kxray.rank(wide).lower_is_better


def test_a_requirement_on_ranks_needs_a_direction_and_enough_data_sets():
    rule, table = "average_ranks.large <= 1.5", benchmark("score")
    assert "--higher-is-better" in judged("rank", table, rule).evidence
    assert judged("rank", table, rule, higher_is_better=True).status == "pass"
    assert judged("rank", table, rule, lower_is_better=True).status == "fail"
    assert judged("rank", table, "pairs[*].p_holm < 0.05").status == "pass"
    assert judged("rank", benchmark("auc", datasets=4), rule).status == "undefined"
