"""SQLite, DuckDB and PostgreSQL as sources. Those of PostgreSQL need .ci/with-postgres."""

import json
import os
import signal
import sqlite3
import threading
from contextlib import closing
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import kxray as api
from kxray.core import InputError, Options
from kxray.core.addresses import with_table
from kxray.data.dataset import load_dataset
from kxray.data.second_table import open_second_table
from kxray.io.formats.opening import open_source
from kxray.io.table_format import TableFormat
from kxray.related.tables import RelatedTables
from tests.support import postgres
from tests.support.cli import kxray

SHOP = (
    'CREATE TABLE "order ""lines""" (id integer, store integer, "a ""b""" text)',
    """INSERT INTO "order ""lines\"\"\" VALUES (3, 1, 'x'), (1, 2, 'y'), (2, 9, NULL)""",
    "CREATE TABLE stores (store integer, size integer)",
    "INSERT INTO stores VALUES (2, 20), (1, 10)",
    "CREATE INDEX by_store ON stores (store)",
    "CREATE VIEW large AS SELECT * FROM stores WHERE size > 10",
)
LINES = 'order "lines"'
FILE_AND_SERVER = pytest.mark.parametrize("shop", ["sqlite", "postgres"], indirect=True)


def sqlite_file(path, *statements):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(statements))
    return str(path)


def duckdb_file(path, *statements):
    with duckdb.connect(path) as connection:
        connection.execute(";".join(statements))
    return str(path)


@pytest.fixture(scope="module")
def server():
    with postgres.new_database() as address:
        postgres.execute(address, *SHOP)
        yield address


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres"])
def shop(request, tmp_path_factory):
    if request.param == "postgres":
        return request.getfixturevalue("server")
    make = sqlite_file if request.param == "sqlite" else duckdb_file
    return make(tmp_path_factory.mktemp("shop") / "main.db", *SHOP)


def reader(source, **options):
    return open_source(source, Options(**options), TableFormat())


def cells(source, names=None, **options):
    opened = reader(source, **options)
    return pa.concat_tables(opened.batches(names or opened.names)).to_pydict()


def test_tables_views_and_queries_give_their_rows(shop):
    lines = {"id": [3, 1, 2], "store": [1, 2, 9], 'a "b"': ["x", "y", None]}
    assert cells(shop, table=LINES) == cells(with_table(shop, LINES)) == lines
    schema = "public" if "://" in shop else "main"
    assert cells(shop, table=f"{schema}.LARGE") == {"store": [2], "size": [20]}
    query = "SELECT size FROM stores WHERE ';--' <> '' ORDER BY size; -- smallest first"
    assert cells(shop, query=query) == {"size": [10, 20]}


def test_an_index_does_not_change_the_order_of_rows(shop):
    assert cells(shop, ["store"], table="stores") == {"store": [2, 1]}


def test_a_table_must_be_chosen_among_several(shop):
    with pytest.raises(InputError, match=r"""'large', 'order "lines"' and 'stores'.*--table"""):
        reader(shop)
    with pytest.raises(InputError, match="Did you mean 'stores'"):
        reader(shop, table="stors")
    with pytest.raises(InputError, match="Pass one of them"):
        reader(shop, table="stores", query="SELECT 1")


def test_the_only_table_needs_no_name_and_a_file_takes_none(tmp_path):
    path = sqlite_file(tmp_path / "a#b", "CREATE TABLE t AS SELECT 1 AS x")
    assert cells(path) == cells(f"{path}#t") == {"x": [1]}
    (tmp_path / "t.csv").write_text("x\n1\n")
    for source in (tmp_path / "t.csv", pd.DataFrame({"x": [1]})):
        with pytest.raises(InputError, match="is none of them"):
            reader(source, query="SELECT 1")


def test_a_query_changes_nothing(shop, tmp_path):
    made = tmp_path / "made"
    for query in (
        "DELETE FROM stores RETURNING *",
        "WITH gone AS (DELETE FROM stores RETURNING *) SELECT * FROM gone",
        "SELECT 1; DELETE FROM stores",
        "SET TRANSACTION READ WRITE",
        f"ATTACH '{made}' AS other",
        f"VACUUM INTO '{made}'",
        f"COPY stores TO '{made}'",
        f"SELECT 1) AS a) TO '{made}' --",
        f"SELECT lo_export(1, '{made}')",
        f"SELECT * FROM read_text('{__file__}')",
        "SELECT set_config('transaction_read_only', 'off', true)",
        " ",
    ):
        with pytest.raises(InputError):
            cells(shop, query=query)
    assert not made.exists()
    assert cells(shop, table="stores") == {"store": [2, 1], "size": [20, 10]}


def test_only_the_needed_columns_are_computed(shop):
    query = "SELECT store, abs(-9223372036854775807 - (size - size + 1)) AS overflow FROM stores"
    assert sorted(cells(shop, ["store"], query=query)["store"]) == [1, 2]
    with pytest.raises(InputError, match=r"(?i)overflow|out of range"):
        cells(shop, query=query)


