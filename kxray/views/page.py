"""A whole report for people: a result's document, with what every report adds to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from kxray.core.result import Result, Run
from kxray.gates.report import Judgement, Report
from kxray.views.document import Document
from kxray.views.wording import counted


@dataclass(frozen=True)
class Page:
    """`run` is None for a job that could not run. `parts` are the jobs of a batch."""

    document: Document
    exit_status: int
    run: Run | None = None
    judgements: tuple[Judgement, ...] = ()
    own_status: int = 0  # the exit status without requirements and parts
    parts: tuple["Page", ...] = ()

    @property
    def subject(self) -> str:
        """What was read."""
        if self.run is None or self.parts:
            return self.run.input.source if self.run else ""
        read = self.run.input
        used = f"{read.rows_used:,} of " if read.rows_used != read.rows else ""
        return f"{read.source}, {used}{counted(read.rows, 'row')}"

    @property
    def is_gate(self) -> bool:
        """Whether passing means anything here."""
        return bool(self.exit_status or self.judgements or self.parts)

    @property
    def warnings(self) -> list[str]:
        notices = self.run.warnings if self.run else ()
        return [f"{notice.message} ({notice.code})" for notice in notices]


def compose(report: Report) -> Page:
    result = report.result
    view = _function(result, "view")
    assert view is not None
    parts = tuple(map(_part, getattr(result, "jobs", ())))
    own_status = 0 if parts else Report(result).exit_status
    return Page(view(result), report.exit_status, result.run, report.judgements, own_status, parts)


def raw_text(result: Result) -> str | None:
    """What the command prints in place of a report, if anything: rows, or names for a pipe."""
    raw = _function(result, "raw")
    return raw(result) if raw else None


def _function(result: Result, name: str) -> Callable[[Result], Any] | None:
    return getattr(import_module(f"kxray.views.{result.run.command}"), name, None)


def _part(job: Any) -> Page:
    title = f"{job.name}: {job.source}"
    if job._judged is None:
        return Page(Document(title, job.error, ()), job.exit_status, own_status=job.exit_status)
    page = compose(job._judged)
    return replace(page, document=replace(page.document, title=title))
