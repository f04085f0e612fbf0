"""Readable conditions on the inputs, and a greedy search for the rule of highest z-score."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.io.cells.labels import number_to_label
from kxray.stats.binning import rank_edges


@dataclass(frozen=True)
class _RuleSettings:
    """Limits on the rule search, set by judgement.

    benchmarks/significance.py measures the rate of false discoveries that they allow.
    """

    bins: int = 20  # the number of bins that an ordered column is cut into
    # A condition may name only this many of a column's commonest categories.
    max_categories: int = 50
    max_listed_categories: int = 3  # in one `in (...)`
    max_conditions: int = 3  # in one rule
    # A further condition must raise the rule's squared z-score by this amount and by this factor.
    min_score_gain: float = 9
    min_score_ratio: float = 1.1


_SETTINGS = _RuleSettings()
_WHERE_KEYWORDS = frozenset({"and", "or", "not", "in", "is", "null", "true", "false"})


@dataclass(frozen=True)
class BinCondition:
    """A condition on one column: its `text` for --where, and which bins satisfy it."""

    column: "BinnedColumn"
    text: str
    allowed: Bools

    @property
    def rows(self) -> Bools:
        return self.allowed[self.column.codes]


@dataclass(frozen=True)
class BinnedColumn:
    """A column cut into bins, with each row's bin number in `codes`.

    For an ordered column, `values` are the cut points, and bin i ends just below cut i. Otherwise
    they are the commonest categories, with a bin each. Two more bins follow: one for all other
    values, and one for missing values.
    """

    name: str
    codes: Ints
    values: tuple[str, ...]
    ordered: bool

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def candidate_conditions(self, means: Floats) -> tuple[list[str], Bools]:
        """The texts of the conditions to try, and a [conditions, bins] mask of what each allows.

        `means` holds each bin's mean of `RuleSearch.excess`, and decides which categories are
        listed together.
        """
        return self._comparisons if self.ordered else self._memberships(means)

    @cached_property
    def _comparisons(self) -> tuple[list[str], Bools]:
        bins = np.arange(self.size)
        conditions: dict[str, Bools] = {}
        for at, value in enumerate(self.values):
            conditions |= {f"< {value}": bins <= at, f">= {value}": bins > at}
        return self._with_blanks(conditions)

    def _memberships(self, means: Floats) -> tuple[list[str], Bools]:
        bins, highest = np.arange(self.size), np.argsort(-means[:-2], kind="stable")
        conditions = {f"== {value}": bins == at for at, value in enumerate(self.values)}
        for count in range(2, min(_SETTINGS.max_listed_categories, len(highest) - 1) + 1):
            members = np.sort(highest[:count])
            listing = ", ".join(self.values[at] for at in members)
            conditions[f"in ({listing})"] = np.isin(bins, members)
        conditions |= {f"!= {value}": bins != at for at, value in enumerate(self.values)}
        return self._with_blanks(conditions)

    def _with_blanks(self, conditions: Mapping[str, Bools]) -> tuple[list[str], Bools]:
        """The texts and [conditions, bins] mask of `conditions`, plus "is null" and "is not null".

        As in --where, a missing value satisfies no condition but "is null".
        """
        known = np.arange(self.size) < self.size - 1
        allowed = [~known, *(bins & known for bins in conditions.values()), known]
        return ["is null", *conditions, "is not null"], np.array(allowed)


def bin_column(name: str, column: pd.Series, training: Bools) -> BinnedColumn:
    """The column in bins whose cuts or categories come from the `training` rows alone."""
    ordered = not isinstance(column.dtype, pd.CategoricalDtype)
    if ordered:
        cuts = pd.Index(_cuts(column[training].dropna()))
        codes = np.zeros(len(training), np.intp)
        if len(cuts):
            codes = cuts.searchsorted(column.array, side="right")
        values = list(map(_quoted if column.dtype.kind == "M" else number_to_label, cuts))
    else:
        counts = column[training].value_counts().sort_index()
        counts = counts[counts > 0].nlargest(_SETTINGS.max_categories)
        common = counts.index.astype(str).sort_values()
        places = np.append(common.get_indexer(column.cat.categories), -1)  # there may be no label
        codes = places[column.cat.codes] % (len(common) + 1)
        values = [_quoted(label) for label in common]
    codes = np.where(column.isna(), len(values) + 1, codes).astype(np.int8)
    return BinnedColumn(name, codes, tuple(values), ordered)


def rows_satisfying(conditions: Sequence[BinCondition], rows: int) -> Bools:
    inside = np.ones(rows, bool)
    for condition in conditions:
        inside &= condition.rows
    return inside


@dataclass(frozen=True)
class RuleSearch:
    """A greedy search for the rule that selects the rows with the highest values of `excess`.

    It maximizes (Σ excess)² / rows over rules with a positive sum. `excess` is scaled to a variance
    of about 1, so that is a squared z-score.
    """

    columns: Sequence[BinnedColumn]
    excess: Floats
    min_rows: int

    def best_rule(self, among: Bools) -> list[BinCondition]:
        rule: list[BinCondition] = []
        rule_score = 0.0
        while len(rule) < _SETTINGS.max_conditions:
            inside = among & rows_satisfying(rule, len(among))
            score, condition = self._best_condition(self.columns, inside)
            if condition is None:
                break
            # Losses vary more where a model is worse, so the required gain is scaled by the
            # variance inside the rule.
            min_gain = _SETTINGS.min_score_gain * max(float(self.excess[inside].var()), 1)
            if rule and score < max(rule_score + min_gain, rule_score * _SETTINGS.min_score_ratio):
                break
            rule, rule_score = [*rule, condition], score
        # Refit each earlier condition given the others, which were unknown when it was chosen.
        for at, condition in enumerate(rule[:-1]):
            others = rows_satisfying(rule[:at] + rule[at + 1 :], len(among))
            rule[at] = self._best_condition([condition.column], among & others)[1] or condition
        return rule

    def _best_condition(
        self, columns: Sequence[BinnedColumn], among: Bools
    ) -> tuple[float, BinCondition | None]:
        rows = np.flatnonzero(among)
        excess = self.excess[rows]
        best: tuple[float, BinCondition | None] = (0.0, None)
        for column in columns:
            codes = column.codes[rows]
            counts = np.bincount(codes, minlength=column.size)
            sums = np.bincount(codes, excess, minlength=column.size)
            texts, allowed = column.candidate_conditions(sums / (counts + self.min_rows))
            inside = allowed @ counts
            scores = np.maximum(allowed @ sums, 0) ** 2 / np.maximum(inside, 1)
            scores[(inside < self.min_rows) | (inside == len(rows))] = 0
            if scores[at := int(scores.argmax())] > best[0]:
                text = f"{_column_name(column.name)} {texts[at]}"
                best = float(scores[at]), BinCondition(column, text, allowed[at])
        return best


def _cuts(known: pd.Series) -> pd.Series:
    """Cut points near the column's quantiles, rounded so that they are easy to read."""
    if known.empty:
        return known
    cuts: pd.Series = pd.Series(rank_edges(known.to_numpy(), _SETTINGS.bins))
    if known.dtype.kind == "M":
        coarse = cuts.dt.floor("D")
        cuts = coarse if coarse.is_unique else cuts.dt.floor("s")
    elif known.nunique() > _SETTINGS.bins and len(cuts) > 1:
        gaps = np.fmin(cuts.diff(), -cuts.diff(-1))
        decimals = np.ceil(-np.log10(gaps)).astype(int)
        cuts = pd.Series(map(round, cuts.tolist(), decimals.tolist()))
    return pd.Series(np.unique(cuts[cuts > known.min()]))


def _column_name(name: str) -> str:
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _WHERE_KEYWORDS
    return name if plain else "`" + name.replace("`", "``") + "`"


def _quoted(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        value = value.isoformat(" ").removesuffix(" 00:00:00")
    return "'" + str(value).replace("'", "''") + "'"
