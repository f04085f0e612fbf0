"""A main table with --related: its columns' roles, and the derived columns that join its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kxray.core import ColumnSummary, Options
from kxray.data.dataset import ColumnRequest, Dataset, Source
from kxray.data.second_table import (
    SecondTable,
    errors_naming,
    open_second_table,
    read_second_table,
)
from kxray.data.typed_table import TypedTable, read_table
from kxray.io.names import matching_columns, named_without_glob
from kxray.io.rows import OpenSource
from kxray.related.requests import FEW_KEYS, own_options, split_patterns

# Most runs have no related tables, so the modules that read and aggregate them are loaded on use.
if TYPE_CHECKING:
    from kxray.related.derived import DerivedColumns
    from kxray.related.history import KeyedRows
    from kxray.related.tables import RelatedTables


@dataclass(frozen=True)
class LinkedTable(TypedTable):
    """The main table together with the `related` tables that are joined to it.

    `derived_requests` are the user's column patterns that refer to aggregates of those tables.
    """

    related: "RelatedTables"
    derived_requests: tuple[ColumnRequest, ...]


def read_linked(
    source: Source, opened: OpenSource, options: Options, requests: Sequence[ColumnRequest]
) -> LinkedTable:
    """The main table, read together with its related tables.

    If the cutoffs differ between rows and neither --time nor --split is given, their column is used
    as --time.
    """
    from kxray.related.tables import RelatedTables

    opened.reader.fix_rows()
    related, own = RelatedTables(source, options, opened.reader), own_options(options)
    own_requests, derived_requests = list[ColumnRequest](), list[ColumnRequest]()
    for request in requests:
        tables = related.sources if request.role == "input" else ()
        own_patterns, derived_patterns = split_patterns(request.patterns, tables)
        own_requests.append(replace(request, patterns=own_patterns))
        derived_requests.append(replace(request, patterns=derived_patterns))
    named = [*own.features, *(p for r in own_requests if r.role == "input" for p in r.patterns)]
    keys = [name for name in related.main_keys if not _is_input(name, related, named)]
    own_requests.append(ColumnRequest("key", "--link", tuple(keys), "key"))
    rows, column = related.main_rows, related.cutoff_column
    if column and rows.cutoffs.nunique() > 1 and own.time is None and own.split == "auto":
        own = replace(own, time=column)
    elif column and column not in named_without_glob(named, related.main.names):
        own_requests.append(ColumnRequest("cutoff", "--as-of", (column,), "cutoff"))
    if options.features and not own.features:  # they name derived columns alone
        own = replace(own, drop=("*",))
    if own.group is None and (group := _entity_to_hold_out(related, own)):
        own = replace(own, group=group)
    table = read_table(opened, own, own_requests, cap=own.row_cap)
    parts = {each.name: getattr(table, each.name) for each in fields(table)}
    return LinkedTable(**parts, related=related, derived_requests=tuple(derived_requests))


def _is_input(key: str, related: "RelatedTables", named: Sequence[str]) -> bool:
    """Whether a key stays among the inputs, as it would without related tables.

    It does if an option names it, or if it is a category with few values, such as a store. It also
    does if it repeats and all rows share one cutoff, so that the check for repeated entities sees
    it.
    """
    rows = related.main_rows
    if key in named_without_glob(named, related.main.names):
        return True
    distinct, filled = rows.keys[key].nunique(), rows.keys[key].count()
    return 2 * distinct <= filled if distinct <= FEW_KEYS else _repeats_at_one_cutoff(rows, key)


def _repeats_at_one_cutoff(rows: "KeyedRows", key: str) -> bool:
    return rows.cutoffs.nunique() <= 1 and bool(rows.keys[key].dropna().duplicated().any())


def _entity_to_hold_out(related: "RelatedTables", own: Options) -> str | None:
    """The key to use as --group, or None.

    It is a repeated key that --features or --drop removed from the inputs, so that the check for
    repeated entities cannot see it. The derived columns still identify its entities, so scores from
    random splits would be optimistic.
    """
    rows, keys = related.main_rows, related.main_keys
    offered = set(matching_columns(own.features or ("*",), keys))
    offered.difference_update(matching_columns(own.drop, keys))
    hidden = (key for key in keys if key not in offered and rows.keys[key].nunique() > FEW_KEYS)
    repeated = (key for key in hidden if _repeats_at_one_cutoff(rows, key))
    return next(repeated, None) if own.split == "auto" and own.time is None else None


@dataclass(frozen=True)
class LinkedDataset:
    """A dataset whose inputs include the derived columns."""

    dataset: Dataset
    derived: "DerivedColumns"
    cutoff_input: str | None  # the column of cutoffs, if it is an input
    splits_by_cutoff: bool

    @classmethod
    def of(cls, own: Dataset, table: LinkedTable) -> "LinkedDataset":
        from kxray.related.derived import derive
        from kxray.related.warnings import blank_cutoff_warnings, link_warnings

        related = table.related
        rows = related.main_rows.take(own.inputs.index)
        derived, values = derive(related, rows, taken=table.rows.names)
        by_request = {**own.columns_by_request}
        for request in (request for request in table.derived_requests if request.patterns):
            by_request[request.key] += derived.matching(request.patterns, request.flag)
        summaries = (
            ColumnSummary(
                str(name),
                "categorical" if column.dtype == "category" else "numeric",
                "input",
                missing=int(column.isna().sum()),
                distinct=column.nunique(),
            )
            for name, column in values.items()
        )
        cutoff = _cutoff_input(table)
        dataset = replace(
            _with_columns(own, _with_cutoffs(values, rows, cutoff), rows),
            columns_by_request=by_request,
            gap=related.gap if _splits_by_cutoff(table) else 0,
            times=rows.cutoffs.to_numpy() if _splits_by_cutoff(table) else own.times,
            summary=replace(own.summary, columns=(*own.summary.columns, *summaries)),
            warnings=(
                *link_warnings(related),
                *derived.warnings,
                *blank_cutoff_warnings(related, rows),
                *own.warnings,
            ),
        )
        return cls(dataset, derived, cutoff, _splits_by_cutoff(table))

    def read_second_table(
        self,
        source: Source,
        like: Dataset,
        options: Options,
        flag: str,
        cap: int | None = None,
        *,
        apply_where: bool = False,
    ) -> SecondTable:
        """The table of --test or --train, with the same derived columns as the main table has."""
        from kxray.related.warnings import blank_cutoff_warnings, early_test_warnings

        own, tables = replace(like, inputs=like.own_inputs), self.derived.tables
        first = open_second_table(source, own, options, flag)
        first.reader.fix_rows()
        table = read_second_table(first, own, options, flag, cap, apply_where=apply_where)
        opened = open_second_table(first.reader, own, options, flag)
        with errors_naming(flag):
            rows = tables.matched(tables.rows_of(opened).take(table.inputs.index))
        values = _with_cutoffs(self.derived.values(rows), rows, self.cutoff_input)
        labelled = table.labelled
        if labelled:
            index = labelled.inputs.index
            labelled = _with_columns(labelled, values.loc[index], rows.take(index))
            if labelled.times is not None and self.splits_by_cutoff:
                labelled = replace(labelled, times=rows.cutoffs.loc[index].to_numpy())
        own_rows = tables.main_rows.take(like.inputs.index)
        training, test = (rows, own_rows) if flag == "--train" else (own_rows, rows)
        warnings = (
            *blank_cutoff_warnings(tables, rows, f" of {flag}"),
            *early_test_warnings(training, test, tables.gap),
        )
        inputs = pd.concat([table.inputs, values], axis=1)
        return replace(
            table,
            inputs=inputs,
            labelled=labelled,
            keys=_as_labels(rows),
            warnings=(*table.warnings, *warnings),
        )


def _splits_by_cutoff(table: LinkedTable) -> bool:
    return table.roles.get(table.related.cutoff_column or "") == "time"


def _cutoff_input(table: LinkedTable) -> str | None:
    """The name of the cutoff column if it is to be an input, and otherwise None.

    It is one if the rows are split by it and neither --features nor --drop excludes it. Models can
    then follow a target that drifts over time.
    """
    options, name = table.rows.options, table.related.cutoff_column
    if name is None or not _splits_by_cutoff(table):
        return None
    is_offered = matching_columns(options.features or ("*",), [name])
    return name if is_offered and not matching_columns(options.drop, [name]) else None


def _with_cutoffs(values: pd.DataFrame, rows: "KeyedRows", name: str | None) -> pd.DataFrame:
    """`values` with each row's cutoff (its date of prediction) as the column `name`, if given.

    The cutoffs are plain numbers. As dates they would get seasonal features, which a few distinct
    dates cannot support.
    """
    return values if name is None else pd.concat([values, rows.cutoffs.rename(name)], axis=1)


def _with_columns(own: Dataset, values: pd.DataFrame, rows: "KeyedRows") -> Dataset:
    return replace(
        own,
        inputs=pd.concat([own.inputs, values], axis=1),
        derived=frozenset(values.columns),
        keys=_as_labels(rows),
    )


def _as_labels(rows: "KeyedRows") -> pd.DataFrame:
    """A frame of two categorical columns of text, "key" and "cutoff", for use as `Dataset.keys`.

    A key of several columns is joined into one string.
    """
    keys = list(map("\x1f".join, rows.keys.fillna("").to_numpy()))
    cutoffs = np.array(rows.cutoffs, str)
    return pd.DataFrame({"key": keys, "cutoff": cutoffs}, rows.keys.index, dtype="category")
