"""Finds rows that are copies of each other, which must not be split between folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.stats.hashing import row_hashes

# Data with fewer distinct rows are like a contingency table, where repeats are expected.
_FEWEST_DISTINCT_ROWS = 30
_COLUMNS_TRIED_FIRST = 4  # these often tell all rows apart, which saves hashing the rest


@dataclass(frozen=True)
class Copies:
    units: Ints  # a code per row, shared by rows with equal inputs
    count: int  # rows that repeat an earlier one, in the target too


def find_copies(matrix: Floats, target: Floats | Ints) -> Copies | None:
    """The sets of duplicate rows in `matrix` ([rows, inputs]), or None if there are none.

    It is also None if chance explains the repeats, judged by permuting each column independently.
    """
    if pd.Index(row_hashes(matrix.T[:_COLUMNS_TRIED_FIRST], len(matrix))).is_unique:
        return None
    cells = pd.factorize(row_hashes(matrix.T, len(matrix)))[0]
    rows, distinct = len(cells), int(cells.max()) + 1
    if distinct == rows or distinct < _FEWEST_DISTINCT_ROWS:
        return None
    by_chance, expected_size = _under_independence(matrix)
    # Allow 25% more repeats for correlated columns, plus three Poisson standard deviations.
    if rows - distinct <= 1.25 * by_chance + 3 * np.sqrt(by_chance):
        return None
    sizes = np.bincount(cells)[cells]
    copied = (sizes > 1) & (sizes <= most_copies(rows)) & (expected_size < 1)
    if not copied.any():
        return None
    units = pd.factorize(np.where(copied, cells, distinct + np.arange(rows)))[0]
    return Copies(units, int(pd.MultiIndex.from_arrays([units, target]).duplicated().sum()))


def most_copies(rows: int) -> float:
    """The largest number of identical rows that are treated as duplicates, in a table of `rows`.

    A larger set is taken to be a common combination of values.
    """
    return max(10, rows / 50)


def with_alike(copies: Copies | None, alike: Ints) -> Copies | None:
    """The sets of duplicates, merged so that rows with the same code in `alike` share a set.

    `copies` is returned unchanged if nothing is merged, or if too few distinct sets would remain.
    """
    units = alike if copies is None else linked(copies.units, alike)
    before = len(units) - 1 if copies is None else int(copies.units.max())
    if not (joined := before - int(units.max())) or units.max() < _FEWEST_DISTINCT_ROWS:
        return copies
    return Copies(units, joined + (copies.count if copies else 0))


def linked(one: Ints, other: Ints) -> Ints:
    """Labels the connected components, where rows are linked by a shared code in either array."""
    from scipy.sparse import coo_array, csgraph

    count = int(one.max()) + 1
    size = count + int(other.max()) + 1
    links = coo_array((np.ones(len(one)), (one, count + other)), shape=(size, size))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][one])


def agreement(units: Ints, target: Floats | Ints) -> float:
    """Cohen's kappa between each duplicate row's target and that of the first row in its set.

    Rows that share a code in `units` are a set of duplicates. The result is 1 if there are no
    duplicates or the target is constant.
    """
    _, first, cell = np.unique(units, return_index=True, return_inverse=True)
    repeats = first[cell] != np.arange(len(units))
    shares = np.unique(target, return_counts=True)[1] / len(target)
    if not repeats.any() or len(shares) < 2:
        return 1.0
    return float(1 - np.mean((target != target[first[cell]])[repeats]) / (1 - shares @ shares))


def _under_independence(matrix: Floats) -> tuple[int, Floats]:
    """How many rows would repeat by chance, if the columns of `matrix` were independent.

    Returns the number of repeated rows after permuting each column, and for each row the expected
    number of rows with its combination of values.
    """
    rows = len(matrix)
    rng = np.random.default_rng(0)
    shuffled, size = [], np.full(rows, float(rows))
    for column in matrix.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        size *= np.bincount(codes)[codes] / rows
        shuffled.append(rng.permutation(codes))
        if size.max() < 1 / rows**2:  # further columns cannot change either answer
            break
    return rows - len(pd.unique(row_hashes(shuffled, rows))), size
