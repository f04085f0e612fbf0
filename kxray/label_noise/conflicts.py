"""Finds rows that have identical inputs and different labels."""

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints


def conflict_numbers(inputs: pd.DataFrame, outcomes: Floats | Ints) -> Ints:
    """For each row, the number of its set of conflicting rows, or 0 if it is in none.

    The sets are numbered from 1, in the order of their first rows.
    """
    numbers = np.zeros(len(inputs), np.int64)
    if not len(inputs.columns):
        return numbers
    hashes = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    rows = np.flatnonzero(pd.Index(hashes).duplicated(keep=False))
    sets = pd.factorize(hashes[rows])[0]
    differs = (pd.Series(outcomes[rows]).groupby(sets).transform("nunique") > 1).to_numpy()
    numbers[rows[differs]] = pd.factorize(sets[differs])[0] + 1
    return numbers
