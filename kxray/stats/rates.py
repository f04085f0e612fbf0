"""Rates and means of a subset of rows, and ratios of rates. None is what cannot be measured."""

import math

from kxray.core.arrays import Bools, Floats
from kxray.core.estimate import Estimate
from kxray.stats.sampling import Sampling


def rate(hits: Bools, sampling: Sampling, among: Bools | None = None) -> Estimate | None:
    if among is not None:
        hits, sampling = hits[among], sampling.take(among)
    return sampling.proportion(sampling.mean(hits)) if len(hits) else None


def average(values: Floats, sampling: Sampling) -> Estimate | None:
    """One unit has a mean, but says nothing of how far off it may be."""
    return sampling.interval(sampling.mean(values)) if sampling.units > 1 else None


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
