"""Each row's loss from predicted classes or probabilities."""

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

# A probability of zero for the true class would make the log loss infinite.
SMALLEST_PROBABILITY = 1e-15


def hits(truth: Truth, model: Prediction) -> Floats:
    return np.asarray(model.decisions == truth.codes, float)


def misses(truth: Truth, model: Prediction) -> Floats:
    return np.asarray(model.decisions != truth.codes, float)


def costs(truth: Truth, model: Prediction) -> Floats:
    assert truth.costs is not None
    return np.asarray(truth.costs[truth.codes, model.decisions])


def mean_cost(truth: Truth, model: Prediction) -> Statistic:
    assert truth.costs is not None and model.decisions is not None
    return truth.mean_cost(truth.costs, model.decisions)


def probability_floor(model: Prediction) -> float:
    """The smallest probability that the log loss uses, so that a 0 does not make it infinite.

    A probability that was rounded to 0 lay between 0 and half a rounding step, so it counts as a
    quarter of a step.
    """
    return model.rounding / 4 or SMALLEST_PROBABILITY


def log_losses(truth: Truth, model: Prediction) -> Floats:
    probabilities = model.probabilities
    assert probabilities is not None
    of_true_class = probabilities[np.arange(len(probabilities)), truth.codes].astype(float)
    return np.asarray(-np.log(np.maximum(of_true_class, probability_floor(model))))


def brier_losses(truth: Truth, model: Prediction) -> Floats:
    """Squared errors of the probabilities, summed over the classes; halved for two classes."""
    residuals = np.array(model.probabilities)
    residuals[np.arange(len(residuals)), truth.codes] -= 1
    squares: Floats = np.einsum("ij,ij->i", residuals, residuals)
    return squares / 2 if len(model.labels) == 2 else squares
