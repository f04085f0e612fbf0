"""Runs the tests in order. A column that fails one is left out of those that follow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kxray.analyses.check import structure, sufficiency
from kxray.analyses.check.blame import relation_findings
from kxray.analyses.check.joint import Joint, JointCheck
from kxray.analyses.check.result import CheckedColumn, CheckResult, Finding
from kxray.analyses.check.ties import Tie, measure_ties
from kxray.analyses.check.values import Values, drift_notices, value_findings
from kxray.core.errors import listed
from kxray.core.options import Options
from kxray.core.result import InputSummary, Notice, Run
from kxray.core.vocabulary import Kind, Role, Status
from kxray.data.loading import Table
from kxray.engine.drift.joint import inputs_among
from kxray.engine.drift.record import Baseline, Profile
from kxray.engine.drift.relations import Binned
from kxray.engine.drift.snapshot import Snapshot, take_snapshot
from kxray.engine.fitting import ESTIMATOR_VERSION

_DESIGN: tuple[Role, ...] = ("group", "time", "weight")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: Baseline
    table: Table
    options: Options
    skipped: frozenset[str]
    tolerance: float
    inputs_only: bool

    def result(self, settings: Mapping[str, Any]) -> CheckResult:
        last = [self.joint.finding] if self.joint and self.joint.finding else []
        found = [*self.column_findings, *self.tie_findings, *last]
        findings = tuple(sorted(found, key=lambda f: (-f.size, f.p_value or 0, f.columns)))
        status: Status = "fail" if findings else "undefined" if self.undecided else "pass"
        warnings = (*self.table.warnings, *self._notices(findings))
        return CheckResult(
            run=Run("check", settings, self._summary(), warnings),
            status=status,
            findings=findings,
            undecided=self.undecided,
            target=self.target,
            baseline_rows=self.base.rows,
            labelled_rows=self.labelled,
            information=self.joint.information if self.joint else None,
            columns=self._columns(findings),
        )

    @property
    def target(self) -> str:
        return self.base.target.name

    @cached_property
    def watched(self) -> list[Profile]:
        inputs = [profile for profile in self.base.columns if profile.name not in self.skipped]
        return inputs if self.inputs_only else [self.base.target, *inputs]

    @cached_property
    def design_columns(self) -> dict[Role, str]:
        return {role: name for role in _DESIGN if (name := getattr(self.options, role))}

    @cached_property
    def newcomers(self) -> dict[str, Kind]:
        return structure.new_inputs(self.base, self.table, self.options)

    @cached_property
    def snapshot(self) -> Snapshot:
        kinds = {profile.name: profile.kind for profile in self.watched} | self.newcomers
        lost = {role: None for role, n in self.design_columns.items() if n not in self.table.frame}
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
        needed = [p.name for p in self.watched if p is not self.base.target]
        return [
            *structure.missing_columns(
                [*needed, *self.design_columns.values()], self.base, self.table
            ),
            *structure.retyped_columns(self.watched, self.table),
        ]

    @cached_property
    def values(self) -> list[Values]:
        frame, design = self.snapshot.frame, self.snapshot.design
        unreadable = _named(self.structure_findings)
        return [
            Values(profile, frame[profile.name], design, profile is self.base.target)
            for profile in ([] if self.obstacle else self.watched)
            if profile.name in frame and profile.name not in unreadable
        ]

    @cached_property
    def column_findings(self) -> list[Finding]:
        return [*self.structure_findings, *value_findings(self.values, self.tolerance)]

    @cached_property
    def sound(self) -> set[str]:
        """The columns whose relations can be measured in the baseline's bins."""
        usable = (v for v in self.values if v.after[:-1].any() and not v.has_moved_on)
        return {values.profile.name for values in usable} - _named(self.column_findings)

    @cached_property
    def ties(self) -> list[Tie]:
        snapshot = self.snapshot
        profiles = self.base.profiles
        table = Binned(profiles, self.target, snapshot.frame, snapshot.design)
        return measure_ties(self.base, table, self.sound)

    @cached_property
    def tie_findings(self) -> list[Finding]:
        return relation_findings(self.base, self.ties, self.tolerance)

    @cached_property
    def joint(self) -> Joint | None:
        inputs = inputs_among(self.base.columns)
        comparable = self.base.estimator_version == ESTIMATOR_VERSION
        if not (comparable and self.target in self.sound and self.skipped.isdisjoint(inputs)):
            return None
        present = [name for name in (*inputs, *self.newcomers) if name in self.snapshot.frame]
        comparison = JointCheck(self.base, self.snapshot, present, self.options, self.tolerance)
        return comparison.run(self.ties, explained=bool(self.column_findings or self.tie_findings))

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        if reason := self.obstacle or sufficiency.too_few_rows(len(self.snapshot.frame)):
            return (reason,)
        if not self.values:
            return ("No column is left to check.",)
        if self.inputs_only or self.target in _named(self.column_findings):
            return ()
        if self.labelled < sufficiency.FEWEST_ROWS:
            state = (
                "is missing"
                if self.target not in self.table.frame
                else f"has {self.labelled} labels"
            )
            return (
                f"The target '{self.target}' {state}, so only the inputs were checked. If that is "
                "all you need, add --inputs-only.",
            )
        reason = sufficiency.too_little_power(self.ties, self.joint, self.labelled, self.base.rows)
        return (reason,) if reason else ()

    def _notices(self, findings: tuple[Finding, ...]) -> Iterator[Notice]:
        named = {name for finding in findings for name in finding.columns}
        yield from drift_notices([v for v in self.values if v.profile.name not in named])
        if self.labelled < (rows := len(self.snapshot.frame)) and not self.inputs_only:
            message = (
                f"{rows - self.labelled:,} of {rows:,} rows have no label in '{self.target}' that "
                "could be used. Only their inputs were checked."
            )
            yield Notice("no_labels", (self.target,), message)
        if self.newcomers:
            message = f"The baseline has no values of {listed(self.newcomers)} to compare with."
            yield Notice("new_column", tuple(self.newcomers), message)
        if moved := tuple(v.profile.name for v in self.values if v.has_moved_on):
            message = f"Time has moved on in {listed(moved)}, so only type and blanks were checked."
            yield Notice("moved_on", moved, message)
        if self.base.estimator_version != ESTIMATOR_VERSION:
            message = (
                f"The baseline is from kxray {self.base.kxray_version}, whose estimator differs, "
                "so the joint information was not compared. A new baseline would restore that."
            )
            yield Notice("estimator_changed", (), message)
        own = (tie for tie in self.ties if tie.kind == "alone" and tie.is_real)
        faint = tuple(t.columns[0] for t in own if not t.is_watched and t.share > self.tolerance)
        if faint and not self.undecided and not findings:
            message = f"There are too few rows to be sure of noticing damage to {listed(faint)}."
            yield Notice("few_rows", faint, message)

    def _columns(self, findings: tuple[Finding, ...]) -> tuple[CheckedColumn, ...]:
        # A finding about the target lists the columns that it affects, which are not at fault.
        failed = _named([f for f in findings if self.target not in f.columns])
        own = {tie.columns[0]: tie for tie in self.ties if tie.kind == "alone"}
        columns = []
        for name in (p.name for p in self.watched if p is not self.base.target):
            doubtful = self.undecided or any(self.target in f.columns for f in findings)
            status: Status = "fail" if name in failed else "undefined" if doubtful else "pass"
            then, now = own[name].explained if name in own else (None, None)
            columns.append(CheckedColumn(name, status, then, now))
        return tuple(
            sorted(columns, key=lambda c: (c.status != "fail", -(c.baseline or 0), c.column))
        )

    def _summary(self) -> InputSummary:
        roles: dict[str, Role] = dict.fromkeys([*inputs_of(self.watched), *self.newcomers], "input")
        roles |= {name: role for role, name in self.design_columns.items()}
        roles[self.target] = "target"
        summary = self.table.summary
        columns = tuple(replace(c, role=roles.get(c.name, "ignored")) for c in summary.columns)
        return replace(summary, rows_used=len(self.snapshot.frame), columns=columns)


def inputs_of(profiles: list[Profile]) -> list[str]:
    return [profile.name for profile in profiles if profile.kind not in ("identifier", "text")]


def _named(findings: list[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.columns}
