"""What a learner is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.interactions import Product
from kxray.engine.plan import Plan
from kxray.engine.splits import Block, Fold

# Maps rows to margins, [rows, outputs]: a standardized number or, for each class, the log of
# its probability over its share of the training rows. A margin of zero knows nothing.
Predictor = Callable[[Ints], Floats]


@dataclass(frozen=True)
class Lesson:
    """All rows of a table. A learner reads targets only from the rows that it is told to."""

    matrix: Floats
    column_levels: Ints
    target: Floats | Ints  # standardized numbers, or class codes
    classes: int  # 0 for numbers
    weights: Floats  # with mean 1 over the rows that count
    plan: Plan
    seed: int
    products: tuple[Product, ...] = ()

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @cached_property
    def levels(self) -> Ints:
        """For each column of `features`."""
        return np.pad(self.column_levels, (0, 2 * len(self.products)))

    def features(self, rows: Ints) -> Floats:
        """The inputs, then the value and the sign of each product."""
        own = self.matrix[rows]
        if not self.products:
            return own
        values = np.column_stack([product.values(own) for product in self.products])
        return np.hstack([own, values, np.sign(values)])

    def wanted(self, rows: Ints) -> Floats:
        """The target as columns of numbers: itself, or an indicator for each class."""
        if not self.classes:
            return self.target[rows, None].astype(np.float32)
        return (self.target[rows, None] == np.arange(self.classes)).astype(np.float32)

    def prior(self, rows: Ints) -> Floats:
        """The share of each class, never zero."""
        counts = np.bincount(self.target[rows].astype(int), self.weights[rows], self.classes) + 0.1
        return np.asarray(counts / counts.sum())

    def with_products(self, products: Sequence[Product]) -> "Lesson":
        return replace(self, products=tuple(products))

    def in_chunks(self, predict: Callable[[Floats], Floats]) -> Predictor:
        """A predictor from a function of features, which never sees many rows at once."""

        def predictor(rows: Ints) -> Floats:
            chunks = np.array_split(rows, len(rows) // 8192 + 1)
            return np.concatenate([predict(self.features(chunk)) for chunk in chunks])

        return predictor


class Recipe(Protocol):
    """A tuned learner. It is small, and can be sent to another machine."""

    @property
    def shares_work(self) -> bool:
        """Whether several folds cost little more than one."""

    def refit(self, lesson: Lesson, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        """Margins for the test rows of each fold, learned from its training rows."""


@dataclass(frozen=True)
class Tuned:
    recipe: Recipe
    predict: Predictor  # as learned from the pilot's training rows
