"""The report as CSV, a row a figure. Its paths are those of `--require`."""

import csv
import io
from typing import Any

from kxray.gates.paths import ENDS, is_estimate, leaves, spell
from kxray.render.text import printable


def render(report: dict[str, Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("path", *ENDS))
    content = report["result"] | {key: report[key] for key in ("warnings", "requirements")}
    for path, leaf in leaves(content):
        figures = leaf.values() if is_estimate(leaf) else (leaf, None, None)
        writer.writerow(map(_cell, (spell(path), *figures)))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    # A spreadsheet would run these as formulas.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
