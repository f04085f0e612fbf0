"""What `batch` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from kxray.commands.batch.options import BatchOptions
from kxray.commands.batch.trends import Trend
from kxray.core import Notice
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.gates.report import JudgedResult
from kxray.reporting.gates.searches import why_unchecked
from kxray.reporting.gates.status import most_severe
from kxray.reporting.page import Page, compose
from kxray.reporting.result import Result, Run


@dataclass(frozen=True)
class JobRecord:
    """The outcome of one job on one file: its JSON `report`, or else an `error` message."""

    name: str
    source: str
    exit_status: int
    report: Mapping[str, Any] | None
    error: str | None
    _judged_result: JudgedResult | None = field(default=None, repr=False)

    def _page(self) -> Page:
        title = f"{self.name}: {self.source}"
        if self._judged_result is None:
            document = Document(title, self.error or "", ())
            return Page(document, self.exit_status, own_status=self.exit_status)
        page = compose(self._judged_result)
        return replace(page, document=replace(page.document, title=title))


@dataclass(frozen=True, kw_only=True)
class BatchResult(Result):
    run: Run[BatchOptions]
    jobs: tuple[JobRecord, ...]
    trends: tuple[Trend, ...] | None = None
    _size_warnings: tuple[Notice, ...] = ()

    @property
    def exit_status(self) -> int:
        """The lowest nonzero exit status of any job, or 0 if all passed."""
        return most_severe(job.exit_status for job in self.jobs)

    def _exit_status(self) -> int:
        return self.exit_status

    def _parts(self) -> tuple[Page, ...]:
        return tuple(job._page() for job in self.jobs)

    def _urgent_warnings(self) -> tuple[Notice, ...]:
        """Warnings that the history file is growing too large.

        They are urgent because a cron job would otherwise report nothing until the file was
        refused.
        """
        return self._size_warnings

    def _all_warnings(self) -> tuple[Notice, ...]:
        of_jobs = (
            w for job in self.jobs if job._judged_result for w in job._judged_result.result.warnings
        )
        return (*self.warnings, *of_jobs)

    def _why_unchecked(self, code: str) -> str | None:
        results = (job._judged_result.result for job in self.jobs if job._judged_result)
        reasons = [why_unchecked(result, code) for result in results]
        return f"no job looked for it: {reasons[0]}" if reasons and all(reasons) else None

    def to_frame(self) -> pd.DataFrame:
        return frame_of([replace(job, report=None) for job in self.jobs]).drop(columns="report")

    def _document(self) -> Document:
        from kxray.commands.batch.view import view

        return view(self)
