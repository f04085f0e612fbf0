"""A joblib backend over any executor: a pool of threads, or a Dask client."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Any

from joblib import Parallel, ParallelBackendBase, delayed
from joblib.parallel import SequentialBackend


class ExecutorBackend(ParallelBackendBase):  # type: ignore[misc]
    """Waits on each future in turn.

    joblib's own backends poll every 10 ms, which is longer than many tasks take, and its Dask
    backend waits for ever on a task whose workers were all killed.
    """

    supports_retrieve_callback = False
    supports_return_generator = True

    def __init__(self, executor: Executor) -> None:
        super().__init__(nesting_level=0)
        self.executor = executor
        self.futures: list[Future[Any]] = []

    def effective_n_jobs(self, n_jobs: int) -> int:
        # Anything above 1: all tasks are handed over at once, and the executor queues them.
        return 2

    def get_nested_backend(self) -> tuple[Any, None]:
        return SequentialBackend(nesting_level=1), None

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        self.futures.append(future := self.executor.submit(func))
        future.add_done_callback(callback)
        return future

    def retrieve_result(self, out: Future[Any], timeout: float | None = None) -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for future in self.futures:
            future.cancel()


def run_on(executor: Executor, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    backend = ExecutorBackend(executor)
    parallel = Parallel(2, backend, return_as="generator", pre_dispatch="all", batch_size=1)
    outcomes: Iterator[Any] = parallel([delayed(call)() for call in calls])
    return outcomes
