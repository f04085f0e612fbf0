"""Scores of predicted numbers, each with its rows' influence."""

import math

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.metric import Truth
from kxray.stats.sampling import Statistic


def errors(truth: Truth, model: Prediction) -> Floats:
    assert model.scores is not None
    return truth.values - model.scores


def absolute_errors(truth: Truth, model: Prediction) -> Floats:
    return np.abs(errors(truth, model))


def rmse(truth: Truth, model: Prediction) -> Statistic:
    error, unit = _mean_square(errors(truth, model), truth)
    root = math.sqrt(error.value)
    return Statistic(root * unit, error.influence / (2 * root or 1) * unit)


def r2(truth: Truth, model: Prediction) -> Statistic | None:
    if truth.values.min() == truth.values.max():
        return None
    error = _mean_square(errors(truth, model), truth)[0]
    variance = _mean_square(truth.values - truth.sampling.mean(truth.values).value, truth)[0]
    left = error.value / variance.value
    return Statistic(1 - left, (left * variance.influence - error.influence) / variance.value)


def _mean_square(deviations: Floats, truth: Truth) -> tuple[Statistic, float]:
    """In a unit, also returned, in which squares neither overflow nor vanish."""
    unit = float(np.abs(truth.values).max()) or 1.0
    return truth.sampling.mean(np.square(deviations / unit)), unit
