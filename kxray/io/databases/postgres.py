"""PostgreSQL servers, through Arrow's ADBC driver, which reads the usual environment variables."""

import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from kxray.core import InputError, listed
from kxray.core.addresses import PostgresAddress
from kxray.core.installation import optional_library
from kxray.io.databases.database import ONE_SELECT, Database, Table, finite_dates, quoted, select
from kxray.io.formats.arrow import NESTED

_MALFORMED = (
    "The PostgreSQL address is not valid. Write postgresql://USER@HOST:PORT/DATABASE, with only "
    "PostgreSQL's own options after a ?. Put the password in PGPASSWORD, or percent-encode its "
    "signs, as in %40 for @ and %2F for /."
)
_SECONDS_TO_CONNECT = 20
_TRANSACTION = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    # Each of these could otherwise change the order of a table's rows from one run to the next.
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL max_parallel_workers_per_gather = 0",
    "SET LOCAL enable_indexonlyscan = off",
)
_TABLES = """
    SELECT nspname::text, relname::text, pg_table_is_visible(c.oid), relispartition
    FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
"""
_ENUMS = "SELECT typname::text FROM pg_type WHERE typtype = 'e'"
# A read-only transaction still lets a function write a file, as lo_export does, or change another
# database, as dblink does. Such functions are volatile and written in C or an untrusted language.
# The server lists them, less the common ones of that kind that are known to change nothing.
_FUNCTIONS_WITH_EFFECTS = """
    SELECT DISTINCT lower(proname::text) FROM pg_proc JOIN pg_language AS l ON l.oid = prolang
    WHERE provolatile = 'v' AND NOT lanpltrusted AND proname !~ '^(random(_normal)?|setseed|system'
        '|bernoulli|gen_random_uuid|uuid.*|clock_timestamp|timeofday|pg_sleep|pg_.*_size)$'
"""
_CALLED_NAME = re.compile(r'(\w+)["\s]*(?:\(|/\*|--)')
_READ_AS_THEY_ARE = (b"bool", b"int2", b"int4", b"int8", b"float4", b"float8", b"time")


class Postgres(Database):
    product = "PostgreSQL"

    def __init__(self, source: str) -> None:
        if (address := PostgresAddress.of(source)) is None:
            raise InputError(_MALFORMED)
        super().__init__(replace(address, table=None).shown, small=False)
        if "PGCONNECT_TIMEOUT" not in os.environ:  # one in the address comes later, and so wins
            options = f"connect_timeout={_SECONDS_TO_CONNECT}&{address.options}".rstrip("&")
            address = replace(address, options=options)
        self._address = address

    def list_tables(self) -> list[Table]:
        with self._cursor() as cursor:
            return [Table(*row) for row in cursor.execute(_TABLES).fetchall()]

    def schema(self, query: str) -> pa.Schema:
        """The query's columns. The metadata of each has the SQL by which `fetch` selects it."""
        with self._cursor() as cursor:
            enums = {name.encode() for (name,) in cursor.execute(_ENUMS).fetchall()}
            unsafe = {name for (name,) in cursor.execute(_FUNCTIONS_WITH_EFFECTS).fetchall()}
            if called := sorted(unsafe.intersection(_CALLED_NAME.findall(query.lower()))):
                raise InputError(
                    f"The query calls {listed(called)}, which could change something on the "
                    "server, even in a read-only transaction. Leave that out of --query."
                )
            # Neither of these runs the query. The first refuses several statements and unbalanced
            # brackets, and the second a statement that cannot stand inside a SELECT.
            cursor.adbc_execute_schema(query)
            described = cursor.adbc_execute_schema(select(["*"], query))
        labels = pa.dictionary(pa.int32(), pa.string())
        return pa.schema(
            pa.field(
                field.name,
                labels if field.metadata[b"POSTGRESQL:type"] in enums else field.type,
                metadata={"sql": _expression(field)},
            )
            for field in described
        )

    def fetch(self, query: str, fields: Sequence[pa.Field]) -> Iterator[Sequence[Any]]:
        with self._cursor() as cursor:
            cursor.execute(select([field.metadata[b"sql"].decode() for field in fields], query))
            for batch in cursor.fetch_record_batch():
                yield batch.columns

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """A cursor within a read-only transaction, which is never committed."""
        driver = optional_library("adbc_driver_postgresql.dbapi", "postgres", "PostgreSQL")
        if sys.platform != "win32":
            # The driver imports Polars if it is installed, after which Ctrl-C would not end a wait.
            signal.siginterrupt(signal.SIGINT, True)
        try:
            connection = driver.connect(self._address.written())
        except driver.Error as error:
            raise self._connection_error(str(error)) from None
        try:
            with closing(connection), connection.cursor() as cursor:
                for statement in _TRANSACTION:
                    cursor.execute(statement)
                yield cursor
        except (driver.Error, OSError, pa.ArrowException) as error:
            raise self._query_error(str(error)) from None

    def _connection_error(self, message: str) -> InputError:
        # An error in parsing the address quotes it, password and all, and so is never passed on.
        cause = message.partition("Failed to connect: ")[2]
        if not cause.startswith(("connection to server", "could not translate host name")):
            return InputError(_MALFORMED)
        step = "Check the address, the password, and that the server is running."
        return self.error(" ".join(cause.partition("\n")[0].split()), step)

    def _query_error(self, message: str) -> InputError:
        if from_server := re.search("ERROR: +(.*)", message):
            return self.error(from_server[1], f"Check the SQL and your privileges. {ONE_SELECT}")
        cause = re.sub(r"^.*(failed|FATAL): +", "", message.partition("\n")[0])
        return self.error(cause, "Not all of its rows arrived. Try again.")


def _expression(field: pa.Field) -> str:
    """The SQL that gives a column as Arrow numbers, timestamps or text."""
    column, sql_type = quoted(field.name), field.metadata[b"POSTGRESQL:type"]
    if sql_type in _READ_AS_THEY_ARE:
        return column
    if pa.types.is_nested(field.type):
        return f"CASE WHEN num_nonnulls({column}) > 0 THEN '{NESTED}' END"
    if sql_type in (b"date", b"timestamp", b"timestamptz"):
        return finite_dates(column, "timestamptz" if sql_type == b"timestamptz" else "timestamp")
    if sql_type == b"interval":
        return f"extract(epoch FROM {column})::float8"
    if sql_type == b"inet":  # a cast would add /32 to each address
        return f"abbrev({column})"
    if sql_type == b"bytea":
        return f"encode({column}, 'hex')"
    if sql_type == b"money" or (sql_type == b"numeric" and _has_decimal_places(field)):
        return f"{column}::numeric::float8"
    if sql_type == b"numeric":
        # As text, long keys keep every digit. A number with three decimals gets a fourth, so that
        # the point of 1.234 is not taken for a thousands mark.
        number = f"trim_scale({column})"
        return f"CASE scale({number}) WHEN 3 THEN round({column}, 4) ELSE {number} END::text"
    return f"{column}::text"


def _has_decimal_places(field: pa.Field) -> bool:
    """Whether a column is declared as numeric(P, S) with S > 0."""
    # PostgreSQL stores the declaration as the type modifier 65536 P + S + 4.
    modifier = int(field.metadata.get(b"POSTGRESQL:typmod", -1))
    return modifier > 0 and (modifier - 4) % 65536 > 0
