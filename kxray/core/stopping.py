"""Cleanups that must run even when a signal ends the process without unwinding the stack."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

cleanups: set[Callable[[], object]] = set()


@contextmanager
def with_cleanup(cleanup: Callable[[], object]) -> Iterator[None]:
    """A context that calls `cleanup` on leaving, as `finally` would, or earlier on a signal."""
    cleanups.add(cleanup)
    try:
        yield
    finally:
        with suppress(OSError):
            cleanup()
        cleanups.discard(cleanup)


def clean_up() -> None:
    for cleanup in cleanups.copy():
        with suppress(OSError):
            cleanup()
