"""Reads the columns of one --proba glob, and matches each to its class by suffix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Options, listed
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.single_column import (
    checked_numbers,
    checked_probabilities,
    positive_without_target,
    with_decisions,
)
from kxray.io.cells.labels import row_name


@dataclass(frozen=True)
class ProbabilitySumRules:
    """How far a row's probabilities may be from summing to 1. All are judgements."""

    # This error is always allowed: that of rounding each class's probability to two decimals, up to
    # `max_error` in total.
    error_per_class: float = 0.00501
    max_error: float = 0.03
    rounding_steps: tuple[float, ...] = (0.1, 0.05, 0.01, 0.001, 0.0001)  # that are recognized
    single_precision: float = 1e-6


PROBABILITY_SUM_RULES = ProbabilitySumRules()


def read_probabilities(
    name: str, table: pd.DataFrame, target: Target | None, options: Options
) -> Prediction:
    """The `Prediction` of a model whose `table` has one column of probabilities for each class."""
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
    columns = _columns_by_class(given, target) if target else _columns_by_suffix(given)
    labels, names = tuple(columns), tuple(columns.values())
    shares = table / 100 if _are_percentages(table) else table
    advice = "Rescale it, or narrow --proba."
    per_class = np.column_stack([checked_probabilities(shares[column], advice) for column in names])
    rounding = _rounding_step(per_class, table)
    if target:
        positive = target.positive
    else:
        positive = positive_without_target(labels, per_class.sum(axis=0), options, name)
    model = Prediction(
        name=name,
        columns=names,
        kind="probability",
        labels=labels,
        positive=positive,
        scores=None if positive is None else per_class[:, positive],
        decisions=None if len(labels) == 2 else per_class.argmax(axis=1),
        per_class=per_class,
        rounding=rounding,
    )
    return with_decisions(model, options.threshold) if len(labels) == 2 else model


def _columns_by_class(names: Sequence[str], target: Classes) -> dict[str, str]:
    """A map from class label to the name of its probability column.

    The target's classes come first, in order, and then those that only the model has. The columns
    must share one prefix, so that 'p_11' is not matched to the class '1'.
    """
    for spell in (str, _normalized):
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
    spellings = [_normalized(name) for name in names]
    lacking = [x for x in target.labels if not any(n.endswith(_normalized(x)) for n in spellings)]
    raise InputError(
        f"--proba matches {listed(names)}, but has no column of its own for "
        f"{listed(lacking or target.labels)} of '{target.name}'. Name the columns with one prefix "
        f"and then the class, such as 'p_{(lacking or target.labels)[0]}'."
    )


def _normalized(text: str) -> str:
    return re.sub(r"[ .-]", "_", text.lower())


def _columns_by_suffix(names: Sequence[str]) -> dict[str, str]:
    """A map from class label to column name, where a label is a name less the common prefix."""
    # Cut back to a separator, or 'p_cat' and 'p_cow' would be the classes 'at' and 'ow'.
    prefix = re.sub(r"[^\W_]*$", "", commonprefix(names))  # noqa: RUF071 (not paths)
    return dict(sorted((name.removeprefix(prefix) or name, name) for name in names))


def _are_percentages(table: pd.DataFrame) -> bool:
    """Whether the first rows sum to about 100."""
    first = table.head(100)
    return bool(50 < np.median(sum(checked_numbers(first[name]) for name in first.columns)) < 150)


def _rounding_step(per_class: Floats, table: pd.DataFrame) -> float:
    """The precision, such as 0.01, to which the probabilities [rows, classes] were rounded.

    It is 0 if every row sums to 1, or if no usual precision fits. Raises an InputError if a row's
    sum is further from 1 than rounding explains.
    """
    sums, classes = per_class.sum(axis=1), per_class.shape[1]
    gaps, rules = np.abs(sums - 1), PROBABILITY_SUM_RULES
    if gaps.max() <= rules.single_precision:
        return 0.0
    step = next((step for step in rules.rounding_steps if _are_multiples(per_class, step)), 0.0)
    # Any probability may have been rounded down, but only a nonzero one can have been rounded up.
    rounded = np.where(sums < 1, classes, np.count_nonzero(per_class, axis=1)) * (sums > 0)
    always_allowed = min(rules.error_per_class * classes, rules.max_error)
    allowed = np.maximum(rounded * step / 2 + rules.single_precision, always_allowed)
    if (off := gaps > allowed).any():
        at = int(off.argmax())
        total, whole = table.iloc[at].sum(), 100 if _are_percentages(table) else 1
        raise InputError(
            f"{listed(table.columns)} sum to {total:.4g} in {row_name(table.index[at])}, not to "
            f"{whole}. Check that --proba matches every class of one model, or normalise the rows."
        )
    return step


def _are_multiples(per_class: Floats, step: float) -> bool:
    tolerance = PROBABILITY_SUM_RULES.single_precision
    return all(np.abs(p - step * np.rint(p / step)).max() <= tolerance for p in per_class.T)
