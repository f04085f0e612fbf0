"""Finds the key that joins two tables from the overlap of their columns' values.

A category that both tables have, such as a region, overlaps too, and must not count as a key.
"""

import pyarrow.compute as pc

from kxray.related.sources import LinkedSource

# Judgements: the share of a related column's values that the main table's column must have, and the
# share of that column's values that must be among them.
_LEAST_FOUND, _LEAST_COVERED = 0.5, 0.25


def likelier_key(source: LinkedSource, main: LinkedSource, fewest: int) -> tuple[str, str] | None:
    """The names of a column of `source` and one of `main` whose values overlap like a key's.

    They must share at least `fewest` distinct values. Of several such pairs, the one that shares
    the most is returned, and None if there is none.
    """
    identifiers = {
        name: pc.unique(main.key_text(name)).drop_null()
        for name in main.names
        if main.column(name).distinct >= fewest
        and (main.column(name).is_labels or main.holds_codes(name))
    }
    shared = {}
    for name in source.names if identifiers else ():
        column = source.column(name)
        is_key = (column.is_labels or column.is_whole) and column.distinct >= fewest
        if not is_key or column.distinct == len(column.values) - column.missing:
            continue  # a column that never repeats may only number its rows
        values = pc.unique(source.key_text(name)).drop_null()
        for other, known in identifiers.items():
            count = pc.sum(pc.is_in(values, known)).as_py()
            if count >= max(fewest, _LEAST_FOUND * len(values), _LEAST_COVERED * len(known)):
                shared[name, other] = count
    return max(sorted(shared), key=shared.__getitem__, default=None)
