"""Every column that was read, with its type, kind and role, before any row is left out."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from kxray.core import ColumnSummary, InputError, InputSummary, Kind, Notice, Options, Role, listed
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
from kxray.data.targets import target_column
from kxray.io.cells.column import Column
from kxray.io.formats.opening import Source
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.overlapping import two_at_a_time
from kxray.io.rows import Rows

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
                distinct=0 if self.rows.is_nested(name) else column.distinct,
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
        return [*self.rows.warnings, *_pooled(of_cells), *_pooled(codes), *of_kinds]

    def doubts(self) -> list[Notice]:
        return [Notice("ambiguous", (c.name,), c.doubt) for c in self.in_use if c.doubt]

    def _set_aside(self) -> list[Notice]:
        by_reason: dict[str, list[str]] = defaultdict(list)
        for name in self.assignment.candidates:
            if name in self.columns and name not in self.roles:
                by_reason["nested" if self.rows.is_nested(name) else self.kinds[name]].append(name)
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


def survey(
    source: Source,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    cap: int | None = None,
    inputs: bool = True,
    every_column: bool = False,
    whole: bool = False,
) -> Survey:
    """Read a source. Of a large one, only the columns that may be used are read.

    One that must be read `whole` is refused if it is too large to hold.
    """
    rows = Rows(source, options)
    assignment = assign_roles(
        rows.names, options, requests, inputs=inputs, behind_target=rows.behind_target
    )
    roles, candidates = assignment.roles, set(assignment.candidates)
    needed = [name for name in rows.names if name in roles or name in candidates]
    if cap is not None and options.max_rows is None:
        cap = min(cap, max(cap * _USUAL_COLUMNS, _FEWEST_CELLS_AT_CAP) // max(len(needed), 1))
    cap = MOST_HISTORY_CELLS // len(needed) if whole else cap
    read_all = every_column or rows.reader.small or not needed
    spelled = {*assignment.as_labels, *assignment.design.values()}
    rows.gather(rows.names if read_all else needed, cap, assignment.design.get("target"), spelled)
    if whole and cap and rows.matching > cap:
        raise InputError(
            f"Series are read whole, which allows {cap:,} rows of {len(needed):,} columns, and "
            f"this has {rows.matching:,}. Take some series with --where, or fewer --features."
        )
    columns, kinds = {}, {}
    interpret = partial(_interpreted, rows, assignment.roles, assignment.as_labels)
    each = two_at_a_time if rows.may_overlap else map
    for column, kind in each(interpret, list(rows.cells)):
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
    return Survey(rows, assignment, cap, columns, kinds, roles)


def column_kind(rows: Rows, column: Column) -> Kind:
    if rows.is_nested(column.name):
        return "text"
    return kind_of(column, rows.total, unnamed=column.name in rows.reader.unnamed)


def _interpreted(
    rows: Rows, roles: Mapping[str, Role], as_labels: Collection[str], name: str
) -> tuple[Column, Kind]:
    if (role := roles.get(name)) == "target":
        column = target_column(rows, name)
    elif role in ("group", "time", "weight"):
        column = design_column(rows, name, role)
    else:
        column = rows.column(name, "labels" if name in as_labels else "any")
    _release(rows, name)
    return column, column_kind(rows, column)


def _release(rows: Rows, name: str) -> None:
    """Give back the memory of a column's cells, so that a table is never held twice over."""
    size = rows.cells.pop(name).nbytes
    if size > 4_000_000:
        pa.default_memory_pool().release_unused()


def _is_input(rows: Rows, assignment: Assignment, name: str, kind: Kind) -> bool:
    is_vouched_for = name in assignment.vouched and kind == "identifier"
    is_usable = (kind in INPUT_KINDS or is_vouched_for) and not rows.is_nested(name)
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
