"""Knows a row by its content, so that no result depends on the order of a file."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kxray.core import Ints
from kxray.stats.sorting import sorted_by

Hashes = NDArray[np.uint64]


def row_hashes(columns: Iterable[Any], rows: int) -> Hashes:
    """A hash for each of the first `rows` rows of arrays, categoricals or series."""
    hashes = np.zeros(rows, np.uint64)
    for values in columns:
        hashes += _mixed(_bits(values[:rows]))
        hashes = _mixed(hashes)
    return hashes


def random_keys(hashes: Hashes, seed: int) -> Hashes:
    """A seeded draw for each row. Each copy has its own, or copies would come and go together."""
    copy_numbers = np.zeros(len(hashes), np.uint64)
    is_repeat = pd.Index(hashes).duplicated()
    repeats = hashes[is_repeat]
    copy_numbers[is_repeat] = pd.Series(repeats).groupby(repeats, sort=False).cumcount() + 1
    salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    return _mixed(hashes + _mixed(copy_numbers + salt))


def random_order(hashes: Hashes, seed: int, *ties: Any) -> Ints:
    """Rows in an order that owes nothing to the file's. `ties` only order rows of equal hash."""
    by_content = sorted_by(hashes, *ties[::-1])
    return by_content[np.argsort(random_keys(hashes[by_content], seed))]


def shuffled(frame: pd.DataFrame, seed: int, *ties: Any) -> Ints:
    columns = (frame[name] for name in sorted(frame.columns))
    return random_order(row_hashes(columns, len(frame)), seed, *ties)


def _bits(values: Any) -> Hashes:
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


def _mixed(words: Any) -> Hashes:
    return pd.util.hash_array(words, categorize=False)
