"""What `check` finds in a damaged table, and what it lets through."""

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support import nights
from tests.support.nights import scrambled, shop, without_joint

NIGHT = shop(1, 2500)
IS_YES = NIGHT.y == "yes"
NOISE = np.random.default_rng(2).random(len(NIGHT))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "base.json"
    kxray.baseline(shop(0, 2500), target="y", output=path, jobs=1)
    return path


@pytest.fixture(scope="module")
def counts(base):
    """The same baseline, for tests that have no need to wait for learners."""
    return without_joint(base, base.with_name("counts.json"))


@pytest.fixture
def baseline_of(tmp_path):
    def make(table, **options):
        options |= {"effort": "quick"}
        kxray.baseline(table, target="y", output=tmp_path / "own.json", jobs=1, **options)
        return tmp_path / "own.json"

    return make


def check(table, baseline, **options):
    return kxray.check(table, baseline=baseline, jobs=1, **options)


def found(result):
    return [(finding.code, *finding.columns) for finding in result.findings]


def warned(result):
    return {warning.code: warning.columns for warning in result.warnings}


def test_healthy_nights_of_any_size_pass_at_matched_sizes(base):
    for seed, rows in enumerate([900, 2500, 6000], 10):
        result = check(shop(seed, rows), base)
        assert (result.status, result.findings) == ("pass", ())
        assert result.information.rows == min(rows, 2500)


HARMLESS = {
    "integers as floats": NIGHT.astype({"calls": float}),
    "other order": NIGHT.iloc[::-1, ::-1],
    "later dates": NIGHT.assign(day=NIGHT.day + pd.Timedelta(days=400)),
    "truth in lower case": NIGHT.assign(member=NIGHT.member.astype(str).str.lower()),
    "scrambled noise": scrambled(NIGHT, "city"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_harmless_changes_pass_in_a_file(counts, tmp_path, name):
    HARMLESS[name].to_csv(tmp_path / "night.csv", index=False)
    result = check(tmp_path / "night.csv", counts)
    assert result.status == "pass"
    assert warned(result).keys() <= {"estimator_changed", "few_rows"}


DAMAGE = [
    ("lost_signal", "plan", scrambled(NIGHT, "plan").plan),
    ("gained_signal", "city", NIGHT.city.mask(IS_YES & (NOISE < 0.8), "east")),
    ("reversed", "price", np.exp(6) / NIGHT.price),
    ("swapped_codes", "plan", NIGHT.plan.replace({"basic": "pro", "pro": "basic"})),
    ("swapped_codes", "city", NIGHT.city.replace({"north": "east", "east": "north"})),
    ("swapped_codes", "member", ~NIGHT.member),
    ("new_codes", "plan", NIGHT.plan.replace({"pro": "premium"})),
    ("changed_unit", "price", NIGHT.price * 100),
    ("changed_unit", "height", NIGHT.height / 2.54),
    ("out_of_range", "calls", NIGHT.calls.mask(NOISE < 0.2, -1)),
    ("emptied_column", "price", np.nan),
    ("emptied_column", "price", NIGHT.price.mask(NOISE < 0.3, np.inf)),
    ("emptied_column", "id", NIGHT.id.mask(NOISE < 0.5)),
    ("emptied_column", "country", np.nan),
    ("constant_column", "calls", 0),
    ("retyped_column", "calls", NIGHT.calls.map("n{}".format)),
    ("retyped_column", "plan", pd.factorize(NIGHT.plan)[0]),
    ("retyped_column", "day", NIGHT.day.astype("int64")),
    ("new_class", "y", NIGHT.y.mask(NOISE < 0.1, "maybe")),
]


@pytest.mark.parametrize(
    ("code", "column", "values"), DAMAGE, ids=[f"{code} {column}" for code, column, _ in DAMAGE]
)
def test_damage_is_named_and_nothing_else_is(counts, code, column, values):
    result = check(NIGHT.assign(**{column: values}), counts)
    assert (result.status, found(result)) == ("fail", [(code, column)])
    assert f"'{column}'" in result.findings[0].message


def test_a_missing_column_is_matched_with_its_new_name(counts):
    result = check(NIGHT.rename(columns={"price": "price_eur"}).drop(columns="country"), counts)
    assert found(result) == [("missing_column", "country"), ("missing_column", "price")]
    assert "'price_eur'" in result.findings[1].message


def test_a_column_that_matters_only_with_another_is_caught(counts):
    (finding,) = check(scrambled(NIGHT, "left"), counts).findings
    assert "left" in finding.columns and set(finding.columns) <= {"left", "right"}


@pytest.mark.parametrize(
    ("code", "values"),
    [("lost_signal", scrambled(NIGHT, "y").y), ("swapped_codes", np.where(IS_YES, "no", "yes"))],
    ids=["scrambled", "swapped"],
)
def test_a_damaged_target_is_not_blamed_on_the_inputs(counts, code, values):
    result = check(NIGHT.assign(y=values), counts)
    assert [finding[:2] for finding in found(result)] == [(code, "y")]
    assert {column.status for column in result.columns} == {"undefined"}


@pytest.mark.parametrize("column", ["refund", "country", "height"])
def test_a_leak_is_found_in_any_column_and_beside_other_damage(base, column):
    result = check(NIGHT.assign(**{column: 1000 * IS_YES + NOISE}).drop(columns="city"), base)
    assert {("missing_column", "city"), ("gained_signal", column)} <= set(found(result))


def test_findings_come_worst_first_and_tolerance_cuts_them_off(counts):
    night = scrambled(NIGHT, "plan").assign(height=NIGHT.height.mask(NOISE < 0.15))
    first, second = check(night, counts).findings
    assert (first.columns, second.columns) == (("plan",), ("height",))
    assert second.size == pytest.approx(0.15, abs=0.03)
    between = (first.size + second.size) / 2
    assert found(check(night, counts, tolerance=between)) == [("lost_signal", "plan")]
    assert "lax_tolerance" in warned(check(night, counts, tolerance=5))


def test_dropped_columns_are_not_checked(counts):
    assert check(scrambled(NIGHT, "plan"), counts, drop="PLAN,cit*").status == "pass"
    assert check(NIGHT, counts, drop="*").status == "undefined"


def test_drift_is_only_a_warning_and_a_double_load_fails(counts):
    result = check(NIGHT[(NIGHT.city != "north") | (NOISE < 0.6)], counts)
    assert (result.status, warned(result)["drift"]) == ("pass", ("city",))
    assert found(check(pd.concat([NIGHT, NIGHT]), counts))[0] == ("duplicate_rows",)


@pytest.mark.parametrize("rows", [1, 25, 60])
def test_too_few_rows_are_undefined(counts, rows):
    result = check(NIGHT.head(rows), counts)
    assert result.status == "undefined" and result.undecided[0].startswith("Too")


@pytest.mark.parametrize(
    "night", [NIGHT.drop(columns="y"), NIGHT.assign(y=np.nan)], ids=["absent", "blank"]
)
def test_without_labels_the_inputs_are_still_checked(counts, night):
    result = check(night, counts)
    assert result.status == "undefined" and "no_labels" in warned(result)
    assert check(night, counts, inputs_only=True).status == "pass"
    assert found(check(night.assign(price=night.price * 100), counts)) == [
        ("changed_unit", "price")
    ]
    ((code, *columns),) = found(check(scrambled(night, "weight"), counts))
    assert code == "broken_link" and "weight" in columns


def test_late_labels_leave_the_rest_to_judge_by(counts):
    result = check(NIGHT.assign(y=NIGHT.y.head(1500)), counts)
    assert (result.status, result.labelled_rows) == ("pass", 1500)
    assert "no_labels" in warned(result)


def test_a_flag_that_turns_rare_is_told_from_one_that_is_inverted(baseline_of):
    def table(seed, share):
        rng = np.random.default_rng(seed)
        flag = (rng.random(800) < share).astype(int)
        return pd.DataFrame({"flag": flag, "y": 2 * flag + rng.normal(size=800)})

    base = baseline_of(table(0, 0.75))
    assert check(table(1, 0.25), base).status == "pass"
    assert found(check(table(1, 0.75).eval("flag = 1 - flag"), base)) == [("reversed", "flag")]


def test_an_interaction_adds_to_the_size_of_one_column_only(baseline_of):
    def table(seed, slope):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 2000))
        return pd.DataFrame({"a": a, "b": b, "y": 1.5 * a * b + 2 * a + slope * b + noise})

    worst, other = check(scrambled(table(1, 1.2), "a"), baseline_of(table(0, 0))).findings
    assert (worst.columns, other.columns) == (("a",), ("b",))
    assert other.size < worst.size / 2


