"""--test: kxray learns from the main table, and predicts and scores a second one."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats
from sklearn import metrics

import kxray
from kxray.design.two_tables import copied_rows
from tests.support.tables import loaded, saved, warned

QUICK = {"target": "y", "effort": "quick"}


def table_of(rows, seed, classes=("no", "yes")):
    """y follows a, and a shop of many; `classes` cut it, and without them it is skewed."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    shop = rng.integers(80, size=rows)
    score = a + np.cos(shop) / 2 + noise * np.exp(b / 4) / 2
    table = pd.DataFrame({"a": a, "b": b, "shop": [f"s{number}" for number in shop]})
    if not classes:
        return table.assign(y=np.exp(score))
    return table.assign(y=pd.qcut(score, len(classes), labels=classes).astype(str))


TRAIN, TEST = table_of(600, 0), table_of(400, 1).set_axis(range(1000, 1400))


@pytest.fixture(scope="module")
def found():
    return kxray.achievable(TRAIN, test=TEST, metric="f1", **QUICK)


def test_scikit_learn_recomputes_reached_from_the_predictions(found):
    predicted, reached = found.predictions, {n: m.reached.value for n, m in found.metrics.items()}
    assert predicted.index.equals(TEST.index) and (predicted.fold == 1).all()
    assert reached["auc"] == approx(metrics.roc_auc_score(TEST.y, predicted.p_yes), abs=1e-4)
    assert reached["log_loss"] == approx(metrics.log_loss(TEST.y, predicted.p_yes), abs=1e-4)
    assert reached["f1"] == approx(metrics.f1_score(TEST.y, predicted.prediction, pos_label="yes"))
    assert reached["auc"] > 0.85 and found.split.kind == "test"
    assert (found.test.rows, found.test.copies, found.test.shift.columns) == (400, 0, ())


def test_the_learners_weights_sum_to_one_and_name_what_suits_the_table(found):
    weights = {learner.name: learner.weight for learner in found.learners}
    assert sum(weights.values()) == approx(1) and weights["additive"] + weights["linear"] > 0.3


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (("no", "yes"), {"metric": "f1"}),
        (("l", "m", "h"), {"metric": "macro_f1", "weight": "w"}),
        ((), {"metric": ["pinball@0.9", "mape"]}),
        ((), {"metric": "mae", "time": "w"}),
    ],
)
def test_a_prediction_depends_on_neither_the_labels_nor_the_other_rows(classes, options):
    train, test = (
        table_of(rows, seed, classes).assign(w=seed + np.linspace(1, 2, rows))
        for seed, rows in enumerate((400, 200))
    )
    whole = kxray.achievable(train, test=test, **QUICK, **options).predictions
    part = test.drop(columns="y").iloc[::-3, ::-1]
    unlabelled = kxray.achievable(train, test=part, **QUICK, **options)
    assert unlabelled.split.kind != "test" and (unlabelled.predictions.fold == 0).all()
    expected, alone = (each.drop(columns="fold") for each in (whole, unlabelled.predictions))
    pd.testing.assert_frame_equal(alone, expected.loc[part.index], rtol=1e-4, atol=1e-5)


def test_copies_and_rows_without_a_label_are_predicted_but_not_scored(tmp_path):
    noise = TRAIN.assign(y=np.random.default_rng(9).normal(size=600))
    test = pd.concat([noise[:60], noise[400:]]).assign(y=lambda t: t.y.mask(t.index >= 590))
    path = saved(tmp_path, test.to_csv(index=False))
    found = kxray.achievable(noise[:400], test=path, save_predictions=tmp_path / "p.csv", **QUICK)
    predicted = pd.read_csv(tmp_path / "p.csv")
    assert predicted.row.tolist() == list(range(1, 261)) and predicted.prediction.notna().all()
    assert predicted.fold.tolist() == [0] * 60 + [1] * 190 + [0] * 10
    expected = metrics.r2_score(test.y[60:250], predicted.prediction[60:250])
    assert found.metrics["r2"].reached.value == approx(expected, abs=1e-4) and expected < 0.03
    assert found.test.copies == 60 and warned(found, "train_overlap")


