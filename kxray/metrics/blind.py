"""The baseline: the best prediction that uses no inputs, and its scores."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kxray.data.outcomes import Numbers, Prediction
from kxray.metrics.aims import Aim
from kxray.metrics.confusion import RuleFinder
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic


def blind_prediction(truth: Truth, metric: Metric | None = None) -> Prediction:
    """The best constant in each period under this metric: by default the mean or class shares."""
    if isinstance(truth.target, Numbers):
        if metric and (aim := metric.aim):
            constants = truth.per_period(lambda period: _best_number(period, aim))
        else:
            constants = truth.period_means
        return Prediction.of(truth.target, constants.copy())
    constant = Prediction.of(truth.target, truth.period_class_shares)
    if metric and (find_rule := metric.rule):
        decisions = truth.per_period(lambda period: _best_class(period, find_rule))
        return replace(constant, decisions=decisions.astype(np.intp))
    return constant


def blind_scores(truth: Truth, metrics: Iterable[Metric]) -> dict[MetricName, Statistic]:
    """The best score without inputs, for each of the metrics that these rows define."""
    baselines = {}
    for metric in metrics:
        constant, score = blind_prediction(truth, metric), metric.chance_score or metric.score
        if metric.applies(truth, constant) and (baseline := score(truth, constant)):
            baselines[metric.name] = baseline
    return baselines


def _best_number(truth: Truth, aim: Aim) -> float:
    constant = aim.best_constant(truth.values, truth.sampling.shares)
    return float(aim.allowed(np.array([constant]), truth.values)[0])


def _best_class(truth: Truth, find_rule: RuleFinder) -> int:
    probabilities = truth.period_class_shares
    return int(find_rule(truth, probabilities)(probabilities[:1])[0])
