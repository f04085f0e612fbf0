"""Cuts a column into bins by rank, so that units, skew and outliers do not matter."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Bins:
    """A code from 0 for each row. The first `ordered` codes rise with the value."""

    codes: Ints
    count: int
    ordered: int


def rank_bins(values: Floats, most: int) -> Bins:
    """About `most` bins of like size that never split ties, then one for any blanks."""
    in_order = np.sort(values)
    known = in_order[: np.searchsorted(in_order, values.dtype.type(np.nan))]
    if not len(known):
        return Bins(np.zeros(len(values), np.intp), 1, 0)
    starts = np.flatnonzero(np.r_[True, known[1:] != known[:-1]])
    if len(starts) > most:
        starts = starts[_openers(np.diff(starts, append=len(known)), most)]
    # NaN sorts last, so as the last edge it opens the bin of the blanks.
    edges = np.append(known[starts[1:]], values.dtype.type(np.nan))
    codes = np.searchsorted(edges, values, side="right")
    return Bins(codes, len(starts) + (len(known) < len(values)), len(starts))


def category_bins(values: Floats | Ints, most: int) -> Bins:
    """A bin for each category that occurs; past `most`, the rarest share the last."""
    codes = values.astype(np.intp)
    sizes = np.bincount(codes)
    place = np.argsort(np.argsort(-sizes, kind="stable"))
    return Bins(np.minimum(place, most - 1)[codes], min(int(np.count_nonzero(sizes)), most), 0)


def _openers(sizes: Ints, most: int) -> Ints:
    """Which distinct values open a bin. A very common one stands alone, and the rest share out."""
    fair = sizes.sum() / most
    for _ in range(most):
        common = sizes >= fair
        fair, before = sizes[~common].sum() / max(most - common.sum(), 1), fair
        if fair >= before:
            break
    mass = np.where(common, 0, sizes)
    slot = np.floor((mass.cumsum() - mass / 2) / fair)
    return np.flatnonzero(np.r_[True, (slot[1:] != slot[:-1]) | common[1:] | common[:-1]])
