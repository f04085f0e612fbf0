"""What `check` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kxray.core import Estimate, Result, Status
from kxray.drift.power import LEVEL
from kxray.metrics.table import MetricName
from kxray.stats.significance import holm

Code = Literal[
    "missing_column",
    "retyped_column",
    "emptied_column",
    "constant_column",
    "changed_unit",
    "out_of_range",
    "new_codes",
    "swapped_codes",
    "new_class",
    "missing_class",
    "lost_signal",
    "gained_signal",
    "reversed",
    "changed_relation",
    "broken_link",
]


@dataclass(frozen=True)
class Finding:
    """A reason to fail. `size` runs from 0 to 1; `p_value` is corrected, and None for a fact."""

    code: Code
    columns: tuple[str, ...]
    message: str
    size: float
    p_value: float | None


@dataclass(frozen=True)
class CheckedColumn:
    """`baseline` and `current` are the generalized R² of the column alone, from its bins."""

    column: str
    status: Status
    baseline: float | None
    current: float | None


@dataclass(frozen=True)
class JointInformation:
    """What quick learners found in all the inputs, in nats, with `rows` rows on both sides."""

    rows: int
    baseline: Estimate
    current: Estimate


@dataclass(frozen=True)
class Scores:
    """One of the baseline's metrics, as the same learners reached it."""

    baseline: Estimate
    current: Estimate


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    """`undecided` gives the reasons, if any, why the table could not have passed."""

    status: Status
    findings: tuple[Finding, ...]
    undecided: tuple[str, ...]
    target: str
    baseline_rows: int
    labelled_rows: int
    information: JointInformation | None
    columns: tuple[CheckedColumn, ...]
    metrics: dict[MetricName, Scores | None] | None = None  # None for one that was not measured

    def _verdict(self) -> Status:
        return self.status


def named_in(findings: Sequence[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.columns}


def confirmed(suspected: Sequence[Finding], tests: int, tolerance: float) -> list[Finding]:
    """Those large enough, and significant among `tests` tests of which the rest raised nothing."""
    p_values = [finding.p_value or 0.0 for finding in suspected]
    adjusted = holm(p_values + [1.0] * (tests - len(p_values)))
    return [
        replace(finding, p_value=p_value)
        for finding, p_value in zip(suspected, adjusted, strict=False)
        if p_value <= LEVEL and finding.size > tolerance
    ]
