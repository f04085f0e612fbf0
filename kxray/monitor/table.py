"""A table's monitored columns, in the baseline's types, with the rows' sampling design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Ints, Kind, Options, Role
from kxray.data.dataset import Dataset, RawTable, load_dataset
from kxray.io.cells.labels import to_labels
from kxray.io.names import matching_columns
from kxray.models.encoders.table import encode
from kxray.monitor.profiles import RowDesign
from kxray.monitor.record import BINNED_KINDS, ColumnProfile
from kxray.monitor.relations import BinnedTable
from kxray.resampling.copies import find_copies
from kxray.resampling.splitter import time_clusters

FEWEST_CLUSTERS = 10
_MOST_PADDED_SHARE = 0.05  # a judgement: if more rows have leading zeros, the type has changed
_DESIGN: tuple[Role, ...] = ("group", "time", "weight")


@dataclass(frozen=True)
class MonitoredTable:
    """The watched columns of a table, including rows whose target is blank.

    `dataset` holds only the rows' groups, times and weights.
    """

    frame: pd.DataFrame
    dataset: Dataset
    design: RowDesign
    copies: Ints | None  # a code per row, shared by rows that repeat each other

    def binned(self, profiles: dict[str, ColumnProfile], target: str | None) -> BinnedTable:
        return BinnedTable(profiles, target, self.frame, self.design)

    @property
    def repeated(self) -> float:
        """The share of rows that copy an earlier row, or 0 if chance explains the copies."""
        return 0.0 if self.copies is None else float(pd.Index(self.copies).duplicated().mean())


def design_columns(options: Options) -> dict[Role, str]:
    return {role: name for role in _DESIGN if (name := getattr(options, role))}


def monitored_table(table: RawTable, kinds: Mapping[str, Kind], options: Options) -> MonitoredTable:
    """The table with its columns converted to `kinds`, and with its sampling design.

    A column that is missing, or cannot be read as its kind, is left out.
    """
    typed = {name: as_kind(table, name, kinds[name]) for name in kinds if name in table.frame}
    frame = pd.DataFrame({n: c for n, c in typed.items() if c is not None}, index=table.frame.index)
    wanted = list(dict.fromkeys(design_columns(options).values()))
    # Codes and serial dates have been read already, so whatever is still a number stays one.
    numbers = tuple(name for name in wanted if table.frame[name].dtype.kind == "f")
    roles = Options(group=options.group, time=options.time, weight=options.weight, numeric=numbers)
    # The loader refuses a table with no columns.
    design_frame = table.frame[wanted] if wanted else pd.DataFrame({"row": np.arange(len(frame))})
    dataset = load_dataset(design_frame, roles, inputs=False)
    frame = frame.iloc[dataset.inputs.index].reset_index(drop=True)
    # Keep only the warnings about the group, time and weight columns, which say what rows were
    # dropped.
    warnings = tuple(w for w in dataset.warnings if set(w.columns) & set(wanted))
    columns = tuple(replace(c, kind=kinds.get(c.name, c.kind)) for c in table.summary.columns)
    dataset = replace(dataset, summary=replace(table.summary, columns=columns), warnings=warnings)
    inputs = [name for name in frame.columns if kinds[name] in BINNED_KINDS]
    # A feed's limits come from its history, and so already allow for copies.
    copies = None if options.period else _copies(frame[inputs], options.target)
    weights = np.ones(len(frame)) if dataset.weights is None else dataset.weights
    is_grouped = dataset.groups is not None
    design = RowDesign(weights / weights.mean(), _clusters(dataset, copies), is_grouped)
    return MonitoredTable(frame, dataset, design, copies)


def input_names(names: Sequence[str], options: Options) -> list[str]:
    """The names that --features and --drop leave as inputs."""
    offered = set(matching_columns(options.features, names) if options.features else names)
    offered -= {*matching_columns(options.drop, names), *design_columns(options).values()}
    return [
        name for name in names if name in offered and name not in (options.target, options.period)
    ]


def as_kind(table: RawTable, name: str, kind: Kind) -> "pd.Series | None":
    """The column converted to `kind`, or None if it cannot be."""
    column = table.frame[name]
    if kind in ("categorical", "text"):
        # An earlier release may have stored as labels what this one reads as dates.
        return (
            table.text[name].astype("category") if column.dtype.kind == "M" else to_labels(column)
        )
    if kind not in ("numeric", "datetime"):
        return column
    if column.isna().all():
        return pd.Series(np.nan, column.index, name=name)
    if kind == "datetime":
        return column if column.dtype.kind == "M" else None
    if column.dtype.kind != "f":
        return _with_few_padded_codes(column) if column.dtype == "category" else None
    infinite = np.isinf(column.to_numpy())
    return column.mask(infinite) if infinite.any() else column


def _with_few_padded_codes(column: pd.Series) -> "pd.Series | None":
    """A categorical column of integers as floats, if a few have leading zeros; otherwise None.

    "A few" means one distinct value, such as 007, or at most 5% of the non-blank cells.
    """
    labels, codes = column.cat.categories, column.cat.codes.to_numpy()
    if not labels.str.fullmatch(r"-?[0-9]{1,15}").all():
        return None
    is_padded = np.asarray(labels.str.match(r"-?0[0-9]"), bool)
    share = is_padded[codes[codes >= 0]].mean()
    if not share or (is_padded.sum() > 1 and share > _MOST_PADDED_SHARE):
        return None
    return pd.Series(np.append(labels.astype(float), np.nan)[codes], column.index, name=column.name)


def _copies(frame: pd.DataFrame, target: str | None) -> Ints | None:
    matrix = encode(frame.drop(columns=[target], errors="ignore")).matrix
    if not matrix.size:
        return None
    outcomes = pd.factorize(frame[target])[0] if target in frame else np.zeros(len(frame))
    copies = find_copies(matrix, outcomes)
    return copies.units if copies and copies.count else None


def _clusters(dataset: Dataset, copies: Ints | None) -> Ints | None:
    """Each row's cluster code for variance estimates, or None if rows are independent.

    The clusters are the groups of --group. Failing that, they are runs of rows that are close in
    --time, if there are enough such runs, and otherwise the sets of duplicate rows in `copies`.
    """
    if dataset.groups is not None:
        return dataset.groups
    if dataset.times is not None:
        blocks = time_clusters(dataset.times)
        # A single night's table may have only one date, and so too few blocks to use as clusters.
        if len(np.unique(blocks)) >= FEWEST_CLUSTERS:
            return blocks
    return copies
