"""Every column that was read, with its type, kind and role, before any row is left out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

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
from kxray.core.vocabulary import WarningCode
from kxray.data.design import design_column
from kxray.data.kinds import (
    INPUT_KINDS,
    has_identifier_name,
    is_unique,
    kind_of,
    looks_like_serial_dates,
)
from kxray.data.missing_codes import missing_codes
from kxray.data.roles import Assignment, ColumnRequest, assign_roles
from kxray.data.schema import Schema
from kxray.data.targets import target_column
from kxray.io.cells.column import Column
from kxray.io.formats.opening import Source
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.overlapping import two_at_a_time
from kxray.io.rows import OpenSource, Rows

# The default cap is meant for tables up to this wide; for wider ones it shrinks, to bound memory.
_USUAL_COLUMNS = 200
_FEWEST_CELLS_AT_CAP = 20_000_000

_SET_ASIDE: dict[WarningCode, str] = {
    "identifier": "an identifier or row counter. Naming it in --features keeps it",
    "nested": "lists or records",
    "constant": "the same in every row",
    "empty": "blank in every row",
}


@dataclass(frozen=True)
class Survey:
    rows: Rows
    assignment: Assignment
    cap: int | None
    columns: dict[str, Column]  # in the file's order
    kinds: dict[str, Kind]
    roles: dict[str, Role]  # of the columns in use

    @property
    def in_use(self) -> list[Column]:
        return [column for name, column in self.columns.items() if name in self.roles]

    @property
    def input_names(self) -> list[str]:
        return [name for name in self.columns if self.roles.get(name) == "input"]

    @cached_property
    def schema(self) -> Schema:
        """The schema that the table was read with, or else the one that it shows."""
        if isinstance(known := self.rows.source.known, Schema):
            return known
        return Schema.learn(self.rows.reader, self.columns.values(), self.kinds, self.roles)

    def frame(self, names: Iterable[str], kept: Ints | None = None) -> pd.DataFrame:
        """These columns of the `kept` rows, or of all that are held."""
        return frame_of((self.columns[name] for name in names), self.rows, kept)

    def without(self, role: Role) -> "Survey":
        """As if the columns that were asked for in this role had been dropped."""
        assignment = self.assignment
        requested = {name: own for name, own in assignment.requested.items() if own != role}
        roles = {name: own for name, own in self.roles.items() if own != role}
        return replace(self, assignment=replace(assignment, requested=requested), roles=roles)

    def summary(self, rows_used: int) -> InputSummary:
        columns = tuple(
            ColumnSummary(
                name=name,
                kind=self.kinds[name],
                role=self.roles.get(name, "ignored"),
                missing=self.rows.missing(column),
                distinct=0 if self.rows.source.is_nested(name) else column.distinct,
            )
            for name, column in self.columns.items()
        )
        return InputSummary(self.rows.reader.name, self.rows.total, rows_used, columns)

    def warnings(self) -> list[Notice]:
        """About the layout, the cells of the columns in use, and the columns set aside."""
        of_cells = [notice for column in self.in_use for notice in column.warnings]
        of_kinds = (*self._set_aside(), *self._named_as_ids(), *self._serial_dates())
        measured = [c for c in self.in_use if self.roles[c.name] not in ("group", "series")]
        codes = missing_codes(sorted(measured, key=lambda c: self.roles[c.name] != "target"))
        return [*self.rows.source.warnings, *_pooled(of_cells), *_pooled(codes), *of_kinds]

    def doubts(self) -> list[Notice]:
        return [Notice("ambiguous", (c.name,), c.doubt) for c in self.in_use if c.doubt]

    def _set_aside(self) -> list[Notice]:
        by_reason: dict[str, list[str]] = defaultdict(list)
        for name in self.assignment.candidates:
            if name in self.columns and name not in self.roles:
                by_reason[
                    "nested" if self.rows.source.is_nested(name) else self.kinds[name]
                ].append(name)
        return [
            Notice(code, tuple(names), f"Set aside {listed(names)}: {reason}.")
            for code, reason in _SET_ASIDE.items()
            if (names := by_reason[code])
        ]

    def _named_as_ids(self) -> list[Notice]:
        # A judgement: with fewer values, each has rows enough to be learnt as an ordinary label.
        fewest = max(20, len(self.rows.positions) // 200)
        unasked = (self.columns[n] for n in self.input_names if n not in self.assignment.vouched)
        named = [
            column
            for column in unasked
            if has_identifier_name(column.name)
            and (column.is_labels or column.is_whole)
            and column.distinct >= fewest
        ]
        unique = [column.name for column in named if is_unique(column)]
        repeated = [column.name for column in named if not is_unique(column)]
        reasons = {
            "the values look measured. If it is an identifier, --drop it": unique,
            "the values repeat. If you want to predict for new ones, pass that identifier as "
            "--group; otherwise a model can learn them by heart": (
                [] if "group" in self.assignment.design else repeated
            ),
        }
        return [
            Notice("identifier", tuple(names), f"Kept {listed(names)} as input, since {reason}.")
            for reason, names in reasons.items()
            if names
        ]

    def _serial_dates(self) -> list[Notice]:
        unasked = (name for name in self.input_names if name not in self.assignment.vouched)
        names = [name for name in unasked if looks_like_serial_dates(self.columns[name])]
        message = (
            f"Read {listed(names)} as numbers, which look like a spreadsheet's serial dates. "
            "Export them as dates, so that the weekday and the month can be used."
        )
        return [Notice("serial_dates", tuple(names), message)] if names else []


class TablePlan:
    """The columns and rows that one analysis needs of a source, before they are read.

    All the plans that are made of an open source before one is `read` share a single pass over
    it, and each gets what it would have got alone. `cap` and `limit` are those of `Rows`.
    """

    def __init__(
        self,
        source: OpenSource,
        options: Options,
        assignment: Assignment,
        *,
        cap: int | None,
        limit: int | None = None,
        every_column: bool,
    ) -> None:
        self._assignment, self._cap = assignment, cap
        self._needed = assignment.needed_among(source.names)
        self.rows = Rows(
            source,
            options,
            source.names if every_column or not self._needed else self._needed,
            cap=cap,
            limit=limit,
            target=assignment.design.get("target"),
            as_text={*assignment.as_labels, *assignment.design.values()},
        )

    def read(self) -> Survey:
        """Give the columns their types, kinds and roles. It can be called only once."""
        rows, assignment = self.rows, self._assignment
        rows.read()
        roles, candidates = assignment.roles, set(assignment.candidates)
        columns, kinds = {}, {}
        interpret = partial(_interpreted, rows, assignment.roles, assignment.as_labels)
        mapped = two_at_a_time if rows.source.may_use_second_thread else map
        for column, kind in mapped(interpret, list(rows.cells)):
            name = column.name
            if kind == "empty" and name in rows.reader.unnamed and name not in roles:
                rows.reader.note("Skipped empty columns without a name.")
                continue
            if name in candidates:
                kind = assignment.kind_as_asked(name, kind)
            if name in candidates and _is_input(rows, assignment, name, kind):
                roles[name], column = "input", _finite(column)
            if kind == "text" and roles.get(name) == "input":  # it is read in lower case anyway
                column = replace(column, warnings=())
            keeps_kind = roles.get(name) == "group" or (name in candidates and kind in INPUT_KINDS)
            if name in roles and kind in ("identifier", "text") and not keeps_kind:
                kind = "categorical" if column.is_labels else "numeric"
            columns[name], kinds[name] = column, kind
        return Survey(rows, assignment, self._cap, columns, kinds, roles)


def plan_table(
    source: OpenSource,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    cap: int | None = None,
    inputs: bool = True,
    every_column: bool = False,
    whole: bool = False,
) -> Callable[[], Survey]:
    """A function that returns what `survey` would, from a pass that other plans may share.

    The options that say how the file is read, --where and --join among them, are the source's.
    """
    assignment = assign_roles(
        source.names, options, requests, inputs=inputs, behind_target=source.target_where_columns
    )
    if known := source.known.columns:
        candidates = tuple(name for name in assignment.candidates if name in known)
        assignment = replace(assignment, candidates=candidates)
    width = max(len(assignment.needed_among(source.names)), 1)
    if whole:
        cap = MOST_HISTORY_CELLS // width
    elif cap is not None and options.max_rows is None:
        cap = min(cap, max(cap * _USUAL_COLUMNS, _FEWEST_CELLS_AT_CAP) // width)
    every_column = every_column or source.reader.small
    plan = TablePlan(source, options, assignment, cap=cap, every_column=every_column)

    @cache
    def read() -> Survey:
        plan.rows.read()
        if whole and cap and plan.rows.matching > cap:
            raise InputError(
                f"Series are read whole, which allows {cap:,} rows of {width:,} columns, and this "
                f"has {plan.rows.matching:,}. Take some series with --where, or fewer --features."
            )
        return plan.read()

    return read


def survey(
    source: Source | OpenSource,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    schema: Schema | None = None,
    cap: int | None = None,
    inputs: bool = True,
    every_column: bool = False,
    whole: bool = False,
) -> Survey:
    """Read a source, and give its columns their types, kinds and roles.

    With the `schema` of another table, columns have that table's types and kinds, and those that
    it lacks are no inputs. At least `cap` rows are held, fewer if the table is very wide. Without
    `inputs`, only columns with another role are used. Of a large source, only columns that may be
    used are read, unless `every_column` is set. One that must be read `whole` is refused if it is
    too large to hold.
    """
    opened = source if isinstance(source, OpenSource) else OpenSource(source, options, schema)
    return plan_table(
        opened, options, requests, cap=cap, inputs=inputs, every_column=every_column, whole=whole
    )()


def frame_of(columns: Iterable[Column], rows: Rows, kept: Ints | None) -> pd.DataFrame:
    """The `kept` of the held rows, indexed by position in the file. All rows take no copy."""
    if kept is None or len(kept) == len(rows.positions):
        positions, values = rows.positions, {column.name: column.values for column in columns}
    else:
        positions, values = rows.positions[kept], {c.name: _part(c, kept) for c in columns}
    index = pd.RangeIndex(rows.total) if len(positions) == rows.total else positions
    return pd.DataFrame(values, index=index, copy=False)


def _part(column: Column, kept: Ints) -> object:
    values = column.values[kept]
    # Removing labels takes a sort, and counting them does not.
    has_unused = column.is_labels and not values.value_counts().all()
    return values.remove_unused_categories() if has_unused else values


def column_kind(rows: Rows, column: Column) -> Kind:
    if rows.source.is_nested(column.name):
        return "text"
    return kind_of(column, rows.total, unnamed=column.name in rows.reader.unnamed)


def _interpreted(
    rows: Rows, roles: Mapping[str, Role], as_labels: Collection[str], name: str
) -> tuple[Column, Kind]:
    known = rows.source.known
    kind = known.kinds.get(name) if isinstance(known, Schema) else None
    if kind:
        column = rows.column(name)
    elif (role := roles.get(name)) == "target":
        column = target_column(rows, name)
    elif role in ("group", "time", "weight"):
        column = design_column(rows, name, role)
    else:
        column = rows.column(name, "labels" if name in as_labels else "any")
    _release(rows, name)
    return column, kind or column_kind(rows, column)


def _release(rows: Rows, name: str) -> None:
    """Give back the memory of a column's cells, so that a table is never held twice over."""
    size = rows.cells.pop(name).nbytes
    if size > 4_000_000:
        pa.default_memory_pool().release_unused()


def _is_input(rows: Rows, assignment: Assignment, name: str, kind: Kind) -> bool:
    is_vouched_for = name in assignment.vouched and kind == "identifier"
    is_usable = (kind in INPUT_KINDS or is_vouched_for) and not rows.source.is_nested(name)
    return is_usable or name in assignment.required


def _finite(column: Column) -> Column:
    if not column.is_numbers or not (infinite := np.isinf(column.values)).any():
        return column
    message = f"'{column.name}' is infinite in {infinite.sum():,} of the rows, taken as blank."
    finite = replace(column, values=np.where(infinite, np.nan, column.values))
    return finite.warned("infinite", message)


def _pooled(notices: Sequence[Notice], most: int = 3) -> list[Notice]:
    """A few warnings of each code in full; any more become one."""
    by_code = defaultdict(list)
    for notice in notices:
        by_code[notice.code].append(notice)
    pooled = []
    for code, alike in by_code.items():
        if len(alike) > most:
            names = tuple(name for notice in alike for name in notice.columns)
            alike = [Notice(code, names, f"{alike[0].message} Likewise {listed(names[1:])}.")]
        pooled += alike
    return pooled
