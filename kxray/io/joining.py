"""--join: adds the columns of a second file, held in memory and matched one to one by key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, InputError, Ints, Notice, Options, listed
from kxray.io.cells.blanks import numpy_mask
from kxray.io.cells.numbers import plain_numbers
from kxray.io.cells.strings import as_written
from kxray.io.formats.files import reading
from kxray.io.formats.opening import open_source
from kxray.io.formats.reader import Reader
from kxray.io.names import find_column, match_columns
from kxray.io.personal.record import current_record
from kxray.io.table_format import TableFormat


@dataclass(frozen=True)
class UnmatchedRows:
    """The number of the main table's rows that were left out only because --join had no match."""

    count: int = 0
    matched: int = 0  # the rows that are left, before any sampling
    joined_columns: tuple[str, ...] = ()


class Join:
    """An inner join of the main table with a second file, applied one batch at a time."""

    def __init__(self, main: Reader, address: str, options: Options) -> None:
        # The layout options describe the main file; this one's layout is inferred.
        self._main, self.other = main, open_source(address, Options(), TableFormat())
        self.keys = match_columns(options.on, main.names, "--on")
        flag = f"--on in '{self.other.name}'"
        other_keys = [find_column(key, self.other.names, flag) for key in self.keys]
        with reading(self.other.name):
            batches = list(self.other.batches(self.other.names))
        if not sum(map(len, batches)):
            raise InputError(f"'{self.other.name}' has no rows to join. Check the export.")
        self._cells = pa.concat_tables(batches)
        non_keys = [n for n in self.other.names if n not in other_keys and self._is_wanted(n)]
        self.shared = [name for name in non_keys if name in main.names]
        self.added = [name for name in non_keys if name not in main.names]
        self._note_keys(self._cells, other_keys)
        self._index, self._indexed_rows = self._key_index(_keys(self._cells, other_keys))
        # For each row of the second file, the position of its match in the main table, or -1.
        self._main_row_of = np.full(len(self._cells), -1)
        self._unmatched, self._first_unmatched = 0, ""
        self.held_if_unmatched: Sequence[str] = ()  # the columns of `unmatched_batches`
        self.unmatched_batches: list[tuple[pa.Table, Ints]] = []  # each with its positions

    def extend(self, batch: pa.Table, positions: Ints) -> tuple[pa.Table, Ints]:
        """The matched rows of a batch with the second file's columns added, and their positions."""
        keys = _keys(batch, self.keys)
        index_positions = self._index.get_indexer(keys)
        if not (matched := index_positions >= 0).all():
            if not self._unmatched:
                self._note_keys(batch, self.keys)
            self._unmatched += int((~matched).sum())
            self._first_unmatched = self._first_unmatched or _first_key_and_place(
                self._main, keys, positions, ~matched
            )
            if self.held_if_unmatched:
                self._hold_unmatched(batch.filter(~matched), positions[~matched])
            batch, positions, keys = batch.filter(matched), positions[matched], keys[matched]
        rows = self._indexed_rows[index_positions[matched]]
        is_repeat = (self._main_row_of[rows] >= 0) | pd.Index(rows).duplicated()
        if is_repeat.any():
            raise _duplicate_error(self._main, keys, positions, is_repeat)
        self._main_row_of[rows] = positions
        other_rows = self._cells.take(rows)
        for name in self.shared:
            self._check_agreement(name, batch[name], other_rows[name], positions)
        columns = [*batch.columns, *other_rows.select(self.added).columns]
        return pa.table(columns, names=[*batch.column_names, *self.added]), positions

    def _is_wanted(self, name: str) -> bool:
        """Whether a column of the second file is to be joined. One that has a name always is.

        An unnamed column is left out, with a note or a warning, if it is empty, holds row numbers,
        or would get a name such as column_3 that the main table has too.
        """
        if name not in self.other.unnamed:
            return True
        cells, column = as_written(self._cells[name]), f"column {self.other.names.index(name) + 1}"
        numbers = plain_numbers(cells)
        counts_rows = numbers is not None and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        if counts_rows or cells.null_count == len(cells):
            content = "numbers the rows" if counts_rows else "is empty"
            self._main.note(f"Skipped {column} of '{self.other.name}', which {content}.")
            return False
        if name in self._main.names:
            self.other.warn(
                f"Left out {column}, since it has no name and '{self._main.name}' has a "
                f"'{name}' too. Give it a name to join it."
            )
        return name not in self._main.names

    def _note_keys(self, cells: pa.Table, names: Sequence[str]) -> None:
        """Record the values of the join keys, so that personal ones can be masked in the report.

        Messages may quote these values even if the key columns are never parsed.
        """
        record = current_record()
        record.note_table([*self._main.names, *self.added], None)
        for key, name in zip(self.keys, names, strict=True):
            record.note_cells(key, comparable_text(cells[name]))

    def _hold_unmatched(self, batch: pa.Table, positions: Ints) -> None:
        """Keep these rows as a left join would give them, blank in the second file's columns."""
        cells = {
            name: pa.nulls(len(batch), pa.string()) if name in self.added else batch[name]
            for name in self.held_if_unmatched
        }
        self.unmatched_batches.append((pa.table(cells), positions))

    def place(self, position: int) -> str:
        """The location in the second file of the row that matched this row of the main table."""
        row = int(np.argmax(self._main_row_of == position))
        return f"{self.other.place(row)} of '{self.other.name}'"

    def warnings(self) -> list[Notice]:
        """The warnings from reading the second file, and about the unmatched rows of either file.

        An InputError is raised if no row matched at all.
        """
        unused = int((self._main_row_of < 0).sum())
        if unused == len(self._main_row_of):
            raise InputError(
                f"No key of '{self._main.name}', such as {self._first_unmatched}, is in "
                f"'{self.other.name}', whose keys include {listed(self._index[:2])}. Check --on."
            )
        messages = []
        if self._unmatched:
            messages.append(
                f"Left out {self._unmatched:,} unmatched rows of '{self._main.name}', whose key is "
                f"not in '{self.other.name}'; the first is {self._first_unmatched}."
            )
        if unused:
            messages.append(f"{unused:,} unmatched rows of '{self.other.name}' were not used.")
        prefix = f"In '{self.other.name}': "
        of_other_file = [replace(w, message=prefix + w.message) for w in self.other.warnings]
        return of_other_file + [Notice("unmatched_rows", self.keys, text) for text in messages]

    def _key_index(self, keys: pd.Index) -> tuple[pd.Index, Ints]:
        """An index of the keys that are not missing, and their rows. Duplicates are refused."""
        rows = np.flatnonzero(keys.notna())
        if (is_repeat := keys[rows].duplicated()).any():
            raise _duplicate_error(self.other, keys[rows], rows, is_repeat)
        return keys[rows], rows

    def _check_agreement(self, name: str, ours: Any, theirs: Any, positions: Ints) -> None:
        """Raise an InputError if a column that both files have differs in a matched row."""
        ours, theirs = comparable_text(ours), comparable_text(theirs)
        differs = numpy_mask(pc.not_equal(pc.utf8_lower(ours), pc.utf8_lower(theirs)))
        one, other = plain_numbers(ours), plain_numbers(theirs)
        if one is not None and other is not None:
            differs = differs & ~np.isclose(one, other, rtol=1e-6, atol=0)
        if differs.any():
            raise InputError(
                f"Both files have a column '{name}', and they disagree on "
                f"{self._main.place(positions[differs.argmax()])}. Rename it in one of them."
            )


