import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from kxray import InputError
from tests.support.cli import kxray
from tests.support.tables import as_lists, cells, loaded, mixed_table, saved, warned

TABLE = mixed_table()
TEXT = TABLE.to_csv(index=False).encode()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(mode="w", **members):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, member in members.items():
            (entry := tarfile.TarInfo(name)).size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


def in_zstd_frames(*parts):
    """The parts as pzstd writes them: each after a skippable frame that holds its size."""
    frames = [pa.compress(part, "zstd", asbytes=True) for part in parts]
    return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)


def write_arrow_stream(path):
    table = pa.Table.from_pandas(TABLE)
    with pa.ipc.new_stream(path, table.schema) as stream:
        stream.write_table(table)


WRITERS = {
    "tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "pipes": lambda path: TABLE.to_csv(path, sep="|", index=False),
    "arrow stream": write_arrow_stream,
    "gzip": lambda path: path.write_bytes(gzip.compress(TEXT)),
    "bzip2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "xz": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "zstd": lambda path: path.write_bytes(pa.compress(TEXT, "zstd", asbytes=True)),
    "pzstd": lambda path: path.write_bytes(in_zstd_frames(TEXT[:500], TEXT[500:])),
    "zip": lambda path: path.write_bytes(zipped(table=TEXT)),
    "lz4": lambda path: path.write_bytes(pa.compress(TEXT, "lz4", asbytes=True)),
    "lzma": lambda path: path.write_bytes(lzma.compress(TEXT, lzma.FORMAT_ALONE)),
    "tar": lambda path: path.write_bytes(tarred(**{"._table": b"x", "table": TEXT})),
    "tar.gz": lambda path: path.write_bytes(tarred("w:gz", table=TABLE.to_parquet())),
    "gzip in zip": lambda path: path.write_bytes(zipped(table=gzip.compress(TEXT))),
    "parquet": TABLE.to_parquet,
    "gzipped parquet": lambda path: path.write_bytes(gzip.compress(TABLE.to_parquet())),
    "feather": TABLE.to_feather,
    "json lines": lambda path: TABLE.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda path: TABLE.to_json(path, orient="records", indent=1, date_format="iso"),
    "excel": lambda path: TABLE.to_excel(path, index=False, engine="openpyxl"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table_whatever_the_extension(tmp_path, name):
    WRITERS[name](path := tmp_path / "table.xlsx")
    assert cells(path) == as_lists(TABLE)


@pytest.mark.parametrize("name", ["gzip", "zstd", "zip", "tar.gz", "parquet", "feather", "excel"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / "table.xlsx")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Cannot read"):
        cells(path)


@pytest.mark.parametrize("content", [TEXT, gzip.compress(TEXT), TABLE.to_parquet()], ids=range(3))
def test_standard_input(content):
    assert kxray("inspect", "-", "--json", stdin=content).report["input"]["rows"] == len(TABLE)


def test_a_frame_is_read_and_left_as_it_was():
    frame = TABLE.set_index("plan")
    assert cells(frame) == as_lists(TABLE)
    pd.testing.assert_frame_equal(frame, TABLE.set_index("plan"))


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        TABLE[:20].to_excel(book, sheet_name="Old", index=False)
        TABLE.to_excel(book, sheet_name="New", index=False, startrow=2, startcol=1)
    assert "--sheet" in warned(loaded(path), "layout")[0].message
    assert cells(path, sheet="new") == as_lists(TABLE)
    with pytest.raises(InputError, match="Did you mean 'New'"):
        cells(path, sheet="Neu")


def test_a_workbooks_numbers_need_no_decimal_mark(tmp_path):
    frame = pd.DataFrame({"x": [1.234, "n/a", 2.125], "price": ["1,5", "2,5", "3"]})
    frame.to_excel(path := tmp_path / "book.xlsx", index=False)
    assert cells(path) == {"x": [1.234, None, 2.125], "price": [1.5, 2.5, 3]}


def test_the_types_of_parquet(tmp_path):
    table = pa.table({
        "price": [Decimal("1.234"), Decimal("2.500")],
        "zone": pa.array(["1", "2"]).dictionary_encode(),
        "at": [datetime(2024, 1, 1, 12, tzinfo=UTC), None],
        "day": [date(2024, 1, 1), date(2024, 1, 2)],
        "flag": [True, False],
        "serial": [2**60, 2**60 + 1],
        "local": ["1,5", "2,5"],
        "tags": [["a"], []],
        "owner": [{"age": 1}, {"age": 2}],
    })  # fmt: skip
    parquet.write_table(table, path := tmp_path / "t.parquet")
    assert cells(path) == {
        "price": [1.234, 2.5],
        "zone": ["1", "2"],
        "at": [datetime(2024, 1, 1, 12), None],
        "day": [datetime(2024, 1, 1), datetime(2024, 1, 2)],
        "flag": ["True", "False"],
        "serial": [str(2**60), str(2**60 + 1)],
        "local": [1.5, 2.5],
    }
    assert warned(loaded(path), "nested")[0].columns == ("tags", "owner")


def test_a_folder_keeps_its_partitions_and_columns_that_some_files_lack(tmp_path):
    for key, part in {"2023": {"a": [1, 2]}, "2024": {"a": [3.5], "b": ["x"]}}.items():
        (folder := tmp_path / f"year={key}").mkdir()
        parquet.write_table(pa.table(part), folder / "0.parquet")
    saved(tmp_path, "done", "_SUCCESS")
    assert cells(tmp_path) == {"a": [1, 2, 3.5], "b": [None, None, "x"], "year": [2023, 2023, 2024]}
    assert warned(loaded(tmp_path), "layout")[0].columns == ("b",)


def test_keys_of_json_may_come_and_go(tmp_path):
    path = saved(tmp_path, '{"a": 1}\n\n{"a": 2.5, "b": "x", "c": [1]}\n{"b": "y", "a": null}\n')
    assert cells(path) == {"a": [1, 2.5, None], "b": [None, "x", "y"]}


@pytest.mark.parametrize("content, message", [
    ('{"a": 1}\n{"a": \n', "Line 2 .* JSON"),
    (zipped(one=TEXT, two=TEXT), "holds 'one' and 'two'"),
    (tarred("w:xz", one=TEXT, two=TEXT), "tar archive .* holds 'one' and 'two'"),
    (b"7z\xbc\xaf'\x1c" + bytes(99), "7-Zip"),
    (zlib.compress(TEXT), "zlib"),
    (gzip.compress(b"SQLite format 3\0" + bytes(99)), "SQLite"),
    ("<html><table><tr><td>1</td></tr></table></html>", "HTML"),
], ids=range(7))  # fmt: skip
def test_what_is_not_one_table_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        cells(saved(tmp_path, content))


def test_a_wrong_address_gets_a_next_step(tmp_path):
    saved(tmp_path, TEXT)
    with pytest.raises(InputError, match=r"Did you mean 'table\.csv'"):
        cells(tmp_path / "tabel.csv")
    with pytest.raises(InputError, match="not Parquet"):
        cells(tmp_path)
    with pytest.raises(InputError, match="Download the file"):
        cells("http://127.0.0.1/table.csv")


def test_uuids_are_read_as_their_text(tmp_path):
    keys = [UUID(int=1), UUID(int=2**127 + 5), None]
    stored = pa.array([key and key.bytes for key in keys], pa.binary(16))
    parquet.write_table(pa.table({"key": stored}), path := tmp_path / "keys.parquet")
    for source in (path, pd.DataFrame({"key": keys})):
        assert cells(source)["key"] == [key and str(key) for key in keys]
