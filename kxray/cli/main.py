"""Where the process starts and ends."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from kxray.gates.status import BAD_INPUT


def main() -> NoReturn:
    _stop_on_signals()
    _stand_in_for_closed_streams()
    # Whole fits run side by side, so BLAS need not start threads of its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and hardly any garbage.
    gc.set_threshold(50_000)
    if not (sys.warnoptions or os.environ.get("KXRAY_DEBUG")):
        warnings.simplefilter("ignore")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    _leave(status)


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    from kxray.cli.app import build

    try:
        build(words)(words, prog_name="kxray")
    except SystemExit as stop:
        return int(stop.code or 0)
    except OSError as error:  # from Typer's own writing: the help, or a completion script
        with suppress(OSError):
            print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _stop_on_signals() -> None:
    """Leave at once: a KeyboardInterrupt can be swallowed by an import or a C callback."""

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        _leave(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)


def _stand_in_for_closed_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _leave(status: int) -> NoReturn:
    """Tidy up and go. An orderly exit would unload pandas and wait for abandoned fits."""
    atexit._run_exitfuncs()
    os._exit(status)
