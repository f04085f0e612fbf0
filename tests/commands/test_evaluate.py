import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import softmax
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from kxray import InputError, evaluate
from tests.support.cli import CHURN, kxray
from tests.support.rival_models import classifiers, regressors

ANIMALS = np.array(["cat", "dog", "eel"])
COSTS = np.array([[0, 1, 2], [5, 0, 1], [9, 4, 0.5]])
# COSTS, with its rows and columns in another order.
COST_FILE = "truth,eel,cat,dog\ndog,1,5,0\neel,0.5,9,4\ncat,2,0,1\n"

seeds = pytest.mark.parametrize("seed", range(4))


def of(table, **options):
    return evaluate(table, target="y", **{"prediction": "a"} | options)


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def weighted(table, seed):
    """Odd seeds have weights. Gives the table, kxray's option and scikit-learn's."""
    if seed % 2 == 0:
        return table, {}, {}
    weights = np.random.default_rng(seed).lognormal(size=len(table))
    return table.assign(w=weights), {"weight": "w"}, {"sample_weight": weights}


def animals(rows=400):
    rng = np.random.default_rng(0)
    chances = softmax(2 * rng.normal(size=(rows, 3)), axis=1)
    codes = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    table = pd.DataFrame(chances, columns=[f"p_{name}" for name in ANIMALS])
    return table.assign(y=ANIMALS[codes]), codes, chances


@pytest.fixture
def matrix(tmp_path):
    def write(text):
        (tmp_path / "costs.csv").write_text(text)
        return tmp_path / "costs.csv"

    return write


@seeds
def test_two_classes_agree_with_scikit_learn(seed):
    table, own, theirs = weighted(classifiers(seed).round(3).clip(0.001, 0.999), seed)
    table["y"] = y = table.y.round()
    found, flagged = of(table, **own), table.a >= 0.5
    assert values(found.metrics) == approx(
        {
            "accuracy": metrics.accuracy_score(y, flagged, **theirs),
            "log_loss": metrics.log_loss(y, table.a, **theirs),
            "auc": metrics.roc_auc_score(y, table.a, **theirs),
            "average_precision": metrics.average_precision_score(y, table.a, **theirs),
        }
    )
    assert found.loss["squared"].value == approx(metrics.brier_score_loss(y, table.a, **theirs))
    assert found.classes["1"].recall.value == approx(metrics.recall_score(y, flagged, **theirs))


@seeds
def test_numbers_agree_with_scikit_learn(seed):
    table, own, theirs = weighted(regressors(seed), seed)
    found = of(table, **own)
    assert values({**found.loss, **found.metrics}) == approx(
        {
            "squared": metrics.mean_squared_error(table.y, table.a, **theirs),
            "absolute": metrics.mean_absolute_error(table.y, table.a, **theirs),
            "r2": metrics.r2_score(table.y, table.a, **theirs),
            "rmse": metrics.root_mean_squared_error(table.y, table.a, **theirs),
        }
    )


def test_a_constant_truth_has_losses_but_no_r2():
    found = of(regressors(0).assign(y=3.3), task="regression")
    assert (list(found.metrics), found.baseline) == (["rmse"], {"squared": 0, "absolute": 0})


def test_many_classes_agree_with_scikit_learn():
    table, codes, chances = animals()
    found, chosen = evaluate(table, target="y", proba="p_*"), chances.argmax(axis=1)
    counts = [list(row.values()) for row in found.confusion.values()]
    precisions = [scores.precision.value for scores in found.classes.values()]
    assert counts == metrics.confusion_matrix(codes, chosen).tolist()
    assert precisions == approx(metrics.precision_score(codes, chosen, average=None))
    assert found.loss["log"].value == approx(metrics.log_loss(codes, chances))
    assert found.baseline["log"] == approx(stats.entropy(np.bincount(codes)))
    assert found.roc is None


def test_intervals_are_students_and_wilsons():
    table = regressors(0, 40)
    found = of(table, confidence=0.9).loss["absolute"]
    expected = stats.ttest_1samp((table.y - table.a).abs(), 0).confidence_interval(0.9)
    assert (found.low, found.high) == approx(expected)
    table = classifiers(0, 1000)
    found, wrong = of(table).loss["zero_one"], ((table.a >= 0.5) != table.y).sum()
    expected = proportion_confint(wrong, 1000, method="wilson")
    assert (found.low, found.high) == approx(expected, abs=1e-4)


