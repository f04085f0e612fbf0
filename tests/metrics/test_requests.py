"""--metric on each command, in gates and in batches, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import kxray
from kxray.commands.batch.config import read_config
from kxray.commands.shared import METRIC
from kxray.metrics.table import METRIC_NAMES
from tests.support import cli

RNG = np.random.default_rng(0)
X = RNG.normal(size=400)
CLASSES = pd.DataFrame({"x": X, "y": 1 * (X + RNG.normal(size=400) > 1)})
COUNTS = pd.DataFrame({"y": np.arange(40.0), "f": np.arange(40.0) - 1.5})
THREE = pd.DataFrame({"y": [*"abc"] * 9, "f": [*"abb"] * 9})


def test_the_help_names_every_metric():
    assert set(METRIC_NAMES) <= set(METRIC.help.replace(",", " ").replace(".", " ").split())


@pytest.mark.parametrize(
    ("table", "name", "message"),
    [
        (COUNTS, "MAE", "Did you mean 'mae'"),
        (COUNTS, "pinball@2", "Q is a number between 0 and 1"),
        (COUNTS, "pinball", "as in pinball@0.9"),
        (COUNTS, "lift@nan", "impossible"),
        (COUNTS, "f1", "is for classes.* from r2, rmse, mae, rmsle"),
        (COUNTS, "mape", "'y' is 0 in 1 of the rows.* mae, rmsle, poisson"),
        (COUNTS.assign(y=COUNTS.f), "rmsle", "negative in 2 of the rows.* mae, mape, pinball"),
        (COUNTS, "poisson", "above 0, and 'f' is not in 2 of the rows"),
        (COUNTS, "rmsle", "'f' is -1 or less in 1 of the rows"),
        (THREE, "f1", "needs two classes.* macro_f1"),
        (THREE, "auc", "Give probabilities.* accuracy, balanced_accuracy, macro_f1"),
        (CLASSES.rename(columns={"x": "f"}), "f1", "--threshold"),
    ],
)
def test_refusals_give_the_cause_and_what_would_serve(table, name, message):
    with pytest.raises(kxray.InputError, match=message):
        kxray.evaluate(table, target="y", prediction="f", metric=name)


def test_a_gate_leads_through_a_name_with_a_number_and_asks_for_what_it_needs():
    words = "evaluate", "-", "-t", "y", "-p", "f", "--require", "metrics.pinball@0.20.high < 0.31"
    done = cli.kxray(*words, "--metric", "pinball@0.20,mae", stdin=COUNTS.to_csv(index=False))
    assert done.status == 0 and done.stdout.startswith("f has a pinball loss at 0.2 of 0.300")
    assert "Add --metric pinball@0.20" in cli.kxray(*words).stderr


def test_compare_is_decided_by_the_first_metric():
    y = np.random.default_rng(0).exponential(size=2000)
    table = pd.DataFrame({"y": y, "mean": 1.0, "median": np.log(2)})
    for names, best in ((["mae", "rmse"], "median"), (["rmse", "mae"], "mean")):
        found = kxray.compare(table, target="y", prediction="mean,median", metric=names)
        assert (found.best, found.deciding_metric) == (best, names[0])
        assert found.pairs[0].p_holm < 0.001 and "mae" in found.models[best].metrics


def test_crossval_gives_its_own_learners_their_best_decision_and_leaves_yours_alone():
    learners = ["linear", LogisticRegression()]
    found = kxray.crossval(CLASSES, target="y", learner=learners, metric="balanced_accuracy")
    ours, theirs = (each.metrics["balanced_accuracy"].value for each in found.learners.values())
    plain = LogisticRegression().fit(X[:, None], CLASSES.y)
    for value, threshold in ((ours, CLASSES.y.mean()), (theirs, 0.5)):
        flagged = plain.predict_proba(X[:, None])[:, 1] > threshold
        assert value == approx(metrics.balanced_accuracy_score(CLASSES.y, flagged), abs=0.015)
    assert found.pairs[0].difference.value == approx(theirs - ours)
    assert found.learners["linear"].metrics["auc"].value == approx(
        metrics.roc_auc_score(CLASSES.y, X), abs=0.01
    )


def test_crossval_fits_a_quantile_for_a_pinball_loss():
    table = pd.DataFrame({"x": X, "y": X + np.random.default_rng(1).normal(size=400)})
    found = kxray.crossval(table, target="y", metric="pinball@0.9", effort="quick").learners
    least = metrics.mean_pinball_loss(table.y, X + np.quantile(table.y - X, 0.9), alpha=0.9)
    assert found["linear"].metrics["pinball@0.9"].value == approx(least, rel=0.04)
    assert found["trees"].metrics["pinball@0.9"].value == approx(least, rel=0.15)


def test_select_says_which_columns_do_nothing_for_the_metric():
    rng = np.random.default_rng(0)
    level, wide, noise = rng.integers(0, 2, 600), rng.integers(0, 2, 600), rng.normal(size=600)
    table = pd.DataFrame({"level": level, "wide": wide, "y": 4 * level + noise * (0.2 + wide)})
    words = "select", "-", "-t", "y", "--metric", "mae", "--effort", "quick"
    shown = " ".join(cli.kxray(*words, stdin=table.to_csv(index=False)).stdout.split())
    assert shown.startswith("With the 2 selected columns, models reach an MAE of 0.5")
    assert "'wide' brought information, but no clear gain in MAE." in shown


def test_a_baseline_keeps_its_metric_and_its_positive_class_for_check(tmp_path):
    table, file = CLASSES.assign(y=np.where(CLASSES.y, "fraud", "fine")), tmp_path / "base.json"
    made = kxray.baseline(table, target="y", metric="f1", positive="fine", output=file)
    scores = kxray.check(table, baseline=file).metrics["f1"]
    assert scores.baseline == scores.current == made.metrics["f1"]
    assert scores.current.value == approx(metrics.f1_score(1 - CLASSES.y, X < 1), abs=0.03)


@pytest.mark.parametrize(("default", "inherited"), [('"absolute"', None), ('["mae"]', ("mae",))])
def test_a_stored_default_metric_still_serves_compare_alone(tmp_path, default, inherited):
    jobs = "".join(f'[[job]]\ncommand = "{name}"\n' for name in ("compare", "evaluate"))
    config = tmp_path / "jobs.toml"
    config.write_text(f'[defaults]\nfiles = "t.csv"\ntarget = "y"\nmetric = {default}\n{jobs}')
    comparing, evaluating = (entry.job.options.metric or None for entry in read_config(str(config)))
    assert (comparing, evaluating) == (inherited or ("absolute",), inherited)
