"""What `check` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from kxray.commands.check.options import CheckOptions
from kxray.core import Estimate, Status
from kxray.drift.findings import Finding, Trace
from kxray.drift.power import LEVEL
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.gates.status import EXIT_STATUS
from kxray.reporting.result import Result, Run
from kxray.stats.significance import holm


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

    run: Run[CheckOptions]
    status: Status
    findings: tuple[Finding, ...]
    undecided: tuple[str, ...]
    target: str | None
    baseline_rows: int
    labelled_rows: int
    information: JointInformation | None
    columns: tuple[CheckedColumn, ...]
    metrics: dict[MetricName, Scores | None] | None = None  # None for one that was not measured
    period: str | None = None
    row_count: Trace | None = None
    expected: dict[MetricName, Estimate | None] | None = None  # of the model, without labels
    realised: dict[MetricName, Estimate | None] | None = None  # on the rows that have them

    def _exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.findings)

    def _document(self) -> Document:
        from kxray.commands.check.view import view

        return view(self)


def confirmed(suspected: Sequence[Finding], tests: int, tolerance: float) -> list[Finding]:
    """Those large enough, and significant among `tests` tests of which the rest raised nothing."""
    p_values = [finding.p_value or 0.0 for finding in suspected]
    adjusted = holm(p_values + [1.0] * (tests - len(p_values)))
    return [
        replace(finding, p_value=p_value)
        for finding, p_value in zip(suspected, adjusted, strict=False)
        if p_value <= LEVEL and finding.size > tolerance
    ]
