"""What `evaluate` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from kxray.commands.evaluate.options import EvaluateOptions
from kxray.commands.given_predictions import PredictionsResult, why_training_unchecked
from kxray.core import Estimate, PredictionKind, Task
from kxray.design.two_tables import TableComparison
from kxray.metrics.table import LossName, MetricName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.result import Run
from kxray.stats.decisions import RocPoint
from kxray.stats.rates import ReliabilityCurve


@dataclass(frozen=True)
class BestPoint:
    """The decision threshold with the lowest mean cost per row.

    `cost` is measured on the rows used to choose the threshold, so it is optimistic.
    `held_out_cost` is the cross-validated cost of choosing a threshold in this way.
    """

    threshold: float
    fpr: float
    tpr: float
    cost: float
    held_out_cost: Estimate | None


@dataclass(frozen=True)
class Roc:
    """An ROC curve, with the costs and prevalence at which its cheapest threshold was found.

    `points` is a subset of the curve for drawing, and `hull` is its exact convex hull. `best` is
    the cheapest threshold, and `current` is the one that the model uses now.
    """

    points: tuple[RocPoint, ...]
    hull: tuple[RocPoint, ...]
    best: BestPoint
    prevalence: float
    cost_fp: float
    cost_fn: float
    current: RocPoint | None = None


@dataclass(frozen=True)
class ClassScores:
    rows: int
    recall: Estimate | None
    precision: Estimate | None


@dataclass(frozen=True)
class Decisions:
    """The mean cost per row of Bayes' decision rule, and of choosing the most likely class.

    `risk` is the rule's cost as the probabilities predict it, and `cost` is the observed one.
    `changed` counts the rows in which the two ways of choosing differ.
    """

    cost: Estimate
    risk: float
    most_likely_cost: Estimate
    saving: Estimate
    changed: int


@dataclass(frozen=True, kw_only=True)
class EvaluateResult(PredictionsResult):
    """One model's losses and metrics on a test set, with confidence intervals.

    `baseline` holds the losses of the best constant prediction. `confusion[truth][decision]` is a
    count of rows.
    """

    run: Run[EvaluateOptions]
    task: Task
    target: str
    model: str
    prediction_kind: PredictionKind
    loss: Mapping[LossName, Estimate]
    baseline: Mapping[LossName, float]
    metrics: Mapping[MetricName, Estimate]
    headline_metric: MetricName | None = None  # the first --metric
    baseline_metrics: Mapping[MetricName, float] | None = None  # each --metric, with no inputs
    unlabelled_rows: int | None = None  # the number of rows that --labelled-only left out
    test: TableComparison | None = None  # how these rows compare with those of --train
    positive: str | None = None
    threshold: float | None = None
    mean_error: Estimate | None = None
    confusion: Mapping[str, Mapping[str, int]] | None = None
    classes: Mapping[str, ClassScores] | None = None
    calibration: ReliabilityCurve | None = None
    decisions: Decisions | None = None
    roc: Roc | None = None

    def to_frame(self) -> pd.DataFrame:
        return frame_by_key({**self.metrics, **self.loss}, "metric")

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if path[0] == "test":
            return self.test.why_unmeasured(path) if self.test else None
        return super()._why_undefined(path)

    def _why_unchecked(self, code: str) -> str | None:
        return why_training_unchecked(code, self.test)

    def _document(self) -> Document:
        from kxray.commands.evaluate.view import view

        return view(self)
