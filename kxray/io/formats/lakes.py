"""Refuses the folders of table formats: only their logs know which files still count."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from pyarrow import fs

from kxray.core import InputError

_SIGNS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",  # each partition also has a .hoodie_partition_metadata
    "_spark_metadata": "the output of a Spark stream",
}


def refuse_table_format(name: str, path: str, filesystem: Any, below: Sequence[Any]) -> None:
    """`below` has the entries under the folder, which may also be a part of such a table."""
    for entry in (*below, *_above(PurePosixPath(path), filesystem)):
        kinds = [kind for sign, kind in _SIGNS.items() if f"/{sign}" in entry.path]
        if entry.path.endswith(".metadata.json") and "/metadata/" in entry.path:
            kinds.append("an Iceberg table")
        if kinds:
            raise InputError(
                f"'{name}' holds files of {kinds[0]}, where replaced and deleted rows lie beside "
                "the current ones. Read it with that format's library, and export it as Parquet."
            )


def _above(folder: PurePosixPath, filesystem: Any) -> Iterator[Any]:
    """What marks the table's root, if this is a partition or Iceberg's folder of data."""
    while "=" in folder.name:
        folder = folder.parent
        marks = filesystem.get_file_info([str(folder / sign) for sign in _SIGNS])
        yield from (mark for mark in marks if mark.type != fs.FileType.NotFound)
    if folder.name == "data" and folder.parent.name:
        metadata = filesystem.get_file_info(str(folder.parent / "metadata"))
        if metadata.type == fs.FileType.Directory:
            yield from filesystem.get_file_info(fs.FileSelector(metadata.path))
