"""Runs one command and delivers its report."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kxray.cli import streams
from kxray.commands import COMMANDS
from kxray.commands.command import Command
from kxray.commands.job import diagnose, plan
from kxray.commands.output import OutputOptions, reporting_options
from kxray.core import InputError, did_you_mean
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import printable
from kxray.core.spreadsheets import write_csv
from kxray.core.vocabulary import Format
from kxray.reporting.gates.report import Report
from kxray.reporting.gates.schema import report_schema
from kxray.reporting.gates.status import DONE, WORDS
from kxray.reporting.page import compose
from kxray.reporting.render import formats
from kxray.reporting.render.text import Terminal, printable_lines


@dataclass(frozen=True)
class Delivery:
    form: Format
    output: str | None  # None for standard output


def guarded(work: Callable[[], int]) -> int:
    """The exit status of `work`, with a message in place of any traceback."""
    try:
        return work()
    except Exception as error:
        status, message = diagnose(error)
        streams.tell(f"Error: {message}")
        return status


def execute(command: Command, source: str, given: dict[str, Any]) -> int:
    asked = OutputOptions(
        **{
            option.name: option.checked(given.pop(option.name))
            for option in reporting_options(command)
            if option.name in given
        }
    )
    deliveries, quiet = _deliveries(asked), asked.quiet
    job = plan(command, source, given, asked.require, asked.fail_on)
    files = [delivery.output for delivery in deliveries if delivery.output is not None]
    for position, file in enumerate(files):
        check_writable(file, [*job.files_used, *files[:position]])
    with streams.progress(quiet), streams.dask_warnings(quiet):
        report = job.run()
    _deliver(report, deliveries, quiet)
    return report.exit_status


def print_schema(name: str, output: str | None) -> int:
    if name not in COMMANDS:
        raise InputError(f"There is no command '{name}'. {did_you_mean(name, COMMANDS)}")
    command = COMMANDS[name]
    schema = report_schema(name, command.summary, command.result_type)
    _write(json.dumps(schema, indent=2) + "\n", output)
    return DONE


def _deliveries(asked: OutputOptions) -> list[Delivery]:
    names = dict.fromkeys(asked.output)
    outputs = [None if name == "-" else name for name in names]
    if len(outputs) > 1 and (asked.format or asked.json):
        raise InputError("With several -o, each name's ending decides its format. State no other.")
    return [
        Delivery(formats.choose(asked.format, asked.json, output), output) for output in outputs
    ]


def _deliver(report: Report, deliveries: Sequence[Delivery], quiet: bool) -> None:
    shown = [_send(report, delivery) for delivery in deliveries]
    if not (any(shown) and streams.share_a_screen()):
        _remark(report, quiet, is_table=any(shown))


def _send(report: Report, delivery: Delivery) -> bool:
    """Returns whether the report went to standard output as a table."""
    on_stdout = delivery.output is None
    raw = report.result._raw_text() if delivery.form in ("table", "csv") else None
    is_table = delivery.form == "table" and raw is None and on_stdout
    for_spreadsheet = delivery.form == "csv" and report.result._is_for_spreadsheets()
    save = write_csv if for_spreadsheet else write_file
    if raw is not None:
        shown = printable_lines(raw) if on_stdout and sys.stdout.isatty() else raw
        _write(shown, delivery.output, save)
    elif is_table:
        screen = streams.screen()
        streams.emit(formats.render(report, "table", screen), screen.encoding)
    else:
        _write(formats.render(report, delivery.form, Terminal()), delivery.output, save)
    return is_table


def _write(text: str, output: str | None, save: Callable[[str, str], None] = write_file) -> None:
    if output is None:
        streams.emit(text)
    else:
        with suppress(BrokenPipeError):
            save(output, text)


def _remark(report: Report, quiet: bool, is_table: bool) -> None:
    """Put warnings, and why the status is not zero, where a log or cron's mail shows them."""
    for notice in report.result._urgent_warnings() if quiet else report.result.warnings:
        streams.tell(f"Warning: {printable(notice.message)} ({notice.code})")
    if not is_table and (unjudged := Report(report.result)).exit_status:
        whole = compose(unjudged)
        for page in (page for page in whole.parts or [whole] if page.exit_status):
            line = f"{page.document.title}: {page.finding}"
            streams.tell(f"{WORDS[page.exit_status].upper()} {printable(line)}")
    for judged in report.judgements:
        if judged.status != "pass" or not (quiet or is_table):
            streams.tell(f"{judged.status.upper()} {printable(judged.text)}")
