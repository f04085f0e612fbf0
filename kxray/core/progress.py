"""Tells whoever is listening how far long work has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(stage: str, done: int = 0, total: int = 0) -> None:
    """Report a stage; a total of zero means that its length is unknown."""
    if listener := _listener.get():
        listener(stage, done, total)


def listening(listener: Listener) -> AbstractContextManager[None]:
    return setting(_listener, listener)


def as_part(name: str) -> AbstractContextManager[None]:
    """Stages that come again and again then say which part of the work they serve."""
    outer = _listener.get()
    return setting(_listener, outer and (lambda stage, *rest: outer(f"{stage}, {name}", *rest)))


@contextmanager
def setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
