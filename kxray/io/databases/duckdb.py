"""DuckDB files. A query can reach no other file, no address and no extension."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from kxray.core import InputError
from kxray.core.files import scratch_folder
from kxray.io.databases.database import ONE_SELECT, Database, Table, finite_dates, quoted, select
from kxray.io.formats.files import File
from kxray.io.formats.reader import SMALL_BYTES, batch_rows
from kxray.io.limits import DATABASE_MEGABYTES

_READ_AS_TEXT = ("bit", "bignum", "time with time zone", "uuid", "uhugeint", "variant")


class Duckdb(Database):
    product = "DuckDB"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file = file
        self._catalogue = ""  # DuckDB's name for the database, known once it has been attached

    def list_tables(self) -> list[Table]:
        with self._connected() as connection:
            names = connection.sql("SELECT table_schema, table_name FROM information_schema.tables")
            return [Table(schema, name, schema == "main") for schema, name in names.fetchall()]

    def query_of(self, table: Table) -> str:
        # A schema may have the same name as the database, so a name of two parts is ambiguous.
        return f"SELECT * FROM {'.'.join(map(quoted, (self._catalogue, table.schema, table.name)))}"

    def schema(self, query: str) -> pa.Schema:
        """The query's columns. The metadata of each has the SQL by which `fetch` selects it."""
        with self._connected() as connection:
            kinds = [statement.type for statement in connection.extract_statements(query)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise InputError(ONE_SELECT)
            stored = connection.sql(select(["*"], query))
            expressions = list(map(_expression, stored.columns, stored.types))
            empty = pa.table(connection.sql(select(expressions, query)).limit(0))
            return pa.schema(
                pa.field(name, _in_utc(field.type), metadata={"sql": sql})
                for name, field, sql in zip(stored.columns, empty.schema, expressions, strict=True)
            )

    def fetch(self, query: str, fields: Sequence[pa.Field]) -> Iterator[Sequence[Any]]:
        with self._connected() as connection:
            rows = connection.sql(select([f.metadata[b"sql"].decode() for f in fields], query))
            for batch in rows.to_arrow_reader(batch_rows(len(fields))):
                yield [cells.cast(_in_utc(cells.type)) for cells in batch.columns]

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        """A private instance of DuckDB, to which the file is attached for reading."""
        spill = scratch_folder()
        settings: dict[str, Any] = {
            "threads": 1,  # so that the order of rows, and sums of floats, can be reproduced
            "memory_limit": f"{DATABASE_MEGABYTES // 2}MB",
            "temp_directory": spill.name,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
        try:
            with duckdb.connect(config=settings) as connection:
                path = self._file.path.replace("'", "''")
                connection.execute(f"ATTACH '{path}' (READ_ONLY)")
                connection.execute(
                    "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"
                )
                self._catalogue = connection.fetchall()[0][0]
                connection.execute(
                    f"USE {quoted(self._catalogue)}.main; SET enable_progress_bar = false; "
                    "SET enable_external_access = false; SET lock_configuration = true"
                )
                yield connection
        except (duckdb.Error, OSError) as error:  # Arrow's stream raises an OSError
            raise self.error(str(error), _next_step(error)) from None


def _expression(name: str, sql_type: Any) -> str:
    """The SQL that gives a column in a type that Arrow has."""
    column = quoted(name)
    if sql_type.id == "timestamp with time zone":
        return finite_dates(column, "timestamptz")
    if sql_type.id.startswith(("date", "timestamp")):
        return finite_dates(column, "timestamp")
    if sql_type.id == "interval":
        return f"epoch({column})"
    return f"CAST({column} AS VARCHAR)" if sql_type.id in _READ_AS_TEXT else column


def _in_utc(arrow_type: pa.DataType) -> pa.DataType:
    """The type with UTC as its time zone, if it has one. DuckDB would give this machine's zone."""
    return pa.timestamp("us", "UTC") if getattr(arrow_type, "tz", None) else arrow_type


def _next_step(error: Exception) -> str:
    if "lock on file" in str(error) or "handle conflict" in str(error):
        return (
            "DuckDB cannot read a file while a writer has it open. Close the other connection, or "
            "read a copy."
        )
    if isinstance(error, duckdb.PermissionException):
        return "A query or a view may read only the database's own tables. Name that file itself."
    if isinstance(error, duckdb.IOException | duckdb.SerializationException):
        return "Check that the file is whole, and that no newer DuckDB wrote it."
    return f"Check the SQL. {ONE_SELECT}"
