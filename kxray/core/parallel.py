"""Runs model fits and batch jobs in parallel, on threads or on a Dask cluster."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from kxray.core.cluster import Cluster, connect
from kxray.core.options import Options
from kxray.core.progress import announce, scoped_value

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class _Execution:
    """Where tasks run. Without an executor they run in turn, in the calling thread."""

    executor: Executor | None = None
    in_cluster: bool = False


_execution: ContextVar[_Execution | None] = ContextVar("place", default=None)
_lock, _limits, _running = threading.Lock(), list[Any](), set[object]()


@contextmanager
def workers(options: Options) -> Iterator[None]:
    """A context in which `fan_out` uses the threads of --jobs or the cluster of --scheduler.

    BLAS is limited to one thread, since whole fits run in parallel. Inside another `workers` or a
    task, the outer setting is kept, so that thread pools are not nested.
    """
    outer = _execution.get()
    if outer and (outer.in_cluster or not options.scheduler):
        yield
        return
    with (
        _one_blas_thread(),
        _executor(options) as executor,
        scoped_value(_execution, _Execution(executor, in_cluster=bool(options.scheduler))),
    ):
        yield


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so the last call to end lifts it."""
    with _lock:
        _limits.append(_thread_pools().select(user_api="blas").limit(limits=1))
        _running.add(call := object())
    try:
        with _thread_pools().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _running.remove(call)
            while _limits and not _running:
                _limits.pop().restore_original_limits()


def fan_out(
    work: Callable[..., Outcome], tasks: Sequence[tuple[Any, ...]], stage: str
) -> list[Outcome]:
    """The results of `work(*task)` for each task, computed in parallel and returned in order.

    On a cluster `work` and its arguments are copied, so a task cannot pass anything back by
    changing them. Each task has one thread in every OpenMP library that was loaded before it began.
    """
    outcomes: list[Outcome] = []
    announce(stage, 0, len(tasks))
    for outcome in _outcomes(
        [partial(work, *task) for task in tasks], _execution.get() or _Execution()
    ):
        outcomes.append(outcome)
        announce(stage, len(outcomes), len(tasks))
    return outcomes


def _outcomes(calls: Sequence[Callable[[], Outcome]], execution: _Execution) -> Iterator[Outcome]:
    # A single task runs in this thread, so that its own calls of `fan_out` can use the pool.
    if execution.executor is None or (len(calls) < 2 and not execution.in_cluster):
        yield from (_on_one_thread(call) for call in calls)
        return
    # Not joblib.Parallel, which polls: five empty tasks take it 10.5 ms, and futures 0.3 ms.
    futures = [execution.executor.submit(_run_task, call, execution.in_cluster) for call in calls]
    result_of = (
        execution.executor.result if isinstance(execution.executor, Cluster) else Future.result
    )
    try:
        for future in futures:
            yield result_of(future)
    finally:
        for future in futures:
            future.cancel()


def _run_task(call: Callable[[], Outcome], in_cluster: bool) -> Outcome:
    from joblib import parallel_config

    if in_cluster:
        # BLAS sums in another order on several threads. The limit stays, for tasks still running.
        _thread_pools().limit(limits=1)
    # A learner's own n_jobs would multiply the threads.
    with scoped_value(_execution, _Execution(in_cluster=in_cluster)), parallel_config("sequential"):
        return _on_one_thread(call)


def _on_one_thread(call: Callable[[], Outcome]) -> Outcome:
    """Call with OpenMP held to one thread. That limit applies only in the thread that sets it."""
    with _thread_pools().select(user_api="openmp").limit(limits=1):
        return call()


def _thread_pools() -> Any:
    """The controller of the loaded BLAS and OpenMP libraries.

    Every task needs it, and finding the libraries takes longer than a small fit. They can change
    only with an import, so the controller is kept until there has been one.
    """
    return _find_thread_pools(len(sys.modules))


@lru_cache(maxsize=1)
def _find_thread_pools(modules_loaded: int) -> Any:
    return ThreadpoolController()


def _executor(options: Options) -> AbstractContextManager[Executor | None]:
    if options.scheduler:
        return connect(options.scheduler)
    if options.jobs == 1:
        return nullcontext()
    from joblib import cpu_count

    return ThreadPoolExecutor(options.jobs or cpu_count())
