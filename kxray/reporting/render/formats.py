"""Chooses a format, and loads only that one."""

import json
from importlib import import_module
from pathlib import PurePath

from kxray.core import InputError
from kxray.core.vocabulary import Format
from kxray.reporting.gates.report import Report
from kxray.reporting.page import compose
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


def render(report: Report, form: Format, screen: Terminal) -> str:
    if form == "json":
        return json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n"
    if form == "csv":
        from kxray.reporting.render import long_csv

        return long_csv.render(report.to_dict())
    if form == "table":
        from kxray.reporting.render import terminal

        return terminal.render(compose(report), screen)
    text: str = import_module(f"kxray.reporting.render.{form}").render(compose(report))
    return text
