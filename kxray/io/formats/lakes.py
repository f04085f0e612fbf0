"""Recognizes the folders that would give outdated rows if all their Parquet files were read.

These are Delta, Hudi and Iceberg tables, Spark's streams, and the output of Databricks jobs.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pyarrow import fs

from kxray.core import InputError, listed

_DELTA = "a Delta table"
_MARKER_FOLDERS = {
    "_delta_log": _DELTA,
    ".hoodie": "a Hudi table",  # each partition also has a .hoodie_partition_metadata
    "_spark_metadata": "the output of a Spark stream",
}
# The folders between a table's root and its files: partitions, and Delta's random prefixes.
_INNER_FOLDER = re.compile(r".*=.*|[A-Za-z0-9]{2}")
_JOB_OF_FILE = re.compile(r"-tid-(\d+)-")


def is_delta_table(path: str) -> bool:
    """Whether a local folder is the root of a Delta table."""
    return Path(path, "_delta_log").is_dir()


def refuse_table_format(name: str, path: str, filesystem: Any, below: Sequence[Any]) -> None:
    """Raise an InputError if reading all of a folder's Parquet files could give outdated rows.

    `below` has the pyarrow FileInfo of everything in the folder.
    """
    for entry in (*below, *_markers_above(PurePosixPath(path), filesystem)):
        kinds = [kind for marker, kind in _MARKER_FOLDERS.items() if f"/{marker}" in entry.path]
        if entry.path.endswith(".metadata.json") and "/metadata/" in entry.path:
            kinds.append("an Iceberg table")
        if kinds:
            step = "Read it with that format's library, and export it as Parquet."
            if kinds[0] == _DELTA:
                step = "Name the folder that holds _delta_log, on a local disk, as one table."
            raise InputError(
                f"'{name}' holds files of {kinds[0]}, which may still contain replaced and deleted "
                f"rows. {step}"
            )
    if outdated := sorted(_uncommitted(name, filesystem, below)):
        raise InputError(
            f"'{name}' holds files that a Databricks job has replaced or never committed: "
            f"{listed(outdated, most=2)}. Run VACUUM on the folder, or delete those files."
        )


def _markers_above(folder: PurePosixPath, filesystem: Any) -> Iterator[Any]:
    """Yields the FileInfo of entries such as _delta_log in the parents of `folder`.

    They may show that `folder` is part of a Delta, Iceberg or similar table.
    """
    # Iceberg keeps its files at any depth below "data", under hashes or partitions.
    for data in (f for f in (folder, *folder.parents) if f.name == "data" and f.parent.name):
        metadata = filesystem.get_file_info(str(data.parent / "metadata"))
        if metadata.type == fs.FileType.Directory:
            yield from filesystem.get_file_info(fs.FileSelector(metadata.path))
    while _INNER_FOLDER.fullmatch(folder.name) and folder.parent.name:
        folder = folder.parent
        entries = filesystem.get_file_info([str(folder / marker) for marker in _MARKER_FOLDERS])
        yield from (entry for entry in entries if entry.type != fs.FileType.NotFound)


def _uncommitted(name: str, filesystem: Any, below: Sequence[Any]) -> Iterator[str]:
    """The names of the files that Databricks would not read.

    A job writes _started_ID, then files with -tid-ID- in their names, and then _committed_ID, which
    lists the files that it has added and removed. Each partition has its own such files.
    """
    paths = [PurePosixPath(entry.path) for entry in below if entry.is_file]
    markers = {path for path in paths if path.name.startswith(("_started_", "_committed_"))}
    added, removed = set[PurePosixPath](), set[PurePosixPath]()
    for marker in (marker for marker in markers if marker.name.startswith("_committed_")):
        try:
            with filesystem.open_input_stream(str(marker)) as stream:
                log = json.loads(stream.read())
            added.update(marker.parent / file for file in log.get("added", ()))
            removed.update(marker.parent / file for file in log.get("removed", ()))
        except (ValueError, TypeError, AttributeError):
            raise InputError(
                f"'{marker.name}' in '{name}' is not a whole list of the files that a Databricks "
                "job committed. Try again once the job has finished."
            ) from None
    for path in (path for path in paths if not path.name.startswith((".", "_"))):
        job = _JOB_OF_FILE.search(path.name)
        own = {path.parent / f"_{state}_{job[1]}" for state in ("started", "committed") if job}
        if path in removed or (own & markers and path not in added):
            yield path.name
