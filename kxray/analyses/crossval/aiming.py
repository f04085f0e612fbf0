"""Makes a built-in learner give the best decision for the user's first metric."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from kxray.core import Floats
from kxray.metrics.aims import Aim


class Aimed(BaseEstimator):  # type: ignore[misc]
    """Learns on the aim's scale and weights, then shifts by the quantile of its own errors."""

    def __init__(self, estimator: Any, aim: Aim) -> None:
        self.estimator, self.aim = estimator, aim

    def fit(self, inputs: Floats, values: Floats, sample_weight: Floats | None = None) -> Self:
        weights = self.aim.weighed(values, np.ones(len(values)))
        weights = weights if sample_weight is None else weights * sample_weight
        step = f"{self.estimator.steps[-1][0]}__" if isinstance(self.estimator, Pipeline) else ""
        scaled = self.aim.scaled(values)
        weighting = {f"{step}sample_weight": weights / weights.mean()}
        self.model_, self.shift_ = clone(self.estimator).fit(inputs, scaled, **weighting), 0.0
        if self.aim.level is not None:
            errors = scaled - self.model_.predict(inputs)
            self.shift_ = Aim(self.aim.level).best_constant(errors, weights)
        return self

    def predict(self, inputs: Floats) -> Floats:
        return self.aim.unscaled(self.model_.predict(inputs) + self.shift_)
