"""Evidence that a column identifies entities, from its name or from a table's first rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from kxray.core import Ints, listed
from kxray.data.kinds import has_identifier_name
from kxray.design.clocks import mentions_time
from kxray.stats.sampling import effective_count

_ENTITY_NAME = re.compile(
    r"(?i)(account|applicant|borrower|candidate|client|cust|customer|defendant|driver|e_?mail"
    r"|employee|household|individual|member|participant|patient|person|player|respondent"
    r"|student|subj|subject|user|worker)[\W_]?(?P<suffix>id|key|no|nr|nbr|num|number|code|name|ref)?"
)
# Such a column repeats where tables were stacked, and names no entity.
_ROW_COUNTER_NAME = re.compile(r"(?i)(row|record|index|idx)([\W_]?(no|num|number))?")
BY_NAME = "it has the name of an id"


@dataclass(frozen=True)
class RepeatedIdRules:
    """Thresholds that tell a column of entity ids from one of categories, set by judgement."""

    # The fewest distinct values that an id must have.
    min_named_entities: int = 3  # under a name such as patient_id
    min_named_ids: int = 20  # under another id's name, since category_id and region_id have few
    min_entities: int = 12  # under any other name, as an effective number of groups (Kish)
    # The least Σn² / Σn over the ids' row counts n, which is the design effect if an id's rows are
    # all alike. The first is for a column that is named as an id, and the second for any other.
    min_rows_per_named_id: float = 1.1
    min_rows_per_id: float = 1.8
    # A column is constant within an id if pairs of rows with one id differ in it at most this
    # often, relative to random pairs.
    max_relative_mismatch: float = 0.1
    min_unrelated_mismatch: float = 0.2  # the least probability that a random pair differs in it
    min_expected_mismatches: int = 15  # the fewest differing pairs that chance must predict
    # The share that counts as nearly all: of rows in runs, or of steps in which a counter rises.
    nearly_all: float = 0.95
    max_sorted_share: float = 0.75  # runs are sorted if more than this share of steps go one way
    min_sorted_labels: int = 100  # a table that is sorted by fewer labels is sorted by a category
    # When candidates are compared, this multiplies the interval width of one named as an id.
    preference_for_names: float = 1.15
    # These bound the time of the search.
    sample_rows: int = 20_000
    sample_cells: int = 400_000
    sample_columns: int = 200
    pairs: int = 2000


REPEATED_IDS = RepeatedIdRules()


def is_named_as_id(name: str) -> bool:
    is_identifier = has_identifier_name(name) and not _ROW_COUNTER_NAME.fullmatch(name)
    return is_identifier or bool(_ENTITY_NAME.fullmatch(name))


def names_individuals(name: str) -> bool:
    """Whether a name is like `patient` or `customer_no`, and so never that of a category."""
    return bool(_ENTITY_NAME.fullmatch(name))


def repeats_enough(name: str, sizes: Ints, ids: int) -> bool:
    """Whether the column `name` has enough distinct ids, repeated often enough, to be of entities.

    `sizes` is the number of rows with each id, and `ids` is the number of distinct ids. The
    thresholds are lower if the column is named like an identifier.
    """
    rules, entity = REPEATED_IDS, _ENTITY_NAME.fullmatch(name)
    if entity and entity["suffix"]:
        are_many = ids >= rules.min_named_entities
    elif has_identifier_name(name):
        are_many = ids >= rules.min_named_ids
    else:
        are_many = min(ids, effective_count(sizes)) >= rules.min_entities
    min_rows = rules.min_rows_per_named_id if is_named_as_id(name) else rules.min_rows_per_id
    return bool(are_many and sizes @ sizes >= min_rows * sizes.sum())


def evidence_by_column(first: pd.DataFrame, protected: Collection[str]) -> dict[str, str]:
    """The columns of these first rows that look like ids, each with the reason."""
    sample, evidence = _FirstRows(first, protected), {}
    for name in first.columns:
        column = first[name]
        is_fractional = column.dtype.kind == "f" and (column.dropna() % 1).any()
        if name in protected or column.dtype.kind == "M" or is_fractional:
            continue
        if is_named_as_id(name):
            evidence[name] = BY_NAME
        elif not mentions_time(name) and (reason := sample.evidence_for(name)):
            evidence[name] = reason
    return {
        name: reason
        for name, reason in evidence.items()
        if reason == BY_NAME or not any(sample.describes(name, other) for other in evidence)
    }


class _FirstRows:
    """A table's first rows, with tests of whether a column's values behave like entity ids."""

    def __init__(self, frame: pd.DataFrame, protected: Collection[str]) -> None:
        self.frame, self.protected = frame, protected
        self._constant_within = cache(self._find_constant_columns)
        self._is_measurement = cache(self._holds_measurements)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each cell's position among its column's sorted values, or −1 for a blank."""
        ranks = {name: pd.factorize(column, sort=True)[0] for name, column in self.frame.items()}
        return pd.DataFrame(ranks)

    @cached_property
    def unrelated_mismatch(self) -> pd.Series:
        """For each column, the probability that two rows drawn at random differ: 1 − Σp²."""
        return self.ranks.apply(lambda ranks: 1 - 1 / effective_count(np.bincount(ranks + 1)))

    def evidence_for(self, name: str) -> str | None:
        ids, rules = self.ranks[name].to_numpy(), REPEATED_IDS
        sizes = np.bincount(ids[ids >= 0])
        if effective_count(sizes) < rules.min_entities or sizes.max() == 1:
            return None
        first_rows = np.unique(ids, return_index=True)[1][-len(sizes) :]
        if constant := self._describing_columns(name, first_rows):
            verb = "is" if len(constant) == 1 else "are"
            return f"{listed(constant, most=3)} {verb} nearly constant within it"
        earlier, later = _pairs(ids, np.arange(len(ids)))
        is_in_runs = np.mean(later - earlier == 1) >= rules.nearly_all
        if is_in_runs and not self._is_merely_sorted(name, earlier, later, first_rows):
            return "its rows come in runs"
        return None

    def describes(self, name: str, entity: str) -> bool:
        """Whether `name` is a measurement that is constant within `entity` and has fewer values.

        An example is the size of a school class, which describes the class and is not its id.
        """
        is_constant = self._is_measurement(name) and name in self._constant_within(entity)
        return is_constant and self.ranks[name].max() < self.ranks[entity].max()

    def _find_constant_columns(self, name: str) -> list[str]:
        # Rows are paired at random, since neighbours in time also agree in whatever changes slowly.
        rules, unrelated, cells = REPEATED_IDS, self.unrelated_mismatch, self.ranks.to_numpy()
        shuffled = np.random.default_rng(0).permutation(len(cells))
        one, other = (cells[rows] for rows in _pairs(self.ranks[name].to_numpy(), shuffled))
        is_protected = unrelated.index.isin(self.protected)
        mismatches = ((one != other) | ((one < 0) & ~is_protected)).sum(axis=0)
        expected = unrelated * len(one)
        is_constant = (
            (mismatches <= rules.max_relative_mismatch * expected)
            & (expected >= rules.min_expected_mismatches)
            & ((unrelated >= rules.min_unrelated_mismatch) | is_protected)
        )
        return [column for column in unrelated.index[is_constant] if column != name]

    def _describing_columns(self, name: str, first_rows: Ints) -> list[str]:
        """The columns that are constant for each value of `name`, as an entity's attributes are.

        Mere recodings of `name` do not count. The list is empty unless there are two such columns,
        or one that is a protected attribute or a measurement. A single column of labels may just be
        a coarser category, as a region is for shops. `first_rows` has the first row of each value.
        """
        constant = [
            other
            for other in self._constant_within(name)
            if not self._is_recoding(other, name, first_rows)
        ]
        # A measurement that is constant within another may just be computed from it.
        has_measurement = any(map(self._is_measurement, constant)) and not self._is_measurement(
            name
        )
        is_enough = len(constant) > 1 or has_measurement or {*constant} & {*self.protected}
        return constant if is_enough else []

    def _holds_measurements(self, name: str) -> bool:
        """Whether a column holds many numbers that are not just consecutive codes."""
        if self.frame[name].dtype.kind != "f":
            return False
        values = np.unique(self.frame[name].dropna())
        return bool(len(values) >= REPEATED_IDS.min_entities and (np.diff(values) != 1).any())

    def _is_recoding(self, other: str, name: str, first_rows: Ints) -> bool:
        """Whether `other` only renames the values of `name`, or bands or rescales its numbers."""
        ranks = self.ranks[other].to_numpy()[first_rows]  # in the order of the values of `name`
        distinct, are_numbers = len(np.unique(ranks)), self.frame[name].dtype.kind == "f"
        if self._is_measurement(other):
            return are_numbers and _sorted_share(ranks) >= REPEATED_IDS.nearly_all
        if are_numbers:  # then each band is about one run of the sorted numbers
            return bool(np.count_nonzero(np.diff(ranks)) < 2 * distinct)
        return distinct >= REPEATED_IDS.nearly_all * len(ranks)

    def _is_merely_sorted(self, name: str, earlier: Ints, later: Ints, first_rows: Ints) -> bool:
        """Whether equal values of `name` are adjacent only because the table is sorted by it.

        It is False, which suggests entities, in three cases: the values are not in sorted order; a
        counter such as the visit or the year restarts for each value; or the column has too many
        distinct labels to be an ordinary category. `earlier` and `later` are pairs of successive
        rows with the same value, and `first_rows` has the first row of each value.
        """
        rules, cells = REPEATED_IDS, self.ranks.to_numpy()
        rising = (cells[later] > cells[earlier]).mean(axis=0)
        recurs = self.ranks.max() < len(self.ranks) / 2
        has_counter = (recurs & (rising >= rules.nearly_all)).any()
        are_many = self.frame[name].dtype.kind != "f" and len(first_rows) >= rules.min_sorted_labels
        return not (has_counter or are_many) and _sorted_share(first_rows) > rules.max_sorted_share


def _pairs(ids: Ints, order: Ints) -> tuple[Ints, Ints]:
    """A sample of pairs of rows with the same id, as two arrays (earlier rows, later rows).

    The later row is the next in `order` with that id. Rows with a negative id are skipped.
    """
    rows = order[ids[order] >= 0]
    rows = rows[np.argsort(ids[rows], kind="stable")]
    repeats = np.flatnonzero(np.diff(ids[rows]) == 0)
    sampled = repeats[:: len(repeats) // REPEATED_IDS.pairs + 1]
    return rows[sampled], rows[sampled + 1]


def _sorted_share(values: Ints) -> float:
    """How nearly sorted the values are, from 0.5 to 1 (sorted, in either direction).

    It is the share of successive differences that are >= 0, or that are <= 0 if that is larger.
    """
    steps = np.diff(values)
    return float(max(np.mean(steps >= 0), np.mean(steps <= 0)))