def test_copies_within_a_group_do_not_narrow_the_intervals():
    table = classifiers(0, 100).assign(g=range(100))
    once, copied = of(table), of(pd.concat([table] * 5), group="g")
    for name, estimate in once.metrics.items():
        assert vars(copied.metrics[name]) == approx(vars(estimate))


@seeds
@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_the_cheapest_threshold_is_that_of_brute_force(seed, prevalence):
    table = classifiers(seed).round(2)
    share = prevalence or table.y.mean()

    def cost(threshold):
        flagged = (table.a >= threshold).groupby(table.y).mean()
        return (1 - share) * 2 * flagged[0] + share * 7 * (1 - flagged[1])

    found = of(table, cost_fp=2, cost_fn=7, prevalence=prevalence)
    best = found.roc.best
    assert best.cost == approx(min(map(cost, [*table.a.unique(), 2])))
    assert best.cost == approx(cost(best.threshold))
    assert found.loss["cost"].value == approx(cost(0.5))


def test_a_stated_prevalence_leaves_only_the_two_rates_uncertain():
    table = classifiers(0, 4000)
    wrong = ((table.a >= 0.5) != table.y).groupby(table.y)
    error = np.hypot(0.9 * wrong.sem()[0], 0.1 * 9 * wrong.sem()[1])
    found = of(table, cost_fn=9, prevalence=0.1).loss["cost"]
    assert found.high - found.low == approx(2 * 1.96 * error, rel=0.02)


def test_naming_the_other_class_positive_mirrors_the_costs():
    table = classifiers(0)
    first = of(table, cost_fn=4)
    second = of(table.assign(a=1 - table.a), cost_fp=4, positive="0")
    assert values(second.loss) == approx(values(first.loss))
    assert second.roc.best.cost == approx(first.roc.best.cost)
    assert second.decisions.saving.value == approx(first.decisions.saving.value)


def test_the_order_of_the_rows_does_not_matter():
    table = classifiers(0).round(1)
    first, second = (of(rows, cost_fn=3).roc for rows in (table, table[::-1]))
    assert vars(first.best.held_out_cost) == approx(vars(second.best.held_out_cost))


def test_points_are_thinned_but_hold_the_hull():
    roc = of(classifiers(0, 20_000)).roc
    assert len(roc.points) < 350
    assert set(roc.hull) < set(roc.points)


def test_hard_labels_are_one_point():
    table = pd.DataFrame({"y": [1] * 4 + [0] * 5, "a": [1, 1, 1, 0, 1, 0, 0, 0, 0]})
    found = of(table)
    assert [(p.fpr, p.tpr) for p in found.roc.points] == [(0, 0), (0.2, 0.75), (1, 1)]
    assert found.metrics["auc"].value == approx(metrics.balanced_accuracy_score(table.y, table.a))


def test_decisions_of_least_risk_are_priced_and_written(matrix, tmp_path):
    table, codes, chances = animals()
    out = tmp_path / "decisions.csv"
    found = evaluate(table, target="y", proba="p_*", cost_matrix=matrix(COST_FILE), decisions=out)
    risks, written = chances @ COSTS, pd.read_csv(out)
    least, usual = COSTS[codes, risks.argmin(axis=1)], COSTS[codes, chances.argmax(axis=1)]
    assert written.decision.tolist() == ANIMALS[risks.argmin(axis=1)].tolist()
    assert written.risk.tolist() == approx(risks.min(axis=1))
    assert found.decisions.cost.value == approx(least.mean())
    assert found.decisions.saving.value == approx((usual - least).mean())


def test_decisions_follow_the_prevalence_and_the_files_row_numbers(tmp_path):
    table = pd.DataFrame({"y": [1, 0, None, 1, 0], "a": [0.95, 0.2, 0.5, 0.8, 0.1]})
    of(table, prevalence=0.1, decisions=tmp_path / "out.csv")
    # The odds fall ninefold: 19 to 19/9, and 4 to 4/9.
    written = pd.read_csv(tmp_path / "out.csv").set_index("row")
    assert written.decision.to_dict() == {1: 1, 2: 0, 4: 0, 5: 0}
    assert written.risk[[1, 4]].tolist() == approx([9 / 28, 4 / 13])


def test_rows_of_two_classes_keep_a_three_class_models_costs(matrix):
    table, codes, chances = animals()
    options = {"cost_matrix": matrix(COST_FILE), "where": "y != 'eel'"}
    found = evaluate(table, target="y", proba="p_*", **options)
    assert found.roc is None
    assert found.loss["cost"].value == approx(COSTS[codes, chances.argmax(1)][codes < 2].mean())


