"""The responses of the training rows, averaged over the rows that share a text."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Bools, Floats, Ints


@dataclass(frozen=True)
class TextTargets:
    """Mean responses per distinct text, for several fits. Held-out texts have a weight of 0."""

    texts: Ints  # the distinct training texts, as positions in `Terms.counts`
    weights: Floats  # [texts, fits]
    means: Floats  # [texts, fits, outputs], less each fit's overall mean
    variances: Floats  # [fits, outputs], of the rows' responses

    @classmethod
    def of(
        cls, codes: Ints, responses: Floats, weights: Floats, trains: Bools | None = None
    ) -> "TextTargets":
        """The mean responses per text, for each fit whose training rows `trains` marks.

        `trains` is [rows, fits]. Without it there is one fit, on all the rows.
        """
        texts, positions = np.unique(codes, return_inverse=True)
        by_fit = (weights / weights.mean())[:, None] * (1 if trains is None else trains)
        totals = by_fit.sum(axis=0)[:, None] + 1e-9
        overall = by_fit.T @ responses / totals
        sizes = np.column_stack([np.bincount(positions, column) for column in by_fit.T])
        means = np.empty((*sizes.shape, responses.shape[1]), np.float32)
        for fit, output in np.ndindex(overall.shape):
            centred = by_fit[:, fit] * (responses[:, output] - overall[fit, output])
            means[:, fit, output] = np.bincount(positions, centred) / (sizes[:, fit] + 1e-12)
        variances = np.maximum(by_fit.T @ np.square(responses) / totals - overall**2, 1e-12)
        return cls(texts, sizes.astype(np.float32), means, variances)
