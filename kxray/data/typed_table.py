"""The loader's first step: from a source to columns that have their types, kinds and roles."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import (
    ColumnSummary,
    InputError,
    InputSummary,
    Ints,
    Kind,
    Notice,
    Options,
    Role,
    listed,
)
from kxray.core.shell import shell_word
from kxray.data import column_warnings
from kxray.data.kinds import INPUT_KINDS, infer_kind
from kxray.data.missing_codes import (
    blanked_code_warnings,
    doubtful_code_warnings,
    kept_code_warnings,
    with_doubtful_code_refused,
)
from kxray.data.role_columns import read_role_column
from kxray.data.roles import ColumnRequest, RoleAssignment, assign_roles
from kxray.data.schema import Schema
from kxray.data.targets import read_target_column
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import MANY_VALUES
from kxray.io.cells.labels import number_of
from kxray.io.cells.unread_dates import why_unread
from kxray.io.formats.opening import Source
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.rows import OpenSource, SourceRows


@dataclass(frozen=True)
class LoaderMemory:
    """Bounds on the loader's use of memory. All are judgements."""

    columns_at_full_cap: int = 200  # the default cap on rows shrinks for a wider table,
    cells_always_allowed: int = 20_000_000  # but never below this many cells
    bytes_worth_releasing: int = 4_000_000  # of a column's text, once it has been parsed


LOADER_MEMORY = LoaderMemory()


@dataclass(frozen=True)
class TypedTable:
    """Every column that was read, with its type, kind and role, before any row is left out."""

    rows: SourceRows
    assignment: RoleAssignment
    cap: int | None  # the most rows to use, which may be fewer than are held
    columns: dict[str, ParsedColumn]  # in the file's order
    kinds: dict[str, Kind]
    roles: dict[str, Role]  # of the columns in use

    @property
    def in_use(self) -> list[ParsedColumn]:
        return [column for name, column in self.columns.items() if name in self.roles]

    @property
    def input_names(self) -> list[str]:
        return [name for name in self.columns if self.roles.get(name) == "input"]

    @cached_property
    def schema(self) -> Schema:
        """The schema that the table was read with, or else one inferred from its own columns."""
        return _given_schema(self.rows) or Schema.learn(
            self.rows.reader, self.columns.values(), self.kinds, in_use=self.roles
        )

    def frame(self, names: Iterable[str], kept: Ints | None = None) -> pd.DataFrame:
        """A DataFrame of the columns `names`, indexed by each row's position in the file.

        `kept` selects rows by their positions in this table. By default all are included.
        """
        positions, values = self.rows.positions, {name: self.columns[name].values for name in names}
        if kept is not None and len(kept) < len(positions):
            positions = positions[kept]
            values = {name: _without_unused_labels(cells[kept]) for name, cells in values.items()}
        index = pd.RangeIndex(self.rows.total) if len(positions) == self.rows.total else positions
        return pd.DataFrame(values, index=index, copy=False)

    def without(self, role: Role) -> "TypedTable":
        """A copy of the table in which the columns that were requested in `role` are not used."""
        requested = {name: r for name, r in self.assignment.requested.items() if r != role}
        roles = {name: r for name, r in self.roles.items() if r != role}
        return replace(self, assignment=replace(self.assignment, requested=requested), roles=roles)

    def summary(self, rows_used: int) -> InputSummary:
        columns = tuple(
            ColumnSummary(
                name=name,
                kind=self._reported_kind(name),
                role=self.roles.get(name, "ignored"),
                missing=self.rows.missing(column),
                distinct=0 if self.rows.source.is_nested(name) else column.distinct,
            )
            for name, column in self.columns.items()
        )
        return InputSummary(self.rows.reader.name, self.rows.total, rows_used, columns)

    @cached_property
    def _unread_dates(self) -> dict[str, str]:
        """For each column of dates that were not read as dates, a sentence that says why."""
        assignment, names = self.assignment, {*self.assignment.candidates} & {*self.columns}
        names -= {*assignment.as_labels, *assignment.confirmed}
        reasons = {
            name: why_unread(column, looks_assigned=self.kinds[name] == "identifier")
            for name, column in self.columns.items()
            if name in names and (self.kinds[name] == "identifier" or _has_many_values(column))
        }
        return {name: reason for name, reason in reasons.items() if reason}

    def _reported_kind(self, name: str) -> Kind:
        """The column's kind. Dates that could not be read are never reported as identifiers."""
        if self.kinds[name] == "identifier" and name in self._unread_dates:
            return "categorical" if self.columns[name].is_labels else "numeric"
        return self.kinds[name]

    def warnings(self) -> list[Notice]:
        """Warnings about the layout, the cells of the columns in use, and the columns set aside."""
        source, assignment = self.rows.source, self.assignment
        measured = [c for c in self.in_use if self.roles[c.name] not in ("group", "series")]
        target_first = sorted(measured, key=lambda column: self.roles[column.name] != "target")
        set_aside = {
            name: "nested" if source.is_nested(name) else self.kinds[name]
            for name in assignment.candidates
            if name in self.columns and name not in self.roles and name not in self._unread_dates
        }
        unconfirmed = [self.columns[n] for n in self.input_names if n not in assignment.confirmed]
        compared = source.conventions.number_ranges
        blanked = {n: compared[n].codes for n in source.target_where_columns if n in compared}
        blanked |= {column.name: column.blanked_codes for column in self.in_use}
        return [
            *source.warnings,
            *column_warnings.condensed([w for column in self.in_use for w in column.warnings]),
            *column_warnings.condensed(blanked_code_warnings(blanked)),
            *column_warnings.condensed(doubtful_code_warnings(target_first)),
            *column_warnings.set_aside_warnings(set_aside),
            *column_warnings.condensed(
                column_warnings.unread_date_warnings(self._unread_dates, in_use=self.roles)
            ),
            *column_warnings.outcome_warnings(assignment.outcomes),
            *column_warnings.identifier_name_warnings(unconfirmed),
            *column_warnings.serial_date_warnings(self.in_use),
            *column_warnings.day_count_warnings(unconfirmed),
        ]

    def ambiguity_warnings(self) -> list[Notice]:
        """A warning for each column in use whose values are only a guess."""
        return column_warnings.ambiguity_warnings(self.in_use)


