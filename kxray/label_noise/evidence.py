"""The inputs that speak against a row's label.

Each input is taken alone. It speaks against the label if a value like the row's is far commoner
among rows that have the suggested label than among rows that have the given one. A reader can
check that in the table, and it needs no model, so it also serves for a user's own predictions.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Kind
from kxray.data.outcomes import Target
from kxray.io.personal.record import current_record
from kxray.models.encoders.text import TextEncoder
from kxray.models.text.terms import Texts

Relation = Literal["is", "is_high", "is_low", "has_word", "is_blank"]
Sides = tuple[Ints, Ints]  # the reference rows with the given label, and with the suggested one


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
    """A fact about one input of a row, beside what is usual with its label and the suggested one.

    What is usual is a median for `is_high` and `is_low`, and otherwise the percentage of rows of
    which the fact is true. For a numeric target, rows whose values are near a label count as
    having it.
    """

    column: str
    relation: Relation
    value: str
    usual_with_label: str
    usual_with_suggested: str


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
        found.sort(key=lambda pair: (-pair[0], pair[1].column, pair[1].value))
        strongest = tuple(evidence for _, evidence in found[: EVIDENCE.most_per_row])
        for each in strongest:
            if each.relation == "has_word":
                current_record().note_word(each.column, each.value)
        return strongest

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

    def _facts(self, name: str, row: int, sides: Sides) -> Iterator[tuple[float, Evidence]]:
        """The facts about this input that speak against the label, each with its ratio."""
        if name in self._texts:
            yield from _word_facts(name, self._texts[name], row, sides)
            return
        values = self._values[name]
        own, (given, suggested) = values[row], (values[side] for side in sides)
        shares: dict[Relation, tuple[Any, Any]] = {
            "is": (np.mean(given == own), np.mean(suggested == own))
        }
        if np.isnan(own):
            shares = {"is_blank": (np.isnan(given).mean(), np.isnan(suggested).mean())}
        elif self.kinds.get(name) != "categorical" and not (
            np.isnan(given).all() or np.isnan(suggested).all()
        ):
            # A value beyond the suggested label's median counts as that median, since an extreme
            # one is rare with either label.
            middle, other = np.nanmedian(suggested), np.nanmedian(given)
            low, high = min(own, middle), max(own, middle)
            if min(own, middle) > other:
                shares["is_high"] = np.mean(given >= low), np.mean(suggested >= low)
            elif max(own, middle) < other:
                shares["is_low"] = np.mean(given <= high), np.mean(suggested <= high)
        relation = max(shares, key=lambda each: _ratio(*shares[each]))
        if (ratio := _ratio(*shares[relation])) < EVIDENCE.least_ratio:
            return
        column = self._rows[name]
        usual = [f"{share:.0%}" for share in shares[relation]]
        if relation in ("is_high", "is_low"):
            usual = [_written(column.iloc[side].quantile(0.5, "lower")) for side in sides]
        value = "" if relation == "is_blank" else _written(column.iloc[row])
        yield ratio, Evidence(name, relation, value, *usual)


def _word_facts(
    name: str, texts: Texts, row: int, sides: Sides
) -> Iterator[tuple[float, Evidence]]:
    """The single words of the row's text that speak against its label, each with its ratio."""
    terms = texts.terms
    words = terms.presence[[texts.codes[row]]].indices
    words = words[terms.candidates[words] < len(terms.words)]
    shares = [terms.presence[texts.codes[side]][:, words].mean(axis=0) for side in sides]
    for word, *pair in zip(words, *shares, strict=True):
        if (ratio := _ratio(*pair)) >= EVIDENCE.least_ratio:
            usual = (f"{share:.0%}" for share in pair)
            yield ratio, Evidence(name, "has_word", terms.spelled(word), *usual)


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


def _ratio(with_label: float, with_suggested: float) -> float:
    """How many times commoner a fact is with the suggested label, from its two shares."""
    return (with_suggested + EVIDENCE.smoothing) / (with_label + EVIDENCE.smoothing)
