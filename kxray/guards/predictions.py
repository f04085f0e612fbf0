"""What could make the scores of given predictions mislead."""

from collections.abc import Iterator, Sequence

import numpy as np

from kxray.core import Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Prediction
from kxray.io.cells.labels import row_name
from kxray.metrics.classification import SMALLEST_PROBABILITY
from kxray.metrics.truth import Truth

_FEW_UNITS = 30  # the usual rule of thumb for a normal approximation
_RARE_ROWS = 10  # and the same for a count of events


def review_predictions(
    dataset: Dataset, truth: Truth, models: Sequence[Prediction]
) -> tuple[Notice, ...]:
    """The warnings of reading, then those about the test set and each model."""
    notices = [*dataset.warnings, *truth.warnings, *_few_units(truth)]
    if isinstance(truth.target, Classes):
        notices += _rare_classes(truth.target)
        for model in models:
            notices += _certain_and_wrong(dataset, truth.target, model)
    return tuple(notices)


def _few_units(truth: Truth) -> Iterator[Notice]:
    sampling = truth.sampling
    if (worth := round(sampling.effective_units)) < _FEW_UNITS:
        noun = "rows" if sampling.clusters is None else "groups"
        uneven = f", worth {worth} of equal weight" if worth < sampling.units else ""
        yield Notice(
            "few_rows",
            (),
            f"There are only {sampling.units:,} {noun}{uneven}, so the intervals are rough. "
            f"Gather more {noun} before relying on them.",
        )


def _rare_classes(target: Classes) -> Iterator[Notice]:
    counts = np.bincount(target.codes)
    if rare := [target.labels[at] for at in np.flatnonzero(counts < _RARE_ROWS)]:
        yield Notice(
            "rare_class",
            (target.name,),
            f"'{target.name}' has fewer than {_RARE_ROWS} rows of {listed(rare)}. "
            "Figures that depend on those rows are rough.",
        )


def _certain_and_wrong(dataset: Dataset, target: Classes, model: Prediction) -> Iterator[Notice]:
    if (chances := model.probabilities) is None:
        return
    ruled_out = chances[np.arange(len(chances)), target.codes] < SMALLEST_PROBABILITY
    if ruled_out.any():
        first = row_name(dataset.requested.index[int(ruled_out.argmax())])
        yield Notice(
            "zero_probability",
            model.columns,
            f"'{model.name}' gives no chance to what happened in {ruled_out.sum():,} of the rows "
            f"(the first is {first}). Its log loss counts each as {SMALLEST_PROBABILITY:g}, and "
            "says more about that choice than about the model; read the other losses.",
        )
