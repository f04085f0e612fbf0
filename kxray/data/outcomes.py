"""The target, and one model's predictions of it.

`Numbers` and `Classes` have the same methods, so that most code need not ask which it has.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from kxray.core import Bools, Floats, Ints, PredictionKind, Task
from kxray.io.cells.labels import default_positive
from kxray.stats.binning import Bins, category_bins, rank_bins
from kxray.stats.normal_scores import rank_shares

MOST_RESPONSES = 100  # classes that get a response column each; rarer ones share the last


@dataclass(frozen=True)
class Numbers:
    """A numeric target. Every value is finite."""

    name: str
    values: Floats
    naive_errors: Floats | None = None  # in a forecast, what MASE divides each row's error by
    square_unit: float = 1.0  # errors are divided by this before squaring, to avoid underflow

    task: ClassVar[Task] = "regression"
    read_as: ClassVar[str] = "numbers"  # in messages
    labels: ClassVar[tuple[str, ...]] = ()
    class_count: ClassVar[int] = 0
    positive: ClassVar[None] = None
    positive_label: ClassVar[None] = None

    @property
    def outcomes(self) -> Floats:
        return self.values

    def with_outcomes(self, outcomes: Floats | Ints) -> "Numbers":
        return replace(self, values=np.asarray(outcomes, float))

    def take(self, rows: Bools | Ints) -> "Numbers":
        errors = None if self.naive_errors is None else self.naive_errors[rows]
        return replace(self, values=self.values[rows], naive_errors=errors)

    def narrowed(self, rows: Bools | Ints) -> "Numbers":
        return self.take(rows)

    def bins(self, most: int) -> Bins:
        """About `most` ordered bins of equal size."""
        return rank_bins(self.values, most)

    def responses(self) -> Floats:
        """[rows, 1]: the ranks, from 0 to 1, which a linear model can fit whatever the skew."""
        return rank_shares(self.values)[:, None]

    def as_bounded_numbers(self, weights: Floats | None = None) -> Floats:
        """One number from 0 to 1 for each row: its rank."""
        return rank_shares(self.values)

    def prediction(self, values: Floats) -> "Prediction":
        """From a predicted number for each row."""
        return Prediction("", (), "number", scores=values)


@dataclass(frozen=True)
class Classes:
    """A categorical target. `codes` index `labels`, which are sorted and all occur in a dataset."""

    name: str
    codes: Ints
    labels: tuple[str, ...]
    positive: int | None = None  # set for two classes

    task: ClassVar[Task] = "classification"
    read_as: ClassVar[str] = "classes"

    @property
    def class_count(self) -> int:
        return len(self.labels)

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.labels[self.positive]

    @property
    def outcomes(self) -> Ints:
        return self.codes

    def with_outcomes(self, outcomes: Floats | Ints) -> "Classes":
        return replace(self, codes=np.asarray(outcomes, np.int64))

    def take(self, rows: Ints) -> "Classes":
        return replace(self, codes=self.codes[rows])

    def narrowed(self, rows: Bools | Ints) -> "Classes":
        """As `take`, less the classes that no longer occur."""
        occurs = np.bincount(self.codes[rows], minlength=self.class_count) > 0
        labels = tuple(compress(self.labels, occurs))
        codes = (occurs.cumsum() - 1).astype(self.codes.dtype)[self.codes[rows]]
        positive = self.positive if len(labels) == 2 else None
        if positive is None and len(labels) == 2:
            positive = default_positive(labels, np.bincount(codes).tolist())
        return Classes(self.name, codes, labels, positive)

    def bins(self, most: int) -> Bins:
        """A bin for each class, by falling frequency. Past `most`, the rarest share the last."""
        return category_bins(self.codes, most)

    def responses(self) -> Floats:
        """[rows, outputs]: an indicator for each class, or a single one for two classes."""
        bins = self.bins(MOST_RESPONSES)
        return np.asarray(bins.codes[:, None] == np.arange(bins.count == 2, bins.count), np.float32)

    def as_bounded_numbers(self, weights: Floats | None = None) -> Floats:
        """One number from 0 to 1 for each row: whether it is of the commonest class."""
        return np.asarray(self.codes == np.bincount(self.codes, weights).argmax(), float)

    def prediction(self, probabilities: Floats) -> "Prediction":
        """From [rows, classes] probabilities. The decision is the likeliest class."""
        return Prediction(
            name="",
            columns=(),
            kind="probability",
            labels=self.labels,
            positive=self.positive,
            scores=None if self.positive is None else probabilities[:, self.positive],
            decisions=probabilities.argmax(axis=1),
            per_class=probabilities,
        )


Target = Numbers | Classes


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
        """[rows, k]: the whole prediction, as numbers. Labels are given as their codes."""
        if self.per_class is not None and len(self.labels) > 2:
            return self.per_class
        return np.asarray(self.decisions if self.scores is None else self.scores, float)[:, None]
