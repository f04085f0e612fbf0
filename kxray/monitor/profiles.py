"""Builds a column's profile, which is its bins and their counts, and bins later rows likewise."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Kind
from kxray.data.text import text_lengths
from kxray.io.cells.labels import number_to_label
from kxray.monitor.record import MOST_BINS, ColumnProfile, Magnitude, Span
from kxray.stats.binning import rank_edges
from kxray.stats.homogeneity import design_effect
from kxray.stats.sampling import Sampling, effective_count

# For privacy, no label, bin or average is stored that describes fewer rows than this.
FEWEST_ROWS = 5
# An input's label must also be this common, which keeps out the names of repeat customers.
_RAREST_LABEL = 0.005
_RAREST_COMMON_VALUE = 0.02  # the share of a column's numbers from which a value counts as common
# A message quotes this many characters of a label, or half as many beyond what a known one shares.
_LONGEST_QUOTE = 40
# The kinds whose bins show their values. Those of a text show only its length.
VALUED_KINDS = ("numeric", "categorical", "datetime")


@dataclass(frozen=True)
class CountTable:
    """Weighted counts, with the design effect that inflates their variance."""

    counts: Floats
    design_effect: float

    @property
    def effective(self) -> Floats:
        """The counts of independent, unweighted rows that would have the same variance."""
        return self.counts / self.design_effect


@dataclass(frozen=True)
class RowDesign:
    """The sampling design of a table's rows: weights with a mean of 1, and cluster codes."""

    weights: Floats
    units: Ints | None
    is_grouped: bool = False  # whether the clusters are the user's groups, not copies or times

    def tally(self, down: Ints, across: Ints | int, shape: tuple[int, int]) -> CountTable:
        """The weighted contingency table of two arrays of codes, omitting negative codes."""
        kept = (down >= 0) & (np.asarray(across) >= 0)
        cells, weights = (down * shape[1] + across)[kept], self.weights[kept]
        counts = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)
        is_unweighted = not len(cells) or weights.min() == weights.max() == 1
        if not len(cells) or (self.units is None and is_unweighted):
            return CountTable(counts, 1.0)
        units = None if self.units is None else self.units[kept]
        design = None if is_unweighted else weights, units
        sampling = Sampling(len(cells), *design, are_clusters_inferred=not self.is_grouped)
        return CountTable(counts, design_effect(cells, counts, sampling))


def describe(
    column: pd.Series,
    kind: Kind,
    design: RowDesign,
    *,
    target: bool = False,
    personal: bool = False,
    may_store: Callable[[str, str], bool] = lambda name, label: True,
) -> ColumnProfile:
    """The profile of a column: its bins and their counts, with summaries of any numbers.

    A `personal` column gets no bins, and a label gets one only if `may_store` allows it.
    """
    draft = ColumnProfile.model_construct(name=str(column.name), kind=kind, counts=())
    if personal and kind in VALUED_KINDS:
        draft = draft.model_copy(update={"personal": True})
    elif kind == "categorical":
        labels = (x for x in common_labels(column, target=target) if may_store(draft.name, x))
        draft = draft.model_copy(update={"labels": tuple(labels)})
    elif kind in ("numeric", "datetime", "text"):
        values = as_numbers(column)
        known = values[~np.isnan(values)]
        shape = {
            "edges": _edges(known, _bins_for(len(known), target)),
            "magnitude": magnitude(values, design) if kind != "datetime" else None,
            "span": _span(values, design) if kind == "numeric" else None,
            "ascending": not target and kind == "numeric" and ascends(known),
            "common_values": common_values(column, may_store) if kind == "numeric" else (),
        }
        draft = draft.model_copy(update=shape)
    table = distribution(draft, column, design)
    counted = {"counts": rounded(table.counts), "design_effect": round(table.design_effect, 2)}
    return ColumnProfile.model_validate(dict(draft) | counted)


def bin_codes(profile: ColumnProfile, column: pd.Series) -> Ints:
    """Each row's bin, as an index into `profile.counts`."""
    if profile.edges is not None:
        values = as_numbers(column)
        codes = np.searchsorted(profile.edges, values, side="right")
        return np.where(np.isnan(values), profile.bins + 1, codes)
    return label_codes(profile.labels or (), column)


def label_codes(labels: Sequence[str], column: pd.Series) -> Ints:
    """Each row's index in `labels`: len(labels) for another label, len(labels) + 1 for a blank."""
    rows, found = pd.factorize(column)
    if not labels:
        return np.asarray(rows < 0, int)
    known = {_canonical(label): at for at, label in enumerate(labels)}
    places = [known.get(_canonical(str(label)), len(labels)) for label in found]
    return np.array([*places, len(labels) + 1])[rows]


def unlisted_labels(profile: ColumnProfile, column: pd.Series) -> list[str]:
    """The labels that the profile lacks, commonest first and truncated for a message."""
    counts = column.value_counts()
    labels = counts.index[counts > 0].to_series()
    known = (*(profile.labels or ()), *profile.regular_labels)
    unlisted = labels[label_codes(known, labels) == len(known)]
    return [_canonical(str(x)) if isinstance(x, float) else _cut(str(x), known) for x in unlisted]


