"""Series laid end to end, with a slot for every step, so that a lag is by time and not by row.

A grid has a number for each slot, and NaN in a gap. No method that returns a grid looks ahead,
and only `step_means` looks across series.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.core import Floats, Ints
from kxray.stats.binning import dense_codes

_NEGLIGIBLE_WEIGHT = 1e-5


@dataclass(frozen=True)
class Timeline:
    slots: Ints  # of each row
    series: Ints  # this and the arrays below have an entry for each slot
    steps: Ints
    ages: Ints  # steps since its series began

    @classmethod
    def of(cls, series: Ints, steps: Ints) -> "Timeline":
        """The timeline of rows with these `series` codes (from 0) and step numbers."""
        first, lengths = extents(series, steps)
        starts = lengths.cumsum() - lengths
        owners = np.repeat(np.arange(len(lengths)), lengths)
        ages = np.arange(len(owners)) - starts[owners]
        return cls((starts - first)[series] + steps, owners, ages + first[owners], ages)

    @cached_property
    def step_codes(self) -> Ints:
        """Each slot's time step, renumbered from 0 without the steps that no series spans."""
        return dense_codes(self.steps)

    def to_grid(self, values: Floats) -> Floats:
        """The rows' values by slot, with NaN in gaps. Rows that share a slot are averaged."""
        return _means(self.slots, values, len(self.ages))

    def step_means(self, grid: Floats) -> Floats:
        """The mean over all series at each slot's step."""
        return _means(self.step_codes, grid, 0)[self.step_codes] if self.series[-1] else grid

    def series_means(self, grid: Floats) -> Floats:
        return _means(self.series, grid, 0)

    def shift(self, grid: Floats, lag: int) -> Floats:
        return np.where(self.ages >= lag, np.roll(grid, lag), np.nan)

    def forward_fill(self, grid: Floats, stride: int = 1) -> Floats:
        """The grid with each NaN replaced by the latest earlier value of its series, if any.

        Only values a multiple of `stride` steps earlier are used: 7 fills a Monday from a Monday.
        """
        while stride <= self.ages.max() and (np.isnan(grid) & (self.ages >= stride)).any():
            grid, stride = fill_nan(grid, self.shift(grid, stride)), 2 * stride
        return grid

    def discounted_sum(self, grid: Floats, decay: float, stride: int = 1) -> Floats:
        """The sum of decay^k times the value k strides earlier, over k ≥ 0."""
        total = np.nan_to_num(grid)
        # Each pass doubles the reach.
        while decay > _NEGLIGIBLE_WEIGHT and stride <= self.ages.max():
            total[stride:] += decay * (total[:-stride] * (self.ages[stride:] >= stride))
            decay, stride = decay**2, 2 * stride
        return total

    def ewma(self, grid: Floats, decay: float, stride: int = 1) -> Floats:
        """The exponentially weighted moving average. A decay of 1 gives the mean so far."""
        counts = self.discounted_sum(1.0 - np.isnan(grid), decay, stride)
        return self.forward_fill(ratio(self.discounted_sum(grid, decay, stride), counts), stride)

    def moving_average(self, grid: Floats, width: int) -> Floats:
        """The trailing mean of each series over `width` steps, ignoring gaps.

        It is NaN until a series is `width` steps long, and where too few steps in the window have a
        value. The share needed is a half, or 0.75 times the share of all slots filled if that is
        less.
        """
        least = width * min(0.5, 0.75 * len(self.slots) / len(self.ages))
        both, total, covered = np.array([np.nan_to_num(grid), ~np.isnan(grid)]), 0.0, 0
        for bit in (1 << place for place in range(width.bit_length())):
            if width & bit:
                total, covered = total + np.roll(both, covered, axis=1), covered + bit
            both = both + np.roll(both, bit, axis=1)
        sums, counts = np.asarray(total)
        is_defined = (self.ages >= width - 1) & (counts >= least)
        return np.where(is_defined, ratio(sums, counts), np.nan)


def extents(series: Ints, steps: Ints) -> tuple[Ints, Ints]:
    """Each series' first step, and its length with any gaps."""
    first, last = np.full(series.max() + 1, steps.max()), np.zeros(series.max() + 1, np.int64)
    np.minimum.at(first, series, steps)
    np.maximum.at(last, series, steps)
    return first, last - first + 1


def fill_nan(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """numerator / denominator, with NaN where the denominator is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def unit_of(values: Floats) -> float:
    """A power of two near the largest |value|, to divide by so that squares stay finite."""
    return float(np.ldexp(0.5, np.frexp(np.nanmax(np.abs(values), initial=0))[1]))


def _means(cells: Ints, values: Floats, size: int) -> Floats:
    sums, counts = (np.bincount(cells, w, size) for w in (np.nan_to_num(values), ~np.isnan(values)))
    return ratio(sums.astype(float), counts.astype(float))
