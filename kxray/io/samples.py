"""Seeded uniform samples of rows: by position while a file streams past, and by content after."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.blanks import blank_cells
from kxray.io.cells.numbers import plain_numbers
from kxray.stats.hashing import random_keys, row_hashes

# A table this small is held whole even when it is to be sampled, so that its content can choose.
HELD_CELLS = 10_000_000
HELD_BYTES = 200_000_000
_ROWS_TO_TELL_KINDS = 20_000
_SLACK = 1.2


class Reservoir:
    """Holds every row that it is given or, once they are too many, those with the lowest draws.

    Rows with a blank target make way first. Blanks are counted in all rows, kept or not.
    """

    def __init__(
        self, names: Sequence[str], cap: int | None, seed: int, target: str | None
    ) -> None:
        self.seen = 0
        self.overflowed = False
        self.blanks = np.zeros((len(names), 2), dtype=np.int64)  # empty cells, and markers
        self._names, self._cap, self._target = list(names), cap, target
        self._rng = np.random.default_rng(seed)
        self._chunks: list[list[Any]] = [[] for _ in names]
        self._positions: list[Ints] = []
        self._draws: list[Floats] = []
        self._bytes, self._kept, self._threshold = 0, 0, np.inf

    @property
    def is_sample(self) -> bool:
        """Whether any row that has a target had to make way."""
        return bool(self._threshold < 1)

    def add(self, batch: pa.Table, positions: Ints) -> None:
        self.seen += len(batch)
        if self._cap is None:
            self._hold(batch, positions)
            return
        self._draws.append(self._rng.random(len(batch)))
        if self._target is not None:
            self._draws[-1] += _lacks_target(batch[self._target])
        if self.overflowed:
            self._count_blanks([cells.chunks for cells in batch.columns], len(batch))
            chosen = self._draws[-1] <= self._threshold
            batch, positions = batch.filter(chosen), positions[chosen]
            self._draws[-1] = self._draws[-1][chosen]
        self._hold(batch, positions)
        if not self.overflowed:
            self._notice_overflow(batch, self._cap)
        if self.overflowed and sum(map(len, self._draws)) > _SLACK * self._kept:
            self._shrink()

    def emptied(self) -> tuple[dict[str, pa.ChunkedArray], Ints]:
        """The cells of the rows that were kept, in the file's order, and their positions."""
        if self.overflowed:
            self._shrink()
        cells = dict(zip(self._names, map(pa.chunked_array, self._chunks), strict=True))
        self._chunks = []
        return cells, np.concatenate(self._positions)

    def _hold(self, batch: pa.Table, positions: Ints) -> None:
        self._positions.append(positions)
        for chunks, cells in zip(self._chunks, batch.columns, strict=True):
            # A copy fits tightly, where a reader's buffers of text can take twice the memory.
            is_tight = (
                cells.type == pa.float64() and cells.get_total_buffer_size() < 2 * cells.nbytes
            )
            if len(cells):
                chunks += cells.chunks if is_tight else [pa.concat_arrays(cells.chunks)]

    def _notice_overflow(self, batch: pa.Table, cap: int) -> None:
        self._bytes += batch.nbytes
        fits = self.seen * len(self._names) <= HELD_CELLS and self._bytes <= HELD_BYTES
        if self.seen > cap and not fits:
            self.overflowed, self._kept = True, max(cap, min(self.seen - 1, _ROWS_TO_TELL_KINDS))
            self._count_blanks(self._chunks, self.seen)

    def _count_blanks(self, columns: list[list[Any]], rows: int) -> None:
        by_type: dict[Any, list[int]] = {}
        for at, chunks in enumerate(columns if rows else ()):
            by_type.setdefault(chunks[0].type, []).append(at)
        # Columns of one type go together, which matters when there are thousands.
        step = max(1_000_000 // max(rows, 1), 1)
        for alike in by_type.values():
            for some in (alike[start : start + step] for start in range(0, len(alike), step)):
                found = blank_cells(pa.chunked_array([c for at in some for c in columns[at]]))
                self.blanks[some] += np.reshape(found, (2, len(some), rows)).sum(axis=2).T

    def _shrink(self) -> None:
        draws = np.concatenate(self._draws)
        self._threshold = np.partition(draws, self._kept - 1)[self._kept - 1]
        chosen = draws <= self._threshold
        self._draws, self._positions = [draws[chosen]], [np.concatenate(self._positions)[chosen]]
        mask = pa.array(chosen)
        for chunks in self._chunks:
            chunks[:] = (
                pa.table({"": pa.chunked_array(chunks)}).filter(mask).combine_chunks()[0].chunks
            )


def sample_by_content(columns: Iterable[Any], rows: Ints, size: int, seed: int) -> Ints:
    """`size` of `rows`, uniformly, and the same ones however the table's rows were ordered."""
    draws = random_keys(row_hashes(columns, rows.max() + 1)[rows], seed)
    chosen = np.zeros(len(rows), dtype=bool)
    chosen[np.argpartition(draws, size - 1)[:size]] = True
    return rows.compress(chosen)


def _lacks_target(cells: Any) -> Bools:
    empty, marked = blank_cells(cells)
    if not marked.any():
        return empty
    return empty | marked if plain_numbers(cells) is not None else empty
