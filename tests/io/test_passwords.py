"""No message, report or history shows the password of an address, however it is written."""

import socket
import sys
import traceback

import pytest

import kxray as api
from kxray.core import InputError
from tests.support.cli import CHURN, kxray

ADDRESSES = [
    "postgresql://ann:s3cret@HOST/shop",
    "POSTGRES://ann:s3cret%40s3cret@HOST/shop#orders",
    "postgresql+psycopg://ann:s3cret?s3cret#s3cret@HOST/shop",
    "postgresql://ann:s3cret@s3cret@HOST/shop",
    "postgresql://ann:1/s3cret?s3cret=s3cret@HOST/shop",
    "postgresql://ann:s3cret%s3cret@HOST/shop",
    "postgresql://ann:s3cret s3cret@HOST/shop",
    "postgresql://ann:s3cret/shop",
    "postgresql://HOST?password=s3cret@s3cret#s3cret",
    "postgresql://HOST/shop?password=s3cret&s3cret=1",
    "postgresql:/ann:s3cret@HOST/shop",
    "jdbc:postgresql://HOST/shop?user=ann&password=s3cret",
    "mysql://ann:s3cret/s3cret@HOST/shop",
    "host=localhost password=s3cret dbname=shop",
]


@pytest.fixture
def host():
    with socket.socket() as closed:  # bound and not listening, so a connection is refused
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


@pytest.mark.parametrize("written", ADDRESSES)
def test_an_error_and_its_traceback_have_no_password(written, host):
    with pytest.raises(InputError) as raised:
        api.inspect(written.replace("HOST", host))
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))


def test_a_batch_and_its_history_have_no_password(host, tmp_path):
    files = [written.replace("HOST", host) for written in ADDRESSES]
    (config := tmp_path / "jobs.toml").write_text(f"[[job]]\ncommand = 'inspect'\nfiles = {files}")
    done = kxray("batch", config, "--json", "--history", history := tmp_path / "history.jsonl")
    assert done.status == 2 and f"postgresql://{host}/shop" in done.stdout
    assert "s3cret" not in done.stdout + done.stderr + history.read_text()


@pytest.mark.parametrize("words", [
    "ADDRESS",
    "inspect FILE ADDRESS",
    "inspect FILE --max-rows ADDRESS",
    "inspect FILE --join ADDRESS --join other --on x",
    "check FILE --references age=ADDRESS",
    "check FILE --references ADDRESS?sslmode=require:age",
    "check FILE --baseline ADDRESS",
    "batch ADDRESS",
])  # fmt: skip
def test_an_address_in_the_wrong_place_loses_its_password(words, host):
    address = ADDRESSES[0].replace("HOST", host)
    done = kxray(*(CHURN if w == "FILE" else w.replace("ADDRESS", address) for w in words.split()))
    assert done.status == 2 and "s3cret" not in done.stdout + done.stderr


def test_a_missing_driver_gets_the_command_that_installs_it(host, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    with pytest.raises(InputError, match=r"pip install 'kxray\[postgres\]'"):
        api.inspect(f"postgresql://{host}/shop")
