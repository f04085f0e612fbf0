"""Writes a column's values as labels, and finds the label that a user's option refers to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kxray.core import did_you_mean
from kxray.core.errors import NotFoundError

TRUE_WORDS = frozenset({"true", "yes", "t", "y"})
FALSE_WORDS = frozenset({"false", "no", "f", "n"})


def to_labels(column: pd.Series) -> pd.Series:
    """A typed column as a categorical of sorted strings. A whole number is "1", never "1.0"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes, values = pd.factorize(column)
    names = values.astype(str) if column.dtype.kind == "M" else map(number_to_label, values)
    labels = pd.Categorical.from_codes(codes, pd.Index(list(names), dtype="str"))
    in_order = labels.reorder_categories(labels.categories.sort_values())
    return pd.Series(in_order, index=column.index, name=column.name)


def number_to_label(number: float) -> str:
    """A number as a label: "1" for 1.0, and otherwise as Python prints it."""
    return str(int(number)) if float(number).is_integer() and abs(number) < 1e16 else str(number)


def find_label(typed: str, labels: Sequence[str]) -> int | None:
    """The position in `labels` of the label that the user typed, or None without a unique match.

    An exact match wins; then one in another case or padding; then the same number or truth value in
    another spelling, so that "1.0" finds "1" and "true" finds "yes".
    """
    if typed in labels:
        return labels.index(typed)
    for key_of in (folded, number_of, truth_of):
        if (wanted := key_of(typed)) is not None:
            positions = [at for at, label in enumerate(labels) if key_of(label) == wanted]
            if len(positions) == 1:
                return positions[0]
    return None


def match_label(typed: str, labels: Sequence[str], flag: str, column: str) -> int:
    """The position in `labels` of the label that the user typed. Raises if there is no match."""
    if (position := find_label(typed, labels)) is None:
        hint = did_you_mean(typed, labels)
        raise NotFoundError(f"{flag} '{typed}' is not a value of '{column}'. {hint}")
    return position


def conventional_positive(labels: Sequence[str]) -> int | None:
    """The position of the label that is 1, true or yes, or None unless there is exactly one."""
    positions = [at for at, label in enumerate(labels) if _is_affirmative(label, labels)]
    return positions[0] if len(positions) == 1 else None


def default_positive(labels: Sequence[str], counts: Sequence[int]) -> int:
    """The position of the positive class: 1, true or yes, or else the rarest (last on a tie)."""
    if (position := conventional_positive(labels)) is not None:
        return position
    return len(labels) - 1 - int(np.argmin(counts[::-1]))


def row_name(position: int) -> str:
    """A zero-based row position as a message gives it: "data row 1" for 0."""
    return f"data row {position + 1:,}"


def folded(label: str) -> str:
    return label.strip().casefold()


def truth_of(label: str) -> bool | None:
    """True for true, yes, t, y or 1, False for their opposites, and None for any other label."""
    if folded(label) in TRUE_WORDS or number_of(label) == 1:
        return True
    return False if folded(label) in FALSE_WORDS or number_of(label) == 0 else None


def _is_affirmative(label: str, labels: Sequence[str]) -> bool:
    # A single letter means yes only if its opposite occurs too: Y in Y/N, but not in X/Y.
    if folded(label) in {"t", "y"}:
        return any(folded(other) in FALSE_WORDS for other in labels)
    return truth_of(label) is True


def number_of(label: str) -> float | None:
    """The label as a float, or None if it is not a number."""
    try:
        return float(label)
    except ValueError:
        return None
