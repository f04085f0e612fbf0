"""Opens the bytes of a path, a bucket address or a pipe, compressed or not."""

import io
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from kxray.core import InputError, did_you_mean
from kxray.core.errors import NotFoundError
from kxray.core.files import scratch_folder
from kxray.core.safe_text import without_secrets
from kxray.io.formats import buckets, packing
from kxray.io.formats.lakes import refuse_table_format

_READ_ERRORS = (OSError, pa.ArrowException, *packing.DECOMPRESSION_ERRORS)
_MAX_ARCHIVE_NESTING = 4
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """A file or folder that can be read any number of times."""

    name: str  # for messages: without any credentials of its address
    path: str
    size: int  # bytes, as stored
    is_folder: bool = False
    filesystem: Any = None  # of pyarrow, for a bucket
    scratch: TemporaryDirectory[str] | None = None  # holds a copy on disk while this is in use

    def stored(self) -> Any:
        """An open, seekable stream of the bytes as stored, without decompression."""
        if self.filesystem is not None:
            return self.filesystem.open_input_file(self.path)
        return Path(self.path).open("rb")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A stream of the decompressed content. Compression is told by the first bytes."""
        with self.stored() as stored:
            packed = stored if self.filesystem is None else buckets.buffered(stored)
            with packing.decompressed(packed, self.name) as content:
                yield content

    def start(self, size: int) -> bytes:
        """The first `size` bytes of the decompressed content."""
        with self.open() as content:
            return content.read(size)

    def first_lines(self, size: int) -> bytes:
        """Up to `size` bytes, cut at a line end and an even length so as to split no character."""
        start = self.start(size)
        if len(start) < size:
            return start
        line_feed = start.rfind(b"\n")
        return start[: (max(line_feed, start.rfind(b"\r", line_feed + 1)) + 1) // 2 * 2]

    def unpacked(self) -> "File":
        """This file or, if it is compressed, a decompressed copy, for formats that must seek."""
        with self.stored() as stored:
            if stored.read(packing.SIGNATURE_BYTES) == self.start(packing.SIGNATURE_BYTES):
                return self
        with self.open() as content:
            return _temporary_copy(content, self.name)

    def on_disk(self) -> "File":
        """This file or a decompressed local copy, for libraries that take only a path."""
        if self.filesystem is None:
            return self.unpacked()
        with self.open() as content:
            return _temporary_copy(content, self.name)

    def innermost(self) -> "File":
        """The data file inside any nested archives, or this file if it is not an archive.

        The result may still be compressed once, which `open` undoes.
        """
        file = self
        for _ in range(_MAX_ARCHIVE_NESTING):
            if packing.is_tar(start := file.start(packing.SIGNATURE_BYTES)):
                with file.open() as content, packing.tar_member(content, self.name) as member:
                    file = _temporary_copy(member, self.name)
            elif packing.is_compressed(start):
                file = file.unpacked()
            elif packing.is_zip(start) and (inner := file.unpacked()) is not file:
                file = inner
            else:
                return file
        raise InputError(f"'{self.name}' has too many nested archives. Unpack it first.")

    def partition_values(self) -> dict[str, str | None]:
        """The columns and values in a Hive name such as year=2024/region=east/0.parquet."""
        pairs = (folder.partition("=") for folder in self.name.split("/")[:-1])
        return {
            unquote(key): None if value == _NULL_PARTITION else unquote(value)
            for key, equals, value in pairs
            if equals
        }

    def members(self, *, with_empty: bool = False) -> list["File"]:
        """The files at any depth in this folder, except hidden ones such as _SUCCESS.

        Empty files are included only `with_empty`.
        """
        filesystem = self.filesystem or fs.LocalFileSystem()
        entries = filesystem.get_file_info(fs.FileSelector(self.path, recursive=True))
        refuse_table_format(self.name, self.path, filesystem, entries)
        below = {e.path.removeprefix(self.path).lstrip("/"): e for e in entries if e.is_file}
        return [
            replace(self, name=name, path=entry.path, size=entry.size, is_folder=False)
            for name, entry in sorted(below.items())
            if (entry.size or with_empty) and not re.search(r"(^|/)[._][^=/]*(/|$)", name)
        ]


def locate(address: str | os.PathLike[str]) -> File:
    """The file at a path or bucket address, or standard input for "-"."""
    name = os.fspath(address)
    if name == "-":
        return _standard_input(sys.stdin)
    if name.startswith(buckets.SCHEMES):
        return _in_bucket(name)
    if scheme := re.match(r"\w[\w+]+(:[a-z]+)?://", name):
        raise InputError(
            "kxray reads addresses that start with s3://, gs:// and postgresql://, not "
            f"{scheme[0]}. Download the file, or pipe it in with - as its name. Name SQLite and "
            "DuckDB files by path."
        )
    with reading(without_secrets(name)):
        return _on_disk(name)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A context that turns errors from an unreadable or damaged file into an InputError."""
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot read '{name}': {cause.rstrip('.')}.") from error


def _on_disk(name: str) -> File:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises on "~$book.xlsx")
    if not name or not path.exists():
        siblings = path.parent.iterdir() if path.parent.is_dir() else ()
        hint = did_you_mean(path.name, (entry.name for entry in siblings))
        step = hint if hint.endswith("?") else "Check the path."
        if name.startswith(("postgresql:", "postgres:", "host=", "dbname=")):
            step = "Write a PostgreSQL address as postgresql://USER@HOST:PORT/DATABASE."
        raise NotFoundError(f"There is no file '{without_secrets(name)}'. {step}")
    if path.is_file() or path.is_dir():
        return File(name, path.resolve().as_posix(), path.stat().st_size, path.is_dir())
    return _pipe(name, path.stat().st_ino)


def _in_bucket(address: str) -> File:
    with reading(name := without_secrets(address)):
        filesystem, entry = buckets.look_up(address)
    return File(name, entry.path, entry.size or 0, not entry.is_file, filesystem)


# A pipe can be read only once, so its copy is kept for the next time it is asked for.
@lru_cache(maxsize=1)
def _standard_input(stream: Any) -> File:
    if stream is None or stream.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    with reading("-"):
        content = getattr(stream, "buffer", None) or io.BytesIO(stream.read().encode())
        return _temporary_copy(content, "-")


@lru_cache(maxsize=2)
def _pipe(name: str, inode: int) -> File:
    with Path(name).open("rb") as content:
        return _temporary_copy(content, name)


def _temporary_copy(content: IO[bytes], name: str) -> File:
    """A copy of the stream on disk, which is deleted when the File is no longer used."""
    scratch = scratch_folder()
    path = Path(scratch.name, "table")
    with path.open("wb") as copy:
        shutil.copyfileobj(content, copy)
    return File(name, str(path), path.stat().st_size, scratch=scratch)
