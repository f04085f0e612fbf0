"""How nearly a column, or a pair, determines the target: a von Neumann (1941) ratio.

With the rows sorted by the column, it is the mean squared successive difference of the target over
its expectation in a random order: near 0 for a function of any shape, and near 1 for independence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.models.encoded import EncodedDataset
from kxray.stats.binning import dense_codes
from kxray.stats.normal_scores import rank_shares

ColumnPair = tuple[int, int]
_Combinations = Iterator[tuple[ColumnPair, Floats]]  # each pair, with a column made of the two


@dataclass(frozen=True)
class VonNeumannConstants:
    """Sample sizes and search limits for the von Neumann ratios, set by judgement."""

    max_rows: int = 4_000
    min_units: int = 50  # below which all rows are used, and not one of each unit
    min_filled: int = 40  # rows, for a column to be judged without its blanks too
    # If this share of adjacent rows have the same category, only those pairs count.
    min_tied_share: float = 0.75
    max_paired_numbers: int = 150  # the best single columns, which bounds the cost of pairing
    max_paired_discrete: int = 16
    max_discrete_values: int = 30
    linear_pairs: int = 2  # of highest R², which are then combined by arithmetic


_CONSTANTS = VonNeumannConstants()


@dataclass(frozen=True)
class TargetSample:
    rows: Ints  # of the encoded dataset, whose order is random
    outcomes: Floats | Ints  # class codes, or numbers
    is_categorical: bool
    units: Ints | None = None  # each row's group, if the sample has several rows of one

    @classmethod
    def of(cls, encoded: EncodedDataset) -> "TargetSample":
        """A sample of the target, with one row from each group or set of duplicate rows.

        If that leaves too few rows, all are eligible. A large sample is thinned, in such a way that
        the rows of rare classes are kept.
        """
        target = encoded.target
        rows = np.flatnonzero(~pd.Index(encoded.splitter.units).duplicated())
        repeats_units = len(rows) < min(_CONSTANTS.min_units, len(encoded))
        rows = np.arange(len(encoded)) if repeats_units else rows
        if not target.class_count:
            rows = rows[: _CONSTANTS.max_rows]
        elif len(rows) > _CONSTANTS.max_rows:
            # Random thinning, unlike taking each class's first rows, keeps the classes mixed.
            codes = target.outcomes[rows].astype(int)
            rates = _CONSTANTS.max_rows / target.class_count / np.bincount(codes).clip(1)
            rows = rows[np.random.default_rng(0).random(len(rows)) < rates[codes]]
        units = encoded.splitter.units[rows] if repeats_units else None
        return cls(rows, target.outcomes[rows], target.class_count > 0, units)

    @cached_property
    def ranks(self) -> Floats:
        return rank_shares(self.outcomes)

    @cached_property
    def total_entropy(self) -> float:
        """The number of rows times the entropy of the target's values, in nats.

        It is about −log of the probability that a random order of the rows sorts the target.
        """
        counts = np.unique(self.outcomes, return_counts=True)[1]
        return float(-(counts * np.log(counts / counts.sum())).sum())

    def von_neumann_ratio(self, column: Floats, *, unordered: bool = False) -> float:
        """The target's von Neumann ratio with the rows sorted by `column`: 0 if it is determined.

        It is near 1 under independence. If the column has blanks, the lower of the ratios with and
        without those rows is returned.
        """
        order = np.argsort(column)
        if unordered:
            # Differences across categories are arbitrary, so they are left out if they are few.
            within = np.diff(column[order]) == 0
            if within.mean() >= _CONSTANTS.min_tied_share:
                return self._ratio(order, within)
        filled = len(order) - int(np.isnan(column).sum())
        if max(len(order) / 2, _CONSTANTS.min_filled) <= filled < len(order):
            return min(self._ratio(order), self._ratio(order[:filled]))
        return self._ratio(order)

    def column_ratios(self, matrix: Floats, levels: Ints) -> Floats:
        """The von Neumann ratio for each column of `matrix`, which holds the sample's rows."""
        pairs = zip(matrix.T, levels > 0, strict=True)
        return np.array([self.von_neumann_ratio(x, unordered=is_label) for x, is_label in pairs])

    def _ratio(self, order: Ints, counted: Bools | None = None) -> float:
        """The target's von Neumann ratio with the rows in this `order`, or 1 if it is undefined.

        It is the sum of squared successive differences of ranks, or the number of changes of class,
        over its expectation in a random order. The mask `counted` selects the differences to use.
        """
        steps = np.diff((self.outcomes if self.is_categorical else self.ranks)[order])
        is_counted = np.ones(len(steps), bool) if counted is None else counted
        if self.units is not None:  # rows of one unit agree without any leak
            is_counted = is_counted & (np.diff(self.units[order]) != 0)
        steps = steps[is_counted]
        if not self.is_categorical:
            expected = 2 * len(steps) * self.ranks[order].var()
            return float(steps @ steps / expected) if expected > 1e-9 else 1.0
        shares = np.bincount(self.outcomes[order].astype(int)) / len(order)
        # Even a perfect order changes class once at each boundary.
        boundaries = np.count_nonzero(shares) - 1 if counted is None else 0
        changes = np.count_nonzero(steps) - boundaries
        expected = len(steps) * (1 - shares @ shares) - boundaries
        # Adding one standard error keeps a small, easy table from being flagged by chance.
        return float((changes + np.sqrt(changes)) / expected) if expected >= 4 else 1.0


