"""--rows, --goal and the verdicts of `achievable`."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from tests.support import known
from tests.support.cli import kxray as run


def achievable(table, **options):
    return kxray.achievable(table, target="y", effort="quick", jobs=1, **options)


@pytest.fixture(scope="module")
def line():
    """The best R² is 5/9, and the best RMSE 1."""
    return known.table("a line", 2000)


@pytest.mark.parametrize(("goal", "verdict"), [
    ("r2=0.4", "reached"), ("R2 >= 70%", "new_columns"), ("rmse=1.2", "reached"),
    ("rmse<=0.8", "new_columns"),
])  # fmt: skip
def test_a_goal_is_judged_in_its_metrics_direction(line, goal, verdict):
    found = achievable(line, goal=goal).goal
    assert (found.verdict, found.rows) == (verdict, None)


def test_a_forecast_for_the_rows_at_hand_is_what_was_reached(line):
    found = achievable(line, rows=[2000, 20, 10**9])
    same, tiny, huge = (each.metrics["r2"].value for each in found.forecast)
    scores = found.metrics["r2"]
    assert same == approx(scores.reached.value) and tiny < 0.8 * same
    assert huge == approx(scores.ceiling.value, abs=1e-4)


@pytest.mark.parametrize(("options", "cause"), [
    ({"goal": "0.85"}, "as in auc=0.85"), ({"goal": "r2=nan"}, "as in auc=0.85"),
    ({"goal": "rsme=1"}, "'rmse'"), ({"goal": "r2=85"}, "above 1"),
    ({"goal": "auc=0.8"}, "Choose from r2, rmse"), ({"rows": 0}, "from 20"),
    ({"rows": [100, "many"]}, "whole number"),
])  # fmt: skip
def test_bad_goals_and_sizes_are_refused(line, options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        achievable(line, **options)


def test_the_page_plots_the_forecast_and_the_goal_and_a_batch_takes_them(tmp_path):
    known.table("a hundred small slopes", 600).to_csv(file := tmp_path / "t.csv", index=False)
    words = "-t", "y", "--effort", "quick", "--rows", "3000", "--rows", "9000", "--goal", "r2=0.53"
    page = run("achievable", file, *words, "--format", "html").stdout
    assert all(
        text in page for text in (">forecast<", ">goal<", "9,000", "0.530, probably needs about")
    )
    (config := tmp_path / "jobs.toml").write_text(
        '[[job]]\nname = "a"\ncommand = "achievable"\nfiles = ["t.csv"]\ntarget = "y"\n'
        'effort = "quick"\nrows = [3000]\ngoal = "r2=0.53"\n'
    )
    assert '"verdict": "more_rows"' in json.dumps(json.loads(run("batch", config, "--json").stdout))


def test_a_new_column_is_announced_by_a_metric_that_sees_a_rare_class():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=4000), "b": rng.normal(size=4000)})
    table["y"] = table.a / 2 + table.b / 2 + rng.logistic(size=4000) > 1.8
    words = "-t", "y", "--effort", "quick", "--new", "b"
    said = " ".join(run("achievable", "-", *words, stdin=table.to_csv(index=False)).stdout.split())
    assert "Adding 'b' improves the AUC by about 0.0" in said


def test_few_rows_leave_every_verdict_and_the_top_open(line):
    thin, ample = (achievable(table, new="x3") for table in (line.head(300), line))
    assert (thin.gain.verdict, thin.top_is_open) == ("unclear", True)
    assert thin.more_rows != "little_help"
    assert ample.strongest == ("x0", "x1")
    assert (ample.gain.verdict, ample.top_is_open) == ("little_help", False)
