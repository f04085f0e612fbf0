"""Analyses of variance of residuals, given as [outputs, rows], over the bins of columns."""

import math
from collections.abc import Sequence

import numpy as np

from kxray.core.arrays import Floats, Ints

CHANCE = 2.0  # standard deviations of a chi-square that are put down to luck


class Strata:
    """Residuals, standardized within each stratum, for an analysis of variance in each."""

    def __init__(self, left: Floats, strata: Ints | None = None) -> None:
        self._strata = (
            np.zeros(left.shape[1], np.intp) if strata is None else strata.astype(np.intp)
        )
        self._count = int(self._strata.max()) + 1
        self._filled = np.count_nonzero(np.bincount(self._strata))
        centred = left - means(left, self._strata)
        # The floor keeps a stratum that is predicted almost surely from counting as much.
        floor = 0.1 * np.square(centred).mean(axis=1, keepdims=True) + 1e-30
        self.left = centred / np.sqrt(np.maximum(means(centred**2, self._strata), floor))

    def excess(self, codes: Ints) -> float:
        """The chi-square of these bins, less what chance gives."""
        cells = codes.astype(np.intp) * self._count + self._strata
        sizes = np.bincount(cells)
        shares = 1 / np.maximum(sizes, 1)
        squares = sum(np.square(np.bincount(cells, output)) @ shares for output in self.left)
        freedom = (np.count_nonzero(sizes) - self._filled) * len(self.left)
        return float(squares - freedom - CHANCE * math.sqrt(2 * freedom))


def means(outputs: Floats, codes: Ints) -> Floats:
    """For each output and row, the mean over the rows that share its code."""
    sizes = np.maximum(np.bincount(codes), 1)
    by_code = [np.bincount(codes, output) / sizes for output in outputs]
    return np.reshape(by_code, (-1, len(sizes)))[:, codes]


def indicators(codes: Ints) -> Floats:
    """[bins, rows]: 1 where the row is in the bin."""
    return np.asarray(codes == np.arange(codes.max() + 1)[:, None], np.float32)


def interplay(left: Floats, columns: Sequence[Ints]) -> Floats:
    """[columns, columns]: what a pair's cells add to its two margins, in standard deviations.

    `left` is standardized. Only the upper triangle is filled.
    """
    each = [indicators(codes) for codes in columns]
    bins, starts = np.vstack(each), np.cumsum([0, *map(len, each[:-1])])

    def beyond_margins(cells: Floats) -> Floats:
        pairs = np.add.reduceat(np.add.reduceat(cells, starts, 0, float), starts, 1)
        return np.asarray(pairs - np.add.outer(pairs.diagonal(), pairs.diagonal()))

    sizes = bins @ bins.T
    sums = ((bins * output) @ bins.T for output in left.astype(np.float32))
    squares = beyond_margins(sum(map(np.square, sums)) / np.maximum(sizes, 1))
    freedom = np.maximum(beyond_margins(np.sign(sizes)) + 1, 1) * len(left)
    # Wilson and Hilferty's cube root makes a chi-square normal.
    spread = 2 / (9 * freedom)
    return np.asarray(np.triu((np.cbrt(squares / freedom) - 1 + spread) / np.sqrt(spread), 1))