class TablePlan:
    """A deferred read of the columns `names` of a source, which `read` carries out.

    All plans that are made for one source before the first `read` share a single pass over the
    file. Each gets the same result as it would alone.

    With `cap`, a sample of at least that many rows is kept, and otherwise all rows. If the source
    has more than `limit` rows, `read` raises an InputError with the message `if_too_large`. With
    `keep_text`, the original text stays in `rows.cells`. Missing-value codes such as -999 and
    spreadsheet serial dates then stay plain numbers, unless the source has a schema or `read` is
    given `blanks_codes`.
    """

    def __init__(
        self,
        source: OpenSource,
        options: Options,
        assignment: RoleAssignment,
        names: Sequence[str],
        *,
        cap: int | None = None,
        limit: int | None = None,
        if_too_large: str = "",
        keep_text: bool = False,
    ) -> None:
        self._assignment, self._roles, self._cap = assignment, assignment.roles, cap
        self._if_too_large, self._keep_text = if_too_large, keep_text
        by_role = assignment.column_by_role
        as_text = names if keep_text else {*assignment.as_labels, *by_role.values()}
        target = by_role.get("target")
        self.rows = SourceRows(
            source, options, names, cap=cap, limit=limit, target=target, as_text=as_text
        )

    def read(self, *, blanks_codes: bool = False) -> TypedTable:
        """Read and parse the planned columns. Call it only once, as it frees the unparsed cells.

        With `blanks_codes`, missing-value codes such as -999 become blank even under `keep_text`.
        """
        rows, assignment = self.rows, self._assignment
        rows.read()
        if rows.is_over_limit:
            raise InputError(self._if_too_large)
        roles, candidates = assignment.roles, set(assignment.candidates)
        as_stored = self._keep_text and not (blanks_codes or _given_schema(rows))
        columns, kinds = {}, {}
        for column, kind in self._parsed_columns(as_stored):
            name = column.name
            if kind == "empty" and name in rows.reader.unnamed and name not in roles:
                rows.reader.note("Skipped empty columns without a name.")
                continue
            if name in candidates:
                kind = assignment.kind_with_options(name, kind)
            if name in candidates and self._is_input(name, kind):
                roles[name], column = "input", _infinite_as_blank(column)
            if kind == "text" and roles.get(name) == "input":
                # Its spellings were merged, which is harmless: text is read in lower case anyway.
                column = replace(column, warnings=())
            keeps_kind = roles.get(name) == "group" or (name in candidates and kind in INPUT_KINDS)
            if name in roles and kind in ("identifier", "text") and not keeps_kind:
                kind = "categorical" if column.is_labels else "numeric"
            if kind == "text":
                rows.source.record.note_text(column)
            columns[name], kinds[name] = column, kind
        if self._keep_text:  # no column has a role, so `TypedTable.warnings` would name none
            rows.source.warnings += _code_warnings(rows, list(columns.values()))
        return TypedTable(rows, assignment, self._cap, columns, kinds, roles)

    def _parsed_columns(self, as_stored: bool) -> Iterator[tuple[ParsedColumn, Kind]]:
        # More than two threads would hold more half-parsed columns in memory.
        with ThreadPoolExecutor(2, "kxray-reader") as threads:
            mapped = threads.map if self.rows.source.may_use_second_thread else map
            yield from mapped(partial(self._parsed, as_stored=as_stored), list(self.rows.cells))

    def _parsed(self, name: str, *, as_stored: bool) -> tuple[ParsedColumn, Kind]:
        """The column `name` parsed, and its kind, such as numeric, categorical or identifier.

        Both follow the source's schema if that is binding, and are otherwise inferred from the
        column's role and cells. With `as_stored`, missing-value codes and spreadsheet serial dates
        stay plain numbers.
        """
        rows, role, schema = self.rows, self._roles.get(name), _given_schema(self.rows)
        kind = schema.kinds.get(name) if schema and schema.binding else None
        if not kind and role == "target":
            column = read_target_column(rows, name)
        elif not kind and role in ("group", "time", "weight"):
            column = read_role_column(rows, name, role)
        else:
            column = rows.column(name, "labels" if name in self._assignment.as_labels else "any")
        if role == "protected" and "periods" in column.conventions:
            column = rows.column(name, "labels")  # so that each group keeps its name
        if as_stored and column.as_stored:
            column = column.as_stored
        if role == "target" and not rows.source.conventions.keeps_numbers(name):
            column = _with_stray_words_refused(column)
            column = with_doubtful_code_refused(column, rows.source.known.columns.get(name))
        # The unparsed cells are let go, so that a large table is never held twice over.
        freed_bytes = 0 if self._keep_text else rows.cells.pop(name).nbytes
        if freed_bytes > LOADER_MEMORY.bytes_worth_releasing:
            pa.default_memory_pool().release_unused()
        if rows.source.is_nested(name):
            return column, "text"
        return column, kind or infer_kind(column, rows.total, unnamed=rows.source.is_unnamed(name))

    def _is_input(self, name: str, kind: Kind) -> bool:
        if name in self._assignment.required:
            return True
        is_confirmed_identifier = name in self._assignment.confirmed and kind == "identifier"
        has_usable_kind = kind in INPUT_KINDS or is_confirmed_identifier
        return has_usable_kind and not self.rows.source.is_nested(name)


