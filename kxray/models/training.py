"""What a learner is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.blend import Blend
from kxray.models.encoders.encoder import Supervised, TrainingSide
from kxray.models.interactions import Product
from kxray.models.learners.coordinates import Standardized
from kxray.models.plan import Plan
from kxray.resampling.splitter import Splitter

# Maps rows to margins, [rows, outputs]: a standardized number or, for each class, the log of
# its probability over its share of the training rows. A margin of zero knows nothing.
Predictor = Callable[[Ints], Floats]

_INNER_FOLDS = 8  # a training row's encoding then rests on nearly as many rows as a test row's
_AGREEMENT_ROWS = 20_000


@dataclass(frozen=True)
class TrainingData:
    """All rows of a table. A learner reads targets only from the rows that it is told to."""

    matrix: Floats
    column_levels: Ints
    target: Floats | Ints  # standardized numbers, or class codes
    classes: int  # 0 for numbers
    weights: Floats  # about 1; a row of weight 0 is predicted, and never learned from
    splitter: Splitter
    plan: Plan
    seed: int
    supervised: tuple[Supervised, ...] = ()  # if any, folds differ in features and share no work
    texts: int = 0  # how many of the first of them are texts
    learned: tuple[Floats, ...] = ()  # their features, from one set of training rows
    products: tuple[Product, ...] = ()
    row_share: float = 1.0  # of a fold's training rows, that this fit has
    objective: Mapping[str, Any] = field(default_factory=dict)  # of the trees, if not the usual

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @property
    def drifts(self) -> bool:
        return self.splitter.times is not None

    @property
    def text_scores(self) -> tuple[Floats, ...]:
        return self.learned[: self.texts]

    @cached_property
    def levels(self) -> Ints:
        """For each column of `features`."""
        derived = sum(each.shape[1] for each in self.learned) + 2 * len(self.products)
        return np.pad(self.column_levels, (0, derived))

    def features(self, rows: Ints) -> Floats:
        """The inputs, the learned features, then the value and the sign of each product."""
        own = self.matrix[rows]
        derived = [each[rows] for each in self.learned]
        if self.products:
            values = np.column_stack([product.values(own) for product in self.products])
            derived += [values, np.sign(values)]
        return np.hstack([own, *derived]) if derived else own

    def responses(self, rows: Ints) -> Floats:
        """The target as columns of numbers: itself, or an indicator for each class."""
        if not self.classes:
            return self.target[rows, None].astype(np.float32)
        return np.asarray(self.target[rows, None] == np.arange(self.classes), np.float32)

    def prior(self, rows: Ints) -> Floats:
        """The share of each class, never zero."""
        counts = np.bincount(self.target[rows].astype(int), self.weights[rows], self.classes) + 0.1
        return np.asarray(counts / counts.sum())

    def blend(self, margins: Floats, rows: Ints, train: Ints) -> Blend:
        """Of margins, [learners, rows, outputs], that are relative to the rows `train`."""
        prior = self.prior(train) if self.classes else None
        return Blend(margins, self.target[rows], self.weights[rows], prior, self.drifts)

    def capped(self, rows: Ints, most: int | None = None) -> Ints:
        """The rows that a costly learner uses. A smaller fit stays smaller, as the curve needs."""
        return rows[: round((most or self.plan.dense_rows) * self.row_share)]

    def encoded_on(self, train: Ints) -> "TrainingData":
        """With the supervised features as these rows teach them."""
        if not self.supervised:
            return self
        side = self.training_side(train)
        return replace(self, learned=tuple(each.features(side) for each in self.supervised))

    def training_side(self, train: Ints) -> TrainingSide:
        parts = self.splitter.parts(train, _INNER_FOLDS, np.random.default_rng(self.seed))
        return TrainingSide(train, self.beyond_lines(train), self.weights[train], parts)

    def beyond_lines(self, rows: Ints) -> Floats:
        """What a ridge on the numbers leaves, with twenty rows or more for each of its slopes."""
        responses = self.responses(rows)[:, int(self.classes == 2) :]
        columns = np.flatnonzero(self.column_levels <= 2)[: min(len(rows) // 20, 200)]
        numbers = self.matrix.take(columns, axis=1).take(rows, axis=0)
        terms = Standardized.of(numbers, np.arange(len(columns)))(numbers)
        gram = terms.T @ terms + 1e-3 * len(terms) * np.eye(len(columns), dtype=np.float32)
        slopes = np.linalg.solve(gram, terms.T @ (responses - responses.mean(axis=0)))
        return np.asarray(responses - terms @ slopes)

    def agreement(self, rows: Ints) -> Floats:
        """For each feature, how often neighbours in its order share a class, beyond chance."""
        rows = rows[:_AGREEMENT_ROWS]
        codes = self.target[rows][np.argsort(self.features(rows), axis=0, kind="stable")]
        by_chance = np.square(self.prior(rows)).sum()
        agreed = (codes[1:] == codes[:-1]).mean(axis=0)
        return np.asarray(np.maximum(agreed - by_chance - np.sqrt(by_chance / len(rows)), 0))

    def in_chunks(self, predict: Callable[[Floats], Floats]) -> Predictor:
        """A predictor from a function of features, which never sees many rows at once."""

        def predictor(rows: Ints) -> Floats:
            chunks = np.array_split(rows, len(rows) // 4096 + 1)
            return np.concatenate([predict(self.features(chunk)) for chunk in chunks])

        return predictor
