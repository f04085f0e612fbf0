"""The one way in which fits and jobs are spread over cores or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from kxray.core.cluster import connect, on_one_thread
from kxray.core.options import Options
from kxray.core.progress import announce

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Place:
    """Where tasks run. Without an executor they run in turn, in the calling thread."""

    executor: Executor | None = None
    in_cluster: bool = False


_place: ContextVar[_Place | None] = ContextVar("place", default=None)


@contextmanager
def workers(options: Options) -> Iterator[None]:
    """Decide where `fan_out` runs. BLAS gets one thread: whole fits run side by side instead.

    Inside another `workers` or a task, the outer choice stands, so threads never multiply.
    """
    outer = _place.get()
    if outer and (outer.in_cluster or not options.scheduler):
        yield
        return
    with (
        threadpool_limits(1),
        _executor(options) as executor,
        _at(_Place(executor, in_cluster=bool(options.scheduler))),
    ):
        yield


def fan_out(
    work: Callable[..., Outcome], tasks: Sequence[tuple[Any, ...]], stage: str
) -> list[Outcome]:
    """Call `work(*task)` for each task, side by side, and return the outcomes in order.

    On a cluster `work` and its arguments are copied, so a task must return all that it makes.
    """
    outcomes: list[Outcome] = []
    announce(stage, 0, len(tasks))
    for outcome in _run([partial(work, *task) for task in tasks], _place.get() or _Place()):
        outcomes.append(outcome)
        announce(stage, len(outcomes), len(tasks))
    return outcomes


def _run(calls: Sequence[Callable[[], Outcome]], place: _Place) -> Iterator[Outcome]:
    # A lone task keeps the threads for any fan-out of its own.
    if place.executor is None or (len(calls) < 2 and not place.in_cluster):
        return (call() for call in calls)
    from kxray.core.backend import run_on

    return run_on(place.executor, [partial(_task, call, place.in_cluster) for call in calls])


def _task(call: Callable[[], Outcome], in_cluster: bool) -> Outcome:
    with _at(_Place(in_cluster=in_cluster)):
        outcome: Outcome = on_one_thread(call) if in_cluster else call()
    return outcome


def _executor(options: Options) -> AbstractContextManager[Executor | None]:
    if options.scheduler:
        return connect(options.scheduler)
    if options.jobs == 1:
        return nullcontext()
    from joblib import cpu_count

    return ThreadPoolExecutor(options.jobs or cpu_count(), "kxray")


@contextmanager
def _at(place: _Place) -> Iterator[None]:
    token = _place.set(place)
    try:
        yield
    finally:
        _place.reset(token)
