"""Recognizes compression, archives and unsupported formats by a file's first bytes."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from kxray.core import InputError, listed

SIGNATURE_BYTES = 512  # enough of a file's start to hold any signature below
DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_ZIP = b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
# The keys of these three tables are regular expressions for a file's first bytes.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d": bz2.open,
    b"\xfd7zXZ\0|]\0\0.{2}\xff{8}": lzma.open,
    # The second form is a skippable frame (RFC 8878, 3.1.2), which pzstd writes first.
    b"\\(\xb5/\xfd|[P-_]\\*M\x18": lambda packed: pa.CompressedInputStream(packed, "zstd"),
    b'\x04"M\x18': lambda packed: pa.CompressedInputStream(packed, "lz4"),
}
_UNSUPPORTED_PACKINGS = {
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"MSCF\0": "a cabinet archive",
    b"\x1f\x9d": "compressed with Unix compress (.Z)",
    b"LZIP\x01": "compressed with lzip",
    b"\x89LZO": "compressed with lzop",
    b"\xff\x06\0\0sNaPpY|\x82SNAPPY": "compressed with Snappy",
    b"x[\x01\x9c\xda]": "compressed with zlib",
}
_UNSUPPORTED_FORMATS = {
    b"ORC[\0-\x1f]": "an ORC file",
    b"Obj\x01": "an Avro file",
    b"\x89HDF|CDF[\x01\x02]": "an HDF5 or NetCDF file",
    b"\x93NUMPY": "a NumPy array",
    b"\x80[\x02-\x05]": "a Python pickle",
    b"RD[XA][23]\n|X\n\0\0\0": "an R data file",
    b"%PDF-": "a PDF document",
    b"(\xef\xbb\xbf)?\\s*(?i:<!doctype html|<html|<table|<\\?xml )": "HTML or XML",
}


def decompressed(stored: Any, name: str) -> Any:
    """A stream with one layer of compression or zip removed. A workbook is left as it is."""
    start = stored.read(SIGNATURE_BYTES)
    stored.seek(0)
    if is_zip(start):
        return _zip_member(stored, name)
    decompress = _by_signature(_DECOMPRESSORS, start)
    return decompress(stored) if decompress else stored


def is_compressed(start: bytes) -> bool:
    return _by_signature(_DECOMPRESSORS, start) is not None


def is_zip(start: bytes) -> bool:
    return start.startswith(_ZIP)


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]


@contextmanager
def tar_member(content: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """A context that gives a stream of the only file in a tar archive.

    If the archive has more files, an InputError is raised on leaving the context.
    """
    with tarfile.open(fileobj=content, mode="r|") as archive:
        members = (member for member in archive if member.isfile() and _is_visible(member.name))
        first = next(members, None)
        if first is None or (stream := archive.extractfile(first)) is None:
            raise _not_one_table_error(name, "tar", [])
        yield stream
        if others := [member.name for member in members]:
            raise _not_one_table_error(name, "tar", [first.name, *others])


def refuse_unsupported(start: bytes, name: str) -> None:
    """Raise an InputError if the first bytes show a packing or format that kxray cannot read."""
    # Brotli alone has no signature.
    is_brotli = name.lower().endswith(".br") and re.search(b"[\0-\x08]", start)
    packing = "compressed with Brotli" if is_brotli else _by_signature(_UNSUPPORTED_PACKINGS, start)
    if packing:
        raise InputError(
            f"'{name}' is {packing}, which kxray does not open. Unpack it first, or pipe it in "
            "with - as its name."
        )
    if other := _by_signature(_UNSUPPORTED_FORMATS, start):
        raise InputError(
            f"'{name}' is {other}, which kxray does not read. Export the table as Parquet or CSV."
        )


def _by_signature(signatures: dict[bytes, Any], start: bytes) -> Any:
    """The value whose key matches the file's first bytes, or None."""
    matching = (value for key, value in signatures.items() if re.match(key, start, re.DOTALL))
    return next(matching, None)


def _zip_member(stored: Any, name: str) -> Any:
    """A stream of the only file in a zip archive, or of the whole archive if it is a workbook."""
    archive = zipfile.ZipFile(stored)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        stored.seek(0)
        return stored
    members = [m for m in archive.infolist() if not m.is_dir() and _is_visible(m.filename)]
    if len(members) != 1:
        raise _not_one_table_error(name, "zip", (member.filename for member in members))
    try:
        return archive.open(members[0])
    except (RuntimeError, NotImplementedError):
        raise InputError(
            f"'{name}' has a password or an unusual compression. Unzip it first."
        ) from None


def _is_visible(path: str) -> bool:
    return not PurePosixPath(path).name.startswith(".")


def _not_one_table_error(name: str, archive: str, members: Iterable[str]) -> InputError:
    held = listed(members) or "no file"
    return InputError(f"The {archive} archive '{name}' holds {held}. Unpack it and name one table.")
