"""Encodes a whole table. Each column goes to the first encoder that accepts it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Kind, Options
from kxray.models.encoders.categories import CategoryEncoder
from kxray.models.encoders.dates import DateEncoder
from kxray.models.encoders.encoder import EncodedColumn, Encoder
from kxray.models.encoders.numbers import NumberEncoder
from kxray.models.encoders.text import PhraseEncoder, TextEncoder
from kxray.models.inputs import Inputs
from kxray.models.text.embedding import SentenceEncoder

ENCODERS: list[type[Encoder]] = [
    TextEncoder,
    DateEncoder,
    NumberEncoder,
    PhraseEncoder,
    CategoryEncoder,
]


@dataclass(frozen=True)
class TableEncoder:
    encoders: Mapping[str, Encoder]  # by column
    derived: frozenset[str] = frozenset()  # the columns that come from related tables

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        kinds: Mapping[str, Kind] | None = None,
        options: Options | None = None,
    ) -> "TableEncoder":
        """An encoder for each column, with any --embedding applied to those of free text."""
        encoders = {
            str(name): _fit_column(column, (kinds or {}).get(str(name)))
            for name, column in frame.items()
        }
        texts = {name: each for name, each in encoders.items() if isinstance(each, TextEncoder)}
        if texts and options and options.embedding is not None:
            model = SentenceEncoder.load(options.embedding, options.jobs)
            encoders |= {name: each.with_embedding(model, name) for name, each in texts.items()}
        return cls(encoders)

    def transform(self, frame: pd.DataFrame) -> Inputs:
        """The frame's columns encoded, in its own order. The encoder must know each of them."""
        names = tuple(map(str, frame.columns))
        matrix, levels = np.empty(frame.shape, np.float32, order="F"), np.zeros(len(names), int)
        parts, labels, texts = {}, {}, {}
        for position, name in enumerate(names):
            column = self.encoders[name].transform(frame.iloc[:, position])
            matrix[:, position], levels[position] = column.values, column.levels
            if column.parts is not None:
                parts[name] = column.parts
            if column.labels:
                labels[name] = column.labels
            if column.texts is not None:
                texts[name] = column.texts
        return Inputs(matrix, names, levels, parts, labels, texts, self.derived)


def encode(
    frame: pd.DataFrame, kinds: Mapping[str, Kind] | None = None, options: Options | None = None
) -> Inputs:
    """The encoded table, for callers that will not need its encoder again."""
    return TableEncoder.fit(frame, kinds, options).transform(frame)


def encode_column(column: pd.Series, kind: Kind | None = None) -> EncodedColumn:
    return _fit_column(column, kind).transform(column)


def _fit_column(column: pd.Series, kind: Kind | None) -> Encoder:
    return next(encoder for encoder in ENCODERS if encoder.accepts(column, kind)).fit(column)
