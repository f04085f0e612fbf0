"""SQLite files, in which each cell has its own type, whatever its column declares."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kxray.io.databases.database import ONE_SELECT, Database, Table, quoted
from kxray.io.formats.arrow import as_text
from kxray.io.formats.files import File
from kxray.io.formats.reader import SMALL_BYTES, batch_rows

_VIEW = "kxray_query"
_SECONDS_TO_WAIT_FOR_A_LOCK = 10


class Sqlite(Database):
    product = "SQLite"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file = file
        # Bytes 18 and 19 of the header are 2 if the database has a write-ahead log (WAL).
        self._is_in_wal_mode = file.start(20)[18:] == b"\x02\x02"
        self._types: dict[tuple[str, str], pa.DataType] = {}  # by query and column

    def list_tables(self) -> list[Table]:
        with self._connected() as connection:
            names = connection.execute(
                "SELECT name FROM sqlite_master "
                "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            )
            return [Table("main", name) for (name,) in names]

    def query_of(self, table: Table) -> str:
        # Rows would otherwise come in the order of an index that has all the needed columns.
        return f"{super().query_of(table)} NOT INDEXED"

    def schema(self, query: str) -> pa.Schema:
        """The query's columns, all as text. `fetch` finds each one's true type from its cells."""
        with self._connected(query) as connection:
            columns = connection.execute(f"PRAGMA temp.table_info({_VIEW})").fetchall()
        return pa.schema(
            pa.field(name, pa.string(), metadata={"declared": declared.upper()})
            for _, name, declared, *_ in columns
        )

    def fetch(self, query: str, fields: Sequence[pa.Field]) -> Iterator[Sequence[Any]]:
        with self._connected(query) as connection:
            if unseen := [field for field in fields if (query, field.name) not in self._types]:
                summaries = ", ".join(map(_kinds_of_cells, unseen))
                found = connection.execute(f"SELECT {summaries} FROM {_VIEW}").fetchone()
                for field, kinds in zip(unseen, found, strict=True):
                    self._types[query, field.name] = _common_type(kinds or "null")
            types = [self._types[query, field.name] for field in fields]
            names = ", ".join(quoted(field.name) for field in fields)
            cursor = connection.execute(f"SELECT {names} FROM {_VIEW}")
            # Python's objects take about eight times the memory of Arrow's.
            while rows := cursor.fetchmany(batch_rows(8 * len(fields))):
                try:
                    arrays = list(map(_array, zip(*rows, strict=True), types))
                except (ValueError, TypeError):
                    raise self._changed_error() from None
                yield arrays

    @contextmanager
    def _connected(self, query: str | None = None) -> Iterator[sqlite3.Connection]:
        """A read-only connection within one transaction, with the query as a temporary view."""
        path = Path(self._file.path)
        # To read a file in WAL mode, SQLite makes two files beside it, which it cannot do in a
        # read-only folder. If they are absent, no program has the database open, and the file can
        # be read without them for as long as it does not change.
        is_alone = self._is_in_wal_mode and not Path(f"{path}-wal").exists()
        address = f"{path.as_uri()}?mode=ro&immutable={is_alone:d}"
        before = os.path.getmtime(path)  # noqa: PTH204
        try:
            opened = sqlite3.connect(
                address, timeout=_SECONDS_TO_WAIT_FOR_A_LOCK, uri=True, check_same_thread=False
            )
            with closing(opened) as connection:
                connection.execute("BEGIN")
                if query is not None:  # only one SELECT can define a view
                    connection.execute(f"CREATE TEMP VIEW {_VIEW} AS {query}")
                yield connection
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
            if code.startswith("SQLITE_BUSY"):
                step = "Another program is writing to it. Try again when that has finished."
            elif code == "SQLITE_ERROR":
                step = f"Check the SQL. {ONE_SELECT}"
            else:
                step = "Check that the file is whole, and that you may read it."
            raise self.error(str(error), step) from None
        if is_alone and os.path.getmtime(path) != before:  # noqa: PTH204
            raise self._changed_error()

    def _changed_error(self) -> Exception:
        return self.error("its rows changed while they were read", "Try again.")


def _kinds_of_cells(field: pa.Field) -> str:
    """The SQL that lists the types of a column's cells, such as "integer,null" or "boolean"."""
    column = quoted(field.name)
    kind = f"typeof({column})"
    if field.metadata[b"declared"].startswith(b"BOOL"):
        kind = f"CASE WHEN {column} IN (0, 1) THEN 'boolean' ELSE {kind} END"
    return f"group_concat(DISTINCT {kind})"


def _common_type(listed_kinds: str) -> pa.DataType:
    """The Arrow type that holds cells of all these kinds."""
    kinds = set(listed_kinds.split(",")) - {"null"}
    if kinds == {"boolean"}:
        return pa.bool_()
    if not kinds or kinds & {"text", "blob"}:
        return pa.string()
    return pa.float64() if "real" in kinds else pa.int64()


def _array(cells: Sequence[Any], arrow_type: pa.DataType) -> pa.Array:
    if arrow_type == pa.string():
        return pa.array([c if type(c) is str else as_text(c) for c in cells], arrow_type)
    if arrow_type == pa.float64():  # NumPy, unlike Arrow, rounds an integer that no float equals
        return pa.array(np.array(cells, float), from_pandas=True)
    return pa.array(cells).cast(arrow_type)
