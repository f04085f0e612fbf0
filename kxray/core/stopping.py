"""What must be undone when a signal ends the command line, which then does not unwind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

cleanups: set[Callable[[], object]] = set()


@contextmanager
def finishing_with(cleanup: Callable[[], object]) -> Iterator[None]:
    """Like `finally`, but `clean_up` runs it too."""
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
