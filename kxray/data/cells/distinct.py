"""An exact count of distinct numbers or moments."""

from typing import Any

import numpy as np

_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)  # odd, so different keys have different products


def count_distinct(values: Any) -> int:
    """Of 64-bit floats or moments without blanks.

    All values are written to a hash table at once. Each slot keeps one, which is counted, and
    those that were overwritten go round again. On a long column of measurements `pandas.unique`
    and sorting take several times as long, which is more than it takes to parse the column.
    """
    # Adding 0 turns -0.0 into 0.0.
    keys = (values + 0.0 if values.dtype.kind == "f" else values.copy()).view(np.uint64)
    count = int(not keys.all())  # the key 0 looks like an empty slot, so it is counted here
    while len(keys):
        keys *= _SCRAMBLER
        bits = len(keys).bit_length()
        slots = (keys >> np.uint64(64 - bits)).view(np.int64)
        table = np.zeros(2**bits, dtype=np.uint64)
        table[slots] = keys
        count += int(np.count_nonzero(table))
        keys = keys.compress(table.take(slots) != keys)
    return count
