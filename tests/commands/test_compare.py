import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from kxray import InputError, compare
from tests.support.cli import kxray
from tests.support.rival_models import classifiers, regressors

seeds = pytest.mark.parametrize("seed", range(3))
CLASS_METRICS = ["accuracy", "auc", "average_precision", "log_loss", "squared", "cost"]
NUMBER_METRICS = ["squared", "absolute", "rmse", "r2"]


def of(table, models="ab", **options):
    return compare(table, target="y", prediction=list(models), **options)


def headline(table, *words):
    done = kxray("compare", "-", "-t", "y", "-p", "a,b", *words, stdin=table.to_csv(index=False))
    return " ".join(done.stdout.split("\n\n")[0].split())


@seeds
def test_mcnemar_agrees_with_statsmodels(seed):
    table = classifiers(seed, noise=(1, 1.5)).round()
    counts = pd.crosstab(table.a != table.y, table.b != table.y).to_numpy()
    found = of(table)
    (pair,) = found.pairs
    assert found.test == "mcnemar_exact"
    assert list(vars(pair.mcnemar).values())[:4] == counts.ravel().tolist()
    assert pair.mcnemar.chi2 == approx(mcnemar(counts, exact=False, correction=False).statistic)
    assert pair.p_value == pair.mcnemar.p_exact == approx(mcnemar(counts).pvalue)


@seeds
@pytest.mark.parametrize(("metric", "power"), [("squared", 2), ("absolute", 1)])
def test_other_losses_get_scipys_paired_t(seed, metric, power):
    table = regressors(seed, 50)
    expected = stats.ttest_rel(*((table.y - table[name]).abs() ** power for name in "ab"))
    (pair,) = of(table, metric=metric).pairs
    assert pair.p_value == approx(expected.pvalue)
    assert (pair.difference.low, pair.difference.high) == approx(expected.confidence_interval())


def test_scores_are_compared_by_auc_as_a_loss():
    table = classifiers(0, noise=(0.2, 2))
    found = of(table)
    gain = roc_auc_score(table.y, table.a) - roc_auc_score(table.y, table.b)
    assert (found.test, found.best, found.pairs[0].verdict) == ("delong", "a", "a_better")
    assert found.pairs[0].difference.value == approx(-gain)


def test_holm_covers_every_pair():
    pairs = of(regressors(0, models="abcd", noise=(1, 1.1, 1.2, 1.5)), "abcd").pairs
    expected = multipletests([pair.p_value for pair in pairs], method="holm")
    assert [pair.a + pair.b for pair in pairs] == ["ab", "ac", "ad", "bc", "bd", "cd"]
    assert [pair.p_holm for pair in pairs] == approx(expected[1])
    assert [pair.verdict != "inconclusive" for pair in pairs] == expected[0].tolist()


@pytest.mark.parametrize("design", [{}, {"group": "g", "weight": "w"}])
@pytest.mark.parametrize(
    ("make", "metric"),
    [*((classifiers, m) for m in CLASS_METRICS), *((regressors, m) for m in NUMBER_METRICS)],
)
def test_swapping_the_models_mirrors_every_result(make, metric, design):
    table = make(1, 600, groups=60, inputs=1).assign(w=np.arange(600) % 3 + 1)
    table["b"] = table.b.where(table.x0 < 0.5, table.b[::-1].to_numpy())
    options = {"metric": metric, **design, **({"cost_fn": 3} if metric == "cost" else {})}
    forth, back = of(table, "ab", **options), of(table, "ba", **options)
    (one,), (other,) = forth.pairs, back.pairs
    assert (one.verdict, other.verdict) == ("a_better", "b_better")
    assert vars(one.difference) == approx(vars(other.difference.map(np.negative)))
    assert one.p_value == approx(other.p_value)
    assert (forth.models, forth.best, forth.test) == (back.models, back.best, back.test)
    assert {(s.rule, round(s.difference.value, 9)) for s in one.segments} == {
        (s.rule, -round(s.difference.value, 9)) for s in other.segments
    }
    if make is classifiers:
        assert one.mcnemar.only_a_right == other.mcnemar.only_b_right
        spans = (
            [(span.low, span.high, set(span.models)) for span in found.roc.cheapest]
            for found in (forth, back)
        )
        assert next(spans) == next(spans)


