"""The summary of a distribution, such as its mean or a quantile, that minimises a metric."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats

# The floor on a predicted rate, whose Poisson deviance is unbounded near zero. A judgement.
_MIN_RATE_OVER_MEAN = 0.002


@dataclass(frozen=True)
class TargetFunctional:
    """A mean or quantile of the target's distribution, perhaps reweighted or on a log scale."""

    level: float | None = None  # the quantile's level, or None for the mean
    relative: bool = False  # each value is weighted by 1 / |value|, as in MAPE
    on_log_scale: bool = False  # on the scale of log(1 + y)
    is_rate: bool = False  # predictions must be above zero

    @property
    def is_shift_equivariant(self) -> bool:
        """Whether adding a constant to the target adds the same to the best prediction."""
        return not (self.relative or self.on_log_scale or self.is_rate)

    def transform(self, values: Floats) -> Floats:
        return np.log1p(values) if self.on_log_scale else values

    def inverse_transform(self, values: Floats) -> Floats:
        return np.expm1(values) if self.on_log_scale else values

    def loss_weights(self, values: Floats, weights: Floats) -> Floats:
        """The row weights under which a mean or quantile of `values` minimises the metric.

        They are proportional to `weights` / |value| if `relative` is set, as for MAPE. Otherwise
        they are `weights` unchanged.
        """
        if not self.relative:
            return weights
        sizes = np.abs(values)
        return np.asarray(weights / np.maximum(sizes / (sizes.max() or 1), 1e-150))

    def best_predictions(self, values: Floats, probabilities: Floats) -> Floats:
        """The mean or quantile of each row's discrete distribution, which minimises the loss.

        `values` is [rows, points] and rises along each row. `probabilities` broadcasts to it.
        """
        weights = np.atleast_2d(self.loss_weights(values, probabilities))
        if self.level is None:
            return self.inverse_transform(
                (self.transform(values) * weights).sum(axis=1) / weights.sum(axis=1)
            )
        cumulative = weights.cumsum(axis=1)
        at = (cumulative < self.level * cumulative[:, -1:]).sum(axis=1).clip(0, values.shape[1] - 1)
        return np.asarray(values[np.arange(len(values)), at])

    def best_constant(self, values: Floats, weights: Floats) -> float:
        """The constant prediction that minimises the loss on a weighted sample."""
        order = np.argsort(values)
        return float(self.best_predictions(values[None, order], weights[None, order])[0])

    def clip_to_domain(self, predictions: Floats, observed: Floats) -> Floats:
        """The predictions, clipped from below so that the metric is defined for them.

        The lower bound is 0 on a log scale. For a rate it is a small fraction of the mean of the
        `observed` target values. Other metrics have no bound.
        """
        if not (self.is_rate or self.on_log_scale):
            return predictions
        floor = (_MIN_RATE_OVER_MEAN * observed.mean() or 1e-9) if self.is_rate else 0.0
        return np.maximum(predictions, floor)
