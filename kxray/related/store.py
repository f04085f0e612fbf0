"""The related tables in the database, and how well their keys match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import InputError, listed
from kxray.core.shell import shell_word
from kxray.related.database import Connection
from kxray.related.events import LinkKind, SourceColumn, TimeColumn
from kxray.related.links import Link
from kxray.related.resolution import blank_placeholders, find_resolution
from kxray.related.sources import LinkedSource
from kxray.related.times import TimeFormat

MAIN_KEYS = "main_keys"  # the table that holds the main table's keys


def loosely(key: str) -> str:
    """SQL for a key's text in lower case, and without leading zeros."""
    return rf"regexp_replace(lower({key}), '^0+(.)', '\1')"


@dataclass(frozen=True)
class Match:
    """How many rows on each side of a link have their key on the other side."""

    kind: LinkKind
    rows: int
    matched: int
    parent_rows: int
    parent_matched: int
    is_unique: bool  # whether no key repeats in the table
    is_loose: bool  # whether letter case and leading zeros are ignored


class Store:
    """Loads the tables into the database, matches their keys, and gives their names in SQL.

    Tables and columns are stored under numbered names, so that no query holds a user's text.
    """

    def __init__(self, main: LinkedSource, sources: Mapping[str, LinkedSource]) -> None:
        self._sources: dict[str | None, LinkedSource] = {None: main}
        self._sources.update(sources.items())
        self.times: dict[str, TimeColumn] = {}
        self.undated_rows: dict[str, int] = {}  # of each table that has times
        self.matches: dict[Link, Match] = {}

    # The `Dialect` of the stored tables.

    def table(self, name: str | None) -> str:
        return MAIN_KEYS if name is None else f"table{list(self._sources).index(name)}"

    def keys(self, link: Link, side: Literal["table", "parent"]) -> list[str]:
        keys = self._keys_as_written(link, side)
        return list(map(loosely, keys)) if self.matches[link].is_loose else keys

    def time(self, table: str) -> str:
        return f"{self.table(table)}.moment"

    def value(self, column: SourceColumn) -> str:
        return f"{self.table(column.table)}.{self.value_name(column.table, column.name)}"

    def value_name(self, table: str | None, name: str) -> str:
        return self._stored(table, "value", name)

    def key_name(self, table: str | None, name: str) -> str:
        return self._stored(table, "key", name)

    def load(
        self,
        connection: Connection,
        table: str | None,
        keys: Sequence[str],
        values: Sequence[str] = (),
        time: tuple[str, TimeFormat] | None = None,
    ) -> None:
        """Copy a table into the database: its `keys` as text, its `values`, and its `time` column.

        `table` is None for the main table. For a column of dates, placeholders such as 1900-01-01
        are made blank, and the dates' resolution is recorded in `times`.
        """
        source, name = self._sources[table], self.table(table)
        parsed = [*values, *([time[0]] if time else [])]
        for number, batch in enumerate(source.batches(keys, parsed)):
            columns = {self.key_name(table, key): source.key_text(key, batch) for key in keys}
            columns |= {self.value_name(table, n): source.values(n, batch) for n in values}
            if time:
                times = source.times(*time, batch)
                columns["moment"] = pa.array(times, mask=np.isnan(times))
            connection.store(name, pa.table(columns), appends=number > 0)
        if not (table and time):
            return
        is_date, has_zone = time[1].is_date, time[1].zone != "none"
        placeholders = blank_placeholders(connection, name) if is_date else ()
        resolution = find_resolution(connection, name, has_zone) if is_date else None
        self.times[table] = TimeColumn(table, *time, resolution, placeholders)
        (self.undated_rows[table],) = connection.row(f"SELECT count(*) - count(moment) FROM {name}")

    def spelled_alike(self, connection: Connection, link: Link, keys: pd.DataFrame) -> pd.DataFrame:
        """The main-table `keys` of a link, respelled as in the related table; blank if unmatched.

        A key matches if the table has it exactly, or has just one key that differs from it only in
        letter case or leading zeros.
        """
        own = self._keys_as_written(link, "table")
        given = {
            f"part{at}": pa.array(keys[n], pa.string(), from_pandas=True)
            for at, n in enumerate(link.parent_columns)
        }
        connection.show("given", pa.table({"place": np.arange(len(keys)), **given}))
        pairs, table, names = (
            [*zip(own, given, strict=True)],
            self.table(link.table),
            ", ".join(own),
        )
        found = connection.table(
            f"""SELECT place, {names}, {" AND ".join(f"{a} = {b}" for a, b in pairs)} AS is_exact
                FROM (SELECT DISTINCT {names} FROM {table}) AS {table}
                JOIN given ON {" AND ".join(f"{loosely(a)} = {loosely(b)}" for a, b in pairs)}
                QUALIFY is_exact OR count(*) OVER (PARTITION BY place) = 1"""
        )
        spelled = pd.DataFrame(None, keys.index, list(link.parent_columns), dtype=object)
        for at in range(len(own)):
            spelled.iloc[np.asarray(found[0]), at] = found[at + 1].to_numpy()
        return spelled

    def match(self, connection: Connection, link: Link) -> None:
        """Count the rows on each side of the link that have a match, and store that in `matches`.

        Letter case and leading zeros are ignored if that matches more rows without ambiguity.
        Raises `InputError` if no key matches, or if two related tables both repeat their keys.
        """
        for side in ("table", "parent"):
            keys, table = self._keys_as_written(link, side), self.table(getattr(link, side))
            connection.run(
                f"CREATE OR REPLACE TEMP TABLE {side}_keys AS SELECT "
                + "".join(f"{key} AS key{at}, " for at, key in enumerate(keys))
                + f"count(*) AS size FROM {table} GROUP BY ALL"
            )
        as_written = [f"key{at}" for at in range(len(link.columns))]
        loose = list(map(loosely, as_written))
        own, parent = (_KeyCounts.of(connection, side, as_written) for side in ("table", "parent"))
        kind = self._kind(link, own, parent)
        loose_own, loose_parent = (_KeyCounts.of(connection, s, loose) for s in ("table", "parent"))
        # Spellings are merged only if that leaves the keys that are referred to distinct.
        is_by_parent = link.parent is None or kind == "events"
        is_loose = loose_own.matched > own.matched and (
            (not is_by_parent or loose_parent.distinct == parent.distinct)
            and (kind == "events" or loose_own.distinct == own.distinct)
        )
        if is_loose:
            own, parent = loose_own, loose_parent
        if not own.matched:
            raise InputError(
                f"No {_described(link.columns, own)} of '{link.table}' matches any "
                f"{_described(link.parent_columns, parent)} of {_parent_name(link)}. Check the "
                "files, or name the key, as in --link "
                f"{shell_word(f'{link.table}.COLUMN=COLUMN')}."
            )
        self.matches[link] = Match(
            kind, own.rows, own.matched, parent.rows, parent.matched, own.repeated is None, is_loose
        )

    def _kind(self, link: Link, own: "_KeyCounts", parent: "_KeyCounts") -> LinkKind:
        is_dated = link.table in self.times
        belongs_to_one_row = link.parent is None or parent.repeated is None
        if own.repeated is None and not (is_dated and belongs_to_one_row):
            return "description"
        if belongs_to_one_row:
            return "events"
        raise InputError(
            f"{listed(link.columns)} repeats both in '{link.table}', as '{own.repeated}' does, and "
            f"in '{link.parent}', so their rows cannot be paired. Keep one row of '{link.table}' "
            "for each key, or name another key with --link."
        )

    def _keys_as_written(self, link: Link, side: str) -> list[str]:
        table, names = (link.table, link.columns)
        if side == "parent":
            table, names = link.parent, link.parent_columns  # type: ignore[assignment]
        return [f"{self.table(table)}.{self.key_name(table, name)}" for name in names]

    def _stored(self, table: str | None, role: str, name: str) -> str:
        return f"{role}{self._sources[table].names.index(name)}"


