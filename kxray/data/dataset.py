"""The loader's second step: from a table's typed columns to the rows that an analysis uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, InputSummary, Ints, Kind, Notice, Options, Role
from kxray.data.censoring import known_outcomes
from kxray.data.column_warnings import ambiguity_warnings
from kxray.data.outcomes import Target
from kxray.data.role_columns import as_durations, comparable_times, group_codes, usable_rows
from kxray.data.roles import ColumnRequest, RoleAssignment
from kxray.data.row_sample import sample_keeping_classes, uniform_sample
from kxray.data.schema import Schema
from kxray.data.targets import build_target
from kxray.data.text import text_warnings
from kxray.data.typed_table import TablePlan, TypedTable, plan_table
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.strings import as_written
from kxray.io.formats.opening import Source
from kxray.io.joining import UnmatchedRows
from kxray.io.names import matching_columns
from kxray.io.rows import OpenSource

__all__ = ["ColumnRequest", "Source"]  # for the type checker: callers import these from here


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a table in the file's order, with its columns arranged by role.

    `inputs` and `requested` hold floats (NaN for a blank), categories of strings, or datetimes.
    Their index is the row's position in the file, counted from 0.
    """

    inputs: pd.DataFrame
    target: Target | None
    groups: Ints | None  # codes from 0, in the sorted order of the groups' names
    group_names: pd.Index | None  # the name of each code; rows without one form the group ""
    times: Floats | None  # in the order of time: seconds since 1970, for dates
    weights: Floats | None  # all above 0
    requested: pd.DataFrame  # the columns of each `ColumnRequest`, unless they are inputs
    columns_by_request: Mapping[str, tuple[str, ...]]  # the columns that matched each key
    schema: Schema  # for reading a second table in the same way
    summary: InputSummary
    warnings: tuple[Notice, ...]
    is_sample: bool = False  # whether usable rows were left out, to keep to a cap
    totals: tuple[str, ...] = ()  # inputs that grow with --duration, and so reveal it
    unmatched: UnmatchedRows = field(default_factory=UnmatchedRows)  # counted only for a gate
    derived: frozenset[str] = frozenset()  # the inputs that --related adds, the cutoff among them
    # With related tables, each row's `key` and `cutoff` as labels. Rows that differ in either are
    # no copies of each other, however alike their inputs are.
    keys: pd.DataFrame | None = None
    gap: float = 0.0  # in the unit of `times`, how long after a row's time its outcome is known

    @property
    def own_inputs(self) -> pd.DataFrame:
        """The input columns, without those derived from related tables."""
        return self.inputs.drop(columns=[*self.derived], errors="ignore")

    @property
    def key_codes(self) -> Ints | None:
        return None if self.keys is None else self.keys["key"].cat.codes.to_numpy(np.int64)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.summary.columns}

    def take(self, rows: Ints, target: Target | None) -> "Dataset":
        """A dataset of these rows only. `target` must already be restricted to them."""
        groups, group_names = self.groups, self.group_names
        if groups is not None and group_names is not None:
            occurring, groups = np.unique(groups[rows], return_inverse=True)
            group_names = group_names[occurring]
        return replace(
            self,
            inputs=self.inputs.iloc[rows],
            target=target,
            groups=groups,
            group_names=group_names,
            times=None if self.times is None else self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
            requested=self.requested.iloc[rows],
            keys=None if self.keys is None else self.keys.iloc[rows],
            summary=replace(self.summary, rows_used=len(rows)),
        )


def load_dataset(
    source: Source,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    schema: Schema | None = None,
    cap: int | None = None,
    inputs: bool = True,
    by_class: bool = False,
) -> Dataset:
    """Read a source into a `Dataset`, sampled down to `cap` rows if it has more.

    With the `schema` of another table, columns are parsed as they were in that table, and those
    that it lacks are not used as inputs. If `inputs` is False, a column is an input only if one of
    `requests` asks for it. `by_class` is as in `build_dataset`.
    """
    opened = OpenSource(source, options, schema)
    table = plan_table(opened, options, requests, cap=cap, inputs=inputs).read()
    return build_dataset(table, by_class=by_class)


def build_dataset(table: TypedTable, *, by_class: bool = False) -> Dataset:
    """The `Dataset` of the table's usable rows, sampled down to `table.cap` if there are more.

    The sample is a simple random one. If `by_class` is set and that would hold too few rows of some
    class, it is stratified by class instead, with sampling weights. Raises an InputError if a
    column in use could not be parsed unambiguously.
    """
    for doubt in table.ambiguity_warnings():
        raise InputError(doubt.message)
    return build_unchecked_dataset(table, by_class=by_class)


