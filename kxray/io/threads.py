"""Threads that let a large table be read on two cores. Arrow and NumPy release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Outcome = TypeVar("Outcome")


def read_ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same batches, each read on another thread while the previous one is in use."""
    with ThreadPoolExecutor(1, "kxray-reader") as reader:
        next_batch = reader.submit(next, batches, None)
        while (batch := next_batch.result()) is not None:
            next_batch = reader.submit(next, batches, None)
            yield batch


def two_at_a_time(work: Callable[[str], Outcome], names: Iterable[str]) -> Iterator[Outcome]:
    """`map(work, names)` on two threads. More would hold more half-parsed columns in memory."""
    with ThreadPoolExecutor(2, "kxray-reader") as threads:
        yield from threads.map(work, names)
