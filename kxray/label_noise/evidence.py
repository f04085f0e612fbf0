"""The inputs that speak against a row's label.

Each input is taken alone. It speaks against the label if a value like the row's is far commoner
among rows that have the suggested label than among rows that have the given one. A reader can
check that in the table, and it needs no model, so it also serves for a user's own predictions.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Kind
from kxray.data.outcomes import Target
from kxray.io.personal.record import current_record
from kxray.models.encoders.text import TextEncoder
from kxray.models.text.terms import Texts

Relation = Literal["is", "at_least", "at_most", "has_word", "is_blank"]


@dataclass(frozen=True)
class EvidenceConstants:
    """Constants set by judgement."""

    most_per_row: int = 3
    least_ratio: float = 2.0  # of the two shares, after `smoothing` is added to each
    smoothing: float = 0.03  # keeps a value that is rare on both sides from counting
    nearest_share: float = 0.15  # for a number, the share of the rows that count as having it
    most_compared_rows: int = 1000  # on each side


EVIDENCE = EvidenceConstants()


@dataclass(frozen=True)
class Evidence:
    """A fact about one input of a row, and the share of other rows of which it is true as well.

    The shares are among rows with the given label, and among rows with the suggested one. For a
    numeric target, they are among the rows whose values are nearest to each.
    """

    column: str
    relation: Relation
    value: str
    share_with_label: float
    share_with_suggested: float


@dataclass(frozen=True)
class Comparison:
    """Compares suspect rows with reference rows, whose labels are probably right."""

    inputs: pd.DataFrame
    kinds: Mapping[str, Kind]
    target: Target
    reference: Ints  # positions in `inputs`, in random order
    suspects: Ints

    def against(self, place: int, suggested: float) -> tuple[Evidence, ...]:
        """The strongest evidence against the label of the suspect at this place in `suspects`."""
        label = self.target.outcomes[self.suspects[place]]
        sides = self._rows_with(label), self._rows_with(suggested)
        if not all(map(len, sides)):
            return ()
        row = len(self.reference) + place
        found = [each for name in self._rows for each in self._facts(str(name), row, sides)]
        strong = [each for each in found if _ratio(each) >= EVIDENCE.least_ratio]
        strong.sort(key=lambda each: (-_ratio(each), each.column, each.value))
        for each in strong[: EVIDENCE.most_per_row]:
            if each.relation == "has_word":
                current_record().note_word(each.column, each.value)
        return tuple(strong[: EVIDENCE.most_per_row])

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """The reference rows, followed by the suspects."""
        return self.inputs.take(np.concatenate([self.reference, self.suspects]))

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """Each column as numbers: codes for labels, with NaN for a blank."""
        return {str(name): _as_numbers(column) for name, column in self._rows.items()}

    @cached_property
    def _texts(self) -> dict[str, Texts]:
        names = (name for name in self._values if self.kinds.get(name) == "text")
        return {name: TextEncoder.texts_of(self._rows[name]) for name in names}

    @cached_property
    def _outcomes(self) -> Floats | Ints:
        return self.target.outcomes[self.reference]

    def _rows_with(self, label: float) -> Ints:
        """The reference rows of this class, or those whose numbers are nearest to it in rank."""
        outcomes = self._outcomes
        if self.target.class_count:
            return np.flatnonzero(outcomes == label)[: EVIDENCE.most_compared_rows]
        middle = (np.mean(outcomes < label) + np.mean(outcomes <= label)) / 2
        half = EVIDENCE.nearest_share / 2
        low, high = np.quantile(outcomes, middle.clip(half, 1 - half) + np.array([-half, half]))
        return np.flatnonzero((outcomes >= low) & (outcomes <= high))[: EVIDENCE.most_compared_rows]

    def _facts(self, name: str, row: int, sides: tuple[Ints, Ints]) -> Iterator[Evidence]:
        if name in self._texts:
            yield from _word_facts(name, self._texts[name], row, sides)
            return
        values = self._values[name]
        own, compared = values[row], [values[side] for side in sides]
        tests: dict[Relation, list[float]] = {"is": [np.mean(x == own) for x in compared]}
        if np.isnan(own):
            tests = {"is_blank": [np.isnan(x).mean() for x in compared]}
        elif self.kinds.get(name) != "categorical":
            tests["at_least"] = [np.mean(x >= own) for x in compared]
            tests["at_most"] = [np.mean(x <= own) for x in compared]
        relation = max(tests, key=lambda each: _smoothed_ratio(*tests[each]))
        if _smoothed_ratio(*tests[relation]) >= EVIDENCE.least_ratio:
            value = "" if relation == "is_blank" else _written(self._rows[name].iloc[row])
            yield Evidence(name, relation, value, *map(float, tests[relation]))


def _word_facts(name: str, texts: Texts, row: int, sides: tuple[Ints, Ints]) -> Iterator[Evidence]:
    """A fact for each single word of the row's text."""
    terms = texts.terms
    words = terms.presence[[texts.codes[row]]].indices
    words = words[terms.candidates[words] < len(terms.words)]
    shares = [terms.presence[texts.codes[side]][:, words].mean(axis=0) for side in sides]
    for word, with_label, with_suggested in zip(words, *shares, strict=True):
        yield Evidence(
            name, "has_word", terms.spelled(word), float(with_label), float(with_suggested)
        )


def _as_numbers(column: pd.Series) -> Floats:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.isna(), np.nan, column.cat.codes)
    return np.asarray(column.rank(method="dense"), float)


def readable_number(number: float) -> str:
    """A number with all its whole digits, and with six significant digits if it has fewer."""
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.6g}"


def _written(cell: object) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell.date() if cell == cell.normalize() else cell)
    return readable_number(cell) if isinstance(cell, float) else str(cell)


def _ratio(evidence: Evidence) -> float:
    return _smoothed_ratio(evidence.share_with_label, evidence.share_with_suggested)


def _smoothed_ratio(with_label: float, with_suggested: float) -> float:
    return (with_suggested + EVIDENCE.smoothing) / (with_label + EVIDENCE.smoothing)