def test_fixed_rows_are_the_same_in_every_pass(shop):
    opened = reader(shop, query="SELECT store, random() AS draw FROM stores")
    opened.fix_rows()
    first, second = (pa.concat_tables(opened.batches(["draw"])) for _ in range(2))
    assert len(first) == 2 and first == second


def test_related_tables_are_named_as_in_the_database(shop):
    options = Options(table=LINES, related=(with_table(shop, "stores"),))
    tables = RelatedTables(shop, options)
    assert ([*tables.sources], tables.main_keys) == (["stores"], ["store"])


@FILE_AND_SERVER
def test_a_second_table_may_be_in_the_same_database(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joined = api.inspect(shop, table=LINES, join="stores", on="store").to_dict()["input"]
    assert (joined["rows_used"], joined["columns"][-1]["name"]) == (2, "size")
    Path("stores").write_text("store,floor\n9,1\n")
    with pytest.raises(InputError, match="both a file and a table"):
        api.inspect(shop, table=LINES, join="stores", on="store")
    joined = api.inspect(shop, table=LINES, join="./stores", on="store").to_dict()["input"]
    assert (joined["rows_used"], joined["columns"][-1]["name"]) == (1, "floor")


def test_the_main_table_is_not_looked_for_in_a_second_database(tmp_path):
    path = sqlite_file(tmp_path / "shop.db", *SHOP)
    main = load_dataset(path, options := Options(table="stores"))
    with pytest.raises(InputError, match=r"--test: .* several tables"):
        open_second_table(path, main, options, "--test")


@FILE_AND_SERVER
def test_a_batch_finds_tables_and_files_beside_its_config(shop, tmp_path):
    (tmp_path / "sizes.csv").write_text("size\n10\n")
    (config := tmp_path / "jobs.toml").write_text(
        f"[defaults]\ncommand = 'check'\nfiles = ['{shop}']\ntable = '{LINES}'\n"
        "[[job]]\nreferences = ['store=stores:store']\n"
        "[[job]]\nquery = 'SELECT * FROM stores'\nreferences = ['size=sizes.csv:size']\n"
    )
    jobs = kxray("batch", config, "--json").report["result"]["jobs"]
    assert [job["report"]["result"]["findings"][0]["rows"] for job in jobs] == [[3], [1]]


@FILE_AND_SERVER
def test_a_baseline_keeps_its_table_and_references_but_no_query(shop, tmp_path):
    rows = "SELECT a.store, b.size FROM stores a, stores b, stores c, stores d, stores e, stores f"
    api.baseline(shop, query=rows, output=(base := tmp_path / "base.json"))
    assert "SELECT" not in base.read_text()
    with pytest.raises(InputError, match="made with a --query"):
        api.check(shop, baseline=base)
    api.baseline(shop, table="stores", references="store=large:store", output=base)
    assert "://" not in base.read_text()
    result = api.check(shop, baseline=base)
    assert result.run.input.source.endswith("#stores")
    assert [(f.code, f.rows) for f in result.findings] == [("unknown_reference", (2,))]


@pytest.mark.parametrize("ending", ["", "-wal"])
def test_no_output_replaces_the_database_or_its_log(tmp_path, ending):
    path = sqlite_file(tmp_path / "shop.db", *SHOP)
    done = kxray("inspect", f"{path}#stores", "--json", "-o", path + ending)
    assert done.status == 2 and "would be overwritten" in done.stderr


TYPED = {
    "true": ["True"],
    "1.25::numeric(5, 2)": [1.25],
    "12345678901234567890123::numeric(30, 0)": ["12345678901234567890123"],
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "'glad'::mood": ["glad"],
    "'[1]'::json": ["[1]"],
    "ARRAY[1, 2]": ["(nested)"],
    "INTERVAL '1 day 2 hours'": [93_600.0],
    "TIME '01:00:30'": [3_630.0],
    "DATE '2024-03-01'": [datetime(2024, 3, 1)],
    "TIMESTAMPTZ '2024-03-01 12:00:00+02'": [datetime(2024, 3, 1, 10)],
    "DATE 'infinity'": [datetime(9999, 12, 31)],
    "TIMESTAMPTZ 'infinity'": [datetime(9999, 12, 31)],
    "TIMESTAMP '-infinity'": [datetime(1, 1, 1)],
    "NULL::date": [None],
}


@pytest.mark.parametrize("product", ["duckdb", "postgres"])
def test_typed_columns_are_read_as_in_a_file(product, tmp_path, request):
    enum = "CREATE TYPE mood AS ENUM ('sad', 'glad')"
    if product == "duckdb":
        source = duckdb_file(tmp_path / "types.db", enum)
    else:
        postgres.execute(source := request.getfixturevalue("server"), enum)
    query = "SELECT " + ", ".join(f'{sql} AS "{sql}"' for sql in TYPED)
    assert cells(source, query=query) == TYPED
    opened = reader(source, query=query)
    assert (opened.categorical, opened.nested) == ({"'glad'::mood"}, {"ARRAY[1, 2]"})


def test_sqlite_columns_get_the_type_that_holds_all_their_cells(tmp_path, streaming):
    path = sqlite_file(
        tmp_path / "t.db",
        "CREATE TABLE t (late, word, paid BOOLEAN, odd BOOLEAN, day DATE)",
        "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 200) "
        "INSERT INTO t SELECT 1, 1.234, 1, 1, '2024-03-01' FROM n",
        "INSERT INTO t VALUES (0.5, 'NA', 0, 2, NULL)",
    )
    found = {name: column[-2:] for name, column in cells(path).items()}
    assert found == {
        "late": [1, 0.5],
        "word": ["1.2340", "NA"],
        "paid": ["True", "False"],
        "odd": [1, 2],
        "day": ["2024-03-01", None],
    }


def test_sqlite_in_wal_mode_is_read_whole_and_left_as_it_was(tmp_path, streaming):
    rows = "WITH n(x) AS (SELECT 1 UNION SELECT x + 1 FROM n WHERE x < 400) SELECT x FROM n"
    path = sqlite_file(tmp_path / "t.db", "PRAGMA journal_mode = wal", f"CREATE TABLE t AS {rows}")
    assert len(cells(path)["x"]) == 400 and [*tmp_path.iterdir()] == [Path(path)]
    next(batches := reader(path).batches(["x"]))
    os.utime(path, (0, 0))  # as a writer's checkpoint would change it
    with pytest.raises(InputError, match="changed while"):
        list(batches)
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("INSERT INTO t VALUES (0); BEGIN; INSERT INTO t VALUES (-1)")
        assert cells(path)["x"][-2:] == [400, 0]


def test_a_locked_or_damaged_file_gets_a_next_step(tmp_path, monkeypatch):
    monkeypatch.setattr("kxray.io.databases.sqlite._SECONDS_TO_WAIT_FOR_A_LOCK", 0)
    path = sqlite_file(tmp_path / "t.db", *SHOP)
    with closing(sqlite3.connect(path)) as writer, pytest.raises(InputError, match="is writing"):
        writer.execute("BEGIN EXCLUSIVE")
        reader(path)
    other = duckdb_file(tmp_path / "d.db", *SHOP)
    with duckdb.connect(other), pytest.raises(InputError, match="Close the other"):
        reader(other)
    for file in (path, other):
        os.truncate(file, 5_000)
        with pytest.raises(InputError, match="file is whole"):
            cells(file, table="stores")


def test_postgres_allows_volatile_functions_that_change_nothing(server):
    query = "SELECT size, pg_sleep(0)::text, pg_table_size('stores') FROM stores ORDER BY random()"
    assert sorted(cells(server, query=query)["size"]) == [10, 20]


def test_a_connection_that_breaks_is_an_error(server):
    query = "SELECT repeat('x', 10000) AS x FROM generate_series(1, 50000)"
    next(batches := reader(server, query=query).batches(["x"]))
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    postgres.execute(server, f"SELECT pg_terminate_backend(pid) {others}")
    with pytest.raises(InputError, match="Cannot read"):
        list(batches)


def test_ctrl_c_is_answered_while_the_server_works(server):
    pairs = "generate_series(1, 100000) AS a, generate_series(1, 100000) AS b"
    slow = reader(server, query=f"SELECT count(*) FROM {pairs}")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    main = threading.main_thread().ident
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, signal.pthread_kill, (main, signal.SIGINT)).start()
            list(slow.batches(["count"]))
    finally:
        signal.signal(signal.SIGINT, previous)  # the query ends when its database is dropped


