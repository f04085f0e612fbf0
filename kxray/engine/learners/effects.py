"""Stands a number in for a category with many levels: the target's shrunken mean in that level."""

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.learners.coordinates import Standardized

MANY_LEVELS = 64
_PARTS = 8
_MOST_OUTPUTS = 6


def beyond_lines(numbers: Floats, wanted: Floats) -> Floats:
    """What straight lines in `numbers` leave of `wanted`, which makes its means less noisy."""
    terms = Standardized.of(numbers, np.arange(min(numbers.shape[1], len(numbers) // 20, 200)))(
        numbers
    )
    gram = terms.T @ terms + 1e-3 * len(terms) * np.eye(terms.shape[1], dtype=np.float32)
    return np.asarray(
        wanted - terms @ np.linalg.solve(gram, terms.T @ (wanted - wanted.mean(axis=0)))
    )


def level_effects(codes: Ints, wanted: Floats, weights: Floats, units: Ints, train: Ints) -> Floats:
    """[all rows, outputs], learned from the rows `train`, to which `wanted` belongs.

    A training row gets the mean of other units, or learners would trust its own echo.
    """
    levels, own, mass = int(codes.max()) + 1, codes[train], weights[train]
    part = units[train] % _PARTS
    cells = part * levels + own
    sizes = np.bincount(cells, mass, _PARTS * levels).reshape(_PARTS, levels)
    effects = []
    for column in wanted.T[:_MOST_OUTPUTS]:
        centred = column - np.average(column, weights=mass)
        sums = np.bincount(cells, mass * centred, _PARTS * levels).reshape(_PARTS, levels)
        total, size = sums.sum(axis=0), sizes.sum(axis=0)
        padded = size + _prior_rows(total, size, float(np.average(centred**2, weights=mass)))
        effect = (total / padded)[codes]
        effect[train] = ((total - sums) / (padded - sizes))[part, own]
        effects.append(effect)
    return np.column_stack(effects).astype(np.float32)


def _prior_rows(sums: Floats, sizes: Floats, variance: float) -> float:
    """The variance within levels over that between them, from a one-way analysis of variance."""
    seen = sizes > 0
    excess = (sums[seen] ** 2 / sizes[seen]).sum() - variance * (seen.sum() - 1)
    between = max(excess / sizes.sum(), 0.01 * variance) + 1e-12
    return float(max(variance / between - 1, 0.1))
