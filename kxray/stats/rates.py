"""Rates among some rows, their ratios, and whether they match stated probabilities.

None is what cannot be measured.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats
from kxray.stats.binning import rank_bins
from kxray.stats.sampling import Sampling, effective_count
from kxray.stats.significance import holm

_MOST_BINS = 10  # deciles, as in Hosmer and Lemeshow's test
_ROWS_PER_BIN = 30  # a rate then has a standard error under 0.1


def rate(hits: Bools, sampling: Sampling, among: Bools | None = None) -> Estimate | None:
    if among is not None:
        hits, sampling = hits[among], sampling.take(among)
    return sampling.proportion(sampling.mean(hits)) if len(hits) else None


def average(values: Floats, sampling: Sampling) -> Estimate | None:
    return sampling.interval(sampling.mean(values)) if sampling.shows_spread else None


def calibration_gap(stated: Floats, happened: Bools, sampling: Sampling) -> Estimate | None:
    """The mean probability less the rate of the event.

    With few events the paired interval is too narrow, so it is joined with the rate's own.
    """
    if (paired := average(stated - happened, sampling)) is None:
        return None
    seen = sampling.proportion(sampling.mean(happened))
    low = min(paired.low, paired.value - (seen.high - seen.value))
    high = max(paired.high, paired.value + (seen.value - seen.low))
    return Estimate(paired.value, low, high).clip(-1, 1)


def ratio(top: Estimate, bottom: Estimate) -> Estimate | None:
    """The ratio of two independent rates, from their intervals (Donner and Zou's MOVER)."""
    if bottom.low <= 0:
        return None
    product = top.value * bottom.value

    def squared(estimate: Estimate, end: float) -> float:
        return end * (2 * estimate.value - end)

    def root(top_end: float, bottom_end: float) -> float:
        return math.sqrt(max(product**2 - squared(top, top_end) * squared(bottom, bottom_end), 0))

    # The lower root is written so that nothing cancels when its leading coefficient vanishes.
    low = top.value and squared(top, top.low) / (product + root(top.low, bottom.high))
    high = (product + root(top.high, bottom.low)) / squared(bottom, bottom.low)
    return Estimate(top.value / bottom.value, low, high)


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
    count = min(max(int(sampling.weighted_rows) // _ROWS_PER_BIN, 2), _MOST_BINS)
    codes = rank_bins(stated, count).codes.astype(np.int8)
    bins, p_values, error = [], [], 0.0
    heft = [_usual_share(sampling.shares[side]) for side in (happened, ~happened)]
    for code in np.flatnonzero(np.bincount(codes)):
        rows = codes == code
        part = sampling.take(rows)
        predicted, observed = part.mean(stated[rows]).value, part.mean(happened[rows])
        bins.append(CalibrationBin(part.rows, predicted, part.proportion(observed)))
        share = float(sampling.shares[rows].sum())
        # Where the rarer outcome is the heavier, a bin that lacks it looks better known than it is.
        most = share / (heft[0] * (1 - predicted) + heft[1] * predicted or 1)
        p_values.append(_p_value(predicted, happened[rows], part, most))
        error += share * abs(predicted - observed.value)
    gap = calibration_gap(stated, happened, sampling)
    return Calibration(error, gap, min(holm(p_values)), tuple(bins))


def _usual_share(shares: Floats) -> float:
    return float(shares.sum()) / (effective_count(shares) or 1)


def _p_value(predicted: float, happened: Bools, sampling: Sampling, most_worth: float) -> float:
    """A binomial test on the number of independent rows that the bin is worth."""
    observed = sampling.mean(happened)
    rate, worth = min(observed.value, 1.0), sampling.weighted_rows
    if sampling.has_design:
        worth = min(sampling.worth(observed), worth, most_worth)
    if rate > predicted:
        rate, predicted = 1 - rate, 1 - predicted
    events = rate * worth
    if events >= worth:
        return 1.0
    below = special.betainc(worth - events, events + 1, min(max(1 - predicted, 0), 1))
    return min(2 * float(below), 1.0)
