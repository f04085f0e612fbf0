"""Fits a problem, and scores the result on held-out rows."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats
from kxray.core.vocabulary import Metric
from kxray.data.dataset import Classes
from kxray.engine.classes import predict_classes
from kxray.engine.numbers import predict_numbers
from kxray.engine.outcome import Outcome, Setting
from kxray.engine.plan import LIGHT, plan_for
from kxray.engine.problem import Problem
from kxray.stats import metrics
from kxray.stats.sampling import Statistic

# Raise this when a change moves the estimates, since baselines store them.
ESTIMATOR_VERSION = 1
_SATURATING_INFORMATION = 3.5  # nats, for numbers: the finest bins begin to bind


@dataclass(frozen=True)
class Fit:
    """Held-out results. Arrays have a row for each of the problem's scored rows."""

    information: Statistic  # what the rows demonstrate; noise can make it negative
    log_scores: Floats  # log p(y | x) − log p(y)
    metrics: dict[Metric, Statistic]
    predictions: Floats  # means, or a probability for each class
    residuals: Floats  # [rows, k], on a bounded scale
    saturated: bool  # the target is as good as an exact function of the inputs


def fit(problem: Problem, light: bool = False) -> Fit:
    """A light fit is several times cheaper and a little less tight."""
    return fit_by_size(problem, light)[0]


def fit_by_size(problem: Problem, light: bool = False) -> list[Fit]:
    """The fit and, unless light, that of the pilots, which learned from fewer rows."""
    rows, target = len(problem.order), problem.target
    weights = np.ones(rows) if problem.weights is None else problem.weights / problem.weights.mean()
    plan, blocks = plan_for(problem.options.effort, rows), problem.blocks
    if light:
        plan, blocks = LIGHT, problem.first_blocks
        if len(blocks) > 2:
            blocks = tuple(block.as_one_fold() for block in blocks)
    setting = Setting(problem, plan, blocks, weights, light)
    if isinstance(target, Classes):
        outcomes = predict_classes(setting, target.codes, len(target.labels))
    else:
        outcomes = predict_numbers(setting, target.values)
    return [_scored(problem, outcome) for outcome in outcomes]


def baseline_metrics(problem: Problem) -> dict[Metric, Statistic]:
    """The scores of the best prediction that uses no inputs."""
    target, sampling = problem.target, problem.sampling
    if isinstance(target, Classes):
        prior = np.bincount(target.codes[problem.scored], sampling.shares, len(target.labels))
        return _metrics(problem, np.broadcast_to(prior, (sampling.rows, len(prior))))
    mean = sampling.mean(target.values[problem.scored]).value
    return _metrics(problem, np.full(sampling.rows, mean))


def _metrics(problem: Problem, predictions: Floats) -> dict[Metric, Statistic]:
    target, sampling = problem.target, problem.sampling
    if isinstance(target, Classes):
        truth = target.codes[problem.scored]
        return metrics.of_probabilities(truth, predictions, target.positive, sampling)
    return metrics.of_numbers(target.values[problem.scored], predictions, sampling)


def _scored(problem: Problem, outcome: Outcome) -> Fit:
    scores = outcome.log_scores * bool(problem.inputs.names)
    information = problem.sampling.mean(scores)
    found = _metrics(problem, outcome.predictions)
    saturated = "r2" in found and (
        information.value > _SATURATING_INFORMATION or found["r2"].value > 0.9995
    )
    return Fit(information, scores, found, outcome.predictions, outcome.residuals, saturated)
