"""Connects to a Dask scheduler that the user names."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from kxray.core.errors import InputError
from kxray.core.version import __version__

CONNECT_SECONDS = 3
WORKER_SECONDS = 20


@contextmanager
def connect(address: str) -> Iterator[Executor]:
    """An executor on the cluster. Dask itself reruns the tasks of a worker that dies."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from None
    with _hushed():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{address}' ({error or 'no reply'}). "
                "Check the address, such as tcp://HOST:8786, and that 'dask scheduler' runs there."
            ) from None
        try:
            _check_workers(client, address)
            yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        except KilledWorker:
            raise InputError(
                "One task killed every worker that tried it, most likely for lack of memory. "
                "Give the workers more, or use fewer rows with --max-rows."
            ) from None
        except (CancelledError, ClosedClientError):
            raise InputError(f"The scheduler at '{address}' went away. Restart it.") from None
        finally:
            client.close()  # type: ignore[no-untyped-call]


def _check_workers(client: Any, address: str) -> None:
    def installed() -> str:
        from importlib.util import find_spec

        return __import__("kxray").__version__ if find_spec("kxray") else "none"

    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The scheduler at '{address}' has no workers. Start one with: dask worker {address}"
        ) from None
    # A worker that is dying gives no answer, and no result either.
    for worker, version in client.run(installed, on_error="ignore").items():
        if version != __version__:
            raise InputError(
                f"The worker {worker} has kxray {version}, not {__version__}. "
                "Install the same version on every worker."
            )


@contextmanager
def _hushed() -> Iterator[None]:
    """Dask logs tracebacks for what is reported here in a sentence."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client"))
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
