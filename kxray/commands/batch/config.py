"""Reads a batch's TOML file, and refuses any mistake in it before a job runs."""

import os
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from glob import iglob
from itertools import islice
from pathlib import Path
from typing import Any

from kxray.commands import COMMAND_NAMES, command_named
from kxray.commands.command import Command
from kxray.commands.job import Job, in_folder, plan
from kxray.commands.output import OutputOptions
from kxray.commands.shared import PREDICTIONS
from kxray.core import InputError, did_you_mean
from kxray.core.addresses import exists, split_table
from kxray.core.declarations import Option
from kxray.core.option_types import FOLDER_OR_NAME
from kxray.core.safe_text import without_secrets
from kxray.reporting.gates.searches import can_warn

MOST_JOBS = 20_000  # a job counts once for each of its files; every report is held in memory
MOST_BYTES = 10_000_000

_JOB_COMMANDS = tuple(name for name in COMMAND_NAMES if name != "batch")
_JOB_KEYS = ("name", "command", "files", "require", "fail_on")
# If a job gives one option of such a pair, it takes neither from the defaults.
_ALTERNATIVES = ({"target", "target_where"}, {"table", "query"})
_COMPARE_METRICS = (
    *("r2", "rmse", "accuracy", "log_loss", "auc", "average_precision"),
    *("zero_one", "log", "squared", "absolute", "cost"),
)
_FILES = Option(name="files", repeats=True, help="The files to run on.")


@dataclass(frozen=True)
class BatchEntry:
    """One job on one file. `source` is the path relative to the config, `job.source` absolute."""

    name: str
    source: str
    job: Job
    is_only_file: bool = True  # the only file of its job
    unmatched: bool = False  # `source` is a glob that matched nothing


