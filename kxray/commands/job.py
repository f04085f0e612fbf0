"""A job, which is one command with its source, options and requirements."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from kxray.commands.command import TABLE_ARGUMENT, Command
from kxray.commands.locking import locked
from kxray.core import InputError, Options
from kxray.core.safe_text import without_passwords
from kxray.reporting.gates.report import JudgedResult, judge
from kxray.reporting.gates.rules import GateRule, read_rule
from kxray.reporting.gates.schema import gated_schema
from kxray.reporting.gates.status import BAD_INPUT, DONE, FAULT


@dataclass(frozen=True)
class Job:
    """A command with its source, checked options and requirements, ready to run."""

    command: Command
    source: Any  # a path or, from Python, a table
    options: Options
    rules: tuple[GateRule, ...] = ()
    fail_on: tuple[str, ...] = ()
    folder: Path | None = None  # where the files of second tables are, if not the working folder

    def run(self) -> JudgedResult:
        """Run the command, and return its result with the outcomes of the requirements.

        Requirements are judged before personal values are masked. A file that the command stores,
        such as a baseline, is written last, and only if everything has passed.
        """
        from kxray.io.databases.opening import with_tables_found  # these load pandas
        from kxray.reporting.masking.results import masking

        if self.command.argument != TABLE_ARGUMENT:  # a batch's jobs mask their own reports
            return judge(self.command.run(self.source, self.options), self.rules, self.fail_on)
        options = with_tables_found(self.options, self.source, self._as_path)
        with locked(self.stored_file):
            with masking(self.source, options) as run:
                report = run.masked(judge(self.command.run(self.source, options), self.rules))
            on_warnings = judge(report.result, (), self.fail_on).judgements
            report = replace(report, judgements=(*report.judgements, *on_warnings))
            return replace(report, result=report.result._stored_if(report.exit_status == DONE))

    @property
    def stored_file(self) -> str | None:
        return self.command.stored_file(self.options)

    @property
    def files_used(self) -> list[str]:
        """The files that it reads or writes, besides its report."""
        return self.options.with_second_tables(self._as_path).files_used(self.source)

    def _as_path(self, name: str) -> str:
        return name if self.folder is None else in_folder(name, self.folder)


def in_folder(file: str, folder: Path) -> str:
    """The path resolved against `folder`. A URL is returned unchanged."""
    return file if "://" in file else str(folder / Path(file).expanduser())


def plan(
    command: Command,
    source: str,
    given: dict[str, Any],
    require: Sequence[str],
    fail_on: Sequence[str],
) -> Job:
    """The job for a command, after validating its options and requirements without reading data."""
    options = command.read_options(given)
    schema = gated_schema(command.result_type) if require else {}
    rules = tuple(read_rule(rule, schema) for rule in require)
    if any(option.name == "metric" for option in command.options):
        for rule in rules:
            _check_metric_is_reported(rule, options)
    return Job(command, source, replace(options, is_gated=bool(rules)), rules, tuple(fail_on))


def _check_metric_is_reported(rule: GateRule, options: Options) -> None:
    """Refuse a requirement on a metric that these options would not report."""
    from kxray.metrics.table import DEFAULT_METRICS

    usual = {metric.name for metric in DEFAULT_METRICS}
    for before, step in pairwise(rule.path):
        if (
            before == "metrics"
            and isinstance(step, str)
            and not (step in usual or options.asks_for(step))
        ):
            raise rule.error(f"{step} is reported only on request. Add --metric {step}.")


def describe_error(error: Exception) -> tuple[int, str]:
    """The exit status and message for an exception. With KXRAY_DEBUG, a bug is raised again."""
    if isinstance(error, InputError):
        return BAD_INPUT, str(error)
    if isinstance(error, MemoryError):
        return BAD_INPUT, "Out of memory. Use fewer rows with --max-rows, or fewer columns."
    if os.environ.get("KXRAY_DEBUG"):
        raise error
    cause = without_passwords(str(error)).strip().partition("\n")[0][:200]
    return FAULT, (
        f"A fault in kxray ({type(error).__name__}: {cause}). "
        "Please report it, with what KXRAY_DEBUG=1 prints."
    )
