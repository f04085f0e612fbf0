"""Which number a metric rewards: the mean of what may happen, or some other summary of it."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats

_LEAST_RATE = 0.002  # of the mean; a rate of nearly zero is punished without limit


@dataclass(frozen=True)
class Aim:
    level: float | None = None  # of a quantile; None for the mean
    relative: bool = False  # each value counts by the inverse of its size
    logged: bool = False  # on the scale of log(1 + y)
    is_rate: bool = False  # above zero, whatever happens

    @property
    def follows_shifts(self) -> bool:
        """Whether adding a number to the target only adds it to the best guess."""
        return not (self.relative or self.logged or self.is_rate)

    def scaled(self, values: Floats) -> Floats:
        return np.log1p(values) if self.logged else values

    def unscaled(self, values: Floats) -> Floats:
        return np.expm1(values) if self.logged else values

    def weighed(self, values: Floats, weights: Floats) -> Floats:
        """The weights, as the metric's loss changes them."""
        if not self.relative:
            return weights
        sizes = np.abs(values)
        return np.asarray(weights / np.maximum(sizes / (sizes.max() or 1), 1e-150))

    def best_guess(self, values: Floats, chances: Floats) -> Floats:
        """For each row of possible `values`, which rise along it."""
        weights = np.atleast_2d(self.weighed(values, chances))
        if self.level is None:
            return self.unscaled((self.scaled(values) * weights).sum(axis=1) / weights.sum(axis=1))
        below = weights.cumsum(axis=1)
        at = (below < self.level * below[:, -1:]).sum(axis=1).clip(0, values.shape[1] - 1)
        return np.asarray(values[np.arange(len(values)), at])

    def best_constant(self, values: Floats, weights: Floats) -> float:
        order = np.argsort(values)
        return float(self.best_guess(values[None, order], weights[None, order])[0])

    def allowed(self, guesses: Floats, known: Floats) -> Floats:
        """Raised to where the metric is defined. `known` are values of the target."""
        if not (self.is_rate or self.logged):
            return guesses
        return np.maximum(guesses, self.is_rate * (_LEAST_RATE * known.mean() or 1e-9))
