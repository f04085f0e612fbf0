"""What `suboptimality` and `bias` tell a reader, through the command line."""

import numpy as np
import pandas as pd
import pytest

from tests.support import audited_models as models
from tests.support.cli import kxray

SUBOPTIMALITY = ("suboptimality", "-", "-t", "y", "-p", "f", "--effort", "quick", "--jobs", 1)
BIAS = ("bias", "-", "-p", "f", "--by", "z", "--jobs", 1)


def run(command, table, *more):
    return kxray(*command, *more, stdin=table.to_csv(index=False))


def headline(done):
    assert done.status == 0, done.stderr
    return " ".join(done.stdout.split("\n\n")[0].split())


@pytest.mark.parametrize(
    ("model", "rows", "opening"),
    [
        (
            models.ignores_a_column,
            600,
            "Make better use of the inputs (above all 'x1'), which would raise the R² by",
        ),
        (
            models.overconfident,
            1000,
            "Recalibrate its predictions, which would lower the log loss",
        ),
        (models.best_ranking, 4000, "Stop tuning: only new columns"),
    ],
)
def test_the_advice_follows_the_score(model, rows, opening):
    score, advice = headline(run(SUBOPTIMALITY, model(0, rows).table)).split("). ", 1)
    assert score.startswith("The model 'f' has a") and advice.startswith(opening)


def test_labels_are_headlined_by_their_gap_to_the_ceiling():
    done = run(SUBOPTIMALITY, models.labels_from_the_weaker_column(0).table)
    assert "% accuracy, and the best" in headline(done) and "accuracy by 0.1" in headline(done)
    assert "Labels omit the probabilities" in " ".join(done.stdout.split())


def test_a_leak_is_no_column_to_use():
    table = models.logistic_risk(0).table
    done = run(SUBOPTIMALITY, table.assign(refund=table.y))
    assert "'refund' was set aside" in headline(done) and headline(done).count("refund") == 1


def test_a_gain_near_a_perfect_r2_is_told_in_rmse():
    table = models.ignores_a_column(0).table
    close = table.assign(y=table.y + 100 * table.x2, f=table.f + 100 * table.x2)
    assert "'x1'), which would lower the RMSE by 0." in headline(
        run(SUBOPTIMALITY, close, "--trust", "x2")
    )


def test_predictions_on_training_rows_leave_requirements_undefined():
    table = models.linear_mean(0).table
    memorized = table.assign(f=0.9 * table.y + 0.1 * table.f)
    done = run(SUBOPTIMALITY, memorized, "--json", "--require", "metrics.r2.model > 0.5")
    assert done.status == 4 and done.report["result"]["next_steps"] == ["check_predictions"]
    assert "beats_ceiling" in [warning["code"] for warning in done.report["warnings"]]


def test_a_guess_at_the_favourable_decision_is_in_the_headline():
    table = pd.DataFrame({"z": np.repeat(["a", "b"], 200), "f": np.tile([1, 0], 200)})
    table.loc[200:319, "f"] = 0
    finding = (
        "By z, 20.0% of 'b' get the favourable decision ('1'), against 50.0% of 'a'. That is a "
        "ratio of 0.40, clearly below the usual minimum of 0.8."
    )
    assumption = "This assumes that '1' is the decision that people want."
    assert headline(run(BIAS, table)) == f"{assumption} {finding}"
    assert headline(run(BIAS, table, "--favourable", 1)) == finding


def test_an_audit_opens_with_the_gravest_attribute_its_errors_and_its_proxy():
    rng = np.random.default_rng(0)
    z, y, coin = rng.random((3, 4000)) < 0.5
    area = np.where(rng.random(4000) < 0.9, z, ~z)
    table = pd.DataFrame({"coin": coin, "z": np.where(z, "b", "a"), "area": 1 * area, "y": 1 * y})
    table["f"] = 1 * (y | area)
    said = headline(
        run(("bias", "-", "-p", "f", "--by", "coin,z"), table, "-t", "y", "--favourable", 0)
    )
    rates = table[~y].groupby("z").f.mean()
    assert said.startswith("By z, ") and said.endswith("no clear difference by 'coin'.")
    assert f"(wrongly given '1'), which is {rates.b:.1%} for 'b' and {rates.a:.1%} for 'a'" in said
    assert "is 'area'." in said


def test_an_audit_tells_the_models_own_score_from_a_proxy_and_keeps_to_the_reference():
    rng = np.random.default_rng(0)
    z, y = rng.integers(3, size=6000), rng.integers(2, size=6000)
    area = z + rng.normal(size=6000)
    score = (area + y + rng.normal(size=6000)).round().clip(-1, 4)
    table = pd.DataFrame({"z": np.array(list("abc"))[z], "area": area, "score": score, "y": y})
    said = headline(run(BIAS, table.assign(f=1 * (score > 1)), "-t", "y", "--reference", "b"))
    assert "'score' almost determines the predictions" in said and "is 'area'." in said
    assert said.count("% for 'b'") == 2


def test_chance_gaps_among_many_groups_are_not_named():
    rng = np.random.default_rng(0)
    for _ in range(5):
        table = pd.DataFrame(rng.integers(2, size=(3000, 2)), columns=["f", "y"])
        table["z"] = rng.choice(list("abcdefghijkl"), 3000)
        assert "No gap between the groups' errors" in headline(run(BIAS, table, "-t", "y"))


def test_a_regression_is_headlined_by_its_means():
    table = pd.DataFrame({"z": np.repeat(["a", "b"], 100), "f": np.arange(200) + 0.5})
    assert headline(run(BIAS, table)).endswith("runs from 50.00 for 'a' to 150.0 for 'b'.")


def test_cells_within_noise_are_bracketed_and_no_verdict_is_given():
    text = run(BIAS, models.judged_on_another_input(0).table.drop(columns="y"), "--details").stdout
    rows = {line.split()[0]: line for line in text.split("Bias source")[1].splitlines() if line}
    assert rows["x3"].count("(") == 2 and not rows["x2"].endswith(")")
    assert "no legal verdict" in " ".join(text.split())


@pytest.mark.parametrize("command", [SUBOPTIMALITY, (*BIAS, "-t", "y")])
@pytest.mark.parametrize(
    ("cells", "more"),
    [
        ((0.3, 0.6, 1.3), []),
        ((0, 1, 7), ["--prediction-kind", "label"]),
    ],
)
def test_a_bad_prediction_is_refused_by_column_and_row(command, cells, more):
    predicted = [*cells[:2] * 3, cells[2], *cells[:2] * 20]
    table = pd.DataFrame({"f": predicted, "y": np.arange(47) % 2, "z": np.arange(47) % 3})
    done = run(command, table, *more)
    assert done.status == 2 and "'f'" in done.stderr and "row 7" in " ".join(done.stderr.split())


def test_blank_predictions_are_counted():
    table = models.two_groups(0).table
    report = run(BIAS, table.assign(f=table.f.where(table.index >= 25)), "--json").report
    assert sum(g["rows"] for g in report["result"]["attributes"]["z"]["groups"].values()) == 575
    assert any(warning["message"].startswith("25 of 600") for warning in report["warnings"])
