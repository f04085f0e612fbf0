"""The features that are learned from the target, and so afresh for each set of training rows.

They are the scores of texts, the target means of columns with many levels, and products of inputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.encoders.categories import MANY_LEVELS
from kxray.models.encoders.target_means import TargetEncoder
from kxray.models.inputs import ModelMatrix
from kxray.models.interactions import Product
from kxray.models.task import LearningTask
from kxray.models.text.scorer import TextScorer
from kxray.models.training import TrainingSet


@dataclass(frozen=True)
class FeatureEncoder:
    """Turns a model matrix into the features that a learner's model predicts from."""

    text_scorers: tuple[TextScorer, ...] = ()
    target_encoders: Mapping[int, TargetEncoder] = field(default_factory=dict)  # by column
    products: tuple[Product, ...] = ()

    @classmethod
    def fit_transform(cls, task: LearningTask, rows: Ints) -> tuple["FeatureEncoder", list[Floats]]:
        """The encoder fitted on `rows`, and those rows' cross-fitted text scores and target means.

        The encoder has no products of inputs yet.
        """
        if not needs_supervision(task.inputs):
            return cls(), []
        train = task.training_set(rows)
        responses = train.for_encoders()
        texts = [
            TextScorer.fit_transform(each.take(rows), responses, len(task.inputs))
            for each in task.inputs.texts
        ]
        means = {
            int(column): TargetEncoder.fit_transform(train.inputs[:, column].astype(int), responses)
            for column in np.flatnonzero(task.inputs.levels > MANY_LEVELS)
        }
        encoder = cls(
            text_scorers=tuple(scorer for scorer, _ in texts),
            target_encoders={column: fitted for column, (fitted, _) in means.items()},
        )
        return encoder, [features for _, features in (*texts, *means.values())]

    def transform(self, inputs: ModelMatrix) -> Floats:
        return self.assemble(inputs.values, self.supervised(inputs))

    def supervised(self, inputs: ModelMatrix) -> list[Floats]:
        """The features learned from the target: each text's scores, then the target encodings."""
        texts = zip(self.text_scorers, inputs.texts, strict=True)
        return [scorer.transform(column) for scorer, column in texts] + [
            encoder.transform(inputs.values[:, column].astype(int))
            for column, encoder in self.target_encoders.items()
        ]

    def assemble(self, values: Floats, supervised: Sequence[Floats]) -> Floats:
        """The feature matrix [rows, features] that a learner receives.

        Its columns are the inputs `values`, then the `supervised` features, which were learned from
        the target, then the products of inputs, then the signs of those products.
        """
        derived = list(supervised)
        if self.products:
            products = np.column_stack([product.values(values) for product in self.products])
            derived += [products, np.sign(products)]
        return np.hstack([values, *derived], dtype=np.float32) if derived else values

    def extended(self, rows: TrainingSet, supervised: Sequence[Floats]) -> TrainingSet:
        """The training set with the `supervised` features and the products appended."""
        features = self.assemble(rows.features, supervised)
        widths = (each.shape[1] for each in supervised[: len(self.text_scorers)])
        ends = np.cumsum([rows.input_count, *widths])
        return replace(
            rows,
            features=features,
            levels=np.pad(rows.levels, (0, features.shape[1] - len(rows.levels))),
            text_scores=tuple(slice(*pair) for pair in pairwise(ends)),
        )


def needs_supervision(inputs: ModelMatrix) -> bool:
    return bool(inputs.texts or (inputs.levels > MANY_LEVELS).any())
