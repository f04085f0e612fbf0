"""Whether events happen as often as the probabilities say."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core.arrays import Bools, Floats
from kxray.core.estimate import Estimate
from kxray.stats.rates import calibration_gap
from kxray.stats.sampling import Sampling
from kxray.stats.significance import holm, measure

_MOST_BINS = 10
_ROWS_PER_BIN = 30


@dataclass(frozen=True)
class CalibrationBin:
    rows: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    """`error` is the bins' mean distance from the diagonal, which noise alone keeps above zero.

    `gap` is the mean probability less the event's rate; `p_value` tests that no bin is off.
    """

    error: float
    gap: Estimate | None
    p_value: float
    bins: tuple[CalibrationBin, ...]


def calibration(stated: Floats, happened: Bools, sampling: Sampling) -> Calibration:
    """Compare probabilities with outcomes in bins of like size, which never split ties."""
    count = min(max(len(stated) // _ROWS_PER_BIN, 2), _MOST_BINS)
    edges = np.unique(np.quantile(stated, np.arange(1, count) / count, method="lower"))
    # A value that many rows share gets a bin of its own when it is the highest, too.
    edges = np.unique(np.minimum(edges, np.nextafter(stated.max(), 0)))
    codes = np.searchsorted(edges, stated).astype(np.int8)
    bins, p_values, error = [], [], 0.0
    for code in np.flatnonzero(np.bincount(codes)):
        rows = codes == code
        part = sampling.take(rows)
        predicted, observed = part.mean(stated[rows]).value, part.mean(happened[rows])
        bins.append(CalibrationBin(part.rows, predicted, part.proportion(observed)))
        p_values.append(_p_value(predicted, happened[rows], part))
        error += float(sampling.shares[rows].sum()) * abs(predicted - observed.value)
    gap = calibration_gap(stated, happened, sampling)
    return Calibration(error, gap, min(holm(p_values)), tuple(bins))


def _p_value(predicted: float, happened: Bools, sampling: Sampling) -> float:
    """A binomial test on the number of independent rows that the bin is worth."""
    observed = measure(sampling.mean(happened), sampling)
    rate, worth = min(observed.value, 1.0), sampling.effective_units
    if sampling.units < sampling.rows and observed.error > 1e-9:
        worth = max(worth, min(rate * (1 - rate) / observed.error**2, sampling.rows))
    if rate > predicted:
        rate, predicted = 1 - rate, 1 - predicted
    events = rate * worth
    if events >= worth:
        return 1.0
    below = special.betainc(worth - events, events + 1, min(max(1 - predicted, 0), 1))
    return min(2 * float(below), 1.0)
