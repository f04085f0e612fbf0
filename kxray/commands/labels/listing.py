"""Builds the lists of `labels`: the most doubtful rows, the conflicts, and the table to save."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.commands.labels.result import Conflict, Conflicts, Label, Suspect
from kxray.core import Floats, Ints
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Target
from kxray.io.personal.record import current_record
from kxray.label_noise.conflicts import conflict_numbers
from kxray.label_noise.estimate import FLAGGED_DOUBT, LabelNoise
from kxray.label_noise.evidence import Comparison

MOST_SUSPECTS = 100
_MOST_CONFLICTS, _MOST_ROWS_PER_CONFLICT = 20, 10
_MOST_REFERENCE_ROWS = 5000


@dataclass(frozen=True)
class Listing:
    """A dataset's rows, each with its doubt: the probability that its label is wrong.

    If `noise` is None, every doubt is NaN.
    """

    dataset: Dataset  # with only the inputs that are used
    target: Target
    identifiers: pd.Series | None  # indexed by position in the file
    noise: LabelNoise | None
    order: Ints  # for each row of `noise`, its position in the dataset

    @cached_property
    def doubts(self) -> Floats:
        return self._in_dataset_order(self.noise.doubts if self.noise else None)

    @cached_property
    def suggestions(self) -> Floats:
        return self._in_dataset_order(self.noise.suggestions() if self.noise else None)

    @property
    def flagged(self) -> int:
        return int(np.sum(self.doubts > FLAGGED_DOUBT))

    def suspects(self) -> tuple[Suspect, ...]:
        """The rows most likely to be mislabelled, among those where another label is suggested."""
        if self.noise is None:
            return ()
        outcomes, doubts, suggestions = self.target.outcomes, self.doubts, self.suggestions
        ranked = np.argsort(-doubts, kind="stable")
        rows = ranked[outcomes[ranked] != suggestions[ranked]][:MOST_SUSPECTS]
        reference = self.order[doubts[self.order] <= FLAGGED_DOUBT]
        reference = reference[~np.isin(reference, rows)][:_MOST_REFERENCE_ROWS]
        inputs = self.dataset.inputs
        comparison = Comparison(inputs, self.dataset.kinds, self.target, reference, rows)
        return tuple(
            Suspect(
                row=int(inputs.index[row]) + 1,
                identifier=self._identifier(inputs.index[row]),
                label=self._label(outcomes[row]),
                suggested=self._label(suggestions[row]),
                doubt=float(doubts[row]),
                flagged=bool(doubts[row] > FLAGGED_DOUBT),
                against=comparison.against(place, suggestions[row]) if len(reference) else (),
            )
            for place, row in enumerate(rows)
        )

    def conflicts(self) -> Conflicts:
        numbers, positions = self._conflict_numbers, self.dataset.inputs.index

        def described(rows: Ints) -> Conflict:
            # Each label's first row is listed, so that the rows shown do conflict.
            is_repeat = pd.Index(self.target.outcomes[rows]).duplicated()
            shown = np.sort(rows[np.argsort(is_repeat, kind="stable")][:_MOST_ROWS_PER_CONFLICT])
            labels = tuple(map(self._label, self.target.outcomes[shown]))
            return Conflict(len(rows), tuple(int(each) + 1 for each in positions[shown]), labels)

        first = range(1, min(numbers.max(), _MOST_CONFLICTS) + 1)
        listed = tuple(described(np.flatnonzero(numbers == number)) for number in first)
        return Conflicts(int(numbers.max()), int(np.count_nonzero(numbers)), listed)

    def table(self, positions: Ints, labelled: Dataset) -> pd.DataFrame:
        """The table of --save: label, suggestion and doubt for each of these rows of the file.

        A row that was not judged has a blank doubt. `labelled` has every row with a label, even
        those that lack a prediction.
        """
        assert labelled.target
        conflicts = pd.Series(self._conflict_numbers, self.dataset.inputs.index, "Int64")
        columns = {
            "label": _as_column(labelled.target, labelled.target.outcomes, labelled.inputs.index),
            "suggested": _as_column(self.target, self.suggestions, conflicts.index),
            "doubt": pd.Series(self.doubts, conflicts.index),
            "flagged": False,
            "conflict": conflicts.where(self._conflict_numbers > 0),
        }
        table = pd.DataFrame(columns).reindex(positions)
        table["flagged"] = table["doubt"] > FLAGGED_DOUBT
        table.insert(0, "row", positions + 1)
        if (identifiers := self.identifiers) is not None:
            name = str(identifiers.name)
            table.insert(1, f"{name}_in_table" if name in table else name, identifiers)
        return table

    @cached_property
    def _conflict_numbers(self) -> Ints:
        return conflict_numbers(self.dataset.inputs, self.target.outcomes)

    def _in_dataset_order(self, values: Floats | Ints | None) -> Floats:
        arranged = np.full(len(self.target.outcomes), np.nan)
        if values is not None:
            arranged[self.order] = values
        return arranged

    def _identifier(self, position: int) -> dict[str, str]:
        if self.identifiers is None or pd.isna(value := self.identifiers.loc[position]):
            return {}
        return {str(self.identifiers.name): str(value)}

    def _label(self, outcome: float) -> Label:
        if self.target.class_count:
            return self.target.labels[int(outcome)]
        return None if self.target.name in current_record().personal else float(outcome)


def _as_column(target: Target, outcomes: Floats | Ints, index: pd.Index) -> pd.Series:
    """Outcomes as a column of the saved table: classes as text, and whole numbers as integers."""
    column = pd.Series(outcomes, index)
    if target.class_count:
        return column.map(dict(enumerate(target.labels)))
    are_whole = not (target.outcomes % 1).any() and np.abs(target.outcomes).max() < 2**53
    return column.astype("Int64") if are_whole else column
