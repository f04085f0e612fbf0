"""The report of `scenario`."""

from kxray.commands.scenario.result import ScenarioResult
from kxray.reporting.document import Document, ReportTable
from kxray.reporting.wording import counted

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = 6


def view(result: ScenarioResult) -> Document:
    options = result.run.options
    how = "each column independently" if options.independent else "whole rows at a time"
    changes = ", ".join((*options.set, *options.range))
    headline = (
        f"Drew {counted(len(result.rows), 'row')} of {counted(len(result.columns), 'column')}, "
        f"{how}{f', with {changes}' if changes else ''}."
    )
    corner = ReportTable(
        result.columns[:_COLUMNS_SHOWN],
        [[cell or "" for cell in row[:_COLUMNS_SHOWN]] for row in result.rows[:_ROWS_SHOWN]],
        title="The first rows and columns",
        note="The CSV and JSON formats hold them all.",
    )
    return Document("Scenario", headline, [corner])