def _cut(label: str, known: Sequence[str]) -> str:
    """The label truncated for a message, but left long enough to differ from the `known` labels."""
    if len(label) <= _LONGEST_QUOTE:
        return label
    agreements = (map(operator.eq, label, other) for other in known)
    shared = max((sum(takewhile(bool, same)) for same in agreements), default=0)
    return label[: max(_LONGEST_QUOTE, shared + _LONGEST_QUOTE // 2)]


def distribution(profile: ColumnProfile, column: pd.Series, design: RowDesign) -> CountTable:
    """The column's weighted counts in the profile's bins."""
    table = design.tally(bin_codes(profile, column), 0, (profile.bins + 2, 1))
    return CountTable(table.counts[:, 0], table.design_effect)


def as_numbers(column: pd.Series) -> Floats:
    """The column as floats: dates in days since 1970, and texts as their lengths."""
    if column.dtype == "category":
        return text_lengths(column)
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0, unit="s", tz=column.dt.tz)).dt.total_seconds() / 86_400
    return column.to_numpy(float)


def magnitude(values: Floats, design: RowDesign) -> Magnitude | None:
    is_nonzero = np.abs(values) > 0
    if is_nonzero.sum() < 2 * FEWEST_ROWS:
        return None
    logs, weights = np.log(np.abs(values[is_nonzero])), design.weights[is_nonzero]
    mean = np.average(logs, weights=weights)
    return Magnitude(
        rows=round(effective_count(weights), 1),
        mean_log=round(float(mean), 4),
        sd_log=round(math.sqrt(np.average(np.square(logs - mean), weights=weights)), 4),
    )


def share_outside(values: Floats, low: float, high: float, design: RowDesign) -> float:
    known = ~np.isnan(values)
    beyond = (values < low) | (values > high)
    return float(np.average(beyond[known], weights=design.weights[known]))


def ascends(known: Floats) -> bool:
    """Whether the values never decrease from row to row, like a counter or a timestamp."""
    return bool(np.all(known[1:] >= known[:-1]))


def rounded(counts: Floats) -> tuple[float, ...]:
    return tuple(counts.round(3).tolist())


def _bins_for(rows: int, target: bool) -> int:
    if target:
        return 4 if rows < 1_000 else 6
    return 4 if rows < 400 else 8 if rows < 5_000 else 12


def _edges(known: Floats, most: int) -> tuple[float, ...]:
    """Quantile bin edges, each placed between two values so that it reveals no row's value."""
    in_order = np.sort(known)
    starts = in_order.searchsorted(rank_edges(in_order, most))
    edges: list[float] = []
    previous = 0
    for start in starts.tolist():
        if min(start - previous, len(known) - start) >= FEWEST_ROWS:
            below, above = float(in_order[start - 1]), float(in_order[start])
            middle = below / 2 + above / 2
            edges.append(_rounded_to(middle, above - middle) if middle > below else above)
            previous = start
    return tuple(edges)


def _span(values: Floats, design: RowDesign) -> Span:
    """The usual range of the values, with the weighted share of them that lies outside it.

    It is the 1st to the 99th percentile, extended at each end by a quarter of that width. If the
    two are equal, it is extended by their absolute value, or by 1 if they are 0, which covers the
    1s of a rare indicator. It does not go below 0 unless some value does.
    """
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.01, 0.99]).tolist()
    margin = (high / 4 - low / 4) or abs(high) or 1.0
    largest = np.finfo(float).max.item()
    low, high = (
        _rounded_to(min(max(end, -largest / 2), largest / 2), margin / 10)
        for end in (low - margin, high + margin)
    )
    # Where no value was negative, a later -1 is a missing-value code or a changed sign.
    low = max(low, 0.0) if known.min() >= 0 else low
    return Span(low=low, high=high, outside=round(share_outside(values, low, high, design), 4))


def _rounded_to(number: float, precision: float) -> float:
    """`number` rounded to the decimal place of the leading digit of `precision`."""
    return round(number, -math.floor(math.log10(precision))) if precision > 0 else number


def common_labels(column: pd.Series, *, target: bool = False) -> tuple[str, ...]:
    """The labels that are frequent enough to store, commonest first and at most `MOST_BINS`.

    A label of the target needs 5 rows. A label of an input needs 10 rows and 0.5% of all rows.
    """
    fewest = FEWEST_ROWS if target else max(2 * FEWEST_ROWS, _RAREST_LABEL * len(column))
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return tuple(map(str, counts.index[counts >= fewest][:MOST_BINS]))


def common_values(
    column: pd.Series, may_store: Callable[[str, str], bool], deliveries: int = 1
) -> tuple[float, ...]:
    """The numbers that occur often in the column and that `may_store` allows, in rising order.

    A number must make up 2% of the non-blank cells, and occur at least 10 times and 5 times per
    delivery on average. So none is the value of one person who recurs in every delivery.
    """
    fewest = max(max(deliveries, 2) * FEWEST_ROWS, _RAREST_COMMON_VALUE * column.count())
    counts = column.value_counts()
    common = sorted(map(float, counts.index[counts >= fewest]))
    return tuple(x for x in common if may_store(str(column.name), number_to_label(x)))


def _canonical(label: str) -> str:
    """A canonical form of a label, so that 1 matches 1.0 and True matches true."""
    if label.casefold() in ("true", "false"):
        return label.casefold()
    return re.sub(r"^(-?\d+)\.0+$", r"\1", label)
