"""Reports the progress of long work to a listener, such as the command line's progress bar."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(stage: str, done: int = 0, total: int = 0) -> None:
    """Tell the listener that `done` of a stage's `total` steps are finished.

    A `total` of 0 means that the number of steps is unknown.
    """
    if listener := _listener.get():
        listener(stage, done, total)


def listening(listener: Listener) -> AbstractContextManager[None]:
    return scoped_value(_listener, listener)


def as_part(name: str) -> AbstractContextManager[None]:
    """A context in which `name` is appended to every stage that is announced."""
    outer = _listener.get()
    return scoped_value(
        _listener, outer and (lambda stage, *rest: outer(f"{stage}, {name}", *rest))
    )


@contextmanager
def scoped_value(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """A context in which a context variable has this value."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