def test_an_error_after_the_first_rows_is_an_error(server):
    with pytest.raises(InputError, match="division by zero"):
        cells(server, query="SELECT 1 / (5000 - i) AS x FROM generate_series(1, 9000) AS i")


def test_postgres_takes_each_spelling_and_its_environment(server, tmp_path, monkeypatch):
    parts = urlsplit(server)
    place = f"{parts.hostname}:{parts.port}{parts.path}"
    for address in (
        server.replace("postgresql", "postgres"),
        server.replace("postgresql", "postgresql+psycopg2"),
        f"postgresql://{place}?user={parts.username}&password={parts.password}",
    ):
        assert reader(address, table="large").name == f"postgresql://{place}#large"
    (passwords := tmp_path / "pgpass").write_text(f"*:*:*:*:{parts.password}\n")
    passwords.chmod(0o600)
    settings = {"HOST": parts.hostname, "PORT": parts.port, "USER": parts.username}
    for name, value in (settings | {"DATABASE": parts.path[1:], "PASSFILE": passwords}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    assert cells("postgresql://", table="large")["size"] == [20]


def test_a_report_of_postgres_has_no_password(server):
    result = api.inspect(server, table=LINES, join="stores", on="store")
    assert urlsplit(server).password not in f"{json.dumps(result.to_dict())} {result!r} {result}"
