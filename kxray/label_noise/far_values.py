"""Finds a group of values that lies far from the rest of a numeric target.

A wrong unit in a few percent of the rows makes such a group. It is too large to look extreme by
rank, and it spoils a least-squares fit, so it has to be recognized before either is trusted.
"""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats
from kxray.models.scales import are_amounts, find_atom


@dataclass(frozen=True)
class FarValueConstants:
    """Constants that were chosen on the tuning tables of benchmarks/labels.py."""

    # A value's distance is ln(1 + x), where x is how many robust standard deviations it lies beyond
    # this quantile. A group that holds more rows than lie beyond the quantile cannot be found.
    quantile: float = 0.84
    least_distance: float = 2.0
    # A long natural tail thins out steadily. So a group counts only if some window of distances in
    # it holds `least_ratio` · (n + 1) values, where n is the count in the window before the group.
    window: float = 1.0
    least_ratio: float = 4.0
    # The group is a real kind of row if its median prediction is beyond this share of the others'.
    predicted_share: float = 0.98


FAR = FarValueConstants()
_STEP = 0.25  # between the distances at which a group may start


def far_values(values: Floats, predicted: Floats) -> Bools:
    """Whether each value is in a far group at either end, which the predictions do not foresee."""
    is_amount = are_amounts(values, find_atom(values))
    is_far = _far_above(values, predicted, is_amount) | _far_above(-values, -predicted, is_amount)
    if values[is_amount].min() > 0:  # a value that is far too small is still near zero
        is_far |= _far_above(-np.log(np.where(is_amount, values, 1)), -predicted, is_amount)
    return is_far


def _far_above(values: Floats, predicted: Floats, is_amount: Bools) -> Bools:
    low, middle, high = np.quantile(values[is_amount], [1 - FAR.quantile, 0.5, FAR.quantile])
    deviation = max(high - middle, (high - low) / 2) or np.inf
    distances = np.log1p((values - high).clip(0) / deviation) * is_amount
    starts, in_order = np.arange(FAR.least_distance, distances.max(), _STEP), np.sort(distances)
    below, at, above = (in_order.searchsorted(starts + FAR.window * side) for side in (-1, 0, 1))
    fullest_beyond = np.maximum.accumulate((above - at)[::-1])[::-1]
    for start in starts[fullest_beyond >= FAR.least_ratio * (at - below + 1)]:
        is_far: Bools = distances >= start
        if np.median(predicted[is_far]) <= np.quantile(predicted[~is_far], FAR.predicted_share):
            return is_far
    return np.zeros(len(values), bool)
