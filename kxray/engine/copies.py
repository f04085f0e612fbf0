"""Finds rows that are copies of each other, which must not be split between folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kxray.core.arrays import Floats, Ints

Hashes = NDArray[np.uint64]

# With fewer distinct rows than this a table is a set of cells, and repeats are its signal.
_FEWEST_PATTERNS = 30


@dataclass(frozen=True)
class Copies:
    units: Ints  # a code per row, shared by copies
    count: int  # rows that repeat an earlier one exactly


def hashed(values: Floats | Ints | Hashes, onto: Hashes | None = None) -> Hashes:
    """A hash per row of `values`, chained onto the hashes of earlier columns."""
    if values.dtype.kind == "f":  # every NaN alike, and both zeros
        values = np.where(np.isnan(values), np.inf, values + 0.0).astype(float).view(np.uint64)
    bits = values.astype(np.uint64)
    return pd.util.hash_array(bits if onto is None else bits + onto * np.uint64(1_000_003))


def row_hashes(matrix: Floats, columns: Ints) -> Hashes:
    hashes = np.zeros(len(matrix), np.uint64)
    for position in columns:
        hashes = hashed(matrix[:, position], hashes)
    return hashes


def find_copies(matrix: Floats, patterns: Hashes, target: Floats | Ints) -> Copies | None:
    """Rows with equal inputs (`patterns`), where there are more of them than chance explains."""
    cells = pd.factorize(patterns)[0]
    rows, distinct = len(cells), int(cells.max()) + 1
    if distinct == rows or distinct < _FEWEST_PATTERNS:
        return None
    by_chance, expected_size = _under_independence(matrix)
    if rows - distinct <= 1.25 * by_chance + 3 * np.sqrt(by_chance):
        return None
    sizes = np.bincount(cells)[cells]
    copied = (sizes > 1) & (sizes <= max(10, rows / 50)) & (expected_size < 1)
    count = int(pd.Index(hashed(target[copied], patterns[copied])).duplicated().sum())
    if not count:
        return None
    return Copies(pd.factorize(np.where(copied, cells, distinct + np.arange(rows)))[0], count)


def _under_independence(matrix: Floats) -> tuple[int, Floats]:
    """With unrelated columns: the number of repeats, and the expected size of each row's cell."""
    rows = len(matrix)
    rng = np.random.default_rng(0)
    shuffled, size = np.zeros(rows, np.uint64), np.full(rows, float(rows))
    for column in matrix.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        size *= np.bincount(codes)[codes] / rows
        shuffled = hashed(rng.permutation(codes), shuffled)
        if size.max() < 1 / rows**2:  # further columns cannot change either answer
            break
    return rows - len(pd.unique(shuffled)), size
