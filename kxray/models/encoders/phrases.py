"""Encodes labels of several words, such as job titles, both as categories and by their words."""

from dataclasses import dataclass, replace

import pandas as pd

from kxray.core import Kind
from kxray.data.text import mean_word_count
from kxray.models.encoders.categories import MANY_LEVELS, CategoryEncoder
from kxray.models.encoders.encoder import EncodedColumn
from kxray.models.encoders.text import TextEncoder

# Judgements. With more rows to a label, its own mean says as much as its words do.
_MOST_ROWS_PER_LABEL, _FEWEST_WORDS_PER_LABEL = 10, 2


@dataclass(frozen=True)
class PhraseEncoder:
    categories: CategoryEncoder
    words: TextEncoder

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        if kind != "categorical" or column.dtype != "category":
            return False
        labels = column.cat.categories
        are_many = len(labels) > max(MANY_LEVELS, column.count() / _MOST_ROWS_PER_LABEL)
        return are_many and mean_word_count(labels) >= _FEWEST_WORDS_PER_LABEL

    @classmethod
    def fit(cls, column: pd.Series) -> "PhraseEncoder":
        return cls(CategoryEncoder.fit(column), TextEncoder.fit(column))

    def transform(self, column: pd.Series) -> EncodedColumn:
        return replace(self.categories.transform(column), texts=self.words.transform(column).texts)
