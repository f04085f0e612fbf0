"""Fits a problem, and scores the result on held-out rows."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.core.parallel import fan_out
from kxray.data.outcomes import Classes, Prediction
from kxray.information import log_scores
from kxray.metrics.table import MetricName, scores
from kxray.models.members import REFITTED
from kxray.models.numbers import predict_numbers
from kxray.models.problem import Problem
from kxray.models.scales import Scales
from kxray.models.stack import Stack, predict_classes
from kxray.stats.sampling import Statistic

# Raise this when a change moves the estimates, since baselines store them.
ESTIMATOR_VERSION = 3

_SATURATING_INFORMATION = 3.5  # nats, for numbers: the finest bins begin to bind


@dataclass(frozen=True)
class Fit:
    """Held-out results. Arrays have a row for each of the problem's scored rows."""

    information: Statistic  # what the rows demonstrate; noise can make it negative
    metrics: dict[MetricName, Statistic]
    prediction: Prediction
    residuals: Floats  # [rows, k], on a bounded scale

    @property
    def saturated(self) -> bool:
        """Whether a numeric target is as good as an exact function of the inputs."""
        r2 = self.metrics.get("r2")
        return bool(r2 and (self.information.value > _SATURATING_INFORMATION or r2.value > 0.9995))


def fit(problem: Problem, light: bool = False) -> Fit:
    """A light fit is several times cheaper and a little less tight."""
    return _fits(Stack.of(problem, light), [REFITTED])[0]


def without_inputs(problem: Problem) -> Fit:
    """The best constant for the scored rows."""
    truth, sampling = problem.truth, problem.sampling
    if isinstance(problem.target, Classes):
        said = np.broadcast_to(truth.class_shares, (sampling.rows, len(truth.class_shares)))
        residuals = log_scores.of_classes(said, truth.codes, sampling.shares).residuals
    else:
        said = np.full(sampling.rows, sampling.mean(truth.values).value)
        leading = Scales.of(truth.values, sampling.shares).in_order[0]
        residuals = log_scores.bounded(leading(truth.values), sampling.shares)
    return _scored(problem, said, log_scores.LogScores(np.zeros(sampling.rows), residuals))


def fit_by_size(problem: Problem) -> list[tuple[float, Fit]]:
    """The learning curve: a number of training rows and its fit, fewest first."""
    stack = Stack.of(problem, light=False).with_curve()
    return list(zip(stack.curve.values(), _fits(stack, list(stack.curve)), strict=True))[::-1]


def _fits(stack: Stack, sizes: list[int]) -> list[Fit]:
    problem = stack.problem
    target, scored = problem.target, problem.scored
    if not problem.inputs.names:
        return [without_inputs(problem)] * len(sizes)
    if isinstance(target, Classes):
        by_size = predict_classes(stack, target.codes, len(target.labels))
        said, weights = [by_size[size, scored] for size in sizes], problem.row_weights[scored]
        logs = [log_scores.of_classes(chances, problem.truth.codes, weights) for chances in said]
    else:
        forecasts = predict_numbers(stack, target.values)
        said = [forecasts[size].means[scored] for size in sizes]
        logs = fan_out(log_scores.of_numbers, [(forecasts[n], stack) for n in sizes], "Scoring")
    return [_scored(problem, *pair) for pair in zip(said, logs, strict=True)]


def _scored(problem: Problem, said: Floats, logs: log_scores.LogScores) -> Fit:
    prediction = Prediction.of(problem.target, said)
    information = problem.sampling.mean(logs.scores)
    return Fit(information, scores(problem.truth, prediction), prediction, logs.residuals)
