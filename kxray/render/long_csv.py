"""The report as CSV, a row a figure. Its paths are those of `--require`."""

import csv
import io
from typing import Any

from kxray.core.safe_text import defused, printable
from kxray.gates.paths import ENDS, is_estimate, leaves, spell


def render(report: dict[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("path", *ENDS))
    # How each column was read is what `inspect` finds, and mere background elsewhere.
    sections = ["input"] * (report["command"] == "inspect") + ["warnings", "requirements"]
    content = report["result"] | {key: report[key] for key in sections}
    for path, leaf in leaves(content):
        figures = leaf.values() if is_estimate(leaf) else (leaf, None, None)
        writer.writerow(map(_cell, (spell(path), *figures)))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return defused(printable(value)) if isinstance(value, str) else value
