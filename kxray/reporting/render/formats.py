"""Chooses a report's output format, and renders it."""

import json
from pathlib import PurePath

from kxray.core import InputError
from kxray.core.vocabulary import Format
from kxray.reporting.gates.report import JudgedResult
from kxray.reporting.page import compose
from kxray.reporting.render import junit, long_csv, markdown, terminal
from kxray.reporting.render.text import Terminal

_BY_ENDING: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".xml": "junit",
}
# Text under one of these names would be a file that nothing opens.
_NOT_WRITTEN = {".pdf", ".xlsx", ".xls", ".docx", ".png", ".svg", ".parquet", ".gz", ".zip"}


def choose(stated: Format | None, as_json: bool, output: str | None) -> Format:
    """The format from --format or --json or, failing those, from the output file's ending."""
    if as_json and stated not in (None, "json"):
        raise InputError(f"--json and --format {stated} disagree. Give one of them.")
    if as_json or stated:
        return stated or "json"
    ending = PurePath(output or "").suffix.lower()
    if ending in _NOT_WRITTEN:
        raise InputError(
            f"kxray does not write {ending} files. End the name in .txt, .json, .md, .csv, .html "
            "or .xml, or give --format."
        )
    return _BY_ENDING.get(ending, "table")


def render(report: JudgedResult, form: Format, device: Terminal) -> str:
    if form == "json":
        return json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n"
    if form == "csv":
        return long_csv.render(report.to_dict())
    if form == "table":
        return terminal.render(compose(report), device)
    if form == "html":
        from kxray.reporting.render import html  # loads Jinja

        return html.render(compose(report))
    if form == "markdown":
        return markdown.render(compose(report))
    return junit.render(compose(report))
