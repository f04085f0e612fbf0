"""The information that predictions hold about the groups, alone and given the truth."""

import math

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.data.dataset import Classes, Target
from kxray.data.prediction import Prediction
from kxray.engine.binning import category_bins, rank_bins
from kxray.stats.contingency import Dependence
from kxray.stats.grouping import Grouping

_MOST_BINS = 64
# Finer bins lose less information, but spread a real difference over more cells of noise.
_ROWS_A_CELL = 12


def resolution(grouping: Grouping, most: int = _MOST_BINS) -> int:
    """How many ways to cut each of two columns, so that a usual group still fills their table."""
    rows = grouping.sampling.effective_units / len(grouping.sizes)
    return min(max(round(math.sqrt(rows / _ROWS_A_CELL)), 3), most)


def prediction_bins(model: Prediction, most: int) -> Ints:
    """About `most` bins by rank. None mixes two decisions, so what they hold is never lost."""
    if model.scores is not None:
        graded = rank_bins(model.scores, most)
    elif model.per_class is not None:
        graded = rank_bins(model.per_class.max(axis=1), max(most // len(model.labels), 1))
    else:
        graded = rank_bins(np.zeros(len(model.matrix)), 1)
    if model.decisions is None:
        return graded.codes
    decided = category_bins(model.decisions, _MOST_BINS).codes
    return np.unique(decided * graded.count + graded.codes, return_inverse=True)[1]


def unconditional(model: Prediction, grouping: Grouping) -> Dependence:
    bins = prediction_bins(model, resolution(grouping))
    return grouping.dependence(bins, shuffles=grouping.many_shuffles)[0]


def given_truth(model: Prediction, truth: Target, grouping: Grouping) -> Dependence:
    most = resolution(grouping, _MOST_BINS // 2)
    if isinstance(truth, Classes):
        strata, bins = truth.codes, prediction_bins(model, most)
    else:
        strata = rank_bins(truth.values, most).codes
        bins = _bins_net_of_truth(model.matrix[:, 0], truth.values, strata, most)
    return grouping.dependence(bins, strata, grouping.many_shuffles)[0]


def _bins_net_of_truth(predicted: Floats, truth: Floats, strata: Ints, most: int) -> Ints:
    """Bin what the truth leaves of the prediction, within each band of the truth.

    The truth still varies inside a band. Left in, that would make an accurate model look biased
    against any group whose truth differs.
    """
    bins = np.zeros(len(strata), np.intp)
    for stratum in range(int(strata.max()) + 1):
        inside = strata == stratum
        bins[inside] = rank_bins(_off_trend(predicted[inside], truth[inside]), most).codes
    return bins


def _off_trend(predicted: Floats, truth: Floats) -> Floats:
    if np.ptp(truth) == 0 or np.ptp(predicted) == 0:
        return predicted
    along, scale = (truth - truth.mean()) / np.ptp(truth), np.ptp(predicted)
    trend = np.polynomial.polynomial.polyvander(along, 2)
    left = predicted - trend @ np.linalg.lstsq(trend, predicted)[0]
    # What remains of an exact fit is rounding error, which would still follow the truth.
    return np.asarray(np.round(left / scale, 9))
