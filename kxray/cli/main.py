"""Where the process starts and ends."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    # Whole fits run side by side, so BLAS need not start threads of its own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Everything is written. An orderly exit would unload pandas and wait for abandoned fits.
    os._exit(status)


def run(words: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        # Imported here, so that Ctrl-C during start-up is as quiet as later.
        from kxray.cli.app import build

        build(words)(words, prog_name="kxray")
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
