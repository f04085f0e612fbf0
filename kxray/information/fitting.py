"""Fits a problem, and scores the result on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.core.parallel import fan_out
from kxray.data.outcomes import Classes, Prediction
from kxray.information import log_scores
from kxray.information.amounts import Amounts
from kxray.information.baselines import Baselines, on_naive_errors, pooled_with_naive
from kxray.information.tailoring.classes import decided
from kxray.information.tailoring.forecasts import guessed_ahead
from kxray.information.tailoring.numbers import guessed
from kxray.metrics.blind import blind_prediction, blind_scores
from kxray.metrics.table import MetricName, reported, scores
from kxray.models.members import REFITTED
from kxray.models.numbers import Forecasts, predict_numbers
from kxray.models.problem import Problem, remembered
from kxray.models.scales import Scales
from kxray.models.stack import Stack, predict_classes
from kxray.resampling.folds import Fold
from kxray.stats.sampling import Statistic

_SATURATING_INFORMATION = 3.5  # nats, for numbers: the finest bins begin to bind


@dataclass(frozen=True)
class Fit:
    """Held-out results. Arrays have a row for each of the problem's scored rows."""

    information: Statistic  # what the rows demonstrate; noise can make it negative
    metrics: dict[MetricName, Statistic]
    prediction: Prediction
    residuals: Floats  # [rows, k], on a bounded scale
    # What is said instead for a metric that has a best decision of its own.
    tailored: Mapping[MetricName, Prediction]

    def said_for(self, metric: MetricName) -> Prediction:
        return self.tailored.get(metric, self.prediction)

    @property
    def saturated(self) -> bool:
        """Whether a numeric target is as good as an exact function of the inputs."""
        r2 = self.metrics.get("r2")
        return bool(r2 and (self.information.value > _SATURATING_INFORMATION or r2.value > 0.9995))


def fit(problem: Problem, light: bool = False) -> Fit:
    """A light fit is several times cheaper and a little less tight."""
    return _fits(Stack.of(problem, light), [REFITTED])[0]


def trial_fit(problem: Problem) -> Fit:
    """A light fit, of which a search makes many."""
    return _fits(Stack.of(problem, light=True).for_a_search(), [REFITTED])[0]


def without_inputs(problem: Problem) -> Fit:
    """The best constant for the scored rows."""
    truth, sampling, said = problem.truth, problem.sampling, blind_prediction(problem.truth)
    if isinstance(problem.target, Classes):
        assert said.per_class is not None
        residuals = log_scores.of_classes(said.per_class, truth.codes, sampling.shares).residuals
    else:
        leading = Scales.of(truth.values, sampling.shares).in_order[0]
        residuals = log_scores.bounded(leading(truth.values), sampling.shares)
    tailored = {m.name: blind_prediction(truth, m) for m in reported(truth) if m.aim or m.rule}
    nothing = sampling.mean(np.zeros(sampling.rows))
    return Fit(nothing, blind_scores(truth, reported(truth)), said, residuals, tailored)


@remembered
def fit_by_size(problem: Problem) -> list[tuple[float, Fit]]:
    """The learning curve: a number of training rows and its fit, fewest first."""
    stack = Stack.of(problem, light=False).with_curve()
    return list(zip(stack.curve.values(), _fits(stack, list(stack.curve)), strict=True))[::-1]


def _fits(stack: Stack, sizes: list[int]) -> list[Fit]:
    problem = stack.problem
    if not problem.all_inputs.names:
        return [without_inputs(problem)] * len(sizes)
    if isinstance(problem.target, Classes):
        chances = predict_classes(stack, problem.target.codes, len(problem.target.labels))
        pooled = (
            pooled_with_naive(problem, chances[n]) if problem.past else chances[n] for n in sizes
        )
        return [_of_classes(stack, own) for own in pooled]
    forecasts = predict_numbers(stack, problem.left_to_learn.target.outcomes.astype(float))
    if past := problem.past:
        known = problem.target.values, problem.row_weights
        blends = [
            (past.blended(forecasts[n].means, *known), forecasts[n].spread_indexes) for n in sizes
        ]
        return [score_forecasts(problem, *blend) for blend in blends]
    scoring = fan_out(_of_numbers, [(forecasts[n], problem, stack.folds) for n in sizes], "Scoring")
    amounts, logs = zip(*scoring, strict=True)
    aimed = [metric for metric in reported(problem.truth) if metric.aim]
    tailored = guessed(stack, dict(zip(sizes, amounts, strict=True)), aimed)
    return [
        _scored(problem, forecasts[size].means[problem.scored], own, tailored[size])
        for size, own in zip(sizes, logs, strict=True)
    ]


def score_forecasts(problem: Problem, said: Floats, spread: Floats | None = None) -> Fit:
    """Of a series, from a mean or from probabilities for every row."""
    assert problem.past
    if (footing := problem.past.footing) is None:
        return _of_classes(Stack.of(problem, light=False), said)
    on_errors, naive = on_naive_errors(problem)
    centres, zeros = footing.scaled(said - naive), np.zeros(len(said))
    indexes = zeros if spread is None else np.nan_to_num(spread)
    forecasts = Forecasts(centres, centres, centres, zeros, indexes, None)
    logs = _of_numbers(forecasts, on_errors, problem.folds)[1]
    tailored = guessed_ahead(problem, said, reported(problem.truth))
    return _scored(problem, said[problem.scored], logs, tailored)


def baseline_scores(problem: Problem) -> dict[MetricName, Statistic]:
    """Of the best constant or, for a series, of the better naive forecast."""
    if problem.past:
        return Baselines.of(problem).better
    return blind_scores(problem.truth, reported(problem.truth))


def _of_classes(stack: Stack, chances: Floats) -> Fit:
    problem = stack.problem
    said, truth = chances[problem.scored], problem.truth
    logs = log_scores.of_classes(said, truth.codes, problem.row_weights[problem.scored])
    tailored = {m.name: decided(stack, chances, m.rule) for m in reported(truth) if m.rule}
    return _scored(problem, said, logs, tailored)


def _of_numbers(
    forecasts: Forecasts, problem: Problem, folds: tuple[Fold, ...]
) -> tuple[Amounts, log_scores.LogScores]:
    amounts = Amounts.of(forecasts, problem, folds)
    return amounts, log_scores.of_numbers(amounts, problem)


def _scored(
    problem: Problem,
    said: Floats,
    logs: log_scores.LogScores,
    tailored: Mapping[MetricName, Prediction],
) -> Fit:
    prediction = Prediction.of(problem.target, said)
    information = problem.sampling.mean(logs.scores)
    found = scores(problem.truth, prediction, tailored)
    return Fit(information, found, prediction, logs.residuals, tailored)
