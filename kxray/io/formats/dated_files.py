"""Reads a file, a folder or a glob of files as one table, with each file's date as a column."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from glob import iglob
from pathlib import Path
from typing import Any

import pyarrow as pa

from kxray.core import InputError, Notice, Options, listed
from kxray.core.addresses import exists, is_postgres, split_table
from kxray.core.safe_text import without_secrets
from kxray.io.cells.strings import as_written
from kxray.io.formats.arrow import as_text
from kxray.io.formats.file_dates import DATE_FOLDERS, NameOrder, dates_in, readings
from kxray.io.formats.files import File, locate, reading
from kxray.io.formats.opening import reader_of_file
from kxray.io.formats.reader import SMALL_BYTES, Reader
from kxray.io.table_format import TableFormat

_MOST_WARNINGS = 5  # passed on from single files, since daily files tend to repeat them
_NEAREST_PARTS = 4  # the last parts of a path that may hold its date: 2024/01/29/sales.csv


@dataclass(frozen=True)
class _DatedFile:
    reader: Reader
    date: datetime
    partition: dict[str, str | None]  # the other columns that its path gives

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.reader.names, *self.partition)


class DatedFilesReader(Reader):
    """A reader of files in any formats, in order of date. Their columns may differ.

    `preferred` is the order of day and month in names that do not show it. The dates become the
    column that `add_dates` names.
    """

    def __init__(
        self, source: str, options: Options, known: TableFormat, preferred: NameOrder | None
    ) -> None:
        name, files, paths, empty = _files_of(source)
        super().__init__(name, small=sum(file.size for file in files) <= SMALL_BYTES)
        if empty:
            self.warn(f"Left out empty files: {listed(empty)}. Check for a lost delivery.")
        dates, self.order = dates_in(paths, preferred)
        parts = (_opened(*pair, options, known) for pair in zip(files, dates, strict=True))
        self._parts = sorted(parts, key=lambda part: part.date)
        self._starts: list[int] = []  # the position of each streamed file's first row
        readers = [part.reader for part in self._parts]
        self.names = tuple(dict.fromkeys(n for part in reversed(self._parts) for n in part.names))
        self._types = {name: self._common_type(name) for name in self.names}
        for reader in readers:
            self.unnamed |= reader.unnamed
            self.nested |= reader.nested
            self.categorical |= reader.categorical
        self.decimal_point_is_usual = all(reader.decimal_point_is_usual for reader in readers)
        self.writes_numbers_as_text = any(reader.writes_numbers_as_text for reader in readers)
        self.sheet, self.header = readers[-1].sheet, readers[-1].header
        self.table, self.is_query = readers[-1].table, readers[-1].is_query

    def add_dates(self, column: str) -> None:
        if column in self.names:
            self.warn(f"The files' own '{column}' was replaced by the dates in their names.")
        self._date_column, self._types[column] = column, pa.timestamp("us")
        self.names = tuple(self._types)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        position, starts, empty = 0, [], []
        for part in self._parts:
            reader = part.reader
            starts.append(position)
            self._starts = max(self._starts, starts, key=len)
            present = [name for name in names if name in reader.names] or reader.names[:1]
            with reading(reader.name):
                for batch in filter(len, reader.batches(present)):
                    position += len(batch)
                    yield pa.table({name: self._cells(part, batch, name) for name in names})
            empty += [reader.name] * (position == starts[-1])
            self.unusable_reasons |= reader.unusable_reasons
            self._take_warnings(reader)
        if empty:
            self.warn(f"There are no rows in {listed(empty)}.")

    def place(self, position: int) -> str:
        at = bisect_right(self._starts, position) - 1
        reader = self._parts[at].reader
        return f"{reader.place(position - self._starts[at])} of '{reader.name}'"

    def rows_at_least(self, enough: int) -> int:
        rows = 0
        for part in self._parts:
            rows += part.reader.rows_at_least(enough - rows) if rows < enough else 0
        return rows

    def most_cells(self) -> float:
        return sum(part.reader.most_cells() for part in self._parts)

    def names_by_date(self) -> list[tuple[datetime, tuple[str, ...]]]:
        """Each file's date, and the columns that it has."""
        return [(part.date, part.names) for part in self._parts]

    def _common_type(self, name: str) -> pa.DataType:
        """The column's type if all files agree, floats if all hold numbers, and otherwise text."""
        readers = (part.reader for part in self._parts if name in part.reader.names)
        types = {reader.type_of(name) for reader in readers} - {pa.null()}
        if len(types) == 1:
            return types.pop()
        are_numbers = all(pa.types.is_integer(t) or pa.types.is_floating(t) for t in types)
        return pa.float64() if types and are_numbers else pa.string()

    def _cells(self, part: _DatedFile, batch: pa.Table, name: str) -> Any:
        wanted = self._types[name]
        if name == self._date_column:
            return pa.repeat(pa.scalar(part.date, wanted), len(batch))
        if name not in part.reader.names:
            return pa.repeat(pa.scalar(part.partition.get(name)).cast(wanted), len(batch))
        if (cells := batch[name]).type == wanted:
            return cells
        if wanted != pa.string():
            return cells.cast(wanted, safe=False)
        if pa.types.is_floating(cells.type):
            return pa.array(map(as_text, cells.to_pylist()), wanted)
        return as_written(cells)

    def _take_warnings(self, reader: Reader) -> None:
        for notice in reader.warnings:
            is_known = any(known.message.endswith(notice.message) for known in self.warnings)
            has_code = any(known.code == notice.code for known in self.warnings)
            if not is_known and (len(self.warnings) < _MOST_WARNINGS or not has_code):
                message = f"In '{reader.name}': {notice.message}"
                self.warnings.append(Notice(notice.code, notice.columns, message))


