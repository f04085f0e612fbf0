"""An exact count of distinct numbers or moments."""

from typing import Any

import numpy as np

_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)  # odd, so different keys have different products
_AT_ONCE = 32_768  # keys, few enough to stay in the processor's cache


def count_distinct(values: Any) -> int:
    """Of 64-bit floats or moments. Blanks do not count.

    All values are written to a hash table. Each slot keeps one, which is counted, and
    those that were overwritten go round again. On a long column of measurements `pandas.unique`
    and sorting take several times as long, which is more than it takes to parse the column.
    """
    present = values[~np.isnan(values)]
    if present.dtype.kind == "f":
        present += 0.0  # turns -0.0 into 0.0
    keys = present.view(np.uint64)
    count = int(not keys.all())  # the key 0 looks like an empty slot, so it is counted here
    while len(keys):
        keys *= _SCRAMBLER
        bits = len(keys).bit_length()
        table = np.zeros(2**bits, dtype=np.uint64)
        parts = [keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE)]
        for part in parts:
            table[_slots(part, bits)] = part
        count += int(np.count_nonzero(table))
        keys = np.concatenate([
            part.compress(table.take(_slots(part, bits)) != part) for part in parts
        ])  # fmt: skip
    return count


def _slots(keys: Any, bits: int) -> Any:
    return (keys >> np.uint64(64 - bits)).view(np.int64)
