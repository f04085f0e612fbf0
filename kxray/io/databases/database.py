"""What a reader needs of any database, and how a typed name is matched to one of its tables."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa

from kxray.core import InputError, listed

Value = TypeVar("Value")

# Arrow has no infinite dates, so 'infinity' and '-infinity' are read as these days.
LAST_DAY, FIRST_DAY = "9999-12-31", "0001-01-01"
ONE_SELECT = "--query takes one SELECT statement, which may only read."

_FINAL_SEMICOLON = re.compile(r";(?:[\s;]|--[^\n'\"]*+)*+\Z")


@dataclass(frozen=True)
class Table:
    """A table or a view."""

    schema: str
    name: str
    is_in_default_schema: bool = True  # if so, SQL finds it by its name alone
    is_partition: bool = False  # a partition of another table can be named, but is not listed

    @property
    def label(self) -> str:
        """The shortest name by which a user can choose it."""
        return self.name if self.is_in_default_schema else self.full_name

    @property
    def full_name(self) -> str:
        return f"{self.schema}.{self.name}"


class Database(ABC):
    """A database. Each request opens its own connection, and closes it afterwards."""

    product: str  # such as "SQLite"

    def __init__(self, name: str, *, small: bool) -> None:
        self.name = name  # for messages: without any password
        self.small = small  # whether it is so small that every column is read, needed or not

    @abstractmethod
    def list_tables(self) -> list[Table]:
        """The tables and views, without the database's own catalogue."""

    @abstractmethod
    def schema(self, query: str) -> pa.Schema:
        """The columns of a query's result. Anything but one SELECT that only reads is refused."""

    @abstractmethod
    def fetch(self, query: str, fields: Sequence[pa.Field]) -> Iterator[Sequence[Any]]:
        """Yields the query's rows in batches, each with one Arrow array for each of `fields`.

        `fields` are the wanted columns, taken from the result of `schema`.
        """

    def query_of(self, table: Table) -> str:
        """The query for all of a table's rows."""
        return f"SELECT * FROM {quoted(table.schema)}.{quoted(table.name)}"

    @cached_property
    def tables(self) -> list[Table]:
        tables = interruptibly(self.list_tables)
        return sorted(tables, key=lambda t: (not t.is_in_default_schema, t.label))

    @property
    def labels(self) -> list[str]:
        """The names of the tables and views to list in a message, without partitions."""
        return [table.label for table in self.tables if not table.is_partition]

    def find(self, typed: str) -> Table | None:
        """The table that matches a typed name, or None. Raises if several match equally well.

        An exact name comes first, and then one in another letter case or in SQL's quotes.
        """
        for spelled in (str, lambda name: name.replace('"', "").casefold()):
            for attribute in ("label", "full_name", "name"):
                found = [t for t in self.tables if spelled(getattr(t, attribute)) == spelled(typed)]
                if len(found) > 1:
                    names = listed(table.full_name for table in found)
                    raise InputError(f"In '{self.name}', '{typed}' matches {names}. Name one.")
                if found:
                    return found[0]
        return None

    def error(self, cause: str, next_step: str) -> InputError:
        """An error with the first line of the driver's message, and then the next step."""
        first_line = cause.strip().partition("\n")[0].rstrip(".: ")
        return InputError(
            f"Cannot read the {self.product} database '{self.name}': {first_line}. {next_step}"
        )


def interruptibly(request: Callable[..., Value], *arguments: Any) -> Value:
    """The result of a request to a database, during which Ctrl-C and SIGTERM are still handled.

    Python handles signals only on the main thread, and a driver may hold its thread for hours. So
    the request runs on another.
    """
    worker = ThreadPoolExecutor(1, "kxray-database")
    try:
        return worker.submit(request, *arguments).result()
    finally:
        worker.shutdown(wait=False)


def quoted(name: str) -> str:
    """A name as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def select(expressions: Sequence[str], query: str) -> str:
    """The SQL that computes these expressions on each row of a query."""
    # The line break ends a comment on the query's last line.
    return f"SELECT {', '.join(expressions)} FROM ({_FINAL_SEMICOLON.sub('', query)}\n) AS source"


def finite_dates(column: str, sql_type: str) -> str:
    """An SQL expression for a column of dates, with ±infinity as 9999-12-31 and 0001-01-01.

    It is valid in DuckDB and PostgreSQL.
    """
    zone = " 00:00:00+00" if sql_type == "timestamptz" else ""
    last, first = (f"CAST('{day}{zone}' AS {sql_type})" for day in (LAST_DAY, FIRST_DAY))
    value = f"CAST({column} AS {sql_type})"
    return (
        f"CASE {value} WHEN 'infinity' THEN {last} WHEN '-infinity' THEN {first} ELSE {value} END"
    )
