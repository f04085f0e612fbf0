"""Counts rows into a baseline's bins, honouring weights and rows that are not independent."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.stats.homogeneity import design_effect


@dataclass(frozen=True)
class Tally:
    counts: Floats
    design_effect: float

    @property
    def effective(self) -> Floats:
        """The counts of independent, equal rows that would say as much."""
        return self.counts / self.design_effect


@dataclass(frozen=True)
class Design:
    """Weights with a mean of 1, and a code for each row that its fellows share."""

    weights: Floats
    units: Ints | None

    def tally(self, down: Ints, across: Ints | int, shape: tuple[int, int]) -> Tally:
        """Rows with a negative code on either side are left out."""
        kept = (down >= 0) & (np.asarray(across) >= 0)
        cells, weights = (down * shape[1] + across)[kept], self.weights[kept]
        counts = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)
        if not len(cells) or (self.units is None and weights.min() == weights.max() == 1):
            return Tally(counts, 1.0)
        units = np.arange(len(cells)) if self.units is None else self.units[kept]
        return Tally(counts, design_effect(cells, counts, weights, units))
