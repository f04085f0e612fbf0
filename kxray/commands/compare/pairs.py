"""Chooses the metric and its test, and judges each pair of models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from kxray.commands.compare.result import McNemar, ModelPair, Test, Verdict
from kxray.core import Estimate, InputError
from kxray.data.outcomes import Classes, Prediction
from kxray.metrics.metric import Metric
from kxray.metrics.table import ROW_LOSSES, Criterion
from kxray.metrics.truth import Truth
from kxray.stats import significance
from kxray.stats.sampling import Statistic, effective_count
from kxray.stats.significance import (
    Measurement,
    growth_needed,
    holm,
    measure,
    with_pseudo_disagreements,
)

_MOST_ROWS_PLANNED = 1e12


def default_metric(truth: Truth, models: Sequence[Prediction], has_threshold: bool) -> Criterion:
    if truth.target.task == "regression":
        return "squared"
    if all(model.decisions is not None for model in models):
        if truth.costs is not None:
            return "cost"
        if has_threshold or any(model.kind == "label" for model in models):
            return "accuracy"
    return "log_loss" if truth.is_positive is None else "auc"


def name_of_test(truth: Truth, metric: Metric) -> Test:
    sampling = truth.sampling
    if sampling.units < sampling.rows:
        return "clustered_delong" if metric.name == "auc" else "clustered_t"
    if metric.row_loss == "zero_one" and (sampling.weights is None or not np.ptp(sampling.weights)):
        return "mcnemar_exact"
    return "delong" if metric.name == "auc" else "paired_t"


def judge_pairs(
    truth: Truth,
    models: Sequence[Prediction],
    losses: Mapping[str, Statistic],
    metric: Metric,
    margin: float | None,
) -> list[ModelPair]:
    """Each pair's difference in loss, p-value and verdict, with Holm's correction over pairs."""
    if metric.needs == "ranking" and truth.is_positive is not None and not truth.can_test_ranking:
        raise InputError(
            f"Testing {metric.name} needs two rows of each class, in different groups if there are "
            "groups. Add rows, or choose another --metric."
        )
    model_pairs = list(combinations(models, 2))
    tables = [_mcnemar(truth, a, b) for a, b in model_pairs]
    tested = [
        _test_difference(truth, a, b, losses[a.name] - losses[b.name], metric)
        for a, b in model_pairs
    ]
    p_values = [p for _, p in tested]
    if name_of_test(truth, metric) == "mcnemar_exact":
        p_values = [table.p_exact for table in tables if table]
    confidence, pairs = truth.sampling.confidence, []
    for (a, b), (measured, _), table, p, adjusted in zip(
        model_pairs, tested, tables, p_values, holm(p_values), strict=True
    ):
        difference = measured.interval_matching_test(confidence, p, adjusted)
        if metric.bounds == (0, 1):
            difference = difference.clip(-1, 1)
        verdict = _verdict(difference, adjusted < 1 - confidence, margin)
        needed = None
        if verdict == "inconclusive":
            needed = _rows_needed(truth, measured, margin, len(model_pairs))
        pairs.append(ModelPair(a.name, b.name, difference, p, adjusted, verdict, needed, table))
    return pairs


def _test_difference(
    truth: Truth, a: Prediction, b: Prediction, difference: Statistic, metric: Metric
) -> tuple[Measurement, float]:
    """The paired difference in loss with its standard error, and its two-sided p-value."""
    loss, sampling = metric.row_loss, metric.sampling(truth)
    if metric.needs == "ranking" and truth.is_positive is not None:
        return _test_ranking_difference(truth, difference)
    measured = measure(difference, sampling)
    if metric.needs not in ("decisions", "costs"):
        return measured, measured.p_value
    if loss is None:  # a row of the rarest class moves the score most
        row_differences, largest_step = (
            np.asarray(a.decisions != b.decisions, float),
            0.5 / truth.class_shares.min(),
        )
    else:
        row_differences = ROW_LOSSES[loss](truth, a) - ROW_LOSSES[loss](truth, b)
        largest_step = (
            1.0 if loss == "zero_one" or truth.costs is None else float(np.ptp(truth.costs))
        )
    # Bound the p-value below by the smallest that a sign-flip permutation test could give on the
    # units where the models disagree.
    disagreeing = truth.sampling.by_unit(truth.sampling.shares)[
        sampling.by_unit(row_differences) != 0
    ]
    least_p = 2.0 ** (1 - effective_count(disagreeing))
    p_value = min(max(measured.p_value, least_p), 1.0)
    return with_pseudo_disagreements(measured, largest_step, sampling), p_value


def _test_ranking_difference(truth: Truth, difference: Statistic) -> tuple[Measurement, float]:
    assert truth.is_positive is not None
    measured = significance.measure_ranking(difference, truth.sampling, truth.is_positive)
    if measured.error > 1e-12:
        return measured, measured.p_value
    # The standard error is zero, as for two perfect rankings of a few rows. Use a positive one,
    # since one more row could separate the models.
    widened = replace(measured, error=0.5 / (measured.degrees_of_freedom + 1))
    return widened, measured.p_value if abs(measured.value) > 1e-12 else 1.0


def _mcnemar(truth: Truth, a: Prediction, b: Prediction) -> McNemar | None:
    if not isinstance(truth.target, Classes) or a.decisions is None or b.decisions is None:
        return None
    a_right, b_right = a.decisions == truth.target.codes, b.decisions == truth.target.codes
    both = int((a_right & b_right).sum())
    only_a, only_b = int(a_right.sum()) - both, int(b_right.sum()) - both
    chi2 = (only_a - only_b) ** 2 / max(only_a + only_b, 1)
    neither = len(a_right) - both - only_a - only_b
    return McNemar(both, only_a, only_b, neither, chi2, significance.sign_test(only_a, only_b))


def _verdict(difference: Estimate, significant: bool, margin: float | None) -> Verdict:
    if margin is not None and -margin < difference.low and difference.high < margin:
        return "equivalent"
    if significant:
        return "a_better" if difference.value < 0 else "b_better"
    return "inconclusive"


def _rows_needed(
    truth: Truth, measured: Measurement, margin: float | None, pairs: int
) -> int | None:
    """The sample size to detect the observed difference or show equivalence, whichever is less."""
    confidence, size = truth.sampling.confidence, abs(measured.value)
    growths = [math.inf]
    if size > 1e-9 * measured.error:
        growths.append(growth_needed(measured.error, size, 1 - (1 - confidence) / pairs))
    if margin is not None and margin > size:
        growths.append(growth_needed(measured.error, margin - size, confidence))
    # The formula ignores the wider t quantile of small samples, so ask for at least 50% more rows.
    rows = truth.sampling.rows * max(min(growths), 1.5)
    return int(float(f"{rows:.2g}")) if rows < _MOST_ROWS_PLANNED else None
