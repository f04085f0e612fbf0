"""A batch's history file, to which each run appends one JSON line for each job and file."""

import json
import os
import re
import sys
from array import array
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter

from kxray.commands.job import Job
from kxray.core import Estimate, InputError, Notice
from kxray.core.files import check_writable, writing
from kxray.reporting.gates.status import FAULT

FORMAT_VERSION = 1
MOST_BYTES = 1_000_000_000
RUNS_FOLLOWED = 90


@dataclass(frozen=True, kw_only=True)
class HistoryLine:
    """The record of one run of one job on one file.

    `figures` maps a number's path in the JSON report, such as "metrics.auc", to its estimate. A
    number that has no interval is stored with low = value = high.
    """

    time: str
    kxray_version: str
    name: str
    command: str
    source: str
    only_file: bool
    exit_status: int
    error: str | None
    figures: Mapping[str, Estimate]


_LINE = TypeAdapter(HistoryLine)
_UNREADABLE = (ValueError, TypeError, KeyError, ArithmeticError, RecursionError)


def without_cells(error: str, exit_status: int, job: Job) -> str:
    """An error message cut before anything that could be a table's cell, for the history file.

    It is cut at the first number, or the first quoted text that is not a file or column which the
    job itself names.
    """
    if exit_status == FAULT:
        return "A fault in kxray."
    options = job.options
    columns = (
        getattr(options, o.name) for o in job.command.options if o.metavar in ("COL", "COLS")
    )
    names = [name for given in columns for name in (given if isinstance(given, tuple) else [given])]
    known = (name for name in (*job.files_used, *names) if name and name != options.target_where)
    quoted = "".join(f"'{re.escape(name)}'|" for name in known)
    start = re.match(rf"""(?:{quoted}(?:line|row) [\d,]+|(?<=\w)'s |[^'"`<\d])*""", error)
    assert start
    return error if start[0] == error else f"{start[0].rstrip(' -+')} ..."


def check(path: str, inputs: Sequence[str]) -> None:
    """Raise `InputError` if the path is not writable, is not a history file, or is too large."""
    check_writable(path, inputs)
    if not (target := Path(path).expanduser()).exists():
        return
    with writing(path):
        if not (target.is_file() and _starts_as_history(target)):
            raise InputError(
                f"'{path}' is not a history file. Name a new file, or an earlier history."
            )
        if (size := target.stat().st_size) > MOST_BYTES:
            raise InputError(_too_large(path, size))


def warn_of_size(path: str) -> Iterator[Notice]:
    """A warning if the file has reached half of the size at which it would be refused."""
    if (size := Path(path).expanduser().stat().st_size) > MOST_BYTES / 2:
        yield Notice("history", (), _too_large(path, size))


def _too_large(path: str, size: int) -> str:
    return (
        f"The history '{path}' has {size / 1e6:,.0f} MB, and one of more than "
        f"{MOST_BYTES / 1e6:,.0f} MB is refused. Rename it to start a new one, or keep only its "
        f"last lines: trends use {RUNS_FOLLOWED} runs."
    )


def _starts_as_history(target: Path) -> bool:
    with target.open("rb") as file:
        return b'{"'.startswith(file.read(2))


def append(path: str, lines: Sequence[HistoryLine]) -> None:
    """Append all the lines or none, under a lock, since other runs may share the file."""
    records = ({"history_version": FORMAT_VERSION} | asdict(line) for line in lines)
    data = "".join(json.dumps(record, allow_nan=False) + "\n" for record in records).encode()
    with writing(path), Path(path).expanduser().open("a+b", buffering=0) as file:
        _lock(file)
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            # A killed run may have left an unfinished line, so start ours on a new one.
            data = data if file.read(1) == b"\n" else b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise


def read(path: str, latest: Sequence[HistoryLine]) -> tuple[list[list[HistoryLine]], list[Notice]]:
    """The recent history of the job of each line in `latest`, and a warning of unreadable lines.

    Each history is a list of lines, oldest first. A job that runs on a single file is matched by
    its name and command, so that the file's name may change. Other jobs must match in file too.
    """
    past_runs = [deque[tuple[int, bytes]](maxlen=RUNS_FOLLOWED) for _ in latest]
    pairs = list(zip(latest, past_runs, strict=True))
    by_file = {(current.name, current.command, current.source): runs for current, runs in pairs}
    by_job = {(current.name, current.command): runs for current, runs in pairs if current.only_file}
    skipped = array("L")  # compact, since every line may be among them
    with writing(path), Path(path).expanduser().open("rb") as file:
        _lock(file)
        for number, text in enumerate(file, 1):
            try:
                record = _record(text)
                job = record["name"], record["command"]
                runs = by_job.get(job) if record["only_file"] else None
                runs = by_file.get((*job, record["source"])) if runs is None else runs
            except _UNREADABLE:
                skipped.extend([number] if text.strip() else [])
                continue
            if runs is not None:
                runs.append((number, text))
    # Figures take most of the time, so only those that are used are checked.
    parsed = [{number: _parse(text) for number, text in runs} for runs in past_runs]
    skipped.extend(number for runs in parsed for number, line in runs.items() if line is None)
    lines = [list(filter(None, runs.values())) for runs in parsed]
    return lines, [_skipped_notice(skipped, path)] if skipped else []


def _lock(file: IO[bytes]) -> None:
    """Take an exclusive lock, which is released when the file is closed or the process dies."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def _record(text: bytes) -> Any:
    record = json.loads(text)
    if record["history_version"] != FORMAT_VERSION:
        raise ValueError("another format")
    return record


def _parse(text: bytes) -> HistoryLine | None:
    try:
        line = _LINE.validate_python(_record(text))
        datetime.fromisoformat(line.time)
    except _UNREADABLE:
        return None
    return line


def _skipped_notice(skipped: Sequence[int], path: str) -> Notice:
    more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
    message = (
        f"The trends leave out line {min(skipped):,}{more} of '{path}': cut short by a killed "
        "run, damaged, or written by a newer kxray."
    )
    return Notice("history", (), message)
