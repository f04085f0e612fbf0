from kxray.analyses.scenario import ScenarioResult
from kxray.views.document import Document, Table
from kxray.views.wording import counted

_ROWS_SHOWN = 20
_COLUMNS_SHOWN = 6


def raw(result: ScenarioResult) -> str:
    return result.to_csv()


def view(result: ScenarioResult) -> Document:
    settings = result.run.settings
    how = "each column apart" if settings["independent"] else "whole rows at a time"
    changes = ", ".join((*settings["set"], *settings["range"]))
    headline = (
        f"Drew {counted(len(result.rows), 'row')} of {counted(len(result.columns), 'column')}, "
        f"{how}{f', with {changes}' if changes else ''}."
    )
    corner = Table(
        result.columns[:_COLUMNS_SHOWN],
        [[cell or "" for cell in row[:_COLUMNS_SHOWN]] for row in result.rows[:_ROWS_SHOWN]],
        title="The first rows and columns",
        note="The CSV and JSON formats hold them all.",
    )
    return Document("Scenario", headline, [corner])
