"""Fills in missing predictions, to bound the metrics that leave those rows out.

These are Manski's worst-case bounds: a metric is computed again with the missing predictions filled
in the ways that move it furthest. Numbers and scores have no natural limits, so they are kept
within the range of the model's other predictions.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, Floats, Ints, Options
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction, Target
from kxray.data.predictions.loading import extract_predictions, prediction_columns
from kxray.data.predictions.single_column import with_decisions
from kxray.io.where import quoted_name

# A filled probability is at least this close to 0 or 1, however narrow the model's own range is.
_EXTREME_PROBABILITY = 0.01


@dataclass(frozen=True)
class BlankRows:
    """The number of rows in which some model has no prediction, and the columns concerned."""

    count: int
    rows: int  # of the whole dataset
    columns: tuple[str, ...]  # that have blanks

    @classmethod
    def of(cls, dataset: Dataset, options: Options) -> "BlankRows":
        """The count for a dataset, taken before `extract_predictions` removes those rows."""
        is_blank = dataset.requested[prediction_columns(dataset, options)].isna()
        columns = tuple(is_blank.columns[is_blank.any()])
        return cls(int(is_blank.any(axis=1).sum()) if columns else 0, len(is_blank), columns)

    @property
    def advice(self) -> str:
        where = where_not_blank(self.columns)
        return f"Predict every row or, if the blanks are intended, pass {where}"


def where_not_blank(columns: Iterable[str]) -> str:
    """The text of a --where option that keeps the rows in which none of the columns is blank."""
    condition = " and ".join(f"{quoted_name(name)} is not null" for name in columns)
    return f"--where {shell_word(condition)}"


@dataclass(frozen=True)
class IncompletePrediction:
    """A model's predictions for every row, with a mask `is_blank` of those that are missing.

    `model` holds arbitrary placeholders in those rows. The methods impute them with "outcomes":
    numbers for regression, and class codes for classification.
    """

    model: Prediction
    is_blank: Bools
    options: Options

    def filled(self, outcomes: Floats | Ints | float) -> Prediction:
        """The predictions with the missing ones imputed as `outcomes` (numbers or class codes).

        `outcomes` is a scalar, or has an entry for every row. An imputed class also gets an extreme
        score or probability in its favour.
        """
        model, is_blank = self.model, self.is_blank
        if model.kind == "number":
            return replace(model, scores=np.where(is_blank, outcomes, model.matrix[:, 0]))
        codes = np.broadcast_to(outcomes, is_blank.shape)[is_blank].astype(int)
        if model.decisions is not None:
            decisions = model.decisions.copy()
            decisions[is_blank] = codes
            model = replace(model, decisions=decisions)
        if model.per_class is not None:
            per_class, classes = model.per_class.copy(), len(model.labels)
            least = min(per_class.min(), _EXTREME_PROBABILITY / classes)
            per_class[is_blank] = least + (1 - classes * least) * np.eye(classes)[codes]
            model = replace(model, per_class=per_class)
        if model.scores is None:
            return model
        scores, (low, high) = model.scores.copy(), self._extreme_scores()
        scores[is_blank] = np.where(codes == model.positive, high, low)
        return with_decisions(replace(model, scores=scores), self.options.threshold)

    def extremes(self, high_class: int | None = None) -> tuple[float, float]:
        """The (low, high) outcomes with which to fill blanks.

        For numbers, they are the least and greatest prediction. For classes, the high one is
        `high_class`, by default the positive class, and the low one is the next class.
        """
        model = self.model
        if model.kind == "number":
            return float(model.matrix.min()), float(model.matrix.max())
        high = (model.positive or 0) if high_class is None else high_class
        return (high + 1) % len(model.labels), high

    def as_right(self, target: Target) -> Prediction:
        return self.filled(target.outcomes)

    def as_wrong(self, target: Target) -> Prediction:
        """The predictions with each missing one imputed wrongly, for the worst-case bound.

        A class is imputed as another than the true one. A number is imputed as the model's lowest
        or highest prediction, whichever is further from the true value.
        """
        if target.class_count:
            return self.filled((target.outcomes + 1) % len(self.model.labels))
        low, high = self.extremes()
        return self.filled(np.where(target.outcomes > (low + high) / 2, low, high))

    def _extreme_scores(self) -> tuple[float, float]:
        """The (low, high) scores that lie just beyond all the model's scores and its threshold."""
        model = self.model
        reached = [model.ranking.min(), model.ranking.max()]
        reached += [] if model.threshold is None else [model.threshold]
        low, high = np.nextafter(min(reached), -np.inf), np.nextafter(max(reached), np.inf)
        if model.kind != "probability":
            return low, high
        return np.clip(low, 0, _EXTREME_PROBABILITY), np.clip(high, 1 - _EXTREME_PROBABILITY, 1)


def with_blank_rows(
    dataset: Dataset, options: Options
) -> tuple[Dataset, list[IncompletePrediction]]:
    """The dataset with all its rows, and each model's predictions with the missing ones marked."""
    given = dataset.requested[prediction_columns(dataset, options)]
    is_complete = given.notna().all(axis=1).to_numpy()
    requested = dataset.requested.copy()
    # A model's columns are replaced together, so that its probabilities still sum to 1.
    singles = [(name,) for name in dataset.columns_by_request.get("prediction", ())]
    globs = [names for key, names in dataset.columns_by_request.items() if key.startswith("proba ")]
    for columns in (*singles, *globs):
        is_blank = given[list(columns)].isna().any(axis=1)
        for name in columns:
            requested[name] = given[name].mask(is_blank, given[name].iloc[is_complete.argmax()])
    dataset, models = extract_predictions(replace(dataset, requested=requested), options, True)
    return dataset, [
        IncompletePrediction(m, given[list(m.columns)].isna().any(axis=1).to_numpy(), options)
        for m in models
    ]
