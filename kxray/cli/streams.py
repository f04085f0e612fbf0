"""Standard output, standard error and the progress line."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from kxray.core.files import writing
from kxray.core.progress import listening
from kxray.core.safe_text import printable
from kxray.core.stopping import finishing_with
from kxray.render.text import Screen, encodable, printable_lines

_WIDTHS = (40, 100)
_PROGRESS_WIDTH = 20
_MISMATCH = "Mismatched versions"


def screen() -> Screen:
    """What standard output can show."""
    if not sys.stdout.isatty():
        return Screen(encoding=sys.stdout.encoding)
    width = min(max(shutil.get_terminal_size().columns, _WIDTHS[0]), _WIDTHS[1])
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return Screen(width, sys.stdout.encoding, colour=not plain)


def emit(text: str, encoding: str = "utf-8") -> None:
    """Write to standard output. If its reader has gone, the gates still decide the status."""
    with suppress(BrokenPipeError), writing("standard output"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(encoding, errors="replace"))
        sys.stdout.flush()


def tell(message: str) -> None:
    _to_stderr(printable_lines(message) + "\n")


def share_a_screen() -> bool:
    """Whether standard output and standard error end up in the same place."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


@contextmanager
def progress(quiet: bool) -> Iterator[None]:
    """Keep one line on a terminal up to date, and wipe it afterwards."""
    if quiet or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    # Past the stream's buffer, which a signal may find in use.
    wipe = partial(os.write, sys.stderr.fileno(), b"\r\x1b[K")
    with finishing_with(wipe), listening(_show_progress):
        _show_progress("Reading", 0, 0)
        yield


@contextmanager
def dask_warnings(quiet: bool) -> Iterator[None]:
    """Of the libraries' warnings, only Dask's on mismatched versions is the user's to mend."""
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any) -> None:
        if not str(message).startswith(_MISMATCH):
            show_other(message, *details)
        elif not quiet:
            _to_stderr("\r" * sys.stderr.isatty())  # over the progress line
            tell(f"Warning from Dask: {message}")

    with warnings.catch_warnings():
        warnings.filterwarnings("once", _MISMATCH)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


def _show_progress(stage: str, done: int, total: int) -> None:
    filled = _PROGRESS_WIDTH * done // max(total, 1)
    bar = f" {'█' * filled:░<{_PROGRESS_WIDTH}} {done}/{total}" if total else " ..."
    line = printable(stage[:1].upper() + stage[1:]) + bar
    _to_stderr(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")


def _to_stderr(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(encodable(text, sys.stderr.encoding))
        sys.stderr.flush()
