"""Finds a cluster of outliers in a numeric target: values that a gap separates from the rest.

A wrong unit in a few percent of the rows makes such a cluster. Its values are too many to look
extreme by their ranks, and they spoil a least-squares fit. So they are found first, from the
target's own distribution.
"""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats


@dataclass(frozen=True)
class ClusterConstants:
    """Thresholds for a cluster of outliers, chosen on the tuning tables of benchmarks/labels.py.

    A value's distance is ln(1 + x), where x is the number of robust standard deviations by which it
    exceeds the target's quantile at the level `quantile`. A cluster must therefore hold less than 1
    − `quantile` of the rows.
    """

    quantile: float = 0.84
    least_distance: float = 2.0  # at which a cluster may start
    # The density of a natural long tail falls steadily, whereas a cluster's rises again after a
    # gap. Values are counted in windows of distance of this width. If the window just before a
    # cluster holds n values, some window within it must hold at least `least_ratio` · (n + 1).
    window: float = 1.0
    least_ratio: float = 4.0
    # If the cluster's median prediction exceeds this quantile of the other rows' predictions, the
    # inputs explain its values, and they are not treated as outliers.
    prediction_quantile: float = 0.98


CLUSTER = ClusterConstants()
_STEP = 0.25  # between the distances at which a cluster may start


def clustered_outliers(values: Floats, predicted: Floats, is_amount: Bools) -> Bools:
    """Whether each value is in a cluster of high or low outliers that the model does not predict.

    `is_amount` is false for the rows at a point mass, such as zero, which are never outliers.
    """
    is_outlier = _high_cluster(values, predicted, is_amount)
    is_outlier |= _high_cluster(-values, -predicted, is_amount)
    # A positive value that is a hundred times too small only stands out on a logarithmic scale.
    if values[is_amount].min() > 0:
        is_outlier |= _high_cluster(-np.log(np.where(is_amount, values, 1)), -predicted, is_amount)
    return is_outlier


def _high_cluster(values: Floats, predicted: Floats, is_amount: Bools) -> Bools:
    """As `clustered_outliers`, for the upper tail alone."""
    rules = CLUSTER
    low, middle, high = np.quantile(values[is_amount], [1 - rules.quantile, 0.5, rules.quantile])
    deviation = max(high - middle, (high - low) / 2) or np.inf
    distances = np.log1p((values - high).clip(0) / deviation) * is_amount
    starts, in_order = np.arange(rules.least_distance, distances.max(), _STEP), np.sort(distances)
    below, at, above = (in_order.searchsorted(starts + rules.window * side) for side in (-1, 0, 1))
    fullest_beyond = np.maximum.accumulate((above - at)[::-1])[::-1]
    for start in starts[fullest_beyond >= rules.least_ratio * (at - below + 1)]:
        is_outlier: Bools = distances >= start
        limit = np.quantile(predicted[~is_outlier], rules.prediction_quantile)
        if np.median(predicted[is_outlier]) <= limit:
            return is_outlier
    return np.zeros(len(values), bool)
