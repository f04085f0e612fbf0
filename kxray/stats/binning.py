"""Cuts a column into bins by rank, so that units, skew and outliers do not matter."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.stats.normal_scores import rank_shares

_GRID_CELLS = 8192
_FEWEST_VALUES_FOR_A_GRID = 2000  # for fewer, binary search is faster than building the grid


@dataclass(frozen=True)
class Bins:
    """Each row's bin, from 0 to `count` − 1. The first `ordered` bins rise with the value."""

    codes: Ints
    count: int
    ordered: int


def rank_edges(values: Floats, most: int) -> Floats:
    """The cut points that divide the values into about `most` quantile bins without splitting ties.

    Each cut point is the lowest value of the bin above it. NaN is ignored.
    """
    in_order = np.sort(values)
    known = in_order[: len(values) - np.isnan(values).sum()]
    starts = np.flatnonzero(np.r_[True, known[1:] != known[:-1]])
    if len(starts) > most:
        starts = starts[_first_of_each_bin(np.diff(starts, append=len(known)), most)]
    return known[starts[1:]]


def rank_bins(values: Floats, most: int, sample: int | None = None) -> Bins:
    """Each value's quantile bin, out of about `most`, with one more bin for any blanks.

    If `sample` is given, the edges come from the first `sample` values, which must be in random
    order. All values are used if that gives fewer than `most` bins.
    """
    blanks = int(np.isnan(values).sum())
    if blanks == len(values):
        return Bins(np.zeros(len(values), np.intp), 1, 0)
    edges = rank_edges(values[:sample], most)
    if sample and sample < len(values) and len(edges) < most - 1:
        edges = rank_edges(values, most)
    ordered = len(edges) + 1
    codes: Ints
    is_short = len(values) < _FEWEST_VALUES_FOR_A_GRID
    if blanks or is_short or values.dtype.kind != "f" or len(edges) < 2:
        # NaN sorts last, so as the last edge it opens the bin of the blanks.
        codes = np.append(edges, values.dtype.type(np.nan)).searchsorted(values, side="right")
    else:
        codes = _edges_reached(values, edges)
    return Bins(codes, count=ordered + (blanks > 0), ordered=ordered)


def _edges_reached(values: Floats, edges: Floats) -> Ints:
    """For each value, the number of sorted `edges` that are at or below it.

    The answer is looked up on an even grid, which is several times faster than a binary search for
    each value. Only the values that share a cell of the grid with an edge are searched for.
    """
    first, last = float(edges[0]), float(edges[-1])
    if not 1e-30 < last - first < 1e30:
        return edges.searchsorted(values, side="right")

    def cells_of(numbers: Floats) -> Ints:
        offsets = numbers.clip(first, last) - first
        return np.asarray(offsets * (_GRID_CELLS / (last - first)), np.intp)

    edges_by_cell = np.bincount(cells_of(edges))
    codes = np.where(edges_by_cell, -1, edges_by_cell.cumsum()).take(cells_of(values))
    near_an_edge = np.flatnonzero(codes < 0)
    codes[near_an_edge] = edges.searchsorted(values[near_an_edge], side="right")
    return codes


def category_bins(values: Floats | Ints, most: int) -> Bins:
    """A bin for each category, commonest first. Beyond `most`, the rarest share the last bin."""
    codes = values.astype(np.intp)
    sizes = np.bincount(codes)
    place = np.argsort(np.argsort(-sizes, kind="stable"))
    return Bins(np.minimum(place, most - 1)[codes], min(int(np.count_nonzero(sizes)), most), 0)


def tail_bins(values: Floats, most: int, weights: Floats | None = None) -> Ints:
    """Each value's code among up to `most` ordered bins, which are narrower in the tails.

    Ties are never split.
    """
    shares = rank_shares(values, weights).clip(0, 1)
    stretched = (shares + np.arccos(1 - 2 * shares) / np.pi) / 2
    return dense_codes((stretched * most).astype(int).clip(0, most - 1))


def dense_codes(values: Floats | Ints) -> Ints:
    """A code for each distinct value, from 0 and in their order."""
    return np.unique(values, return_inverse=True)[1]


def _first_of_each_bin(counts: Ints, most: int) -> Ints:
    """Positions of the distinct values that start a bin, given each one's count in rising order.

    A value that would fill a bin by itself gets its own. The others share the remaining bins
    equally, each going to the bin that holds the middle of its rows.
    """
    total = counts.sum()
    bin_size = total / most
    for _ in range(most):
        is_common = counts >= bin_size
        previous_size = bin_size
        bin_size = (total - counts[is_common].sum()) / max(most - is_common.sum(), 1)
        if bin_size >= previous_size:
            break
    shared = np.where(is_common, 0, counts)
    middles = shared.cumsum() - shared / 2
    common = np.flatnonzero(is_common)
    starts = np.unique(np.r_[middles.searchsorted(bin_size * np.arange(most)), common, common + 1])
    return np.asarray(starts[starts < len(counts)])
