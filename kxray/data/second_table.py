"""The table of --test or --train, read with the main table's schema, inputs and classes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pandas as pd

from kxray.core import InputError, Notice, Options, Role, listed
from kxray.core.vocabulary import WarningCode
from kxray.data.dataset import Dataset, Source, build_dataset
from kxray.data.outcomes import Classes, Numbers
from kxray.data.roles import SINGLE_COLUMN_ROLES, RoleAssignment
from kxray.data.typed_table import TablePlan, TypedTable
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.formats.reader import Reader
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import find_column, matching_columns
from kxray.io.rows import OpenSource


@dataclass(frozen=True)
class SecondTable:
    """A test or training table, read with the main table's columns and types.

    Frames and series are indexed by the row's position in the file, counted from 0. `inputs` has
    the main table's input columns, in the same order. A categorical column has its own categories:
    the main table's labels that occur, and any new ones.
    """

    name: str
    inputs: pd.DataFrame  # every row that --where keeps, or a sample of them
    # The rows that can be scored. Classes that the main table lacks are coded after its own.
    labelled: Dataset | None
    group_names: pd.Series | None  # for each row of `inputs`, if the file has the --group column
    warnings: tuple[Notice, ...]
    keys: pd.DataFrame | None = None  # for each row of `inputs`, as in `Dataset`


# `read_second_table`, or a function like it that adds the columns of related tables.
SecondTableReader = Callable[..., SecondTable]


def open_second_table(
    source: Source | Reader, like: Dataset, options: Options, flag: str
) -> OpenSource:
    """The second table, opened with the schema of the main dataset `like` but not yet read."""
    schema = replace(like.schema, sheet=None)
    if isinstance(like.target, Classes):
        schema = schema.with_classes(like.target.name, like.target.labels)
    reading = replace(options, where=None, join=None, on=(), sheet=None, table=None, query=None)
    with errors_naming(flag):
        return OpenSource(source, reading, schema, may_be_unlabelled=True)


def read_second_table(
    source: Source | OpenSource,
    like: Dataset,
    options: Options,
    flag: str,
    cap: int | None = None,
    *,
    apply_where: bool = False,
) -> SecondTable:
    """The table at `source`, read with the schema of the main dataset `like`.

    Messages name the option `flag`. With a `cap`, at most that many rows are used, and labelled
    ones are preferred. Without one the table is read whole, and refused once it has more than 100
    million cells in use. --join, --sheet, --table and --query apply to the main source only.
    """
    if not isinstance(source, OpenSource):
        source = open_second_table(source, like, options, flag)
    with errors_naming(flag):
        table = _read(source, like, options, flag, cap, apply_where)
    warnings = tuple(replace(w, message=f"In the {flag} file: {w.message}") for w in table.warnings)
    labelled = table.labelled and replace(table.labelled, warnings=warnings)
    return replace(table, labelled=labelled, warnings=warnings)


@contextmanager
def errors_naming(flag: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{flag}: {error}") from None


def _read(
    opened: OpenSource,
    like: Dataset,
    options: Options,
    flag: str,
    cap: int | None,
    apply_where: bool,
) -> SecondTable:
    _require_inputs(opened, like, options)
    if apply_where and options.where and opened.has_columns_of(options.where):
        opened.where = options.where
    table = _read_columns(opened, like, cap)
    rows, by_role = table.rows, table.assignment.column_by_role
    dataset = build_dataset(table)
    warnings = [*dataset.warnings, *_extra_column_warnings(opened, like, options, flag)]
    if apply_where and options.where:
        warnings += _where_warnings(opened, rows.matching)
    labelled = None
    if "target" in by_role:
        if options.weight and "weight" not in by_role:
            raise InputError(
                f"'{opened.reader.name}' has a target, but not the --weight column "
                f"'{options.weight}'. Add it, or leave out --weight."
            )
        labelled = _with_main_target(dataset, like)
    inputs = dataset.inputs
    if len(inputs) < len(rows.positions) and (cap is None or rows.matching <= cap):
        inputs = table.frame(table.input_names)
    inputs = inputs[list(like.inputs.columns)]
    groups = None
    if "group" in by_role:
        groups = table.frame([by_role["group"]])[by_role["group"]].loc[inputs.index]
    return SecondTable(
        name=opened.reader.name,
        inputs=inputs,
        labelled=labelled and replace(labelled, inputs=labelled.inputs[inputs.columns]),
        group_names=groups,
        warnings=tuple(warnings),
    )


def _require_inputs(opened: OpenSource, like: Dataset, options: Options) -> None:
    names = set(opened.names)
    if missing := [name for name in like.inputs.columns if name not in names]:
        joined = " --join adds columns to the main table only." if options.join else ""
        raise InputError(
            f"'{opened.reader.name}' lacks {listed(missing)}, which the main table has among its "
            f"inputs. Add what is missing, or leave it out of both with --drop.{joined}"
        )


def _read_columns(opened: OpenSource, like: Dataset, cap: int | None) -> TypedTable:
    """Read from the second table the columns that the main dataset `like` uses.

    They are its inputs and, where the second table has them, its target, group, time, weight and
    duration. Time and weight are not used if there is no target.
    """
    options, by_role = opened.options, dict[Role, str | None]()
    for role in SINGLE_COLUMN_ROLES:
        typed = getattr(options, role)
        name = typed and find_column(typed, list(like.schema.columns), f"--{role}")
        by_role[role] = name if name in opened.names else None
    if by_role["target"] is None:
        by_role |= {"time": None, "weight": None}
    inputs = tuple(like.inputs.columns)
    assignment = RoleAssignment(
        column_by_role={role: name for role, name in by_role.items() if name},
        candidates=inputs,
        confirmed=frozenset(inputs),
        required=frozenset(inputs),
    )
    names = assignment.needed_among(opened.names) or opened.names
    limit = MOST_HISTORY_CELLS // len(names)
    plan = TablePlan(
        opened,
        replace(options, positive=None, embedding=None),
        assignment,
        names,
        cap=cap,
        limit=None if cap else limit,
        if_too_large=f"'{opened.reader.name}' is read whole, which allows {limit:,} rows of "
        f"{len(names):,} columns, and it has more. Split it into parts, or use fewer --features.",
    )
    return _without_unfilled_roles(plan.read())


def _without_unfilled_roles(table: TypedTable) -> TypedTable:
    """The table with its target or time column treated as absent if it is entirely blank.

    Without a target, the time and weight are not used either. A word such as NA or ? counts as a
    blank target, unless it is one of the main table's classes.
    """
    by_role, columns = dict(table.assignment.column_by_role), dict(table.columns)
    if (name := by_role.get("target")) and columns[name].is_labels:
        known = table.rows.source.known.columns[name].labels.to_pylist()
        values = columns[name].values
        blanks = [x for x in values.categories if x in MISSING_MARKERS and x not in known]
        columns[name] = replace(columns[name], values=values.remove_categories(blanks))
    for role in ("target", "time"):
        column = columns[by_role[role]] if role in by_role else None
        if column and not column.distinct and not column.unusable_reason:
            del by_role[role]
    if "target" not in by_role:
        by_role = {role: name for role, name in by_role.items() if role == "group"}
    roles = {n: role for n, role in table.roles.items() if role == "input" or n in by_role.values()}
    assignment = replace(table.assignment, column_by_role=by_role)
    return replace(table, columns=columns, roles=roles, assignment=assignment)


def _with_main_target(dataset: Dataset, like: Dataset) -> Dataset:
    """The dataset with its target coded like the main table's. New classes get the last codes."""
    target, main = dataset.target, like.target
    assert target and main
    if isinstance(main, Numbers):
        return replace(dataset, target=main.with_outcomes(target.outcomes))
    labels = tuple(dict.fromkeys([*main.labels, *target.labels]))
    codes = pd.Index(labels).get_indexer(pd.Index(target.labels))[target.outcomes.astype(int)]
    return replace(dataset, target=replace(main, codes=codes, labels=labels))


def _extra_column_warnings(
    opened: OpenSource, like: Dataset, options: Options, flag: str
) -> Iterator[Notice]:
    offered = matching_columns(options.features or ("*",), opened.names)
    accounted_for = {
        *like.schema.columns,
        *opened.reader.unnamed,
        *opened.target_where_columns,
        *matching_columns(options.drop, opened.names),
    }
    if extra := tuple(sorted({*offered} - accounted_for)):
        code: WarningCode = "train_columns" if flag == "--train" else "new_column"
        yield Notice(code, extra, f"Left out {listed(extra)}, which the main table lacks.")


def _where_warnings(opened: OpenSource, matching: int) -> Iterator[Notice]:
    if opened.where is None:
        message = "--where was not applied, since a column that it compares is missing."
        yield Notice("unmatched_rows", (), message)
    elif removed := opened.total - matching:
        message = f"--where removed {removed:,} of the {opened.total:,} rows."
        yield Notice("unmatched_rows", (), message)
