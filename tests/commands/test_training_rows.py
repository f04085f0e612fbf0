"""--train on `evaluate` and `compare`: test rows that copy training rows are not scored."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import kxray
from tests.support import cli
from tests.support.rival_models import classifiers

TABLE = classifiers(0, 700, inputs=2).assign(id=[f"C{row}" for row in range(700)])
TRAIN, FRESH = TABLE[:400].drop(columns=["a", "b"]), TABLE[400:]
# The copies come first, and b has them by heart.
TEST = pd.concat([TABLE[:100].assign(b=lambda t: 0.01 + 0.98 * t.y), FRESH], ignore_index=True)
COSTS = {"cost_fp": 1, "cost_fn": 4}


def evaluate(test=TEST, train=TRAIN, **options):
    return kxray.evaluate(test, target="y", prediction="b", train=train, **options)


def messages(result, code):
    return " ".join(warning.message for warning in result.warnings if warning.code == code)


def test_scores_costs_and_decisions_are_those_of_the_other_rows(tmp_path):
    result = evaluate(decisions=tmp_path / "decisions.csv", **COSTS)
    clean = evaluate(FRESH, None, **COSTS).to_dict()["result"]
    assert (result.test.rows, result.test.copies, result.test.shift.columns) == (400, 100, ())
    assert result.metrics["auc"].value == approx(metrics.roc_auc_score(FRESH.y, FRESH.b))
    assert "test" not in clean
    assert {key: result.to_dict()["result"][key] for key in clean} == clean
    assert pd.read_csv(tmp_path / "decisions.csv").row.tolist() == list(range(101, 401))
    assert "leave out 100 test rows of 400" in " ".join(str(result).split())
    assert "lacks 'a'" in messages(result, "train_columns")


def test_copies_do_not_decide_a_comparison():
    options = {"target": "y", "prediction": ["a", "b"], "metric": "log_loss"}
    assert kxray.compare(TEST, **options).pairs[0].verdict == "b_better"
    result = kxray.compare(TEST, train=TRAIN, **options)
    assert result.pairs == kxray.compare(FRESH, **options).pairs
    assert (result.test, result.test_table.copies, result.segment_rows) == ("paired_t", 100, 300)
    assert "leave out 100 test rows" in " ".join(str(result).split())


@pytest.mark.parametrize(
    "train",
    [TRAIN.drop(columns="y"), (TRAIN[["x0", "x1"]], TRAIN.y), TRAIN.assign(b=0.5, more=TRAIN.x0)],
    ids=["no target", "a pair", "other columns"],
)
def test_only_the_shared_inputs_are_needed(train):
    assert evaluate(train=train).test.copies == 100


def test_a_column_that_hides_the_copies_can_be_dropped():
    test, train = TEST.assign(run=TEST.x0 + 9), TRAIN.assign(run=TRAIN.x0)
    assert evaluate(test, train, drop="run").test.copies == 100


def test_the_training_table_is_read_whole_under_max_rows():
    result = evaluate(max_rows=200)
    assert result.test.rows == 200 and result.test.copies == approx(50, abs=15)


def test_a_shifted_input_is_named_and_shared_groups_are_counted():
    test = FRESH.assign(x1=FRESH.x1 + 2, g=np.arange(300) // 3)
    result = evaluate(test, TRAIN.assign(g=90 + np.arange(400) // 4), group="g")
    assert result.test.shift.columns == ("x1",)
    assert result.test.shift.auc.value == approx(stats.norm.cdf(2**0.5), abs=0.04)
    assert "30 of the 300 test rows have a value of 'g'" in messages(result, "repeated_entities")


def test_an_identifier_shows_the_copies_if_no_input_is_shared():
    result = evaluate(TEST[["id", "y", "b"]])
    assert result.test.copies == 100 and "'id' alone" in messages(result, "train_columns")


@pytest.mark.parametrize(
    ("test", "train", "cause"),
    [
        (TEST[["y", "b"]], TRAIN, "share no input and no identifier"),
        (FRESH[["y", "b"]].assign(id=range(300)), TRAIN.assign(id=range(400)), "counter restarts"),
        (TEST[["id", "y", "b"]], TRAIN.drop(columns="y"), "no 'y' to confirm"),
        (TEST[:100], TRAIN, "leaves 0 to score"),
    ],
)
def test_tables_that_cannot_be_compared_or_scored_are_refused(test, train, cause):
    with pytest.raises(kxray.InputError, match=cause):
        evaluate(test, train)


def test_a_class_that_only_copies_have_is_not_scored():
    labels = TABLE.assign(y=np.where(TABLE.index < 20, "c", np.where(TABLE.y, "a", "b")))
    test = pd.concat([labels[:100], labels[400:]]).assign(b=lambda t: t.y)
    assert list(evaluate(test, labels[:400]).classes) == ["a", "b"]


@pytest.mark.parametrize(("rows", "status"), [(8, 4), (200, 0)])
@pytest.mark.parametrize(
    ("command", "key", "models"), [("evaluate", "test", "a"), ("compare", "test_table", "ab")]
)
def test_a_shift_that_could_not_be_tested_passes_no_gate(
    tmp_path, rows, status, command, key, models
):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)), columns=[*"xyab"])
    table[:rows][["x", "y"]].to_csv(train := tmp_path / "train.csv", index=False)
    table[200:].to_csv(test := tmp_path / "test.csv", index=False)
    words = [word for model in models for word in ("-p", model)]
    gate = "--require", f"{key}.shift.auc < 0.7"
    assert cli.kxray(command, test, "-t", "y", *words, "--train", train, *gate).status == status
