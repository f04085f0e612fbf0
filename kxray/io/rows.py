"""Reads the rows of a source in one pass, applying --join and --where, and keeps those needed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import InputError, Ints, Notice, Options
from kxray.core.progress import announce
from kxray.io.cells.blanks import MISSING_MARKERS, na_values_for, without_declared
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import Conventions
from kxray.io.cells.float_conversion import FloatConverter, TextNeeded
from kxray.io.cells.parsing import ColumnParser, RequestedType
from kxray.io.formats.files import reading
from kxray.io.formats.opening import Source, open_source
from kxray.io.formats.reader import NoRowsError, Reader
from kxray.io.joining import Join, UnmatchedRows
from kxray.io.names import matching_columns, normalized_name
from kxray.io.personal.record import current_record
from kxray.io.samples import HeldStrata, Reservoir
from kxray.io.table_format import ColumnFormat, TableFormat
from kxray.io.where import RowExpression

_TYPE_OPTIONS: dict[str, RequestedType] = {
    "numeric": "numbers",
    "categorical": "verbatim",
    "text": "verbatim",
}


class RowConsumer(Protocol):
    """An object that receives the batches of rows as they are read, such as `SourceRows`."""

    held_names: Sequence[str]
    matching: int

    @property
    def is_over_limit(self) -> bool: ...

    def start(self) -> None: ...

    def add(self, batch: pa.Table, positions: Ints) -> bool: ...

    def finish(self) -> None: ...


class OpenSource:
    """An opened table whose column names are known, and whose rows are read when first needed.

    All the `SourceRows` that were created from it before then are filled in a single pass.

    --target-where adds a column whose name is the text of its expression. If the table lacks the
    columns of that expression and `may_be_unlabelled` is set, no column is added.

    Cells are parsed in the `known` format of an earlier table. If `known.binding` is set, a column
    whose name differs from one in that table only in letter case or spacing takes that name.
    """

    def __init__(
        self,
        source: Source | Reader,
        options: Options,
        known: TableFormat | None = None,
        *,
        may_be_unlabelled: bool = False,
    ) -> None:
        if (options.join is None) != (not options.on):
            raise InputError("--join FILE and --on KEY go together. Pass both, or neither.")
        self.options, self.known = options, known or TableFormat()
        self.reader = open_source(source, options, self.known)
        self._join = None if options.join is None else Join(self.reader, options.join, options)
        self._joined = self._join.added if self._join else []
        in_files = (*self.reader.names, *self._joined)
        if not in_files:
            raise NoRowsError(self.reader.name, "is empty: it has no columns.")
        self._renamed = _known_names(in_files, self.known.columns) if self.known.binding else {}
        self._name_in_file = {self._renamed.get(name, name): name for name in in_files}
        self.names = tuple(self._name_in_file)
        self.record = current_record()  # held, since other threads parse the columns
        columns = (n for n in (*self.names, *self.known.columns) if n != options.target_where)
        self.record.note_table([*dict.fromkeys(columns)], options.target)
        self._target = self._target_condition(may_be_unlabelled)
        self.target_where_columns = self._target.names if self._target else ()
        if self._target and options.target_where:
            self.names += (options.target_where,)
        self.conventions = Conventions(
            options, self.known, self._first_batch, self.reader.decimal_point_is_usual
        )
        self.where = options.where  # may be changed until the rows are streamed
        self.total = 0  # rows in the source
        self.warnings: list[Notice] = []
        self.waiting: list[RowConsumer] = []
        self._limit: tuple[int, str] | None = None  # the most matching rows, and the refusal

    @property
    def may_use_second_thread(self) -> bool:
        return self.options.jobs != 1 and not self.reader.small

    def limit_rows(self, limit: int, refusal: str) -> None:
        """Arrange for an InputError with the message `refusal` if more than `limit` rows match.

        It is raised at once if the number of rows can be found without parsing them.
        """
        self._limit, reader = (limit, refusal), self.reader
        is_filtered = self.where is not None or self._join is not None
        if not is_filtered and reader.most_cells() > limit * len(reader.names):
            with reading(reader.name):
                if reader.rows_at_least(limit + 1) > limit:
                    raise InputError(refusal)

    def has_columns_of(self, expression: str) -> bool:
        """Whether this source has the columns of an expression written for the earlier table."""
        # Without the absent names, one on the right of a comparison would pass for a value.
        present = {*map(normalized_name, self.names)}
        absent = [name for name in self.known.columns if normalized_name(name) not in present]
        try:
            compared = RowExpression(expression, [*self.names, *absent]).names
        except InputError:
            return False
        return {*compared} <= {*self.names}

    def place(self, name: str, position: int) -> str:
        """The location of a cell in its file, for a message, such as "line 7"."""
        if self._join and self._name_in_file.get(name) in self._joined:
            return self._join.place(position)
        return self.reader.place(position)

    def is_nested(self, name: str) -> bool:
        reader, name = self._origin(name)
        return name in reader.nested

    def is_unnamed(self, name: str) -> bool:
        reader, name = self._origin(name)
        return name in reader.unnamed

    def is_declared_categorical(self, name: str) -> bool:
        reader, name = self._origin(name)
        return name in reader.categorical

    def can_parse_early(self, name: str) -> bool:
        """Whether this column's plain numbers may be converted to floats batch by batch."""
        known = self.known.columns.get(name, ColumnFormat())
        if self._join or self.is_declared_categorical(name):  # a join cannot start a pass again
            return False
        if known.type is None:
            return "dashes" not in known.conventions
        return self.conventions.allows_plain_numbers(known)

    def typed(
        self,
        name: str,
        cells: Any,
        rows: Ints,
        wanted: RequestedType,
        known: ColumnFormat | None,
        *,
        is_batch: bool = False,
    ) -> ParsedColumn:
        """The cells parsed as a column of the `wanted` type. `rows` has their source positions."""
        self.record.note_cells(name, cells, is_batch=is_batch)
        parser = ColumnParser(
            name, cells, wanted, self.conventions, lambda at: self.place(name, rows[at])
        )
        column = parser.column(known)
        self.record.note_column(column, is_batch=is_batch)
        reader, name_in_file = self._origin(name)
        reason = reader.unusable_reasons.get(name_in_file)
        if self.is_nested(name):
            reason = f"'{name}' holds lists or records. Flatten it into columns of its own first."
        return column.as_unusable(reason) if reason else column

    def stream(self) -> None:
        """Read the source, and pass its rows to every consumer in `waiting`."""
        while not self._completed_a_pass():
            pass
        if not self.total:
            is_query = self.reader.is_query
            cause = "gives no rows" if is_query else "has a header but no rows"
            step = "query" if is_query else "export"
            raise NoRowsError(self.reader.name, f"{cause}. Check the {step}.")
        self.warnings = [*self.reader.warnings, *(self._join.warnings() if self._join else ())]
        if not self.waiting[0].matching:
            raise InputError(
                f"No row of the {self.total:,} matches --where. `kxray inspect` shows the values."
            )
        while self.waiting:
            self.waiting.pop().finish()

    def batches(self, names: Sequence[str]) -> Iterator[tuple[pa.Table, Ints]]:
        """Yields (batch, positions) for the rows that --where keeps, without storing them."""
        condition = None if self.where is None else RowExpression(self.where, self.names)
        needed, done = {*names, *(condition.names if condition else ())}, 0
        with reading(self.reader.name):
            for batch in self.reader.batches([n for n in self.reader.names if n in needed]):
                positions: Ints = np.arange(done, done := done + len(batch))
                kept, positions = self._joined_and_filtered(batch, positions, condition)
                if len(kept):
                    yield kept, positions

    def unmatched_rows(self, matched: int, target: str | None) -> UnmatchedRows:
        """The number of otherwise usable rows that --join left out because their key had no match.

        A row is not usable if --where excludes it or its target is missing. Call this after the
        source has been read. The count is 0 unless the run has a --require. `matched`, the number
        of rows that were joined, is passed on in the result.
        """
        if self._join is None:
            return UnmatchedRows()
        condition = None if self.where is None else RowExpression(self.where, [*self._name_in_file])
        count = 0
        for unprepared, positions in self._join.unmatched_batches:
            batch, counts = self._prepared(unprepared), np.ones(len(positions), bool)
            column_named = partial(self.compared_column, batch, positions)
            with suppress(InputError):  # rows that cannot be ruled out are counted
                if condition:
                    counts &= condition.holds(column_named)
                if self._target and not {*self.target_where_columns} & {*self._joined}:
                    counts &= np.asarray(self._target.three_valued(column_named).is_valid())
                elif target and target in batch.column_names and target not in self._joined:
                    counts &= ~pd.isna(column_named(target, "any").values)
            count += int(counts.sum())
        return UnmatchedRows(count, matched, tuple(self._joined))

    def _completed_a_pass(self) -> bool:
        """Pass each batch of the source to the waiting consumers, and return True on success.

        It is False if a column that was being converted to floats turns out to hold text, so that
        the source must be read again.
        """
        condition = None if self.where is None else RowExpression(self.where, [*self._name_in_file])
        needed = {name for rows in self.waiting for name in rows.held_names}
        needed.update(condition.names if condition else (), self.target_where_columns)
        in_files = {self._name_in_file.get(name) for name in needed}
        in_files.update((*self._join.keys, *self._join.shared) if self._join else ())
        streamed = [n for n in self.reader.names if n in in_files] or self.reader.names[:1]
        if self._join and self.options.is_gated:
            target = matching_columns([self.options.target or ""], [*self._name_in_file])
            deciding = {*(condition.names if condition else ()), *self.target_where_columns}
            deciding = {self._name_in_file[name] for name in deciding | (needed & {*target})}
            self._join.held_if_unmatched = [*deciding] or self._join.keys
        self.total = 0
        for rows in self.waiting:
            rows.start()
        with reading(self.reader.name):
            batches = self.reader.batches(streamed)
            # A filter, a join or a rule may call on the reader in the middle of a pass.
            only_holds = all(isinstance(rows, SourceRows) for rows in self.waiting)
            is_plain = only_holds and not (condition or self._join or self._target)
            if self.may_use_second_thread and is_plain:
                batches = _read_ahead(batches)
            for batch in filter(len, batches):
                positions: Ints = np.arange(self.total, self.total + len(batch))
                self.total += len(batch)
                batch, positions = self._joined_and_filtered(batch, positions, condition)
                if len(batch) and not all(rows.add(batch, positions) for rows in self.waiting):
                    return False
                if self._limit and self.waiting[0].matching > self._limit[0]:
                    raise InputError(self._limit[1])
                if all(rows.is_over_limit for rows in self.waiting):
                    break
                announce(f"Reading ({self.total:,} rows)")
        return True

    def _joined_and_filtered(
        self, batch: pa.Table, positions: Ints, condition: RowExpression | None
    ) -> tuple[pa.Table, Ints]:
        if self._join:
            batch, positions = self._join.extend(batch, positions)
        batch = self._prepared(batch)
        if condition and len(batch):
            kept = condition.holds(partial(self.compared_column, batch, positions))
            batch, positions = batch.filter(kept), positions[kept]
        if self._target and len(batch):
            outcomes = self._target.three_valued(partial(self.compared_column, batch, positions))
            batch = batch.append_column(self.options.target_where, outcomes)
        return batch, positions

    def compared_column(
        self, batch: pa.Table, positions: Ints, name: str, wanted: RequestedType
    ) -> ParsedColumn:
        """A column of one batch, parsed for use in an expression such as that of --where."""
        # Labels that are digits, such as classes, can still be compared as numbers.
        known = self.known.columns.get(name)
        known = known if known and known.type != "labels" and wanted == "any" else None
        wanted = _type_to_read(self, self._types_by_option, name, wanted)
        return self.typed(name, batch[name], positions, wanted, known, is_batch=True)

    @cached_property
    def _types_by_option(self) -> dict[str, RequestedType]:
        return _types_by_option(self.options, self.names)

    def _prepared(self, batch: pa.Table) -> pa.Table:
        """The batch with the values given by --na made missing, and its columns renamed if needed.

        A column is renamed to match the earlier table's spelling of its name.
        """
        if not (self.options.na or self._renamed):
            return batch
        names = [self._renamed.get(name, name) for name in batch.column_names]
        columns = batch.columns
        if self.options.na:
            declared = (na_values_for(self.options.na, name) for name in names)
            columns = list(map(without_declared, columns, declared))
        return pa.table(columns, names=names)

    def _origin(self, name: str) -> tuple[Reader, str]:
        """The reader that a column comes from, and its name there."""
        name = self._name_in_file.get(name, name)
        return self._join.other if self._join and name in self._joined else self.reader, name

    def _target_condition(self, may_be_unlabelled: bool) -> RowExpression | None:
        if (expression := self.options.target_where) is None:
            return None
        if expression in self.names:
            raise InputError(f"'{expression}' is a column. Name it with --target instead.")
        if may_be_unlabelled and not self.has_columns_of(expression):
            return None
        return RowExpression(expression, self.names, "--target-where")

    def _first_batch(self) -> pa.Table:
        with reading(self.reader.name):
            return self._prepared(next(self.reader.batches(self.reader.names)))


