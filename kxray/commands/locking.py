"""Lets one run at a time read, change and write a stored file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kxray.core import InputError
from kxray.core.files import check_writable, is_stream, writing
from kxray.core.stopping import with_cleanup

LONGEST_WAIT = 600  # seconds; a judgement, well above the time of an update


@contextmanager
def locked(path: str | None) -> Iterator[None]:
    """A context that holds an exclusive lock for the file `path`, unless that is None.

    The operating system locks a hidden file beside it, so the lock ends if the process dies.
    """
    if path is None or is_stream(path):
        yield
        return
    from filelock import FileLock, Timeout

    check_writable(path)
    target = Path(path).expanduser().resolve()
    lock_file = target.with_name(f".{target.name}.lock")
    with ExitStack() as held:
        with writing(path):
            try:
                held.enter_context(FileLock(lock_file, timeout=LONGEST_WAIT))
            except Timeout:
                raise InputError(
                    f"Waited {LONGEST_WAIT:,} seconds for another run that is changing '{path}', "
                    "and changed nothing. Try again once that run has ended."
                ) from None
        # The file is deleted while it is still locked. filelock tries again if the file that it
        # has just locked turns out to be deleted.
        held.enter_context(with_cleanup(lock_file.unlink))
        yield
