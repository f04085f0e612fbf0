"""One pass over a source: join, filter and hold the rows, then give each column its type."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kxray.core import InputError, Ints, Notice, Options
from kxray.core.progress import announce
from kxray.io.cells.blanks import MARKERS, blank_words, without_declared
from kxray.io.cells.column import Column
from kxray.io.cells.compacting import Compactor, TextNeeded
from kxray.io.cells.conventions import Conventions
from kxray.io.cells.interpreting import Interpreter, Wanted
from kxray.io.formats.files import reading
from kxray.io.formats.opening import Source, open_source
from kxray.io.formats.reader import Reader
from kxray.io.joining import Join
from kxray.io.names import matching_columns
from kxray.io.overlapping import read_ahead
from kxray.io.precedent import NO_PRECEDENT, Precedent
from kxray.io.samples import Reservoir

if TYPE_CHECKING:
    from kxray.io.where import Condition

RETYPING: dict[str, Wanted] = {"numeric": "numbers", "categorical": "verbatim", "text": "verbatim"}


class Rows:
    """A source whose names are known at once, and whose cells are there after `gather`.

    --target-where adds a column, named as it is written. If `may_be_unlabelled`, a source that
    lacks what it compares has no such column.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        may_be_unlabelled: bool = False,
        precedent: Precedent = NO_PRECEDENT,
    ) -> None:
        if (options.join is None) != (not options.on):
            raise InputError("--join FILE and --on KEY go together. Pass both, or neither.")
        self.options = options
        self.reader = open_source(source, options, precedent)
        self._join = None if options.join is None else Join(self.reader, options.join, options)
        self._joined = self._join.added if self._join else []
        self.names = (*self.reader.names, *self._joined)
        if not self.names:
            raise InputError(f"'{self.reader.name}' is empty: it has no columns.")
        self._target = self._target_condition(may_be_unlabelled)
        self.behind_target = self._target.names if self._target else ()
        if self._target and options.target_where:
            self.names += (options.target_where,)
        self._conventions = Conventions(
            options, precedent, self._preview, self.reader.decimal_point_is_usual
        )
        self._wanted = self._overrides()
        self.total = 0  # rows in the source
        self.matching = 0  # rows that --join and --where keep
        self.is_sample = False  # whether the rows held are fewer than those that could be used
        self.cells: dict[str, pa.ChunkedArray] = {}
        self.positions: Ints = np.zeros(0, dtype=np.int64)  # in the source, of the rows held
        self.warnings: list[Notice] = []
        self._blanks: dict[str, Ints] = {}

    @property
    def may_overlap(self) -> bool:
        """Whether a second thread is allowed, and worth its start."""
        return self.options.jobs != 1 and not self.reader.small

    def gather(
        self,
        names: Sequence[str],
        cap: int | None,
        target: str | None = None,
        spelled: Collection[str] = (),
    ) -> None:
        """Hold these columns: of every row, or with a cap of a sample that is at least as large.

        The `spelled` ones keep their text even if they are numbers.
        """
        as_text = {*spelled, *self.reader.labelled}
        as_text.update(name for name, wanted in self._wanted.items() if wanted == "verbatim")
        # A join follows a single pass, so it cannot start again.
        compactable = set() if self._join else set(names) - as_text
        try:
            reservoir = self._streamed(names, cap, target, compactable)
        except TextNeeded:
            reservoir = None  # lets go of the first pass before the second begins
        reservoir = reservoir or self._streamed(names, cap, target, set())
        if not self.total:
            raise InputError(f"'{self.reader.name}' has a header but no rows. Check the export.")
        self.warnings = [*self.reader.warnings, *(self._join.warnings() if self._join else ())]
        if not reservoir.seen:
            raise InputError(
                f"No row of the {self.total:,} matches --where. `kxray inspect` shows the values."
            )
        self.matching = reservoir.seen
        self.cells, self.positions = reservoir.emptied()
        self.is_sample = reservoir.is_sample
        self._blanks = dict(zip(names, reservoir.blanks, strict=True))

    def column(self, name: str, wanted: Wanted = "any") -> Column:
        """A held column. --numeric, --categorical and --text have the last word on its type."""
        return self._typed(self.cells, self.positions, name, wanted)

    def missing(self, column: Column) -> int:
        """The column's blanks in all matching rows, held or not."""
        empty, marked = self._blanks[column.name]
        keeps_markers = marked and column.is_labels and column.values.categories.isin(MARKERS).any()
        keeps_markers = keeps_markers or "dashes" in column.conventions
        return max(column.missing, int(empty if keeps_markers else empty + marked))

    def place(self, name: str, position: int) -> str:
        if self._join and name in self._joined:
            return self._join.place(position)
        return self.reader.place(position)

    def is_nested(self, name: str) -> bool:
        return name in self._reader_of(name).nested

    def _streamed(
        self, names: Sequence[str], cap: int | None, target: str | None, compactable: set[str]
    ) -> Reservoir:
        condition = self._condition()
        needed = {*names, *(condition.names if condition else ()), *self.behind_target}
        needed.update((*self._join.keys, *self._join.shared) if self._join else ())
        streamed = [name for name in self.reader.names if name in needed] or self.names[:1]
        reservoir = Reservoir(names, cap, self.options.seed, target)
        compactor, self.total = Compactor(compactable, self.options.na), 0
        with reading(self.reader.name), ExitStack() as afterwards:
            afterwards.callback(setattr, self.reader, "fractional", frozenset())
            batches = self.reader.batches(streamed)
            # A filter or a join may turn to the reader in the middle of a pass.
            is_straight = not (condition or self._join or self._target)
            if self.may_overlap and is_straight:
                batches = read_ahead(batches)
            for batch in filter(len, batches):
                positions: Ints = np.arange(self.total, self.total + len(batch))
                self.total += len(batch)
                batch, positions = self._narrowed(batch, positions, condition)
                if len(batch):
                    reservoir.add(compactor.compacted(batch.select(names)), positions)
                if is_straight and not self.options.na:
                    self.reader.fractional = frozenset(compactor.fractional)
                announce(f"Reading ({self.total:,} rows)")
        return reservoir

    def _reader_of(self, name: str) -> Reader:
        return self._join.other if self._join and name in self._joined else self.reader

    def _typed(self, cells: pa.Table, positions: Ints, name: str, wanted: Wanted) -> Column:
        if wanted == "any" and name in self._reader_of(name).labelled:
            wanted = "labels"
        if (override := self._wanted.get(name)) and (wanted, override) != ("labels", "numbers"):
            wanted = override
        interpreter = Interpreter(self._conventions, lambda row: self.place(name, positions[row]))
        column = interpreter.column(name, cells[name], wanted)
        if self.is_nested(name):
            doubt = f"'{name}' holds lists or records. Flatten it into columns of its own first."
            return replace(column, doubt=doubt)
        if unsure := self._reader_of(name).doubts.get(name):
            return replace(column, doubt=unsure)
        return column

    def _narrowed(
        self, batch: pa.Table, positions: Ints, condition: "Condition | None"
    ) -> tuple[pa.Table, Ints]:
        if self._join:
            batch, positions = self._join.extend(batch, positions)
        batch = self._with_declared_blanks(batch)
        if condition and len(batch):
            kept = condition.holds(partial(self._typed, batch, positions))
            batch, positions = batch.filter(kept), positions[kept]
        if self._target and len(batch):
            judged = self._target.judged(partial(self._typed, batch, positions))
            batch = batch.append_column(self.options.target_where, judged)
        return batch, positions

    def _with_declared_blanks(self, batch: pa.Table) -> pa.Table:
        if not self.options.na:
            return batch
        declared = (blank_words(self.options.na, name) for name in batch.column_names)
        columns = list(map(without_declared, batch.columns, declared))
        return pa.table(columns, names=batch.column_names)

    def _condition(self) -> "Condition | None":
        if self.options.where is None:
            return None
        from kxray.io.where import Condition

        return Condition(self.options.where, (*self.reader.names, *self._joined))

    def _target_condition(self, may_be_unlabelled: bool) -> "Condition | None":
        if (expression := self.options.target_where) is None:
            return None
        from kxray.io.where import Condition

        if expression in self.names:
            raise InputError(f"'{expression}' is a column. Name it with --target instead.")
        try:
            return Condition(expression, self.names, "--target-where")
        except InputError:
            if may_be_unlabelled:
                return None
            raise

    def _overrides(self) -> dict[str, Wanted]:
        flags: dict[str, str] = {}
        for flag in RETYPING:
            for name in matching_columns(getattr(self.options, flag), self.names):
                if flags.setdefault(name, flag) != flag:
                    raise InputError(
                        f"'{name}' is in both --{flags[name]} and --{flag}. Choose one."
                    )
        return {name: RETYPING[flag] for name, flag in flags.items()}

    def _preview(self) -> pa.Table:
        with reading(self.reader.name):
            return self._with_declared_blanks(next(self.reader.batches(self.reader.names)))