class SourceRows:
    """Selected columns of a source, for all rows or for a sample of at least `cap` rows.

    The cells are available once `read` has been called. A sample prefers rows in which `target` is
    not blank. The columns in `as_text` keep their text even if it is all numbers. Reading stops
    early once more than `limit` rows have matched, so that the caller can refuse the table.
    """

    def __init__(
        self,
        source: OpenSource,
        options: Options,
        held_names: Sequence[str],
        *,
        cap: int | None = None,
        limit: int | None = None,
        target: str | None = None,
        as_text: Collection[str] = (),
    ) -> None:
        self.source, self.options, self.held_names = source, options, held_names
        self.reader, self.names = source.reader, source.names
        self.matching = 0  # rows that --join and --where keep
        self.is_sample = False  # whether the rows held are fewer than those that could be used
        self.cells: dict[str, pa.ChunkedArray] = {}
        self.positions: Ints = np.zeros(0, dtype=np.int64)  # in the source, of the rows held
        self.strata: HeldStrata | None = None  # set if rows beyond a uniform sample are held
        self._cap, self._limit, self._target = cap, limit, target
        self._types_by_option = _types_by_option(options, source.names)
        verbatim = {name for name, wanted in self._types_by_option.items() if wanted == "verbatim"}
        self._parsed_early = {*filter(source.can_parse_early, held_names)} - {*as_text, *verbatim}
        self._blanks: dict[str, Ints] = {}
        source.waiting.append(self)

    @property
    def total(self) -> int:
        return self.source.total

    @property
    def is_over_limit(self) -> bool:
        return self._limit is not None and self.matching > self._limit

    def read(self) -> None:
        if self in self.source.waiting:
            self.source.stream()

    def column(self, name: str, wanted: RequestedType = "any") -> ParsedColumn:
        """A loaded column, parsed in an earlier table's format or else as the options ask."""
        wanted, known = self.type_to_read(name, wanted), self.source.known.columns.get(name)
        return self.source.typed(name, self.cells[name], self.positions, wanted, known)

    def type_to_read(self, name: str, wanted: RequestedType = "any") -> RequestedType:
        return _type_to_read(self.source, self._types_by_option, name, wanted)

    def missing(self, column: ParsedColumn) -> int:
        """The column's number of missing values in all matching rows, sampled or not."""
        empty, marked = self._blanks[column.name]
        keeps_markers = "dashes" in column.conventions or (
            marked and column.is_labels and column.values.categories.isin(MISSING_MARKERS).any()
        )
        return max(column.missing, int(empty if keeps_markers else empty + marked))

    # The rest is called by `OpenSource` during a pass.

    def start(self) -> None:
        self.matching = 0
        self._reservoir = Reservoir(self.held_names, self._cap, self.options.seed, self._target)
        self._converter = FloatConverter(self._parsed_early, self.options.na)

    def add(self, batch: pa.Table, positions: Ints) -> bool:
        """Add a batch of rows, with their source positions, and return whether that succeeded.

        It is False if a column that was being converted to floats turns out to hold text, so that
        the source must be read again.
        """
        if self.is_over_limit:
            return True
        self.matching += len(batch)
        try:
            self._reservoir.add(self._converter.convert(batch.select(self.held_names)), positions)
        except TextNeeded:
            self._parsed_early = set()
            return False
        return True

    def finish(self) -> None:
        self.cells, self.positions, self.strata = self._reservoir.take_rows()
        self.is_sample = self._reservoir.is_sample
        self._blanks = dict(zip(self.held_names, self._reservoir.blanks, strict=True))
        del self._reservoir


