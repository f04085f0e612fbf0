"""Refuses a metric that is unknown, or that the target or the predictions do not define."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from kxray.core import InputError
from kxray.core.errors import likely_meant
from kxray.core.vocabulary import FRACTION_PATTERN
from kxray.data.outcomes import Numbers, Prediction, Target
from kxray.metrics.metric import Metric
from kxray.metrics.table import METRIC_NAMES, METRICS, family_of, metric_named
from kxray.metrics.truth import Truth

_EXAMPLE_PARAMETERS = {"Q": 0.9, "S": 0.1, "P": 0.8}
_MIN_PARAMETER = 1e-6  # the least distance of Q, S or P from 0 and 1


def check_name(name: str, flag: str = "--metric", others: Sequence[str] = ()) -> None:
    """Refuse an unknown metric. `others` are further names that the command accepts."""
    if name in METRICS or name in others:
        return
    if (family := family_of(name)) is None:
        known = (*METRIC_NAMES, *others)
        raise InputError(
            f"{flag} has no metric '{name}'. {likely_meant(name, known)}"
            f"The metrics are {', '.join(known)}."
        )
    number, letter = name.partition("@")[2], family[-1]
    is_fraction = re.fullmatch(FRACTION_PATTERN, number)
    if not is_fraction or not _MIN_PARAMETER <= float(number) <= 1 - _MIN_PARAMETER:
        raise InputError(
            f"{flag} {name} is impossible: in {family}, {letter} is a number between 0 and 1, as "
            f"in {_example(family)}. The metrics are {', '.join(METRIC_NAMES)}."
        )


def check_target(names: Iterable[str], target: Target, flag: str = "--metric") -> None:
    """Refuse any of these metrics that is not defined for the target."""
    for name in names:
        if cause := why_undefined_for_target(metric_named(name), target):
            metrics = _example_metrics().items()
            usable = (n for n, metric in metrics if not why_undefined_for_target(metric, target))
            raise InputError(f"{flag} {name} {cause}. Choose from {', '.join(usable)}.")


def check_model(truth: Truth, model: Prediction) -> None:
    """Refuse any metric that was asked for and is not defined for these predictions."""
    for name in truth.requested_metrics:
        if cause := why_undefined_for_predictions(metric_named(name), truth, model):
            usable = (
                other
                for other, metric in _example_metrics().items()
                if not why_undefined_for_target(metric, truth.target)
                and not why_undefined_for_predictions(metric, truth, model)
            )
            raise InputError(f"--metric {name} {cause}. Or choose from {', '.join(usable)}.")


def why_undefined_for_target(metric: Metric, target: Target) -> str | None:
    """Why the metric is not defined for this target, or None if it is."""
    if metric.task != target.task:
        wanted = "numbers" if target.class_count else "classes"
        return f"is for {wanted}, and '{target.name}' is read as {target.read_as} (see --task)"
    if not isinstance(target, Numbers):
        has_more_classes = metric.two_classes and target.positive is None
        return f"needs two classes, and '{target.name}' has more" if has_more_classes else None
    if metric.name == "mase" and target.naive_errors is None:
        return "is for forecasts, which achievable, select and suboptimality make with --horizon"
    functional, values = metric.functional, target.values
    if functional and functional.relative and (zeros := np.count_nonzero(values == 0)):
        return f"divides by the target, and '{target.name}' is 0 in {zeros:,} of the rows"
    needs_nonnegative = functional and (functional.on_log_scale or functional.is_rate)
    if needs_nonnegative and (below := np.count_nonzero(values < 0)):
        fault = f"'{target.name}' is negative in {below:,} of the rows"
        return f"needs a target of 0 or more, and {fault}"
    return None


def why_undefined_for_predictions(metric: Metric, truth: Truth, model: Prediction) -> str | None:
    """Why the metric is not defined for these predictions and what to do, or None if it is."""
    if not metric.applies(truth, model):
        remedy = "Give probabilities"
        if model.kind == "score" and metric.needs == "decisions":
            remedy = "Turn the scores into decisions with --threshold"
        return f"does not apply to '{model.name}', which is read as a {model.kind}. {remedy}"
    functional, predictions = metric.functional, model.matrix[:, 0]
    if functional and functional.on_log_scale and (count := np.count_nonzero(predictions <= -1)):
        return (
            f"takes logarithms, and '{model.name}' is -1 or less in {count:,} of the rows. Clip it"
        )
    if not (functional and functional.is_rate):
        return None
    if count := np.count_nonzero((predictions < 0) | ((predictions == 0) & (truth.values > 0))):
        return f"needs rates above 0, and '{model.name}' is not in {count:,} of the rows. Clip it"
    return None


def _example(family: str) -> str:
    return f"{family[:-1]}{_EXAMPLE_PARAMETERS[family[-1]]}"


def _example_metrics() -> dict[str, Metric]:
    """Every metric by name, with an example standing for each family."""
    return {n: metric_named(n if n in METRICS else _example(n)) for n in METRIC_NAMES}
