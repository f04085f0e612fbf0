"""Encodes labels as codes, by falling frequency in the training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Kind
from kxray.models.encoders.encoder import EncodedColumn

# A column with more levels gets no indicator for each, and is target encoded instead.
# benchmarks/constants.py measures how far this moves a result.
MANY_LEVELS = 64


@dataclass(frozen=True)
class CategoryEncoder:
    """Encodes labels by frequency rank. A blank is a label too, spelled as the empty string."""

    labels: pd.Index  # commonest first

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        return True

    @classmethod
    def fit(cls, column: pd.Series) -> "CategoryEncoder":
        labels, codes = _labels_and_codes(column)
        counts = np.bincount(codes, minlength=len(labels))
        alphabetical = np.argsort(labels, kind="stable")
        by_count = alphabetical[np.argsort(-counts[alphabetical], kind="stable")]
        return cls(pd.Index(labels[by_count[: np.count_nonzero(counts)]], dtype=object).unique())

    def transform(self, column: pd.Series) -> EncodedColumn:
        """The code of each row's label. An unseen label gets the next code, as if the rarest.

        The learners read a column of two levels as a number, so there an unseen label is NaN
        instead.
        """
        labels, codes = _labels_and_codes(column)
        known, levels = self.labels.get_indexer(pd.Index(labels, dtype=object)), len(self.labels)
        values = np.where(known >= 0, known, levels if levels > 2 else np.nan)[codes]
        return EncodedColumn(values, levels, labels=() if levels > MANY_LEVELS else (*self.labels,))


def _labels_and_codes(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    categorical = column.astype("category").cat
    labels = np.array(["", *map(str, categorical.categories)], dtype=object)
    return labels, categorical.codes.to_numpy().astype(np.int32) + 1
