"""Who the groups are, and their rates."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray


def decisions(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.choice(["a", "b", "c"], rows, p=[0.5, 0.3, 0.2])
    y = rng.integers(0, 2, rows)
    f = (rng.random(rows) < 0.2 + 0.5 * y + 0.2 * (z == "b")) * 1
    return pd.DataFrame({"z": z, "y": y, "f": f})


def counted(**groups):
    """A table from each group's (favourable decisions, rows)."""
    cells = [(z, int(at < hits)) for z, (hits, rows) in groups.items() for at in range(rows)]
    return pd.DataFrame(cells, columns=["z", "f"])


def audit(table, **options):
    return kxray.bias(table, **{"by": "z", "prediction": "f", "jobs": 1} | options).attributes["z"]


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_agree_with_fairlearn(weighted):
    from fairlearn import metrics
    from sklearn.metrics import precision_score

    table = decisions()
    weights = np.random.default_rng(1).gamma(2, size=len(table)) if weighted else None
    measures = {
        "selection_rate": metrics.selection_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "false_negative_rate": metrics.false_negative_rate,
        "precision": precision_score,
    }
    theirs = metrics.MetricFrame(
        metrics=measures,
        y_true=table.y,
        y_pred=table.f,
        sensitive_features=table.z,
        sample_params={name: {"sample_weight": weights} for name in measures},
    )
    options = {"weight": "w"} if weighted else {}
    ours = audit(table.assign(w=weights) if weighted else table, target="y", **options)
    for (name, measure), expected in theirs.by_group.stack().items():
        assert getattr(ours.groups[name], measure).value == approx(expected)
    assert ours.disparate_impact.value == approx(theirs.ratio()["selection_rate"])


def test_the_favourable_decision_changes_selection_but_not_what_a_false_positive_is():
    usual, flipped = (audit(decisions(), target="y", favourable=f).groups["a"] for f in (None, 0))
    assert flipped.selection_rate.value == approx(1 - usual.selection_rate.value)
    assert flipped.false_positive_rate == usual.false_positive_rate


def test_the_reference_is_neither_a_lucky_few_nor_a_disadvantaged_majority():
    found = audit(counted(many=(400, 1000), some=(210, 300), few=(3, 3)))
    assert found.reference == "some"
    assert found.groups["many"].four_fifths == "below"
    assert found.disparate_impact.value == approx(0.4 / 0.7)


@pytest.mark.parametrize("reference", ["a", "z=a", "A"])
def test_a_named_reference(reference):
    found = audit(counted(a=(40, 100), b=(80, 100)), reference=reference)
    assert found.reference == "a" and found.groups["b"].impact_ratio.value == approx(2)


def test_a_small_group_is_marked_and_not_accused():
    result = kxray.bias(counted(big=(500, 1000), tiny=(1, 6)), by="z", prediction="f")
    tiny = result.attributes["z"].groups["tiny"]
    assert tiny.small and tiny.impact_ratio.value < 0.4 and tiny.four_fifths == "unclear"
    assert [notice.code for notice in result.warnings if "tiny" in notice.message] == [
        "small_group"
    ]


def test_a_noisy_group_does_not_hide_a_sure_one():
    found = audit(counted(big=(800, 1000), low=(400, 1000), tiny=(0, 2)))
    assert found.disparate_impact.value == 0 and found.disparate_impact.high < 0.6


def test_the_ratios_of_many_equal_groups_cover_all_at_once():
    rng, z = np.random.default_rng(0), np.repeat(list("abcdefgh"), 50)
    missed = 0
    for _ in range(40):
        groups = audit(pd.DataFrame({"z": z, "f": rng.integers(0, 2, 400)})).groups.values()
        missed += any(not g.impact_ratio.low <= 1 <= g.impact_ratio.high for g in groups)
    assert missed <= 3


def test_rows_of_one_person_count_once():
    table = counted(a=(10, 20), b=(6, 20)).rename_axis("person").reset_index()
    repeated = table.loc[table.index.repeat(25)]
    assert audit(repeated, drop="person", split="random").groups["b"].four_fifths == "below"
    clustered = audit(repeated, group="person")
    assert clustered.groups["b"].four_fifths == "unclear" and clustered.p_value > 0.1
    assert clustered.groups["b"].small


def test_what_cannot_be_measured_is_null():
    table = pd.DataFrame({"z": ["a"] * 40 + ["b"] * 40, "y": [0, 1] * 20 + [0] * 40, "f": 0})
    report = kxray.bias(table, by="z", prediction="f", target="y").to_dict()["result"]
    found = report["attributes"]["z"]
    assert found["groups"]["b"]["false_negative_rate"] is None
    assert found["groups"]["a"]["precision"] is None
    assert found["groups"]["a"]["false_negative_rate"]["value"] == 1
    assert found["disparate_impact"] is None


