"""The command's contract: formulas, invariance, the design options and refusals."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special

import kxray
from tests.support import known
from tests.support.cli import CHURN
from tests.support.cli import kxray as run
from tests.support.tables import warned


def achievable(table, effort="quick", **options):
    return kxray.achievable(
        table, target="y", effort=effort, jobs=options.pop("jobs", 1), **options
    )


def normals(rows, columns, seed=0):
    return known.numbered(np.random.default_rng(seed).normal(size=(rows, columns)))


def line(rows):
    """y = x0 + noise of the same size: R² is a half, and I is ln(2) / 2."""
    table = normals(rows, 4)
    return table.assign(y=table.x0 + table.x3).drop(columns="x3")


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_a_gaussian_line_gives_its_closed_forms():
    found = achievable(line(3000))
    assert holds(found.mutual_information, np.log(2) / 2)
    assert holds(found.target_entropy, np.log(2 * np.pi * np.e * 2) / 2)
    assert holds(found.metrics["r2"].ceiling, 0.5)
    assert holds(found.metrics["rmse"].ceiling, 1)
    assert holds(found.generalized.r2, 0.5)
    assert holds(found.generalized.rmse, 1)
    assert found.more_rows == "little_help"


def test_the_accuracy_bound_solves_fanos_equation():
    found = achievable(known.table("ten classes", 800))
    bound = found.generalized.accuracy.value
    left = found.target_entropy.value - found.mutual_information.value
    assert special.entr([bound, 1 - bound]).sum() + (1 - bound) * np.log(9) == approx(left)
    assert bound > found.metrics["accuracy"].reached.value


def test_the_sample_tables_ceiling_is_found():
    found = kxray.achievable(CHURN, target="churn", drop="model_*", jobs=1)
    for metric, truth in {"accuracy": 0.817, "auc": 0.864, "log_loss": 0.403}.items():
        assert holds(found.metrics[metric].ceiling, truth)
    assert holds(found.mutual_information, 0.197)


@pytest.mark.parametrize("family", ["telling blanks", "300 levels", "no signal, a number"])
def test_a_ceiling_is_never_worse_than_what_was_reached(family):
    for metric, scores in achievable(known.table(family, 300)).metrics.items():
        better = -1 if metric in ("rmse", "log_loss") else 1
        assert better * scores.ceiling.value >= better * scores.reached.value


@pytest.mark.parametrize(
    ("family", "effort"), [("300 levels", "quick"), ("telling blanks", "normal")]
)
def test_the_order_of_rows_and_columns_and_the_jobs_change_nothing(family, effort):
    table = known.table(family, 700)
    shuffled = table.sample(frac=1, random_state=1).iloc[:, ::-1]
    first, second = achievable(table, effort), achievable(shuffled, effort, jobs=2)
    assert first.to_dict()["result"] == second.to_dict()["result"]


@pytest.mark.parametrize("unit", [1e-170, 1e-3, 1e170])
def test_the_targets_unit_scales_only_what_has_that_unit(unit):
    table = line(400)
    plain, scaled = achievable(table), achievable(table.assign(y=table.y * unit))
    assert scaled.mutual_information.value == approx(plain.mutual_information.value, abs=0.005)
    assert scaled.metrics["rmse"].reached.high / unit == approx(
        plain.metrics["rmse"].reached.high, rel=0.01
    )


def test_new_columns_gain_their_conditional_information():
    table = normals(3000, 4)
    table["y"] = table.x0 + table.x1 + table.pop("x3")
    assert holds(achievable(table, new="x1").gain.mutual_information, np.log(2) / 2)
    assert achievable(table, new="x2").gain.mutual_information.low == 0


def test_weights_decide_which_rows_count():
    table = line(3000)
    counts = np.arange(3000) % 2 == 0
    table = table.assign(y=np.where(counts, table.y, -table.y), w=np.where(counts, 1, 1e-4))
    assert achievable(table, weight="w").metrics["r2"].reached.value == approx(0.5, abs=0.05)
    assert achievable(table, drop="w").metrics["r2"].reached.value < 0.01


def test_time_tests_on_later_rows_only():
    table = line(3000).assign(when=np.arange(3000))
    assert achievable(table, time="when").metrics["r2"].reached.value == approx(0.5, abs=0.05)
    # A rule that holds only in the last rows cannot have been learned before them.
    late = table.assign(y=np.where(table.when >= 2600, 5 * table.x1, 0) + table.x2).drop(
        columns="x2"
    )
    assert achievable(late, features=["x1", "when"]).metrics["r2"].reached.value > 0.6
    assert achievable(late, time="when").metrics["r2"].reached.value < 0.1


def test_a_leak_is_named_with_the_answer_without_it():
    table = line(1500)
    found = achievable(table.assign(echo=2 * table.y + 1))
    assert found.without_leaks.columns == ("echo",)
    assert holds(found.without_leaks.metrics["r2"].ceiling, 0.5)


def test_rows_without_a_target_are_counted():
    table = line(200)
    table.loc[:9, "y"] = np.nan
    found = achievable(table)
    assert (found.run.input.rows, found.run.input.rows_used) == (200, 190)
    assert any("10" in warning.message for warning in found.warnings)


def test_few_rows_without_signal_leave_room_for_some():
    found = achievable(known.table("no signal, a number", 60))
    assert found.mutual_information.low == 0
    assert found.metrics["r2"].ceiling.high > 0.1
    assert warned(found, "few_rows")


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (line(100).assign(y=1), {}, "same value|constant"),
        (line(10), {}, "at least 20"),
        (line(100)[["y"]], {}, "No column is left"),
        (line(100).assign(g=np.arange(100) % 3), {"group": "g"}, "at least 5"),
        (line(100).assign(t=np.arange(100) % 3), {"time": "t"}, "at least 5"),
        (line(100).rename(columns={"y": "yy"}), {}, "yy"),
    ],
)
def test_refusals_name_the_cause(table, options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        achievable(table, **options)


@pytest.mark.parametrize(
    ("table", "sentence"),
    [
        (line(500), "can be predicted with an R² of 0."),
        (known.table("no signal, a class", 500), "do not show that 'y' can be predicted"),
        (known.table("noise alone varies", 1500), "its spread more than its mean"),
        (pd.concat([line(800), line(1).assign(y=1e7)]), "A few extreme values"),
    ],
)
def test_the_report_leads_with_a_sentence_and_fits_a_screen(table, sentence):
    done = run("achievable", "-", "-t", "y", "--effort", "quick", stdin=table.to_csv(index=False))
    assert sentence in " ".join(done.stdout.partition("\n\n")[0].split())
    assert len(done.stdout.splitlines()) <= 30
