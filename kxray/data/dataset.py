"""A table whose columns have their types and roles, and how an analysis loads one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import ColumnSummary, Floats, InputError, InputSummary, Ints, Kind, Notice, Options
from kxray.data.design import group_codes, time_values, usable_rows
from kxray.data.outcomes import Target
from kxray.data.roles import ColumnRequest
from kxray.data.schema import Schema
from kxray.data.survey import Survey, column_kind, frame_of, survey
from kxray.data.targets import build_target
from kxray.data.text import text_notices
from kxray.io.cells.column import Column
from kxray.io.cells.dates import may_be_dates
from kxray.io.cells.numbers import may_be_numbers
from kxray.io.cells.words import as_written
from kxray.io.formats.opening import Source
from kxray.io.names import matching_columns
from kxray.io.precedent import NO_PRECEDENT, Precedent
from kxray.io.rows import OpenSource, Rows
from kxray.io.samples import sample_by_content
from kxray.io.table_format import ColumnFormat, Convention, TableFormat
from kxray.stats.binning import dense_codes

__all__ = ["ColumnRequest", "Source", "Table", "dataset_of", "load_dataset", "load_table"]


@dataclass(frozen=True)
class Dataset:
    """Rows in the file's order, less those with a blank target.

    `inputs` and `requested` hold floats (NaN for a blank), categories of strings, or datetimes.
    Their index is the row's position in the file, counted from 0.
    """

    inputs: pd.DataFrame
    target: Target | None
    groups: Ints | None  # codes from 0, in the sorted order of the groups' names
    group_names: pd.Index | None  # the name of each code; rows without one form the group ""
    times: Floats | None
    weights: Floats | None  # all above 0
    requested: pd.DataFrame  # the columns that the analysis asked for by role
    named: Mapping[str, tuple[str, ...]]  # for each of its requests, the columns that matched
    schema: Schema  # for reading a second table in the same way
    summary: InputSummary
    warnings: tuple[Notice, ...]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.summary.columns}

    def take(self, rows: Ints, target: Target | None) -> "Dataset":
        """These rows, with the target that they then have."""
        times, weights = (None if x is None else x[rows] for x in (self.times, self.weights))
        groups = None if self.groups is None else dense_codes(self.groups[rows])
        inputs, requested = self.inputs.iloc[rows], self.requested.iloc[rows]
        names = self.group_names
        if names is not None and self.groups is not None:
            names = names[np.unique(self.groups[rows])]
        return replace(
            self,
            inputs=inputs,
            target=target,
            groups=groups,
            group_names=names,
            times=times,
            weights=weights,
            requested=requested,
            summary=replace(self.summary, rows_used=len(rows)),
        )


@dataclass(frozen=True)
class Table:
    """Every column of a source, without roles, indexed as a dataset's frames are.

    No column is refused: one that is ambiguous holds the likeliest reading, and has a warning
    with the code "ambiguous".
    """

    frame: pd.DataFrame  # floats, categories of strings, or datetimes
    text: pd.DataFrame  # the same cells as the file spells them, with NaN for an empty one
    summary: InputSummary
    warnings: tuple[Notice, ...]
    matching: int  # the rows that --join and --where keep, held or not
    precedent: Precedent  # how it was read


def load_dataset(
    source: Source,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    *,
    schema: Schema | None = None,
    cap: int | None = None,
    inputs: bool = True,
) -> Dataset:
    """Read at most `cap` rows. Without `inputs`, only the columns with another role are used."""
    return sure_dataset(survey(source, options, requests, schema=schema, cap=cap, inputs=inputs))


def sure_dataset(found: Survey) -> Dataset:
    """Refuses a column in use whose reading is a guess."""
    for doubt in found.doubts():
        raise InputError(doubt.message)
    return dataset_of(found)


def dataset_of(found: Survey) -> Dataset:
    """Leave out the rows that cannot be used, sample the rest, and hand the columns over.

    The survey's columns are not copied where all their rows are kept.
    """
    rows, options = found.rows, found.rows.options
    design = {role: found.columns[name] for role, name in found.assignment.design.items()}
    usable, unusable = usable_rows(rows, design)
    kept = _sampled(found.in_use, usable, found.cap, options)
    groups, group_names, blank_groups = None, None, list[Notice]()
    if "group" in design:
        groups, group_names, blank_groups = group_codes(design["group"], kept)
    was_sampled = len(kept) < len(usable) or rows.is_sample
    sampled = [_sampled_notice(len(kept), rows)] if was_sampled else []
    inputs = found.frame(found.input_names, kept)
    texts = [name for name in found.input_names if found.kinds[name] == "text"]
    return Dataset(
        inputs=inputs,
        target=build_target(design["target"], kept, options) if "target" in design else None,
        groups=groups,
        group_names=group_names,
        times=_times(design["time"], kept, found.schema) if "time" in design else None,
        weights=design["weight"].values[kept] if "weight" in design else None,
        requested=found.frame(found.assignment.requested, kept),
        named=found.assignment.named,
        schema=found.schema,
        summary=found.summary(len(kept)),
        warnings=(
            *found.warnings(),
            *unusable,
            *blank_groups,
            *text_notices(inputs[texts], options),
            *sampled,
        ),
    )


def load_table(
    source: Source,
    options: Options,
    *,
    cap: int | None = None,
    may_be_unlabelled: bool = False,
    precedent: Precedent = NO_PRECEDENT,
) -> Table:
    """Without the columns that only serve --target-where."""
    formats = {name: ColumnFormat(conventions=used) for name, used in precedent.columns.items()}
    known = TableFormat(precedent.sheet, precedent.header, formats)
    opened = OpenSource(
        source, options, known, may_be_unlabelled=may_be_unlabelled, match_names=False
    )
    others = options.period, options.group, options.time, options.weight, *options.prediction
    hidden = {*opened.target_where_columns} - {
        *matching_columns([*filter(None, others)], opened.names)
    }
    names = [name for name in opened.names if name not in hidden]
    rows = Rows(opened, options, names, cap=cap, as_text=names)
    rows.read()
    columns = [
        column
        for column in map(rows.column, names)
        if column.distinct or column.name not in rows.reader.unnamed
    ]
    kept = _sampled(columns, np.arange(len(rows.positions)), cap, options)
    frame = frame_of(columns, rows, kept)
    text = {c.name: as_written(rows.cells[c.name].take(kept)).to_pandas().array for c in columns}
    summaries = tuple(
        ColumnSummary(c.name, column_kind(rows, c), "ignored", rows.missing(c), c.distinct)
        for c in columns
    )
    doubts = (Notice("ambiguous", (c.name,), c.doubt) for c in columns if c.doubt)
    changes = (notice for c in columns for notice in c.warnings if notice.code == "layout")
    conventions = {c.name: used for c in columns if (used := _conventions(c))}
    sampled = [_sampled_notice(len(kept), rows)] if len(kept) < rows.matching else []
    return Table(
        frame=frame,
        text=pd.DataFrame(text, index=frame.index, copy=False),
        summary=InputSummary(rows.reader.name, rows.total, len(kept), summaries),
        warnings=(*opened.warnings, *doubts, *changes, *sampled),
        matching=rows.matching,
        precedent=Precedent(rows.reader.sheet, rows.reader.header, conventions),
    )


def _conventions(column: Column) -> tuple[Convention, ...]:
    """Labels are noted where a few of them alone would pass for numbers or dates."""
    labels = pa.array(column.values.categories if column.is_labels else [], pa.string())
    if may_be_numbers(labels) or may_be_dates(labels):
        return ("labels",)
    return tuple(c for c in column.conventions if c not in ("clock", "minutes"))


def _times(column: Column, kept: Ints, schema: Schema) -> Floats:
    """As `time_values`, but periods such as 2024-Q1 are ranked on the scale of the schema's.

    A period that the schema lacks gets a fraction between those of its neighbours.
    """
    if not column.is_labels:
        return time_values(column, kept)
    periods = column.values.categories
    known = pd.Index(schema.columns[column.name].labels.to_pylist(), dtype="str")
    between = np.arange(len(periods), 0, -1) / (len(periods) + 1)
    ranks = known.searchsorted(periods) - np.where(periods.isin(known), 0, between)
    return np.asarray(ranks[column.values.codes[kept]], float)


def _sampled(columns: Sequence[Column], usable: Ints, cap: int | None, options: Options) -> Ints:
    if cap is None or len(usable) <= cap:
        return usable
    in_order = sorted(columns, key=lambda column: (column.name.casefold(), column.name))
    return sample_by_content((column.values for column in in_order), usable, cap, options.seed)


def _sampled_notice(kept: int, rows: Rows) -> Notice:
    return Notice(
        "sampled",
        (),
        f"Used a uniform sample of {kept:,} of the {rows.matching:,} rows. --max-rows changes "
        "its size, and --seed which rows.",
    )
