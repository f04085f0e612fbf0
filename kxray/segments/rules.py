"""Readable conditions on the inputs, and a greedy search for those that hold the most excess."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.labels import spell_number
from kxray.stats.binning import rank_edges

# Judgements. benchmarks/significance.py measures the false segments that they let through.
_CUTS = 20
_MOST_CATEGORIES = 50
_MOST_LISTED = 3
_MOST_CONDITIONS = 3
# A further condition must raise the squared z-score by both of these, to be worth reading.
_LEAST_GAIN = 9
_LEAST_FACTOR = 1.1
_RESERVED = frozenset({"and", "or", "not", "in", "is", "null", "true", "false"})


@dataclass(frozen=True)
class Condition:
    """`text` is in the language of --where; `allowed` marks the column's bins that satisfy it."""

    column: "BinnedColumn"
    text: str
    allowed: Bools

    @property
    def rows(self) -> Bools:
        return self.allowed[self.column.codes]


@dataclass(frozen=True)
class BinnedColumn:
    """`values` are the cuts of an ordered column, or categories. Then come the rest, and blanks."""

    name: str
    codes: Ints
    values: tuple[str, ...]
    ordered: bool

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def choices(self, means: Floats) -> tuple[list[str], Bools]:
        """Every condition worth trying, given the mean of each bin, and the bins it allows."""
        return self._comparisons if self.ordered else self._memberships(means)

    @cached_property
    def _comparisons(self) -> tuple[list[str], Bools]:
        bins = np.arange(self.size)
        found: dict[str, Bools] = {}
        for at, value in enumerate(self.values):
            found |= {f"< {value}": bins <= at, f">= {value}": bins > at}
        return self._with_blanks(found)

    def _memberships(self, means: Floats) -> tuple[list[str], Bools]:
        bins, highest = np.arange(self.size), np.argsort(-means[:-2], kind="stable")
        found = {f"== {value}": bins == at for at, value in enumerate(self.values)}
        for count in range(2, min(_MOST_LISTED, len(highest) - 1) + 1):
            members = np.sort(highest[:count])
            found[f"in ({', '.join(self.values[at] for at in members)})"] = np.isin(bins, members)
        found |= {f"!= {value}": bins != at for at, value in enumerate(self.values)}
        return self._with_blanks(found)

    def _with_blanks(self, found: Mapping[str, Bools]) -> tuple[list[str], Bools]:
        """As in --where, a comparison with a blank is false."""
        known = np.arange(self.size) < self.size - 1
        allowed = [~known, *(bins & known for bins in found.values()), known]
        return ["is null", *found, "is not null"], np.array(allowed)


def binned(name: str, column: pd.Series, seen: Bools) -> BinnedColumn:
    """The column in bins that only the rows in `seen` had a say in."""
    ordered = not isinstance(column.dtype, pd.CategoricalDtype)
    if ordered:
        cuts = pd.Index(_cuts(column[seen].dropna()))
        codes = cuts.searchsorted(column.array, side="right") if len(cuts) else np.zeros(len(seen))
        values = [_quoted(cut) if column.dtype.kind == "M" else spell_number(cut) for cut in cuts]
    else:
        counts = column[seen].value_counts().sort_index()
        common = counts[counts > 0].nlargest(_MOST_CATEGORIES).index.astype(str).sort_values()
        places = np.append(common.get_indexer(column.cat.categories), -1)  # there may be no label
        codes = places[column.cat.codes] % (len(common) + 1)
        values = [_quoted(label) for label in common]
    codes = np.where(column.isna(), len(values) + 1, codes).astype(np.int8)
    return BinnedColumn(name, codes, tuple(values), ordered)


def covered(conditions: Sequence[Condition], rows: int) -> Bools:
    inside = np.ones(rows, bool)
    for condition in conditions:
        inside &= condition.rows
    return inside


@dataclass(frozen=True)
class RuleSearch:
    """Looks for rows whose `excess`, scaled so that a row's variance is about 1, sums highest."""

    columns: Sequence[BinnedColumn]
    excess: Floats
    least_rows: int

    def best_rule(self, among: Bools) -> list[Condition]:
        rule: list[Condition] = []
        reached = 0.0
        while len(rule) < _MOST_CONDITIONS:
            inside = among & covered(rule, len(among))
            score, condition = self._best(self.columns, inside)
            if condition is None:
                break
            # Where a model is worse its losses also vary more, so chance gains more there.
            by_chance = _LEAST_GAIN * max(float(self.excess[inside].var()), 1)
            if rule and score < max(reached + by_chance, reached * _LEAST_FACTOR):
                break
            rule, reached = [*rule, condition], score
        # The first cuts were placed before the later conditions were known.
        for at, condition in enumerate(rule[:-1]):
            others = covered(rule[:at] + rule[at + 1 :], len(among))
            rule[at] = self._best([condition.column], among & others)[1] or condition
        return rule

    def _best(
        self, columns: Sequence[BinnedColumn], among: Bools
    ) -> tuple[float, Condition | None]:
        rows = np.flatnonzero(among)
        excess = self.excess[rows]
        best: tuple[float, Condition | None] = (0.0, None)
        for column in columns:
            codes = column.codes[rows]
            counts = np.bincount(codes, minlength=column.size)
            sums = np.bincount(codes, excess, minlength=column.size)
            texts, allowed = column.choices(sums / (counts + self.least_rows))
            inside = allowed @ counts
            scores = np.maximum(allowed @ sums, 0) ** 2 / np.maximum(inside, 1)
            scores[(inside < self.least_rows) | (inside == len(rows))] = 0
            if scores[at := int(scores.argmax())] > best[0]:
                text = f"{_column_name(column.name)} {texts[at]}"
                best = float(scores[at]), Condition(column, text, allowed[at])
        return best


def _cuts(known: pd.Series) -> pd.Series:
    """Values near the quantiles, rounded to what is easy to read."""
    if known.empty:
        return known
    cuts: pd.Series = pd.Series(rank_edges(known.to_numpy(), _CUTS))
    if known.dtype.kind == "M":
        coarse = cuts.dt.floor("D")
        cuts = coarse if coarse.is_unique else cuts.dt.floor("s")
    elif known.nunique() > _CUTS and len(cuts) > 1:
        gaps = np.fmin(cuts.diff(), -cuts.diff(-1))
        decimals = np.ceil(-np.log10(gaps)).astype(int)
        cuts = pd.Series(map(round, cuts.tolist(), decimals.tolist()))
    return pd.Series(np.unique(cuts[cuts > known.min()]))


def _column_name(name: str) -> str:
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _RESERVED
    return name if plain else "`" + name.replace("`", "``") + "`"


def _quoted(value: object) -> str:
    text = (
        value.isoformat(" ").removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else value
    )
    return "'" + str(text).replace("'", "''") + "'"
