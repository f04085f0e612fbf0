"""Finds the columns that some rows were sorted by, first key first."""

from collections.abc import Sequence

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.stats.binning import dense_codes

# Judgements of when to warn. They move no estimate.
_MOST_ROWS, _FEWEST_STEPS = 20_000, 30
_ENDS = 0.1  # of the rows, at either end, where blanks and later additions go
_WRONG_WAY = 0.02  # of the steps, as where two sorted files were joined
_MOST_KEYS = 8
FEW_LEVELS = 15


def sort_keys(
    columns: Sequence[Floats | Ints], are_labels: Sequence[bool], rows: Ints
) -> list[int]:
    """Positions in `columns`. Each is in order wherever those before it stay the same."""
    rows = _middle(rows)
    keys, is_tied = list[int](), np.ones(len(rows) - 1, bool)
    while len(keys) < _MOST_KEYS and is_tied.sum() >= _FEWEST_STEPS:
        changes = {
            at: count
            for at, (column, labels) in enumerate(zip(columns, are_labels, strict=True))
            if (count := _changes_if_sorted(column[rows], labels, is_tied))
        }
        if not changes:
            break
        keys.append(min(changes, key=changes.__getitem__))
        is_tied &= ~_steps(columns[keys[-1]][rows]).astype(bool)
    return keys


def is_sorted(values: Floats | Ints, labels: bool, rows: Ints) -> bool:
    """Also where all but one value are so rare that they fit at the ends."""
    return not _steps(values[_middle(rows)]).any() or bool(sort_keys([values], [labels], rows))


def _middle(rows: Ints) -> Ints:
    end = int(_ENDS * len(rows))
    return rows[end : len(rows) - end : len(rows) // _MOST_ROWS + 1]


def _changes_if_sorted(values: Floats | Ints, labels: bool, is_tied: Bools) -> int:
    """How often the values change between tied rows, or 0 if they are not in order there."""
    steps = _steps(values)[is_tied]
    changes = int(np.count_nonzero(steps))
    if not labels and min((steps > 0).sum(), (steps < 0).sum()) <= _WRONG_WAY * changes:
        return changes
    if 2 * changes > len(steps):
        return 0
    # Labels, and the few levels of an experiment, may come in any order if each stays together.
    blocks, codes = np.r_[0, np.cumsum(~is_tied)], dense_codes(values)
    if not labels and codes.max() >= FEW_LEVELS:
        return 0
    needed = len(np.unique(blocks * len(values) + codes)) - (blocks[-1] + 1)
    return changes if changes <= needed + codes.max() + 1 else 0


def _steps(values: Floats | Ints) -> Floats:
    """The sign of each step. One to or from a blank is none."""
    return np.asarray(1.0 * (values[1:] > values[:-1]) - (values[1:] < values[:-1]))
