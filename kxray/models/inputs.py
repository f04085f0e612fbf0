"""A table's encoded columns, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Kind, Options
from kxray.data.text import in_use
from kxray.models.encoders.encoder import Supervised
from kxray.models.encoders.table import encode_column
from kxray.models.sequences import compositions

if TYPE_CHECKING:
    from kxray.models.text.texts import Texts


@dataclass(frozen=True)
class Inputs:
    """A matrix column for each input. The other fields are those of `Encoded`."""

    matrix: Floats
    names: tuple[str, ...]
    levels: Ints
    parts: Mapping[str, Floats] = field(default_factory=dict)
    supervised: Mapping[str, Supervised] = field(default_factory=dict)
    symbols: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    texts: Mapping[str, "Texts"] = field(default_factory=dict)

    @property
    def free_text(self) -> dict[str, "Texts"]:
        """Without the labels whose words are read too."""
        return {n: own for n, own in self.texts.items() if not self.levels[self.names.index(n)]}

    def columns(self, names: Iterable[str]) -> "Inputs":
        """The named columns, in the order in which they stand here."""
        wanted = set(names)
        kept = [position for position, name in enumerate(self.names) if name in wanted]
        return Inputs(
            self.matrix[:, kept],
            tuple(self.names[position] for position in kept),
            self.levels[kept],
            {name: parts for name, parts in self.parts.items() if name in wanted},
            {name: each for name, each in self.supervised.items() if name in wanted},
            self.symbols,
            {name: each for name, each in self.texts.items() if name in wanted},
        )

    def joined(self, other: "Inputs") -> "Inputs":
        return Inputs(
            np.hstack([self.matrix, other.matrix]),
            self.names + other.names,
            np.concatenate([self.levels, other.levels]),
            {**self.parts, **other.parts},
            {**self.supervised, **other.supervised},
            {**self.symbols, **other.symbols},
            {**self.texts, **other.texts},
        )

    def arranged(self, rows: Ints, columns: Ints) -> "Inputs":
        names = tuple(self.names[position] for position in columns)
        return Inputs(
            _row_major(self.matrix, columns).take(rows, axis=0),
            names,
            self.levels[columns],
            {name: self.parts[name][rows] for name in names if name in self.parts},
            {name: self.supervised[name].take(rows) for name in names if name in self.supervised},
            self.symbols,
            {name: self.texts[name].take(rows) for name in names if name in self.texts},
        )

    def shuffled(self, names: Iterable[str], order: Ints) -> "Inputs":
        """With the rows of these columns, and of no others, in another order."""
        columns = np.flatnonzero(np.isin(self.names, list(names)))
        moved, matrix = self.arranged(order, columns), self.matrix.copy()
        matrix[:, columns] = moved.matrix
        parts, supervised = {**self.parts, **moved.parts}, {**self.supervised, **moved.supervised}
        texts = {**self.texts, **moved.texts}
        return replace(self, matrix=matrix, parts=parts, supervised=supervised, texts=texts)

    def with_parts(self) -> tuple[Floats, Ints]:
        """The matrix and its levels, with the parts of columns and of sequences as further ones."""
        parts = [*self.parts.values(), *compositions(self.matrix, self.names, self.symbols)]
        if not parts:
            return self.matrix, self.levels
        matrix = np.hstack([self.matrix, *parts], dtype=np.float32)
        return matrix, np.pad(self.levels, (0, matrix.shape[1] - len(self.levels)))


def _row_major(matrix: Floats, columns: Ints) -> Floats:
    """A few rows at a time, which needs no second copy and stays in the cache."""
    copy = np.empty((len(matrix), len(columns)), matrix.dtype)
    for start in range(0, len(matrix), 2048):
        copy[start : start + 2048] = matrix[start : start + 2048, columns]
    return copy


def encode(frame: pd.DataFrame, kinds: Mapping[str, Kind] | None = None) -> Inputs:
    names = tuple(map(str, frame.columns))
    matrix, levels = np.empty(frame.shape, np.float32, order="F"), np.zeros(len(names), int)
    parts, supervised, symbols, texts = {}, {}, {}, {}
    for position, name in enumerate(names):
        column = encode_column(frame.iloc[:, position], (kinds or {}).get(name))
        matrix[:, position], levels[position] = column.values, column.levels
        if column.parts is not None:
            parts[name] = column.parts
        if column.supervised is not None:
            supervised[name] = column.supervised
        if column.symbols:
            symbols[name] = column.symbols
        if column.texts is not None:
            texts[name] = column.texts
    return Inputs(matrix, names, levels, parts, supervised, symbols, texts)


def embedded(inputs: Inputs, frame: pd.DataFrame, options: Options) -> Inputs:
    """With the vectors that --embedding gives to the free text of `frame`."""
    if options.embedding is None or not inputs.free_text:
        return inputs
    from kxray.models.text.embedding import SentenceEncoder

    encoder = SentenceEncoder.load(options.embedding, options.jobs)
    texts = {
        name: replace(own, vectors=encoder.vectors(in_use(frame[name]).cat.categories, name))
        for name, own in inputs.free_text.items()
    }
    return replace(inputs, texts={**inputs.texts, **texts})
