"""Totals of each row's earlier events, in any window, without pairing every row with every event.

Each key's time axis is cut wherever a window of one of its rows starts or ends. The database totals
the events of each interval between two cuts, and a window is then a run of adjacent intervals. So
each event is counted once, however many cutoffs and windows it falls in.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.core import Floats, Ints
from kxray.related.events import SourceColumn
from kxray.related.history import History, distinct_pairs
from kxray.related.windows import Window

Label = str | float


class Totals:
    """Counts, sums and extremes of a history's events in each of the `windows`.

    Every result has one entry for each distinct (key, cutoff) pair, in the order of `History`.
    """

    def __init__(
        self,
        history: History,
        windows: Sequence[Window],
        labels: Mapping[SourceColumn, Sequence[Label]],
    ) -> None:
        """Assign the events to intervals. `labels` has, by column, those for `count_of_label`."""
        self.history, self._connection, self._labels = history, history.connection, labels
        bounds = [history.cutoffs, *map(self._start_of, windows)]
        keys, cuts, places = distinct_pairs(
            np.tile(history.keys, len(bounds)), np.concatenate(bounds)
        )
        self._ends, *starts = np.split(places, len(bounds))
        self._starts, self._keys, self._cuts = dict(zip(windows, starts, strict=True)), keys, cuts
        self._connection.show(
            "cuts",
            pa.table(
                {
                    "id": keys.astype(np.int32),
                    "cut": cuts,
                    "part": np.arange(len(cuts), dtype=np.int32),
                }
            ),
        )
        self._connection.run(
            """CREATE OR REPLACE TEMP TABLE parted AS SELECT part, visible.* EXCLUDE (id, moment)
               FROM visible ASOF JOIN cuts ON visible.id = cuts.id AND moment >= cut"""
        )
        self._event_counts = self._by_interval("count(*)")
        # The totals of the column that was last asked for. Those of all columns would be too large.
        self._column: SourceColumn | None = None
        self._cache: dict[object, Any] = {}

    def count(self, window: Window) -> Floats:
        return self._running_total(self._event_counts, window)

    def count_of_times(self, window: Window) -> Floats:
        return np.asarray(
            1.0 * self._earlier_times[self._ends] - self._earlier_times[self._starts[window]]
        )

    def count_filled(self, column: SourceColumn, window: Window) -> Floats:
        return self._running_total(self._total(column, "count({})"), window)

    def count_of_label(self, column: SourceColumn, label: Label, window: Window) -> Floats:
        name, labels = self.history.stored_names[column], list(self._labels[column])
        if "labels" not in self._cache_of(column):
            found = self._connection.table(
                f"""SELECT part, list_position($1, {name}) AS code, count(*) FROM parted
                    WHERE code IS NOT NULL GROUP BY ALL""",
                labels,
            )
            self._cache["labels"] = [np.asarray(each) for each in found.columns]
        parts, codes, counts = self._cache["labels"]
        is_label = codes == labels.index(label) + 1
        return self._running_total(
            np.bincount(parts[is_label], counts[is_label], len(self._cuts)), window
        )

    def sum(self, column: SourceColumn, window: Window) -> Floats:
        if "sum" not in self._cache_of(column):
            name = self.history.stored_names[column]
            (largest,) = self._connection.row(f"SELECT max(abs({name})) FROM parted")
            unit = exact_sum_unit(largest)
            self._cache["sum"] = unit * self._by_interval(exact_sum(name, unit))
        return reduce_ranges(np.add, self._cache["sum"], self._starts[window], self._ends, 0)

    def extreme(self, column: SourceColumn, window: Window, is_highest: bool) -> Floats:
        values = self._total(column, "max({})" if is_highest else "min({})", np.nan)
        operation = np.fmax if is_highest else np.fmin
        return reduce_ranges(operation, values, self._starts[window], self._ends, np.nan)

    def count_distinct(self, column: SourceColumn, window: Window) -> Floats:
        """The number of distinct values of the column in the window, for each (key, cutoff) pair.

        Each value is counted once per window, in the first interval in which it occurs there. So an
        occurrence in interval i, with the previous one in interval p, counts for the windows that
        cover i and start after p. The windows' starts and ends are both sorted, so those windows
        belong to consecutive pairs. 1 is added at the first such pair and subtracted after the
        last, and a cumulative sum gives the counts.
        """
        if "distinct" not in self._cache_of(column):
            size, intervals = len(self._ends) + 1, np.arange(-1, len(self._cuts))
            # By interval, from -1 for none: the first pair whose window ends, or starts, after it.
            ending_after = self._ends.searchsorted(intervals, "right")
            starting_after = {
                w: s.searchsorted(intervals, "right") for w, s in self._starts.items()
            }
            changes = {each: np.zeros(size) for each in self._starts}
            name = self.history.stored_names[column]
            for batch in self._connection.batches(
                f"""SELECT part + 1, previous + 1, count(*) FROM (
                        SELECT part,
                            lag(part, 1, -1) OVER (PARTITION BY {name} ORDER BY part) AS previous
                        FROM (SELECT DISTINCT part, {name} FROM parted WHERE {name} IS NOT NULL)
                    ) GROUP BY ALL"""
            ):
                part, previous, counts = (np.asarray(each) for each in batch.columns)
                for each, after in starting_after.items():
                    first = np.maximum(after[previous], ending_after[part])
                    end = np.maximum(after[part], first)
                    changes[each] += np.bincount(first, counts, size) - np.bincount(
                        end, counts, size
                    )
            self._cache["distinct"] = changes
        return np.asarray(self._cache["distinct"][window].cumsum()[:-1])

    def _start_of(self, window: Window) -> Floats:
        cutoffs = self.history.cutoffs
        if window.latest:
            return np.nan_to_num(self.history.times[window.name], nan=-np.inf, neginf=-np.inf)
        return np.full(len(cutoffs), -np.inf) if window.span is None else cutoffs - window.span

    @cached_property
    def _earlier_times(self) -> Ints:
        return self.history.earlier_times(self._keys, self._cuts)

    def _cache_of(self, column: SourceColumn) -> dict[object, Any]:
        if column != self._column:
            self._column, self._cache = column, {}
        return self._cache

    def _total(self, column: SourceColumn, aggregate: str, if_empty: float = 0) -> Floats:
        if aggregate not in self._cache_of(column):
            expression = aggregate.format(self.history.stored_names[column])
            self._cache[aggregate] = self._by_interval(expression, if_empty)
        return np.asarray(self._cache[aggregate])

    def _by_interval(self, aggregate: str, if_empty: float = 0) -> Floats:
        found = self._connection.table(
            f"SELECT part, CAST({aggregate} AS DOUBLE) FROM parted GROUP BY part"
        ).drop_null()
        values = np.full(len(self._cuts), float(if_empty))
        values[np.asarray(found[0])] = np.asarray(found[1])
        return values

    def _running_total(self, counts: Floats | Ints, window: Window) -> Floats:
        running = np.r_[0, counts.cumsum()]
        return np.asarray(running[self._ends] - running[self._starts[window]])


def exact_sum_unit(largest: float | None) -> float:
    """The unit for `exact_sum`: the power of two that puts `largest` / unit in [2^61, 2^62).

    `largest` is the greatest absolute value to be summed, so every value fits a 64-bit integer. The
    unit is at least 2^-1000.
    """
    return math.ldexp(1, max(math.frexp(largest or 1)[1] - 62, -1000))


def exact_sum(column: str, unit: float) -> str:
    """SQL for a sum in whole multiples of `unit`.

    A sum of floats depends on their order, and so on the threads. A sum of integers does not.
    """
    return f"sum(CAST({column} / CAST('{unit!r}' AS DOUBLE) AS BIGINT))"


def reduce_ranges(
    operation: np.ufunc, values: Floats, starts: Ints, ends: Ints, if_empty: float
) -> Floats:
    """The reduction of `values[start:end]` by `operation`, for each start and end.

    Each range is split into blocks whose lengths are powers of two, so `operation` must be
    associative. Unlike a difference of cumulative sums, this also works for minima and maxima, and
    loses no precision to a large value outside the range.
    """
    results = np.full(len(starts), float(if_empty))
    positions, lengths, width = starts.copy(), ends - starts, 1
    while lengths.any():
        has_block = np.flatnonzero(lengths & 1)
        results[has_block] = operation(results[has_block], values[positions[has_block]])
        positions[has_block] += width
        values, lengths, width = operation(values[:-width], values[width:]), lengths >> 1, 2 * width
    return results
