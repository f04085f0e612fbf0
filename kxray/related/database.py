"""A temporary DuckDB database, which works on disk when a query outgrows its memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from kxray.core import InputError, Options
from kxray.core.files import scratch_folder
from kxray.io.limits import DATABASE_MEGABYTES

# Each thread needs about this much of the memory, to sort and to group on disk.
_MEGABYTES_PER_THREAD = 250


class Database:
    """A DuckDB file that is deleted with this object, and uses memory only while connected."""

    def __init__(self, options: Options) -> None:
        from joblib import cpu_count

        self._folder = scratch_folder()
        self._threads = min(
            options.jobs or cpu_count(), DATABASE_MEGABYTES // _MEGABYTES_PER_THREAD
        )

    @contextmanager
    def connected(self) -> Iterator["Connection"]:
        import duckdb

        settings: dict[str, Any] = {
            "threads": self._threads,
            "memory_limit": f"{DATABASE_MEGABYTES}MB",
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,  # which would use the network
            "autoload_known_extensions": False,
        }
        try:
            with duckdb.connect(
                Path(self._folder.name, "tables.duckdb"), config=settings
            ) as opened:
                opened.execute("SET enable_progress_bar = false").fetchall()
                yield Connection(opened)
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"The events did not fit in {DATABASE_MEGABYTES:,} MB of memory and the temporary "
                f"folder ({cause}). Pass --jobs 1, --drop some of their columns, or set TMPDIR to "
                "a folder with more room."
            ) from None


class Connection:
    """Runs queries. Users' text reaches them only as data or as parameters."""

    def __init__(self, opened: Any) -> None:
        self._opened = opened

    def run(self, query: str, *parameters: Any) -> None:
        self._opened.execute(query, parameters).fetchall()

    def row(self, query: str, *parameters: Any) -> tuple[Any, ...]:
        """The one row of the result."""
        return tuple(self._opened.execute(query, parameters).fetchall()[0])

    def table(self, query: str, *parameters: Any) -> pa.Table:
        return pa.RecordBatchReader.from_stream(self._relation(query, parameters)).read_all()

    def batches(self, query: str) -> Iterator[pa.RecordBatch]:
        yield from pa.RecordBatchReader.from_stream(self._relation(query, ()))

    def store(self, name: str, rows: pa.Table, *, appends: bool = False) -> None:
        """Copy rows into a table of the database."""
        self._opened.register("incoming", rows)
        self.run(
            f"INSERT INTO {name} FROM incoming"
            if appends
            else f"CREATE TABLE {name} AS FROM incoming"
        )
        self._opened.unregister("incoming")

    def show(self, name: str, rows: pa.Table) -> None:
        """Register an Arrow table as the view `name` of this connection, without copying it."""
        self._opened.register(name, rows)

    def _relation(self, query: str, parameters: tuple[Any, ...]) -> Any:
        return self._opened.sql(query, params=parameters or None)
