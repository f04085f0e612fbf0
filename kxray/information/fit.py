"""What fitting a problem gives: held-out predictions, their scores, and the fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.table import MetricName, scores
from kxray.metrics.truth import Truth
from kxray.models.inputs import ModelMatrix
from kxray.stats.sampling import Statistic

# For a numeric target, the information and R² above which the density's bins limit the estimate.
_SATURATING_NATS, _SATURATING_R2 = 3.5, 0.9995


@dataclass(frozen=True)
class Predictions:
    """A fit's predictions: the `usual` means or probabilities, and others for certain metrics.

    For example, `by_metric` may hold predicted medians for the MAE.
    """

    usual: Prediction
    by_metric: Mapping[MetricName, Prediction] = field(default_factory=dict)

    def for_metric(self, metric: MetricName) -> Prediction:
        return self.by_metric.get(metric, self.usual)


class FittedModel(Protocol):
    """A fitted ensemble, with the decision rules that the user's metrics need."""

    def predict(self, inputs: ModelMatrix) -> Predictions:
        """Predicts rows that the model was not fitted on."""

    def of_last_fold(self) -> "FittedModel":
        """A faster model that uses only the last fold's ensemble, instead of averaging all."""


@dataclass(frozen=True)
class LogScores:
    scores: Floats  # log p(y | x) − log p(y), for each scored row
    residuals: Floats  # [rows, k], on a bounded scale
    gain_over_normal: float = 0.0  # for a number, the nats by which they beat normal errors


@dataclass(frozen=True)
class Fit:
    """The held-out predictions of one fit, and their scores. Arrays cover the scored rows."""

    information: Statistic  # the mean log score, which noise can make negative
    metrics: dict[MetricName, Statistic]
    predictions: Predictions
    residuals: Floats  # [rows, k], on a bounded scale
    gain_over_normal: float = 0.0  # as in `LogScores`
    learner_weights: Mapping[str, float] = field(default_factory=dict)
    model: FittedModel | None = None  # kept for a full fit alone, since it takes memory
    by_block: tuple["Fit", ...] = ()  # each block alone, if all of them predict the same rows

    @classmethod
    def scoring(cls, truth: Truth, predictions: Predictions, logs: LogScores) -> "Fit":
        metrics = scores(truth, predictions.usual, predictions.by_metric)
        information = truth.sampling.mean(logs.scores)
        return cls(information, metrics, predictions, logs.residuals, logs.gain_over_normal)

    @classmethod
    def mean_of(cls, fits: Sequence["Fit"]) -> "Fit":
        """A fit with the mean scores of `fits`, and the predictions of the first."""
        if len(fits) == 1:
            return fits[0]
        metrics = {
            name: Statistic.mean_of([fit.metrics[name] for fit in fits]) for name in fits[0].metrics
        }
        information = Statistic.mean_of([fit.information for fit in fits])
        return replace(fits[0], information=information, metrics=metrics, by_block=tuple(fits))

    @property
    def saturated(self) -> bool:
        """Whether a numeric target is almost an exact function of the inputs; False for classes.

        It is if R² exceeds `_SATURATING_R2`, or the information exceeds `_SATURATING_NATS`.
        """
        r2 = self.metrics.get("r2")
        return bool(r2 and (self.information.value > _SATURATING_NATS or r2.value > _SATURATING_R2))


def bounded_residuals(errors: Floats, weights: Floats) -> Floats:
    """`errors` divided by their weighted mean absolute value and clipped at ±5, as [rows, 1]."""
    typical = np.average(np.abs(errors), weights=weights) + 1e-12
    return np.asarray((errors / typical).clip(-5, 5)[:, None])