def plan_table(
    source: OpenSource,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    cap: int | None = None,
    inputs: bool = True,
    every_column: bool = False,
    whole: bool = False,
) -> TablePlan:
    """A `TablePlan` to read the columns that `options` and `requests` need, in their roles.

    The options for reading the file, including --where and --join, are those of `source`. A longer
    table is sampled to about `cap` rows, which `cap_for_width` lowers for a very wide one. If
    `inputs` is False, a column is an input only if a request asks for it. Unused columns of a large
    source are skipped unless `every_column` is set. With `whole`, as for time series, no sample is
    taken, and reading raises an InputError if the table is too large to hold.
    """
    compared = source.target_where_columns
    assignment = assign_roles(source.names, options, requests, compared, inputs=inputs)
    if known := source.known.columns:
        candidates = tuple(name for name in assignment.candidates if name in known)
        assignment = replace(assignment, candidates=candidates)
    needed = assignment.needed_among(source.names)
    names = source.names if every_column or source.reader.small or not needed else needed
    width = max(len(needed), 1)
    if whole:
        limit = MOST_HISTORY_CELLS // width
        refusal = (
            f"Series are read whole, which allows {limit:,} rows of {width:,} columns, and this "
            "has more. Take some series with --where, or fewer --features."
        )
        return TablePlan(source, options, assignment, names, limit=limit, if_too_large=refusal)
    cap = cap and cap_for_width(cap, width, options)
    return TablePlan(source, options, assignment, names, cap=cap)