def read_config(path: str) -> list[BatchEntry]:
    try:
        return list(_entries(_load(Path(path).expanduser()), Path(path).expanduser().parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def files_used(entries: Sequence[BatchEntry]) -> list[str]:
    """The files that the jobs read or write, which a report or history must not overwrite."""
    return [file for entry in entries for file in entry.job.files_used]


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Name a TOML file of jobs.") from None
    if len(content) > MOST_BYTES:
        raise InputError(
            f"a config may have {MOST_BYTES / 1e6:,.0f} MB, and this has more. Name a TOML file of "
            "jobs, or split it into several batches."
        )
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not TOML in UTF-8: {error}.") from None


def _entries(config: dict[str, Any], folder: Path) -> Iterator[BatchEntry]:
    for key in config.keys() - {"defaults", "job"}:
        raise InputError(f"unknown key '{key}'. Keys belong under [defaults] or a [[job]].")
    defaults, tables = config.get("defaults", {}), config.get("job")
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise InputError("there are no jobs. Start each with the line [[job]].")
    if not isinstance(defaults, dict):
        raise InputError("defaults must be one table. Start it with the line [defaults].")
    _check_count(len(tables))
    defaults = _with_underscores(defaults)
    _refuse_unknown(defaults, [command_named(name) for name in _JOB_COMMANDS], "[defaults]")
    names = [str(table.get("name", f"job {n}")) for n, table in enumerate(tables, start=1)]
    uses, planned = Counter(names), 0
    commands = {str((defaults | table).get("command")) for table in tables}
    for name, table in zip(names, tables, strict=True):
        try:
            if uses[name] > 1:
                raise InputError("two jobs have this name. Give each its own.")
            inherited = _defaults_for(defaults, table, commands)
            entries = _entries_of_job(name, _with_underscores(table), inherited, folder.absolute())
            _check_count(planned := planned + len(entries))
        except InputError as error:
            raise InputError(f"job '{name}': {error}") from None
        yield from entries


def _check_count(jobs: int) -> None:
    if jobs > MOST_JOBS:
        raise InputError(
            f"the batch has more than {MOST_JOBS:,} jobs, counting one for each file. "
            "Narrow the globs in 'files', or split the config into several batches."
        )


def _defaults_for(
    defaults: dict[str, Any], table: dict[str, Any], commands: set[str]
) -> dict[str, Any]:
    """The defaults that apply to the job `table`, in a batch whose jobs run `commands`.

    A code in `fail-on` is meant for the jobs whose command looks for that problem, if any does.
    In configs of format 1, predictions under [defaults] are not meant for `baseline`, and a single
    `metric` there is meant only for the `compare` jobs, if there are any.
    """
    command = str((defaults | table).get("command"))
    fail_on = [
        code
        for code in _combined("fail_on", defaults)
        if can_warn(command, code) or not any(can_warn(other, code) for other in commands)
    ]
    defaults = defaults | {"fail_on": fail_on}
    if command == "baseline":
        defaults = {key: value for key, value in defaults.items() if key not in PREDICTIONS}
    if "compare" in commands - {command} and defaults.get("metric") in _COMPARE_METRICS:
        return {key: value for key, value in defaults.items() if key != "metric"}
    return defaults


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    keys = [key.replace("-", "_") for key in table]
    for key in (key for key in keys if keys.count(key) > 1):
        raise InputError(f"'{key}' is given twice, once with hyphens. Keep one.")
    return dict(zip(keys, table.values(), strict=True))


def _refuse_unknown(table: dict[str, Any], commands: Sequence[Command], place: str) -> None:
    known = {*_JOB_KEYS, *(option.name for command in commands for option in command.options)}
    for key in (key for key in table if key not in known):
        if key in (option.name for option in OutputOptions.accepted()):
            raise InputError(f"a batch has one report, so give --{key} to 'kxray batch' itself.")
        raise InputError(f"{place} has no key '{key}'. {did_you_mean(key, sorted(known))}")


def _entries_of_job(
    name: str, job_table: dict[str, Any], defaults: dict[str, Any], folder: Path
) -> list[BatchEntry]:
    replaced = {key for pair in _ALTERNATIVES if job_table.keys() & pair for key in pair}
    defaults = {key: value for key, value in defaults.items() if key not in replaced}
    table = defaults | job_table
    command = _command(table.get("command"))
    _refuse_unknown(job_table, [command], command.name)
    # A job's requirements are added to the defaults', so that none is silently overridden.
    require, fail_on = (_combined(gate, defaults, job_table) for gate in ("require", "fail_on"))
    given = {
        o.name: _with_absolute_paths(o, table[o.name], folder)
        for o in command.options
        if o.name in table
    }
    job = plan(command, "", given, require, fail_on)
    if not (patterns := _FILES.checked(table.get("files", []))):
        raise InputError('it has no files. Add a line like files = ["data/*.csv"].')
    sources: dict[str, bool] = {}
    for pattern in patterns:
        matches = _matches(pattern, folder)
        if matches and given.get("period") == "file":  # together they are one history
            matches = [pattern]
        sources |= dict.fromkeys(matches or [pattern], bool(matches))
        _check_count(len(sources))
    if job.options.files_written and len(sources) > 1:
        raise InputError(f"{len(sources)} files would be stored in one output. Give each a job.")
    return [
        BatchEntry(
            name=name,
            source=without_secrets(source),
            job=replace(job, source=in_folder(source, folder), folder=folder),
            is_only_file=len(sources) == 1,
            unmatched=not matched,
        )
        for source, matched in sources.items()
    ]


def _combined(gate: str, *tables: dict[str, Any]) -> list[str]:
    checked = OutputOptions.declared(gate).checked
    return list(dict.fromkeys(rule for table in tables for rule in checked(table.get(gate, []))))


def _command(name: Any) -> Command:
    if name not in _JOB_COMMANDS:
        cause = "it has no command" if name is None else f"a job cannot run '{name}'"
        raise InputError(f"{cause}. {did_you_mean(str(name or ''), _JOB_COMMANDS)}")
    return command_named(name)


def _with_absolute_paths(option: Option, value: Any, folder: Path) -> Any:
    """An option's value, with any paths in it taken as relative to the config's folder."""
    if option.kind is FOLDER_OR_NAME:
        beside = in_folder(option.checked(value), folder)
        return beside if os.path.isdir(beside) else value  # noqa: PTH112
    if option.kind.names_table or not option.kind.file_access:  # the job finds its own tables
        return value
    if option.repeats:
        return [in_folder(file, folder) for file in option.checked(value)]
    return in_folder(option.checked(value), folder)


def _matches(pattern: str, folder: Path) -> list[str]:
    if "://" in pattern or exists(split_table(in_folder(pattern, folder))[0]):
        return [pattern]
    matched = iglob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
    # Check the count before duplicates from `**` are removed, or a truncated list could be mistaken
    # for a complete one.
    _check_count(len(matches := sorted(islice(matched, MOST_JOBS + 1))))
    return matches