@pytest.mark.parametrize("metric", ["auc", "log_loss"])
def test_copies_within_a_group_add_no_evidence(metric):
    table = classifiers(0, 100).assign(g=range(100))
    copied = of(pd.concat([table] * 5), metric=metric, group="g")
    assert copied.test.startswith("clustered")
    assert copied.pairs[0].p_value == approx(of(table, metric=metric).pairs[0].p_value)


def test_equivalence_is_told_from_too_few_rows():
    few, many = classifiers(0, 100), classifiers(0, 8000)
    words = ("--metric", "accuracy", "--margin", 0.03)
    assert "cannot tell a and b apart" in headline(few, *words)
    assert "equivalent within the margin of 3.0 points" in headline(many, *words)
    assert of(many, metric="accuracy").pairs[0].verdict == "inconclusive"


def test_the_rows_needed_would_give_the_test_its_power():
    table = regressors(1, 200, noise=(1, 1.05))
    (pair,) = of(table).pairs
    gaps = ((table.y - table.a) ** 2 - (table.y - table.b) ** 2).to_numpy()
    redrawn = np.random.default_rng(0).choice(gaps, (400, pair.rows_needed))
    assert np.mean(stats.ttest_1samp(redrawn, 0, axis=1).pvalue < 0.05) == approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("make", "metric"),
    [*((classifiers, m) for m in CLASS_METRICS), *((regressors, m) for m in NUMBER_METRICS)],
)
def test_identical_models_do_not_differ(make, metric):
    table = make(0, 60, inputs=1).eval("b = a")
    (pair,) = of(table, metric=metric, cost_fn=3 if metric == "cost" else None).pairs
    assert (pair.difference.value, pair.p_value, pair.verdict) == (0, 1, "inconclusive")
    assert (pair.rows_needed, pair.segments) == (None, ())


@pytest.mark.parametrize("metric", ["accuracy", "auc"])
def test_agreeing_on_a_few_rows_is_not_equivalence(metric):
    table = pd.DataFrame({"y": [0, 1] * 5, "a": [0.1, 0.9] * 5, "b": [0.2, 0.8] * 5})
    assert of(table, metric=metric, margin=0.05).pairs[0].verdict == "inconclusive"


@pytest.mark.parametrize("sample", [{}, {"max_rows": 1500}])
def test_each_model_is_given_the_segment_it_wins(sample):
    table = regressors(0, 6000, inputs=2).assign(plan=np.resize(["basic", "plus", "pro"], 6000))
    table["a"] += 2 * (table.plan == "pro")
    table["b"] += 2 * (table.plan == "basic")
    found = of(table, **sample)
    signs = {s.rule: np.sign(s.difference.value) for s in found.pairs[0].segments}
    assert signs == {"plan == 'pro'": 1, "plan == 'basic'": -1}
    assert found.segment_rows == found.run.input.rows_used


def test_an_unreadable_input_costs_only_the_segments():
    found = of(regressors(0).assign(day=["01/02/2024", "03/04/2024", "05/06/2024"] * 100))
    assert [notice.code for notice in found.warnings] == ["no_segments"]
    assert found.pairs[0].p_value == of(regressors(0)).pairs[0].p_value


def test_a_cautious_and_a_bold_model_are_cheapest_at_different_costs():
    # On 10 rows of each class, a is at (0.1, 0.5) in ROC space and b at (0.5, 0.9).
    place = np.tile(np.arange(10), 2)
    y = np.repeat([0, 1], 10)
    table = pd.DataFrame({"y": y, "a": place < 1 + 4 * y, "b": place < 5 + 4 * y})
    spans = of(table).roc.cheapest
    assert [span.models for span in spans] == [(), ("a",), ("b",), ()]
    assert [span.low for span in spans] == approx([0, 1 / 5, 1, 5])
    assert [span.low for span in of(table, prevalence=0.2).roc.cheapest] == approx([0, 0.8, 4, 20])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (classifiers(0), {"models": "a"}, "two models or more"),
        (regressors(0), {"metric": "auc"}, "is for classes"),
        (classifiers(0), {"metric": "cost"}, "give costs with"),
        (classifiers(0).eval("b = 9 * b"), {"metric": "accuracy"}, "with --threshold"),
        (classifiers(0).assign(y=np.arange(300) == 0), {}, "two rows of each class"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        of(table, **options)
