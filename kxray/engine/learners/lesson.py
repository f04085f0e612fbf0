"""What a learner is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.interactions import Product
from kxray.engine.learners.effects import MANY_LEVELS, beyond_lines, level_effects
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
    units: Ints  # rows of one group, or copies of one row, share a code
    plan: Plan
    seed: int
    products: tuple[Product, ...] = ()
    effects: tuple[Floats, ...] = ()  # for each column of many levels, from one set of rows

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @cached_property
    def levels(self) -> Ints:
        """For each column of `features`."""
        derived = sum(effect.shape[1] for effect in self.effects) + 2 * len(self.products)
        return np.pad(self.column_levels, (0, derived))

    @property
    def has_effects(self) -> bool:
        """If so, features differ from fold to fold, and folds can share no work."""
        return bool((self.column_levels > MANY_LEVELS).any())

    def features(self, rows: Ints) -> Floats:
        """The inputs, the effects, then the value and the sign of each product."""
        own = self.matrix[rows]
        derived = [effect[rows] for effect in self.effects]
        if self.products:
            values = np.column_stack([product.values(own) for product in self.products])
            derived += [values, np.sign(values)]
        return np.hstack([own, *derived]) if derived else own

    def wanted(self, rows: Ints) -> Floats:
        """The target as columns of numbers: itself, or an indicator for each class."""
        if not self.classes:
            return self.target[rows, None].astype(np.float32)
        return np.asarray(self.target[rows, None] == np.arange(self.classes), np.float32)

    def prior(self, rows: Ints) -> Floats:
        """The share of each class, never zero."""
        counts = np.bincount(self.target[rows].astype(int), self.weights[rows], self.classes) + 0.1
        return np.asarray(counts / counts.sum())

    def with_products(self, products: Sequence[Product]) -> "Lesson":
        return replace(self, products=tuple(products))

    def with_effects_from(self, train: Ints) -> "Lesson":
        if not self.has_effects:
            return self
        wanted = self.wanted(train)[:, 1:] if self.classes == 2 else self.wanted(train)
        wanted = beyond_lines(self.matrix[np.ix_(train, self.column_levels <= 2)], wanted)
        columns = self.matrix[:, self.column_levels > MANY_LEVELS].T.astype(int)
        effects = (level_effects(c, wanted, self.weights, self.units, train) for c in columns)
        return replace(self, effects=tuple(effects))

    def in_chunks(self, predict: Callable[[Floats], Floats]) -> Predictor:
        """A predictor from a function of features, which never sees many rows at once."""

        def predictor(rows: Ints) -> Floats:
            chunks = np.array_split(rows, len(rows) // 4096 + 1)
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
