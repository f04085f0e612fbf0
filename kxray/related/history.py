"""Totals of each row's earlier events, in any window, without pairing every row with every event.

Each key's time axis is cut wherever a window of one of its rows starts or ends. The database totals
the events of each interval between two cuts, and a window is then a run of adjacent intervals. So
each event is counted once, however many cutoffs and windows it falls in.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Floats, Ints
from kxray.related.database import Connection
from kxray.related.events import EventTable, SourceColumn
from kxray.related.store import MAIN_KEYS, Store
from kxray.related.times import DAY
from kxray.related.windows import LAST, LAST_FEW, Window

Label = str | float


@dataclass(frozen=True)
class KeyedRows:
    """The keys and the cutoffs of some rows, both indexed by the row's position in its file."""

    keys: pd.DataFrame  # as text, or None for a blank
    cutoffs: pd.Series  # NaN for a blank, or if there is no --as-of

    def take(self, index: pd.Index) -> "KeyedRows":
        return KeyedRows(self.keys.loc[index], self.cutoffs.loc[index])

    def key_codes(self) -> Ints:
        """A code for each row's keys, in their sorted order."""
        groups = self.keys.fillna("").groupby(list(self.keys.columns), sort=True)
        return groups.ngroup().to_numpy()


class History:
    """The events that are earlier than some row's cutoff, in the table `visible`.

    Rows with the same key and cutoff have the same history. Arrays have an entry for each distinct
    pair of the two, sorted by key and then by cutoff, and `of_row` is each row's pair.
    """

    def __init__(
        self,
        connection: Connection,
        store: Store,
        events: EventTable,
        columns: Sequence[SourceColumn],
        rows: KeyedRows,
    ) -> None:
        self.connection, self.events = connection, events
        self.stored_names = {column: f"value{at}" for at, column in enumerate(columns)}
        keys = rows.keys[list(events.main_link.parent_columns)]
        codes = KeyedRows(keys, rows.cutoffs).key_codes()
        cutoffs = rows.cutoffs.to_numpy() if events.time else np.ones(len(codes))
        if events.time and events.time.has_only_days:
            cutoffs = cutoffs // DAY * DAY  # an event of the cutoff's day may be later than it
        cutoffs = np.nan_to_num(cutoffs, nan=-np.inf, neginf=-np.inf)
        self.keys, self.cutoffs, self.of_row = _distinct_pairs(codes, cutoffs)
        self._select_visible(store, keys, codes)

    def _select_visible(self, store: Store, keys: pd.DataFrame, codes: Ints) -> None:
        events, (distinct, first_rows) = self.events, np.unique(codes, return_index=True)
        as_text = {
            store.key_name(None, str(name)): pa.array(
                cells.iloc[first_rows], pa.string(), from_pandas=True
            )
            for name, cells in keys.items()
        }
        last_cutoffs = self.cutoffs[self.keys.searchsorted(distinct, "right") - 1]
        self.connection.show(
            "wanted", pa.table({"id": distinct.astype(np.int32), "cutoff": last_cutoffs, **as_text})
        )
        time, link = store.time(events.time.table) if events.time else "0.0", events.main_link
        pairs = zip(store.keys(link, "table"), store.keys(link, "parent"), strict=True)
        values = (
            f", {store.value(column)} AS {name}" for column, name in self.stored_names.items()
        )
        self.connection.run(
            f"""CREATE OR REPLACE TEMP TABLE visible AS
                SELECT id, CAST({time} AS DOUBLE) AS moment{"".join(values)}
                {" ".join(events.from_clause(store, list(self.stored_names)))}
                JOIN wanted AS {MAIN_KEYS} ON {" AND ".join(f"{a} = {b}" for a, b in pairs)}
                WHERE {time} < cutoff"""
        )

    @cached_property
    def times(self) -> dict[str, Floats]:
        """For each pair: the `count` of distinct earlier times, the `first`, and the latest ones.

        The time at which each window of the latest times starts is under that window's name.
        """
        self.connection.run(
            """CREATE OR REPLACE TEMP TABLE moments AS
               SELECT id, moment,
                   CAST(row_number() OVER (PARTITION BY id ORDER BY moment) AS INT) AS number
               FROM (SELECT DISTINCT id, moment FROM visible)"""
        )
        counts = self.earlier_times(self.keys, self.cutoffs)
        numbers = {w.name: (counts - (w.latest or 0) + 1).clip(1) for w in (LAST, LAST_FEW)}
        times = {"count": 1.0 * counts}
        for name, number in {**numbers, "first": np.ones_like(counts)}.items():
            found = self._look_up(
                "JOIN moments USING (id, number)", "moment", self.keys, number=number
            )
            times[name] = np.where(counts > 0, found, np.nan)
        return times

    def earlier_times(self, keys: Ints, limits: Floats) -> Ints:
        """The number of distinct times of each key's events that are before its limit."""
        join = "ASOF JOIN moments ON asked.id = moments.id AND asked.bound > moments.moment"
        return np.nan_to_num(self._look_up(join, "number", keys, bound=limits)).astype(np.int64)

    def _look_up(self, join: str, column: str, keys: Ints, **asked: Any) -> Floats:
        """A column of the row that `join` finds for each key, or NaN where it finds none."""
        places = np.arange(len(keys))
        self.connection.show(
            "asked", pa.table({"place": places, "id": keys.astype(np.int32), **asked})
        )
        found = self.connection.table(f"SELECT place, {column} FROM asked {join}")
        values = np.full(len(keys), np.nan)
        values[np.asarray(found[0])] = np.asarray(found[1])
        return values

    def descriptions(self) -> dict[SourceColumn, pa.Array]:
        """Each column's value for each row, from a table that has at most one row for a key."""
        found = self.connection.table("FROM visible")
        positions = pd.Index(np.asarray(found["id"])).get_indexer(pd.Index(self.keys[self.of_row]))
        rows = found.take(pa.array(positions, mask=positions < 0))
        return {column: rows[name] for column, name in self.stored_names.items()}


