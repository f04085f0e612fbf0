"""Boosted trees fitted to a metric's own loss, where shifting the predicted mean is not enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kxray.core import Floats, Ints
from kxray.metrics.functionals import TargetFunctional
from kxray.models.base_models import fit_base_models
from kxray.models.blend import predict_block
from kxray.models.cross_validation import CrossFitted, CrossValidation
from kxray.models.plan import METRIC_TREES
from kxray.models.task import LearningTask
from kxray.models.tuning import tune_block


def tree_objective(functional: TargetFunctional) -> dict[str, Any]:
    """The LightGBM parameters that select a quantile, Poisson or squared loss for `functional`.

    The caller must apply any log scale to the target, and any relative weighting to the weights.
    """
    if functional.level is None:
        return {"objective": "poisson" if functional.is_rate else "l2"}
    return {"objective": "quantile", "alpha": functional.level}


@dataclass(frozen=True)
class MetricTrees:
    """Trees fitted to one metric's loss. The target is standardized for LightGBM's float32."""

    cv: CrossValidation
    task: LearningTask
    stacker: "_TargetUnits"

    @classmethod
    def of(
        cls, cv: CrossValidation, functional: TargetFunctional, values: Floats, train: Ints
    ) -> "MetricTrees":
        """Unfitted trees that are to predict the `functional`, such as a median, of `values`.

        `train` holds the rows that at least one fold trains on. They set the target's scaling.
        """
        scaled, weights = functional.transform(values), np.ones(len(values))
        level = 0.0 if functional.is_rate else float(np.median(scaled[train]))
        unit = float(np.abs(scaled[train] - level).mean()) or 1.0
        weights[train] = functional.loss_weights(values[train], cv.weights[train])
        weights[train] /= weights[train].mean()
        task = cv.task((scaled - level) / unit)
        task = replace(
            task, weights=weights, plan=METRIC_TREES, objective=tree_objective(functional)
        )
        limits = values[train].min(), values[train].max()
        return cls(cv, task, _TargetUnits(functional, level, unit, limits))

    def trial(self) -> Floats:
        """Quick predictions, in the target's units, that show whether a full fit is worth making.

        The trees are fitted only on the first block of folds' tuning split, and predict the rows in
        that block's `held_out`.
        """
        block = self.cv.blocks[0]
        margins = list(tune_block(self.task, block).margins.values())
        return self.stacker.predict([np.reshape(margins, (-1, len(block.held_out), 1))])[:, 0]

    def cross_fit(self) -> CrossFitted[Floats]:
        cv = self.cv
        fits = fit_base_models([(self.task, block) for block in cv.blocks], "for the metric")
        by_block = [
            predict_block([fitted], [self.stacker] * len(fitted.by_fold), cv.sizes)
            for fitted in fits
        ]
        return cv.gathered(by_block, np.ravel)


@dataclass(frozen=True)
class _TargetUnits:
    """A stacker that only maps the trees' margins back to the target's unit."""

    functional: TargetFunctional
    level: float
    unit: float
    limits: tuple[float, float]

    def predict(self, margins: Sequence[Floats]) -> Floats:
        margin = margins[0].sum(axis=0, dtype=float)
        scaled = self.level + self.unit * (np.exp(margin) if self.functional.is_rate else margin)
        return self.functional.inverse_transform(scaled).clip(*self.limits)

    @property
    def learner_weights(self) -> Mapping[str, float]:
        return {"trees": 1.0}
