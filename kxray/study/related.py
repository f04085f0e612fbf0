"""A study of a table whose inputs include columns that are derived from related tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from kxray.core import Options
from kxray.data.dataset import Dataset
from kxray.design.choice import Design
from kxray.design.findings import Findings
from kxray.design.guards import review, trusted_columns
from kxray.design.leaks import Leak, find_leaks
from kxray.design.own_past import OwnPast
from kxray.information.fit import Fit
from kxray.study.linked_table import LinkedDataset
from kxray.study.placebo import with_exchanged_histories
from kxray.study.study import Study
from kxray.study.test_table import GivenTestTable

if TYPE_CHECKING:
    from kxray.related.aggregates import Aggregate
    from kxray.related.events import EventTable, SourceColumn


class RelatedStudy(Study):
    """A `Study` that also checks derived columns for leaks, and makes placebo fits."""

    def __init__(
        self,
        linked: LinkedDataset,
        options: Options,
        test: GivenTestTable | None = None,
        training_inputs: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(linked.dataset, options, test, training_inputs)
        self.derived = linked.derived
        self._placebo_fits: dict[tuple[Design, bool, frozenset[str]], Fit] = {}

    @cached_property
    def suspicions(self) -> Findings:
        """The findings on the main table's own columns, and any leaks among the derived ones."""
        dataset = self.dataset
        own = replace(dataset, inputs=dataset.own_inputs)
        findings = review(own, self.data.without(dataset.derived))
        findings = replace(findings, leaks=(*findings.leaks, *self._derived_leaks()))
        return self.test.amended(findings) if self.test else findings

    def own_past(self, fit: Fit | None = None, design: Design | None = None) -> OwnPast | None:
        return None  # the derived columns already summarize each key's past

    def datasets_of(self, design: Design) -> list[Dataset]:
        """The main dataset and, if `design` is scored on a test table, that table's scored rows."""
        tested = self.test.scored if self.test and design.split.kind == "test" else None
        return [self.dataset, *filter(None, [tested])]

    def placebo_fit(self, design: Design, light: bool, columns: frozenset[str]) -> Fit:
        """A control fit of `design`, in which each entity has another entity's values in `columns`.

        Entities are identified by the key that links the tables. `light` asks for a cheaper fit.
        """
        if (design, light, columns) not in self._placebo_fits:
            placebo = with_exchanged_histories(
                self.problem(design), self.datasets_of(design), columns
            )
            self._placebo_fits[design, light, columns] = placebo.fit(light)
        return self._placebo_fits[design, light, columns]

    def _derived_leaks(self) -> Iterator[Leak]:
        """A leak for each source column, or whole table, whose aggregates reveal the target."""
        by_name, trusted = self.derived.by_name, trusted_columns(self.dataset, self.options)
        if not (tested := by_name.keys() - trusted):
            return
        data = replace(self.data, inputs=self.data.inputs.columns(tested))
        flagged = [
            (by_name[name], leak)
            for leak in find_leaks(self.dataset, data, in_combination=False)
            for name in leak.columns
        ]
        for (events, column), leak in _suspects(flagged).items():
            of_table = (name for name in tested if by_name[name].events == events)
            names = sorted(name for name in of_table if column in (None, by_name[name].column))
            yield replace(
                leak, columns=tuple(names), source=column.full_name if column else events.name
            )


def _suspects(
    flagged: Sequence[tuple["Aggregate", Leak]],
) -> "dict[tuple[EventTable, SourceColumn | None], Leak]":
    """The suspected leaks, keyed by (related table, column), with None for a whole table.

    `flagged` pairs each aggregate that reveals the target with the leak found for it. In a table
    without dates, all of them are suspect. In a dated table, counts and times of events are known
    before the prediction is made, so they are not leaks. But a value, such as a customer's status,
    may have been overwritten later. Its column is suspect if it determines the target and the
    table's counts and times do not.
    """
    determining = [(each, leak) for each, leak in flagged if leak.kind == "each"]
    by_counts = {each.events for each, _ in determining if each.column is None}
    suspects: dict[tuple[EventTable, SourceColumn | None], Leak] = {}
    for each, leak in flagged:
        if each.events.time is None:
            suspects.setdefault(
                (each.events, None if each.events in by_counts else each.column), leak
            )
        elif leak.kind == "each" and each.needs_only_one_event and each.events not in by_counts:
            suspects.setdefault((each.events, each.column), leak)
    return suspects