class Totals:
    """The totals of a history's events in the `windows`. Arrays are as in `History`."""

    def __init__(
        self,
        history: History,
        windows: Sequence[Window],
        labels: Mapping[SourceColumn, Sequence[Label]],
    ) -> None:
        """`labels` are those that will be counted."""
        self.history, self._connection, self._labels = history, history.connection, labels
        bounds = [history.cutoffs, *map(self._start_of, windows)]
        keys, cuts, places = _distinct_pairs(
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
        """A value counts in the first interval of the window that has it.

        Windows start and end in rising order. So those in which an interval is the first to have a
        value are consecutive: they start after the value's previous interval, and cover this one.
        """
        if "distinct" not in self._cache_of(column):
            changes = {each: np.zeros(len(self._ends) + 1) for each in self._starts}
            name = self.history.stored_names[column]
            for batch in self._connection.batches(
                f"""SELECT part, lag(part, 1, -1) OVER (PARTITION BY {name} ORDER BY part)
                    FROM (SELECT DISTINCT part, {name} FROM parted WHERE {name} IS NOT NULL)"""
            ):
                part, previous = (np.asarray(each) for each in batch.columns)
                covering = self._ends.searchsorted(part, "right")
                for each, starts in self._starts.items():
                    first = np.maximum(starts.searchsorted(previous, "right"), covering)
                    end = np.maximum(starts.searchsorted(part, "right"), first)
                    np.add.at(changes[each], first, 1)
                    np.add.at(changes[each], end, -1)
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
    """The power of two of which the `largest` absolute value is a multiple just below 2^62."""
    return math.ldexp(1, max(math.frexp(largest or 1)[1] - 62, -1000))


def exact_sum(column: str, unit: float) -> str:
    """SQL for a sum in whole multiples of `unit`.

    A sum of floats depends on their order, and so on the threads. A sum of integers does not.
    """
    return f"sum(CAST({column} / CAST('{unit!r}' AS DOUBLE) AS BIGINT))"


def reduce_ranges(
    operation: np.ufunc, values: Floats, starts: Ints, ends: Ints, if_empty: float
) -> Floats:
    """An associative `operation` over `values[start:end]`, for each start and end.

    Each range is split into blocks whose lengths are powers of two. Unlike a difference of running
    totals, this serves extremes too, and loses no digits to a large value outside the range.
    """
    results = np.full(len(starts), float(if_empty))
    positions, lengths, width = starts.copy(), ends - starts, 1
    while lengths.any():
        has_block = np.flatnonzero(lengths & 1)
        results[has_block] = operation(results[has_block], values[positions[has_block]])
        positions[has_block] += width
        values, lengths, width = operation(values[:-width], values[width:]), lengths >> 1, 2 * width
    return results


def _distinct_pairs(keys: Ints, times: Floats) -> tuple[Ints, Floats, Ints]:
    """The distinct pairs of a key and a time, sorted, and each given pair's position among them."""
    order = np.lexsort((times, keys))
    keys, times = keys[order], times[order]
    is_new = np.r_[True, (keys[1:] != keys[:-1]) | (times[1:] != times[:-1])]
    positions = np.empty(len(order), np.int64)
    positions[order] = is_new.cumsum() - 1
    return keys[is_new], times[is_new], positions
