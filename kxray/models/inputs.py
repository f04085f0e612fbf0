"""The containers for a table's encoded columns, by name and as a matrix for the learners."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.sequences import compositions
from kxray.models.text.terms import Texts


@dataclass(frozen=True)
class ModelMatrix:
    """The inputs of some rows, as the learners receive them."""

    values: Floats  # [rows, columns]: the inputs, then the numbers derived from them
    levels: Ints  # for each column, its number of categories, or 0 for a number
    texts: tuple[Texts, ...] = ()
    # The positions of the columns that are screened, so that learners get only the best of them.
    candidates: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "ModelMatrix":
        texts = tuple(column.take(rows) for column in self.texts)
        return ModelMatrix(self.values[rows], self.levels, texts, self.candidates)


@dataclass(frozen=True)
class Inputs:
    """The encoded inputs, with one column of `matrix` for each.

    The mappings hold the other fields of each `EncodedColumn`, by the column's name.
    """

    matrix: Floats
    names: tuple[str, ...]
    levels: Ints
    parts: Mapping[str, Floats] = field(default_factory=dict)
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    texts: Mapping[str, Texts] = field(default_factory=dict)
    derived: frozenset[str] = frozenset()  # from related tables

    @property
    def free_text(self) -> dict[str, Texts]:
        """The columns of free text, by name.

        Categorical columns whose labels are also split into words, such as job titles, are left
        out.
        """
        levels = dict(zip(self.names, self.levels, strict=True))
        return {name: texts for name, texts in self.texts.items() if not levels[name]}

    def columns(self, names: Iterable[str]) -> "Inputs":
        """The named columns, in the order in which they stand here."""
        wanted = set(names)
        kept = [position for position, name in enumerate(self.names) if name in wanted]
        return Inputs(
            self.matrix[:, kept],
            tuple(self.names[position] for position in kept),
            self.levels[kept],
            {name: parts for name, parts in self.parts.items() if name in wanted},
            self.labels,
            {name: texts for name, texts in self.texts.items() if name in wanted},
            self.derived,
        )

    def joined(self, other: "Inputs") -> "Inputs":
        """These columns, followed by further ones for the same rows."""
        return Inputs(
            np.hstack([self.matrix, other.matrix]),
            self.names + other.names,
            np.concatenate([self.levels, other.levels]),
            {**self.parts, **other.parts},
            {**self.labels, **other.labels},
            {**self.texts, **other.texts},
            self.derived | other.derived,
        )

    def take(self, rows: Ints, columns: Ints | None = None) -> "Inputs":
        """These rows and columns (by default all), in the given orders."""
        columns = np.arange(len(self.names)) if columns is None else columns
        names = tuple(self.names[position] for position in columns)
        return Inputs(
            np.ascontiguousarray(self.matrix[:, columns]).take(rows, axis=0),
            names,
            self.levels[columns],
            {name: self.parts[name][rows] for name in names if name in self.parts},
            self.labels,
            {name: self.texts[name].take(rows) for name in names if name in self.texts},
            self.derived,
        )

    def shuffled(self, names: Iterable[str], order: Ints) -> "Inputs":
        """A copy in which only the named columns have their rows in this `order`."""
        columns = np.flatnonzero(np.isin(self.names, list(names)))
        moved, matrix = self.take(order, columns), self.matrix.copy()
        matrix[:, columns] = moved.matrix
        parts, texts = {**self.parts, **moved.parts}, {**self.texts, **moved.texts}
        return replace(self, matrix=matrix, parts=parts, texts=texts)

    def model_matrix(self) -> ModelMatrix:
        """The inputs, followed by calendar features of dates and symbol counts of sequences."""
        parts = [*self.parts.values(), *compositions(self.matrix, self.names, self.labels)]
        values = np.hstack([self.matrix, *parts], dtype=np.float32) if parts else self.matrix
        levels = np.pad(self.levels, (0, values.shape[1] - len(self.levels)))
        is_derived = [name in self.derived for name in self.names]
        candidates = np.flatnonzero(np.array(is_derived, bool) & (self.levels == 0))
        return ModelMatrix(values, levels, tuple(self.texts.values()), candidates)
