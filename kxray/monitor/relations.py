"""Contingency tables that relate columns to the target and to each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Floats, Ints
from kxray.models.interactions import find_products
from kxray.monitor.profiles import CountTable, RowDesign, bin_codes, rounded
from kxray.monitor.record import ColumnProfile, Relation, table_shape
from kxray.stats.hashing import random_frame_order
from kxray.stats.homogeneity import corrected_information, independence_p_value
from kxray.stats.information import information
from kxray.stats.normal_scores import mid_ranks


@dataclass(frozen=True)
class RelationSearchConstants:
    """Constants set by judgement, which benchmarks/monitoring.py checks together."""

    pair_columns: int = 300  # this many of the most informative columns are searched for pairs
    triple_columns: int = 128
    most_rows: int = 10_000
    pair_parts: int = 4  # quantile groups for each column of a pair; a triple's are halved
    most_interactions: int = 16
    links_per_column: int = 2
    weakest_link: float = 0.025  # nats
    alpha: float = 1e-12  # so small that selection does not inflate a relation's strength


SEARCH = RelationSearchConstants()


@dataclass(frozen=True)
class BinnedTable:
    """A table whose cells are assigned to the bins that a baseline defines for each column."""

    profiles: dict[str, ColumnProfile]
    target: str | None
    frame: pd.DataFrame
    design: RowDesign

    @cached_property
    def codes(self) -> Mapping[str, Ints]:
        present = (profile for profile in self.profiles.values() if profile.name in self.frame)
        return {p.name: bin_codes(p, self.frame[p.name]).astype(np.int8) for p in present}

    def tally(self, relation: Relation) -> CountTable:
        """This table's counts in the cells of a stored relation."""
        if relation.parts is None:
            down = self._with_blanks(relation.columns[0])
        else:
            parts = np.array([self.merged(name, relation.parts) for name in relation.columns])
            crossed = relation.parts ** np.arange(len(parts))[::-1] @ parts
            down = np.where((parts >= 0).all(axis=0), crossed, -1)
        if relation.against == self.target or relation.parts is None:
            across = self.outcome()
        else:
            across = self.merged(relation.against, relation.parts)
        return self.design.tally(down, across, table_shape(relation, self.profiles, self.target))

    def relation(self, columns: Sequence[str], against: str, parts: int | None) -> Relation:
        draft = Relation(columns=tuple(columns), against=against, parts=parts, counts=())
        table = self.tally(draft)
        counts, inflation = tuple(map(rounded, table.counts)), round(table.design_effect, 2)
        return draft.model_copy(update={"counts": counts, "design_effect": inflation})

    def outcome(self) -> Ints:
        """Each row's bin of the target, or -1 for a blank or a label without a bin."""
        assert self.target is not None
        return self._recoded(self.target, np.arange(self.profiles[self.target].bins), blank=-1)

    def merged(self, name: str, parts: int) -> Ints:
        """Each row's group, from 0, when the column's bins are merged into `parts` quantile groups.

        A bin goes to the group that holds its mid-rank in the baseline. A blank, or a label without
        a bin, gets -1.
        """
        middles = mid_ranks(np.array(self.profiles[name].counts[:-2]))
        return self._recoded(name, np.minimum(middles * parts, parts - 1).astype(int), blank=-1)

    def _with_blanks(self, name: str) -> Ints:
        # Labels that the profile does not list are left out, since they differ between tables.
        bins = self.profiles[name].bins
        return self._recoded(name, np.arange(bins), blank=bins)

    def _recoded(self, name: str, by_bin: Ints, blank: int) -> Ints:
        return np.asarray(np.r_[by_bin, -1, blank][self.codes[name]])


def effective_counts(relation: Relation) -> Floats:
    return np.asarray(np.divide(relation.counts, relation.design_effect))


def find_relations(table: BinnedTable, seed: int) -> tuple[Relation, ...]:
    """The contingency tables for a baseline to store.

    They are each input against the target, the pairs and triples of inputs that interact, and each
    input against the other inputs that it is most associated with.
    """
    inputs = sorted(n for n, p in table.profiles.items() if p.is_related and n != table.target)
    rows = searched_rows(table, seed)
    if table.target is None:
        return tuple(
            _links(table, [name for name in inputs if table.profiles[name].bins > 1], rows)
        )
    alone = [table.relation([name], table.target, None) for name in inputs]
    alone.sort(key=lambda relation: -corrected_information(effective_counts(relation)))
    names = [r.columns[0] for r in alone if table.profiles[r.columns[0]].bins > 1]
    if len(names) < 2:
        return tuple(alone)
    return (*alone, *_interactions(table, names, rows), *_links(table, names, rows))


