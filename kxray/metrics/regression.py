"""Scores of predicted numbers, with their influence functions."""

import math

import numpy as np
from scipy import special

from kxray.core import Floats
from kxray.data.outcomes import Numbers, Prediction
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic


def errors(truth: Truth, model: Prediction) -> Floats:
    """The residuals: the target minus the prediction."""
    assert model.scores is not None
    return truth.values - model.scores


def absolute_errors(truth: Truth, model: Prediction) -> Floats:
    return np.abs(errors(truth, model))


def squared_errors(truth: Truth, model: Prediction) -> Floats:
    """Each row's (error / `square_unit`)². That scale of the target prevents underflow."""
    assert isinstance(truth.target, Numbers)
    residuals = errors(truth, model)
    residuals /= truth.target.square_unit
    return np.square(residuals, out=residuals)


def relative_errors(truth: Truth, model: Prediction) -> Floats:
    return np.abs(errors(truth, model) / truth.values)


def scaled_errors(truth: Truth, model: Prediction) -> Floats:
    """Each row's absolute error, scaled by naive forecasts' errors. The mean is the MASE."""
    assert isinstance(truth.target, Numbers) and truth.target.naive_errors is not None
    return absolute_errors(truth, model) / truth.target.naive_errors


def pinball_losses(level: float, truth: Truth, model: Prediction) -> Floats:
    residuals = errors(truth, model)
    return np.asarray(np.maximum(level * residuals, (level - 1) * residuals))


def squared_log_errors(truth: Truth, model: Prediction) -> Floats:
    return np.asarray(np.square(np.log1p(truth.values) - np.log1p(model.matrix[:, 0])))


def poisson_deviances(truth: Truth, model: Prediction) -> Floats:
    return np.asarray(2 * special.kl_div(truth.values, model.matrix[:, 0]))


def rmse(truth: Truth, model: Prediction) -> Statistic:
    return _root(*_mean_square(errors(truth, model), truth))


def rmsle(truth: Truth, model: Prediction) -> Statistic:
    return _root(truth.sampling.mean(squared_log_errors(truth, model)), 1)


def r2(truth: Truth, model: Prediction) -> Statistic | None:
    """R² = 1 − Σ error² / Σ (y − its period's mean)². None if y is constant in each period."""
    by_period = (truth.values[rows] for rows in truth.period_rows())
    if all(values.min() == values.max() for values in by_period):
        return None
    error = _mean_square(errors(truth, model), truth)[0]
    variance = _mean_square(truth.values - truth.period_means, truth)[0]
    unexplained = error.value / variance.value
    return Statistic(
        1 - unexplained, (unexplained * variance.influence - error.influence) / variance.value
    )


def _root(square: Statistic, unit: float) -> Statistic:
    """The square root of a mean square, times `unit`, by the delta method."""
    root = math.sqrt(square.value)
    return Statistic(root * unit, square.influence / (2 * root or 1) * unit)


def _mean_square(deviations: Floats, truth: Truth) -> tuple[Statistic, float]:
    """The weighted mean of (deviation / unit)², and the unit.

    The unit is the target's largest absolute value, so that squares neither overflow nor underflow.
    """
    unit = float(np.abs(truth.values).max()) or 1.0
    return truth.sampling.mean(np.square(deviations / unit)), unit
