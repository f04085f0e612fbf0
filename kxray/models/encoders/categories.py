"""Labels as codes and, where they are many, as the target's shrunken mean in each level too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Kind
from kxray.models.encoders.encoder import Encoded, TrainingSide

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
MANY_LEVELS = 64  # past this, a column for each level costs the dense learners too much
MOST_OUTPUTS = 6


def accepts(column: pd.Series, kind: Kind | None) -> bool:
    return True


def encode(column: pd.Series) -> Encoded:
    """Codes by falling frequency, so that the first few are the ones worth a column each."""
    labels = column.astype("category").cat
    codes: Ints = labels.codes.to_numpy().astype(np.int32) + 1  # a blank is a label like any other
    counts = np.bincount(codes, minlength=len(labels.categories) + 1)
    spelled = np.array(["", *map(str, labels.categories)], dtype=object)
    by_label = np.argsort(spelled, kind="stable")
    by_count = by_label[np.argsort(-counts[by_label], kind="stable")]
    codes, levels = np.argsort(by_count)[codes], int(np.count_nonzero(counts))
    if levels > MANY_LEVELS:
        return Encoded(codes, levels, supervised=TargetMeans(codes))
    return Encoded(codes, levels, symbols=tuple(spelled[by_count[:levels]]))


@dataclass(frozen=True)
class TargetMeans:
    """Target encoding (Micci-Barreca, 2001).

    scikit-learn's TargetEncoder does as well on plain rows, but takes no weights: with 300 levels
    and weights of 1 and 10, it cost 0.035 of R².
    """

    codes: Ints

    def take(self, rows: Ints) -> "TargetMeans":
        return TargetMeans(self.codes[rows])

    def features(self, side: TrainingSide) -> Floats:
        own, shape = self.codes[side.rows], (side.parts.max() + 1, self.codes.max() + 1)
        cells = np.ravel_multi_index((side.parts, own), shape)

        def by_part(weights: Floats) -> Floats:
            return np.bincount(cells, weights, np.prod(shape)).astype(float).reshape(shape)

        sizes, features = by_part(side.weights), []
        for column in side.residuals.T[:MOST_OUTPUTS]:
            centred = column - np.average(column, weights=side.weights)
            sums, variance = by_part(side.weights * centred), side.weights @ centred**2
            total, size = sums.sum(axis=0), sizes.sum(axis=0)
            padded = size + _prior_rows(total, size, float(variance / side.weights.sum()))
            means = (total / padded)[self.codes]
            means[side.rows] = ((total - sums) / (padded - sizes))[side.parts, own]
            features.append(means)
        return np.column_stack(features).astype(np.float32)


def _prior_rows(sums: Floats, sizes: Floats, variance: float) -> float:
    """The variance within levels over that between them, from a one-way analysis of variance."""
    seen = sizes > 0
    excess = (sums[seen] ** 2 / sizes[seen]).sum() - variance * (seen.sum() - 1)
    between = max(excess / sizes.sum(), 0.01 * variance) + 1e-12
    return float(max(variance / between - 1, 0.1))
