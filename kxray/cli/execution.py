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
from kxray.commands.output import Format, reporting_options
from kxray.core import InputError, did_you_mean
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import printable
from kxray.core.spreadsheets import write_csv
from kxray.gates.report import Report
from kxray.gates.schema import report_schema
from kxray.gates.status import DONE, WORDS
from kxray.jobs.job import Job, diagnose, plan
from kxray.render import formats
from kxray.render.text import Screen, printable_lines
from kxray.views.page import compose, raw_text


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
    asked = {
        option.name: option.checked(given.pop(option.name))
        for option in reporting_options(command)
        if option.name in given
    }
    deliveries, quiet = _deliveries(asked), "quiet" in asked
    job = plan(command, source, given, asked.get("require", ()), asked.get("fail_on", ()))
    files = [delivery.output for delivery in deliveries if delivery.output is not None]
    for position, file in enumerate(files):
        check_writable(file, [*_files_used(job), *files[:position]])
    with streams.progress(quiet), streams.dask_warnings(quiet):
        report = job.run()
    _deliver(report, deliveries, quiet)
    return report.exit_status


def print_schema(name: str, output: str | None) -> int:
    if name not in COMMANDS:
        raise InputError(f"There is no command '{name}'. {did_you_mean(name, COMMANDS)}")
    _write(json.dumps(report_schema(COMMANDS[name]), indent=2) + "\n", output)
    return DONE


def _deliveries(asked: dict[str, Any]) -> list[Delivery]:
    names = dict.fromkeys(asked.get("output", ["-"]))
    outputs = [None if name == "-" else name for name in names]
    if len(outputs) > 1 and asked.keys() & {"format", "json"}:
        raise InputError("With several -o, each name's ending decides its format. State no other.")
    stated, as_json = asked.get("format"), "json" in asked
    return [Delivery(formats.choose(stated, as_json, output), output) for output in outputs]


def _files_used(job: Job) -> list[str]:
    own = [*job.inputs, *job.outputs]
    if job.command.name != "batch":
        return own
    from kxray.jobs.config import files_used, read_config

    return [*own, *files_used(read_config(job.source))]


def _deliver(report: Report, deliveries: Sequence[Delivery], quiet: bool) -> None:
    shown = [_send(report, delivery) for delivery in deliveries]
    if not (any(shown) and streams.share_a_screen()):
        _remark(report, quiet, is_table=any(shown))


def _send(report: Report, delivery: Delivery) -> bool:
    """Returns whether the report went to standard output as a table."""
    on_stdout = delivery.output is None
    raw = raw_text(report.result) if delivery.form in ("table", "csv") else None
    is_table = delivery.form == "table" and raw is None and on_stdout
    for_spreadsheet = delivery.form == "csv" and not report.result.run.settings.get("exact")
    save = write_csv if for_spreadsheet else write_file
    if raw is not None:
        shown = printable_lines(raw) if on_stdout and sys.stdout.isatty() else raw
        _write(shown, delivery.output, save)
    elif is_table:
        screen = streams.screen()
        streams.emit(formats.render(report, "table", screen), screen.encoding)
    else:
        _write(formats.render(report, delivery.form, Screen()), delivery.output, save)
    return is_table


def _write(text: str, output: str | None, save: Callable[[str, str], None] = write_file) -> None:
    if output is None:
        streams.emit(text)
    else:
        with suppress(BrokenPipeError):
            save(output, text)


def _remark(report: Report, quiet: bool, is_table: bool) -> None:
    """Put warnings, and why the status is not zero, where a log or cron's mail shows them."""
    pressing = getattr(report.result, "_pressing", ())
    for notice in pressing if quiet else report.result.warnings:
        streams.tell(f"Warning: {printable(notice.message)} ({notice.code})")
    if not is_table and (unjudged := Report(report.result)).exit_status:
        whole = compose(unjudged)
        for page in (page for page in whole.parts or [whole] if page.exit_status):
            line = f"{page.document.title}: {page.finding}"
            streams.tell(f"{WORDS[page.exit_status].upper()} {printable(line)}")
    for judged in report.judgements:
        if judged.status != "pass" or not (quiet or is_table):
            streams.tell(f"{judged.status.upper()} {printable(judged.text)}")
