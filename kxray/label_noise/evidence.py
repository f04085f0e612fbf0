"""Finds the inputs that are evidence against a row's label.

Each input is taken alone. It is evidence if a value like the row's is far commoner among rows that
have the suggested label than among rows that have the given one. A reader can check that in the
table, and it needs no model, so it also serves for a user's own predictions.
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

Relation = Literal["is", "is_high", "is_low", "has_word", "is_blank"]
_VALUE_RELATIONS: tuple[Relation, ...] = ("is", "is_high", "is_low", "is_blank")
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
    """A fact about one input of a row, with its usual value under the given and suggested labels.

    The usual value is taken over the rows that have the label. For the relations `is_high` and
    `is_low` it is the input's median, and otherwise it is the percentage of rows of which the fact
    is true. For a numeric target, rows whose targets are near a label count as having it.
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
        """The facts that most favour the label `suggested` over the given one, strongest first.

        They are facts about the inputs of the row `suspects[place]`.
        """
        label = self.target.outcomes[self.suspects[place]]
        sides = self._rows_with(label), self._rows_with(suggested)
        if not all(map(len, sides)):
            return ()
        row = len(self.reference) + place
        found = [*self._value_facts(row, sides)]
        for name, texts in self._texts.items():
            found += _word_facts(name, texts, row, sides)
        found.sort(key=lambda pair: (-pair[0], pair[1].column, pair[1].value))
        strongest = tuple(evidence for _, evidence in found[: EVIDENCE.most_per_row])
        for each in strongest:
            if each.relation == "has_word":
                current_record().note_word(each.column, each.value)
        return strongest

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """The inputs of the rows in `reference`, followed by those of the rows in `suspects`."""
        return self.inputs.take(np.concatenate([self.reference, self.suspects]))

    @cached_property
    def _texts(self) -> dict[str, Texts]:
        names = (str(name) for name in self._rows if self.kinds.get(str(name)) == "text")
        return {name: TextEncoder.texts_of(self._rows[name]) for name in names}

    @cached_property
    def _names(self) -> list[str]:
        """The inputs other than free text, in alphabetical order."""
        return sorted(set(map(str, self._rows)).difference(self._texts))

    @cached_property
    def _values(self) -> Floats:
        """The inputs as category codes or ranks, with NaN for a blank.

        The matrix has a row for each of `_names`, and a column for each row of `_rows`.
        """
        columns = [_as_numbers(self._rows[name]) for name in self._names]
        return np.reshape(columns, (len(columns), len(self._rows))).astype(np.float32)

    @cached_property
    def _outcomes(self) -> Floats | Ints:
        return self.target.outcomes[self.reference]

    def _rows_with(self, label: float) -> Ints:
        """The positions in `reference` of the rows that have this label, up to a fixed number.

        For a numeric target, a row counts as having the label if its target is among the
        `EVIDENCE.nearest_share` of those rows' targets that are nearest to `label` in rank.
        """
        outcomes = self._outcomes
        if self.target.class_count:
            return np.flatnonzero(outcomes == label)[: EVIDENCE.most_compared_rows]
        middle = (np.mean(outcomes < label) + np.mean(outcomes <= label)) / 2
        half = EVIDENCE.nearest_share / 2
        low, high = np.quantile(outcomes, middle.clip(half, 1 - half) + np.array([-half, half]))
        return np.flatnonzero((outcomes >= low) & (outcomes <= high))[: EVIDENCE.most_compared_rows]

    def _value_facts(self, row: int, sides: Sides) -> Iterator[tuple[float, Evidence]]:
        """Yields (ratio, evidence) for the inputs that most favour the suggested label.

        Free text is left out. The ratio says how many times commoner the row's value is with that
        label.
        """
        own, values = self._values[:, [row]], [self._values[:, side] for side in sides]
        other, middle = map(_medians, values)
        # A number is judged by the share of each label's rows that are at least as high (or low).
        # For an extreme number both shares would be near 0, so the threshold is capped at the
        # median of the rows with the suggested label.
        low, high = np.minimum(own, middle), np.maximum(own, middle)
        is_ordered = np.array([self.kinds.get(n) != "categorical" for n in self._names], bool)
        is_high, is_low = is_ordered & (low > other)[:, 0], is_ordered & (high < other)[:, 0]
        shares = np.array(  # [side, relation, input]
            [
                [
                    np.mean(each == own, axis=1),
                    np.mean(each >= low, axis=1) * is_high,
                    np.mean(each <= high, axis=1) * is_low,
                    np.mean(np.isnan(each), axis=1) * np.isnan(own[:, 0]),
                ]
                for each in values
            ]
        )
        ratios = _ratio(*shares)
        for place in np.argsort(-ratios.max(axis=0), kind="stable")[: EVIDENCE.most_per_row]:
            best = int(ratios[:, place].argmax())
            if ratios[best, place] < EVIDENCE.least_ratio:
                return
            relation, cells = _VALUE_RELATIONS[best], self._rows[self._names[place]].array
            usual = [f"{share:.0%}" for share in shares[:, best, place]]
            if relation in ("is_high", "is_low"):
                medians = (self._values[place] == each[place] for each in (other, middle))
                usual = [_written(cells[is_median.argmax()]) for is_median in medians]
            value = "" if relation == "is_blank" else _written(cells[row])
            yield ratios[best, place], Evidence(self._names[place], relation, value, *usual)


def _medians(values: Floats) -> Floats:
    """[inputs, 1]: the lower median of each input's known values, or NaN if it has none."""
    known = np.sum(~np.isnan(values), axis=1, keepdims=True)
    return np.take_along_axis(np.sort(values, axis=1), (known - 1) // 2, axis=1)


def _word_facts(
    name: str, texts: Texts, row: int, sides: Sides
) -> Iterator[tuple[float, Evidence]]:
    """Yields (ratio, evidence) for each word of the row's text that favours the suggested label."""
    terms = texts.terms
    words = terms.presence[[texts.codes[row]]].indices
    words = words[terms.candidates[words] < len(terms.words)]
    shares = [terms.presence[texts.codes[side]][:, words].mean(axis=0) for side in sides]
    for word, ratio, *pair in zip(words, _ratio(*shares), *shares, strict=True):
        if ratio >= EVIDENCE.least_ratio:
            usual = (f"{share:.0%}" for share in pair)
            yield ratio, Evidence(name, "has_word", terms.spelled(word), *usual)


def _as_numbers(column: pd.Series) -> Floats:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.isna(), np.nan, column.cat.codes)
    return np.asarray(column.rank(method="dense"), float)


def readable_number(number: float) -> str:
    """The number as text, with six significant digits or all its whole digits if those are more."""
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:.6g}"


def _written(cell: object) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell.date() if cell == cell.normalize() else cell)
    return readable_number(float(cell)) if isinstance(cell, float | np.floating) else str(cell)


def _ratio(with_label: Floats, with_suggested: Floats) -> Floats:
    """The smoothed ratio `with_suggested` / `with_label`.

    These are the shares of rows of which a fact is true, among those that have the suggested label
    and among those that have the given one.
    """
    return (with_suggested + EVIDENCE.smoothing) / (with_label + EVIDENCE.smoothing)
