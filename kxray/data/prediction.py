"""One model's predictions, in the forms that analyses ask for."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.core.vocabulary import PredictionKind


@dataclass(frozen=True)
class Prediction:
    """Row for row with the dataset it was read from, and never blank.

    `labels` starts with the target's, in the same order, so codes compare directly. Classes
    that the model knows but the rows never show come after them.
    """

    name: str
    columns: tuple[str, ...]
    kind: PredictionKind
    labels: tuple[str, ...] = ()
    positive: int | None = None  # set for two classes
    scores: Floats | None = None  # the numbers, or the positive class's score or probability
    decisions: Ints | None = None  # codes of `labels`; a plain score has none without a threshold
    threshold: float | None = None  # what made the decisions out of the scores
    per_class: Floats | None = None  # [rows, labels], as --proba gave them

    @property
    def probabilities(self) -> Floats | None:
        """[rows, labels], for the kind "probability". Not kept: on a huge file it is large."""
        if self.per_class is not None or self.kind != "probability" or self.scores is None:
            return self.per_class
        pair = [1 - self.scores, self.scores]
        return np.column_stack(pair if self.positive == 1 else pair[::-1])

    @property
    def matrix(self) -> Floats:
        """[rows, k]: all that the model said, as numbers. Labels are given as their codes."""
        if self.per_class is not None and len(self.labels) > 2:
            return self.per_class
        return np.asarray(self.decisions if self.scores is None else self.scores, float)[:, None]
