"""Wraps a built-in regressor so that it suits the target's scale and the user's first metric."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from kxray.core import Floats
from kxray.metrics.functionals import TargetFunctional
from kxray.stats.units import max_abs

# Single precision has seven digits, and LightGBM takes sums under 1e-15 for zero.
_ORDINARY_SIZES, _MOST_OFFSET_IN_RANGES = (1e-4, 1e12), 1e4


class FunctionalRegressor(BaseEstimator):  # type: ignore[misc]
    """A regressor fitted with the target transformation and row weights that a metric needs.

    For a quantile, the predictions are shifted by that quantile of the residuals.
    """

    def __init__(self, estimator: Any, functional: TargetFunctional) -> None:
        self.estimator, self.functional = estimator, functional

    def fit(self, inputs: Floats, values: Floats, sample_weight: Floats | None = None) -> Self:
        weights = self.functional.loss_weights(values, np.ones(len(values)))
        weights = weights if sample_weight is None else weights * sample_weight
        step = f"{self.estimator.steps[-1][0]}__" if isinstance(self.estimator, Pipeline) else ""
        scaled = self.functional.transform(values)
        self.centre_, self.unit_ = _centre_and_unit(scaled, self.functional)
        scaled = (scaled - self.centre_) / self.unit_
        weighting = {f"{step}sample_weight": weights / weights.mean()}
        self.model_, self.shift_ = clone(self.estimator).fit(inputs, scaled, **weighting), 0.0
        if self.functional.level is not None:
            errors = scaled - self.model_.predict(inputs)
            self.shift_ = TargetFunctional(self.functional.level).best_constant(errors, weights)
        return self

    def predict(self, inputs: Floats) -> Floats:
        predictions = self.model_.predict(inputs).astype(float) + self.shift_
        return self.functional.inverse_transform(self.centre_ + self.unit_ * predictions)


def has_ordinary_scale(values: Floats) -> bool:
    """Whether these values can be fitted in single precision without centring and scaling."""
    most = min(_ORDINARY_SIZES[1], _MOST_OFFSET_IN_RANGES * float(np.ptp(values)))
    return _ORDINARY_SIZES[0] < max_abs(values) < most


def _centre_and_unit(values: Floats, functional: TargetFunctional) -> tuple[float, float]:
    if has_ordinary_scale(values):
        return 0.0, 1.0
    centre = 0.0 if functional.is_rate else float(np.median(values))
    return centre, float(np.abs(values - centre).mean()) or 1.0
