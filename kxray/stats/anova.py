"""Analysis of variance, to test many binned columns quickly against the same residuals."""

import numpy as np

from kxray.core import Floats, Ints


class StratifiedAnova:
    """An analysis of variance of residuals against any binned column, within fixed strata.

    `residuals` is [outputs, rows], and is standardized within each stratum. Without `strata` it is
    a one-way analysis.
    """

    def __init__(self, residuals: Floats, strata: Ints | None = None) -> None:
        self._strata = np.zeros(residuals.shape[1], int) if strata is None else strata.astype(int)
        self._count = int(self._strata.max()) + 1
        self._filled = np.count_nonzero(np.bincount(self._strata))
        centred = residuals - group_means(residuals, self._strata)
        # The variance has a floor, so that the tiny residuals of a stratum that is predicted almost
        # perfectly are not inflated to unit variance.
        floor = 0.1 * np.square(centred).mean(axis=1, keepdims=True) + 1e-30
        self.residuals = centred / np.sqrt(np.maximum(group_means(centred**2, self._strata), floor))

    def chi_square(self, codes: Ints) -> tuple[float, int]:
        """The sum of squares between these bins within the strata, and its degrees of freedom."""
        cells = codes.astype(np.intp) * self._count + self._strata
        sizes = np.bincount(cells)
        shares = 1 / np.maximum(sizes, 1)
        squares = sum(np.square(np.bincount(cells, output)) @ shares for output in self.residuals)
        df = (np.count_nonzero(sizes) - self._filled) * len(self.residuals)
        return float(squares), int(df)


def group_means(outputs: Floats, codes: Ints) -> Floats:
    """For each output and row, the mean over the rows that share its code."""
    sizes = np.maximum(np.bincount(codes), 1)
    by_code = [np.bincount(codes, output) / sizes for output in outputs]
    return np.reshape(by_code, (-1, len(sizes)))[:, codes]
