"""What `crossval` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from kxray.commands.crossval.options import CrossvalOptions
from kxray.core import Estimate, Task
from kxray.design.choice import Split
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency
from kxray.metrics.table import CostlessLossName, MetricName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.result import Result, Run


@dataclass(frozen=True)
class LearnerErrors:
    """One learner's mean errors over the splits. `optimism` is held-out minus training error."""

    training_error: Estimate
    generalization_error: Estimate
    optimism: Estimate
    split_errors: tuple[float, ...]
    metrics: Mapping[MetricName, Estimate]  # on new rows


@dataclass(frozen=True)
class LearnerPair:
    """The test of two learners. `difference` is loss(a) − loss(b), so negative if `a` is better.

    With --metric, the loss is the first metric, negated if higher is better. `p_holm` is the
    p-value with Holm's correction over all pairs.
    """

    a: str
    b: str
    difference: Estimate
    p_value: float
    p_holm: float


@dataclass(frozen=True, kw_only=True)
class CrossvalResult(Result):
    """Each learner's cross-validated errors, and a test of each pair of learners.

    `training_rows` is the mean size of the training sets, which is the size that the errors hold
    for.
    """

    run: Run[CrossvalOptions]
    task: Task
    target: str
    loss: CostlessLossName
    test: Literal["corrected_resampled_t", "t_over_periods"]
    split: Split
    splits: int
    training_rows: int
    learners: Mapping[str, LearnerErrors]
    pairs: tuple[LearnerPair, ...]
    deciding_metric: MetricName | None = None  # the first --metric, which the pairs then test
    _findings: Findings = field(compare=False)
    _sufficiency: Sufficiency = field(compare=False)

    def to_frame(self) -> pd.DataFrame:
        return frame_by_key(self.learners, "learner")

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        return self._sufficiency.why_undefined(path)

    def _document(self) -> Document:
        from kxray.commands.crossval.view import view

        return view(self)
