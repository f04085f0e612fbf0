"""Runs one command and writes its report."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kxray.cli import streams
from kxray.commands import COMMAND_NAMES, command_named
from kxray.commands.command import Command
from kxray.commands.job import describe_error, plan
from kxray.commands.output import OutputOptions, reporting_options
from kxray.core import InputError, did_you_mean
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import printable
from kxray.core.spreadsheets import write_csv
from kxray.core.vocabulary import Format
from kxray.reporting.gates.report import JudgedResult
from kxray.reporting.gates.schema import report_schema
from kxray.reporting.gates.status import DONE, STATUS_NAMES
from kxray.reporting.page import compose
from kxray.reporting.render import formats
from kxray.reporting.render.text import Terminal, printable_lines


@dataclass(frozen=True)
class Destination:
    """Where a report is written, and in which format."""

    form: Format
    output: str | None  # None for standard output


def exit_status_of(work: Callable[[], int]) -> int:
    """Call `work` and return its exit status. If it raises, print the error and return its code."""
    try:
        return work()
    except Exception as error:
        status, message = describe_error(error)
        streams.write_stderr_line(f"Error: {message}")
        return status


def execute(command: Command, source: str, given: dict[str, Any]) -> int:
    """Check the options, run the command, write its reports, and return the exit status."""
    requested = OutputOptions(
        **{
            option.name: option.checked(given.pop(option.name))
            for option in reporting_options(command)
            if option.name in given
        }
    )
    destinations, quiet = _destinations(requested), requested.quiet
    job = plan(command, source, given, requested.require, requested.fail_on)
    files = [destination.output for destination in destinations if destination.output is not None]
    for position, file in enumerate(files):
        check_writable(file, [*job.files_used, *files[:position]])
    with streams.progress(quiet), streams.dask_warnings(quiet):
        report = job.run()
    _write_reports(report, destinations, requested)
    return report.exit_status


def print_schema(name: str, output: str | None) -> int:
    if name not in COMMAND_NAMES:
        raise InputError(f"There is no command '{name}'. {did_you_mean(name, COMMAND_NAMES)}")
    command = command_named(name)
    schema = report_schema(name, command.summary, command.result_type)
    _write(json.dumps(schema, indent=2) + "\n", output)
    return DONE


def _destinations(requested: OutputOptions) -> list[Destination]:
    names = dict.fromkeys(requested.output)
    outputs = [None if name == "-" else name for name in names]
    if len(outputs) > 1 and (requested.format or requested.json):
        raise InputError("With several -o, each name's ending decides its format. State no other.")
    return [
        Destination(formats.choose(requested.format, requested.json, output), output)
        for output in outputs
    ]


def _write_reports(
    report: JudgedResult, destinations: Sequence[Destination], requested: OutputOptions
) -> None:
    shown = [_write_report(report, destination, requested.details) for destination in destinations]
    if not (any(shown) and streams.share_a_destination()):
        _report_to_stderr(report, requested.quiet, is_table=any(shown))


def _write_report(report: JudgedResult, destination: Destination, details: bool) -> bool:
    """Write the report, and return whether it went to standard output as a table."""
    on_stdout = destination.output is None
    raw = report.result._raw_text() if destination.form in ("table", "csv") else None
    is_table = destination.form == "table" and raw is None and on_stdout
    for_spreadsheet = destination.form == "csv" and report.result._is_for_spreadsheets()
    save = write_csv if for_spreadsheet else write_file
    if raw is not None:
        shown = printable_lines(raw) if on_stdout and sys.stdout.isatty() else raw
        _write(shown, destination.output, save)
    elif is_table:
        terminal = replace(streams.terminal(), one_screen=not details)
        streams.write_stdout(formats.render(report, "table", terminal), terminal.encoding)
    else:
        _write(formats.render(report, destination.form, Terminal()), destination.output, save)
    return is_table


def _write(text: str, output: str | None, save: Callable[[str, str], None] = write_file) -> None:
    if output is None:
        streams.write_stdout(text)
    else:
        with suppress(BrokenPipeError):
            save(output, text)


def _report_to_stderr(report: JudgedResult, quiet: bool, is_table: bool) -> None:
    """Print the warnings, the causes of failure and the requirements' outcomes to standard error.

    If `quiet`, only urgent warnings and failures are printed. `is_table` means that the report went
    to standard output as text, so that its finding and passed requirements are not repeated.
    """
    for notice in report.result._urgent_warnings() if quiet else report.result.warnings:
        streams.write_stderr_line(f"Warning: {printable(notice.message)} ({notice.code})")
    if not is_table and (without_requirements := JudgedResult(report.result)).exit_status:
        full_page = compose(without_requirements)
        for page in (page for page in full_page.parts or [full_page] if page.exit_status):
            line = f"{page.document.title}: {page.finding}"
            streams.write_stderr_line(f"{STATUS_NAMES[page.exit_status].upper()} {printable(line)}")
    for judgement in report.judgements:
        if judgement.status != "pass" or not (quiet or is_table):
            streams.write_stderr_line(f"{judgement.status.upper()} {printable(judgement.text)}")