def _keys(cells: pa.Table, names: Sequence[str]) -> pd.Index:
    """Each row's key as one string, so that 7 in Parquet matches 7 or 7.0 in a CSV, but not 007."""
    joined = pc.binary_join_element_wise(*(comparable_text(cells[name]) for name in names), "\x1f")
    keys: pd.Index = pd.Index(np.asarray(joined), dtype=object)
    return keys


def comparable_text(cells: Any) -> Any:
    """Cells as strings that do not depend on the file's format: no trailing .0 or 00:00:00."""
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us"))  # in UTC, so that the files' zones may differ
    return pc.replace_substring_regex(as_written(cells), r"^(-?\d+)\.0+$|[ T]00:00:00$", r"\1")


def _first_key_and_place(reader: Reader, keys: pd.Index, positions: Ints, chosen: Bools) -> str:
    """The first join key in the mask `chosen` and its location, such as "'17' on line 4"."""
    at = int(chosen.argmax())
    key = "a blank" if pd.isna(keys[at]) else "'" + keys[at].replace("\x1f", ", ") + "'"
    return f"{key} on {reader.place(positions[at])}"


def _duplicate_error(reader: Reader, keys: pd.Index, positions: Ints, chosen: Bools) -> InputError:
    key = _first_key_and_place(reader, keys, positions, chosen)
    return InputError(
        f"--join matches rows one to one, but '{reader.name}' has a duplicate key: {key}. "
        "Remove the repeats, or add a column to --on."
    )
