"""Turns the --by columns into named groups: labels, bands of numbers, and intersections."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints, did_you_mean, listed
from kxray.core.errors import NotFoundError
from kxray.io.cells.labels import find_label, number_to_label, row_name, to_labels
from kxray.stats.binning import rank_edges

MOST_GROUPS = 100
MOST_UNBANDED_VALUES = 10
_MOST_INTERSECTED = 4
_BANDS = 4  # quartiles
_BLANK = "(blank)"
_JOINER = " & "
_UNKNOWN = re.compile(
    r"unknown|unspecified|undisclosed|declined?( to \w+)?|prefer not to \w+"
    r"|not (known|stated|specified|disclosed|reported|provided)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Partition:
    """A division of the rows into named groups by the values of one or more `columns`.

    `codes[i]` is the position in `groups` of row i's group. No group is empty.
    """

    columns: tuple[str, ...]
    codes: Ints
    groups: tuple[str, ...]
    is_unknown: tuple[bool, ...]  # for each group: a blank, or a label such as "declined"
    band_edges: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return _JOINER.join(self.columns)

    def take(self, rows: Ints, index: pd.Index) -> "Partition":
        """The partition of these rows, whose positions in the file are `index`."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        groups = tuple(self.groups[at] for at in present)
        is_unknown = tuple(self.is_unknown[at] for at in present)
        return _checked(replace(self, codes=codes, groups=groups, is_unknown=is_unknown), index)


def partitions(frame: pd.DataFrame, bands: Sequence[str], intersect: bool) -> list[Partition]:
    """Partition the rows by each column and, if `intersect`, by each combination of columns."""
    edges = _given_edges(bands, frame)
    single = [_checked(_partition(frame[n], edges.get(n)), frame.index) for n in frame.columns]
    if not intersect:
        return single
    if not 2 <= len(single) <= _MOST_INTERSECTED:
        raise InputError(
            f"--intersect combines 2 to {_MOST_INTERSECTED} columns, and --by names "
            f"{len(single)}. Change the --by columns, or leave it out."
        )
    sets = (parts for size in range(2, len(single) + 1) for parts in combinations(single, size))
    return single + [_checked(_crossed(parts), frame.index) for parts in sets]


def references(given: Sequence[str], attributes: Sequence[Partition]) -> dict[str, str]:
    """A map from attribute name to reference group, for those that --reference determines.

    `given` holds the option's values, as GROUP or COL=GROUP. An intersection of columns defaults to
    the combination of their reference groups, if all were named and it occurs.
    """
    chosen: dict[str, int] = {}
    for text in given:
        is_group = any(text in partition.groups for partition in attributes)
        name, group = (None, text) if is_group else _addressed(text, (p.name for p in attributes))
        among = [partition for partition in attributes if name in (None, partition.name)]
        hits = {p.name: at for p in among if (at := find_label(group, p.groups)) is not None}
        if not hits:
            raise NotFoundError(
                f"--reference '{group}' is not a group of {listed(p.name for p in among)}. "
                + did_you_mean(group, (known for p in among for known in p.groups))
            )
        if twice := [name for name, at in hits.items() if chosen.get(name, at) != at]:
            raise InputError(
                f"--reference names two groups of '{twice[0]}'. Give one, as COL=GROUP."
            )
        chosen |= hits
    named = {p.name: p.groups[chosen[p.name]] for p in attributes if p.name in chosen}
    for partition in attributes:
        joint = _JOINER.join(named.get(column, "") for column in partition.columns)
        if joint in partition.groups:
            chosen.setdefault(partition.name, partition.groups.index(joint))
    return {p.name: p.groups[chosen[p.name]] for p in attributes if p.name in chosen}


def _addressed(text: str, names: Iterable[str]) -> tuple[str | None, str]:
    """Split COL=VALUE, where either side may itself hold an equals sign."""
    name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
    return name, text if name is None else text[len(name) + 1 :]


