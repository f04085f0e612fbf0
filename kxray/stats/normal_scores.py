"""Fractional ranks, and van der Waerden's normal scores, which remove skew and outliers."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Floats, Ints


def mid_ranks(sizes: Floats | Ints) -> Floats:
    """For ordered bins of these sizes, the share of the total below each, plus half of its own."""
    return np.asarray((sizes.cumsum(dtype=float) - sizes / 2) / (sizes.sum(dtype=float) or 1))


def rank_shares(values: Floats | Ints, weights: Floats | None = None) -> Floats:
    """Each value's mid-rank from 0 to 1: the share of the weight below it, plus half its ties'."""
    order = np.argsort(values)
    in_order = values.take(order)
    # Blanks sort last, and tie with each other.
    rises = (in_order[1:] != in_order[:-1]) & ~np.isnan(in_order[:-1])
    if weights is None and rises.all():
        shares = np.empty(len(values))
        shares[order] = np.arange(0.5, len(values)) / len(values)
        return shares
    level = np.zeros(len(values), np.intp)
    level[order[1:]] = rises.cumsum()
    return mid_ranks(np.bincount(level, weights)).take(level)


def bin_scores(sizes: Floats | Ints) -> Floats:
    """The normal score of each ordered bin. An empty one at either end stays finite."""
    return np.asarray(special.ndtri(mid_ranks(sizes).clip(1e-7, 1 - 1e-7)))


@dataclass(frozen=True)
class NormalScores:
    """A piecewise linear map from values to their normal scores in a sample."""

    knots: Floats
    scores: Floats

    @classmethod
    def of(cls, sample: Floats) -> "NormalScores":
        knots, sizes = np.unique(sample, return_counts=True)
        return cls(knots.astype(float), bin_scores(sizes))

    def thinned(self, most: int) -> "NormalScores":
        """The same map with at most `most` knots, at evenly spaced scores."""
        if len(self.knots) <= most:
            return self
        wanted = np.linspace(self.scores[0], self.scores[-1], most)
        kept = np.unique(self.scores.searchsorted(wanted))
        return NormalScores(self.knots[kept], self.scores[kept])

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(np.interp(values, self.knots, self.scores))

    def inverse(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, self.scores, self.knots))

    def normality(self, values: Floats) -> float:
        """The values' correlation with their scores, as in Shapiro and Francia's test."""
        centred = values - values.mean(dtype=float)
        centred /= np.abs(centred).max() or 1  # so that squares neither overflow nor vanish
        scores = self(values)
        spreads = centred.std() * scores.std()
        return float(np.mean(centred * scores) / spreads) if spreads else 1.0
