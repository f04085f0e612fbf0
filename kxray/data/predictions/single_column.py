"""Reads one -p column: decides what kind of prediction it is, and checks that it is one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Notice, Options, PredictionKind, listed
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.io.cells.labels import (
    conventional_positive,
    default_positive,
    find_label,
    match_label,
    number_of,
    row_name,
    spell_number,
    spelled,
)

# Single-precision arithmetic can leave a probability this far outside [0, 1].
_ROUNDING = 1e-6
# With no more than this share outside [0, 1], the column was probably meant as probabilities.
_STRAY_SHARE = 0.05
# Squares of squares of anything larger would overflow.
LARGEST = 1e70
_MOST_LABELS = 1000


def read_column(column: pd.Series, target: Target | None, options: Options) -> Prediction:
    name = str(column.name)
    kind = options.prediction_kind or _inferred_kind(column, target, options)
    if isinstance(target, Numbers) and kind != "number":
        raise InputError(
            f"'{target.name}' is read as numbers, so '{name}' cannot be a {kind}. "
            "Leave out --prediction-kind, or say --task classification."
        )
    if isinstance(target, Classes) and kind == "number":
        raise InputError(
            f"'{target.name}' is read as classes, so '{name}' cannot be a number. "
            "Leave out --prediction-kind, or say --task regression."
        )
    if isinstance(target, Numbers) or kind == "number":
        return Prediction(name, (name,), "number", scores=numbers_of(column))
    if kind == "label":
        return _labels(column, target, options)
    return _scores(column, kind, target, options)


def numbers_of(column: pd.Series) -> Floats:
    if column.dtype.kind != "f":
        words = pd.to_numeric(column.astype("str"), errors="coerce").isna().to_numpy()
        raise InputError(
            f"{_culprit(column, words)}, which is not a number. "
            "Correct it, or name it as a blank with --na."
        )
    values: Floats = column.to_numpy(float)
    if (huge := (values > LARGEST) | (values < -LARGEST)).any():
        raise InputError(
            f"{_culprit(column, huge)}. A prediction must be finite and within ±{LARGEST:g}: "
            "correct it, or leave the row out with --where."
        )
    return values


def probabilities_of(column: pd.Series, advice: str) -> Floats:
    values = numbers_of(column)
    if (outside := _outside(values)).any():
        raise InputError(
            f"{_culprit(column, outside)}, but a probability lies between 0 and 1. {advice}"
        )
    return values.clip(0, 1) if values.min() < 0 or values.max() > 1 else values


def decided(model: Prediction, threshold: float | None) -> Prediction:
    """The two-class model with the decisions that its scores give at a threshold."""
    if threshold is None and model.kind == "probability":
        threshold = 0.5
    if threshold is None or model.scores is None:
        return model
    if model.kind == "probability" and not 0 <= threshold <= 1:
        raise InputError(
            f"--threshold {threshold:g} is outside 0 to 1, where the probabilities of "
            f"'{model.name}' lie. Give a threshold in that range."
        )
    is_second = (model.scores >= threshold) == (model.positive == 1)
    return replace(model, decisions=is_second.astype(np.int8), threshold=threshold)


def own_positive(labels: tuple[str, ...], counts: Any, options: Options, name: str) -> int | None:
    """The positive class where no target says which it is."""
    if len(labels) != 2:
        return None
    if options.positive is not None:
        return match_label(options.positive, labels, "--positive", name)
    return default_positive(labels, list(counts))


def _inferred_kind(column: pd.Series, target: Target | None, options: Options) -> PredictionKind:
    if isinstance(target, Numbers):
        return "number"
    if column.dtype.kind != "f":
        return "label"
    values = numbers_of(column)
    if target is None and options.task == "regression":
        return "number"
    two_classes = target is None or len(target.labels) == 2
    if (options.threshold is None or not two_classes) and _look_like_labels(values, target):
        return "label"
    if not (strays := int(_outside(values).sum())):
        return "probability"
    if target is None and options.threshold is None:
        return "label" if options.task and not (values % 1).any() else "number"
    # Read as a score, one bad probability would quietly take the log loss and decisions away.
    mistaken = strays <= max(1, _STRAY_SHARE * len(values)) and bool((values % 1).any())
    return "probability" if mistaken and target is not None else "score"


def _look_like_labels(values: Floats, target: Classes | None) -> bool:
    if target is not None and len(target.labels) > 2 and not (values % 1).any():
        return True
    distinct = pd.unique(values[:10_000])
    if len(distinct) > _MOST_LABELS or len(distinct := pd.unique(values)) > _MOST_LABELS:
        return False
    if target is None:
        whole = not (distinct % 1).any()
        return bool(whole and (len(distinct) == 2 or -1 <= distinct.min() <= distinct.max() <= 9))
    known = (find_label(spell_number(v), target.labels) is not None for v in distinct.tolist())
    return set(distinct) <= {0, 1} or all(known)


def _labels(column: pd.Series, target: Classes | None, options: Options) -> Prediction:
    name = str(column.name)
    if column.dtype.kind == "f" and column.nunique() > _MOST_LABELS:
        raise InputError(
            f"'{name}' has {column.nunique():,} different numbers, too many to be labels "
            f"({row_name(column.index[0])} is {column.iloc[0]:g}). Leave out --prediction-kind."
        )
    given = spelled(column).cat.remove_unused_categories().cat
    spellings, codes = tuple(given.categories), given.codes.to_numpy()
    if target is None:
        positive = own_positive(spellings, np.bincount(codes), options, name)
        return Prediction(name, (name,), "label", spellings, positive, decisions=codes)
    found = [find_label(spelling, target.labels) for spelling in spellings]
    if None in found and len(target.labels) == 2 and set(spellings) <= {"0", "1"}:
        positive = _stated_positive(column, target, options)
        found = [positive if spelling == "1" else 1 - positive for spelling in spellings]
    unknown = [spelling for spelling, at in zip(spellings, found, strict=True) if at is None]
    # A small test set may lack one of many classes, but only the user can vouch for that.
    may_be_absent = len(target.labels) > 2 and len(unknown) < len(spellings)
    if unknown and not (may_be_absent and options.prediction_kind):
        raise InputError(
            f"{_culprit(column, np.array([at is None for at in found])[codes])}, which is not a "
            f"class of '{target.name}' ({listed(target.labels)}). Spell the labels alike"
            + (", or accept such classes with --prediction-kind label." if may_be_absent else ".")
        )
    labels = (*target.labels, *unknown)
    lookup = [labels.index(s) if at is None else at for s, at in zip(spellings, found, strict=True)]
    decisions = np.array(lookup, np.int32)[codes]
    return Prediction(name, (name,), "label", labels, target.positive, decisions=decisions)


def _scores(
    column: pd.Series, kind: PredictionKind, target: Classes | None, options: Options
) -> Prediction:
    name = str(column.name)
    if target is None:
        given = options.positive
        labels, positive = (("0", "1") if given in (None, "1") else (f"not {given}", given)), 1
    elif len(target.labels) == 2:
        labels, positive = target.labels, _stated_positive(column, target, options)
    else:
        fractional = numbers_of(column) % 1 != 0
        raise InputError(
            f"{_culprit(column, fractional)}, but one column of scores cannot choose among the "
            f"{len(target.labels)} classes of '{target.name}'. Give predicted labels, or a column "
            "a class with --proba; or, if the target is a quantity, say --task regression."
        )
    if kind == "probability":
        scores = probabilities_of(column, "Correct it, or say --prediction-kind score.")
    else:
        scores = numbers_of(column)
    return decided(Prediction(name, (name,), kind, labels, positive, scores), options.threshold)


def assumed_positive(model: Prediction, target: Classes, options: Options) -> Iterator[Notice]:
    if model.scores is not None and not (options.positive or _are_yes_and_no(target.labels)):
        yield Notice(
            "ambiguous",
            model.columns,
            f"'{model.name}' is read as a score for the class '{target.positive_label}', in which "
            "it is higher. Pass --positive to say which class high values stand for.",
        )


def _stated_positive(column: pd.Series, target: Classes, options: Options) -> int:
    """Guessing which class a score stands for could turn every figure upside down."""
    if target.positive is None or not (
        options.positive or _are_yes_and_no(target.labels) or _favours_one(column, target)
    ):
        raise InputError(
            f"'{column.name}' scores one of {listed(target.labels)}, and nothing says which. "
            f"Add --positive with the class of '{target.name}' that high values stand for."
        )
    return target.positive


def _are_yes_and_no(labels: tuple[str, ...]) -> bool:
    """1 means yes beside 0 or −1. Beside 2 it is just the first code, and either may be scored."""
    if (positive := conventional_positive(labels)) is None:
        return False
    other = number_of(labels[1 - positive])
    return number_of(labels[positive]) is None or other is None or other in (0, -1)


def _favours_one(column: pd.Series, target: Classes) -> bool:
    """Whether the scores are higher in class 1 than a poor model for the other would leave them."""
    if (one := conventional_positive(target.labels)) is None:
        return False
    ranks, is_one = pd.Series(numbers_of(column)).rank(pct=True), target.codes == one
    auc = 0.5 + ranks[is_one].mean() - ranks[~is_one].mean()
    error = np.sqrt(len(ranks) / (12.0 * is_one.sum() * (~is_one).sum()))  # Mann and Whitney's
    return bool(auc > 0.5 + max(3 * error, 0.05))


def _outside(values: Floats) -> Bools:
    return (values < -_ROUNDING) | (values > 1 + _ROUNDING)


def _culprit(column: pd.Series, faulty: Bools) -> str:
    """The start of a message that names the column, its first faulty row and the value."""
    at = int(faulty.argmax())
    value = column.iloc[at]
    shown = f"{value:.10g}" if column.dtype.kind == "f" else f"'{value}'"
    return f"'{column.name}' has {shown} in {row_name(column.index[at])}"
