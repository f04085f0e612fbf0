"""The best that can be done without inputs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kxray.data.outcomes import Numbers, Prediction
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, each_score
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic


def blind_prediction(truth: Truth, metric: Metric | None = None) -> Prediction:
    """The best constant under this metric; by default the mean, or the classes' shares."""
    target, sampling = truth.target, truth.sampling
    if isinstance(target, Numbers):
        said = np.full(sampling.rows, sampling.mean(target.values).value)
        if metric and (aim := metric.aim):
            said[:] = aim.best_constant(target.values, sampling.shares)
            said = aim.allowed(said, target.values)
        return Prediction.of(target, said)
    chances = np.broadcast_to(truth.class_shares, (sampling.rows, len(truth.class_shares)))
    constant = Prediction.of(target, chances)
    if metric and metric.rule:
        return replace(constant, decisions=metric.rule(truth, chances)(chances))
    return constant


def blind_scores(truth: Truth, metrics: Iterable[Metric]) -> dict[MetricName, Statistic]:
    return {
        metric.name: metric.by_chance(truth) if metric.by_chance else score
        for each in metrics
        for metric, score in each_score([each], truth, blind_prediction(truth, each))
    }
