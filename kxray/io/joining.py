"""--join: the columns of a second file, matched one to one. That file is held in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, InputError, Ints, Notice, Options, listed
from kxray.io.cells.blanks import flags
from kxray.io.cells.numbers import plain_numbers
from kxray.io.cells.words import as_written
from kxray.io.formats.files import reading
from kxray.io.formats.opening import open_source
from kxray.io.formats.reader import Reader
from kxray.io.names import find_column, match_columns


class Join:
    """Follows one pass over the main table, and counts what did not match."""

    def __init__(self, main: Reader, address: str, options: Options) -> None:
        # The layout options describe the main file; this one is left to speak for itself.
        self._main, self.other = main, open_source(address, Options())
        self.keys = match_columns(options.on, main.names, "--on")
        flag = f"--on in '{self.other.name}'"
        own_keys = [find_column(key, self.other.names, flag) for key in self.keys]
        with reading(self.other.name):
            batches = list(self.other.batches(self.other.names))
        if not sum(map(len, batches)):
            raise InputError(f"'{self.other.name}' has no rows to join. Check the export.")
        self._cells = pa.concat_tables(batches)
        rest = [n for n in self.other.names if n not in own_keys and n not in self.other.unnamed]
        self.shared = [name for name in rest if name in main.names]
        self.added = [name for name in rest if name not in main.names]
        self._index, self._keyed = self._indexed(_keys(self._cells, own_keys))
        self._partners = np.full(len(self._cells), -1)  # the main table's row for each of these
        self._unmatched, self._example = 0, ""

    def extend(self, batch: pa.Table, positions: Ints) -> tuple[pa.Table, Ints]:
        """The rows of a batch that have a partner, with the partner's columns."""
        keys = _keys(batch, self.keys)
        found = self._index.get_indexer(keys)
        if not (matched := found >= 0).all():
            self._unmatched += int((~matched).sum())
            self._example = self._example or _describe(self._main, keys, positions, ~matched)
            batch, positions, keys = batch.filter(matched), positions[matched], keys[matched]
        rows = self._keyed[found[matched]]
        is_repeat = (self._partners[rows] >= 0) | pd.Index(rows).duplicated()
        if is_repeat.any():
            raise _repeated(self._main, keys, positions, is_repeat)
        self._partners[rows] = positions
        partners = self._cells.take(rows)
        for name in self.shared:
            self._check_agreement(name, batch[name], partners[name], positions)
        columns = [*batch.columns, *partners.select(self.added).columns]
        return pa.table(columns, names=[*batch.column_names, *self.added]), positions

    def place(self, position: int) -> str:
        """Where the partner of a row of the main table is."""
        row = int(np.argmax(self._partners == position))
        return f"{self.other.place(row)} of '{self.other.name}'"

    def warnings(self) -> list[Notice]:
        unused = int((self._partners < 0).sum())
        if unused == len(self._partners):
            raise InputError(
                f"No key of '{self._main.name}', such as {self._example}, is in "
                f"'{self.other.name}', whose keys include {listed(self._index[:2])}. Check --on."
            )
        messages = []
        if self._unmatched:
            messages.append(
                f"Left out {self._unmatched:,} unmatched rows of '{self._main.name}', whose key is "
                f"not in '{self.other.name}'; the first is {self._example}."
            )
        if unused:
            messages.append(f"{unused:,} unmatched rows of '{self.other.name}' were not used.")
        own = (
            replace(w, message=f"In '{self.other.name}': {w.message}") for w in self.other.warnings
        )
        return [*own, *(Notice("unmatched_rows", self.keys, message) for message in messages)]

    def _indexed(self, keys: pd.Index) -> tuple[pd.Index, Ints]:
        rows = np.flatnonzero(keys.notna())
        if (is_repeat := keys[rows].duplicated()).any():
            raise _repeated(self.other, keys[rows], rows, is_repeat)
        return keys[rows], rows

    def _check_agreement(self, name: str, ours: Any, theirs: Any, positions: Ints) -> None:
        ours, theirs = _spelled(ours), _spelled(theirs)
        differs = flags(pc.not_equal(pc.utf8_lower(ours), pc.utf8_lower(theirs)))
        one, other = plain_numbers(ours), plain_numbers(theirs)
        if one is not None and other is not None:
            differs = differs & ~np.isclose(one, other, rtol=1e-6, atol=0)
        if differs.any():
            raise InputError(
                f"Both files have a column '{name}', and they disagree on "
                f"{self._main.place(positions[differs.argmax()])}. Rename it in one of them."
            )


def _keys(cells: pa.Table, names: Sequence[str]) -> pd.Index:
    """Each row's key as text, so that 7 in Parquet finds 7 or 7.0 in a CSV, but not 007."""
    joined = pc.binary_join_element_wise(*(_spelled(cells[name]) for name in names), "\x1f")
    keys: pd.Index = pd.Index(np.asarray(joined), dtype=object)
    return keys


def _spelled(cells: Any) -> Any:
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us"))  # in UTC, so that the files' zones may differ
    return pc.replace_substring_regex(as_written(cells), r"^(-?\d+)\.0+$|[ T]00:00:00$", r"\1")


def _describe(reader: Reader, keys: pd.Index, positions: Ints, chosen: Bools) -> str:
    at = int(chosen.argmax())
    key = "a blank" if pd.isna(keys[at]) else "'" + keys[at].replace("\x1f", ", ") + "'"
    return f"{key} on {reader.place(positions[at])}"


def _repeated(reader: Reader, keys: pd.Index, positions: Ints, chosen: Bools) -> InputError:
    key = _describe(reader, keys, positions, chosen)
    return InputError(
        f"--join matches rows one to one, but '{reader.name}' has a duplicate key: {key}. "
        "Remove the repeats, or add a column to --on."
    )
