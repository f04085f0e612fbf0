"""Recognizes a database, and finds the tables of the main source's database that options name.

A driver is imported only when its database is opened, to keep start-up short.
"""

import os
import re
from collections.abc import Callable

from kxray.core import InputError, Options
from kxray.core.addresses import exists, is_postgres, split_table, with_table
from kxray.core.errors import NotFoundError, did_you_mean
from kxray.core.safe_text import without_secrets
from kxray.io.databases.database import Database
from kxray.io.formats.files import File, locate, reading
from kxray.io.formats.packing import SIGNATURE_BYTES


def database_in(file: File, start: bytes) -> Database | None:
    """The database in a file with these first bytes, or None if it is no database."""
    if start.startswith(b"SQLite format 3\0"):
        from kxray.io.databases.sqlite import Sqlite

        return Sqlite(file.on_disk())
    if re.match(rb".{8}DUCK.{2}\0{6}", start, re.DOTALL):
        from kxray.io.databases.duckdb import Duckdb

        return Duckdb(file.on_disk())
    return None


def database_at(source: str) -> Database | None:
    """The database at an address or in a local file, or None if the source is anything else."""
    if is_postgres(source):
        from kxray.io.databases.postgres import Postgres

        return Postgres(source)
    if not os.path.isfile(os.path.expanduser(path := split_table(source)[0])):  # noqa: PTH111, PTH113
        return None
    with reading(path):
        return database_in(file := locate(path), file.start(SIGNATURE_BYTES))


def with_tables_found(options: Options, source: object, as_path: Callable[[str], str]) -> Options:
    """The options, with the names in --test, --join and the like resolved to their sources.

    Each name becomes a path, an address or DATABASE#TABLE. `as_path` turns a name into a file path.
    If `source` is a database, a name may instead be one of its tables, and an InputError is raised
    if it matches both a file and a table.
    """
    address = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if not (options.second_tables and (database := database_at(address))):
        return options.with_second_tables(as_path)

    def found(name: str) -> str:
        if name == "-" or "://" in name:
            return name
        table, is_file = database.find(name), exists(split_table(path := as_path(name))[0])
        if table and is_file:
            raise InputError(
                f"'{name}' is both a file and a table of '{database.name}'. Write './{name}' for "
                f"the file, or '{table.full_name}' for the table."
            )
        if not (table or is_file):
            raise NotFoundError(
                f"'{without_secrets(name)}' is neither a file nor a table of '{database.name}'. "
                f"{did_you_mean(name, database.labels)}"
            )
        return with_table(address, table.label) if table else path

    return options.with_second_tables(found)
