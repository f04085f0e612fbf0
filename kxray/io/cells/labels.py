"""Labels: the values of a column as strings, and how a user's word finds one of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kxray.core import InputError, did_you_mean

TRUE_WORDS = frozenset({"true", "yes", "t", "y"})
FALSE_WORDS = frozenset({"false", "no", "f", "n"})


def spelled(column: pd.Series) -> pd.Series:
    """A typed column as sorted categories of strings. A whole number is "1", never "1.0"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes, values = pd.factorize(column)
    names = values.astype(str) if column.dtype.kind == "M" else map(spell_number, values)
    labels = pd.Categorical.from_codes(codes, pd.Index(list(names), dtype="str"))
    in_order = labels.reorder_categories(labels.categories.sort_values())
    return pd.Series(in_order, index=column.index, name=column.name)


def spell_number(number: float) -> str:
    return str(int(number)) if float(number).is_integer() and abs(number) < 1e16 else str(number)


def find_label(typed: str, labels: Sequence[str]) -> int | None:
    """The position of the one label that `typed` means, if there is one.

    An exact match wins; then one in another case or padding; then the same number or truth
    value in another spelling, so that "1.0" finds "1" and "true" finds "yes".
    """
    if typed in labels:
        return labels.index(typed)
    for meaning in (folded, number_of, truth_of):
        if (wanted := meaning(typed)) is not None:
            found = [at for at, label in enumerate(labels) if meaning(label) == wanted]
            if len(found) == 1:
                return found[0]
    return None


def match_label(typed: str, labels: Sequence[str], flag: str, column: str) -> int:
    """As `find_label`, but refuses a word that means none of the labels."""
    if (found := find_label(typed, labels)) is None:
        raise InputError(
            f"{flag} '{typed}' is not a value of '{column}'. {did_you_mean(typed, labels)}"
        )
    return found


def conventional_positive(labels: Sequence[str]) -> int | None:
    """The position of the one label that is 1, true or yes, in any letter case."""
    found = [at for at, label in enumerate(labels) if _is_affirmative(label, labels)]
    return found[0] if len(found) == 1 else None


def default_positive(labels: Sequence[str], counts: Sequence[int]) -> int:
    """The conventional positive class, or else the rarer; of two as rare, the later."""
    if (found := conventional_positive(labels)) is not None:
        return found
    return len(labels) - 1 - int(np.argmin(counts[::-1]))


def row_name(position: int) -> str:
    """How a message names the row with this index in a dataset's frames."""
    return f"data row {position + 1:,}"


def folded(label: str) -> str:
    return label.strip().casefold()


def truth_of(label: str) -> bool | None:
    if folded(label) in TRUE_WORDS or number_of(label) == 1:
        return True
    return False if folded(label) in FALSE_WORDS or number_of(label) == 0 else None


def _is_affirmative(label: str, labels: Sequence[str]) -> bool:
    # A lone letter means yes only beside its opposite: "Y" and "N", but not "X" and "Y".
    if folded(label) in {"t", "y"}:
        return any(folded(other) in FALSE_WORDS for other in labels)
    return truth_of(label) is True


def number_of(label: str) -> float | None:
    try:
        return float(label)
    except ValueError:
        return None
