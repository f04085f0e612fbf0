"""The baseline: the best prediction that uses no inputs, and its scores."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kxray.data.outcomes import Prediction
from kxray.metrics.confusion import RuleFinder
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic


def null_prediction(truth: Truth, metric: Metric | None = None) -> Prediction:
    """The constant prediction that scores best under `metric`, repeated for every row.

    By default it is the target's mean, or the classes' shares. If the rows are divided into time
    periods, each period gets its own constant.
    """
    if not truth.target.class_count:
        if metric and (functional := metric.functional):
            constants = truth.per_period(lambda period: _best_number(period, functional))
        else:
            constants = truth.period_means
        return truth.target.prediction(constants.copy())
    constant = truth.target.prediction(truth.period_class_shares)
    if metric and (find_rule := metric.rule):
        decisions = truth.per_period(lambda period: _best_class(period, find_rule))
        return replace(constant, decisions=decisions.astype(np.intp))
    return constant


def null_scores(truth: Truth, metrics: Iterable[Metric]) -> dict[MetricName, Statistic]:
    """The best score without inputs, for each of the metrics that these rows define."""
    baselines = {}
    for metric in metrics:
        constant, score = null_prediction(truth, metric), metric.chance_score or metric.score
        if metric.applies(truth, constant) and (baseline := score(truth, constant)):
            baselines[metric.name] = baseline
    return baselines


def _best_number(truth: Truth, functional: TargetFunctional) -> float:
    constant = functional.best_constant(truth.values, truth.sampling.shares)
    return float(functional.clip_to_domain(np.array([constant]), truth.values)[0])


def _best_class(truth: Truth, find_rule: RuleFinder) -> int:
    probabilities = truth.period_class_shares
    return int(find_rule(truth, probabilities)(probabilities[:1])[0])
