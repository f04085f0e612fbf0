"""A whole report for people: a result's document, with what every report adds to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from kxray.commands import COMMANDS
from kxray.core import Result, Run
from kxray.gates.report import Judgement, Report
from kxray.views.document import Cautions, Document
from kxray.views.wording import counted

if TYPE_CHECKING:
    from kxray.jobs.batch import JobRecord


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
    def finding(self) -> str:
        """Why it did not pass, or else its headline."""
        unmet = [f"{judged.text}." for judged in self.judgements if judged.status != "pass"]
        return " ".join([self.document.headline] * bool(self.own_status or not unmet) + unmet)

    @property
    def warnings(self) -> Cautions:
        """Unless the document has its own places for them."""
        return Cautions(self.run.warnings if self.run and not self.document.has_sections else ())


def compose(report: Report) -> Page:
    result = report.result
    parts = tuple(map(job_page, getattr(result, "jobs", ())))
    own_status = 0 if parts else Report(result).exit_status
    return Page(
        document_of(result), report.exit_status, result.run, report.judgements, own_status, parts
    )


def document_of(result: Result) -> Document:
    view = _function(result, "view")
    assert view is not None
    document: Document = view(result)
    return document


def raw_text(result: Result) -> str | None:
    """What the command prints in place of a report, if anything: rows, or names for a pipe."""
    raw = _function(result, "raw")
    return raw(result) if raw else None


def _function(result: Result, name: str) -> Callable[[Result], Any] | None:
    command = result.run.command
    module = COMMANDS[command].view if command in COMMANDS else None
    return getattr(import_module(module or f"kxray.views.{command}"), name, None)


def job_page(job: "JobRecord") -> Page:
    title = f"{job.name}: {job.source}"
    if job._judged is None:
        return Page(
            Document(title, job.error or "", ()), job.exit_status, own_status=job.exit_status
        )
    page = compose(job._judged)
    return replace(page, document=replace(page.document, title=title))
