"""What several fits learn from, summed by distinct text."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.data.outcomes import Numbers, Target
from kxray.stats.binning import category_bins
from kxray.stats.normal_scores import rank_shares

MOST_CLASSES = 100  # that each get a score
_SURE = 4.0  # standard errors, which are √2 too small: each row also helps to score the others


def responses_of(target: Target) -> Floats:
    """[rows, outputs]: a number's ranks, or an indicator for each class; one for two classes."""
    if isinstance(target, Numbers):
        return rank_shares(target.values)[:, None]
    bins = category_bins(target.codes, MOST_CLASSES)
    return np.asarray(bins.codes[:, None] == np.arange(bins.count == 2, bins.count), np.float32)


def tells(summary: Floats, responses: Floats, weights: Floats) -> bool:
    """Whether a text's held-out `summary` goes with the responses, beyond chance."""
    left = responses - np.average(responses, axis=0, weights=weights)
    is_class = left.shape[1] > 1
    hits = left[np.arange(len(left)), summary.astype(int)] if is_class else summary * left[:, 0]
    return bool(weights @ hits > _SURE * np.linalg.norm(weights * hits))


@dataclass(frozen=True)
class Lessons:
    """Each fit leaves out one part of the rows. A text that it does not see has a weight of 0."""

    texts: Ints
    weights: Floats  # [texts, fits]
    means: Floats  # [texts, fits, outputs], less each fit's own mean
    variances: Floats  # [fits, outputs], of the rows

    @classmethod
    def of(
        cls, codes: Ints, responses: Floats, weights: Floats, seen: Bools | None = None
    ) -> "Lessons":
        """`seen` is [rows, fits]. Without it there is one fit, of all the rows."""
        texts, places = np.unique(codes, return_inverse=True)
        shares = (weights / weights.mean())[:, None] * (1 if seen is None else seen)
        totals = shares.sum(axis=0)[:, None] + 1e-9
        levels = shares.T @ responses / totals
        sizes = np.column_stack([np.bincount(places, own) for own in shares.T])
        means = np.empty((*sizes.shape, responses.shape[1]), np.float32)
        for fit, output in np.ndindex(levels.shape):
            centred = shares[:, fit] * (responses[:, output] - levels[fit, output])
            means[:, fit, output] = np.bincount(places, centred) / (sizes[:, fit] + 1e-12)
        variances = np.maximum(shares.T @ np.square(responses) / totals - levels**2, 1e-12)
        return cls(texts, sizes.astype(np.float32), means, variances)
