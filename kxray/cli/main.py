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

from kxray.core.stopping import clean_up
from kxray.reporting.gates.status import BAD_INPUT, FAULT


def main() -> NoReturn:
    _stop_on_signals()
    _stand_in_for_closed_streams()
    # Whole fits run side by side, so BLAS and OpenMP need not start threads of their own.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Imports make 250,000 objects and hardly any garbage; searching them for it takes 0.07 s.
    gc.set_threshold(500_000)
    # Once glibc has freed a block this large, it reuses smaller ones, where it would ask the system
    # for fresh pages for every array.
    bytes(31 << 20)
    if not (sys.warnoptions or os.environ.get("KXRAY_DEBUG")):
        warnings.simplefilter("ignore")
    status = FAULT
    # Registered first, so it runs after every other exit handler. It skips only the unloading of
    # pandas and SciPy, which takes 0.2 s.
    atexit.register(lambda: _leave(status))
    status = run(sys.argv[1:])
    sys.exit(status)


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
        clean_up()
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)


def _stand_in_for_closed_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _leave(status: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