def _read_ahead(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The same batches, each read on another thread while the previous one is in use."""
    with ThreadPoolExecutor(1, "kxray-reader") as reader:
        read_next = partial(copy_context().run, next, batches, None)
        next_batch = reader.submit(read_next)
        while (batch := next_batch.result()) is not None:
            next_batch = reader.submit(read_next)
            yield batch


def _known_names(names: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """Map each column name to the `known` name that differs from it only in case or spacing."""
    if not (absent := {*known} - {*names}):
        return {}
    candidates = defaultdict(list)
    for name in (name for name in names if name not in known):
        candidates[normalized_name(name)].append(name)
    claims = Counter(map(normalized_name, absent))
    return {
        candidates[key][0]: name
        for name in absent
        if claims[key := normalized_name(name)] == len(candidates[key]) == 1
    }


def _types_by_option(options: Options, names: Sequence[str]) -> dict[str, RequestedType]:
    """A map from column name to the type that --numeric, --categorical or --text asks for."""
    flags: dict[str, str] = {}
    for flag in _TYPE_OPTIONS:
        for name in matching_columns(getattr(options, flag), names):
            if flags.setdefault(name, flag) != flag:
                raise InputError(f"'{name}' is in both --{flags[name]} and --{flag}. Choose one.")
    return {name: _TYPE_OPTIONS[flag] for name, flag in flags.items()}


def _type_to_read(
    source: OpenSource, by_option: dict[str, RequestedType], name: str, wanted: RequestedType
) -> RequestedType:
    """The type to read a column as.

    The user's options override `wanted`, except that --numeric does not apply to a column that must
    be labels, such as the group.
    """
    if wanted == "any" and source.is_declared_categorical(name):
        wanted = "labels"
    override = by_option.get(name)
    return override if override and (wanted, override) != ("labels", "numbers") else wanted
