"""Each row's history: the events of its key that are earlier than its cutoff."""

from collections.abc import Sequence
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
from kxray.related.windows import LAST, LAST_FEW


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
    """The events of one related table that precede the cutoffs of the main table's rows.

    The events before each key's latest cutoff are copied to the temporary SQL table `visible`. Rows
    with the same key and cutoff have the same history, so the arrays `keys` and `cutoffs` hold only
    the distinct pairs, sorted by key and then by cutoff. `of_row` is the index of each row's pair.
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
        if events.time and (resolution := events.time.resolution):
            cutoffs = resolution.start_of(cutoffs)  # that period's events may follow the cutoff
        cutoffs = np.nan_to_num(cutoffs, nan=-np.inf, neginf=-np.inf)
        self.keys, self.cutoffs, self.of_row = distinct_pairs(codes, cutoffs)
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
        """Summaries of the distinct event times before the cutoff, for each (key, cutoff) pair.

        "count" is their number and "first" the earliest. "last" is the latest, and "last5" the
        fifth latest, or the earliest if there are fewer. Times are NaN for a pair without events.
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
        """For each i, the number of distinct event times of `keys[i]` before `limits[i]`."""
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
        """The columns of a lookup table, each with one value for every row of the main table.

        The lookup table has at most one row per key. A row whose key it lacks gets null.
        """
        found = self.connection.table("FROM visible")
        positions = pd.Index(np.asarray(found["id"])).get_indexer(pd.Index(self.keys[self.of_row]))
        rows = found.take(pa.array(positions, mask=positions < 0))
        return {column: rows[name] for column, name in self.stored_names.items()}


def distinct_pairs(keys: Ints, times: Floats) -> tuple[Ints, Floats, Ints]:
    """The distinct pairs of a key and a time, sorted, and each given pair's position among them."""
    order = np.lexsort((times, keys))
    keys, times = keys[order], times[order]
    is_new = np.r_[True, (keys[1:] != keys[:-1]) | (times[1:] != times[:-1])]
    positions = np.empty(len(order), np.int64)
    positions[order] = is_new.cumsum() - 1
    return keys[is_new], times[is_new], positions
