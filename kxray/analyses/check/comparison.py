"""Runs the tests in order. A column that fails one is left out of those that follow."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kxray.analyses.check import structure, sufficiency
from kxray.analyses.check.blame import relation_findings, unsettled
from kxray.analyses.check.joint import Joint, JointCheck
from kxray.analyses.check.relations import Remeasured, remeasure
from kxray.analyses.check.result import Finding, named_in
from kxray.analyses.check.values import Values, value_findings
from kxray.core import Kind, Options, Role, listed
from kxray.data.dataset import Table
from kxray.drift import power
from kxray.drift.joint import inputs_among
from kxray.drift.record import Baseline, Profile
from kxray.drift.relations import Binned
from kxray.drift.snapshot import Snapshot, design_columns, take_snapshot
from kxray.information.fitting import ESTIMATOR_VERSION


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: Baseline
    table: Table
    options: Options
    skipped: frozenset[str]
    tolerance: float
    inputs_only: bool

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Worst first."""
        last = [self.joint.finding] if self.joint and self.joint.finding else []
        found = [*self.column_findings, *self.changed_relations, *last]
        return tuple(sorted(found, key=lambda f: (-f.size, f.p_value or 0, f.columns)))

    @property
    def target(self) -> str:
        return self.base.target.name

    @cached_property
    def inputs(self) -> list[Profile]:
        return [profile for profile in self.base.columns if profile.name not in self.skipped]

    @cached_property
    def watched(self) -> list[Profile]:
        return self.inputs if self.inputs_only else [self.base.target, *self.inputs]

    @cached_property
    def design_columns(self) -> dict[Role, str]:
        return design_columns(self.options)

    @cached_property
    def newcomers(self) -> dict[str, Kind]:
        found = structure.new_inputs(self.base, self.table, self.options)
        return {name: kind for name, kind in found.items() if name not in self.skipped}

    @cached_property
    def snapshot(self) -> Snapshot:
        kinds = {profile.name: profile.kind for profile in self.watched} | self.newcomers
        lost: dict[str, Any] = {
            role: None for role, name in self.design_columns.items() if name not in self.table.frame
        }
        return take_snapshot(self.table, kinds, replace(self.options, **lost))

    @cached_property
    def labelled(self) -> int:
        frame = self.snapshot.frame
        return int(frame[self.target].notna().sum()) if self.target in frame else 0

    @cached_property
    def obstacle(self) -> str | None:
        """Why no statistical test would hold, if so."""
        if lost := [name for name in self.design_columns.values() if name not in self.table.frame]:
            return f"Without {listed(lost)} the rows cannot be compared with the baseline's."
        return sufficiency.too_few_groups(self.snapshot)

    @cached_property
    def structure_findings(self) -> list[Finding]:
        needed = [*(profile.name for profile in self.inputs), *self.design_columns.values()]
        return [
            *structure.missing_columns(list(dict.fromkeys(needed)), self.base, self.table),
            *structure.retyped_columns(self.watched, self.table),
        ]

    @cached_property
    def values(self) -> list[Values]:
        frame, design = self.snapshot.frame, self.snapshot.design
        unreadable = named_in(self.structure_findings)
        return [
            Values(profile, frame[profile.name], design, profile is self.base.target)
            for profile in ([] if self.obstacle else self.watched)
            if profile.name in frame and profile.name not in unreadable
        ]

    @cached_property
    def value_findings(self) -> list[Finding]:
        return value_findings(self.values, self.tolerance)

    @cached_property
    def flipped(self) -> list[Finding]:
        """Columns of two values whose shares have changed places, which can happen honestly."""
        swaps = (f for f in self.value_findings if f.code in ("reversed", "swapped_codes"))
        return [finding for finding in swaps if self.base.profiles[finding.columns[0]].bins == 2]

    @cached_property
    def column_findings(self) -> list[Finding]:
        return [f for f in self.structure_findings + self.value_findings if f not in self.flipped]

    @cached_property
    def sound(self) -> set[str]:
        """The columns whose relations can be measured in the baseline's bins."""
        usable = (v for v in self.values if v.after[:-1].any() and not v.has_moved_on)
        return {values.profile.name for values in usable} - named_in(self.column_findings)

    @cached_property
    def relations(self) -> list[Remeasured]:
        table = Binned(self.base.profiles, self.target, self.snapshot.frame, self.snapshot.design)
        return remeasure(self.base, table, self.sound)

    @cached_property
    def changed_relations(self) -> list[Finding]:
        found = relation_findings(self.base, self.relations, self.tolerance)
        return [*found, *unsettled(self.flipped, found, self.relations, self.target)]

    @cached_property
    def joint(self) -> Joint | None:
        inputs = inputs_among(self.base.columns)
        comparable = self.base.estimator_version == ESTIMATOR_VERSION
        if not (comparable and self.target in self.sound and self.skipped.isdisjoint(inputs)):
            return None
        present = [name for name in (*inputs, *self.newcomers) if name in self.snapshot.frame]
        comparison = JointCheck(self.base, self.snapshot, present, self.options, self.tolerance)
        return comparison.run(self.relations, [*self.column_findings, *self.changed_relations])

    @cached_property
    def blind_spots(self) -> tuple[str, ...]:
        return power.blind_spots(self.relations, power.whole_signal(self.base))

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        reason = self.obstacle or self._shortfall()
        return (reason,) if reason else ()

    def _shortfall(self) -> str | None:
        rows = len(self.snapshot.frame)
        if reason := sufficiency.too_few_rows(rows):
            return reason
        if not any(profile.has_bins for profile in self.inputs):
            return "--drop leaves no input to check."
        if self.inputs_only:
            return sufficiency.short_of_links(self.relations, rows)
        if self.target in named_in(self.column_findings):
            return None
        present = self.target in self.table.frame
        if reason := sufficiency.too_few_labels(self.target, self.labelled, present=present):
            return reason
        # Failed columns have taken their relations with them, which is no want of rows.
        if self.column_findings:
            return None
        return sufficiency.short_of_signal(self.relations, self.joint, self.labelled, self.base)