def test_blanks_are_a_group_with_a_name_of_their_own():
    table = decisions().replace({"z": {"a": "(blank)", "b": None}})
    groups = audit(table).groups
    assert list(groups) == ["(blank)", "c", "((blank))"]
    assert groups["((blank))"].rows == table.z.isna().sum()


def test_numbers_are_cut_into_the_bands_that_are_stated():
    z = np.random.default_rng(0).normal(5000, 900, 600)
    z[:3] = np.nan, np.inf, -np.inf
    found = audit(decisions().assign(z=z))
    first, _, last = map(float, found.band_edges)
    assert found.groups[f"under {first:g}"].rows == (z < first).sum() == approx(150, abs=15)
    assert found.groups[f"{last:g} and over"].rows == (z >= last).sum()
    assert found.groups["(blank)"].rows == 1


def test_bands_can_be_chosen_and_few_values_are_left_alone():
    table = decisions().assign(z=np.arange(600) % 60 + 18)
    rows = {name: group.rows for name, group in audit(table, bands="z=25,40").groups.items()}
    assert rows == {"under 25": 70, "25 to under 40": 150, "40 and over": 380}
    assert list(audit(table.assign(z=table.z % 3)).groups) == ["0", "1", "2"]


def test_dates_are_banded_too():
    table = decisions().assign(z=pd.date_range("2020-01-01", periods=600))
    assert audit(table).groups["before 2020-05-30"].rows == 150


def test_an_intersection_shows_what_neither_attribute_does():
    cells = [(a, b, int((a == "p") == (b == "u"))) for a in "pq" for b in "uv"] * 50
    table = pd.DataFrame(cells, columns=["a", "b", "f"])
    found = kxray.bias(table, by="a,b", prediction="f", intersect=True, reference=["q", "v"])
    assert found.attributes["a"].p_value == found.attributes["b"].p_value == 1
    both = found.attributes["a & b"]
    assert both.bias.value == approx(np.log(2), abs=0.01) and both.reference == "q & v"


def test_several_classes_need_a_favourable_one_for_ratios():
    table = decisions().assign(f=np.tile(["low", "mid", "high"], 200))
    table["y"] = table.f.where(table.z != "b", "low")
    result = kxray.bias(table, by="z", prediction="f", target="y")
    plain = result.attributes["z"].groups["b"]
    share = (table.f[table.z == "b"] == "low").mean()
    assert plain.selection_rate is None and plain.class_rates["low"].value == approx(share)
    assert plain.error_rate.value == approx(1 - share)
    assert "no_selection_rates" in [notice.code for notice in result.warnings]
    named = audit(table, target="y", favourable="low").groups["b"]
    assert named.selection_rate == plain.class_rates["low"]
    assert named.false_negative_rate.value == approx(1 - share)


def test_regression_gives_means_and_errors():
    table = decisions().assign(y=np.random.default_rng(0).normal(50, 9, 600))
    table["f"] = table.y - 3 * (table.z == "b")
    group = audit(table, target="y").groups["b"]
    assert group.mean_prediction.value == approx(table.f[table.z == "b"].mean())
    assert group.mean_error.value == approx(3) and group.selection_rate is None


def test_calibration_is_judged_within_each_group():
    rng, table = np.random.default_rng(0), decisions(3000)
    risk = rng.uniform(0.1, 0.7, 3000)
    table = table.assign(y=(rng.random(3000) < risk) * 1, f=risk + 0.2 * (table.z == "b"))
    groups = audit(table, target="y").groups
    assert groups["a"].calibration_gap.low < 0 < groups["a"].calibration_gap.high
    assert groups["b"].calibration_gap.low < 0.2 < groups["b"].calibration_gap.high


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"z": "a"}, {}, "'z' has a single group: from data row 1"),
        ({"z": [f"z{at % 150}" for at in range(600)]}, {}, "150 groups"),
        ({}, {"reference": "d"}, "'d' is not a group of 'z'"),
        ({}, {"reference": ["a", "b"]}, "two groups of 'z'"),
        ({}, {"favourable": "hired"}, "'hired' is not a value of 'f'"),
        ({"f": np.linspace(0, 50, 600)}, {"favourable": 1}, "Add --threshold"),
        ({}, {"intersect": True}, "combines 2 to 4 columns"),
        ({}, {"bands": "z=3"}, "must name a numeric --by column"),
        ({"z": np.arange(600) % 50}, {"bands": "z=ten"}, "where to cut it"),
    ],
)
def test_refusals_name_their_cause(change, options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        audit(decisions().assign(**change), **options)
