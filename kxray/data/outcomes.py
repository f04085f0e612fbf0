"""The target, and one model's predictions of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kxray.core import Bools, Floats, Ints, PredictionKind, Task
from kxray.io.cells.labels import default_positive


@dataclass(frozen=True)
class Numbers:
    """A numeric target. Every value is finite."""

    name: str
    values: Floats
    naive_errors: Floats | None = None  # in a forecast, what MASE divides each row's error by
    square_unit: float = 1.0  # what errors are divided by before squaring, lest the squares vanish

    @property
    def task(self) -> Task:
        return "regression"

    @property
    def outcomes(self) -> Floats:
        return self.values

    @property
    def positive_label(self) -> None:
        return None

    def take(self, rows: Ints) -> "Numbers":
        errors = None if self.naive_errors is None else self.naive_errors[rows]
        return replace(self, values=self.values[rows], naive_errors=errors)


@dataclass(frozen=True)
class Classes:
    """A categorical target. `codes` index `labels`, which are sorted and all occur in a dataset."""

    name: str
    codes: Ints
    labels: tuple[str, ...]
    positive: int | None = None  # set for two classes

    @property
    def task(self) -> Task:
        return "classification"

    @property
    def outcomes(self) -> Ints:
        return self.codes

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.labels[self.positive]

    def take(self, rows: Ints) -> "Classes":
        return replace(self, codes=self.codes[rows])


Target = Numbers | Classes


def narrowed(target: Target, kept: Bools | Ints) -> Target:
    """As `take`, less the classes that no longer occur."""
    if isinstance(target, Numbers):
        return replace(target, values=target.values[kept])
    occurs = np.bincount(target.codes[kept], minlength=len(target.labels)) > 0
    labels = tuple(label for label, left in zip(target.labels, occurs, strict=True) if left)
    codes = (occurs.cumsum() - 1).astype(target.codes.dtype)[target.codes[kept]]
    positive = target.positive if len(labels) == 2 else None
    if positive is None and len(labels) == 2:
        positive = default_positive(labels, np.bincount(codes).tolist())
    return Classes(target.name, codes, labels, positive)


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
    rounding: float = 0.0  # the step that those were evidently rounded to

    @classmethod
    def of(cls, target: Target, said: Floats) -> "Prediction":
        """From a number for each row, or a probability for each row and class."""
        if not isinstance(target, Classes):
            return cls("", (), "number", scores=said)
        scores = None if target.positive is None else said[:, target.positive]
        known = target.labels, target.positive
        return cls("", (), "probability", *known, scores, said.argmax(axis=1), per_class=said)

    def take(self, rows: Ints) -> "Prediction":
        arrays = {"scores": self.scores, "decisions": self.decisions, "per_class": self.per_class}
        taken: dict[str, Any] = {name: x[rows] for name, x in arrays.items() if x is not None}
        return replace(self, **taken)

    @property
    def ranking(self) -> Floats:
        """For two classes. Hard labels rank as 0 and 1."""
        if self.scores is not None:
            return self.scores
        return np.asarray(self.decisions == self.positive, float)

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