def test_rows_are_not_left_out_by_their_class():
    """A third of the repeated rows have the other class. Keeping them would lower every score."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"]).eval("y = a > 0")
    repeated = table[:90].assign(y=table.y[:90] ^ (np.arange(90) % 3 == 0))
    train, test = (loaded(t, target="y") for t in (table[:400], pd.concat([repeated, table[400:]])))
    assert copied_rows(train, test.inputs, test).tolist() == [True] * 90 + [False] * 200


@pytest.mark.parametrize("copies", [0, 100])
def test_a_precise_target_shows_copies_that_coarse_inputs_cannot(copies):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(5, size=(1500, 3)), columns=["a", "b", "c"])
    table["y"] = table.a + rng.normal(size=1500)
    parts = table[:1000], pd.concat([table[:copies], table[1000:]])
    train, test = (loaded(part, target="y") for part in parts)
    assert copied_rows(train, test.inputs, test).tolist() == [True] * copies + [False] * 500


def test_a_single_measured_input_shows_copies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=900), "y": rng.random(900) < 0.5})
    train, test = loaded(table[:600], target="y"), loaded(table[400:], target="y")
    assert copied_rows(train, test.inputs, test).tolist() == [True] * 200 + [False] * 300


def test_a_new_measurement_at_the_same_inputs_is_no_copy():
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    train, test = (loaded(inputs.assign(y=y), target="y") for y in rng.normal(size=(2, 400)))
    assert not copied_rows(train, test.inputs, test).any()


@pytest.mark.parametrize("levels", [2, 5, 9])
def test_rows_that_agree_by_chance_are_no_copies(levels):
    rng = np.random.default_rng(levels)
    shared = rng.normal(size=(1500, 1))
    table = pd.DataFrame(special.ndtr(shared + rng.normal(size=(1500, 4)) / 2) * levels // 1)
    table = table.add_prefix("x").assign(y=rng.random(1500) < special.expit(shared[:, 0]))
    train, test = loaded(table[:1000], target="y"), loaded(table[1000:], target="y")
    assert not copied_rows(train, test.inputs, test).any()
    assert not copied_rows(train, test.inputs).any()


def test_an_audit_of_the_same_two_tables_finds_the_same_ceiling():
    train, test = table_of(400, 0, ()), table_of(200, 1, ())
    found = kxray.achievable(train, test=test, **QUICK).metrics["r2"]
    guesses = np.random.default_rng(0).normal(size=200)
    audit = kxray.suboptimality(test.assign(f=guesses), prediction="f", train=train, **QUICK)
    assert vars(audit.metrics["r2"].ceiling) == approx(vars(found.ceiling), abs=1e-4)


def test_a_shift_has_the_auc_of_its_closed_form_and_its_column_is_named():
    found = kxray.achievable(TRAIN, test=TEST.assign(b=TEST.b + 1), **QUICK)
    shift = found.test.shift
    assert shift.auc.low < stats.norm.cdf(1 / 2**0.5) < shift.auc.high and shift.columns == ("b",)
    assert "differ from the training rows in 'b'" in found.headline


def panel():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 8)
    y = rng.normal(size=100)[person] + rng.normal(size=800) / 2
    return pd.DataFrame({"person_id": [f"p{n}" for n in person], "x": rng.random(800), "y": y})


@pytest.mark.parametrize("options", [{}, {"group": "person_id"}])
def test_entities_are_warned_of_only_if_both_tables_have_them(options):
    table, is_last_visit = panel(), np.arange(800) % 8 == 7
    shared = kxray.achievable(table[~is_last_visit], test=table[is_last_visit], **QUICK, **options)
    [warning] = warned(shared, "repeated_entities")
    assert warning.columns == ("person_id",) and "100 of the" in warning.message
    apart = kxray.achievable(table[:600], test=table[600:], **QUICK, **options)
    assert not warned(apart, "repeated_entities")


def test_a_class_that_the_main_table_lacks_counts_as_an_error():
    train, test = table_of(300, 0, ("l", "m", "h")), table_of(200, 1, ("l", "m", "h"))
    test.loc[:19, "y"] = "new"
    found = kxray.achievable(train, test=test, **QUICK)
    expected = metrics.accuracy_score(test.y, found.predictions.prediction)
    assert found.metrics["accuracy"].reached.value == approx(expected)
    assert warned(found, "train_classes")


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (TEST.drop(columns="b"), {}, "lacks 'b'"),
        (TEST[:10], {}, "only 10 rows can be scored"),
        (TEST.assign(y="no"), {}, "same value in every row"),
        (TEST.assign(y=TEST.y.replace("yes", "churned")), {}, "Spell the classes alike"),
        (TRAIN, {}, "600 of those 600 repeat a training row"),
        (TEST, {"time": "a", "horizon": 1}, "in the same file"),
    ],
)
def test_a_test_table_that_cannot_be_scored_is_refused_with_the_cause(test, options, message):
    with pytest.raises(kxray.InputError, match=message):
        kxray.achievable(TRAIN, test=test, **QUICK, **options)


def test_a_report_scores_the_test_table_and_selects_on_the_main_one(found):
    sections = kxray.report(TRAIN, test=TEST, metric="f1", **QUICK).sections
    assert sections["achievable"].metrics == found.metrics
    assert sections["select"].steps == kxray.select(TRAIN, metric="f1", **QUICK).steps
