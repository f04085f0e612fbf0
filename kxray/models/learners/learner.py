"""What a learner is: it is tuned once for a block of folds, then refitted on each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.models.blend import Blend
from kxray.models.learners.coordinates import Projection
from kxray.models.plan import Tier
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold


class Model(Protocol):
    """A learner with its hyperparameters chosen. It is small, and can go to another machine."""

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        """Margins for the test rows of each fold, learned from its training rows."""


@dataclass(frozen=True)
class Tuned:
    model: Model
    predictor: Predictor  # as learned from the tuning split's training rows
    work: float = 1.0  # how many times its usual cost a refit will take
    _said: list[tuple[Ints, Floats]] = field(default_factory=list)

    def predict(self, rows: Ints) -> Floats:
        """Each row is predicted once, however many choices it is needed for."""
        new = rows[~np.isin(rows, np.concatenate([rows[:0], *(r for r, _ in self._said)]))]
        if len(new) or not self._said:
            self._said.append((new, self.predictor(new)))
        known, margins = (np.concatenate(each) for each in zip(*self._said, strict=True))
        return np.asarray(margins[pd.Index(known).get_indexer(pd.Index(rows))])


@dataclass
class Tuning:
    """A block's tuning split, and what the learners before this one have found on it."""

    data: TrainingData
    split: Fold
    importance: Floats  # of each feature, from the trees
    distance: Projection | None = None  # from the kernel, with the most important axes first
    unexplained: float = 1.0  # the share of the target's variance that the kernel left
    tuned: dict[str, Tuned] = field(default_factory=dict)

    def loss(self, tuned: Tuned) -> float:
        """On the split's test rows, once its margins are scaled to fit them."""
        rows = self.split.test[: self.data.plan.pruning_rows]
        return self.data.blend(tuned.predict(rows)[None], rows, self.split.train).best_loss()

    def blend(self, names: Iterable[str]) -> Blend:
        """Of learners that are already tuned, on the split's test rows."""
        data, rows = self.data, self.split.test[: self.data.plan.pruning_rows]
        margins = np.stack([self.tuned[name].predict(rows) for name in names])
        return data.blend(margins, rows, self.split.train)


@dataclass(frozen=True)
class Learner:
    tune: Callable[[Tuning], Tuned | None]  # None where it does not suit the table
    tier: Tier  # the lightest plan that uses it
    least_gain: float  # in nats a row: what it must add to the blend to be worth its refits
    is_cheap: bool = False
    shares_work: bool = False  # several folds cost it little more than one
    steadying: float = 0.0  # the share of a refit that its tuned model keeps, to average out noise
