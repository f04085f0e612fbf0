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
            "Use the inputs better, above all 'x1': that would raise R² by",
        ),
        (
            models.overconfident,
            1000,
            "Recalibrate: a function of the predictions alone would lower log",
        ),
        (models.best_ranking, 4000, "Stop tuning: only new columns"),
    ],
)
def test_the_advice_comes_first(model, rows, opening):
    assert headline(run(SUBOPTIMALITY, model(0, rows).table)).startswith(opening)


def test_labels_are_headlined_by_their_gap_to_the_ceiling():
    done = run(SUBOPTIMALITY, models.labels_from_the_weaker_column(0).table)
    assert "The model's accuracy is" in headline(done) and "a gap of 0.1" in headline(done)
    assert "Labels drop the model's confidence" in done.stdout


def test_a_leak_is_no_column_to_use():
    table = models.logistic_risk(0).table
    done = run(SUBOPTIMALITY, table.assign(refund=table.y))
    assert "'refund' was set aside" in headline(done) and headline(done).count("refund") == 1


def test_a_gain_near_a_perfect_r2_is_told_in_rmse():
    table = models.ignores_a_column(0).table
    close = table.assign(y=table.y + 100 * table.x2, f=table.f + 100 * table.x2)
    assert "'x1': that would lower RMSE by 0." in headline(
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
    finding = "z, 'b' gets '1' at 40% of the rate of 'a', under four fifths beyond chance."
    assert headline(run(BIAS, table)) == f"If '1' is what people want: by {finding}"
    assert headline(run(BIAS, table, "--favourable", 1)) == f"By {finding}"


def test_a_regression_is_headlined_by_its_means():
    table = pd.DataFrame({"z": np.repeat(["a", "b"], 100), "f": np.arange(200) + 0.5})
    assert headline(run(BIAS, table)).endswith("runs from 50.00 for 'a' to 150.0 for 'b'.")


def test_cells_within_noise_are_bracketed_and_no_verdict_is_given():
    text = run(BIAS, models.judged_on_another_input(0).table.drop(columns="y")).stdout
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
