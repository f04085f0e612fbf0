"""Scores of decisions, probabilities and rankings, each with its rows' influence."""

from collections.abc import Callable

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.metric import Truth
from kxray.stats.binning import dense_codes
from kxray.stats.normal_scores import mid_ranks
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


def log_losses(truth: Truth, model: Prediction) -> Floats:
    probabilities = model.probabilities
    assert probabilities is not None
    given = probabilities[np.arange(len(probabilities)), truth.codes].astype(float)
    return np.asarray(-np.log(np.maximum(given, SMALLEST_PROBABILITY)))


def brier_losses(truth: Truth, model: Prediction) -> Floats:
    """Summed over the classes; for two, that of either one, as is usual."""
    off = np.array(model.probabilities)
    off[np.arange(len(off)), truth.codes] -= 1
    squares: Floats = np.einsum("ij,ij->i", off, off)
    return squares / 2 if len(model.labels) == 2 else squares


def auc(truth: Truth, model: Prediction) -> Statistic | None:
    return _of_ranking(truth, model, _auc)


def average_precision(truth: Truth, model: Prediction) -> Statistic | None:
    return _of_ranking(truth, model, _average_precision)


def misrankings(truth: Truth, model: Prediction) -> Floats:
    """The share of the other class that a row is on the wrong side of. It averages 1 − AUC."""
    found = auc(truth, model)
    assert found
    placement = found.influence * truth.class_shares[truth.codes] / truth.sampling.shares
    return np.asarray(1 - found.value - placement)


def _of_ranking(
    truth: Truth,
    model: Prediction,
    formula: Callable[[Floats, Floats], tuple[float, Floats, Floats]],
) -> Statistic | None:
    """`formula` takes each class's weight at each score, from the lowest.

    It gives the figure, and the influence of a positive and of a negative row at each score.
    """
    is_positive, shares = truth.is_positive, truth.sampling.shares
    if is_positive is None or is_positive.all() or not is_positive.any():
        return None
    level = dense_codes(model.ranking)
    weights = (np.bincount(level, shares * side) for side in (is_positive, ~is_positive))
    value, if_positive, if_negative = formula(*(np.asarray(each, float) for each in weights))
    influence = shares * np.where(is_positive, if_positive[level], if_negative[level])
    return Statistic(value, influence, int(min(is_positive.sum(), (~is_positive).sum())))


def _auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    """The influences are DeLong's placement values, which scikit-learn does not give."""
    beats, beaten_by = mid_ranks(negatives), 1 - mid_ranks(positives)
    area = float(positives @ beats / positives.sum())
    return area, (beats - area) / positives.sum(), (beaten_by - area) / negatives.sum()


def _average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    flagged = np.maximum((positives + negatives)[::-1].cumsum()[::-1], 1e-300)
    precision = positives[::-1].cumsum()[::-1] / flagged
    total = positives.sum()
    average = float(positives @ precision / total)
    # A row also moves the precision at every threshold at or below its own score.
    raises = (positives * (1 - precision) / flagged).cumsum()
    lowers = (positives * precision / flagged).cumsum()
    return average, (precision - average + raises) / total, -lowers / total