def test_a_decision_that_is_no_class_is_pointed_out(matrix):
    found = of(classifiers(0), cost_matrix=matrix("y,0,1,review\n0,0,1,0.1\n1,5,0,0.1\n"))
    assert [notice.code for notice in found.warnings] == ["unused_decision"]
    assert (found.roc.cost_fp, found.roc.cost_fn) == (1, 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,0,1\n0,0,1\n", "needs one row for '1'"),
        ("y,0,2\n0,0,1\n1,1,0\n", "needs one column for '1'"),
        ("y,0,1\n0,0,1\n1,,0\n", "blank or not a number"),
        ("y,0,1\n0,5,0\n1,0,20\n", "If it holds gains"),
        ("y,0,1\n0,1,1\n1,1,1\n", "costs the same"),
    ],
)
def test_faulty_cost_matrices_are_refused(matrix, text, message):
    with pytest.raises(InputError, match=message):
        of(classifiers(0, 40), cost_matrix=matrix(text))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (regressors(0), {"cost_fp": 2}, "applies to classes"),
        (animals()[0].eval("a = y"), {"prevalence": 0.2}, "needs two classes"),
        (classifiers(0), {"cost_fp": 2, "cost_matrix": "costs.csv"}, "not both"),
        (classifiers(0).assign(g="one"), {"group": "g"}, "only one group"),
        (classifiers(0), {"where": "y == 1"}, "where the truth varies"),
        (classifiers(0), {"prediction": ["a", "b"]}, "kxray compare"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        of(table, **options)


def test_decisions_need_probabilities_and_spare_the_input(tmp_path):
    path = tmp_path / "rows.csv"
    classifiers(0).round().to_csv(path, index=False)
    with pytest.raises(InputError, match="needs probabilities"):
        of(path, decisions=tmp_path / "out.csv")
    with pytest.raises(InputError, match="would be overwritten"):
        of(path, decisions=path)


@pytest.mark.parametrize(
    ("y", "a", "auc"),
    [
        ([1, 0], [0.9, 0.2], 1),
        ([1, 0] * 20, [0.5] * 40, 0.5),
        ([1, 0] * 20, [0] * 40, 0.5),
        ([1, 0] * 20, [1e-300, 0] * 20, 1),
        ([1, 0] * 20, [-1e30, 1e30] * 20, 0),
        ([1] + [0] * 39, np.linspace(1, 0, 40), 1),
    ],
)
def test_degenerate_scores_get_an_answer_and_an_open_interval(y, a, auc):
    rows = pd.DataFrame({"y": y, "a": a}).to_csv(index=False)
    words = ("evaluate", "-", "-t", "y", "-p", "a", "--cost-fn", 3, "--numeric", "a")
    found = kxray(*words, "--json", stdin=rows).report["result"]["metrics"]["auc"]
    assert found["value"] == approx(auc)
    assert found["high"] - found["low"] > 0.05
    assert "nan" not in kxray(*words, stdin=rows).stdout


def test_a_probability_of_zero_for_what_happened_is_pointed_out():
    table = classifiers(0)
    table.loc[7, ["y", "a"]] = 1, 0
    (notice,) = of(table).warnings
    assert notice.code == "zero_probability"
    assert "data row 8" in notice.message


@pytest.mark.parametrize("squeeze", [1, 1e-9])
def test_the_printed_threshold_flags_the_rows_that_it_says(squeeze):
    table = classifiers(0, 150).assign(a=lambda rows: 1 - squeeze * (1 - rows.a))
    words = ("evaluate", "-", "-t", "y", "-p", "a", "--cost-fn", 3)
    text = " ".join(kxray(*words, stdin=table.to_csv(index=False)).stdout.split())
    roc = of(table, cost_fn=3, threshold=float(text.split("flagging from ")[1].split()[0])).roc
    assert (roc.current.fpr, roc.current.tpr) == (roc.best.fpr, roc.best.tpr)


def test_a_score_of_the_wrong_class_is_called_out():
    done = kxray("evaluate", CHURN, "-t", "churn", "-p", "model_trees", "--positive", "no")
    assert "worse than chance" in " ".join(done.stdout.split())


def test_a_probability_rounded_to_zero_counts_as_a_quarter_of_a_step():
    chances = {"p_a": [0.0, 0.33, 0.2], "p_b": [0.5, 0.33, 0.2], "p_c": [0.5, 0.33, 0.6]}
    found = evaluate(pd.DataFrame(chances).assign(y=list("abc")), target="y", proba="p_*")
    assert found.loss["log"].value == approx(-np.log([0.0025, 0.33, 0.6]).mean())
