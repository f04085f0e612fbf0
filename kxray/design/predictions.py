"""Warnings about given predictions and their test set, such as rare classes or too few rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from kxray.core import Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Prediction
from kxray.design.target import FEW_EVENTS, FEW_UNITS, counted_units, thin_classes, tiny_unit
from kxray.io.cells.labels import row_name
from kxray.metrics.classification import SMALLEST_PROBABILITY, probability_floor
from kxray.metrics.truth import Truth


def review_predictions(
    dataset: Dataset, truth: Truth, models: Sequence[Prediction]
) -> tuple[Notice, ...]:
    """All warnings for scoring these models: from reading, on the test set, and on each model."""
    notices = [*dataset.warnings, *truth.warnings, *_few_units(truth), *tiny_unit(truth.target)]
    if isinstance(truth.target, Classes):
        notices += _rare_classes(truth.target)
        notices += thin_classes(truth.target, truth.sampling)
        for model in models:
            notices += _certain_and_wrong(dataset, truth.target, model)
    return tuple(notices)


def _few_units(truth: Truth) -> Iterator[Notice]:
    sampling = truth.sampling
    if round(sampling.size) < FEW_UNITS:
        noun = "rows" if sampling.clusters is None else "groups"
        yield Notice(
            "few_rows",
            (),
            f"There are only {counted_units(sampling)}, so the intervals are rough. "
            f"Gather more {noun} before relying on them.",
        )


def _rare_classes(target: Classes) -> Iterator[Notice]:
    counts = np.bincount(target.codes)
    if rare := [target.labels[at] for at in np.flatnonzero(counts < FEW_EVENTS)]:
        yield Notice(
            "rare_class",
            (target.name,),
            f"'{target.name}' has fewer than {FEW_EVENTS} rows of {listed(rare)}. "
            "Figures that depend on those rows are rough.",
        )


def _certain_and_wrong(dataset: Dataset, target: Classes, model: Prediction) -> Iterator[Notice]:
    if (probabilities := model.probabilities) is None:
        return
    ruled_out = probabilities[np.arange(len(probabilities)), target.codes] < SMALLEST_PROBABILITY
    if ruled_out.any():
        first = row_name(dataset.requested.index[int(ruled_out.argmax())])
        advice = "and mostly reflects that arbitrary value. Read the other losses"
        if model.rounding:
            advice = (
                f"since the probabilities are rounded to {model.rounding:g}. Give more digits for "
                "an exact loss"
            )
        yield Notice(
            "zero_probability",
            model.columns,
            f"'{model.name}' gives a probability of 0 to the true class in {ruled_out.sum():,} of "
            f"the rows (the first is {first}). The log loss takes each of those as "
            f"{probability_floor(model):g}, {advice}.",
        )
