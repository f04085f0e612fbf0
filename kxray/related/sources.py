"""Reads a table's keys, times and values. A large table is streamed, and never held whole."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats, InputError, Notice, Options
from kxray.core.progress import announce
from kxray.data import column_warnings
from kxray.data.kinds import has_identifier_name
from kxray.data.missing_codes import blanked_code_warnings
from kxray.data.roles import RoleAssignment
from kxray.data.schema import Schema
from kxray.data.typed_table import TablePlan, TypedTable
from kxray.io.cells.blanks import declared_numbers, is_marker, na_values_for, nulled
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import Conventions
from kxray.io.cells.numbers import cast_numbers
from kxray.io.cells.strings import dictionary_encoded, full_matches
from kxray.io.formats.opening import Source
from kxray.io.joining import comparable_text
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import match_columns, matching_columns, named_without_glob
from kxray.io.personal.columns import stated_privacy
from kxray.io.rows import OpenSource
from kxray.related.times import TimeFormat

# The cells from which the types of a large table's columns are inferred; a judgement.
_SAMPLED_CELLS = 2_000_000
_DATES_INSPECTED = 100  # in each batch, to tell whether SQL can cast them


@dataclass
class Cleaning:
    """What kxray did to a column's cells, so that a query on the source can do the same."""

    blank_numbers: set[float] = field(default_factory=set)  # codes such as -999, NaN and infinity
    has_blank_words: bool = False  # such as NA, among numbers or dates
    is_formatted: bool = False  # cells such as "1.234,5" or "31/01/2024", which SQL cannot cast
    # Each spelling that is not a label itself, with its label or None for a blank.
    respelled: dict[str, str | None] = field(default_factory=dict)

    def note(self, cells: Any, column: ParsedColumn, declared: Sequence[str]) -> None:
        """Record how `cells` were cleaned to give `column`. `declared` are the values of --na."""
        if declared:
            self.has_blank_words = True
            self.blank_numbers.update(declared_numbers(declared))
            self.respelled.update(dict.fromkeys(word.strip() for word in declared))
        is_text = pa.types.is_string(cells.type)
        if column.is_labels:
            if is_text:
                self._note_spellings(cells, column.values)
            return
        is_blanked = pd.isna(column.values) & np.asarray(cells.is_valid())
        self.has_blank_words |= is_text and bool(is_blanked.any())
        if not column.is_numbers:
            dates = cells.filter(~pd.isna(column.values))[:_DATES_INSPECTED]
            is_iso = full_matches(dates, r"\s*\d{4}-\d\d-\d\d.*").all() if is_text else False
            self.is_formatted |= not (is_iso or pa.types.is_timestamp(cells.type))
            return
        stored = (
            cast_numbers(cells) if is_text else np.asarray(cells.cast(pa.float64(), safe=False))
        )
        if stored is None or not _are_cast_alike(stored, column):
            self.is_formatted = True
        else:
            self.blank_numbers.update(np.unique(stored[is_blanked | np.isinf(stored)]).tolist())

    def _note_spellings(self, cells: Any, labels: pd.Categorical) -> None:
        spellings, codes = dictionary_encoded(cells)
        label_codes = np.empty(len(spellings) + 1, np.int64)
        label_codes[codes] = labels.codes
        read_as = _label_array(labels, label_codes[:-1])
        differs = pc.fill_null(pc.not_equal(spellings, read_as), True)
        pairs = (array.filter(differs).to_pylist() for array in (spellings, read_as))
        self.respelled.update(zip(*pairs, strict=True))


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table: their cells as stored, and the columns parsed from them."""

    cells: dict[str, Any]
    columns: dict[str, ParsedColumn]


class LinkedSource:
    """The main table or a related one, with typed columns.

    `sample` holds all the rows of a small table, and a sample of a large one, which `batches` reads
    in full.
    """

    def __init__(self, name: str, sample: TypedTable) -> None:
        self.name, self.sample = name, sample
        self.cleanings: dict[str, Cleaning] = defaultdict(Cleaning)
        self._thousands: dict[str, bool] = {}

    @classmethod
    def related(cls, name: str, source: Source, options: Options) -> "LinkedSource":
        """Open the related table `name`, without the columns that --drop names without a glob."""
        with errors_in_table(name):
            opened = OpenSource(source, options)
            for flag in ("categorical", "numeric", "private", "public"):
                match_columns(getattr(options, flag), opened.names, f"--{flag}")
            opened.record.stated |= stated_privacy(options, opened.names)
            dropped = named_without_glob(options.drop, opened.names)
            names = [column for column in opened.names if column not in dropped] or opened.names
            return cls.of(opened, names, name)

    @classmethod
    def of(cls, opened: OpenSource, names: Sequence[str], name: str = "") -> "LinkedSource":
        """Read the columns `names` of a table: all rows if it is small, and otherwise a sample.

        `name` is the table's name in messages, and may be empty.
        """
        return cls(name, _read(opened, names, cap=max(_SAMPLED_CELLS // len(names), 1)))

    @classmethod
    def whole(cls, name: str, opened: OpenSource, names: Sequence[str]) -> "LinkedSource":
        """Reads all rows, in the columns `names`, of a table to which related tables are joined."""
        return cls(name, _read(opened, names or opened.names[:1], cap=None))

    @property
    def names(self) -> list[str]:
        return list(self.sample.columns)

    @property
    def options(self) -> Options:
        return self.sample.rows.options

    @property
    def held_rows(self) -> Batch:
        return Batch(self.sample.rows.cells, self.sample.columns)

    def column(self, name: str) -> ParsedColumn:
        return self.sample.columns[name]

    def is_dates(self, name: str) -> bool:
        return not (self.column(name).is_labels or self.column(name).is_numbers)

    def is_personal(self, name: str) -> bool:
        return name in self.sample.rows.source.record.personal

    def is_free_text(self, name: str) -> bool:
        """Whether the column holds texts that seldom repeat, or lists."""
        column, source = self.column(name), self.sample.rows.source
        is_text = self.sample.kinds[name] == "text" and 2 * column.distinct > len(column.values)
        is_declared = bool(matching_columns(self.options.categorical, [name]))
        return source.is_nested(name) or (is_text and not is_declared)

    def holds_codes(self, name: str) -> bool:
        """Whether the column holds whole numbers that are identifiers rather than quantities."""
        is_identifier = self.sample.kinds[name] == "identifier" or has_identifier_name(name)
        is_declared = bool(matching_columns(self.options.numeric, [name]))
        return self.column(name).is_whole and is_identifier and not is_declared

    def time_format(self, name: str, subject: str) -> TimeFormat:
        """The format in which the column `name` writes its times.

        If it holds neither dates nor numbers, this raises an `InputError` whose message starts with
        `subject`, such as "--as-of".
        """
        column, rows = self.column(name), self.sample.rows
        if column.unusable_reason:
            raise InputError(column.unusable_reason)
        if column.is_labels or not column.distinct:
            held = f"labels such as '{column.values.categories[0]}'" if column.distinct else "none"
            raise InputError(
                f"{subject} needs dates or numbers, and '{name}' holds {held}. Write "
                "its dates as 2024-01-31."
            )
        return TimeFormat.of(column, rows.cells[name], name in rows.reader.zoned)

    def key_text(self, name: str, batch: Batch | None = None) -> pa.Array:
        """Each row's key as text that does not depend on the file's format; null for a blank."""
        distinct, codes = dictionary_encoded((batch or self.held_rows).cells[name])
        if self._has_thousands_marks(name):
            self.cleanings[name].is_formatted = True
            whole_part = pc.replace_substring_regex(distinct, r"[.,]0{1,2}\s*$", "")
            distinct = pc.replace_substring_regex(whole_part, r"[.,'’\s\p{Zs}]", "")
        text = comparable_text(distinct)
        if not self.column(name).is_labels:
            text = nulled(text, is_marker(text))
        return text.take(pa.array(codes, mask=codes < 0))

    def values(self, name: str, batch: Batch) -> pa.Array:
        """A column's labels or finite numbers, with null for a blank."""
        column = self._noted(name, batch)
        if column.is_labels:
            return _label_array(column.values, column.values.codes)
        return pa.array(column.values, mask=~np.isfinite(column.values))

    def times(self, name: str, time_format: TimeFormat, batch: Batch) -> Floats:
        return time_format.times(self._noted(name, batch))

    def batches(self, keys: Sequence[str], parsed: Sequence[str]) -> Iterator[Batch]:
        """All the table's rows, in batches.

        Each has the raw cells of the columns in `keys` and `parsed`, and the typed values of
        `parsed`.
        """
        with errors_in_table(self.name):
            streamed = self._streamed(keys, parsed) if self.sample.rows.is_sample else None
            for batch in streamed or [self.held_rows]:
                for column in (batch.columns[name] for name in parsed):
                    if column.unusable_reason:
                        hint = f" In an option, the column is named '{self.name}.{column.name}'."
                        raise InputError(column.unusable_reason + hint * bool(self.name))
                yield batch

    def warnings(self, used: Sequence[str]) -> Iterator[Notice]:
        """The warnings about the table's layout, and about the cells of the `used` columns."""
        columns = [self.column(name) for name in used]
        of_cells = [warning for column in columns for warning in column.warnings]
        of_cells += blanked_code_warnings({c.name: c.blanked_codes for c in columns})
        for warning in (
            *self.sample.rows.reader.warnings,
            *column_warnings.condensed(of_cells),
            *column_warnings.serial_date_warnings(columns),
        ):
            names = tuple(f"{self.name}.{name}" for name in warning.columns)
            named = Notice(warning.code, names, f"In '{self.name}': {warning.message}")
            yield named if self.name else warning

    def _has_thousands_marks(self, name: str) -> bool:
        """Whether the column was read as whole numbers that are written like 1,004."""
        column, cells = self.column(name).as_stored or self.column(name), self.held_rows.cells[name]
        if name not in self._thousands:
            is_text = column.is_whole and pa.types.is_string(cells.type)
            self._thousands[name] = is_text and not _are_cast_alike(cast_numbers(cells), column)
        return self._thousands[name]

    def _noted(self, name: str, batch: Batch) -> ParsedColumn:
        declared = na_values_for(self.options.na, name)
        self.cleanings[name].note(batch.cells[name], batch.columns[name], declared)
        return batch.columns[name]

    def _streamed(self, keys: Sequence[str], parsed: Sequence[str]) -> Iterator[Batch]:
        """The rows in batches, each cell parsed in the format that the sample showed."""
        rows, names = self.sample.rows, list(dict.fromkeys([*keys, *parsed]))
        source, reader = rows.source, rows.reader
        schema = Schema.learn(reader, self.sample.columns.values(), self.sample.kinds, parsed)
        source.conventions = Conventions(
            self.options,
            replace(schema, learned_from="a sample of the rows"),
            lambda: pa.table(rows.cells),
            reader.decimal_point_is_usual,
        )
        for stored, positions in source.batches(names):
            columns = {
                name: source.typed(
                    name,
                    stored[name],
                    positions,
                    rows.type_to_read(name),
                    schema.columns[name],
                    is_batch=True,
                )
                for name in parsed
            }
            yield Batch({name: stored[name] for name in names}, columns)
            announce(f"Reading {self.name}".rstrip(), int(positions[-1]) + 1, rows.total)


@contextmanager
def errors_in_table(table: str) -> Iterator[None]:
    """A context that puts the table's name, if any, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        if not table:
            raise
        raise type(error)(f"In the table '{table}': {error}") from None


def _read(opened: OpenSource, names: Sequence[str], cap: int | None) -> TypedTable:
    limit = MOST_HISTORY_CELLS // len(names)
    plan = TablePlan(
        opened,
        opened.options,
        RoleAssignment(),
        names,
        cap=cap,
        limit=None if cap else limit,
        if_too_large=f"With --related, '{opened.reader.name}' can have {limit:,} rows, and it has "
        "more. Take some with --where.",
        keep_text=True,
    )
    return plan.read(blanks_codes=True)


def _are_cast_alike(cast: Floats | None, column: ParsedColumn) -> bool:
    """Whether a plain `cast` of the cells gives the column's numbers, where those are not blank."""
    known = ~np.isnan(column.values)
    return cast is not None and np.array_equal(cast[known], column.values[known])


def _label_array(labels: pd.Categorical, codes: Any) -> pa.Array:
    categories = pa.array(labels.categories.to_numpy(object), pa.string())
    return categories.take(pa.array(codes, mask=codes < 0))
