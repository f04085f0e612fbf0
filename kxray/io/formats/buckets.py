"""Objects in S3 and Google Cloud Storage, through pyarrow's filesystems."""

import io
from typing import IO, Any

import pyarrow as pa
from pyarrow import fs

from kxray.core import InputError
from kxray.core.safe_text import without_secrets

SCHEMES = ("s3://", "gs://", "gcs://")
REQUEST_BYTES = 1 << 20
_RETRY_SECONDS = 20


def look_up(address: str) -> tuple[Any, Any]:
    """The pyarrow filesystem of an address, and the FileInfo of the object or folder there."""
    if not address.startswith("s3") and "retry_limit_seconds=" not in address:
        # Google's client would otherwise keep trying for a quarter of an hour.
        address += f"{'&' if '?' in address else '?'}retry_limit_seconds={_RETRY_SECONDS}"
    try:
        filesystem, path = fs.FileSystem.from_uri(address)
    except pa.ArrowInvalid:
        raise InputError("That is not a valid address. Write s3://bucket/key.") from None
    entry = filesystem.get_file_info(path)
    if entry.type == fs.FileType.NotFound:
        name = without_secrets(address)
        raise InputError(f"There is nothing at '{name}'. Check the bucket and the key.")
    return filesystem, entry


def buffered(remote: Any) -> IO[bytes]:
    """A buffered stream of a remote file.

    Each unbuffered read is a request, and gzip asks for only a few kilobytes at a time.
    """
    return io.BufferedReader(_RangeRequestFile(remote), REQUEST_BYTES)


class _RangeRequestFile(io.RawIOBase):
    """A remote file that seeks without making a request.

    Google refuses a request to seek to the end of a file, which is where zipfile starts reading.
    """

    def __init__(self, remote: Any) -> None:
        self._remote, self._size, self._position = remote, int(remote.size()), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        content = self._remote.read_at(wanted, self._position) if wanted > 0 else b""
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