def cap_for_width(cap: int, width: int, options: Options) -> int:
    """The maximum number of rows: `cap`, lowered for a very wide table unless --max-rows set it."""
    if options.max_rows is not None:
        return cap
    cells = max(cap * LOADER_MEMORY.columns_at_full_cap, LOADER_MEMORY.cells_always_allowed)
    return min(cap, cells // width)


def read_table(
    source: Source | OpenSource,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    cap: int | None = None,
    every_column: bool = False,
    whole: bool = False,
) -> TypedTable:
    """A source's columns with their types, kinds and roles. `plan_table` explains the keywords."""
    opened = source if isinstance(source, OpenSource) else OpenSource(source, options)
    plan = plan_table(opened, options, requests, cap=cap, every_column=every_column, whole=whole)
    return plan.read()


def _given_schema(rows: SourceRows) -> Schema | None:
    """The schema that the source was opened with, if any."""
    return rows.source.known if isinstance(rows.source.known, Schema) else None


def _code_warnings(rows: SourceRows, columns: Sequence[ParsedColumn]) -> list[Notice]:
    """Warnings about missing-value codes such as -999, whether made blank or kept as numbers."""
    conventions = rows.source.conventions
    blanked = blanked_code_warnings({column.name: column.blanked_codes for column in columns})
    unconfirmed = [column for column in columns if not conventions.keeps_numbers(column.name)]
    kept = kept_code_warnings(unconfirmed, against_baseline=not conventions.are_binding)
    return list(column_warnings.condensed(blanked + kept))


def _has_many_values(column: ParsedColumn) -> bool:
    """Whether the column holds numbers or dates, or too many labels to be a few categories."""
    return not column.is_labels or column.distinct >= MANY_VALUES


def _without_unused_labels(values: object) -> object:
    # Removing labels takes a sort, and counting them does not.
    if isinstance(values, pd.Categorical) and not values.value_counts().all():
        return values.remove_unused_categories()
    return values


def _with_stray_words_refused(target: ParsedColumn) -> ParsedColumn:
    """The target, marked as unusable if words among its numbers would make each number a class."""
    if not target.is_labels or all(w.code != "not_a_number" for w in target.warnings):
        return target
    words = [label for label in target.values.categories if number_of(label) is None]
    return target.as_unusable(
        f"The target '{target.name}' is mostly numbers, but also has {listed(words, most=2)}. "
        f"Pass --numeric {shell_word(target.name)} to read those as blank, or "
        "--task classification."
    )


def _infinite_as_blank(column: ParsedColumn) -> ParsedColumn:
    if not column.is_numbers or not (infinite := np.isinf(column.values)).any():
        return column
    message = f"'{column.name}' is infinite in {infinite.sum():,} of the rows, taken as blank."
    finite = replace(column, values=np.where(infinite, np.nan, column.values))
    return finite.with_warning("infinite", message)