@dataclass(frozen=True)
class _KeyCounts:
    """The numbers of rows, matched rows and distinct keys in one of two joined tables."""

    rows: int
    matched: int  # rows whose key is on the other side
    distinct: int
    example: str | None
    repeated: str | None  # a key that several rows have

    @classmethod
    def of(cls, connection: Connection, side: str, keys: Sequence[str]) -> "_KeyCounts":
        other, columns = "parent" if side == "table" else "table", range(len(keys))
        selected = ", ".join(f"{key} AS part{at}" for at, key in enumerate(keys))
        text = " || ', ' || ".join(f"own.part{at}" for at in columns)  # null if any part is
        rows, matched, *rest = connection.row(
            f"""SELECT sum(size), sum(size) FILTER (other.part0 IS NOT NULL), count({text}),
                    min({text}), min({text}) FILTER (size > 1)
                FROM (SELECT {selected}, sum(size) AS size FROM {side}_keys GROUP BY ALL) AS own
                LEFT JOIN (SELECT DISTINCT {selected} FROM {other}_keys) AS other
                ON {" AND ".join(f"own.part{at} = other.part{at}" for at in columns)}"""
        )
        return cls(rows, matched or 0, *rest)


def _described(names: Sequence[str], keys: _KeyCounts) -> str:
    example = "all blank" if keys.example is None else f"such as '{keys.example}'"
    return f"{listed(names)} ({example})"


def _parent_name(link: Link) -> str:
    return "the main table" if link.parent is None else f"'{link.parent}'"
