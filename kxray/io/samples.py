"""Seeded samples of rows, from a stream of batches or from a table in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.blanks import empty_and_marker_masks
from kxray.io.cells.numbers import plain_numbers
from kxray.io.limits import MOST_CLASSES
from kxray.stats.hashing import Hashes, random_keys, row_hashes


@dataclass(frozen=True)
class ReservoirLimits:
    """How much a reservoir holds in memory. All are judgements."""

    # A table within both limits is held whole even if it is to be sampled, so that the sample can
    # be drawn by content and does not depend on the order of the rows.
    whole_table_cells: int = 10_000_000
    whole_table_bytes: int = 200_000_000
    min_sample_rows: int = 20_000  # kept however low the cap, to infer each column's kind from
    growth_before_trim: float = 1.2  # rows held, as a multiple of the sample size
    cells_counted_at_once: int = 1_000_000  # when counting missing values


RESERVOIR_LIMITS = ReservoirLimits()


@dataclass(frozen=True)
class ClassQuotas:
    """The minimum number of rows of each class in a sample. All are judgements."""

    rows: int = 100  # enough to estimate a class's recall to within 0.1 at 95% confidence
    share: float = 0.005  # of the sample, if that is more
    # The share of the sample that all quotas together may take, which bounds the loss of precision.
    max_total_share: float = 0.25


CLASS_QUOTAS = ClassQuotas()


def rows_for_each_class(size: int, classes: int) -> int:
    """The minimum number of rows per class for a stratified sample of `size` rows."""
    wanted = max(CLASS_QUOTAS.rows, CLASS_QUOTAS.share * size)
    return int(min(wanted, CLASS_QUOTAS.max_total_share * size / classes))


@dataclass(frozen=True)
class HeldStrata:
    """Each kept row's sampling weight, and whether it is in the simple random sample.

    It is needed when a reservoir keeps extra rows of rare classes besides that sample.
    """

    is_uniform: Bools  # whether it is in the uniform sample
    weights: Floats  # the source's rows with its target value, divided by the number of them held


class _TargetValues:
    """The distinct target values seen so far, each with its number of rows and its threshold.

    A row is kept for its class if its random priority is at most its value's threshold.
    """

    def __init__(self, cells: Any) -> None:
        self._values = pa.array([], cells.type)
        self.counts = np.zeros(0, np.int64)
        self.thresholds = np.zeros(0)

    def count(self, cells: Any) -> Ints | None:
        """Add target cells to `counts`, and return each one's index among the distinct values.

        The result is None once more than `MOST_CLASSES` distinct values have been seen.
        """
        self._values = pc.unique(pa.concat_arrays([self._values, pc.unique(cells)]))
        if len(self._values) > MOST_CLASSES:
            return None
        new, codes = len(self._values) - len(self.counts), self.codes(cells)
        self.counts = np.pad(self.counts, (0, new)) + np.bincount(codes, None, len(self._values))
        # A row without a target has a priority of 1 or more, and is never kept for its value.
        self.thresholds = np.r_[self.thresholds, np.full(new, np.nextafter(1, 0))]
        return codes

    def codes(self, cells: Any) -> Ints:
        return np.asarray(pc.index_in(cells, self._values), np.int64)

    def lower_thresholds(self, codes: Ints, priorities: Floats, sample_size: int) -> None:
        """Lower each class's threshold to the k-th smallest of the `priorities` of its rows.

        `codes` has each row's class, and k is the quota from `rows_for_each_class`. A class with
        fewer than k rows keeps its threshold.
        """
        quota = max(rows_for_each_class(sample_size, len(self.counts)), 1)
        is_last = _ranks_within(codes, priorities) == quota - 1
        np.minimum.at(self.thresholds, codes[is_last], priorities[is_last])


class Reservoir:
    """The rows of a stream of batches: all of them, or a reservoir sample once they are too many.

    Each row draws a uniform priority in [0, 1), and the sample is the rows with the lowest. A row
    whose target is missing has 1 added, so such rows are dropped first. With no `cap`, every row is
    kept. Missing values are counted in all rows, whether kept or not.

    While the target has few enough values to be classes, the rows of lowest priority of each value
    are held too, so that a rare class is not lost.
    """

    def __init__(
        self, names: Sequence[str], cap: int | None, seed: int, target: str | None
    ) -> None:
        self.seen = 0  # rows added so far
        self._is_sampling = False
        # For each column, its empty cells and its missing-value markers. Zero until sampling.
        self.blanks = np.zeros((len(names), 2), dtype=np.int64)
        self._names, self._cap, self._target = list(names), cap, target
        self._rng = np.random.default_rng(seed)
        self._chunks: list[list[Any]] = [[] for _ in names]
        self._positions: list[Ints] = []
        self._priorities: list[Floats] = []
        self._bytes, self._sample_size, self._threshold = 0, 0, np.inf
        self._values: _TargetValues | None = None
        self._extra_rows = 0  # held for their target's value alone, as of the last trim

    @property
    def is_sample(self) -> bool:
        """Whether any row that has a target was dropped."""
        return bool(self._threshold < 1)

    def add(self, batch: pa.Table, positions: Ints) -> None:
        """Offer a batch of rows, with their positions in the source."""
        self.seen += len(batch)
        if self._cap is None:
            self._hold(batch, positions)
            return
        self._priorities.append(self._rng.random(len(batch)))
        if self._target is not None:
            self._priorities[-1] += _is_missing(batch[self._target])
        if self._is_sampling:
            self._count_blanks([cells.chunks for cells in batch.columns], len(batch))
            chosen = self._priorities[-1] <= self._thresholds_after_counting(batch)
            batch, positions = batch.filter(chosen), positions[chosen]
            self._priorities[-1] = self._priorities[-1][chosen]
        self._hold(batch, positions)
        if not self._is_sampling:
            self._start_sampling_if_full(batch, self._cap)
        held = sum(map(len, self._priorities)) - self._extra_rows
        if self._is_sampling and held > RESERVOIR_LIMITS.growth_before_trim * self._sample_size:
            self._trim()

    def take_rows(self) -> tuple[dict[str, pa.ChunkedArray], Ints, HeldStrata | None]:
        """The kept rows' (cells, positions, strata) in source order. This empties the reservoir."""
        if self._is_sampling:
            self._trim()
        strata = None
        if self._values and self._extra_rows:
            codes = self._values.codes(self._held_targets())
            weights = self._values.counts[codes] / np.bincount(codes)[codes]
            strata = HeldStrata(self._priorities[0] <= self._threshold, weights)
        cells = dict(zip(self._names, map(pa.chunked_array, self._chunks), strict=True))
        self._chunks = []
        return cells, np.concatenate(self._positions), strata

    def _held_targets(self) -> pa.ChunkedArray:
        return pa.chunked_array(self._chunks[self._names.index(str(self._target))])

    def _thresholds_after_counting(self, batch: pa.Table) -> Floats | float:
        """For each row of a new batch, the largest random priority with which it would be kept.

        It is one number for all rows if classes are not being tracked. Otherwise the batch is first
        added to the class counts.
        """
        if self._values and (codes := self._values.count(batch[self._target])) is not None:
            return np.maximum(self._threshold, self._values.thresholds[codes])
        self._values = None
        return self._threshold

    def _hold(self, batch: pa.Table, positions: Ints) -> None:
        self._positions.append(positions)
        for chunks, cells in zip(self._chunks, batch.columns, strict=True):
            # A reader's buffers can be twice the size of their content, and a copy frees them.
            is_compact = (
                cells.type == pa.float64() and cells.get_total_buffer_size() < 2 * cells.nbytes
            )
            if len(cells):
                chunks += cells.chunks if is_compact else [pa.concat_arrays(cells.chunks)]

    def _start_sampling_if_full(self, batch: pa.Table, cap: int) -> None:
        self._bytes += batch.nbytes
        limits, cells = RESERVOIR_LIMITS, self.seen * len(self._names)
        fits = cells <= limits.whole_table_cells and self._bytes <= limits.whole_table_bytes
        if self.seen > cap and not fits:
            self._is_sampling = True
            self._sample_size = max(cap, min(self.seen - 1, limits.min_sample_rows))
            self._count_blanks(self._chunks, self.seen)
            if self._target is not None:
                values = _TargetValues(cells := self._held_targets())
                self._values = None if values.count(cells) is None else values

    def _count_blanks(self, columns: list[list[Any]], rows: int) -> None:
        """Add each column's numbers of empty cells and of markers such as NA to `blanks`.

        Each of `columns` is a list of Arrow arrays whose lengths sum to `rows`.
        """
        by_type: dict[Any, list[int]] = {}
        for at, chunks in enumerate(columns if rows else ()):
            by_type.setdefault(chunks[0].type, []).append(at)
        # Columns of one type are counted in one call, which matters when there are thousands.
        step = max(RESERVOIR_LIMITS.cells_counted_at_once // max(rows, 1), 1)
        for same_type in by_type.values():
            for start in range(0, len(same_type), step):
                group = same_type[start : start + step]
                stacked = pa.chunked_array([chunk for at in group for chunk in columns[at]])
                masks = empty_and_marker_masks(stacked)
                self.blanks[group] += np.reshape(masks, (2, len(group), rows)).sum(axis=2).T

    def _trim(self) -> None:
        """Keep only the sample (the rows of lowest priority) and each class's quota of rows.

        The highest priority in the sample becomes the threshold for admitting later rows.
        """
        priorities = np.concatenate(self._priorities)
        self._threshold = np.partition(priorities, self._sample_size - 1)[self._sample_size - 1]
        chosen = priorities <= self._threshold
        uniform_rows = int(chosen.sum())
        if self._values:
            codes = self._values.codes(self._held_targets())
            self._values.lower_thresholds(codes, priorities, self._sample_size)
            chosen |= priorities <= self._values.thresholds[codes]
        self._extra_rows = int(chosen.sum()) - uniform_rows
        self._priorities = [priorities[chosen]]
        self._positions = [np.concatenate(self._positions)[chosen]]
        mask = pa.array(chosen)
        for chunks in self._chunks:
            kept = pa.table({"": pa.chunked_array(chunks)}).filter(mask)
            chunks[:] = kept.combine_chunks()[0].chunks


def sample_by_content(columns: Iterable[Any], rows: Ints, size: int, seed: int) -> Ints:
    """A simple random sample of `size` of the `rows`, which does not depend on their order.

    It takes the rows with the smallest seeded hashes of their values in `columns`.
    """
    chosen = np.zeros(len(rows), dtype=bool)
    chosen[np.argpartition(_draws(columns, rows, seed), size - 1)[:size]] = True
    return rows.compress(chosen)


def stratified_by_content(
    columns: Iterable[Any], rows: Ints, strata: Ints, sizes: Ints, seed: int
) -> Bools:
    """A mask of `rows` for a stratified random sample, with `sizes[k]` rows from stratum k.

    Rows are drawn by seeded hashes of their values, so their order does not matter.
    """
    return np.asarray(_ranks_within(strata, _draws(columns, rows, seed)) < sizes[strata])


def _draws(columns: Iterable[Any], rows: Ints, seed: int) -> Hashes:
    return random_keys(row_hashes(columns, rows.max() + 1)[rows], seed)


def _ranks_within(strata: Ints, keys: Floats | Hashes) -> Ints:
    """Each key's rank, from 0, among those of its stratum."""
    order, counts = np.lexsort((keys, strata)), np.bincount(strata)
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def _is_missing(cells: Any) -> Bools:
    """A mask of the missing cells. Markers such as NA count only in a column of numbers."""
    empty, marked = empty_and_marker_masks(cells)
    if not marked.any():
        return empty
    return empty | marked if plain_numbers(cells) is not None else empty
