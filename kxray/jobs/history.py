"""The history file: a JSON line a job and file, only ever appended to."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter

from kxray.core import Estimate, InputError, Notice
from kxray.core.files import check_writable, writing

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Line:
    """`figures` are keyed by their paths. A plain number has low = value = high."""

    time: str
    kxray_version: str
    name: str
    command: str
    source: str
    only_file: bool
    exit_status: int
    error: str | None
    figures: Mapping[str, Estimate]


_LINE = TypeAdapter(Line)


def check(path: str, inputs: Sequence[str]) -> None:
    """Refuse a path that cannot be written, or a file that lines of history would spoil."""
    check_writable(path, inputs)
    if not (target := Path(path).expanduser()).exists():
        return
    if target.is_file():
        with writing(path), target.open("rb") as file:
            if b'{"'.startswith(file.read(2)):
                return
    raise InputError(f"'{path}' is not a history file. Name a new file, or an earlier history.")


def append(path: str, lines: Sequence[Line]) -> None:
    """Add all the lines or none. Other runs may be doing the same."""
    records = ({"history_version": FORMAT_VERSION} | asdict(line) for line in lines)
    data = "".join(json.dumps(record, allow_nan=False) + "\n" for record in records).encode()
    with writing(path), Path(path).expanduser().open("a+b", buffering=0) as file:
        _lock(file)
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            # A run that was killed may have left half a line, which must not swallow ours.
            data = data if file.read(1) == b"\n" else b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise


def read(path: str) -> tuple[list[Line], list[Notice]]:
    """The lines, oldest first, and a warning if some could not be read."""
    with writing(path), Path(path).expanduser().open("rb") as file:
        _lock(file)
        parsed = [(number, _parse(text)) for number, text in enumerate(file, 1) if text.strip()]
    skipped = [number for number, line in parsed if line is None]
    return [line for _, line in parsed if line], list(_warn(skipped, path))


def _lock(file: IO[bytes]) -> None:
    """Held until the file is closed, also by a kill."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)


def _parse(text: bytes) -> Line | None:
    try:
        record = json.loads(text)
        if record["history_version"] != FORMAT_VERSION:
            return None
        line = _LINE.validate_python(record)
        datetime.fromisoformat(line.time)
    except (ValueError, TypeError, KeyError, ArithmeticError):
        return None
    return line


def _warn(skipped: Sequence[int], path: str) -> Iterator[Notice]:
    if skipped:
        more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
        message = (
            f"The trends leave out line {skipped[0]:,}{more} of '{path}': cut short by a killed "
            "run, or written by a newer kxray."
        )
        yield Notice("history", (), message)
