"""A whole report for people: a result's document, with what every report adds to it."""

from dataclasses import dataclass

from kxray.core import Options
from kxray.reporting.document import Document, WarningList
from kxray.reporting.gates.report import JudgedResult, Judgement
from kxray.reporting.result import Run
from kxray.reporting.wording import counted


@dataclass(frozen=True)
class Page:
    """A document with its run, exit status and requirements: all that a renderer needs.

    `run` is None for a job that could not run. `parts` are the pages of a batch's jobs.
    """

    document: Document
    exit_status: int
    run: Run[Options] | None = None
    judgements: tuple[Judgement, ...] = ()
    own_status: int = 0  # the exit status without requirements and parts
    parts: tuple["Page", ...] = ()

    @property
    def subject(self) -> str:
        """The name of the source, and how many of its rows were used."""
        if self.run is None or self.parts:
            return self.run.input.source if self.run else ""
        summary = self.run.input
        used = f"{summary.rows_used:,} of " if summary.rows_used != summary.rows else ""
        return f"{summary.source}, {used}{counted(summary.rows, 'row')}"

    @property
    def is_gate(self) -> bool:
        """Whether anything was judged, so that the page should show a pass or a failure."""
        return bool(self.exit_status or self.judgements or self.parts)

    @property
    def finding(self) -> str:
        """Why it did not pass, or else its headline."""
        unmet = [
            f"{judgement.text}." for judgement in self.judgements if judgement.status != "pass"
        ]
        return " ".join([self.document.headline] * bool(self.own_status or not unmet) + unmet)

    @property
    def warnings(self) -> WarningList:
        """The warnings to print after the document: none if it places them itself."""
        return WarningList(self.run.warnings if self.run and not self.document.has_sections else ())


def compose(report: JudgedResult) -> Page:
    result = report.result
    parts = result._parts()
    own_status = 0 if parts else result._exit_status()
    return Page(
        result._document(), report.exit_status, result.run, report.judgements, own_status, parts
    )