def best_pair(
    sample: TargetSample, matrix: Floats, levels: Ints, ranked: Ints
) -> tuple[float, ColumnPair]:
    """(von Neumann ratio, pair) for the two columns that together best determine the target.

    A pair is combined into one column by arithmetic, or by crossing its categories. `ranked` lists
    the candidate columns of `matrix`, the most predictive first. `levels` has each column's number
    of categories, or 0 for numbers. If no pair can be tried, the result is (1, (0, 0)).
    """
    numbers = ranked[levels[ranked] == 0][: _CONSTANTS.max_paired_numbers]
    combined, crossed = _arithmetic(sample, matrix, numbers), _crossed(sample, matrix, ranked)
    ratios = [(sample.von_neumann_ratio(values), pair) for pair, values in combined]
    ratios += [(sample.von_neumann_ratio(cells, unordered=True), pair) for pair, cells in crossed]
    return min(ratios, default=(1, (0, 0)))


def _arithmetic(sample: TargetSample, matrix: Floats, columns: Ints) -> _Combinations:
    if len(columns) < 2 or (sample.is_categorical and sample.outcomes.max() > 2):
        return
    values, outcomes = matrix[:, columns].astype(float), sample.outcomes.astype(float)
    # Sums show in the values themselves, and products and ratios in their logarithms.
    log_outcomes = outcomes if sample.is_categorical else _log(outcomes)
    for scaled, response in ((values, outcomes), (_log(values), log_outcomes)):
        for one, other in _best_linear_pairs(scaled, response):
            pair = int(columns[one]), int(columns[other])
            a, b = values[:, one], values[:, other]
            with np.errstate(all="ignore"):
                linear = _least_squares(scaled[:, [one, other]], response)
                combined = (linear, a + b, a - b, a * b, a / b)
            yield from ((pair, column) for column in combined)


def _best_linear_pairs(values: Floats, response: Floats) -> list[ColumnPair]:
    """The pairs of columns that explain the response best by least squares."""
    standard = _standardized(np.column_stack([values, response]))
    correlations = standard.T @ standard
    r, between = correlations[-1, :-1], correlations[:-1, :-1]
    r2 = (r**2 + r[:, None] ** 2 - 2 * np.outer(r, r) * between) / (1 + 1e-9 - between**2)
    ones, others = np.triu_indices(len(r), 1)
    best = np.argsort(-r2[ones, others], kind="stable")[: _CONSTANTS.linear_pairs]
    return list(zip(ones[best], others[best], strict=True))


def _least_squares(pair: Floats, response: Floats) -> Floats:
    known = np.isfinite(pair).all(axis=1) & np.isfinite(response)
    if known.sum() < 3:
        return pair[:, 0]
    centred = pair[known] - pair[known].mean(axis=0)
    slopes = np.linalg.lstsq(centred, _standardized(response[known, None]))[0][:, 0]
    return np.asarray(pair @ slopes)


def _crossed(sample: TargetSample, matrix: Floats, ranked: Ints) -> _Combinations:
    if not sample.is_categorical:
        return
    coded: dict[int, Ints] = {}
    for at in ranked[: _CONSTANTS.max_paired_numbers // 2]:
        is_discrete = len(np.unique(matrix[:200, at])) <= _CONSTANTS.max_discrete_values
        if is_discrete and len(coded) < _CONSTANTS.max_paired_discrete:
            coded[int(at)] = dense_codes(matrix[:, at])
    for one, other in combinations(coded, 2):
        yield (one, other), (coded[one] * len(matrix) + coded[other]).astype(float)


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _standardized(values: Floats) -> Floats:
    """Columns with mean 0 and length 1, in which a blank is 0."""
    known = np.isfinite(values)
    filled = np.where(known, values, 0)
    filled /= np.abs(filled).max(axis=0).clip(1e-300)
    centred = np.where(known, filled - filled.sum(axis=0) / known.sum(axis=0).clip(1), 0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-12))
