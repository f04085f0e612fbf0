"""Refuses Delta, Hudi, Iceberg and Spark stream folders, which may hold outdated rows."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from pyarrow import fs

from kxray.core import InputError

_MARKER_FOLDERS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",  # each partition also has a .hoodie_partition_metadata
    "_spark_metadata": "the output of a Spark stream",
}


def refuse_table_format(name: str, path: str, filesystem: Any, below: Sequence[Any]) -> None:
    """Refuse a folder that is such a table, or part of one. `below` has its FileInfo entries."""
    for entry in (*below, *_markers_above(PurePosixPath(path), filesystem)):
        kinds = [kind for marker, kind in _MARKER_FOLDERS.items() if f"/{marker}" in entry.path]
        if entry.path.endswith(".metadata.json") and "/metadata/" in entry.path:
            kinds.append("an Iceberg table")
        if kinds:
            raise InputError(
                f"'{name}' holds files of {kinds[0]}, where replaced and deleted rows lie beside "
                "the current ones. Read it with that format's library, and export it as Parquet."
            )


def _markers_above(folder: PurePosixPath, filesystem: Any) -> Iterator[Any]:
    """The entries that mark a table's root, if this is a partition or Iceberg's data folder."""
    while "=" in folder.name:
        folder = folder.parent
        entries = filesystem.get_file_info([str(folder / marker) for marker in _MARKER_FOLDERS])
        yield from (entry for entry in entries if entry.type != fs.FileType.NotFound)
    if folder.name == "data" and folder.parent.name:
        metadata = filesystem.get_file_info(str(folder.parent / "metadata"))
        if metadata.type == fs.FileType.Directory:
            yield from filesystem.get_file_info(fs.FileSelector(metadata.path))
