"""Reads the table or the query that the options choose from a database."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from kxray.core import InputError, Options, did_you_mean, listed
from kxray.core.errors import NotFoundError
from kxray.core.files import scratch_folder
from kxray.io.databases.database import ONE_SELECT, Database, Table, interruptibly
from kxray.io.formats.arrow import TypedReader, to_basic_type
from kxray.io.formats.files import reading
from kxray.io.table_format import TableFormat

_MOST_TABLES_LISTED = 40


class DatabaseReader(TypedReader):
    """A reader of the rows of --table or --query, of a baseline's table, or of the only table."""

    def __init__(self, database: Database, options: Options, known: TableFormat) -> None:
        if options.query is None:
            named = known.table if options.table is None else options.table
            table = _only_table(database, known) if named is None else _table(database, named)
            super().__init__(f"{database.name}#{table.label}", small=database.small)
            self.table = None if named is None else table.label
            self._query = database.query_of(table)
            self.note(f"The table '{table.label}' of a {database.product} database.")
        elif not options.query.strip():
            raise InputError(f"The query is empty. {ONE_SELECT}")
        else:
            super().__init__(f"{database.name} (query)", small=database.small)
            self.is_query, self._query = True, options.query
            self.note(f"A query of a {database.product} database.")
        self.database = database
        self._copy: TemporaryDirectory[str] | None = None
        schema = interruptibly(database.schema, self._query)
        self.name_columns(schema.names, "Give each its own name with AS in a --query.")
        self.set_schema(schema)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        if self._copy is not None:
            for part in sorted(Path(self._copy.name).iterdir(), key=lambda path: int(path.name)):
                with pa.OSFile(str(part)) as stored:
                    yield pa.ipc.open_stream(stored).read_all().select(names)
            return
        fetched = self.database.fetch(self._query, [self._fields[name] for name in names])
        while arrays := interruptibly(lambda: next(fetched, None)):
            yield pa.table(list(map(to_basic_type, arrays)), names=list(names))

    def fix_rows(self) -> None:
        """Copy the rows to a temporary folder, from which every later pass reads them."""
        folder = scratch_folder()
        with reading(self.name):
            for number, batch in enumerate(self.batches(self.names)):
                with pa.ipc.new_stream(f"{folder.name}/{number}", batch.schema) as part:
                    part.write_table(batch)
        self._copy = folder


def _table(database: Database, typed: str) -> Table:
    if table := database.find(typed):
        return table
    hint = did_you_mean(typed, database.labels) or "It has no tables."
    raise NotFoundError(f"'{database.name}' has no table '{typed}'. {hint}")


def _only_table(database: Database, known: TableFormat) -> Table:
    if known.is_query:
        raise InputError(
            "The baseline was made with a --query, which it does not store. Give that again, or "
            "name a --table."
        )
    if not (labels := database.labels):
        raise InputError(f"'{database.name}' has no tables. Check that it is the right database.")
    if len(labels) > 1:
        raise InputError(
            f"'{database.name}' has several tables: {listed(labels, _MOST_TABLES_LISTED)}. Choose "
            "the main table with --table NAME or --query SQL, and any other by adding #NAME to "
            "the database's name."
        )
    return _table(database, labels[0])
