"""Two columns that give the target together: by arithmetic, or as a table of their values."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.guards.probe import Probe

Pair = tuple[int, int]

# Only the columns that are best alone are paired, which bounds the cost on wide tables.
_MOST_NUMBERS, _MOST_DISCRETE = 150, 16
_FEW_VALUES = 30
_TRIED = 2


def best_pair(probe: Probe, matrix: Floats, levels: Ints, ranked: Ints) -> tuple[float, Pair]:
    """The least that any pair leaves unexplained, and that pair. `ranked` is best alone first."""
    numbers = ranked[levels[ranked] == 0][:_MOST_NUMBERS]
    sums, tables = _by_arithmetic(probe, matrix, numbers), _by_table(probe, matrix, ranked)
    found = [(probe.unexplained(values), pair) for pair, values in sums]
    found += [(probe.unexplained(cells, unordered=True), pair) for pair, cells in tables]
    return min(found, default=(1, (0, 0)))


def _by_arithmetic(probe: Probe, matrix: Floats, columns: Ints) -> Iterator[tuple[Pair, Floats]]:
    if len(columns) < 2 or (probe.labels and probe.outcomes.max() > 2):
        return
    values, outcomes = matrix[:, columns].astype(float), probe.outcomes.astype(float)
    # Sums show in the values themselves, and products and ratios in their logarithms.
    log_outcomes = outcomes if probe.labels else _log(outcomes)
    for scaled, aim in ((values, outcomes), (_log(values), log_outcomes)):
        for one, other in _best_linear(scaled, aim):
            pair = int(columns[one]), int(columns[other])
            a, b = values[:, one], values[:, other]
            with np.errstate(all="ignore"):
                combined = (_fitted(scaled[:, [one, other]], aim), a + b, a - b, a * b, a / b)
            yield from ((pair, column) for column in combined)


def _best_linear(values: Floats, aim: Floats) -> list[Pair]:
    """The pairs with the highest R², all at once from the correlations."""
    standard = _standardized(np.column_stack([values, aim]))
    correlations = standard.T @ standard
    r, between = correlations[-1, :-1], correlations[:-1, :-1]
    explained = (r**2 + r[:, None] ** 2 - 2 * np.outer(r, r) * between) / (1 + 1e-9 - between**2)
    ones, others = np.triu_indices(len(r), 1)
    best = np.argsort(-explained[ones, others], kind="stable")[:_TRIED]
    return list(zip(ones[best], others[best], strict=True))


def _fitted(pair: Floats, aim: Floats) -> Floats:
    known = np.isfinite(pair).all(axis=1) & np.isfinite(aim)
    if known.sum() < 3:
        return pair[:, 0]
    centred = pair[known] - pair[known].mean(axis=0)
    return np.asarray(pair @ np.linalg.lstsq(centred, _standardized(aim[known, None]))[0][:, 0])


def _by_table(probe: Probe, matrix: Floats, ranked: Ints) -> Iterator[tuple[Pair, Floats]]:
    if not probe.labels:
        return
    coded: dict[int, Ints] = {}
    for at in ranked[: _MOST_NUMBERS // 2]:
        if len(coded) < _MOST_DISCRETE and len(np.unique(matrix[:200, at])) <= _FEW_VALUES:
            coded[int(at)] = np.unique(matrix[:, at], return_inverse=True)[1]
    for one, other in combinations(coded, 2):
        cells = coded[one] * len(matrix) + coded[other]
        yield (one, other), cells.astype(float)


def _log(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, np.nan))


def _standardized(values: Floats) -> Floats:
    """Columns with mean 0 and length 1, in which a blank is 0."""
    known = np.isfinite(values)
    filled = np.where(known, values, 0)
    filled /= np.abs(filled).max(axis=0).clip(1e-300)
    centred = np.where(known, filled - filled.sum(axis=0) / known.sum(axis=0).clip(1), 0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-12))
