"""Standard output, standard error, and the display of progress."""

import os
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from kxray.core.files import writing
from kxray.core.progress import listening
from kxray.core.safe_text import printable
from kxray.core.stopping import with_cleanup
from kxray.reporting.render.text import Terminal, printable_lines, to_encodable

_WIDTHS = (40, 100)
_PROGRESS_WIDTH = 20
# In a log, the seconds before the first line of progress, and between the later ones.
_FIRST_LOGGED_AFTER, _LOGGED_EVERY = 15, 30
_MISMATCH = "Mismatched versions"


def terminal() -> Terminal:
    """The width, encoding and colour support of standard output."""
    if not sys.stdout.isatty():
        return Terminal(encoding=sys.stdout.encoding)
    width = min(max(shutil.get_terminal_size().columns, _WIDTHS[0]), _WIDTHS[1])
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return Terminal(width, sys.stdout.encoding, colour=not plain)


def write_stdout(text: str, encoding: str = "utf-8") -> None:
    """Write to standard output. A closed pipe is ignored, and does not alter the exit status."""
    with suppress(BrokenPipeError), writing("standard output"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(encoding, errors="replace"))
        sys.stdout.flush()


def write_stderr_line(message: str) -> None:
    _to_stderr(printable_lines(message) + "\n")


def share_a_destination() -> bool:
    """Whether standard output and standard error end up in the same place."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


def progress(quiet: bool) -> AbstractContextManager[None]:
    """A context in which the progress of the work is shown on standard error, unless `quiet`."""
    if quiet:
        return nullcontext()
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return _progress_on_terminal() if can_redraw else _progress_in_log()


@contextmanager
def _progress_in_log() -> Iterator[None]:
    """Write the current stage as a line now and then. A short run writes nothing."""
    began, finished, current = time.monotonic(), threading.Event(), "Reading"

    def remember(stage: str, done: int, total: int) -> None:
        nonlocal current
        current = _capitalized(stage) + (f" ({done} of {total} done)" if total else "")

    def write_lines() -> None:
        delay = _FIRST_LOGGED_AFTER
        while not finished.wait(delay):
            write_stderr_line(f"Still running after {_clock(began)}. {current}.")
            delay = _LOGGED_EVERY

    writer = threading.Thread(target=write_lines, daemon=True)
    writer.start()
    try:
        with listening(remember):
            yield
    finally:
        finished.set()
        writer.join()


@contextmanager
def _progress_on_terminal() -> Iterator[None]:
    """Keep one line up to date, and wipe it afterwards."""
    line = _ProgressLine()

    def finish() -> None:
        line.stop()
        # Bypasses the stream's buffer, which may be in use when a signal arrives.
        os.write(sys.stderr.fileno(), b"\r\x1b[K")

    with with_cleanup(finish), listening(line.show):
        line.show("Reading", 0, 0)
        threading.Thread(target=line.tick, daemon=True).start()
        yield


@contextmanager
def dask_warnings(quiet: bool) -> Iterator[None]:
    """Print Dask's warning of mismatched versions, which the user can act on."""
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any) -> None:
        if not str(message).startswith(_MISMATCH):
            show_other(message, *details)
        elif not quiet:
            _to_stderr("\r" * sys.stderr.isatty())  # over the progress line
            write_stderr_line(f"Warning from Dask: {message}")

    with warnings.catch_warnings():
        warnings.filterwarnings("once", _MISMATCH)
        warnings.showwarning = show  # type: ignore[assignment]
        yield


class _ProgressLine:
    """The current stage, a progress bar and the elapsed time, redrawn every second."""

    def __init__(self) -> None:
        self._began, self._text = time.monotonic(), ""
        # Reentrant, since a signal's handler stops the line from within the main thread.
        self._stopped, self._lock = False, threading.RLock()

    def show(self, stage: str, done: int, total: int) -> None:
        filled = _PROGRESS_WIDTH * done // max(total, 1)
        bar = f" {'█' * filled:░<{_PROGRESS_WIDTH}} {done}/{total}" if total else " ..."
        self._text = _capitalized(stage) + bar
        self._draw()

    def tick(self) -> None:
        while not self._stopped:
            time.sleep(1)
            self._draw()

    def stop(self) -> None:
        self._stopped = True
        # Waits for a drawing under way, unless a signal has caught the main thread in the stream.
        if self._lock.acquire(timeout=0.2):
            self._lock.release()

    def _draw(self) -> None:
        clock = _clock(self._began)
        line = self._text if clock == "0:00" else f"{self._text}  {clock}"
        with self._lock:
            if not self._stopped:
                _to_stderr(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")


def _capitalized(stage: str) -> str:
    return printable(stage[:1].upper() + stage[1:])


def _clock(began: float) -> str:
    """The minutes and seconds since `began`, as in 1:05."""
    minutes, seconds = divmod(int(time.monotonic() - began), 60)
    return f"{minutes}:{seconds:02}"


def _to_stderr(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(to_encodable(text, sys.stderr.encoding))
        sys.stderr.flush()