def _given_edges(bands: Sequence[str], frame: pd.DataFrame) -> dict[str, Floats]:
    numeric = [name for name in frame.columns if frame[name].dtype.kind == "f"]
    edges: dict[str, Floats] = {}
    for text in bands:
        name, numbers = _addressed(text, numeric)
        cuts = pd.to_numeric(pd.Series(numbers.split(",")), errors="coerce").to_numpy(float)
        if not (np.isfinite(cuts).all() and (name or len(numeric) == 1)):
            raise InputError(
                f"--bands '{text}' must name a numeric --by column and where to cut it, as in "
                f"age=25,40. The numeric ones are: {listed(numeric) or 'none'}."
            )
        edges[name or numeric[0]] = np.unique(cuts)
    return edges


def _partition(column: pd.Series, edges: Floats | None) -> Partition:
    ordered = column.dtype.kind in "fM"
    if edges is not None or (ordered and column.nunique() > MOST_UNBANDED_VALUES):
        return _banded(column, edges)
    labels = to_labels(column).cat
    return _named(str(column.name), labels.codes.to_numpy(), list(labels.categories))


def _banded(column: pd.Series, edges: Floats | None) -> Partition:
    if column.dtype.kind == "M":
        days = column.dt.tz_localize(None).to_numpy("datetime64[D]")
        values = np.where(np.isnat(days), np.nan, days.astype(float))
        edges = _quartile_edges(values)
        stated = [str(np.datetime64(int(edge), "D")) for edge in edges]
        below, above = "before", "and later"
    else:
        values = column.to_numpy(float)
        edges = _rounded(_quartile_edges(values), values) if edges is None else edges
        stated = [number_to_label(edge) for edge in edges]
        below, above = "under", "and over"
    names = [f"{start} to {below} {end}" for start, end in pairwise(stated)]
    names = [f"{below} {stated[0]}", *names, f"{stated[-1]} {above}"] if stated else ["all"]
    codes = np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))
    return _named(str(column.name), codes, names, tuple(stated))


def _quartile_edges(values: Floats) -> Floats:
    return rank_edges(values[np.isfinite(values)], _BANDS)


def _rounded(edges: Floats, values: Floats) -> Floats:
    """Round the cut points to few digits, each moving at most 2% of the rows to another band."""

    def shortened(edge: float) -> float:
        below = np.mean(values < edge)
        nearby = (float(f"{edge:.{digits}g}") for digits in range(2, 18))
        return next(near for near in nearby if abs(np.mean(values < near) - below) <= 0.02)

    return np.unique([shortened(edge) for edge in edges])


def _named(
    column: str, codes: Ints, names: list[str], edges: tuple[str, ...] | None = None
) -> Partition:
    """Build a partition from group codes. Missing values (code -1) form a group of their own."""
    blank = _BLANK
    while blank in names:
        blank = f"({blank})"
    present, dense = np.unique(codes.astype(np.intp) % (len(names) + 1), return_inverse=True)
    known = [*names, blank]
    groups = tuple(known[at] for at in present)
    is_unknown = tuple(name == blank or bool(_UNKNOWN.fullmatch(name)) for name in groups)
    return Partition((column,), dense, groups, is_unknown, edges)


def _crossed(parts: Sequence[Partition]) -> Partition:
    shape = [len(part.groups) for part in parts]
    joint = np.ravel_multi_index([part.codes for part in parts], shape)
    present, dense = np.unique(joint, return_inverse=True)
    cells = [
        list(zip(parts, cell, strict=True))
        for cell in zip(*np.unravel_index(present, shape), strict=True)
    ]
    groups = tuple(_JOINER.join(part.groups[at] for part, at in cell) for cell in cells)
    is_unknown = tuple(any(part.is_unknown[at] for part, at in cell) for cell in cells)
    return Partition(tuple(part.name for part in parts), dense, groups, is_unknown)


def _checked(partition: Partition, index: pd.Index) -> Partition:
    name, groups = partition.name, partition.groups
    if len(groups) == 1:
        raise InputError(
            f"'{name}' has a single group: from {row_name(index[0])} on, every row used is "
            f"'{groups[0]}'. There is nothing to compare it with; check --by, --where and --bands."
        )
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"'{name}' has {len(groups):,} groups, and at most {MOST_GROUPS} can be compared. "
            "Merge the rare ones, keep some with --where, or choose other --by columns."
        )
    return partition