def searched_rows(table: BinnedTable, seed: int) -> Ints:
    return random_frame_order(table.frame, seed)[: SEARCH.most_rows]


def closest_pairs(
    table: BinnedTable, names: list[str], most: int, rows: Ints
) -> set[tuple[str, str]]:
    """Each column paired with the `most` others that share the most information with it."""
    parts, pairs = SEARCH.pair_parts, set()
    for start in range(0, len(names), SEARCH.pair_columns):
        block = names[start : start + SEARCH.pair_columns]
        codes = np.column_stack([table.merged(name, parts)[rows] for name in block])
        shared = information(_pair_counts(codes, parts))
        np.fill_diagonal(shared, 0)
        for name, row in zip(block, shared, strict=True):
            nearest = np.argsort(-row, kind="stable")[:most]
            pairs |= {(min(name, block[at]), max(name, block[at])) for at in nearest if row[at] > 0}
    return pairs


def _interactions(table: BinnedTable, names: list[str], rows: Ints) -> Iterator[Relation]:
    """The tables of pairs and triples of inputs that interact in predicting the target.

    Such inputs are more informative together than apart, as in an exclusive or.
    """
    outcome = table.outcome()[rows]
    for size, parts, searched, search in (
        (2, SEARCH.pair_parts, names[: SEARCH.pair_columns], _likely_pairs),
        (3, 2, names[: SEARCH.triple_columns], _likely_triples),
    ):
        if len(searched) < size:
            return
        codes = np.column_stack([table.merged(name, parts)[rows] for name in searched])
        for members in search(codes[outcome >= 0], outcome[outcome >= 0]):
            relation = table.relation([searched[at] for at in members], str(table.target), parts)
            if _is_interaction(effective_counts(relation), size, parts):
                yield relation


def _links(table: BinnedTable, names: list[str], rows: Ints) -> Iterator[Relation]:
    """The contingency tables of each input against those that it is most associated with."""
    for first, second in sorted(closest_pairs(table, names, SEARCH.links_per_column, rows)):
        relation = table.relation([first], second, SEARCH.pair_parts)
        counts = effective_counts(relation)
        if (
            corrected_information(counts) >= SEARCH.weakest_link
            and independence_p_value(counts) < SEARCH.alpha
        ):
            yield relation


def _pair_counts(codes: Ints, parts: int) -> Floats:
    """The contingency table of every pair of columns, as [columns, columns, parts, parts]."""
    columns = codes.shape[1]
    flags = (codes[:, :, None] == np.arange(parts)).reshape(-1, columns * parts).astype(np.float32)
    return np.asarray((flags.T @ flags).reshape(columns, parts, columns, parts).swapaxes(1, 2))


def _likely_pairs(codes: Ints, outcome: Ints) -> list[tuple[int, ...]]:
    """The pairs with the largest interaction information, I(a; b | y) - I(a; b)."""
    whole = _pair_counts(codes[:0], SEARCH.pair_parts)
    within = information(whole)
    for value in np.unique(outcome):
        counts = _pair_counts(codes[outcome == value], SEARCH.pair_parts)
        within, whole = within + information(counts), whole + counts
    synergy = np.triu(within - information(whole), 1)
    best = np.argsort(-synergy, axis=None, kind="stable")[: SEARCH.most_interactions]
    return [divmod(int(at), len(synergy)) for at in best if synergy.flat[at] > 0]


def _likely_triples(halves: Ints, outcome: Ints) -> list[tuple[int, ...]]:
    # For a numeric target, these contrasts measure location and dispersion.
    contrasts = np.c_[outcome, np.square(outcome - outcome.max(initial=0) / 2)]
    products = find_products(
        np.where(halves < 0, np.nan, halves), contrasts, SEARCH.most_interactions
    )
    return [product.columns for product in products if len(product.columns) == 3]


def _is_interaction(counts: Floats, size: int, parts: int) -> bool:
    """Whether several inputs have significantly more information on the target jointly than apart.

    `counts` is the contingency table of `size` inputs, each in `parts` groups, against the target
    y. I(all; y) is compared with the largest I(one input; y) + I(the other inputs; y).
    """
    crossed = counts.reshape(*[parts] * size, -1)
    apart = []
    for axis in range(size):
        split = np.moveaxis(crossed, axis, 0).reshape(parts, -1, counts.shape[1])
        apart.append(
            corrected_information(split.sum(axis=0)) + corrected_information(split.sum(axis=1))
        )
    degrees_of_freedom = (parts - 1) ** size * max(counts.shape[1] - 1, 1)
    excess = 2 * max(corrected_information(counts) - max(apart), 0) * counts.sum()
    return bool(special.chdtrc(degrees_of_freedom, degrees_of_freedom + excess) < SEARCH.alpha)
