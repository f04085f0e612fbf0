"""The table that `check` judges, converted to the baseline's columns and types."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kxray.core import Kind, Options, Role
from kxray.core.version import ESTIMATOR_VERSION
from kxray.data.dataset import RawTable
from kxray.monitor.joint import inputs_among
from kxray.monitor.joint_changes import JointCheck
from kxray.monitor.record import Baseline, ColumnProfile
from kxray.monitor.rule_scan import RuleScan
from kxray.monitor.table import MonitoredTable, design_columns, input_names, monitored_table


@dataclass(frozen=True, kw_only=True)
class CheckedTable:
    base: Baseline
    table: RawTable
    scan: RuleScan  # the user's rules, applied to every row even if `table` is a sample
    options: Options
    skipped: frozenset[str]
    inputs_only: bool
    is_to_be_added: bool = False  # whether --accept will add it to the history if it passes

    @property
    def target(self) -> str | None:
        return self.base.target_name

    @property
    def is_sample(self) -> bool:
        """Whether only some of the table's rows were read."""
        return len(self.table.frame) < self.table.matching

    @cached_property
    def inputs(self) -> list[ColumnProfile]:
        """The baseline's profiles of the input columns to check.

        They are the columns that the table has or is expected to have, except those named in
        --drop.
        """
        names = {*(profile.name for profile in self.base.expected_columns), *self.table.frame}
        return [p for p in self.base.columns if p.name in names and p.name not in self.skipped]

    @cached_property
    def profiles(self) -> list[ColumnProfile]:
        target = None if self.inputs_only else self.base.target
        return [target, *self.inputs] if target else self.inputs

    @cached_property
    def design_columns(self) -> dict[Role, str]:
        return design_columns(self.options)

    @cached_property
    def new_columns(self) -> dict[str, Kind]:
        """The kinds of the inputs that were absent, empty or constant in the baseline."""
        varied = (name for name, p in self.base.profiles.items() if p.kind != "constant")
        known, columns = {*self.base.ignored, *varied, *self.skipped}, self.table.summary.columns
        kinds = {c.name: c.kind for c in columns if c.kind in ("numeric", "categorical")}
        return {n: kinds[n] for n in input_names(list(kinds), self.options) if n not in known}

    @cached_property
    def monitored(self) -> MonitoredTable:
        # The baseline's repeated rows were counted on all its columns, skipped or not.
        typed = [*self.profiles, *self.base.columns]
        kinds = {profile.name: profile.read_as for profile in typed} | self.new_columns
        lost: dict[str, Any] = {
            role: None for role, name in self.design_columns.items() if name not in self.table.frame
        }
        return monitored_table(self.table, kinds, replace(self.options, **lost))

    @cached_property
    def labelled(self) -> int:
        """The number of rows whose target is not blank."""
        frame = self.monitored.frame
        return int(frame[self.target].notna().sum()) if self.target in frame else 0

    def joint_check(self, tolerance: float) -> JointCheck | None:
        """The test of whether the inputs together predict the target as well as in the baseline.

        The test is returned without being run. The result is None if the baseline was made by
        another version of kxray's models, or if --drop skips one of the inputs.
        """
        inputs = inputs_among(self.base.columns, self.base.model_columns)
        if self.base.estimator_version != ESTIMATOR_VERSION or self.skipped.intersection(inputs):
            return None
        present = [name for name in (*inputs, *self.new_columns) if name in self.monitored.frame]
        return JointCheck(self.base, self.monitored, present, self.options, tolerance)
