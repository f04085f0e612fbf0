"""Reads the columns of one --proba glob, and matches each to its class by suffix."""

import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Options, listed
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.single_column import decided, own_positive, probabilities_of
from kxray.io.cells.labels import row_name

# Each probability may have been rounded to two decimals.
_ROUNDING_PER_CLASS = 0.00501
_MOST_ROUNDING = 0.03


def read_probabilities(
    name: str, table: pd.DataFrame, target: Target | None, options: Options
) -> Prediction:
    if isinstance(target, Numbers):
        raise InputError(
            f"--proba gives probabilities of classes, but '{target.name}' is read as numbers. "
            "Use -p, or say --task classification."
        )
    if table.shape[1] < 2:
        raise InputError(
            f"--proba needs a column for each class, but matches only {listed(table.columns)}. "
            "Give one class's probability with -p."
        )
    given = list(table.columns)
    columns = _by_class(given, target) if target else _by_own_suffix(given)
    labels, names = tuple(columns), tuple(columns.values())
    per_class = np.column_stack(
        [probabilities_of(table[column], "Rescale it, or narrow --proba.") for column in names]
    )
    _check_sums(per_class, table)
    if target:
        positive = target.positive
    else:
        positive = own_positive(labels, per_class.sum(axis=0), options, name)
    scores = None if positive is None else per_class[:, positive]
    decisions = None if len(labels) == 2 else per_class.argmax(axis=1)
    model = Prediction(
        name, names, "probability", labels, positive, scores, decisions, per_class=per_class
    )
    return decided(model, options.threshold) if len(labels) == 2 else model


def _by_class(names: Sequence[str], target: Classes) -> dict[str, str]:
    """Columns by label: the target's in order, then classes that only the model knows.

    The columns must share one prefix, which is what keeps 'p_11' from the class '1'.
    """
    for spell in (str, _loosely):
        columns = {spell(name): name for name in names}
        labels = [spell(label) for label in target.labels]
        if len(columns) < len(names) or len(set(labels)) < len(labels):
            continue
        prefixes = (name.removesuffix(labels[0]) for name in columns if name.endswith(labels[0]))
        for prefix in sorted(prefixes, key=len):
            if all(prefix + label in columns for label in labels):
                matched = [columns.pop(prefix + label) for label in labels]
                absent = {name[len(prefix) :] or name: name for name in columns.values()}
                if all(name.startswith(prefix) for name in columns):
                    return dict(zip(target.labels, matched, strict=True)) | absent
                raise InputError(
                    f"--proba also matches {listed(columns.values())}, beside {listed(matched)}. "
                    "Narrow the glob to one model's columns."
                )
    lacking = [
        label
        for label in target.labels
        if not any(_loosely(name).endswith(_loosely(label)) for name in names)
    ]
    raise InputError(
        f"--proba matches {listed(names)}, but has no column of its own for "
        f"{listed(lacking or target.labels)} of '{target.name}'. Name the columns with one prefix "
        f"and then the class, such as 'p_{(lacking or target.labels)[0]}'."
    )


def _loosely(text: str) -> str:
    return re.sub(r"[ .-]", "_", text.lower())


def _by_own_suffix(names: Sequence[str]) -> dict[str, str]:
    # Cut back to a separator, or 'p_cat' and 'p_cow' would be the classes 'at' and 'ow'.
    prefix = re.sub(r"[^\W_]*$", "", commonprefix(names))  # noqa: RUF071 (not paths)
    return dict(sorted((name.removeprefix(prefix) or name, name) for name in names))


def _check_sums(per_class: Floats, table: pd.DataFrame) -> None:
    sums = per_class.sum(axis=1)
    off = np.abs(sums - 1) > min(_ROUNDING_PER_CLASS * per_class.shape[1], _MOST_ROUNDING)
    if off.any():
        at = int(off.argmax())
        raise InputError(
            f"{listed(table.columns)} sum to {sums[at]:.4g} in {row_name(table.index[at])}, not "
            "to 1. Check that --proba matches every class of one model, or normalise the rows."
        )
