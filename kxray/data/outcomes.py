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
        """The target discretized into about `most` quantile bins."""
        return rank_bins(self.values, most)

    def responses(self) -> Floats:
        """The target's mid-ranks, scaled to [0, 1] to remove skew, with shape [rows, 1]."""
        return rank_shares(self.values)[:, None]

    def as_bounded_numbers(self, weights: Floats | None = None) -> Floats:
        """Each row's mid-rank, scaled to [0, 1]. The weights are not used."""
        return rank_shares(self.values)

    def prediction(self, values: Floats) -> "Prediction":
        """A `Prediction` that holds one predicted number for each row."""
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
        """The target in these rows, recoded without the classes that no longer occur."""
        occurs = np.bincount(self.codes[rows], minlength=self.class_count) > 0
        labels = tuple(compress(self.labels, occurs))
        codes = (occurs.cumsum() - 1).astype(self.codes.dtype)[self.codes[rows]]
        positive = self.positive if len(labels) == 2 else None
        if positive is None and len(labels) == 2:
            positive = default_positive(labels, np.bincount(codes).tolist())
        return Classes(self.name, codes, labels, positive)

    def bins(self, most: int) -> Bins:
        """One bin per class, most frequent first. Beyond `most` bins, rare classes are pooled."""
        return category_bins(self.codes, most)

    def responses(self) -> Floats:
        """The one-hot encoding of the target, as [rows, classes], or [rows, 1] if binary."""
        bins = self.bins(MOST_RESPONSES)
        return np.asarray(bins.codes[:, None] == np.arange(bins.count == 2, bins.count), np.float32)

    def as_bounded_numbers(self, weights: Floats | None = None) -> Floats:
        """An indicator for each row: 1.0 if it is of the (weighted) majority class, else 0.0."""
        return np.asarray(self.codes == np.bincount(self.codes, weights).argmax(), float)

    def prediction(self, probabilities: Floats) -> "Prediction":
        """A `Prediction` from [rows, classes] probabilities, whose decisions are their argmax."""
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
    """One model's predictions, aligned with the rows of a dataset and with none missing.

    `labels` starts with the target's, in the same order, so codes compare directly. Classes that
    the model predicts but that never occur in the target come after them.
    """

    name: str
    columns: tuple[str, ...]
    kind: PredictionKind
    labels: tuple[str, ...] = ()
    positive: int | None = None  # set for two classes
    scores: Floats | None = None  # the numbers, or the positive class's score or probability
    decisions: Ints | None = None  # codes of `labels`; a plain score has none without a threshold
    threshold: float | None = None  # the cut-off that turned scores into predicted classes
    per_class: Floats | None = None  # [rows, labels], as --proba gave them
    rounding: float = 0.0  # the step that `per_class` appears rounded to, such as 0.01, or 0

    def take(self, rows: Ints) -> "Prediction":
        arrays = {"scores": self.scores, "decisions": self.decisions, "per_class": self.per_class}
        taken: dict[str, Any] = {name: x[rows] for name, x in arrays.items() if x is not None}
        return replace(self, **taken)

    @property
    def ranking(self) -> Floats:
        """A number per row to rank by: its score, or else 1 if predicted positive and 0 if not."""
        if self.scores is not None:
            return self.scores
        return np.asarray(self.decisions == self.positive, float)

    @property
    def probabilities(self) -> Floats | None:
        """The [rows, labels] matrix of class probabilities, if the model gives them.

        It is not cached, since it can be large.
        """
        if self.per_class is not None or self.kind != "probability" or self.scores is None:
            return self.per_class
        pair = [1 - self.scores, self.scores]
        return np.column_stack(pair if self.positive == 1 else pair[::-1])

    @property
    def matrix(self) -> Floats:
        """A matrix of predictions: [rows, classes] for multiclass probabilities, else [rows, 1].

        The single column holds the scores or, if there are none, the codes of the predicted labels.
        """
        if self.per_class is not None and len(self.labels) > 2:
            return self.per_class
        return np.asarray(self.decisions if self.scores is None else self.scores, float)[:, None]
