"""The summary of a distribution, such as its mean or a quantile, that minimises a metric."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats

# The floor on a predicted rate, whose Poisson deviance is unbounded near zero. A judgement.
_MIN_RATE_OVER_MEAN = 0.002


@dataclass(frozen=True)
class Aim:
    """A mean or quantile of the target's distribution, perhaps reweighted or on a log scale."""

    level: float | None = None  # of a quantile; None for the mean
    relative: bool = False  # each value is weighted by 1 / |value|, as in MAPE
    logged: bool = False  # on the scale of log(1 + y)
    is_rate: bool = False  # predictions must be above zero

    @property
    def follows_shifts(self) -> bool:
        """Whether adding a constant to the target adds the same to the best prediction."""
        return not (self.relative or self.logged or self.is_rate)

    def scaled(self, values: Floats) -> Floats:
        return np.log1p(values) if self.logged else values

    def unscaled(self, values: Floats) -> Floats:
        return np.expm1(values) if self.logged else values

    def weighed(self, values: Floats, weights: Floats) -> Floats:
        """The weights under which the summary is taken: over |value| if it is `relative`."""
        if not self.relative:
            return weights
        sizes = np.abs(values)
        return np.asarray(weights / np.maximum(sizes / (sizes.max() or 1), 1e-150))

    def best_guess(self, values: Floats, probabilities: Floats) -> Floats:
        """[rows]: the summary of each row's discrete distribution.

        `values` is [rows, points] and rises along each row. `probabilities` broadcasts to it.
        """
        weights = np.atleast_2d(self.weighed(values, probabilities))
        if self.level is None:
            return self.unscaled((self.scaled(values) * weights).sum(axis=1) / weights.sum(axis=1))
        cumulative = weights.cumsum(axis=1)
        at = (cumulative < self.level * cumulative[:, -1:]).sum(axis=1).clip(0, values.shape[1] - 1)
        return np.asarray(values[np.arange(len(values)), at])

    def best_constant(self, values: Floats, weights: Floats) -> float:
        """The summary of a weighted sample."""
        order = np.argsort(values)
        return float(self.best_guess(values[None, order], weights[None, order])[0])

    def allowed(self, predictions: Floats, observed: Floats) -> Floats:
        """The predictions, raised to where the metric is defined. `observed` are target values."""
        if not (self.is_rate or self.logged):
            return predictions
        floor = (_MIN_RATE_OVER_MEAN * observed.mean() or 1e-9) if self.is_rate else 0.0
        return np.maximum(predictions, floor)
