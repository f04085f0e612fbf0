"""The part of a comparison that table and feed baselines share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from kxray.commands.check import structure
from kxray.commands.check.joint import JointCheck, JointOutcome
from kxray.core import Kind, Notice, Options, Role
from kxray.core.version import ESTIMATOR_VERSION
from kxray.data.dataset import RawTable
from kxray.monitor.findings import Finding, Trace
from kxray.monitor.joint import inputs_among
from kxray.monitor.record import Baseline, ColumnProfile
from kxray.monitor.table import MonitoredTable, design_columns, monitored_table


@dataclass(frozen=True, kw_only=True)
class Comparison(ABC):
    base: Baseline
    table: RawTable
    options: Options
    skipped: frozenset[str]
    tolerance: float
    inputs_only: bool

    @cached_property
    @abstractmethod
    def findings(self) -> tuple[Finding, ...]: ...

    @cached_property
    @abstractmethod
    def undecided(self) -> tuple[str, ...]: ...

    @cached_property
    @abstractmethod
    def joint(self) -> JointOutcome | None: ...

    @abstractmethod
    def r2_alone(self) -> dict[str, float]:
        """Each column's generalized R² for the target."""

    @abstractmethod
    def notices(self) -> Iterator[Notice]:
        """What was not checked well, and what has changed without being a fault."""

    @cached_property
    def blind_spots(self) -> tuple[str, ...]:
        return ()

    @property
    def period(self) -> str | None:
        return None

    def row_count(self) -> Trace | None:
        return None

    @property
    def target(self) -> str | None:
        return self.base.target_name

    @cached_property
    def inputs(self) -> list[ColumnProfile]:
        """The watched inputs, less any that a feed has dropped and that this table lacks too."""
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
        kinds = structure.new_inputs(self.base, self.table, self.options)
        return {name: kind for name, kind in kinds.items() if name not in self.skipped}

    @cached_property
    def monitored(self) -> MonitoredTable:
        # A feed's repeated rows were counted on all its columns, skipped or not.
        typed = [*self.profiles, *(self.base.columns if self.base.feed else ())]
        kinds = {profile.name: profile.read_as for profile in typed} | self.new_columns
        lost: dict[str, Any] = {
            role: None for role, name in self.design_columns.items() if name not in self.table.frame
        }
        return monitored_table(self.table, kinds, replace(self.options, **lost))

    @cached_property
    def labelled(self) -> int:
        frame = self.monitored.frame
        return int(frame[self.target].notna().sum()) if self.target in frame else 0

    @cached_property
    def structure_findings(self) -> list[Finding]:
        needed = [*(profile.name for profile in self.inputs), *self.design_columns.values()]
        return [
            *structure.missing_columns(list(dict.fromkeys(needed)), self.base, self.table),
            *structure.retyped_columns(self.profiles, self.table),
        ]

    def joint_check(self) -> JointCheck | None:
        """The test of joint information; None if its learners or inputs are not the baseline's."""
        inputs = inputs_among(self.base.columns, self.base.model_columns)
        if self.base.estimator_version != ESTIMATOR_VERSION or self.skipped.intersection(inputs):
            return None
        present = [name for name in (*inputs, *self.new_columns) if name in self.monitored.frame]
        return JointCheck(self.base, self.monitored, present, self.options, self.tolerance)
