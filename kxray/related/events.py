"""The rows that are aggregated for each row of the main table, and the joins that give them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from kxray.core import InputError
from kxray.core.shell import shell_word
from kxray.related.links import Link
from kxray.related.resolution import Resolution
from kxray.related.times import TimeFormat

# A table's rows either are aggregated ("events"), or each describes the parent's rows with its key.
LinkKind = Literal["events", "description"]


@dataclass(frozen=True)
class TimeColumn:
    """The column that says when each row of a related table happened."""

    table: str
    name: str
    format: TimeFormat
    resolution: Resolution | None  # if the dates give no time of day
    placeholders: tuple[float, ...]  # dates such as 1900-01-01, which are taken as blank

    @property
    def full_name(self) -> str:
        return f"{self.table}.{self.name}"


@dataclass(frozen=True)
class SourceColumn:
    """A column of a related table. `path` runs from the table of events to that table."""

    path: tuple[str, ...]
    name: str

    @property
    def table(self) -> str:
        return self.path[-1]

    @property
    def full_name(self) -> str:
        return ".".join((*self.path, self.name))


class Dialect(Protocol):
    """How a query refers to the tables: as kxray has stored them, or as the user has them."""

    def table(self, name: str) -> str: ...

    def keys(self, link: Link, side: Literal["table", "parent"]) -> list[str]:
        """SQL expressions for the key columns on one `side` of a link, to be equated in a join."""

    def time(self, table: str) -> str: ...


@dataclass(frozen=True)
class EventTable:
    """A related table whose rows are aggregated, with the joins that this takes.

    The links in `to_main` join it to the main table, perhaps through other tables. Those in
    `descriptions` join it to lookup tables, which have one row per key, as products do for orders.
    """

    to_main: tuple[Link, ...]  # its own link, then its parent's, and so on
    descriptions: tuple[tuple[tuple[str, ...], Link], ...]  # each with the path of its table
    time: TimeColumn | None  # its own, or else that of its nearest dated ancestor
    dated_descriptions: frozenset[str]
    # Whether it has no times and a row for each key, so that its columns are used as they are.
    is_description: bool

    @property
    def name(self) -> str:
        return self.to_main[0].table

    @property
    def main_link(self) -> Link:
        return self.to_main[-1]

    @property
    def paths(self) -> list[tuple[str, ...]]:
        """The join path to this table and to each of its lookup tables, as tuples of table names.

        An example is [("orders",), ("orders", "products")].
        """
        return [(self.name,), *(path for path, _ in self.descriptions)]

    def tables_behind(self, column: SourceColumn | None) -> frozenset[str]:
        """The related tables needed to aggregate `column` or, if it is None, to count events."""
        return frozenset((*(link.table for link in self.to_main), *(column.path if column else ())))

    def from_clause(self, dialect: Dialect, columns: Sequence[SourceColumn]) -> list[str]:
        """The lines of an SQL FROM clause that gives the events their keys, times and `columns`.

        If a lookup table has dates, each of its rows is joined only to events at or after its date.
        """

        def condition(link: Link) -> str:
            pairs = zip(dialect.keys(link, "table"), dialect.keys(link, "parent"), strict=True)
            return " AND ".join(f"{own} = {theirs}" for own, theirs in pairs)

        lines = [f"FROM {dialect.table(self.name)}"]
        for link in self.to_main[:-1]:
            lines.append(f"JOIN {dialect.table(str(link.parent))} ON {condition(link)}")
        needed = {table for column in columns for table in column.path}
        for link in (link for _, link in self.descriptions if link.table in needed):
            lines.append(f"LEFT JOIN {dialect.table(link.table)} ON {condition(link)}")
            if self.time and link.table in self.dated_descriptions:
                lines[-1] += f" AND {dialect.time(link.table)} <= {dialect.time(self.time.table)}"
        return lines


def event_tables(
    kinds: Mapping[Link, LinkKind], times: Mapping[str, TimeColumn]
) -> Iterator[EventTable]:
    """An `EventTable` for each link in `kinds`, built from the links and the tables' `times`.

    A link that joins a lookup table to another related table gets none of its own, since it becomes
    part of that other table's `EventTable`.
    """
    for link, kind in kinds.items():
        if kind == "description" and link.parent is not None:
            continue
        to_main = [link]
        while (parent := to_main[-1].parent) is not None:
            to_main.append(_link_upwards(parent, link.table, kinds))
        descriptions = _descriptions((link.table,), kinds)
        time = next((times[each.table] for each in to_main if each.table in times), None)
        dated = frozenset(times.keys() & {each.table for _, each in descriptions})
        if dated and time is None:
            table = min(dated)
            raise InputError(
                f"'{table}' has dates, and describes rows of '{link.table}' that have none. If its "
                f"columns were known at every cutoff, pass --drop "
                f"{shell_word(times[table].full_name)}."
            )
        yield EventTable(tuple(to_main), descriptions, time, dated, kind == "description")


def _link_upwards(table: str, child: str, kinds: Mapping[Link, LinkKind]) -> Link:
    """The link from `table` to its parent, which is the next join on the way to the main table.

    Raises `InputError` if `table` is only a lookup table for other related tables. `child`, the
    table whose rows are to be aggregated, is named in that message.
    """
    for link, kind in kinds.items():
        if link.table == table and (kind == "events" or link.parent is None):
            return link
    raise InputError(
        f"'{child}' has several rows for a row of '{table}', which itself describes another "
        f"table's rows. Reduce '{child}' to a row for each key, or --link it to the main table."
    )


def _descriptions(
    start: tuple[str, ...], kinds: Mapping[Link, LinkKind]
) -> tuple[tuple[tuple[str, ...], Link], ...]:
    """The (path, link) of each lookup table that can be joined to the last table of `start`.

    A path is a tuple of table names in the order of joining, such as ("orders", "products"). It may
    pass through other lookup tables. If there are several paths to a table, the shortest is used.
    """
    paths, found = [start], []
    for path in paths:
        for link, kind in kinds.items():
            is_new = all(link.table != known[-1] for known in paths)
            if kind == "description" and link.parent == path[-1] and is_new:
                paths.append((*path, link.table))
                found.append((paths[-1], link))
    return tuple(found)
