"""What a model has left on the table, against closed forms, and the advice that follows."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import kxray
from tests.support import audited_models as models

ROWS = 2500


def audit(table, **options):
    usual = {"target": "y", "prediction": "f", "effort": "quick", "jobs": 1}
    return kxray.suboptimality(table, **usual | options)


def holds(estimate, truth):
    """Within the interval widened by half, so that no test rests on one seed."""
    slack = (estimate.high - estimate.low) / 4
    return estimate.low - slack <= truth <= estimate.high + slack


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.fixture(scope="module")
def gaussian():
    """y = x0 + x1 + noise, all of variance 1, and the best prediction f = x0 + x1."""
    return models.linear_mean(0, ROWS).table


def test_a_shrunken_model_of_one_column_matches_the_gaussian_forms(gaussian):
    result = audit(gaussian.assign(f=gaussian.x0 / 2))
    # The variance of y is 3: given f it is 2, and given x it is 1. That of the error is 2.25.
    assert holds(result.model_information, math.log(3 / 2) / 2)
    assert holds(result.so, math.log(2) / 2)
    assert holds(result.lost.r2, 1 / 3) and holds(result.lost.rmse, math.sqrt(2) - 1)
    assert holds(result.lost.log_likelihood, stats.norm(0, 2**0.5).entropy() - stats.norm.entropy())
    assert holds(result.aso, math.log(2.25) / 2)
    assert holds(result.additive_penalty, math.log(2.25 / 2) / 2)
    assert holds(result.residual.r2, 1 - 1 / 2.25) and holds(result.residual.rmse, 1)
    assert holds(result.residual.log_likelihood, -stats.norm.entropy())
    r2 = result.metrics["r2"]
    assert holds(r2.model, 1 - 2.25 / 3) and holds(r2.ceiling, 2 / 3)
    assert holds(r2.recalibration_gain, 0.25 / 3) and holds(r2.columns_gain, 1 / 3)
    assert result.next_steps == ("use_columns", "recalibrate")
    assert [each.column for each in result.unused] == ["x1"]
    assert holds(result.unused[0].metric_gain, 1 / 3)


def test_the_best_regression_has_lost_nothing(gaussian):
    result = audit(gaussian)
    assert result.so.low == result.aso.low == result.lost.r2.low == 0
    assert result.so.value < 0.005 and result.so.high < 0.05  # the top is 0.03 on average
    assert result.next_steps == ("stop",)
    assert not (result.unused or result.segments or result.warnings)


def test_a_rescaled_model_loses_no_information_and_needs_recalibrating(gaussian):
    result = audit(gaussian.assign(f=2 * gaussian.f + 5))
    assert result.so.low == 0 and result.next_steps == ("recalibrate",)
    assert holds(result.additive_penalty, math.log(3) / 2)
    # The error has a mean of -5 and a variance of 3, of which 1 is noise.
    assert holds(result.metrics["rmse"].recalibration_gain, math.sqrt(28) - 1)
    assert result.model_generalized.rmse.value == approx(math.sqrt(26), rel=0.02)


def test_a_small_loss_is_seen_beside_a_very_close_prediction(gaussian):
    result = audit(
        gaussian.assign(y=gaussian.y + 300 * gaussian.x2, f=gaussian.x0 + 300 * gaussian.x2)
    )
    assert holds(result.so, math.log(2) / 2)
    assert result.unused[0].column == "x1" and result.unused[0].metric_gain.low > 0
    assert holds(result.metrics["rmse"].columns_gain, math.sqrt(2) - 1)


def test_information_about_the_spread_is_no_reason_to_retrain(gaussian):
    noise = (gaussian.y - gaussian.f) * np.where(gaussian.x2 > 0, 1, 0.2)
    result = audit(gaussian.assign(y=gaussian.f + noise))
    assert result.so.low > 0.1 and result.unused[0].column == "x2"
    assert result.unused[0].metric_gain.low == 0 and result.next_steps == ("stop",)


def test_model_features_split_what_is_left(gaussian):
    table = gaussian.assign(y=gaussian.y + gaussian.x2, f=gaussian.x0)
    result = audit(table, model_features="x0,x1")
    parts = result.model_features
    # The variance left is 3 given f, 2 given the model's columns, and 1 given all.
    assert holds(parts.own, math.log(3 / 2) / 2) and holds(parts.others, math.log(2) / 2)
    assert holds(result.so, math.log(3) / 2)


def test_columns_that_work_only_together_are_named_together(gaussian):
    result = audit(gaussian.assign(y=gaussian.y + 1.5 * np.sign(gaussian.x2 * gaussian.x3)))
    assert {each.column: each.together for each in result.unused} == {"x2": ("x3",), "x3": ("x2",)}


def test_a_segment_names_the_rows_where_the_model_fails(gaussian):
    plan = np.random.default_rng(1).choice(["basic", "family", "pro"], ROWS, p=[0.5, 0.35, 0.15])
    segment = audit(gaussian.assign(plan=plan, y=gaussian.y + 2 * (plan == "pro"))).segments[0]
    assert (segment.rule, segment.rows) == ("plan == 'pro'", (plan == "pro").sum())
    assert holds(segment.difference, 2**2)
    # Mending it saves 4 on 15% of the rows, of a variance of 3 + 4 · 0.15 · 0.85.
    assert holds(segment.gain, 0.6 / 3.51)


def test_a_classifier_that_ignores_a_switch_matches_the_entropies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (ROWS, 2)), columns=["seen", "switch"])
    risks = np.array([[0.1, 0.7], [0.3, 0.9]])
    happened = rng.random(ROWS) < risks[table.seen, table.switch]
    result = audit(table.assign(y=happened * 1, f=risks.mean(axis=1)[table.seen]))
    given_f, given_x = stats.bernoulli.entropy(0.4), stats.bernoulli.entropy(risks).mean()
    assert holds(result.so, given_f - given_x)
    assert holds(result.metrics["accuracy"].columns_gain, 0.8 - 0.6)
    # For two classes, the bound is the accuracy whose own entropy is what is left.
    bound = 0.6 + result.lost.accuracy.value
    assert stats.bernoulli.entropy(bound) == approx(given_x, abs=0.03)
    assert result.aso is None and result.unused[0].column == "switch"


def test_overconfidence_costs_the_divergence_from_the_true_risk():
    risk = models.logistic_risk(0, ROWS).table.f
    table = models.overconfident(0, ROWS).table
    divergence = special.rel_entr(risk, table.f) + special.rel_entr(1 - risk, 1 - table.f)
    result = audit(table)
    assert result.next_steps == ("recalibrate",) and result.so.low == 0
    assert holds(result.metrics["log_loss"].recalibration_gain, divergence.mean())


def test_the_best_labels_lose_information_but_no_accuracy():
    result = audit(models.best_labels(0, ROWS).table)
    assert result.so.low > 0 and "hard_labels" in codes(result)
    assert (
        holds(result.metrics["accuracy"].headroom, 0) and result.metrics["log_loss"].model is None
    )
    assert set(result.next_steps) <= {"stop", "add_train"} and not result.unused


def test_the_best_probabilities_of_several_classes_have_lost_nothing(gaussian):
    inputs = gaussian.filter(like="x")
    risks = special.softmax(2 * inputs.to_numpy()[:, :3], axis=1)
    drawn = (np.random.default_rng(1).random((ROWS, 1)) > risks.cumsum(axis=1)).sum(axis=1)
    table = inputs.assign(y=np.array(list("abc"))[drawn])
    table[["p_a", "p_b", "p_c"]] = risks
    result = audit(table, prediction=None, proba="p_*")
    assert result.so.low == 0 and result.next_steps == ("stop",)
    assert holds(result.model_information, math.log(3) - stats.entropy(risks, axis=1).mean())


def test_weights_decide_which_rows_count(gaussian):
    counts = gaussian.x3 > 0
    table = gaussian.assign(f=gaussian.f.where(counts, 0), w=np.where(counts, 1, 1e-4))
    result = audit(table, weight="w")
    assert holds(result.metrics["r2"].model, 2 / 3) and result.so.low == 0


def test_few_rows_cannot_clear_a_model():
    assert audit(models.logistic_risk(0, 40).table).next_steps == ("gather_rows",)


def test_the_order_of_rows_and_columns_does_not_matter():
    table = models.ignores_a_column(0, 300).table
    usual, shuffled = audit(table), audit(table.sample(frac=1, random_state=1).iloc[:, ::-1])
    assert shuffled.so.value == approx(usual.so.value)
    assert [each.rule for each in shuffled.segments] == [each.rule for each in usual.segments]


def test_a_constant_prediction_loses_everything():
    result = audit(models.linear_mean(0).table.assign(f=0.25), prediction_kind="number")
    assert result.model_information.value == approx(0, abs=0.01)
    assert holds(result.so, math.log(3) / 2)


def test_model_features_must_name_an_input(gaussian):
    with pytest.raises(kxray.InputError, match="--model-features"):
        audit(gaussian, model_features="y")
