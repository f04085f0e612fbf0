"""What `suboptimality` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from kxray.commands.suboptimality.options import SuboptimalityOptions
from kxray.core import Estimate, PredictionKind, Task
from kxray.design.choice import Split
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency
from kxray.forecasting.horizon import Horizon
from kxray.information.generalized import Generalized
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.precautions import undoing_options
from kxray.reporting.result import Result, Run
from kxray.segments.search import Segment
from kxray.study.table_values import Alone, TableValue

NextStep = Literal[
    "check_predictions", "recalibrate", "use_columns", "gather_rows", "add_train", "stop"
]


@dataclass(frozen=True)
class ModelScore:
    """The user's model's score in one metric, beside the best achievable score, `ceiling`.

    `reached` is the score of kxray's own fit. Gains are paired differences on the same rows, and
    positive is better. A field is None if it cannot be computed from this kind of prediction, as
    with AUC from class labels.
    """

    model: Estimate | None
    reached: Estimate
    ceiling: Estimate
    headroom: Estimate | None  # from the model to the ceiling
    recalibration_gain: Estimate | None  # from the best function of the predictions alone
    columns_gain: Estimate | None  # from the inputs, beyond that
    retraining_gain: Estimate | None = None  # from kxray's learners in the model's place
    threshold: float | None = None  # on the model's own scores, the best for this metric


@dataclass(frozen=True)
class Unused:
    """An input column that holds information about the target which the model's predictions lack.

    If `together` is not empty, the gains are those of adding `column` and those columns jointly.
    """

    column: str
    gain: Estimate  # in nats
    metric_gain: Estimate  # in the deciding metric
    together: tuple[str, ...]


@dataclass(frozen=True)
class ModelFeatures:
    """The information about the target that the predictions miss, split in two parts, in nats.

    `own` is in `columns`, the inputs that the model was trained on. `others` is what the remaining
    inputs add to those.
    """

    columns: tuple[str, ...]
    own: Estimate
    others: Estimate


@dataclass(frozen=True, kw_only=True)
class SuboptimalityResult(Result):
    run: Run[SuboptimalityOptions]
    task: Task
    prediction: str
    prediction_kind: PredictionKind
    positive: str | None = None
    split: Split
    next_steps: tuple[NextStep, ...]  # the most rewarding first
    deciding_metric: MetricName
    model_information: Estimate
    model_generalized: Generalized
    so: Estimate
    lost: Generalized
    metrics: Mapping[MetricName, ModelScore]
    unused: tuple[Unused, ...]
    segments: tuple[Segment, ...]
    training_rows: int | None = None  # of --train
    suited_metric: MetricName | None = None  # if the predictions look like a quantile
    aso: Estimate | None = None
    additive_penalty: Estimate | None = None
    residual: Generalized | None = None
    model_features: ModelFeatures | None = None
    # Each table's gain is what it adds to the predictions, the inputs and the other tables.
    related: dict[str, TableValue] | None = None
    alone: Alone | None = None
    horizon: Horizon | None = None
    _findings: Findings = field(compare=False)
    _sufficiency: Sufficiency = field(compare=False)

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if "check_predictions" in self.next_steps:
            undo = undoing_options(self._findings)
            return (
                f"'{self.prediction}' scores beyond what the inputs allow. Check how it was made"
                + f", or pass {undo}" * bool(undo)
            )
        return self._sufficiency.why_undefined(path)

    def to_frame(self) -> pd.DataFrame:
        return frame_by_key(self.metrics, "metric")

    def _document(self) -> Document:
        from kxray.commands.suboptimality.view import view

        return view(self)