def build_unchecked_dataset(table: TypedTable, *, by_class: bool = False) -> Dataset:
    """The dataset of the table's usable rows, even if a column was parsed only by a guess."""
    rows, options, by_role = table.rows, table.rows.options, _columns_by_role(table)
    usable, left_out_warnings = usable_rows(rows, by_role)
    if by_class and "target" in by_role:
        sample = sample_keeping_classes(table, by_role["target"], usable)
    else:
        sample = uniform_sample(table, table.in_use, usable)
    kept, weights = sample.rows, sample.weights
    is_sample = len(kept) < len(usable) or rows.is_sample
    if "weight" in by_role:
        weights = by_role["weight"].values[kept] * (1 if weights is None else weights)
    target: Target | None = None
    totals: tuple[str, ...] = ()
    if "duration" in by_role:
        known = known_outcomes(table, by_role, kept, weights)
        kept, target, weights, totals = known.rows, known.target, known.weights, known.totals
        left_out_warnings += known.warnings
    elif "target" in by_role:
        target = build_target(by_role["target"], kept, options)
    groups, group_names, group_warnings = None, None, list[Notice]()
    if "group" in by_role:
        groups, group_names, group_warnings = group_codes(by_role["group"], kept)
    inputs = table.frame(table.input_names, kept)
    texts = [name for name in table.input_names if table.kinds[name] == "text"]
    return Dataset(
        inputs=inputs,
        target=target,
        groups=groups,
        group_names=group_names,
        times=comparable_times(by_role["time"], kept, table.schema) if "time" in by_role else None,
        weights=weights,
        requested=table.frame(table.assignment.requested, kept),
        columns_by_request=table.assignment.columns_by_request,
        schema=table.schema,
        summary=table.summary(len(kept)),
        is_sample=is_sample,
        totals=totals,
        unmatched=rows.source.unmatched_rows(
            rows.matching, table.assignment.column_by_role.get("target")
        ),
        warnings=(
            *table.warnings(),
            *left_out_warnings,
            *group_warnings,
            *text_warnings(inputs[texts], options),
            *([sample.notice(rows.matching)] if is_sample else []),
        ),
    )


def _columns_by_role(table: TypedTable) -> dict[Role, ParsedColumn]:
    """A map from role (target, group, time, weight, duration) to its parsed column.

    The duration is left out if there is no target, as in an unlabelled test table.
    """
    by_role = {role: table.columns[name] for role, name in table.assignment.column_by_role.items()}
    duration, name = by_role.pop("duration", None), table.rows.options.duration
    if name is None or "target" not in by_role:
        return by_role
    if duration is None:
        raise InputError(
            f"'{table.rows.reader.name}' has a target, but not the --duration column '{name}'. "
            "Add it."
        )
    return by_role | {"duration": as_durations(table.rows, duration)}


@dataclass(frozen=True)
class RawTable:
    """A table's cells, both parsed and as the original text, with no target or other roles.

    Both frames are indexed by the row's position in the file, from 0. A column that could be parsed
    in several ways raises no error: it holds the likeliest values, and has a warning and an entry
    in `unusable_reasons`.
    """

    frame: pd.DataFrame  # floats, categories of strings, or datetimes
    text: pd.DataFrame  # the same cells as the file spells them, with NaN for an empty one
    summary: InputSummary
    warnings: tuple[Notice, ...]
    matching: int  # rows that --join and --where keep, before any sampling
    schema: Schema  # without the columns' labels
    unusable_reasons: Mapping[str, str]  # by column, why its values are only a guess


def load_raw_table(
    source: Source | OpenSource, options: Options, *, cap: int | None = None
) -> RawTable:
    """A `RawTable` of all columns of a source, sampled down to `cap` rows if it has more."""
    opened = source if isinstance(source, OpenSource) else OpenSource(source, options)
    return build_raw_table(plan_raw_table(opened, options, cap=cap).read())


def plan_raw_table(
    source: OpenSource,
    options: Options,
    *,
    cap: int | None = None,
    limit: int | None = None,
    if_too_large: str = "",
) -> TablePlan:
    """A `TablePlan` that reads a source's columns and keeps their text, for `build_raw_table`.

    The columns that --target-where refers to are left out, unless an option such as --group or
    --time also names them. `TablePlan` explains the keywords.
    """
    with_roles = options.period, options.group, options.time, options.weight, *options.prediction
    hidden = set(source.target_where_columns).difference(
        matching_columns([name for name in with_roles if name], source.names)
    )
    return TablePlan(
        source,
        options,
        RoleAssignment(),
        [name for name in source.names if name not in hidden],
        cap=cap,
        limit=limit,
        if_too_large=if_too_large,
        keep_text=True,
    )


def build_raw_table(table: TypedTable) -> RawTable:
    rows, columns = table.rows, list(table.columns.values())
    sample = uniform_sample(table, columns, np.arange(len(rows.positions)))
    kept = sample.rows
    frame = table.frame(table.columns, kept)
    text = {n: as_written(rows.cells.pop(n).take(kept)).to_pandas().array for n in table.columns}
    return RawTable(
        frame=frame,
        text=pd.DataFrame(text, index=frame.index, copy=False),
        summary=table.summary(len(kept)),
        warnings=(
            *rows.source.warnings,
            *ambiguity_warnings(columns),
            *(warning for c in columns for warning in c.warnings if warning.code == "layout"),
            *([sample.notice(rows.matching)] if len(kept) < rows.matching else []),
        ),
        matching=rows.matching,
        schema=table.schema,
        unusable_reasons={c.name: c.unusable_reason for c in columns if c.unusable_reason},
    )
