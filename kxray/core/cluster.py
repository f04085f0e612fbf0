"""Runs tasks on a Dask scheduler that the user names, with a timeout if it has no workers."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from kxray.core.errors import InputError
from kxray.core.installation import installation
from kxray.core.shell import shell_word
from kxray.core.version import __version__

CONNECT_SECONDS = 3
WORKER_SECONDS = 60  # an adaptive cluster needs time to start a worker
ANSWER_SECONDS = 30  # as long as Dask gives a silent connection
CHECK_SECONDS = 5  # Dask would spend 30 on a worker that has just died
POLL_SECONDS = 1

Outcome = TypeVar("Outcome")


class _ClusterUnusable(Exception):
    """The cluster cannot run tasks. It is no InputError, since an analysis may catch those."""


class Cluster(Executor):
    """A Dask executor that gives up when no worker is left, where Dask would wait forever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor: Executor = client.get_executor(pure=False)
        self._checked: set[str] = set()

    def submit(self, fn: Callable[..., Outcome], /, *args: Any, **kwargs: Any) -> Future[Outcome]:
        return self._executor.submit(
            _call_if_same_installation, installation(), fn, *args, **kwargs
        )

    def result(self, future: Future[Outcome]) -> Outcome:
        while not wait([future], POLL_SECONDS).done:
            self.await_a_worker()
        return future.result()

    def await_a_worker(self) -> None:
        """Wait until there is an active worker."""
        deadline = time.monotonic() + WORKER_SECONDS
        while not self.check_workers():
            if time.monotonic() > deadline:
                raise _ClusterUnusable(
                    f"The scheduler at '{self._address}' has no workers, or only ones that have "
                    f"paused for lack of memory, after tasks waited for {WORKER_SECONDS} seconds. "
                    f"Start one with: dask worker {shell_word(self._address, bare_if_plain=True)}"
                )
            time.sleep(POLL_SECONDS / 10)

    def check_workers(self) -> bool:
        """Whether there is an active worker. The installation of each new one is checked."""
        present = self._active_workers()
        if new := sorted(present - self._checked):
            self._checked.update(new)
            _check_installations(partial(self._on_workers, new))
        return bool(present)

    def check_scheduler(self) -> None:
        """Check the scheduler's installation: it unpickles every task, as the workers do."""
        _check_installations(self._on_scheduler)

    def _active_workers(self) -> set[str]:
        """The addresses of the workers that are running, or paused but still finishing a task."""
        workers = self._ask(self._client.sync, self._client.scheduler.identity)["workers"]
        return {
            address
            for address, worker in workers.items()
            if worker["status"] == "running" or worker["metrics"]["task_counts"].get("executing")
        }

    def _on_workers(self, workers: list[str], *call: Any) -> dict[str, Any]:
        answers = {}
        with suppress(OSError):  # each task checks its worker again
            answers = self._client.run(
                *call, workers=workers, on_error="return", callback_timeout=CHECK_SECONDS
            )
        return {f"The worker {worker}": answer for worker, answer in answers.items()}

    def _on_scheduler(self, *call: Any) -> dict[str, Any]:
        return {
            f"The scheduler at '{self._address}'": self._ask(self._client.run_on_scheduler, *call)
        }

    def _ask(self, question: Callable[..., Any], *args: Any) -> Any:
        try:
            return question(*args, callback_timeout=ANSWER_SECONDS)
        except OSError:
            raise CancelledError from None


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """A context that gives a `Cluster` for the scheduler, and reports failures as InputError."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from None
    with _dask_logs_silenced():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise InputError(
                f"No Dask scheduler answers at '{address}' ({error or 'no reply'}). "
                "Check the address, such as tcp://HOST:8786, and that 'dask scheduler' runs there."
            ) from None
        try:
            cluster = Cluster(client, address)
            # An adaptive cluster starts workers only once it has tasks, so none is awaited here.
            cluster.check_workers()
            cluster.check_scheduler()
            yield cluster
        except _ClusterUnusable as error:
            raise InputError(str(error)) from None
        except KilledWorker:
            raise InputError(
                "One task killed every worker that tried it, most likely for lack of memory. "
                "Give the workers more, or use fewer rows with --max-rows."
            ) from None
        except Exception as error:
            # What a client raises once it has lost its scheduler differs by call and by release.
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(
                f"The scheduler at '{address}' went away or stopped answering. "
                "Restart it, and run this again."
            ) from None
        finally:
            with suppress(OSError):  # a silent scheduler does not answer this either
                client.close()  # type: ignore[no-untyped-call]


def _call_if_same_installation(
    expected: Mapping[str, str], work: Callable[..., Outcome], /, *args: Any, **kwargs: Any
) -> Outcome:
    """The result of `work`, after checking that this worker's software versions are `expected`.

    Every task checks, since a worker may have joined after the cluster was last checked.
    """
    _require_same("A worker", installation(), expected)
    return work(*args, **kwargs)


def _check_installations(run_there: Callable[..., Mapping[str, Any]]) -> None:
    import pydoc

    # The release first, through a function that a machine without kxray has too.
    for machine, release in run_there(pydoc.locate, "kxray.__version__").items():
        if not isinstance(release, Exception):
            _require_same(machine, {"kxray": release or "none"}, {"kxray": __version__})
    for machine, theirs in run_there(installation).items():
        if not isinstance(theirs, Exception):
            _require_same(machine, theirs, installation())


def _require_same(machine: str, theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    if differing := [name for name in ours if theirs.get(name) != ours[name]]:
        differences = "; ".join(
            f"{name} {theirs.get(name)}, not {ours[name]}" for name in differing
        )
        raise _ClusterUnusable(
            f"{machine} has {differences}. "
            "Install the same on every machine, then restart Dask there."
        )


@contextmanager
def _dask_logs_silenced() -> Iterator[None]:
    """Silence Dask's tracebacks for the errors that are reported here in a sentence."""
    loggers = map(logging.getLogger, ("distributed", "distributed.client"))
    levels = {logger: logger.level for logger in loggers}
    for logger in levels:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
