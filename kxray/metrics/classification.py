"""What decisions and probabilities lose on each row."""

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

# A probability of zero for what then happened would make the log loss infinite.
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


def least_chance(model: Prediction) -> float:
    """What a probability of 0 counts as. Rounded, it stands for anything up to half a step."""
    return model.rounding / 4 or SMALLEST_PROBABILITY


def log_losses(truth: Truth, model: Prediction) -> Floats:
    probabilities = model.probabilities
    assert probabilities is not None
    given = probabilities[np.arange(len(probabilities)), truth.codes].astype(float)
    return np.asarray(-np.log(np.maximum(given, least_chance(model))))


def brier_losses(truth: Truth, model: Prediction) -> Floats:
    """Summed over the classes; for two, that of either one, as is usual."""
    off = np.array(model.probabilities)
    off[np.arange(len(off)), truth.codes] -= 1
    squares: Floats = np.einsum("ij,ij->i", off, off)
    return squares / 2 if len(model.labels) == 2 else squares
