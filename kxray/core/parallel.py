"""The one way in which work is spread over cores or a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from kxray.core.options import Options
from kxray.core.progress import announce

Outcome = TypeVar("Outcome")


@contextmanager
def workers(options: Options) -> Iterator[None]:
    """Decide where `fan_out` runs. BLAS gets one thread: whole fits run side by side instead."""
    with threadpool_limits(1), parallel_config(n_jobs=options.jobs or -1, prefer="threads"):
        yield


def fan_out(
    work: Callable[..., Outcome], tasks: Sequence[tuple[Any, ...]], stage: str
) -> list[Outcome]:
    """Call `work(*task)` for each task, side by side, and return the outcomes in order."""
    outcomes: list[Outcome] = []
    announce(stage, 0, len(tasks))
    for outcome in Parallel(return_as="generator")(delayed(work)(*task) for task in tasks):
        outcomes.append(outcome)
        announce(stage, len(outcomes), len(tasks))
    return outcomes
