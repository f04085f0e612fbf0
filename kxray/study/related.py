"""A study of a table whose inputs include columns that are derived from related tables."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd

from kxray.core import Options
from kxray.design.choice import Design
from kxray.design.findings import Findings
from kxray.design.guards import review, trusted_columns
from kxray.design.leaks import Leak, find_leaks
from kxray.design.own_past import OwnPast
from kxray.information.fit import Fit
from kxray.related.windows import ALL, LAST
from kxray.study.linked_table import LinkedDataset
from kxray.study.study import Study
from kxray.study.test_table import GivenTestTable


class RelatedStudy(Study):
    def __init__(
        self,
        linked: LinkedDataset,
        options: Options,
        test: GivenTestTable | None = None,
        training_inputs: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(linked.dataset, options, test, training_inputs)
        self.derived = linked.derived

    @cached_property
    def suspicions(self) -> Findings:
        """The findings on the main table's own columns, and any leaks among the derived ones."""
        dataset = self.dataset
        own = replace(dataset, inputs=dataset.own_inputs)
        findings = review(own, self.data.without(dataset.derived))
        findings = replace(findings, leaks=(*findings.leaks, *self._derived_leaks()))
        return self.test.amended(findings) if self.test else findings

    def own_past(self, fit: Fit | None = None, design: Design | None = None) -> OwnPast | None:
        return None  # a key's past is what the related tables hold

    def _derived_leaks(self) -> Iterator[Leak]:
        """A leak for each source column, or whole table, whose aggregates reveal the target.

        When dated events happened is known before the cutoff, so their timing is no leak, however
        much it tells. Their values may have been overwritten since, as a customer's status can be.
        That is suspected if a value reveals the target where the timing does not.
        """
        by_name, trusted = self.derived.by_name, trusted_columns(self.dataset, self.options)
        if not (tested := by_name.keys() - trusted):
            return
        data = replace(self.data, inputs=self.data.inputs.columns(tested))
        leaks = [*find_leaks(self.dataset, data, in_combination=False)]
        flagged = [(leak, by_name[name]) for leak in leaks for name in leak.columns]
        by_timing = {
            each.events for leak, each in flagged if each.column is None and leak.kind == "each"
        }
        suspects = {
            (each.events, None if each.events in by_timing else each.column): leak
            for leak, each in reversed(flagged)
            if each.events.time is None
            or (leak.kind == "each" and each.window in (ALL, LAST) and each.events not in by_timing)
        }
        for (events, column), leak in suspects.items():
            names = (
                n
                for n in tested
                if by_name[n].events == events and column in (None, by_name[n].column)
            )
            source = column.full_name if column else events.name
            yield replace(leak, columns=tuple(sorted(names)), source=source)