def is_glob(source: str) -> bool:
    return "://" not in source and bool(re.search(r"[*?[]", source)) and not exists(source)


def _files_of(source: str) -> tuple[str, list[File], list[str], list[str]]:
    """The (display name, files, dated paths, names of skipped empty files) of a source.

    `source` is a file, a folder or a glob. There is one dated path for each file: the part of its
    path in which to look for its date.
    """
    if is_postgres(source) or split_table(source)[1]:
        raise InputError(
            f"Deliveries are dated by their files' names, and '{without_secrets(source)}' is a "
            "table of a database. Name a file, with --table NAME if it is a database."
        )
    if is_glob(source):
        pattern = Path(os.path.expanduser(source))  # noqa: PTH111
        root = next(folder for folder in pattern.parents if not is_glob(str(folder)))
        matches = sorted(map(Path, iglob(str(pattern), recursive=True)))  # noqa: PTH207
        found = (_below(locate(path), path.relative_to(root).as_posix()) for path in matches)
        name, files = source, list({file.path: file for some in found for file in some}.values())
    else:
        located = locate(source)
        name, files = located.name, _below(located, "") if located.is_folder else [located]
    if not files:
        raise InputError(f"There are no files in '{without_secrets(name)}'. Check the path.")
    # If all are empty, their reader says so.
    empty = [file.name for file in files if not file.size] if any(f.size for f in files) else []
    files = [file for file in files if file.name not in empty]
    paths = [Path(file.name).name if file.name == name else file.name for file in files]
    if not any(map(readings, paths)):  # the source is a dated folder, or lies in one
        nearest = ["/".join(Path(file.path).parts[-_NEAREST_PARTS:]) for file in files]
        paths = nearest if all(map(readings, nearest)) else paths
    return name, files, paths, empty


def _below(file: File, name: str) -> list[File]:
    """A folder's files, each renamed to `name`/FILE, or a list of one file renamed to `name`."""
    if not file.is_folder:
        return [replace(file, name=name)]
    with reading(file.name):
        members = file.members(with_empty=True)
        return [replace(m, name=f"{name}/{m.name}".lstrip("/")) for m in members]


def _opened(file: File, date: datetime, options: Options, known: TableFormat) -> _DatedFile:
    with reading(file.name):
        reader = reader_of_file(file.innermost(), options, known)
    partition = {
        key: value
        for key, value in file.partition_values().items()
        if key not in (*DATE_FOLDERS, *reader.names) and not readings(value or "")
    }
    return _DatedFile(reader, date, partition)
