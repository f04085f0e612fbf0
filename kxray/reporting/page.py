"""A whole report for people: a result's document, with what every report adds to it."""

from dataclasses import dataclass

from kxray.core import Options
from kxray.reporting.document import Document, WarningList
from kxray.reporting.gates.report import JudgedResult, Judgement
from kxray.reporting.result import Run
from kxray.reporting.wording import counted


@dataclass(frozen=True)
class Page:
    """Everything needed to render one report: its content, exit status and judged requirements.

    `run` records the command and its input, and is None for a job that could not run. If the report
    covers a batch of jobs, `parts` holds a page for each job.
    """

    document: Document
    exit_status: int
    run: Run[Options] | None = None
    judgements: tuple[Judgement, ...] = ()
    own_status: int = 0  # the exit status without requirements and parts
    parts: tuple["Page", ...] = ()

    @property
    def subject(self) -> str:
        """A subtitle that names the data, such as "sales.csv, 900 of 1,000 rows" if 900 were used.

        A batch gives only the name of its source, and a job that could not run gives "".
        """
        if self.run is None or self.parts:
            return self.run.input.source if self.run else ""
        summary = self.run.input
        used = f"{summary.rows_used:,} of " if summary.rows_used != summary.rows else ""
        return f"{summary.source}, {used}{counted(summary.rows, 'row')}"

    @property
    def is_gate(self) -> bool:
        """Whether the page shows a pass or fail status.

        It does if it has requirements, a batch of jobs or a nonzero exit status.
        """
        return bool(self.exit_status or self.judgements or self.parts)

    @property
    def finding(self) -> str:
        """The outcome on one line: the requirements that did not pass, or else the headline.

        If the command's own exit status is nonzero, the headline precedes those requirements.
        """
        unmet = [
            f"{judgement.text}." for judgement in self.judgements if judgement.status != "pass"
        ]
        return " ".join([self.document.headline] * bool(self.own_status or not unmet) + unmet)

    @property
    def warnings(self) -> WarningList:
        """The warnings to print after the document.

        The list is empty for a document with headings, which includes the warnings itself.
        """
        return WarningList(self.run.warnings if self.run and not self.document.has_sections else ())


def compose(report: JudgedResult) -> Page:
    result = report.result
    parts = result._parts()
    own_status = 0 if parts else result._exit_status()
    return Page(
        result._document(), report.exit_status, result.run, report.judgements, own_status, parts
    )
