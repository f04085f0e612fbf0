"""Scores of predictions in ordinary units, each with its rows' influence."""

import math

import numpy as np

from kxray.core.arrays import Bools, Floats, Ints
from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric
from kxray.stats.sampling import Sampling, Statistic

LOSSES: frozenset[Metric] = frozenset({"rmse", "log_loss"})
RANGES: dict[Metric, tuple[float, float]] = {
    "r2": (-math.inf, 1),
    "rmse": (0, math.inf),
    "accuracy": (0, 1),
    "log_loss": (0, math.inf),
    "auc": (0, 1),
    "average_precision": (0, 1),
}
# A probability of zero for what then happened would make the log loss infinite.
SMALLEST_PROBABILITY = 1e-15


def interval(metric: Metric, statistic: Statistic, sampling: Sampling) -> Estimate:
    if RANGES[metric] == (0, 1):
        return sampling.proportion(statistic)
    return sampling.interval(statistic).clip(*RANGES[metric])


def of_numbers(truth: Floats, predicted: Floats, sampling: Sampling) -> dict[Metric, Statistic]:
    """RMSE and, unless the truth is constant, R²."""
    unit = float(np.abs(truth).max()) or 1.0  # so that squares neither overflow nor vanish
    error = sampling.mean(np.square((truth - predicted) / unit))
    root = math.sqrt(error.value)
    rmse = Statistic(root * unit, error.influence / (2 * root or 1) * unit)
    if truth.min() == truth.max():
        return {"rmse": rmse}
    variance = sampling.mean(np.square((truth - sampling.mean(truth).value) / unit))
    left = error.value / variance.value
    r2 = Statistic(1 - left, (left * variance.influence - error.influence) / variance.value)
    return {"r2": r2, "rmse": rmse}


def of_probabilities(
    truth: Ints, probabilities: Floats, positive: int | None, sampling: Sampling
) -> dict[Metric, Statistic]:
    """Accuracy and log loss and, where a positive class is named and mixed, the ranking scores."""
    scores: dict[Metric, Statistic] = {
        "accuracy": sampling.mean(probabilities.argmax(axis=1) == truth),
        "log_loss": sampling.mean(log_losses(truth, probabilities)),
    }
    if positive is None:
        return scores
    return scores | of_ranking(truth == positive, probabilities[:, positive], sampling)


def log_losses(truth: Ints, probabilities: Floats) -> Floats:
    given = probabilities[np.arange(len(truth)), truth].astype(float)
    return np.asarray(-np.log(np.maximum(given, SMALLEST_PROBABILITY)))


def of_ranking(is_positive: Bools, scores: Floats, sampling: Sampling) -> dict[Metric, Statistic]:
    """AUC and average precision; nothing if only one class is present."""
    level = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(level, sampling.shares * is_positive).astype(float, copy=False)
    negatives = np.bincount(level, sampling.shares * ~is_positive).astype(float, copy=False)
    if not (positives.any() and negatives.any()):
        return {}

    rarer = int(min(is_positive.sum(), (~is_positive).sum()))

    def per_row(value: float, if_positive: Floats, if_negative: Floats) -> Statistic:
        influence = np.where(is_positive, if_positive[level], if_negative[level])
        return Statistic(value, sampling.shares * influence, rarer)

    return {
        "auc": per_row(*_auc(positives, negatives)),
        "average_precision": per_row(*_average_precision(positives, negatives)),
    }


def _auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    """The influences are DeLong's placement values, by score level from the lowest."""
    beats = (negatives.cumsum() - negatives / 2) / negatives.sum()
    beaten_by = 1 - (positives.cumsum() - positives / 2) / positives.sum()
    auc = float(positives @ beats / positives.sum())
    return auc, (beats - auc) / positives.sum(), (beaten_by - auc) / negatives.sum()


def _average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    flagged = np.maximum((positives + negatives)[::-1].cumsum()[::-1], 1e-300)
    precision = positives[::-1].cumsum()[::-1] / flagged
    total = positives.sum()
    average = float(positives @ precision / total)
    # A row also moves the precision at every threshold at or below its own score.
    raises = (positives * (1 - precision) / flagged).cumsum()
    lowers = (positives * precision / flagged).cumsum()
    return average, (precision - average + raises) / total, -lowers / total
