"""Tables in the PostgreSQL server that KXRAY_TEST_POSTGRES names. Without it, tests are skipped."""

import os
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest


def execute(address, *statements):
    """The rows of the last statement."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
    return rows


@contextmanager
def new_database():
    """The address of an empty database, which is dropped afterwards."""
    if not (server := os.environ.get("KXRAY_TEST_POSTGRES")):
        pytest.skip("needs a PostgreSQL server: see .ci/with-postgres")
    name = f"kxray_{os.urandom(6).hex()}"
    execute(server, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
    finally:
        execute(server, f"DROP DATABASE {name} WITH (FORCE)")
