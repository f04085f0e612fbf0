"""Cuts a column into bins by rank, so that units, skew and outliers do not matter."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.stats.normal_scores import rank_shares

_GRID = 8192  # for speed alone


@dataclass(frozen=True)
class Bins:
    """A code from 0 for each row. The first `ordered` codes rise with the value."""

    codes: Ints
    count: int
    ordered: int


def rank_edges(values: Floats, most: int) -> Floats:
    """The lowest value of each bin but the first, for about `most` bins that never split ties."""
    in_order = np.sort(values)
    known = in_order[: len(values) - np.isnan(values).sum()]
    starts = np.flatnonzero(np.r_[True, known[1:] != known[:-1]])
    if len(starts) > most:
        starts = starts[_openers(np.diff(starts, append=len(known)), most)]
    return known[starts[1:]]


def rank_bins(values: Floats, most: int, sample: int | None = None) -> Bins:
    """The bins of `rank_edges`, which are of like size, then one for any blanks.

    Of values in random order, the first `sample` place the edges, if they fill all bins.
    """
    blanks = int(np.isnan(values).sum())
    if blanks == len(values):
        return Bins(np.zeros(len(values), np.intp), 1, 0)
    # NaN sorts last, so as the last edge it opens the bin of the blanks.
    edges = rank_edges(values[:sample], most)
    if sample and sample < len(values) and len(edges) < most - 1:
        edges = rank_edges(values, most)
    edges = np.append(edges, values.dtype.type(np.nan))
    return Bins(_edges_up_to(values, edges), len(edges) + (blanks > 0), len(edges))


def category_bins(values: Floats | Ints, most: int) -> Bins:
    """A bin for each category that occurs; past `most`, the rarest share the last."""
    codes = values.astype(np.intp)
    sizes = np.bincount(codes)
    place = np.argsort(np.argsort(-sizes, kind="stable"))
    return Bins(np.minimum(place, most - 1)[codes], min(int(np.count_nonzero(sizes)), most), 0)


def tail_bins(values: Floats, most: int, weights: Floats | None = None) -> Ints:
    """Up to `most` bins, numbered in order, that never split ties and are finer in the tails."""
    shares = rank_shares(values, weights).clip(0, 1)
    stretched = (shares + np.arccos(1 - 2 * shares) / np.pi) / 2
    return dense_codes((stretched * most).astype(int).clip(0, most - 1))


def dense_codes(values: Floats | Ints) -> Ints:
    """A code for each distinct value, from 0 and in their order."""
    return np.unique(values, return_inverse=True)[1]


def _openers(sizes: Ints, most: int) -> Ints:
    """Which distinct values open a bin. A very common one stands alone, and the rest share out."""
    total = sizes.sum()
    fair = total / most
    for _ in range(most):
        common = sizes >= fair
        fair, before = (total - sizes[common].sum()) / max(most - common.sum(), 1), fair
        if fair >= before:
            break
    if not common.any():  # the same, for as many values as rows
        middles = sizes.cumsum() - sizes / 2
        found = np.unique(middles.searchsorted(fair * np.arange(most)))
        return found[found < len(sizes)]
    mass = np.where(common, 0, sizes)
    slot = np.floor((mass.cumsum() - mass / 2) / fair)
    return np.flatnonzero(np.r_[True, (slot[1:] != slot[:-1]) | common[1:] | common[:-1]])


def _edges_up_to(values: Floats, edges: Floats) -> Ints:
    """`searchsorted`, five times faster: only values that share a grid cell with an edge search."""
    finite = edges[np.isfinite(edges)].astype(float)
    if len(values) < _GRID / 2 or len(finite) < 4 or not 1e-30 < np.ptp(finite) < 1e30:
        return np.searchsorted(edges, values, side="right")
    low, high = finite[[0, -1]].astype(values.dtype)

    def cells(of: Floats) -> Ints:
        within = np.maximum(np.fmin(of, high), low)
        return np.asarray((within - low) * (_GRID / (high - low)), np.intp)

    marked = cells(edges)
    below = np.bincount(marked).cumsum()
    below[marked] = -1
    codes = below.take(cells(values))
    unsure = np.flatnonzero(codes < 0)
    codes[unsure] = np.searchsorted(edges, values[unsure], side="right")
    return codes
