"""Where the process starts and ends. The rest of kxray is imported once Ctrl-C is handled."""

import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress


def main() -> None:
    _stop_on_signals(clean_up=lambda: None)
    from kxray.core.stopping import clean_up

    _stop_on_signals(clean_up)
    _replace_closed_streams()
    # Whole fits run side by side, so BLAS and OpenMP need not start threads of their own.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    if not (sys.warnoptions or os.environ.get("KXRAY_DEBUG")):
        warnings.simplefilter("ignore")
    status = run(sys.argv[1:])
    _discard_unwritable_output()
    sys.exit(status)


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    from kxray.cli.app import build
    from kxray.reporting.gates.status import BAD_INPUT

    try:
        build(words)(words, prog_name="kxray")
    except SystemExit as stop:
        return int(stop.code or 0)
    except OSError as error:  # from Typer's own writing: the help, or a completion script
        with suppress(OSError):
            print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _stop_on_signals(clean_up: Callable[[], None]) -> None:
    """Make Ctrl-C and SIGTERM call `clean_up` and then end the process at once.

    The handler raises no exception, since an import or a C callback could swallow it.
    """

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        clean_up()
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)


def _replace_closed_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _discard_unwritable_output() -> None:
    """Point a closed pipe or a full device at the null device, as Python's note on SIGPIPE advises.

    Python would otherwise flush it again on exit, print the error, and exit with status 120.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
