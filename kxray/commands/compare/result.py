"""What `compare` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from kxray.commands.compare.options import CompareOptions
from kxray.commands.given_predictions import PredictionsResult, why_training_unchecked
from kxray.core import Estimate, Task
from kxray.design.two_tables import TableComparison
from kxray.metrics.scorecard import Scorecard
from kxray.metrics.table import Criterion, RowLossName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.result import Run
from kxray.segments.search import Segment
from kxray.stats.decisions import CostRange, RocPoint

Verdict = Literal["a_better", "b_better", "equivalent", "inconclusive"]
Test = Literal["mcnemar_exact", "delong", "paired_t", "clustered_delong", "clustered_t"]


@dataclass(frozen=True)
class McNemar:
    """McNemar's table and test, from raw row counts that ignore weights and clusters."""

    both_right: int
    only_a_right: int
    only_b_right: int
    both_wrong: int
    chi2: float
    p_exact: float


@dataclass(frozen=True)
class ModelPair:
    """The test of two models. `difference` is loss(a) − loss(b), so negative if `a` is better.

    The verdict follows `p_holm`. If it is inconclusive, `rows_needed` is the approximate sample
    size that would decide it with 80% power. A segment's difference has the same sign convention,
    and is measured in the result's `segment_loss`.
    """

    a: str
    b: str
    difference: Estimate
    p_value: float
    p_holm: float
    verdict: Verdict
    rows_needed: int | None
    mcnemar: McNemar | None = None
    segments: tuple[Segment, ...] | None = None


@dataclass(frozen=True)
class RocSpace:
    prevalence: float
    hulls: Mapping[str, tuple[RocPoint, ...]]
    cheapest: tuple[CostRange, ...]


@dataclass(frozen=True, kw_only=True)
class CompareResult(PredictionsResult):
    """Several models' scores on one test set, and a test of each pair.

    `best` names the model with the best score on these rows, even if its lead is not significant.
    """

    run: Run[CompareOptions]
    task: Task
    target: str
    metric: Criterion
    deciding_metric: Criterion  # the same, under the name that every report gives it
    test: Test
    best: str
    models: Mapping[str, Scorecard]
    pairs: tuple[ModelPair, ...]
    margin: float | None = None
    unlabelled_rows: int | None = None  # the number of rows that --labelled-only left out
    # How these rows compare with those of --train; the name `test` is already in use.
    test_table: TableComparison | None = None
    positive: str | None = None
    segment_loss: RowLossName | None = None
    segment_rows: int | None = None
    roc: RocSpace | None = None

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.pairs, "a", "b")

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if path[0] == "test_table":
            return self.test_table.why_unmeasured(path) if self.test_table else None
        is_about_the_metric = path[0] in ("pairs", "best")
        return super()._why_undefined(
            (path[0], self.metric, *path[1:]) if is_about_the_metric else path
        )

    def _why_unchecked(self, code: str) -> str | None:
        return why_training_unchecked(code, self.test_table)

    def _document(self) -> Document:
        from kxray.commands.compare.view import view

        return view(self)
