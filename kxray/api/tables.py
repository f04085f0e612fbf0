"""Joins a table and the arrays that are passed beside it, such as `y`, into one pandas table."""

import os
from collections.abc import Mapping, Sized
from dataclasses import fields
from typing import Any, cast

import pandas as pd

from kxray.api.frames import as_frame, has_column_names
from kxray.commands.command import Command
from kxray.core import InputError
from kxray.core.option_types import COLUMN_OR_VALUES, INPUT_TABLE, RELATED_TABLE, NamedTable
from kxray.data.dataset import Source
from kxray.io.formats.arrow import as_text
from kxray.io.limits import MOST_COLUMNS


def as_table(
    command: Command, source: Any, y: Any, options: dict[str, Any]
) -> tuple[Source, dict[str, Any]]:
    """The table with `y` and any array-valued options added as columns, and the new options.

    In those options each array is replaced by its column's name, and `target` names the column of
    `y`. If `source` is a path it is returned unchanged, and arrays raise `InputError`.
    """
    kinds = {option.name: option.kind for option in command.options}
    arrays = {
        field.name: options[field.name]
        for field in fields(command.options_type)
        if kinds.get(field.name) is COLUMN_OR_VALUES
        and _are_values(options.get(field.name), source)
    }
    if y is not None and (options.get("target") or options.get("target_where")) is not None:
        raise InputError("y and target both give the target. Pass one of them.")
    if isinstance(source, str | os.PathLike):
        for name in ["y"] * (y is not None) + list(arrays):
            raise InputError(f"With a path, {name} cannot be an array. Name its column instead.")
        return source, _with_frames(command, options)
    table = _TableBuilder(as_frame(source), has_index=isinstance(source, pd.DataFrame | pd.Series))
    named: dict[str, Any] = {} if y is None else {"target": table.add(*_single_column("y", y), "y")}
    if isinstance(target := options.get("target"), str) and target in table.frame:
        y = table.frame[target]  # whose sorted labels name the columns of an array of probabilities
    for option, values in arrays.items():
        names = [table.add(*column, option) for column in _named_columns(option, values, y)]
        named[option] = "proba_*" if option == "proba" else names if names[1:] else names[0]
    return table.frame, _with_frames(command, options | named)


class _TableBuilder:
    """A shallow copy of the caller's frame, to which columns of values are added."""

    def __init__(self, frame: pd.DataFrame, has_index: bool) -> None:
        self.frame, self._indexed_by = frame.copy(deep=False), "the table" if has_index else None

    def add(self, name: str, values: pd.Series | Any, option: str) -> str:
        """Add `values` as a column, and return its name, with "_" appended if `name` is taken.

        Nothing is added if the table already has a column of this name with the same values.
        """
        if len(values) != len(self.frame):
            raise InputError(
                f"{option} has {len(values):,} values, and the table {len(self.frame):,} rows. "
                "Give one value for each row."
            )
        if isinstance(values, pd.Series) and self._indexed_by is None:
            self.frame.index = values.index.set_names([None] * values.index.nlevels)
            self._indexed_by = option
        if isinstance(values, pd.Series) and not values.index.equals(self.frame.index):
            raise InputError(
                f"The index of {option} differs from that of {self._indexed_by}, so their rows may "
                "not match. Align them with .loc, or pass .to_numpy() to match by position."
            )
        column = pd.Series(
            values.array if isinstance(values, pd.Series) else values, self.frame.index
        )
        taken = {*map(str, self.frame.columns), *map(str, self.frame.index.names)}
        if name in self.frame and column.equals(self.frame[name]):
            return name
        while name in taken:
            name += "_"
        self.frame[name] = column
        return name


def _are_values(given: Any, source: Any) -> bool:
    """Whether `given` holds a column's values rather than the names of columns.

    A list of strings counts as names, unless it has one for each row.
    """
    if isinstance(given, Mapping) or has_column_names(given):
        return True
    if isinstance(given, str) or not isinstance(given, Sized):
        return False
    if getattr(given, "ndim", 1) != 1:
        return True
    if isinstance(source, Sized) and not isinstance(source, str) and len(given) == len(source):
        return True
    names = {*map(str, getattr(source, "columns", ()))} if isinstance(source, pd.DataFrame) else ()
    is_short = len(given) <= getattr(source, "shape", (0, MOST_COLUMNS))[-1]
    return not (is_short and all(isinstance(w, str) or str(w) in names for w in cast(Any, given)))


