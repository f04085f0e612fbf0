"""Signs, other than its scores, that a learning curve will keep rising."""

from collections.abc import Sequence

import numpy as np

from kxray.data.outcomes import Prediction
from kxray.information.curve import USUAL_CHANGE_RATIO
from kxray.information.fit import Fit
from kxray.stats.sampling import Sampling
from kxray.stats.units import power_of_two

_CHANGE_RATIO_RANGE = (0.05, 1.0)  # that of the tables on which its effect was calibrated
_LEAST_PROBABILITY = 1e-3  # added before logarithms, so that no single row decides a divergence


def change_ratio(fits: Sequence[Fit], sampling: Sampling) -> float:
    """How much the predictions still change at the end of the learning curve, from 0.05 to 1.

    It is divergence(last but one, last) / divergence(first, last) among `fits`, clipped to that
    range, and is small if the predictions have converged. It uses no targets, so it has much less
    sampling error than the rise in a score.
    """
    first, middle, last = (fit.predictions.usual for fit in (fits[0], fits[-2], fits[-1]))
    since_first, since_middle = (_divergence(each, last, sampling) for each in (first, middle))
    if not since_first > 0:
        return USUAL_CHANGE_RATIO
    return float(np.clip(since_middle / since_first, *_CHANGE_RATIO_RANGE))


def neighbours_share(fit: Fit) -> float:
    """The share of the blend's weight that the nearest-neighbour learner has."""
    weights = fit.learner_weights
    return weights.get("neighbours", 0.0) / max(sum(weights.values()), 1)


def _divergence(one: Prediction, other: Prediction, sampling: Sampling) -> float:
    """The mean symmetric Kullback-Leibler divergence or, for numbers, the squared difference.

    Numbers are first divided by a unit that depends on `other` alone, so squares cannot overflow.
    """
    p, q = one.probabilities, other.probabilities
    if p is None or q is None:
        by_row = np.square((one.matrix - other.matrix) / power_of_two(other.matrix))
    else:
        by_row = (p - q) * np.log((p + _LEAST_PROBABILITY) / (q + _LEAST_PROBABILITY))
    return sampling.mean(by_row.sum(axis=1)).value
