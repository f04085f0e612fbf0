"""Reads one -p column: decides what kind of prediction it is, and checks that it is one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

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
    number_to_label,
    row_name,
    to_labels,
)

LARGEST_PREDICTION = 1e70  # the fourth power of anything larger would overflow


@dataclass(frozen=True)
class PredictionKindRules:
    """How the kind of a prediction is inferred from its values. All are judgements."""

    rounding_error: float = 1e-6  # single precision can leave a probability this far outside [0, 1]
    max_share_outside: float = 0.05  # with more values outside [0, 1], a column holds scores
    max_labels: int = 1000
    # Scores are taken to refer to class 1 if their AUC exceeds 0.5 by at least this margin, and by
    # at least this many standard errors.
    min_auc_margin: float = 0.05
    min_auc_standard_errors: float = 3


PREDICTION_KIND_RULES = PredictionKindRules()


def read_column(column: pd.Series, target: Target | None, options: Options) -> Prediction:
    """The `Prediction` in one column, read as numbers, labels, probabilities or scores."""
    name = str(column.name)
    kind = options.prediction_kind or _inferred_kind(column, target, options)
    if target and (target.task == "regression") != (kind == "number"):
        task = "regression" if kind == "number" else "classification"
        raise InputError(
            f"'{target.name}' is read as {target.read_as}, so '{name}' cannot be a {kind}. "
            f"Leave out --prediction-kind, or say --task {task}."
        )
    if isinstance(target, Numbers) or kind == "number":
        return Prediction(name, (name,), "number", scores=checked_numbers(column))
    if kind == "label":
        return _label_prediction(column, target, options)
    return _score_prediction(column, kind, target, options)


def checked_numbers(column: pd.Series) -> Floats:
    """The column's values. Words and huge numbers are refused."""
    if column.dtype.kind != "f":
        words = pd.to_numeric(column.astype("str"), errors="coerce").isna().to_numpy()
        raise InputError(
            f"{_first_fault(column, words)}, which is not a number. "
            "Correct it, or name it as a blank with --na."
        )
    values: Floats = column.to_numpy(float)
    if (huge := (values > LARGEST_PREDICTION) | (values < -LARGEST_PREDICTION)).any():
        raise InputError(
            f"{_first_fault(column, huge)}. A prediction must be finite and within "
            f"±{LARGEST_PREDICTION:g}: correct it, or leave the row out with --where."
        )
    return values


def checked_probabilities(column: pd.Series, advice: str) -> Floats:
    """The column's values, clipped to [0, 1]. One that is further out is refused with `advice`."""
    values = checked_numbers(column)
    if (outside := _outside_unit_interval(values)).any():
        raise InputError(
            f"{_first_fault(column, outside)}, but a probability lies between 0 and 1. {advice}"
        )
    return values.clip(0, 1) if values.min() < 0 or values.max() > 1 else values


def with_decisions(model: Prediction, threshold: float | Literal["median"] | None) -> Prediction:
    """The binary `model` with predicted classes added: positive where score >= `threshold`.

    With "median", only scores strictly above the median score are positive, as in New York's Local
    Law 144. With None, probabilities are cut at 0.5, and any other model is returned unchanged.
    """
    if threshold is None and model.kind == "probability":
        threshold = 0.5
    if threshold is None or model.scores is None:
        return model
    if isinstance(threshold, str):
        threshold = float(np.nextafter(np.median(model.scores), np.inf))
    elif model.kind == "probability" and not 0 <= threshold <= 1:
        raise InputError(
            f"--threshold {threshold:g} is outside 0 to 1, where the probabilities of "
            f"'{model.name}' lie. Give a threshold in that range."
        )
    is_second = (model.scores >= threshold) == (model.positive == 1)
    return replace(model, decisions=is_second.astype(np.int8), threshold=threshold)


def positive_without_target(
    labels: tuple[str, ...], counts: Any, options: Options, name: str
) -> int | None:
    """The index of the positive class in the predicted `labels`, for a table with no target.

    It is the label that --positive names, else one such as 1, true or yes, else the rarer by
    `counts`. Returns None unless there are exactly two labels.
    """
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
    values = checked_numbers(column)
    if target is None and options.task == "regression":
        return "number"
    two_classes = target is None or len(target.labels) == 2
    if (options.threshold is None or not two_classes) and _look_like_labels(values, target):
        return "label"
    if not (outside_count := int(_outside_unit_interval(values).sum())):
        return "probability"
    if target is None and options.threshold is None:
        return "label" if options.task and not (values % 1).any() else "number"
    # If a few values outside [0, 1] made the column a score, the log loss and predicted classes
    # would be omitted silently. Treating it as probabilities reports the bad values.
    most_outside = max(1, PREDICTION_KIND_RULES.max_share_outside * len(values))
    has_few_outside = outside_count <= most_outside and (values % 1).any()
    return "probability" if has_few_outside and target is not None else "score"


def _look_like_labels(values: Floats, target: Classes | None) -> bool:
    if target is not None and len(target.labels) > 2 and not (values % 1).any():
        return True
    if len(distinct := pd.unique(values)) > PREDICTION_KIND_RULES.max_labels:
        return False
    if target is None:
        whole = not (distinct % 1).any()
        return bool(whole and (len(distinct) == 2 or -1 <= distinct.min() <= distinct.max() <= 9))
    known = (find_label(number_to_label(v), target.labels) is not None for v in distinct.tolist())
    return set(distinct) <= {0, 1} or all(known)


