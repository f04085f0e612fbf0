"""Encodes free text as counts of its words, and as one number that ranks it by length."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Floats, Kind
from kxray.data.text import mean_word_count, with_observed_categories
from kxray.models.encoders.categories import MANY_LEVELS, CategoryEncoder
from kxray.models.encoders.encoder import EncodedColumn
from kxray.models.text.embedding import SentenceEncoder
from kxray.models.text.terms import Terms, Texts

_FEWEST_WORDS_PER_LABEL = 2  # on average; labels of one word have no words in common


@dataclass(frozen=True)
class TextEncoder:
    """Keeps the training texts' counts and vectors, and computes those of new texts."""

    known: pd.Index  # the distinct training texts
    terms: Terms  # their counts, and the vocabulary
    sentence_encoder: SentenceEncoder | None = None
    vectors: Floats | None = None  # of the known texts

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        return kind == "text"

    @classmethod
    def fit(cls, column: pd.Series) -> "TextEncoder":
        known = with_observed_categories(column).cat.categories.astype("str")
        return cls(known, Terms.fit(known))

    @classmethod
    def texts_of(cls, column: pd.Series) -> Texts:
        """The column's word counts, from an encoder that is fitted on it and then discarded."""
        texts = cls.fit(column).transform(column).texts
        assert texts
        return texts

    def with_embedding(self, encoder: SentenceEncoder, name: str) -> "TextEncoder":
        return replace(self, sentence_encoder=encoder, vectors=encoder.vectors(self.known, name))

    def transform(self, column: pd.Series) -> EncodedColumn:
        categorical = with_observed_categories(column).cat
        labels = categorical.categories.astype("str")
        new = labels[self.known.get_indexer(labels) < 0]
        every_text = self.known.append(new)
        positions = np.append(every_text.get_indexer(labels), len(every_text))  # the blank is last
        codes = positions[categorical.codes].astype(np.int32)
        texts = Texts(self.terms.extended(new), codes, self._vectors(new, str(column.name)))
        return EncodedColumn(self._length_ranks(new)[codes], texts=texts)

    def _length_ranks(self, new: pd.Index) -> Floats:
        """The rank by length of each training text, then of each `new` text, then NaN for a blank.

        Training texts of equal length get different ranks, so that rows with different texts do not
        look like duplicates. A new text's rank lies between two of theirs.
        """
        lengths = self.known.str.len().to_numpy()
        ranks = np.argsort(np.argsort(lengths, kind="stable")) + 1.0
        new_ranks = np.sort(lengths).searchsorted(new.str.len().to_numpy()) + 0.5
        return np.concatenate([ranks, new_ranks, [np.nan]])

    def _vectors(self, new: pd.Index, name: str) -> Floats | None:
        if self.sentence_encoder is None or self.vectors is None or new.empty:
            return self.vectors
        return np.vstack([self.vectors[:-1], self.sentence_encoder.vectors(new, name)])


@dataclass(frozen=True)
class PhraseEncoder:
    """Encodes labels of several words, such as job titles, as categories and by their words.

    The words let a rare or new label borrow from the labels that it resembles.
    """

    categories: CategoryEncoder
    words: TextEncoder

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        if kind != "categorical" or column.dtype != "category":
            return False
        labels = column.cat.categories
        return len(labels) > MANY_LEVELS and mean_word_count(labels) >= _FEWEST_WORDS_PER_LABEL

    @classmethod
    def fit(cls, column: pd.Series) -> "PhraseEncoder":
        return cls(CategoryEncoder.fit(column), TextEncoder.fit(column))

    def transform(self, column: pd.Series) -> EncodedColumn:
        return replace(self.categories.transform(column), texts=self.words.transform(column).texts)
