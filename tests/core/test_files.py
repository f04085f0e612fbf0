import errno
import os
from pathlib import Path

import pytest

from kxray.core.errors import InputError
from kxray.core.files import check_all_writable, check_writable, write_file
from kxray.core.stopping import clean_up


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "table.csv").write_text("a\n1\n")
    return path


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode(table, tmp_path):
    table.chmod(0o640)
    (link := tmp_path / "link").symlink_to(table)
    write_file(link, "é")
    assert link.is_symlink()
    assert (table.read_bytes(), table.stat().st_mode & 0o777) == ("é".encode(), 0o640)
    assert sorted(tmp_path.iterdir()) == [link, table]


@pytest.mark.parametrize("make", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_not_overwritten_through_a_link(table, tmp_path, make):
    make(link := tmp_path / "link", table)
    with pytest.raises(InputError, match="is an input"):
        write_file(link, "x", [table])
    assert table.read_text() == "a\n1\n"


def test_an_input_is_known_in_a_folder_a_glob_or_standard_input(table, tmp_path, monkeypatch):
    with table.open() as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        for source in (tmp_path, str(tmp_path / "*.csv"), "-"):
            with pytest.raises(InputError, match="is an input"):
                check_writable(table, [None, source])


def test_a_full_disk_leaves_the_old_file_whole(table, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_file(table, "new")
    assert table.read_text() == "a\n1\n"
    assert list(tmp_path.iterdir()) == [table]


def test_a_signal_in_mid_write_would_leave_no_draft(table, tmp_path, monkeypatch):
    def stop(descriptor):
        assert len(list(tmp_path.iterdir())) == 2
        clean_up()
        assert list(tmp_path.iterdir()) == [table]
        raise SystemExit

    monkeypatch.setattr(os, "fsync", stop)
    with pytest.raises(SystemExit):
        write_file(table, "new")
    assert table.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "is a folder"), ("missing/x", "does not exist"), ("table.csv/x", "Not a directory")],
)
def test_a_place_that_cannot_be_written_is_refused(table, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(pipe, "text")
        assert reader.read() == "text"
    assert pipe.is_fifo()


def test_an_open_descriptor_is_appended_to(table):
    with table.open("a") as log:
        write_file(f"/dev/fd/{log.fileno()}", "2\n")
    assert table.read_text() == "a\n1\n2\n"


@pytest.mark.parametrize("last", ["table.csv", "link.csv", "parts/new.json", "parts/../a.json"])
def test_of_many_outputs_none_may_be_an_input_or_another_output(table, last, monkeypatch):
    monkeypatch.chdir(table.parent)
    Path("link.csv").symlink_to(table)
    Path("parts").mkdir()
    Path("parts/new.json").touch()
    check_all_writable(["a.json", "b.json"], [table, "parts"])
    with pytest.raises(InputError, match="would be overwritten"):
        check_all_writable(["a.json", "b.json", last], [table, "parts"])
