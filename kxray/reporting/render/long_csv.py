"""The report as CSV, a row a figure. Its paths are those of `--require`."""

from typing import Any

from kxray.core.safe_text import printable
from kxray.core.spreadsheets import csv_text
from kxray.reporting.gates.paths import ESTIMATE_KEYS, format_path, is_estimate, leaves


def render(report: dict[str, Any]) -> str:
    rows = [["path", *ESTIMATE_KEYS]]
    # How each column was read is what `inspect` finds, and mere background elsewhere.
    sections = ["input"] * (report["command"] == "inspect") + ["warnings", "requirements"]
    content = report["result"] | {key: report[key] for key in sections}
    for path, leaf in leaves(content):
        figures = leaf.values() if is_estimate(leaf) else (leaf, None, None)
        rows.append([_cell(value) for value in (format_path(path), *figures)])
    return csv_text(rows)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return printable(value) if isinstance(value, str) else value