def _label_prediction(column: pd.Series, target: Classes | None, options: Options) -> Prediction:
    name = str(column.name)
    if column.dtype.kind == "f" and column.nunique() > PREDICTION_KIND_RULES.max_labels:
        raise InputError(
            f"'{name}' has {column.nunique():,} different numbers, too many to be labels "
            f"({row_name(column.index[0])} is {column.iloc[0]:g}). Leave out --prediction-kind."
        )
    given = to_labels(column).cat.remove_unused_categories().cat
    spellings, codes = tuple(given.categories), given.codes.to_numpy()
    if target is None:
        positive = positive_without_target(spellings, np.bincount(codes), options, name)
        return Prediction(name, (name,), "label", spellings, positive, decisions=codes)
    class_codes = [find_label(spelling, target.labels) for spelling in spellings]
    if None in class_codes and len(target.labels) == 2 and set(spellings) <= {"0", "1"}:
        positive = _scored_class(column, target, options)
        class_codes = [positive if spelling == "1" else 1 - positive for spelling in spellings]
    unknown = [spelling for spelling, at in zip(spellings, class_codes, strict=True) if at is None]
    # A small test set may lack one of many classes, but only the user can vouch for that.
    may_be_absent = len(target.labels) > 2 and len(unknown) < len(spellings)
    if unknown and not (may_be_absent and options.prediction_kind):
        is_unknown = np.array([at is None for at in class_codes])[codes]
        raise InputError(
            f"{_first_fault(column, is_unknown)}, which is not a "
            f"class of '{target.name}' ({listed(target.labels)}). Spell the labels alike"
            + (", or accept such classes with --prediction-kind label." if may_be_absent else ".")
        )
    labels = (*target.labels, *unknown)
    lookup = [
        labels.index(s) if at is None else at for s, at in zip(spellings, class_codes, strict=True)
    ]
    decisions = np.array(lookup, np.int32)[codes]
    return Prediction(name, (name,), "label", labels, target.positive, decisions=decisions)


def _score_prediction(
    column: pd.Series, kind: PredictionKind, target: Classes | None, options: Options
) -> Prediction:
    name = str(column.name)
    if target is None:
        given = options.positive
        labels, positive = (("0", "1") if given in (None, "1") else (f"not {given}", given)), 1
    elif len(target.labels) == 2:
        labels, positive = target.labels, _scored_class(column, target, options)
    else:
        fractional = checked_numbers(column) % 1 != 0
        raise InputError(
            f"{_first_fault(column, fractional)}, but one column of scores cannot choose among the "
            f"{len(target.labels)} classes of '{target.name}'. Give predicted labels, or one "
            "column per class with --proba. If the target is a quantity, pass --task regression."
        )
    if kind == "probability":
        scores = checked_probabilities(column, "Correct it, or say --prediction-kind score.")
    else:
        scores = checked_numbers(column)
    model = Prediction(name, (name,), kind, labels, positive, scores)
    return with_decisions(model, options.threshold)


def assumed_positive_warnings(
    model: Prediction, target: Classes, options: Options
) -> Iterator[Notice]:
    if model.scores is not None and not is_positive_stated(target, options):
        yield Notice(
            "ambiguous",
            model.columns,
            f"'{model.name}' is read as a score for the class '{target.positive_label}', in which "
            "it is higher. Pass --positive to say which class high values stand for.",
        )


def is_positive_stated(target: Classes, options: Options) -> bool:
    """Whether --positive or the labels themselves say which of two classes is the positive one."""
    return bool(options.positive) or _are_yes_and_no(target.labels)


def _scored_class(column: pd.Series, target: Classes, options: Options) -> int:
    """The code of the class that high scores stand for.

    Raises an InputError if that is unclear, since a wrong guess would invert every metric.
    """
    is_stated = is_positive_stated(target, options)
    if target.positive is None or not (is_stated or _is_higher_in_class_one(column, target)):
        raise InputError(
            f"'{column.name}' scores one of {listed(target.labels)}, and nothing says which. "
            f"Add --positive with the class of '{target.name}' that high values stand for."
        )
    return target.positive


def _are_yes_and_no(labels: tuple[str, ...]) -> bool:
    """Whether one of two labels clearly means yes, as 1 does in 0/1 or −1/1 but not in 1/2."""
    if (positive := conventional_positive(labels)) is None:
        return False
    other = number_of(labels[1 - positive])
    return number_of(labels[positive]) is None or other is None or other in (0, -1)


def _is_higher_in_class_one(column: pd.Series, target: Classes) -> bool:
    """Whether the AUC of the scores for class 1 is clearly above 0.5, by a Mann-Whitney test."""
    if (one := conventional_positive(target.labels)) is None:
        return False
    ranks, is_one = pd.Series(checked_numbers(column)).rank(pct=True), target.codes == one
    auc = 0.5 + ranks[is_one].mean() - ranks[~is_one].mean()
    # The standard error of the Mann-Whitney statistic, if scores and classes are independent.
    error = np.sqrt(len(ranks) / (12.0 * is_one.sum() * (~is_one).sum()))
    rules = PREDICTION_KIND_RULES
    return bool(auc > 0.5 + max(rules.min_auc_standard_errors * error, rules.min_auc_margin))


def _outside_unit_interval(values: Floats) -> Bools:
    tolerance = PREDICTION_KIND_RULES.rounding_error
    return (values < -tolerance) | (values > 1 + tolerance)


def _first_fault(column: pd.Series, faulty: Bools) -> str:
    """The start of a message that names the column, its first faulty row and the value."""
    at = int(faulty.argmax())
    value = column.iloc[at]
    shown = f"{value:.10g}" if column.dtype.kind == "f" else f"'{value}'"
    return f"'{column.name}' has {shown} in {row_name(column.index[at])}"
