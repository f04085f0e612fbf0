"""Lets the reading of a large table use a second core. Arrow and NumPy release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Outcome = TypeVar("Outcome")


def read_ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same batches, each read while the one before it is in use."""
    with ThreadPoolExecutor(1, "kxray-reader") as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def two_at_a_time(work: Callable[[str], Outcome], names: Iterable[str]) -> Iterator[Outcome]:
    """Like `map`. More threads would hold more half-converted columns in memory."""
    with ThreadPoolExecutor(2, "kxray-reader") as threads:
        yield from threads.map(work, names)
