"""A whole report for people: a result's document, with what every report adds to it."""

from dataclasses import dataclass

from kxray.core import Options
from kxray.reporting.document import Cautions, Document
from kxray.reporting.gates.report import Judgement, Report
from kxray.reporting.result import Run
from kxray.reporting.wording import counted


@dataclass(frozen=True)
class Page:
    """`run` is None for a job that could not run. `parts` are the jobs of a batch."""

    document: Document
    exit_status: int
    run: Run[Options] | None = None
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
    parts = result._parts()
    own_status = 0 if parts else result._exit_status()
    return Page(
        result._document(), report.exit_status, result.run, report.judgements, own_status, parts
    )
