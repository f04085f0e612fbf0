"""Hashes of rows' contents, and random orders that do not depend on the order of a file."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kxray.core import Ints

Hashes = NDArray[np.uint64]


def row_hashes(columns: Iterable[Any], rows: int) -> Hashes:
    """A 64-bit hash of each of the first `rows` rows, over all the given columns."""
    hashes = np.zeros(rows, np.uint64)
    for values in columns:
        hashes += _hash_integers(_bits(values[:rows]))
        hashes = _hash_integers(hashes)
    return hashes


def content_hash(column: Any) -> np.uint64:
    """One hash for a column's values, which does not depend on their order."""
    return np.uint64(row_hashes([column], len(column)).sum())


def random_keys(hashes: Hashes, seed: int) -> Hashes:
    """A seeded random sort key for each row, from its hash. Identical rows get different keys."""
    copy_numbers = np.zeros(len(hashes), np.uint64)
    is_repeat = pd.Index(hashes).duplicated()
    repeats = hashes[is_repeat]
    copy_numbers[is_repeat] = pd.Series(repeats).groupby(repeats, sort=False).cumcount() + 1
    salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    return _hash_integers(hashes + _hash_integers(copy_numbers + salt))


def random_order(hashes: Hashes, seed: int, *ties: Any) -> Ints:
    """A random permutation that depends on the rows' contents and not on their positions.

    `ties` are arrays that order the rows of equal hash, the last array first.
    """
    by_content = np.lexsort((*ties, hashes))
    return by_content[np.argsort(random_keys(hashes[by_content], seed))]


def random_frame_order(frame: pd.DataFrame, seed: int, *ties: Any) -> Ints:
    """The `random_order` of a frame's rows, which ignores the order of its columns too."""
    columns = (frame[name] for name in sorted(frame.columns))
    return random_order(row_hashes(columns, len(frame)), seed, *ties)


def _bits(values: Any) -> Hashes:
    """A column as integers to hash: category codes, or the bits of its numbers."""
    if isinstance(values, pd.Series):
        values = values.array if values.dtype == "category" else values.to_numpy()
    if isinstance(values, pd.Categorical):
        return values.codes.astype(np.uint64)
    if values.dtype.kind == "f":
        # Single precision, so that the last digit of a round trip through text does not count.
        with np.errstate(over="ignore"):
            values = (values + 0.0).astype(np.float32)
        values[np.isnan(values)] = np.nan  # there are many kinds of NaN
        values = values.view(np.uint32)
    return np.asarray(values)


def _hash_integers(integers: Any) -> Hashes:
    return pd.util.hash_array(integers, categorize=False)
