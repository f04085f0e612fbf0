"""Recognizes a column that only restates another."""

import numpy as np
import pandas as pd

from kxray.core.arrays import Floats
from kxray.engine.encoding import Inputs


def is_twin(inputs: Inputs, name: str, other: str) -> bool:
    """Whether `other` is `name` under other labels, in other units, or rounded."""
    positions = [inputs.names.index(name), inputs.names.index(other)]
    first, second = inputs.matrix[:, positions].T
    if inputs.levels[positions].any():
        return _pair_off(first, second)
    return _rise_together(first, second) or _rise_together(first, -second)


def _pair_off(first: Floats, second: Floats) -> bool:
    codes, others = (pd.factorize(v, use_na_sentinel=False)[0] for v in (first, second))
    # Columns that are different in every row pair off too, whatever they hold.
    return bool(np.array_equal(codes, others) and codes.max() < len(first) / 2)


def _rise_together(first: Floats, second: Floats) -> bool:
    known = ~np.isnan(first)
    if (known == np.isnan(second)).any():
        return False
    # Ties in the first are put against the second, so any difference within one shows as a fall.
    order = np.lexsort((-second[known], first[known]))
    return bool((np.diff(second[known][order]) >= 0).all())
