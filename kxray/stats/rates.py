"""Rates, their ratios and calibration. A figure is None if the rows are too few to measure it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Bools, Estimate, Floats
from kxray.stats.binning import rank_bins
from kxray.stats.sampling import Sampling, effective_count
from kxray.stats.significance import holm

_MAX_CALIBRATION_BINS = 10  # deciles, as in Hosmer and Lemeshow's test
_ROWS_PER_CALIBRATION_BIN = 30  # a rate then has a standard error under 0.1


def rate(hits: Bools, sampling: Sampling, among: Bools | None = None) -> Estimate | None:
    """The weighted share of `hits`, among the given rows or all, with Wilson's interval."""
    if among is not None:
        hits, sampling = hits[among], sampling.take(among)
    return sampling.proportion(sampling.mean(hits)) if len(hits) else None


def average(values: Floats, sampling: Sampling) -> Estimate | None:
    """The weighted mean, with Student's t interval."""
    return sampling.interval(sampling.mean(values)) if sampling.can_estimate_variance else None


def calibration_gap(probabilities: Floats, happened: Bools, sampling: Sampling) -> Estimate | None:
    """The mean predicted probability minus the observed rate, with a confidence interval.

    With few events the paired interval is too narrow, so it is widened to that of the rate.
    """
    if (paired := average(probabilities - happened, sampling)) is None:
        return None
    observed = sampling.proportion(sampling.mean(happened))
    low = min(paired.low, paired.value - (observed.high - observed.value))
    high = max(paired.high, paired.value + (observed.value - observed.low))
    return Estimate(paired.value, low, high).clip(-1, 1)


def ratio(numerator: Estimate, denominator: Estimate) -> Estimate | None:
    """The ratio of two independent rates, with Donner and Zou's MOVER confidence interval.

    It is None if the denominator's interval reaches 0.
    """
    if denominator.low <= 0:
        return None
    product = numerator.value * denominator.value

    def squared(estimate: Estimate, end: float) -> float:
        return end * (2 * estimate.value - end)

    def root(numerator_end: float, denominator_end: float) -> float:
        ends = squared(numerator, numerator_end) * squared(denominator, denominator_end)
        return math.sqrt(max(product**2 - ends, 0))

    # The lower root is written so that nothing cancels when its leading coefficient vanishes.
    low = numerator.value and squared(numerator, numerator.low) / (
        product + root(numerator.low, denominator.high)
    )
    high = (product + root(numerator.high, denominator.low)) / squared(denominator, denominator.low)
    return Estimate(numerator.value / denominator.value, low, high)


@dataclass(frozen=True)
class CalibrationBin:
    rows: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class ReliabilityCurve:
    """A reliability curve, with summaries of how far it lies from the diagonal.

    `error` is the bins' mean distance from the diagonal, which noise alone keeps above zero. `gap`
    is the mean probability less the event's rate. `p_value` tests that every bin is calibrated.
    """

    error: float
    gap: Estimate | None
    p_value: float
    bins: tuple[CalibrationBin, ...]


def calibration(probabilities: Floats, happened: Bools, sampling: Sampling) -> ReliabilityCurve:
    """The reliability curve: predicted against observed rates, in quantile bins of probability."""
    full_bins = int(sampling.weighted_rows) // _ROWS_PER_CALIBRATION_BIN
    count = min(max(full_bins, 2), _MAX_CALIBRATION_BINS)
    codes = rank_bins(probabilities, count).codes.astype(np.int8)
    bins, p_values, error = [], [], 0.0
    event_share, other_share = (_typical_share(sampling.shares[s]) for s in (happened, ~happened))
    for code in np.flatnonzero(np.bincount(codes)):
        rows = codes == code
        part = sampling.take(rows)
        predicted, observed = part.mean(probabilities[rows]).value, part.mean(happened[rows])
        bins.append(CalibrationBin(part.rows, predicted, part.proportion(observed)))
        share = float(sampling.shares[rows].sum())
        # If the rarer outcome has the larger weights, a bin that lacks it overstates its own
        # effective size. So that size is capped, by the two outcomes' typical weights.
        max_rows = share / (event_share * (1 - predicted) + other_share * predicted or 1)
        p_values.append(_binomial_p_value(predicted, happened[rows], part, max_rows))
        error += share * abs(predicted - observed.value)
    gap = calibration_gap(probabilities, happened, sampling)
    return ReliabilityCurve(error, gap, min(holm(p_values)), tuple(bins))


def _typical_share(shares: Floats) -> float:
    """The size-biased mean Σs² / Σs of the rows' shares s of the total weight; 0 with no rows."""
    return float(shares.sum()) / (effective_count(shares) or 1)


def _binomial_p_value(
    predicted: float, happened: Bools, sampling: Sampling, max_rows: float
) -> float:
    """The two-sided binomial test of one bin's rate, at the bin's effective sample size."""
    observed = sampling.mean(happened)
    rate, trials = min(observed.value, 1.0), sampling.weighted_rows
    if sampling.has_design:
        trials = min(sampling.equivalent_rows(observed), trials, max_rows)
    if rate > predicted:
        rate, predicted = 1 - rate, 1 - predicted
    events = rate * trials
    if events >= trials:
        return 1.0
    below = special.betainc(trials - events, events + 1, min(max(1 - predicted, 0), 1))
    return min(2 * float(below), 1.0)
