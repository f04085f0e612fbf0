"""What `suboptimality` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kxray.core import Estimate, PredictionKind, Result, Task
from kxray.information.generalized import Generalized
from kxray.metrics.table import MetricName
from kxray.segments.search import Segment

NextStep = Literal["check_predictions", "recalibrate", "use_columns", "gather_rows", "stop"]


@dataclass(frozen=True)
class ModelScore:
    """The model on one metric. None is what its kind of prediction does not give.

    Gains are paired on the same rows, and above 0 where things get better.
    """

    model: Estimate | None
    reached: Estimate
    ceiling: Estimate
    headroom: Estimate | None  # from the model to the ceiling
    recalibration_gain: Estimate | None  # from the best function of the predictions alone
    columns_gain: Estimate | None  # from the inputs, beyond that


@dataclass(frozen=True)
class Unused:
    """What a column adds to the predictions: alone, or else with the columns in `together`."""

    column: str
    gain: Estimate  # in nats
    metric_gain: Estimate  # in the deciding metric
    together: tuple[str, ...]


@dataclass(frozen=True)
class ModelFeatures:
    """The suboptimality in two parts: in the model's own inputs, and in the others."""

    columns: tuple[str, ...]
    own: Estimate
    others: Estimate


@dataclass(frozen=True, kw_only=True)
class SuboptimalityResult(Result):
    task: Task
    prediction: str
    prediction_kind: PredictionKind
    positive: str | None = None
    next_steps: tuple[NextStep, ...]  # the most rewarding first
    deciding_metric: MetricName
    model_information: Estimate
    model_generalized: Generalized
    so: Estimate
    lost: Generalized
    metrics: Mapping[MetricName, ModelScore]
    unused: tuple[Unused, ...]
    segments: tuple[Segment, ...]
    aso: Estimate | None = None
    additive_penalty: Estimate | None = None
    residual: Generalized | None = None
    model_features: ModelFeatures | None = None

    def _can_be_judged(self) -> bool:
        return "check_predictions" not in self.next_steps
