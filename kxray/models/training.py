"""The training set that a learner receives: the features and targets of its rows only."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Standardized
from kxray.models.plan import Plan
from kxray.models.responses import Responses
from kxray.resampling.splitter import assign_folds


@dataclass(frozen=True)
class TrainingConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    # With this many folds, a cross-fitted encoding uses nearly as many rows as a new row's does.
    inner_folds: int = 8
    rows_per_slope: int = 20  # of the linear fit whose residuals are encoded
    most_slopes: int = 200
    agreement_rows: int = 20_000


TRAINING = TrainingConstants()


@dataclass(frozen=True)
class TrainingSet:
    """Features and targets for fitting. Rows are shuffled, so the first n are a random sample."""

    features: Floats  # [rows, columns]: the model matrix, then any features learned from the target
    levels: Ints  # for each column, its number of categories, or 0 for a number
    input_count: int  # how many of the columns are those of the model matrix
    target: Floats | Ints  # standardized numbers, or class codes
    classes: int  # 0 for numbers
    weights: Floats  # about 1
    units: Ints  # rows that share a code are of one group, or are copies
    plan: Plan
    seed: int
    text_scores: tuple[slice, ...] = ()  # the columns that hold each text's scores
    row_share: float = 1.0  # the size of this set, as a share of a whole fold's training rows
    objective: Mapping[str, Any] = field(default_factory=dict)  # LightGBM's, if not the default

    def __len__(self) -> int:
        return len(self.target)

    @property
    def outputs(self) -> int:
        return self.classes or 1

    @property
    def inputs(self) -> Floats:
        return self.features[:, : self.input_count]

    @property
    def input_levels(self) -> Ints:
        return self.levels[: self.input_count]

    @cached_property
    def responses(self) -> Floats:
        """[rows, outputs]: the target itself, or an indicator for each class."""
        if not self.classes:
            return self.target[:, None].astype(np.float32)
        return np.asarray(self.target[:, None] == np.arange(self.classes), np.float32)

    @property
    def prior(self) -> Floats:
        return class_prior(self.target, self.weights, self.classes)

    def take(self, rows: Ints | slice) -> "TrainingSet":
        return replace(
            self,
            features=self.features[rows],
            target=self.target[rows],
            weights=self.weights[rows],
            units=self.units[rows],
        )

    def head(self, rows: int) -> "TrainingSet":
        return self.take(slice(rows))

    def row_cap(self, most: int | None = None) -> int:
        """The largest number of rows that a costly learner may be fitted on.

        It is `most`, or by default the plan's `dense_rows`, times `row_share`. That share is below
        1 for a smaller training set, such as one for the learning curve.
        """
        return round((most or self.plan.dense_rows) * self.row_share)

    def capped(self, most: int | None = None) -> "TrainingSet":
        return self.head(self.row_cap(most))

    def linear_residuals(self) -> Floats:
        """The residuals [rows, outputs] of a ridge regression on the numeric and binary inputs.

        With two classes there is a single output, for the indicator of the second class.
        """
        responses = self.responses[:, int(self.classes == 2) :]
        most = min(len(self) // TRAINING.rows_per_slope, TRAINING.most_slopes)
        columns = np.flatnonzero(self.input_levels <= 2)[:most]
        terms = Standardized.fit(self.features, columns)(self.features)
        gram = terms.T @ terms + 1e-3 * len(terms) * np.eye(len(columns), dtype=np.float32)
        slopes = np.linalg.solve(gram, terms.T @ (responses - responses.mean(axis=0)))
        return np.asarray(responses - terms @ slopes)

    def for_encoders(self) -> Responses:
        """The responses, weights and inner folds that target encoders and text scorers learn from.

        The responses are `linear_residuals`, so that the encoders learn only what a linear fit on
        the numeric inputs misses.
        """
        rng = np.random.default_rng(self.seed)
        folds = assign_folds(np.zeros(len(self)), TRAINING.inner_folds, rng, self.units)
        return Responses(self.linear_residuals(), self.weights, folds)

    def class_agreement(self) -> Floats:
        """Each feature's importance: the rate, above chance, at which neighbours share a class.

        Neighbours are adjacent rows when the rows are sorted by that feature.
        """
        sample = self.head(TRAINING.agreement_rows)
        codes = sample.target[np.argsort(sample.features, axis=0, kind="stable")]
        by_chance = np.square(sample.prior).sum()
        agreed = (codes[1:] == codes[:-1]).mean(axis=0)
        return np.asarray(np.maximum(agreed - by_chance - np.sqrt(by_chance / len(sample)), 0))


def class_prior(codes: Floats | Ints, weights: Floats, classes: int) -> Floats:
    """The share of each class, never zero."""
    counts = np.bincount(codes.astype(int), weights, classes) + 0.1
    return np.asarray(counts / counts.sum())