def _named_columns(option: str, values: Any, y: Any) -> list[tuple[str, Any]]:
    """The name and the values of each column that an option was given."""
    if option == "proba":
        return [(f"proba_{as_text(label)}", each) for label, each in _class_columns(values, y)]
    if isinstance(values, Mapping) or has_column_names(values):
        return [(str(name), column) for name, column in _columns(option, values)]
    return [_single_column(option, values)]


def _columns(option: str, table: Any) -> list[tuple[Any, Any]]:
    """The (name, values) of each column of a dict or a table. Only pandas input keeps its index."""
    if isinstance(table, Mapping):
        return [(name, _single_column(option, values)[1]) for name, values in table.items()]
    has_index = isinstance(table, pd.DataFrame | pd.Series)
    return [(name, each if has_index else each.array) for name, each in as_frame(table).items()]


def _class_columns(values: Any, y: Any) -> list[tuple[Any, Any]]:
    """Each class with its probabilities. Columns without names follow the sorted labels of y."""
    columns = _columns("proba", values)
    # Polars names the columns of an array column_0, column_1 and so on.
    is_numbered = all(name == f"column_{at}" for at, (name, _) in enumerate(columns))
    if (isinstance(values, Mapping) or has_column_names(values)) and not (
        is_numbered and y is not None
    ):
        return columns
    labels = [] if y is None else sorted(pd.Series(_single_column("y", y)[1]).dropna().unique())
    if len(columns) != len(labels):
        raise InputError(
            f"proba needs a column for each class of y, and has {len(columns):,}. Or name the "
            "classes, as in pandas.DataFrame(proba, index=X.index, columns=model.classes_)."
        )
    return [(label, column) for label, (_, column) in zip(labels, columns, strict=True)]


def _single_column(option: str, values: Any) -> tuple[str, Any]:
    """The name and values of one column. If it has no name, it gets the option's.

    Only a pandas column keeps its index.
    """
    if isinstance(values, str):
        raise InputError(f"{option} takes values. To name a column, pass target='{values}'.")
    if isinstance(values, pd.Categorical):
        return option, values
    if len(columns := _columns(option, values)) != 1:
        raise InputError(f"{option} must be one column, and has {len(columns):,}. Pass one.")
    name = columns[0][0] if has_column_names(values) else getattr(values, "name", None)
    return name if isinstance(name, str) and name else option, columns[0][1]


def _with_frames(command: Command, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with in-memory tables such as `test` or `related` converted to DataFrames."""
    frames: dict[str, Any] = {}
    for option in command.options:
        if option.kind is RELATED_TABLE and options.get(option.name) is not None:
            frames[option.name] = _named_tables(options[option.name])
        if option.kind is not INPUT_TABLE or (given := options.get(option.name)) is None:
            continue
        is_several = option.repeats and isinstance(given, list | tuple)
        tables = [
            _further_table(option.name, table, options.get("target"))
            for table in (given if is_several else [given])
        ]
        frames[option.name] = tables if is_several else tables[0]
    return options | frames


def _named_tables(given: Any) -> list[Any]:
    """The `related` option as a list: its paths, or a `NamedTable` for each entry of a dict."""
    if isinstance(given, Mapping):
        return [
            NamedTable(
                str(name),
                os.fspath(table) if isinstance(table, str | os.PathLike) else as_frame(table),
            )
            for name, table in given.items()
        ]
    tables = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(table, str | os.PathLike) for table in tables):
        raise InputError("Each related table needs a name, as in related={'orders': orders}.")
    return tables


def _further_table(option: str, given: Any, target: str | None) -> Source:
    """A path as it is, and any other table or a pair (X, y) as a DataFrame."""
    if isinstance(given, str | os.PathLike):
        return given
    if not isinstance(given, tuple):
        return as_frame(given)
    if len(given) != 2 or target is None:
        raise InputError(
            f"{option} must be a table, or a pair (X, y) beside a named or given target."
        )
    table = _TableBuilder(as_frame(given[0]), has_index=isinstance(given[0], pd.DataFrame))
    table.add(str(target), _single_column(f"{option}'s y", given[1])[1], f"{option}'s y")
    return table.frame