def test_a_rare_flag_may_stay_down_unless_it_carries_signal(baseline_of):
    def table(seed):
        rng = np.random.default_rng(seed)
        holiday, storm = (rng.random((2, 2000)) < 0.02).astype(int)
        y = 8 * storm + rng.normal(size=2000)
        return pd.DataFrame({"holiday": holiday, "storm": storm, "y": y})

    result = check(table(1).assign(holiday=0, storm=0), baseline_of(table(0)))
    assert found(result) == [("constant_column", "storm")]


def test_classes_too_thin_to_store_raise_no_alarm(baseline_of):
    def table(seed):
        rng = np.random.default_rng(seed)
        y = rng.integers(120, size=450)
        return pd.DataFrame({"a": y + rng.normal(size=450), "b": y % 7, "y": [f"k{k}" for k in y]})

    result = check(table(1), baseline_of(table(0)))
    assert result.findings == () and "drift" not in warned(result)


@pytest.mark.parametrize(
    "source", [nights.grouped, nights.weighted, nights.repeated_rows], ids=lambda s: s.draw.__name__
)
def test_rows_that_are_not_independent_raise_no_alarm(baseline_of, tmp_path, source):
    options = {role: name.upper() for role, name in source.options.items()}
    base = without_joint(baseline_of(source.night(0, 1200), **options), tmp_path / "counts.json")
    assert {check(source.night(seed), base).status for seed in range(1, 6)} == {"pass"}
    assert found(check(scrambled(source.night(9), "a"), base))[0] == ("lost_signal", "a")


def test_the_joint_information_sees_what_no_stored_table_does(baseline_of):
    def table(seed):
        rng = np.random.default_rng(seed)
        a, shop = rng.normal(size=3000), rng.integers(500, size=3000)
        y = a + 2 * np.sin(7.0 * shop) + rng.normal(size=3000)
        return pd.DataFrame({"a": a, "shop": [f"shop {number}" for number in shop], "y": y})

    (finding,) = check(scrambled(table(1), "shop"), baseline_of(table(0))).findings
    assert (finding.code, finding.columns) == ("lost_signal", ("shop",))
    assert finding.message.startswith("The inputs together")
