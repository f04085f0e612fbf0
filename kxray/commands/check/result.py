"""What `check` returns."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from kxray.commands.check.options import CheckOptions
from kxray.core import Estimate, Status
from kxray.core.files import write_file
from kxray.metrics.table import MetricName
from kxray.monitor.findings import Finding, Trace
from kxray.monitor.joint_changes import JointInformation, ScoreComparison
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.gates.status import EXIT_STATUS
from kxray.reporting.result import UNMASKED, Result, Run


@dataclass(frozen=True)
class CheckedColumn:
    """Whether an input column passed, and how well it predicts the target by itself.

    `baseline` and `current` are its generalized R², 1 − exp(−2I), in the baseline and in the
    checked table, where I is its mutual information with the target. None means not measured.
    """

    column: str
    status: Status
    baseline: float | None
    current: float | None


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    """The outcome of `check`: its `status`, and the `findings` that made it fail.

    `undecided` gives the reasons, if any, why there was too little data for the table to pass.
    """

    run: Run[CheckOptions]
    status: Status
    findings: tuple[Finding, ...]
    undecided: tuple[str, ...]
    target: str | None
    baseline_rows: int
    labelled_rows: int
    information: JointInformation | None
    columns: tuple[CheckedColumn, ...]
    metrics: dict[MetricName, ScoreComparison | None] | None = None  # None where not measured
    period: str | None = None
    row_count: Trace | None = None
    expected: dict[MetricName, Estimate | None] | None = None  # of the model, without labels
    realised: dict[MetricName, Estimate | None] | None = None  # on the rows that have them
    accepted: bool | None = None  # with --accept, whether the delivery was added to the baseline
    _requested_metrics: tuple[MetricName, ...] = ()  # by --metric, here or for the baseline
    _text: str = field(default="", compare=False, metadata=UNMASKED)  # of that file, until written

    def _stored_if(self, has_passed: bool) -> Self:
        if self.accepted and has_passed:
            write_file(str(self.run.options.baseline), self._text)
        return replace(self, accepted=self.accepted and has_passed, _text="")

    def _exit_status(self) -> int:
        return EXIT_STATUS[self.status]

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.findings)

    def _document(self) -> Document:
        from kxray.commands.check.view import view

        return view(self)
